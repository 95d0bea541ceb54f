"""Everything that surrounds the recursion of `ampbook.amp`, behind two calls."""

from ..._types import Array, Values
from .damping import UNDAMPED_STEPS, apply_damping, increase_damping
from .rescaling import rescale_to_nishimori
from .stopping import StoppingRule
from .trajectory import Trajectory


class IterationController:
    """Store, stop and stabilize one run, or several along the leading axes of `previous`.

    If `rescaling_lam` is not 0, each step is passed through `rescale_to_nishimori` at that `lam`.
    """

    def __init__(
        self, previous: Array, stopping_rule: StoppingRule, damping: float, rescaling_lam: float
    ) -> None:
        self.trajectory = Trajectory(previous.shape, stopping_rule.max_steps)
        self.stopping_rule = stopping_rule
        self.damping = damping
        self.is_stabilizing = bool(damping or rescaling_lam or stopping_rule.until_converged)
        """Whether `stabilize` may change a step."""
        self._memory_damping: Values = damping
        self._rescaling_lam = rescaling_lam
        self._previous = previous

    def store_and_check_stop(self, x: Array, estimate: Array) -> bool:
        """Store a step, and return whether it is the last to compute."""
        rule, trajectory = self.stopping_rule, self.trajectory
        trajectory.append(x, estimate)
        return trajectory.t >= rule.next_check and rule.should_stop(trajectory, self.damping)

    def stabilize(self, x: Array, previous: Array, b: Values) -> tuple[Array, Array]:
        """Return the next iterate and the estimate that produced it, rescaled and damped."""
        trajectory, t = self.trajectory, self.trajectory.t
        if self._rescaling_lam:
            x, previous = rescale_to_nishimori(x, previous, self._previous, b, self._rescaling_lam)
        if self.stopping_rule.until_converged and t > 0 and t % UNDAMPED_STEPS == 0:
            estimates = trajectory.estimates[: t + 1]
            self.damping, self._memory_damping = increase_damping(self.damping, estimates)
        if self.damping:
            x = apply_damping(x, trajectory.iterates[t], self.damping)
            previous = apply_damping(previous, self._previous, self._memory_damping)
        self._previous = previous
        return x, previous
