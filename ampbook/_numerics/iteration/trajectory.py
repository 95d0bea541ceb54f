"""The stored steps of a run of AMP."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._types import Array, Flags


class RunArrays(NamedTuple):
    """The fields of `ampbook.Run`, in its order."""

    iterates: Array
    estimates: Array
    lam: float | Array
    converged: Flags
    variance: Array | None


class Trajectory:
    """The iterates and estimates of one run, or of several along the leading axes of `shape`."""

    def __init__(self, shape: tuple[int, ...], max_steps: int) -> None:
        self.iterates = np.zeros((max_steps + 1, *shape))
        self.estimates = np.zeros((max_steps + 1, *shape))
        self.t = -1
        """The index of the last stored step."""

    def append(self, x: Array, estimate: Array) -> None:
        """Store the next step."""
        t = self.t = self.t + 1
        self.iterates[t] = x
        self.estimates[t] = estimate

    def repeat_last_step(self, until: int) -> None:
        """Store the last step again at every index up to `until`, inclusive."""
        for steps in self.iterates, self.estimates:
            if steps[self.t].any():  # else leave the zero pages unallocated
                steps[self.t + 1 : until + 1] = steps[self.t]
        self.t = until

    def get_arrays(self) -> tuple[Array, Array]:
        """Return the stored iterates and estimates, each with ``t + 1`` rows."""
        return truncate_steps(self.iterates, self.t + 1), truncate_steps(self.estimates, self.t + 1)


def truncate_steps(steps: Array, row_count: int) -> Array:
    """Return the first `row_count` rows, as an array that does not keep the others in memory."""
    return steps if row_count == len(steps) else steps[:row_count].copy()


def select_candidate(candidates: Array, index: NDArray[np.intp]) -> Array:
    """Return ``candidates[index]`` for each problem, where `index` has a trailing axis of 1."""
    return np.take_along_axis(candidates, index[None], axis=0)[0]


def select_run(run: RunArrays, index: NDArray[np.intp]) -> RunArrays:
    """Of runs from several candidate initializations, keep run `index` for each problem."""
    iterates, estimates = (
        np.take_along_axis(steps, index[None, None], axis=1)[:, 0]
        for steps in (run.iterates, run.estimates)
    )
    converged = np.take_along_axis(np.asarray(run.converged), index[None, ..., 0], axis=0)[0]
    variance = None if run.variance is None else select_candidate(run.variance, index)
    flags = converged if converged.ndim else bool(converged)
    return RunArrays(iterates, estimates, run.lam, flags, variance)
