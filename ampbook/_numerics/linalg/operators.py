"""Each type of Y behind one interface: an array, a stack, an operator, or a matrix-free draw."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import StrEnum, auto
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import scipy

from ... import _validation
from ..._types import Array, Flags, Matrix, Operator, Values
from ..._validation import InvalidMatrixError
from .eigensolver import (
    Eigensolution,
    compute_dense_top_eigenpair,
    get_probe_vector,
    normalize_sign,
    solve_eigenproblem,
)
from .row_reductions import get_ones

_EIGENPAIR_TOLERANCE = 1e-8
_MAX_LAPACK_N = 250  # beyond this, Lanczos's method is faster
# Asymmetry below these, relative to the size of an entry, is float32 rounding (6e-8).
_DENSE_SYMMETRY_RTOL = 2e-6
_IMPLICIT_SYMMETRY_RTOL = 2e-5  # an operator may also sum in float32
_STACK_SYMMETRY_RTOL = 1e-7  # only selects the matrices to test one at a time
# From this n, one probe measures the entries' size to 10% (six standard errors) in no extra pass.
_MIN_PROBED_RMS_N = 1800
_EXACT_SYMMETRY_RTOL = 1e-11  # float64 rounding; only selects the arrays to test in full
# The row sums alone would miss an asymmetry that preserves them, as in a doubly centred matrix.
# This relative perturbation exposes it, and is a thousandth of the model checks' tolerance.
_ONES_PERTURBATION = 1e-4
_SQUARED_FORM_PERTURBATION = math.sqrt(_ONES_PERTURBATION)  # where both vectors are near ones
# OpenBLAS uses threads for dsymv from n = 200, for dgemv from n = 679, and for ddot beyond 10,000
# entries. While another process uses a core, a threaded call can wait milliseconds for it, which
# at these sizes is hundreds of times the work. So the unthreaded routine is preferred.
_UNTHREADED_GEMV_SIZES = range(200, 679)
_MAX_TINY_N = 100  # up to this, dgemv's lower overhead outweighs reading both triangles
_MAX_UNTHREADED_DOT_LENGTH = 10_000


class MatrixDefect(StrEnum):
    """Why Y is not a real symmetric matrix."""

    NOT_FINITE = auto()
    NOT_SYMMETRIC = auto()
    EMPTY_TRIANGLE = auto()


_DEFECT_MESSAGES = {
    MatrixDefect.NOT_FINITE: (
        "Y must be finite, but it holds NaN or infinity. Set missing entries to 0"
    ),
    MatrixDefect.NOT_SYMMETRIC: "Y must be symmetric. For noise G, use (G + G.T) / sqrt(2)",
    MatrixDefect.EMPTY_TRIANGLE: "Y must be symmetric, but one triangle is empty. Pass Y + Y.T",
}


def _make_error(defect: MatrixDefect) -> InvalidMatrixError:
    return InvalidMatrixError(_DEFECT_MESSAGES[defect], defect)


def validate_matrix(Y: Matrix, allow_stack: bool = False) -> Array | Operator:
    """Return Y as a square float64 array or a square operator, without reading its entries."""
    matrix: Array | Operator
    if is_array_like(Y):
        matrix = _validation.as_float_array("Y", Y)
    elif isinstance(Y, Operator):
        matrix, allow_stack = Y, False
    else:
        raise TypeError(f"Y must be a matrix; got a {type(Y).__name__}. Did you mean problem.Y?")
    _validation.validate_square_shape("Y", matrix.shape, allow_stack)
    return matrix


def create_operator(Y: Array | Operator, side: Array | None = None) -> "SymmetricOperator":
    """Wrap a result of `validate_matrix`, and check that it is finite and symmetric.

    Give `side` if the first product will be with its values, and with 0 where it is NaN.
    """
    if isinstance(Y, np.ndarray):
        if Y.ndim == 3:
            return StackedOperator(Y)
        if side is not None and len(Y) >= _MIN_PROBED_RMS_N:
            return PrecomputingOperator(Y, np.where(np.isnan(side), 0.0, side))
        return DenseOperator(Y)
    from ..sampling.matrix_free import MatrixFree  # here, because scipy.sparse is slow to import

    return SimulatedOperator(Y) if isinstance(Y, MatrixFree) else ImplicitOperator(Y)


def is_array_like(Y: object) -> bool:
    """Return whether Y lists its entries, as nested lists, an array or a data frame do."""
    return hasattr(type(Y), "__array__") or isinstance(Y, list | tuple)


class SymmetricOperator(ABC):
    """``A = scale Y``. For a Y on the model's scale, `scale` is ``1 / sqrt(n)``."""

    remaining_products = math.inf

    def __init__(self, Y: Any) -> None:
        self.Y = Y
        self.signal_shape: tuple[int, ...] = tuple(Y.shape[:-1])
        self.n = int(self.signal_shape[-1])
        self.scale = 1 / math.sqrt(self.n)

    @abstractmethod
    def multiply(self, x: Array, scale: float) -> Array:
        """Return ``scale Y x``, for x in the shape of the signal."""

    @property
    @abstractmethod
    def top_eigenpair(self) -> tuple[Values, Array]:
        """The largest eigenvalue of Y, and its unit eigenvector with a positive largest entry."""

    def __matmul__(self, x: Array) -> Array:
        if x.ndim > len(self.signal_shape):  # several runs on one Y
            return np.array([self.multiply(row, self.scale) for row in x])
        return self.multiply(x, self.scale)

    def multiply_add(self, x: Array, weight: Values, y: Array) -> Array:
        """Return ``A @ x + weight * y``."""
        total = self @ x
        total += weight * y
        return total

    def with_scale(self, scale: float) -> Self:
        """Return the operator ``scale Y``, which shares Y and its cached eigenpair."""
        rescaled = copy.copy(self)
        rescaled.scale = scale
        return rescaled


