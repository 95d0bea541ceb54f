"""The top eigenpair of a symmetric matrix.

SciPy's `eigsh` needs as many products as `_run_lanczos`, but its overhead made it slower by 7% at
n = 4,000, 25% at n = 1,000 and 50% at n = 300. So it is used only where a restart is needed.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from ..._types import Array

type LinearMap = Callable[[Array], Array]

_MAX_EXPLICIT_N = 20  # up to this, n products give the whole matrix at no extra cost
_MIN_LANCZOS_STEPS, _MAX_LANCZOS_STEPS = 20, 400  # the model needs about 10 n^(1/3)
_MAX_BASIS_ENTRIES = 2**25  # 256 MB
_RESIDUAL_SLACK = 3  # rounding makes the true residual exceed the recursion's estimate of it
_MAX_CHECK_INTERVAL = 16  # the most Lanczos steps between two tests of convergence
_MIN_CONVERGENCE_RATE = 1e-3  # keeps the extrapolated interval finite
_MAX_CACHED_PROBE_N = 10_000  # 128 cached vectors then take 10 MB
_PROBE_ENTROPY = 0x9E3779B9  # any constant that no user would pass as a seed


class Eigensolution(NamedTuple):
    """The top eigenpair, and what computing it revealed of the other eigenvalues."""

    value: float
    vector: Array
    ritz_values: Array = np.empty(0)
    """In increasing order, or empty if Lanczos's method was not used.

    The outer ones approach the extreme eigenvalues from inside. Rounding may repeat the top one.
    """


def compute_top_eigenpair(multiply: LinearMap, n: int, tolerance: float) -> tuple[float, Array]:
    """Return the top eigenpair of a symmetric map whose eigenvalues are of order 1."""
    value, vector, _ = solve_eigenproblem(multiply, n, tolerance)
    return value, vector


def solve_eigenproblem(multiply: LinearMap, n: int, tolerance: float) -> Eigensolution:
    """As `compute_top_eigenpair`, with the Ritz values."""
    if n <= _MAX_EXPLICIT_N:
        matrix = np.array([multiply(axis) for axis in np.eye(n)])
        return Eigensolution(*compute_dense_top_eigenpair(matrix))
    value, vector, ritz_values = _run_lanczos(multiply, n, tolerance)
    residual = np.linalg.norm(multiply(vector) - value * vector)
    if residual > _RESIDUAL_SLACK * tolerance * max(abs(value), 1):
        # ARPACK restarts in bounded memory. It cannot find an eigenvalue 0, so shift the spectrum.
        shift = 2 - min(value, 0)
        operator = scipy.sparse.linalg.LinearOperator(
            (n, n), lambda x: multiply(x) + shift * x, dtype=float
        )
        values, vectors = scipy.sparse.linalg.eigsh(
            operator, k=1, which="LA", v0=vector, tol=tolerance / 2
        )
        value, vector = values[0] - shift, vectors[:, 0]
    return Eigensolution(*normalize_sign(value, vector), ritz_values)


def _run_lanczos(multiply: LinearMap, n: int, tolerance: float) -> Eigensolution:
    """Run Lanczos's recursion, whose basis stays orthogonal until the eigenpair has converged."""
    blas = scipy.linalg.blas
    max_steps = min(_MAX_LANCZOS_STEPS, max(_MIN_LANCZOS_STEPS, _MAX_BASIS_ENTRIES // n))
    basis = np.empty((max_steps + 1, n))
    diagonal, off_diagonal = np.zeros((2, max_steps))
    start = get_probe_vector(n, 1)
    basis[0] = start / np.linalg.norm(start)
    next_check, last_check, last_error = 1, 0, 1.0
    for k in range(max_steps):
        w = multiply(basis[k])
        if k:
            w = blas.daxpy(basis[k - 1], w, a=-off_diagonal[k - 1])
        diagonal[k] = blas.ddot(basis[k], w)
        w = blas.daxpy(basis[k], w, a=-diagonal[k])
        off_diagonal[k] = blas.dnrm2(w)
        if k in (next_check, max_steps - 1) or off_diagonal[k] < tolerance:
            values, vectors = scipy.linalg.eigh_tridiagonal(
                diagonal[: k + 1],
                off_diagonal[:k],
                select="i",
                select_range=(k, k),
                check_finite=False,
            )
            error = abs(off_diagonal[k] * vectors[-1, 0]) / max(abs(values[0]), 1)
            if error < tolerance:
                break
            # Test again when, at its recent rate, the error should be below the tolerance.
            rate = math.log(last_error / error) / max(k - last_check, 1)
            steps_needed = 1 + int(math.log(error / tolerance) / max(rate, _MIN_CONVERGENCE_RATE))
            next_check = k + min(steps_needed, k + 1, _MAX_CHECK_INTERVAL)
            last_check, last_error = k, error
        np.divide(w, off_diagonal[k], out=basis[k + 1])
    vector = blas.dgemv(1.0, basis[: k + 1].T, vectors[:, 0])
    ritz_values = scipy.linalg.eigvalsh_tridiagonal(
        diagonal[: k + 1], off_diagonal[:k], check_finite=False, lapack_driver="sterf"
    )
    return Eigensolution(values[0], vector / blas.dnrm2(vector), ritz_values)


def compute_dense_top_eigenpair(Y: Array) -> tuple[float, Array]:
    """Return the top eigenpair by LAPACK, in O(n^3) time."""
    n = len(Y)
    workspace_size = 40 * n  # enough for the blocked reduction to tridiagonal form
    values, vectors, *_ = scipy.linalg.lapack.dsyevx(Y, range="I", il=n, iu=n, lwork=workspace_size)
    return normalize_sign(values[0], vectors[:, 0])


def normalize_sign(value: float, vector: Array) -> tuple[float, Array]:
    """Return the eigenpair with the sign that makes the vector's largest entry positive."""
    return float(value), vector * np.sign(vector[abs(vector).argmax()])


def get_probe_vector(n: int, seed: int) -> Array:
    """Return a fixed pseudorandom vector with a mean square near 1 and no small entry."""
    draw = _draw_probe_vector if n <= _MAX_CACHED_PROBE_N else _draw_probe_vector.__wrapped__
    return draw(n, seed)


@lru_cache(maxsize=128)
def _draw_probe_vector(n: int, seed: int) -> Array:
    uniform = np.random.default_rng([seed, _PROBE_ENTROPY]).uniform(-1, 1, n)
    return (uniform + np.sign(uniform)) * np.sqrt(3 / 7)  # U(1, 2) has the mean square 7 / 3
