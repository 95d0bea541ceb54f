"""Search a caller's denoiser f for jumps, by comparing its increments with its slopes on a grid."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._types import Array, DenoiserFunction
from ..linalg.row_reductions import sum_of_squares
from .evaluation import check_elementwise, evaluate_denoiser

# Relative to max |x|. A quotient's truncation and rounding errors are then both near 1e-8.
DERIVATIVE_STEP = 1e-8
# Two jumps in one cell can hide each other. That changes the coefficient by about the cell's
# width, which with this many nodes per sqrt(n) is below its sampling error.
_NODES_PER_SQRT_N = 8
_MIN_NODE_COUNT, _MAX_NODE_COUNT = 64, 512
# The grid's radius is rounded up to a power of 2^(1/4), so that most steps repeat a cached scan.
_RADII_PER_OCTAVE = 4
_CACHE_SIZE = 8
# The next three are relative to the root mean square of f.
# Jumps that sum to less than this change the coefficient by less than its sampling error.
_NEGLIGIBLE_JUMP = 2e-3
_JUMP_DETECTION_THRESHOLD = 0.25  # curvature within one cell of the grid does not explain this much
# If the slope times the wide step exceeds this, so few entries of x lie on the steep part of f
# that the wide quotient is the more accurate.
_MAX_STEEPNESS = 10


class _Grid(NamedTuple):
    """Evenly spaced nodes. The slope of f at a node is its difference quotient over `step`."""

    start: float
    cell_width: float
    node_count: int
    step: float


class _Scan(NamedTuple):
    """A cell's jump is the part of its increment that the slopes at its ends cannot explain."""

    total_jump: float
    largest_jump: float
    largest_jump_index: int
    max_slope: float


def has_jumps(
    f: DenoiserFunction, t: int, x: Array, values: Array, max_magnitude: float, bandwidth: float
) -> bool:
    """Return whether f has jumps within the range of `x`, or slopes steep enough to act as such."""
    rms = math.sqrt(sum_of_squares(values) / values.size)
    grid = _get_covering_grid(math.ceil(_RADII_PER_OCTAVE * math.log2(max_magnitude)), x.shape[-1])
    coarse, value_at_probe = _scan_grid(f, t, grid, probe=x.item(0))
    check_elementwise(values.item(0), value_at_probe, rms, t)
    if coarse.max_slope * bandwidth > _MAX_STEEPNESS * rms:
        return True
    if coarse.total_jump <= _NEGLIGIBLE_JUMP * rms:
        return False
    if coarse.largest_jump > _JUMP_DETECTION_THRESHOLD * rms:
        return True
    # On a finer grid within that cell a true jump keeps its size, and curvature has no effect.
    fine_grid = grid._replace(
        start=grid.start + coarse.largest_jump_index * grid.cell_width,
        cell_width=grid.cell_width / (grid.node_count - 1),
    )
    fine, _ = _scan_grid(f, t, fine_grid, probe=x.item(0))
    is_steep = fine.max_slope * bandwidth > _MAX_STEEPNESS * rms
    return is_steep or fine.total_jump > coarse.largest_jump / 2


@lru_cache(maxsize=_CACHE_SIZE)
def _get_covering_grid(radius_exponent: int, n: int) -> _Grid:
    """Return a grid around 0. Its node count is even, so that no node is at 0, a common jump."""
    radius = 2 ** (radius_exponent / _RADII_PER_OCTAVE)
    node_count = min(max(_NODES_PER_SQRT_N * math.isqrt(n), _MIN_NODE_COUNT), _MAX_NODE_COUNT)
    return _Grid(-radius, 2 * radius / (node_count - 1), node_count, DERIVATIVE_STEP * radius)


def _scan_grid(f: DenoiserFunction, t: int, grid: _Grid, probe: float) -> tuple[_Scan, float]:
    """Evaluate f once, on the grid and at `probe`. Return the scan, and the value at `probe`."""
    points = _get_points(grid).copy()
    points[-1] = probe
    values = evaluate_denoiser(f, points, t)
    return _find_jumps(grid, values[:-1].tobytes()), values.item(-1)


@lru_cache(maxsize=_CACHE_SIZE)
def _get_points(grid: _Grid) -> Array:
    """Return the nodes, then the nodes plus the step, then one entry for a probe."""
    nodes = grid.start + grid.cell_width * np.arange(grid.node_count)
    return np.concatenate((nodes, nodes + grid.step, (0.0,)))


@lru_cache(maxsize=_CACHE_SIZE)
def _find_jumps(grid: _Grid, value_bytes: bytes) -> _Scan:
    """Where f is continuous and f' is monotone, its mean slope in a cell is between the ends'."""
    at_nodes, beyond_nodes = np.frombuffer(value_bytes).reshape(2, -1)
    predicted = (beyond_nodes - at_nodes) * (grid.cell_width / grid.step)
    increments, left, right = at_nodes[1:] - at_nodes[:-1], predicted[:-1], predicted[1:]
    explained = np.minimum(np.maximum(increments, np.minimum(left, right)), np.maximum(left, right))
    jumps = abs(increments - explained)
    index = int(jumps.argmax())
    max_slope = float(abs(predicted).max()) / grid.cell_width
    return _Scan(float(jumps.sum()), jumps.item(index), index, max_slope)