class SimulatedOperator(SymmetricOperator):
    """A matrix-free draw, which follows the model by construction."""

    def __init__(self, Y: Any) -> None:
        super().__init__(Y)
        self.remaining_products = Y.remaining_products

    def multiply(self, x: Array, scale: float) -> Array:
        product = self.Y @ x
        product *= scale
        return product

    @property
    def top_eigenpair(self) -> tuple[float, Array]:
        return normalize_sign(*self.Y.compute_top_eigenpair())


class ObservedOperator(SymmetricOperator):
    """A Y supplied by the caller, with the inexpensive statistics that every model check uses."""

    diagonal_norm = 0.0
    """The norm of an array's diagonal, or the largest in a stack. An operator's is not read."""

    @abstractmethod
    def measure_entry_rms(self) -> tuple[Values, float]:
        """Return the root mean square of Y's off-diagonal entries, and its relative error."""

    @abstractmethod
    def select_matrices(self, mask: Flags) -> Iterable["SingleOperator"]:
        """Return each matrix for which `mask` is true."""

    def measure_constant_mode(self) -> Values:
        """Return ``u A u`` for the constant unit vector u."""
        row_sums = self.multiply(np.ones(self.signal_shape), self.scale / self.n)
        return np.add.reduce(row_sums, axis=-1)


class SingleOperator(ObservedOperator):
    """One observed matrix."""

    @cached_property
    def probe_norm(self) -> float:
        """``|Y u|`` for a probe vector u: about n times an entry's size. A check may set it."""
        return _compute_norm(self.multiply(get_probe_vector(self.n, 0), 1.0))

    def select_matrices(self, mask: Flags) -> Iterable["SingleOperator"]:
        return (self,) if mask else ()

    def measure_entry_rms(self) -> tuple[float, float]:
        return self.probe_norm / self.n, (2 * self.n) ** -0.5

    @property
    def top_eigenpair(self) -> tuple[float, Array]:
        return self.eigensolution.value, self.eigensolution.vector

    @cached_property
    def eigensolution(self) -> Eigensolution:
        """The top eigenpair of Y, with its Ritz values."""
        return self._solve_eigenproblem()

    def _solve_eigenproblem(self) -> Eigensolution:
        if self.probe_norm == 0:
            return Eigensolution(0.0, np.full(self.n, self.n**-0.5))
        eigenvalue_rms = self.probe_norm / math.sqrt(self.n)
        value, vector, ritz_values = solve_eigenproblem(
            lambda x: self.multiply(x, 1 / eigenvalue_rms), self.n, _EIGENPAIR_TOLERANCE
        )
        return Eigensolution(eigenvalue_rms * value, vector, eigenvalue_rms * ritz_values)


