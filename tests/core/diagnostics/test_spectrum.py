"""With lam unknown, the bulk must follow the semicircle law and an outlier must be delocalized."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from scipy.sparse.linalg import aslinearoperator

import ampbook as ab
from ampbook._diagnostics import ModelViolation
from tests.core.assertions import raises_reason

N = 300
RNG = np.random.default_rng(0)
PROBLEM, W = ab.sample(N, 6, seed=0), ab.sample(N, 0, seed=1).Y
SPARSE_PRIOR = ab.SparseRademacher(0.02)
for_each_type_of_y = pytest.mark.parametrize(
    "convert",
    [np.array, aslinearoperator, lambda Y: np.array([ab.sample(len(Y), 6, seed=0).Y, Y])],
    ids=["array", "operator", "stack"],
)


def correlate_noise(noise, correlation):
    factor = np.linalg.cholesky(toeplitz(correlation ** np.arange(len(noise))))
    return factor @ noise @ factor.T


def rotate_eigenvalues(eigenvalues):
    basis = np.linalg.qr(RNG.standard_normal((N, N)))[0]
    return (basis * eigenvalues) @ basis.T


def remove_entries(Y, observed_fraction, rng):
    is_observed = np.triu(rng.random(Y.shape) < observed_fraction, 1)
    return Y * (is_observed | is_observed.T)


def make_spike(signal, lam):
    return np.sqrt(lam / N) * np.outer(signal, signal)


OTHER_MODELS = {
    "correlation": (np.corrcoef(RNG.standard_normal((N, N))), ModelViolation.COVARIANCE),
    "covariance": (np.cov(RNG.standard_normal((N, 10 * N))), ModelViolation.COVARIANCE),
    "singular covariance": (np.cov(RNG.standard_normal((N, 20))), ModelViolation.COVARIANCE),
    "correlated noise": (correlate_noise(W, 0.3), ModelViolation.NOT_SEMICIRCLE),
    "normal eigenvalues": (
        rotate_eigenvalues(np.outer([1, -1], RNG.standard_normal(N // 2)).ravel()),
        ModelViolation.NOT_SEMICIRCLE,
    ),
    "two spikes": (
        PROBLEM.Y + make_spike(RNG.choice([-1, 1], N), 6),
        ModelViolation.NOT_SEMICIRCLE,
    ),
}


@for_each_type_of_y
@pytest.mark.parametrize("name", OTHER_MODELS)
def test_another_model_is_refused_with_the_packages_for_it(convert, name):
    matrix, reason = OTHER_MODELS[name]
    with raises_reason(reason, match="EBPCA.*Tree-AMP"):
        ab.amp(convert(matrix))


@for_each_type_of_y
def test_a_localized_outlier_needs_a_sparse_prior(convert):
    signal = np.resize([1, -1], N) * (np.arange(N) < 6) / np.sqrt(0.02)
    Y = W + make_spike(signal, 6)
    with raises_reason(ModelViolation.LOCALIZED_OUTLIER):
        ab.amp(convert(Y))
    assert ab.overlap(ab.amp(Y, prior=SPARSE_PRIOR).estimate, signal) > 0.99


def count_signals(matrices, prior):
    signal_count = 0
    for Y in matrices:
        try:
            signal_count += ab.amp(Y, prior=prior, steps=0).lam > 0
        except ValueError as error:
            assert error.reason in ModelViolation
    return signal_count


def test_a_deviation_too_small_to_refuse_is_not_taken_for_a_signal():
    noises = [ab.sample(N, 0, seed=seed).Y / np.sqrt(N) for seed in range(10)]
    skewed = [A + 0.033 * A @ A for A in noises]  # which moves the edge from 2 to 2.1
    assert count_signals(skewed, ab.Rademacher()) == 0


@pytest.mark.parametrize("size", [1, 20], ids=["entry", "block"])
def test_large_noise_is_not_taken_for_a_sparse_signal(size):
    def sample_noise(seed):
        Y = ab.sample(N, 0, seed=seed).Y
        if size == 1:
            Y[0, 1] = Y[1, 0] = 1.5 * np.sqrt(N)
        else:
            Y[:size, :size] *= 3.5
        return Y

    assert count_signals(map(sample_noise, range(15)), SPARSE_PRIOR) == 0


@pytest.mark.parametrize("convert", [np.array, aslinearoperator])
def test_nine_entries_in_ten_may_be_missing(convert):
    problem, rng = ab.sample(1000, 30, seed=0), np.random.default_rng(1)
    run = ab.amp(convert(remove_entries(problem.Y, 0.1, rng)))
    assert_allclose(ab.overlap(run.estimate, problem.signal), 0.84, atol=2 / np.sqrt(1000))
    assert ab.amp(convert(remove_entries(W, 0.1, rng))).lam == 0


def test_a_strong_spike_with_a_zero_diagonal_is_accepted():
    for lam in 1e2, 1e4, 1e8:
        problem = ab.sample(100, lam, prior=ab.Gaussian(), seed=0)
        np.fill_diagonal(problem.Y, 0)
        estimate = ab.amp(problem.Y, prior=ab.Gaussian()).estimate
        assert abs(np.corrcoef(estimate, problem.signal)[0, 1]) > 0.98


@pytest.mark.parametrize("second_lam", [3, 6])
def test_a_second_spike_is_refused_at_a_size_that_uses_ritz_values(second_lam):
    second_signal = ab.sample(N, 0, seed=2).signal
    for sign in 1, -1:
        with raises_reason(ModelViolation.NOT_SEMICIRCLE):
            ab.amp(ab.sample(N, 4, seed=0).Y + sign * make_spike(second_signal, second_lam))


@pytest.mark.parametrize("lam", np.geomspace(3, 1e4, 12))
def test_a_strong_spike_is_not_counted_twice(lam):
    assert_allclose(ab.amp(ab.sample(N, lam, seed=3).Y, steps=0).lam, lam, rtol=0.4)
