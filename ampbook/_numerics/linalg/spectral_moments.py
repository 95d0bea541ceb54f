"""The skewness and kurtosis of a symmetric matrix's eigenvalues, from traces of its powers.

It calls SciPy's BLAS, as the products with Y do. NumPy's has other threads, which would compete.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from ..._types import Array

_MAX_BLOCK_ENTRIES = 2**22  # 32 MB of probe vectors at a time
_PROBE_SEED = 0x85EBCA6B  # any constant that no user would pass as a seed


class SpectralShape(NamedTuple):
    """Standardized moments of the eigenvalues. The semicircle law has 0 and 2."""

    skewness: float
    kurtosis: float


def compute_spectral_shape(B: Array) -> SpectralShape:
    """Return the exact moments, for one matrix product."""
    square = scipy.linalg.blas.dgemm(1.0, B.T, B.T).T
    higher_traces = _sum_products(B, square), _sum_products(square, square)
    traces = [len(B), B.trace(), square.trace(), *higher_traces]
    return _standardize_moments(np.array(traces))


def estimate_spectral_shape(
    multiply_rows: Callable[[Array], Array], n: int, probe_count: int
) -> SpectralShape:
    """Use Hutchinson's estimator: ``z B^k z`` has the mean ``tr B^k`` for random signs z.

    `multiply_rows` applies B to each row of its argument. A probe takes two products.
    """
    rng, traces = np.random.default_rng(_PROBE_SEED), np.zeros(5)
    block_height = max(1, _MAX_BLOCK_ENTRIES // n)
    for first in range(0, probe_count, block_height):
        z = rng.choice([-1.0, 1.0], (min(block_height, probe_count - first), n))
        Bz = multiply_rows(z)
        BBz = multiply_rows(Bz)
        pairs = (z, Bz), (Bz, Bz), (Bz, BBz), (BBz, BBz)
        traces += [z.size, *(_sum_products(a, b) for a, b in pairs)]
    return _standardize_moments(traces)


def _sum_products(a: Array, b: Array) -> float:
    return float(np.einsum("ij,ij->", a, b))


def _standardize_moments(traces: Array) -> SpectralShape:
    """Convert the traces of powers 0 to 4. A single repeated eigenvalue has the moments 0."""
    _, mean, second, third, fourth = (traces / traces[0]).tolist()
    variance = second - mean**2
    if variance <= 0:
        return SpectralShape(0.0, 0.0)
    central_third = third - 3 * mean * second + 2 * mean**3
    central_fourth = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
    skewness = central_third / variance / math.sqrt(variance)
    return SpectralShape(skewness, central_fourth / variance / variance)
