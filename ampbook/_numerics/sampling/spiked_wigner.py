"""The two terms of Y, which take no memory until they are added.

``c * Outer(X) + W`` then draws the sum in one pass, or leaves it to be drawn product by product.
The tile and batch sizes fix the order of the random numbers: changing one changes seeded draws.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from ..._types import Array, Operator
from .tasks import Task, create_tasks, run_in_threads, spawn_generator

_DIAGONAL_DEVIATION = np.sqrt(np.array([2.0]))  # NumPy would convert a float at every use
_TILE_HEIGHT, _TILE_WIDTH = 128, 512  # a tile takes 512 kB, which fits in the L2 cache
_ROW_PADDING = 8  # rows whose length is a power of 2 would map to the same cache sets
_BELOW_DIAGONAL = np.tri(_TILE_HEIGHT, k=-1, dtype=bool)
_MAX_GATHERED_N = 2 * _TILE_HEIGHT  # up to this, one gather is faster than mirroring tiles
_MIN_THREADED_N = 1000
_MAX_BATCHED_N = 500  # the matrices of a stack are drawn several at a time up to this
_BATCH_ENTRIES = 2**16  # as many as in a tile
_BATCHES_PER_TASK = 8


class GOE(NamedTuple):
    """Symmetric Gaussian noise, of variance 1 off the diagonal and 2 on it."""

    rng: np.random.Generator
    matrix_free: bool


class Outer:
    """``weight X X^T``, for a vector X or for each row of a stack."""

    def __init__(self, X: Array, weight: float = 1.0) -> None:
        self.X, self.weight = X, weight

    def __rmul__(self, factor: float) -> "Outer":
        return Outer(self.X, factor * self.weight)

    def __add__(self, W: GOE) -> Array | Operator:
        if W.matrix_free:
            from .matrix_free import MatrixFree  # here, because scipy.sparse is slow to import

            return MatrixFree(self.X, self.weight, spawn_generator(W.rng))
        spike = math.sqrt(self.weight) * self.X
        if spike.ndim == 2:
            return _draw_stack(spike, W.rng)
        n = len(spike)
        if n <= _MAX_GATHERED_N:
            return _draw_small_matrix(spike, W.rng)
        return _fill_matrix(np.empty((n, n)), spike, W.rng)


def _draw_small_matrix(spike: Array, rng: np.random.Generator) -> Array:
    """Return what `_fill_matrix` would, in fewer NumPy calls."""
    n = len(spike)
    indices, normal_count = _get_tile_indices(n)
    Y = rng.standard_normal(normal_count).take(indices, mode="clip")
    diagonal = Y.ravel()[:: n + 1]
    diagonal *= _DIAGONAL_DEVIATION
    column = spike[:, None]  # add its outer product in place
    scipy.linalg.blas.dgemm(1.0, column, column.T, 1.0, Y.T, overwrite_c=True)
    return Y


@lru_cache(maxsize=16)
def _get_tile_indices(n: int) -> tuple[NDArray[np.intp], int]:
    """Return each entry's index among the normals that `_fill_matrix` draws, and their count."""
    indices, count = np.zeros((n, n), dtype=np.intp), 0
    for start in range(0, n, _TILE_HEIGHT):
        tile = indices[start : start + _TILE_HEIGHT, start:]
        tile[:] = np.arange(count, count + tile.size).reshape(tile.shape)
        count += tile.size
    return np.triu(indices) + np.triu(indices, 1).T, count


def _fill_matrix(Y: Array, spike: Array, rng: np.random.Generator) -> Array:
    """Set Y to ``spike spike^T + W``, by drawing the upper triangle in tiles and mirroring it."""
    n = len(spike)

    def fill_strips(tasks: Iterable[Task]) -> None:
        noise_buffer = np.empty(_TILE_HEIGHT * _TILE_WIDTH)
        tile_buffer = np.empty((_TILE_HEIGHT, _TILE_WIDTH + _ROW_PADDING))
        for start, rng in tasks:
            rows, height = slice(start, start + _TILE_HEIGHT), min(n - start, _TILE_HEIGHT)
            for first_column in range(start, n, _TILE_WIDTH):
                width = min(n - first_column, _TILE_WIDTH)
                columns = slice(first_column, first_column + width)
                noise = rng.standard_normal(out=noise_buffer[: height * width].reshape(-1, width))
                if first_column == start:
                    square = noise[:, :height]
                    np.copyto(square, square.T, where=_BELOW_DIAGONAL[:height, :height])
                    noise.flat[:: width + 1] *= _DIAGONAL_DEVIATION
                tile = tile_buffer[:height, :width]
                np.einsum("i,j->ij", spike[rows], spike[columns], out=tile)
                tile += noise
                transposed = noise.reshape(width, height)  # transposing in the cache is faster
                transposed[:] = tile.T
                Y[rows, columns], Y[columns, rows] = tile, transposed

    starts = range(0, n, _TILE_HEIGHT)
    if n < _MIN_THREADED_N:
        fill_strips(Task(start, rng) for start in starts)
    else:
        run_in_threads(fill_strips, create_tasks(starts, rng))
    return Y


def _draw_stack(spikes: Array, rng: np.random.Generator) -> Array:
    """Draw small matrices many at a time, each from only the numbers of its triangle."""
    (problem_count, n), rng = spikes.shape, spawn_generator(rng)
    Y = np.empty((problem_count, n, n))
    if n > _MAX_BATCHED_N:
        for matrix, spike in zip(Y, spikes, strict=True):
            _fill_matrix(matrix, spike, rng)
        return Y
    indices, batch_size = _get_triangle_indices(n), max(1, _BATCH_ENTRIES // n**2)
    task_size = _BATCHES_PER_TASK * batch_size

    def fill_batches(tasks: Iterable[Task]) -> None:
        for start, rng in tasks:
            for first in range(start, min(start + task_size, problem_count), batch_size):
                X, batch = spikes[first : first + batch_size], Y[first : first + batch_size]
                triangles = rng.standard_normal((len(X), n * (n + 1) // 2))
                triangles[:, :n] *= _DIAGONAL_DEVIATION
                triangles.take(indices, axis=1, out=batch, mode="clip")
                batch += np.einsum("ki,kj->kij", X, X)

    starts = range(0, problem_count, task_size)
    if len(starts) == 1:
        fill_batches([Task(0, rng)])
    else:
        run_in_threads(fill_batches, create_tasks(starts, rng))
    return Y


@lru_cache(maxsize=8)
def _get_triangle_indices(n: int) -> NDArray[np.intp]:
    """Return each entry's index in a list of the diagonal, and then of the entries above it."""
    indices = np.diag(np.arange(n))
    i, j = np.triu_indices(n, 1)
    indices[i, j] = indices[j, i] = n + np.arange(len(i))
    return indices
