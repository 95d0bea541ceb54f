"""Measure the noise in Y: what remains without its top eigenpair and an array's diagonal."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy

from .._numerics.linalg.eigensolver import (
    compute_dense_top_eigenpair,
    compute_top_eigenpair,
    get_probe_vector,
)
from .._numerics.linalg.operators import DenseOperator, SingleOperator, SymmetricOperator
from .._numerics.linalg.spectral_moments import (
    SpectralShape,
    compute_spectral_shape,
    estimate_spectral_shape,
)
from .._types import Array
from . import tolerances

_BLOCK_ENTRIES = 2**16  # rows are read in blocks that stay in the CPU cache
_MAX_LAPACK_N = 120  # beyond this, a coarse eigenpair is faster by Lanczos's method
_MIN_NOISE_SHARE = 1e-3  # of Y's sum of squares, for a subtraction to find it to 12 digits
_MAX_SAFE_MAGNITUDE = 1e100  # the squares of this and of its inverse are normal numbers


class NoiseLevel(NamedTuple):
    """The root mean square of a noise entry of Y, and its relative standard error."""

    value: float
    error: float


def get_top_eigenvalue(A: SymmetricOperator) -> float:
    """Return theta, the top eigenvalue in the units of A."""
    return float(A.top_eigenpair[0]) * A.scale


def normalize_operator(A: SingleOperator) -> tuple[SingleOperator, NoiseLevel]:
    """Return A on the model's scale, and the level of its noise."""
    level = measure_noise_level(A)
    return A.with_scale(1 / ((level.value or 1.0) * math.sqrt(A.n))), level


def measure_noise_level(A: SingleOperator) -> NoiseLevel:
    """Measure the level exactly in an array, and on probe vectors in any other operator."""
    level = _measure_dense_level(A) if isinstance(A, DenseOperator) else _probe_level(A)
    min_value = tolerances.MIN_RELATIVE_LEVEL * abs(A.top_eigenpair[0]) / A.n
    return level._replace(value=max(level.value, min_value))  # Y may have no noise at all


def _measure_dense_level(A: DenseOperator) -> NoiseLevel:
    n, unit = A.n, A.probe_norm / A.n or 1.0
    if 1 / _MAX_SAFE_MAGNITUDE < unit < _MAX_SAFE_MAGNITUDE:
        unit = 1.0
    sum_of_squares = _subtract_spike_squares(A) if unit == 1 else None
    if sum_of_squares is None:
        sum_of_squares = _sum_noise_squares(A, unit)
    entry_count = n * (n - 1) - 2 * n  # the spike has taken n degrees of freedom from each triangle
    return NoiseLevel(unit * math.sqrt(sum_of_squares / entry_count), entry_count**-0.5)


def _subtract_spike_squares(A: DenseOperator) -> float | None:
    """Return the noise's sum of squares by Pythagoras's theorem, or None if that would cancel."""
    total, (value, v) = A.sum_squares(), A.top_eigenpair
    diagonal = A.Y.diagonal() - value * v * v
    remainder = total - value * value - float(diagonal @ diagonal)
    return remainder if remainder > _MIN_NOISE_SHARE * total else None


