"""Reductions along the last axis: a number for one vector, and a column for a stack of them."""

from functools import lru_cache

import numpy as np
import scipy

from ..._types import Array, Values

# Up to this length the overhead of a call dominates, and a BLAS dot product has the least.
_MAX_SHORT_LENGTH = 1000


@lru_cache(maxsize=16)
def get_ones(n: int) -> Array:
    """Return a vector of n ones, which must not be modified."""
    return np.ones(n)


def inner(x: Array, y: Array) -> Array:
    """Return the inner product of each row of `x` with its row of `y`."""
    return x.dot(y) if x.ndim <= 2 and y.ndim == 1 else np.vecdot(x, y)


def mean(x: Array) -> Values:
    """Return ``(1 / n) sum_i x_i``."""
    if x.ndim == 1:
        n = len(x)
        if n <= _MAX_SHORT_LENGTH:
            return mean_product(x, get_ones(n))
        return float(np.add.reduce(x)) / n
    return np.einsum("...i->...", x)[..., None] / x.shape[-1]


def mean_product(x: Array, y: Array) -> Values:
    """Return ``<x, y> / n``."""
    if x.ndim == 1:
        n = len(x)
        return (scipy.linalg.blas.ddot(x, y) if n <= _MAX_SHORT_LENGTH else float(x.dot(y))) / n
    return np.vecdot(x, y)[..., None] / x.shape[-1]


def sum_of_squares(x: Array) -> float:
    """Return the sum over all the entries of `x`, whatever its shape."""
    if x.ndim == 1 and len(x) <= _MAX_SHORT_LENGTH:
        return scipy.linalg.blas.ddot(x, x)
    return float(np.vdot(x, x))


def any_row(flags: bool | np.bool_ | np.ndarray) -> bool:
    """Return ``np.any(flags)``, without NumPy's overhead for a single flag."""
    return flags if isinstance(flags, bool) else bool(flags.any())


def all_rows(flags: bool | np.bool_ | np.ndarray) -> bool:
    """Return ``np.all(flags)``, without NumPy's overhead for a single flag."""
    return flags if isinstance(flags, bool) else bool(flags.all())