class DenseOperator(SingleOperator):
    """An array. BLAS reads one triangle, which halves the time of a product."""

    def __init__(self, Y: Array) -> None:
        # BLAS needs contiguous columns, and a symmetric matrix is its own transpose.
        super().__init__(np.asfortranarray(Y if Y.flags.f_contiguous else Y.T))
        blas, n = scipy.linalg.blas, self.n
        self._reads_whole_matrix = n <= _MAX_TINY_N or n in _UNTHREADED_GEMV_SIZES
        self._blas_product = blas.dgemv if self._reads_whole_matrix else blas.dsymv
        self.diagonal_norm = blas.dnrm2(self.Y.diagonal())
        self._check_entries()

    def _check_entries(self) -> None:
        """Two products read every entry, and give w Y u and u Y w, which symmetry makes equal."""
        blas, n = scipy.linalg.blas, self.n
        probe, near_ones = get_probe_vector(n, 0), _get_near_ones(n, _ONES_PERTURBATION)
        if self._reads_whole_matrix:
            self._row_sums = blas.dgemv(1.0, self.Y, near_ones)
        else:
            self._row_sums = blas.dsymv(1.0, self.Y, near_ones, lower=True)
        product = self._blas_product(1.0, self.Y, probe)  # last, to leave its triangle in the cache
        self.probe_norm = blas.dnrm2(product)
        asymmetry = abs(blas.ddot(near_ones, product) - blas.ddot(probe, self._row_sums))
        if not asymmetry <= _EXACT_SYMMETRY_RTOL * self.probe_norm < math.inf:
            self._check_triangles(probe)

    def _check_triangles(self, probe: Array) -> None:
        """Refuse Y unless its triangles give the same finite product, up to float32 rounding."""
        dsymv = scipy.linalg.blas.dsymv
        upper = dsymv(1.0, self.Y, probe)
        asymmetry = _compute_norm(dsymv(-1.0, self.Y, probe, beta=1.0, y=upper, lower=True))
        if not math.isfinite(asymmetry + self.probe_norm):
            raise _make_error(MatrixDefect.NOT_FINITE)
        if asymmetry > _DENSE_SYMMETRY_RTOL * self.probe_norm:
            if np.triu(self.Y, 1).any() and np.tril(self.Y, -1).any():
                raise _make_error(MatrixDefect.NOT_SYMMETRIC)
            raise _make_error(MatrixDefect.EMPTY_TRIANGLE)

    def multiply(self, x: Array, scale: float) -> Array:
        return self._blas_product(scale, self.Y, x)

    def multiply_add(self, x: Array, weight: Values, y: Array) -> Array:
        if x.ndim > 1:
            return super().multiply_add(x, weight, y)
        return self._blas_product(self.scale, self.Y, x, weight, y)

    def _solve_eigenproblem(self) -> Eigensolution:
        if self.n <= _MAX_LAPACK_N:
            return Eigensolution(*compute_dense_top_eigenpair(self.Y))
        return super()._solve_eigenproblem()

    def measure_entry_rms(self) -> tuple[float, float]:
        n = self.n
        if n >= _MIN_PROBED_RMS_N:
            return super().measure_entry_rms()
        off_diagonal_total = self.sum_squares() - self.diagonal_norm * self.diagonal_norm
        return math.sqrt(abs(off_diagonal_total) / (n * n - n)), 1 / n

    def sum_squares(self) -> float:
        """Return the sum of the squares of Y's entries."""
        total, ddot, entries = 0.0, scipy.linalg.blas.ddot, self.Y.ravel("K")
        for start in range(0, len(entries), _MAX_UNTHREADED_DOT_LENGTH):
            block = entries[start : start + _MAX_UNTHREADED_DOT_LENGTH]
            total += ddot(block, block)
        return total

    def measure_constant_mode(self) -> float:
        return scipy.linalg.blas.ddot(self._row_sums, get_ones(self.n)) * self.scale / self.n

    def without_diagonal(self) -> "DenseOperator":
        """Return the operator of a copy of Y whose diagonal is 0."""
        Y = self.Y.copy(order="F")
        np.fill_diagonal(Y, 0)
        return DenseOperator(Y).with_scale(self.scale)