def _sum_noise_squares(A: DenseOperator, unit: float) -> float:
    """Return the sum of squares of the noise's entries, each divided by `unit`."""
    n, (value, v) = A.n, A.top_eigenpair
    sum_of_squares, block_height = 0.0, max(1, _BLOCK_ENTRIES // n)
    for first in range(0, n, block_height):
        rows = slice(first, first + block_height)
        noise = (value * v[rows, None]).dot(v[None])
        noise -= A.Y.T[rows]
        noise.flat[first :: n + 1] = 0
        noise /= unit
        sum_of_squares += float(np.vdot(noise, noise))
    return sum_of_squares


def _probe_level(A: SingleOperator) -> NoiseLevel:
    n, v, unit = A.n, A.top_eigenpair[1], A.probe_norm / A.n or 1.0
    squared_norms = []
    for seed in range(tolerances.LEVEL_PROBE_COUNT):
        u = get_probe_vector(n, seed)
        product = A.multiply(u - (u @ v) * v, 1 / unit)
        squared_norms.append(product @ product)
    error = (2 * tolerances.LEVEL_PROBE_COUNT * n) ** -0.5
    return NoiseLevel(unit * math.sqrt(np.mean(squared_norms)) / n, error)


def measure_bulk_shape(A: SingleOperator, probe_count: int) -> tuple[SpectralShape, float]:
    """Return the moments of the noise's eigenvalues, and the probe count, which is inf if exact."""
    n, theta, v = A.n, get_top_eigenvalue(A), A.top_eigenpair[1]
    if not isinstance(A, DenseOperator):
        probe_count = tolerances.BASE_PROBE_COUNT  # its edge already allows for the probes' error

        def multiply_rows(z: Array) -> Array:
            return A @ z - np.outer(z @ v, theta * v)

    elif n <= tolerances.EXACT_COST_RATIO * probe_count:
        noise = A.scale * A.Y.T - np.outer(theta * v, v)
        np.fill_diagonal(noise, 0)
        return compute_spectral_shape(noise), math.inf
    else:
        diagonal = A.scale * A.Y.diagonal() - theta * v * v

        def multiply_rows(z: Array) -> Array:
            product = scipy.linalg.blas.dgemm(1.0, A.Y, A.scale * z.T).T
            return product - np.outer(np.vecdot(z, v), theta * v) - diagonal * z

    return estimate_spectral_shape(multiply_rows, n, probe_count), probe_count


def compute_second_eigenpair(A: SingleOperator, tolerance: float) -> tuple[float, Array]:
    """Return the top eigenpair of A without its own top eigenpair."""
    theta, v = get_top_eigenvalue(A), A.top_eigenpair[1]
    if isinstance(A, DenseOperator) and A.n <= _MAX_LAPACK_N:
        return compute_dense_top_eigenpair(A.scale * A.Y - np.outer(theta * v, v))
    return compute_top_eigenpair(lambda x: A @ x - theta * (v @ x) * v, A.n, tolerance)


def compute_bottom_eigenpair(A: SingleOperator, tolerance: float) -> tuple[float, Array]:
    """Return the lowest eigenpair of A."""
    if isinstance(A, DenseOperator) and A.n <= _MAX_LAPACK_N:
        depth, vector = compute_dense_top_eigenpair(-A.scale * A.Y)
    else:
        depth, vector = compute_top_eigenpair(lambda x: -(A @ x), A.n, tolerance)
    return -depth, vector


def read_rows(A: SymmetricOperator, indices: Iterable[int]) -> Array:
    """Return rows of A, at one product each unless A is an array."""
    if isinstance(A, DenseOperator):
        return A.scale * A.Y.T[list(indices)]
    return np.array([A @ np.eye(1, A.n, index)[0] for index in indices])


def read_noise_rows(A: SingleOperator, indices: list[int]) -> Array:
    """Return rows of A without its top eigenpair and its diagonal."""
    v = A.top_eigenpair[1]
    rows = read_rows(A, indices) - get_top_eigenvalue(A) * np.outer(v[indices], v)
    rows[np.arange(len(indices)), indices] = 0
    return rows


def get_sampled_row_indices(n: int) -> list[int]:
    """Return evenly spaced indices."""
    return np.linspace(0, n - 1, min(n, tolerances.SAMPLED_ROW_COUNT), dtype=int).tolist()


def measure_observed_fraction(A: SingleOperator) -> float:
    """Return the fraction of off-diagonal entries that are not 0, in a sample of the rows."""
    indices = get_sampled_row_indices(A.n)
    nonzero_count = 0
    for index in indices:
        [row] = read_rows(A, [index])
        nonzero_count += int(np.count_nonzero(row)) - bool(row[index])
    return max(nonzero_count, 1) / (len(indices) * (A.n - 1))
