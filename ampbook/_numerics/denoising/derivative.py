"""The mean derivative of a caller's denoiser f, which is the Onsager coefficient.

For ``x = mu X + sigma Z`` the coefficient that cancels the reaction term is ``E[Z f(x)] / sigma``.
By Stein's lemma that is ``E f'(x)``, if f' includes a point mass at each jump of f. So sign has the
coefficient 2 p(0), where p is the density of x, although its derivative is 0 almost everywhere.

A difference quotient with a tiny step gives f' where f is continuous, and misses every jump. One
with a wide step counts the entries of x near each jump, which estimates p there.
"""

import numpy as np
import scipy
from numpy.typing import NDArray

from ..._types import Array, DenoiserFunction, Values
from ..linalg.row_reductions import mean, mean_product
from .evaluation import evaluate_denoiser
from .jumps import DERIVATIVE_STEP, has_jumps

_MIN_MAGNITUDE = 1e-280  # of x; below this the step would underflow
# The wide step is sigma n^(-1/5), at which a density estimate has the least mean squared error.
_BANDWIDTH_EXPONENT = -0.2


def estimate_mean_derivative(
    f: DenoiserFunction,
    t: int,
    x: Array,
    values: Array,
    previous: Array,
    revealed: tuple[NDArray[np.intp], ...] | None,
) -> Values:
    """Return ``(1 / n) sum_i f'(x_i)`` for each row, given ``values = f(x, t)``.

    The noise in `x` has the variance ``|previous|^2 / n``. Revealed coordinates contribute 0.
    """
    max_magnitude = abs(x.item(scipy.linalg.blas.idamax(x.ravel())))
    if max_magnitude < _MIN_MAGNITUDE:  # then so is `previous`, which the coefficient multiplies
        return 0.0
    step = DERIVATIVE_STEP * max_magnitude
    sigma = mean_product(previous, previous) ** 0.5
    bandwidth = sigma * x.shape[-1] ** _BANDWIDTH_EXPONENT + step
    typical_bandwidth = bandwidth if isinstance(bandwidth, float) else float(bandwidth.mean())
    width: Values
    if has_jumps(f, t, x, values, max_magnitude, typical_bandwidth):
        before = evaluate_denoiser(f, x - bandwidth, t)
        increments, width = evaluate_denoiser(f, x + bandwidth, t) - before, 2 * bandwidth
    else:
        increments, width = evaluate_denoiser(f, x + step, t) - values, step
    if revealed is not None:
        increments[revealed] = 0
    return mean(increments) / width
