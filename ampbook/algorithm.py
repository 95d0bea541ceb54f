"""Approximate Message Passing."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import _validation
from ._diagnostics import check_stated_model, fit_model
from ._numerics.iteration.batching import Batch, run_batches, split_into_batches
from ._numerics.iteration.controller import IterationController
from ._numerics.iteration.stopping import StoppingRule, get_max_steps
from ._numerics.iteration.trajectory import RunArrays, select_candidate, select_run
from ._numerics.linalg.operators import SymmetricOperator, create_operator, validate_matrix
from ._types import Array, DenoiserFunction, Flags, Matrix, Operator, Side, Values
from .denoisers import CustomDenoiser, Denoiser, PosteriorMean, create_posterior_mean
from .initialization import find_best_candidate, initialize
from .priors import RADEMACHER, Discrete, Prior, validate_prior

# A prior with at most this many values fixes the norm of the estimate, so it needs no rescaling.
MAX_UNRESCALED_VALUE_COUNT = 3

type Recursion = Callable[
    [SymmetricOperator, Denoiser, Array, Array, IterationController], tuple[Array, Array]
]


@dataclass(frozen=True, eq=False)
class Run:
    """Every step of one run of AMP. Row t belongs to step ``t = 0 .. steps``.

    For a stack of k problems a row has shape ``(k, n)``, and `converged` and an estimated `lam`
    have one entry for each problem.
    """

    iterates: Array
    """The iterates ``x^t``, which state evolution describes."""
    estimates: Array
    """The estimates ``f(x^t)``, whose error ``amp_mse(lam, t)`` predicts."""
    lam: Values
    """The `lam` that was given, or else its estimate, which is 0 if no signal was found."""
    converged: Flags
    """Whether the last step, undamped, changes the estimate by under 1e-5 of its norm."""
    variance: Array | None = None
    """Each coordinate's posterior variance at the last step, or None with a custom denoiser.

    It predicts the squared error of `estimate`, up to the sign of X where that cannot be known.
    """

    @property
    def estimate(self) -> Array:
        """The last estimate."""
        return self.estimates[-1]

    def __repr__(self) -> str:
        row_count, *size, n = self.estimates.shape
        lam = "estimated" if np.ndim(self.lam) else f"{self.lam:.4g}"
        converged = f"{np.sum(self.converged)} of {size[0]}" if size else self.converged
        return f"Run(n={n}, steps={row_count - 1}, lam={lam}, converged={converged})"


def amp(
    Y: Matrix,
    lam: float | None = None,
    *,
    steps: int | None = 20,
    side: Side | None = None,
    prior: Prior = RADEMACHER,
    denoiser: DenoiserFunction | None = None,
    onsager: bool = True,
    damping: float = 0.0,
) -> Run:
    r"""Estimate X from Y by AMP. With ``A = Y / sqrt(n)`` and a denoiser f,

    .. math::

        \hat x^t = f_t(x^t), \qquad
        b_t = \frac1n \sum_i f_t'(x_i^t), \qquad
        x^{t+1} = A \hat x^t - b_t\, \hat x^{t-1}.

    It is initialized from `side` if that is given, and from the prior mean if that is not 0.
    Otherwise it is initialized from the top eigenvector if ``lam > 1``, and for smaller `lam` at 0.
    If `side` or the prior mean is too weak to rely on, the eigenvector is tried as well. Under a
    symmetric prior with no `side`, X is found only up to sign.

    Under a prior with more than three values, the norm of the posterior mean can oscillate. When
    it does, and always at ``lam > 10``, each step is rescaled by a factor that tends to 1 with n.

    Parameters
    ----------
    Y
        ``sqrt(lam / n) X X^T + W``, as a symmetric array, a stack of them or a SciPy operator.
    lam
        The signal-to-noise ratio. If None, it is estimated and Y may have any scale, but a Y
        that visibly violates the model is refused, with the cause and a remedy.
    steps
        How many steps to take. None runs until the estimate has converged, for at most 1,000
        steps, of which all but the first 100 are damped.
    side
        X where it is revealed, and NaN elsewhere. If nothing is revealed and `steps` is a number,
        AMP stays at a prior mean of 0.
    prior
        The distribution of each coordinate of X.
    denoiser
        Any elementwise function ``f(x, t)``, which may have jumps. Its ``b_t`` is computed for
        you, and `predict_amp` predicts the run. The default is the posterior mean, which for the
        ±1 prior is ``tanh(sqrt(lam) x)``.
    onsager
        False sets ``b_t = 0``, to show what goes wrong.
    damping
        The weight in [0, 1) that each step leaves on the old iterate. It keeps the fixed points
        and can suppress an oscillation, but state evolution describes only undamped steps.

    Returns
    -------
    Run
        With the fields ``estimate``, ``variance``, ``estimates``, ``iterates``, ``lam`` and
        ``converged``.

    References
    ----------
    Chapter 0, book/00-model.ipynb

    Examples
    --------
    >>> import ampbook as ab
    >>> problem = ab.sample(100_000, lam=4, seed=0, matrix_free=True)
    >>> run = ab.amp(problem.Y, lam=4, steps=None)
    >>> run.converged, round(ab.overlap(run.estimate, problem.signal), 1)
    (True, 0.9)
    >>> run = ab.amp(problem.Y, lam=4, denoiser=lambda x, t: np.sign(x))
    >>> round(ab.matrix_mse(run.estimate, problem.signal), 1)
    0.2
    """

    def iterate(
        A: SymmetricOperator, f: Denoiser, x: Array, previous: Array, control: IterationController
    ) -> tuple[Array, Array]:
        for t in itertools.count():
            # By default, estimate = tanh(sqrt(lam) x) and b = sqrt(lam) (1 - mean(estimate^2)).
            estimate, b = f.denoise(x, previous, t)
            if control.store_and_check_stop(x, estimate):
                break
            b = b if onsager else 0.0
            x = A.multiply_add(estimate, -b, previous)  # A @ estimate - b * previous
            previous = estimate
            if control.is_stabilizing:  # damping and rescaling
                x, previous = control.stabilize(x, previous, b)
        return x, previous

    Y, side, options = _validate_arguments(Y, lam, steps, side, prior, denoiser, onsager, damping)
    run = _run_batched if len(Y.shape) == 3 else _run_single
    return Run(*run(iterate, Y, side, options))


class _Options(NamedTuple):
    """The validated arguments of `amp` that all problems of a stack share."""

    lam: float | None
    steps: int | None
    max_steps: int
    prior: Prior
    denoiser: DenoiserFunction | None
    onsager: bool
    damping: float


def _validate_arguments(
    Y: Matrix,
    lam: float | None,
    steps: int | None,
    side: Side | None,
    prior: Prior,
    denoiser: DenoiserFunction | None,
    onsager: bool,
    damping: float,
) -> tuple[Array | Operator, Array | None, _Options]:
    """Check every argument's type, shape and range. The entries of Y are checked in its run."""
    damping = _validation.validate_scalar("damping", damping)
    lam = None if lam is None else _validation.validate_scalar("lam", lam)
    validate_prior(prior)
    _validation.validate_denoiser(denoiser)
    matrix = validate_matrix(Y, allow_stack=True)
    signal_shape = tuple(matrix.shape[:-1])
    max_steps = get_max_steps(steps, math.prod(signal_shape))
    side = None if side is None else _validation.validate_side(side, signal_shape, prior.allows)
    return matrix, side, _Options(lam, steps, max_steps, prior, denoiser, onsager, damping)


