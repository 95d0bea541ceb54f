"""Call a caller's denoiser, and refuse a result that AMP or state evolution cannot use."""

from enum import StrEnum, auto
from typing import Any

import numpy as np

from ... import _validation
from ..._types import Array, DenoiserFunction
from ..linalg.row_reductions import sum_of_squares

# The matrix MSE takes the square of a sum of squares, which overflows soon after this.
MAX_SUM_OF_SQUARES = 1e150
_ELEMENTWISE_RTOL = 1e-5  # a float32 function may round differently in arrays of two lengths


class DenoiserFailure(StrEnum):
    """Why a run with a caller's denoiser cannot continue."""

    WRONG_SHAPE = auto()
    NOT_A_NUMBER = auto()
    DIVERGED = auto()
    NOT_ELEMENTWISE = auto()
    NOT_INTEGRABLE = auto()


class DenoiserError(ValueError):
    """The denoiser failed at `step`. `reason` identifies the cause."""

    def __init__(self, reason: DenoiserFailure, step: int, detail: str) -> None:
        super().__init__(f"at step {step}, {detail}")
        self.reason, self.step, self._detail = reason, step, detail

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason, self.step, self._detail)  # to leave a worker process


@np.errstate(all="ignore")
def evaluate_denoiser(f: DenoiserFunction, x: Array, t: int) -> Array:
    """Return ``f(x, t)`` as a finite float64 array. `f` may overwrite `x`, or return it."""
    try:
        result = f(x, t)
        values = _validation.as_float_array("the value that denoiser returns", result)
    except Exception as error:
        error.add_note(
            f"Raised at step {t} by denoiser(x, {t}), with x of shape {x.shape}. "
            "It must act elementwise on an array of any shape."
        )
        raise
    if values.shape != x.shape:
        returned = "None" if result is None else f"shape {values.shape}"
        detail = f"denoiser must return an array in the shape of x, {x.shape}; got {returned}"
        raise DenoiserError(DenoiserFailure.WRONG_SHAPE, t, detail)
    if not sum_of_squares(values) <= MAX_SUM_OF_SQUARES:
        nan_count = np.count_nonzero(np.isnan(values))
        if nan_count:
            detail = f"denoiser returned NaN for {nan_count:,} of {x.size:,} finite inputs"
            raise DenoiserError(DenoiserFailure.NOT_A_NUMBER, t, detail)
        detail = (
            f"the run diverged: denoiser returned a value of magnitude {abs(values).max():.3g}. "
            "Use a denoiser that is bounded, or that grows more slowly"
        )
        raise DenoiserError(DenoiserFailure.DIVERGED, t, detail)
    return values


def check_elementwise(first: float, second: float, scale: float, t: int) -> None:
    """Compare the denoiser's values at one input in two arrays. `scale` is its typical value."""
    if abs(first - second) > _ELEMENTWISE_RTOL * (abs(first) + scale):
        detail = (
            f"denoiser returned both {first:.6g} and {second:.6g} for the same input. It must be "
            "elementwise: each output may depend only on its own entry of x, and on t"
        )
        raise DenoiserError(DenoiserFailure.NOT_ELEMENTWISE, t, detail)
