"""When a run of AMP stops."""

import math

import numpy as np

from ... import _validation
from ..._types import Array, Flags
from ..linalg.row_reductions import all_rows, mean_product, sum_of_squares
from .trajectory import Trajectory

MAX_ITERATIONS = 1000  # with steps=None
CONVERGENCE_RTOL = 1e-5
# Added to the mean square of `current`, so that a sequence that tends to 0 also converges.
MEAN_SQUARE_FLOOR = 1e-10
# A run that changes by less than this moves only by rounding, so its other steps are copies.
_STATIONARY_RTOL = 1e-14
_STATIONARY_CHECK_INTERVAL = 16  # the test costs about as much as a step at small n
_ZERO_MEAN_SQUARE = 1e-24  # a first estimate below this is 0, up to rounding in the prior


def has_converged(
    previous: Array, current: Array, damping: float, rtol: float = CONVERGENCE_RTOL
) -> Flags:
    """Return, for each row, whether ``|current - previous| <= rtol (1 - damping) |current|``."""
    change = current - previous
    mean_square = mean_product(current, current) + MEAN_SQUARE_FLOOR
    return mean_product(change, change) <= (rtol * (1 - damping)) ** 2 * mean_square


def get_max_steps(steps: int | None, entries_per_step: int, max_products: float = math.inf) -> int:
    """Return `steps` if its results fit in memory, or for None the most steps that do."""
    if steps is None:
        storable_steps = _validation.MAX_ENTRIES // entries_per_step - 1
        steps = max(int(min(MAX_ITERATIONS, storable_steps, max_products)), 1)
    return _validation.validate_steps(
        steps, entries_per_step, "Lower steps, or the size of the problem"
    )


class StoppingRule:
    """Stop after `max_steps`, or at convergence if `until_converged`.

    If `is_autonomous`, the denoiser does not depend on t, so a run that has reached a fixed point
    stays there. It then stops early, and its remaining steps are filled with copies.
    """

    def __init__(self, max_steps: int, until_converged: bool, is_autonomous: bool) -> None:
        self.max_steps = max_steps
        self.until_converged = until_converged
        self._is_autonomous = is_autonomous
        self._is_at_zero = False
        self.next_check = 0
        """The step before which `should_stop` need not be called."""

    def should_stop(self, trajectory: Trajectory, damping: float) -> bool:
        """Return whether the last step of `trajectory` is the last to compute."""
        t = trajectory.t
        if t == 0 and self._is_autonomous and _is_zero(trajectory):
            self._is_at_zero = True
            trajectory.estimates[0] = 0
            trajectory.repeat_last_step(until=1 if self.until_converged else self.max_steps)
            return True
        if t == self.max_steps:
            return True
        if self.until_converged:
            return all_rows(self.get_converged(trajectory, damping))
        if t > 0 and self._is_autonomous and _is_stationary(trajectory, damping):
            trajectory.repeat_last_step(until=self.max_steps)
            return True
        can_save_steps = t + 2 * _STATIONARY_CHECK_INTERVAL <= self.max_steps
        self.next_check = t + _STATIONARY_CHECK_INTERVAL if can_save_steps else self.max_steps
        return False

    def get_converged(self, trajectory: Trajectory, damping: float) -> Flags:
        """Return, for each run, whether its last step left the estimate unchanged."""
        t, estimates = trajectory.t, trajectory.estimates
        is_single = estimates.ndim == 2
        if t == 0:
            return (
                self._is_at_zero if is_single else np.full(estimates.shape[1:-1], self._is_at_zero)
            )
        converged = has_converged(estimates[t - 1], estimates[t], damping)
        return converged if is_single else np.asarray(converged)[..., 0]


def _is_zero(trajectory: Trajectory) -> bool:
    """Return whether every run starts at the uninformative fixed point."""
    estimate = trajectory.estimates[0]
    is_estimate_zero = sum_of_squares(estimate) < _ZERO_MEAN_SQUARE * estimate.size
    return is_estimate_zero and not trajectory.iterates[0].any()


def _is_stationary(trajectory: Trajectory, damping: float) -> bool:
    """Return whether the last three iterates agree. A step depends on the two before it."""
    t, iterates = trajectory.t, trajectory.iterates
    if not all_rows(has_converged(iterates[t - 2], iterates[t], damping, _STATIONARY_RTOL)):
        return False
    return all_rows(has_converged(iterates[t - 1], iterates[t], damping, _STATIONARY_RTOL))
