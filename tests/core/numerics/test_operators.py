"""Products and symmetry checks at each size where a dense Y changes its BLAS routine."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ampbook as ab
from ampbook._diagnostics import ModelViolation
from ampbook._numerics.linalg import operators
from ampbook._numerics.linalg.operators import DenseOperator, MatrixDefect, PrecomputingOperator
from tests.core.assertions import raises_reason

for_each_routine = pytest.mark.parametrize("n", [5, 199, 200, 678, 679])


def create_precomputing_operator(Y):
    return PrecomputingOperator(Y, np.resize([0.0, -1, -1, 1], len(Y)))


for_each_check = pytest.mark.parametrize("create", [DenseOperator, create_precomputing_operator])


@for_each_routine
def test_multiply_add_matches_numpy_and_modifies_no_argument(n):
    Y, rng = ab.sample(n, 2, seed=0).Y, np.random.default_rng(0)
    x, y = rng.standard_normal((2, n))
    actual = DenseOperator(Y).multiply_add(x, -0.7, y)
    assert_allclose(actual, Y @ x / n**0.5 - 0.7 * y, atol=1e-13)


@for_each_routine
def test_statistics_match_their_definitions(n):
    Y = ab.sample(n, 2, seed=0).Y + 0.3
    A, off_diagonal = DenseOperator(Y), Y[~np.eye(n, dtype=bool)]
    assert_allclose(A.measure_entry_rms()[0], np.mean(off_diagonal**2) ** 0.5)
    # The row sums are measured on a vector of ones perturbed by 1e-4.
    assert_allclose(A.measure_constant_mode(), Y.sum() / n**1.5, atol=1e-4, rtol=1e-4)


@for_each_routine
@for_each_check
def test_one_invalid_entry_is_found_in_either_triangle(create, n):
    Y, rng = ab.sample(n, 2, seed=0).Y, np.random.default_rng(0)
    defects = {0.01: MatrixDefect.NOT_SYMMETRIC, np.nan: MatrixDefect.NOT_FINITE}
    for _ in range(10):
        i, j = rng.choice(n, 2, replace=False)
        original = Y[i, j]
        for change, reason in defects.items():
            Y[i, j] = original + change
            with raises_reason(reason):
                create(Y)
        Y[i, j] = original


@for_each_routine
@for_each_check
def test_an_asymmetry_that_preserves_row_and_column_sums_is_found(create, n):
    cycle, block = np.roll(np.eye(n), 1, axis=1), np.zeros((n, n))
    block[:2, 2:4] = [[1, -1], [-1, 1]]
    for asymmetry in cycle - cycle.T, block:
        with raises_reason(MatrixDefect.NOT_SYMMETRIC):
            create(ab.sample(n, 2, seed=0).Y + 0.1 * asymmetry)


@pytest.fixture(scope="module")
def large_problem():
    return ab.sample(1800, 2, eps=0.1, seed=0)


@pytest.mark.parametrize("denoiser", [None, lambda x, t: np.tanh(x) + 0.1])
@pytest.mark.parametrize("lam", [2, None])
@pytest.mark.parametrize("variant", ["plain", "centered", "rounded", "large diagonal"])
def test_a_precomputed_product_changes_no_run(large_problem, monkeypatch, variant, lam, denoiser):
    Y, side = large_problem.Y.copy(), large_problem.side
    if variant == "centered":
        Y += Y.mean() - Y.mean(axis=0) - Y.mean(axis=1, keepdims=True)
    elif variant == "rounded":
        Y += 1e-8 * np.tri(len(Y))
    elif variant == "large diagonal":
        np.fill_diagonal(Y, np.resize([100, -100], len(Y)))
    actual = ab.amp(Y, lam, side=side, steps=3, denoiser=denoiser)
    monkeypatch.setattr(operators, "PrecomputingOperator", lambda Y, _: DenseOperator(Y))
    expected = ab.amp(Y, lam, side=side, steps=3, denoiser=denoiser)
    # A custom denoiser's difference quotient amplifies rounding errors by 1e8.
    assert_allclose(actual.iterates, expected.iterates, rtol=0, atol=1e-7 if denoiser else 1e-12)


@pytest.mark.parametrize(
    ("scale", "offset", "reason"),
    [(1.2, 0, "WRONG_SCALE"), (0.8, 0, "WRONG_SCALE"), (1, 0.01, "OFFSET")],
)
def test_row_sums_reveal_a_wrong_scale_or_an_offset(large_problem, scale, offset, reason):
    with raises_reason(ModelViolation[reason]):
        ab.amp(scale * large_problem.Y + offset, 2, side=large_problem.side)