class PrecomputingOperator(DenseOperator):
    """A large array, whose check also gives its product with `first_vector`. That saves a pass."""

    def __init__(self, Y: Array, first_vector: Array) -> None:
        self._first_vector = first_vector
        self._first_product: Array | None = None
        super().__init__(Y)

    def _check_entries(self) -> None:
        """Multiply one triangle by w and the other by ``w + first_vector``, for w near ones."""
        blas, near_ones = scipy.linalg.blas, _get_near_ones(self.n, _SQUARED_FORM_PERTURBATION)
        shifted = near_ones + self._first_vector
        product = blas.dsymv(1.0, self.Y, shifted, lower=True)
        self._row_sums = blas.dsymv(1.0, self.Y, near_ones)
        asymmetry = abs(blas.ddot(near_ones, product) - blas.ddot(shifted, self._row_sums))
        if not asymmetry <= _EXACT_SYMMETRY_RTOL * blas.dnrm2(self._row_sums) < math.inf:
            super()._check_entries()
        elif self._first_vector.any():  # else the difference would be rounding error, and not 0
            self._first_product = product - self._row_sums

    def measure_entry_rms(self) -> tuple[float, float]:
        """For a signal of mean 0, the vector of ones is as good a probe as any."""
        return _compute_norm(self._row_sums) / self.n, (2 * self.n) ** -0.5

    def multiply_add(self, x: Array, weight: Values, y: Array) -> Array:
        product, self._first_product = self._first_product, None
        if product is not None and np.array_equal(x, self._first_vector):
            return self.scale * product + weight * y
        return super().multiply_add(x, weight, y)


class ImplicitOperator(SingleOperator):
    """A SciPy operator or sparse matrix, which is known only by its products."""

    def __init__(self, Y: Any) -> None:
        super().__init__(Y)
        u, v = get_probe_vector(self.n, 0), get_probe_vector(self.n, 1)
        Yu, Yv = self.multiply(u, 1.0), self.multiply(v, 1.0)
        self.probe_norm = _compute_norm(Yu)
        if not math.isfinite(self.probe_norm + _compute_norm(Yv)):
            raise _make_error(MatrixDefect.NOT_FINITE)
        if abs(v @ Yu - u @ Yv) > _IMPLICIT_SYMMETRY_RTOL * self.probe_norm:
            raise _make_error(MatrixDefect.NOT_SYMMETRIC)

    def multiply(self, x: Array, scale: float) -> Array:
        return scale * _validation.as_float_array("Y", self.Y @ x).ravel()


class StackedOperator(ObservedOperator):
    """Arrays of one size, which are multiplied all at once."""

    def __init__(self, Y: Array) -> None:
        super().__init__(np.ascontiguousarray(Y))
        probe = get_probe_vector(self.n, 0)
        with np.errstate(all="ignore"):
            product = self.Y @ probe
            asymmetry = abs(product - probe @ self.Y).max(axis=1)
            is_symmetric = asymmetry < _STACK_SYMMETRY_RTOL * abs(product).max(axis=1)
        for index in np.flatnonzero(~is_symmetric):
            DenseOperator(self.Y[index])  # raises the specific error, if there is one
        diagonals = self.Y.diagonal(0, 1, 2)
        self.diagonal_norm = math.sqrt(np.einsum("ki,ki->k", diagonals, diagonals).max())

    def multiply(self, x: Array, scale: float) -> Array:
        return np.matmul(self.Y, scale * x[..., None])[..., 0]

    def select_matrices(self, mask: Flags) -> Iterable[SingleOperator]:
        return (DenseOperator(self.Y[index]) for index in np.flatnonzero(mask))

    @cached_property
    def top_eigenpair(self) -> tuple[Array, Array]:
        if self.n <= _MAX_LAPACK_N:
            pairs = [compute_dense_top_eigenpair(Y) for Y in self.Y]
        else:
            pairs = [DenseOperator(Y).top_eigenpair for Y in self.Y]
        values, vectors = map(np.array, zip(*pairs, strict=True))
        return values, vectors

    def measure_entry_rms(self) -> tuple[Array, float]:
        n = self.n
        entries, diagonal = self.Y.reshape(len(self.Y), -1), self.Y.diagonal(0, 1, 2)
        with np.errstate(all="ignore"):
            sum_of_squares = np.vecdot(entries, entries) - np.vecdot(diagonal, diagonal)
        return np.sqrt(abs(sum_of_squares) / (n * n - n)), 1 / n


@lru_cache(maxsize=16)
def _get_near_ones(n: int, perturbation: float) -> Array:
    """Return a vector w such that Y w gives the row sums of Y, and also probes its symmetry."""
    return 1 + perturbation * get_probe_vector(n, 1)


def _compute_norm(x: Array) -> float:
    """Return the Euclidean norm by BLAS, which neither overflows nor warns."""
    return scipy.linalg.blas.dnrm2(x)