def _run_batched(
    iterate: Recursion, Y: Array | Operator, side: Array | None, options: _Options
) -> RunArrays:
    """Run a stack of problems in batches."""
    stack = np.asarray(Y)
    problem_count, n, _ = stack.shape

    def run_batch(batch: Batch) -> RunArrays:
        return _run_single(iterate, stack[batch], None if side is None else side[batch], options)

    # A batch shares one value of lam, so problems whose lam is estimated run one at a time.
    batches = split_into_batches(problem_count, n, one_at_a_time=options.lam is None)
    run = run_batches(run_batch, batches, (problem_count, n), options.max_steps)
    return run if options.lam is None else run._replace(lam=options.lam)


def _run_single(
    iterate: Recursion, Y: Array | Operator, side: Array | None, options: _Options
) -> RunArrays:
    """Check the model, initialize and iterate, for one problem or one batch."""
    lam, prior = options.lam, options.prior
    A = create_operator(Y, None if prior.mean else side)  # at mean 0, side is the first estimate
    if lam is None:
        A, lam = fit_model(A, side, prior)
    else:
        A = check_stated_model(A, lam, prior, spectral=side is None and lam > 1 and not prior.mean)

    x, previous = initialize(A, lam, side, prior, until_converged=options.steps is None)
    if x.shape == A.signal_shape:
        if options.denoiser is None:
            f: Denoiser = create_posterior_mean(lam, prior, side)
        else:
            f = CustomDenoiser(options.denoiser, side)
        return _run_from(iterate, A, f, x, previous, lam, options)[0]

    # There are several candidate initializations. The posterior mean chooses among them.
    all_sides = None if side is None else np.broadcast_to(side, x.shape)
    posterior_mean = create_posterior_mean(lam, prior, all_sides)
    runs, last_state = _run_from(iterate, A, posterior_mean, x, previous, lam, options)
    best = find_best_candidate(A, posterior_mean, *last_state)
    if options.denoiser is None:
        return select_run(runs, best)
    x, previous = select_candidate(x, best), select_candidate(previous, best)
    f = CustomDenoiser(options.denoiser, side)
    return _run_from(iterate, A, f, x, previous, lam, options)[0]


def _run_from(
    iterate: Recursion,
    A: SymmetricOperator,
    f: Denoiser,
    x: Array,
    previous: Array,
    lam: float,
    options: _Options,
) -> tuple[RunArrays, tuple[Array, Array]]:
    """Iterate from the state ``(x, previous)``. Return the run and its last state."""
    max_steps = options.max_steps
    if options.steps is None or x.shape != A.signal_shape:  # each candidate stores and multiplies
        run_count = x.size // math.prod(A.signal_shape)
        max_products = (A.remaining_products - 1) / run_count - 1  # one is for the free energy
        max_steps = min(max_steps, get_max_steps(options.steps, x.size, max_products))
    is_bayes = isinstance(f, PosteriorMean)
    stopping_rule = StoppingRule(max_steps, options.steps is None, is_autonomous=is_bayes)
    rescales = is_bayes and options.onsager and _needs_rescaling(options.prior)
    control = IterationController(previous, stopping_rule, options.damping, lam if rescales else 0)

    x, previous = iterate(A, f, x, previous, control)

    converged = stopping_rule.get_converged(control.trajectory, control.damping)
    iterates, estimates = control.trajectory.get_arrays()
    variance = f.compute_variance(x, previous, estimates[-1])
    return RunArrays(iterates, estimates, lam, converged, variance), (x, previous)


def _needs_rescaling(prior: Prior) -> bool:
    return not isinstance(prior, Discrete) or len(prior.values) > MAX_UNRESCALED_VALUE_COUNT
