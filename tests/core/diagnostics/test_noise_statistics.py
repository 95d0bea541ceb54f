"""The noise level of an array is that of its entries, without the spike and the diagonal."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ampbook as ab
from ampbook._diagnostics.noise_statistics import measure_noise_level
from ampbook._numerics.linalg.operators import DenseOperator


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("lam", [0, 2, 1e4, 1e10])
@pytest.mark.parametrize("scale", [1e-120, 1, 1e120])
def test_the_level_is_exact_however_strong_the_spike(n, lam, scale):
    Y = ab.sample(n, lam, seed=0).Y
    values, vectors = np.linalg.eigh(Y)
    noise = Y - values[-1] * np.outer(vectors[:, -1], vectors[:, -1])
    np.fill_diagonal(noise, 0)
    expected = scale * np.sqrt(np.sum(noise**2) / (n * (n - 3)))
    assert_allclose(measure_noise_level(DenseOperator(scale * Y)).value, expected, rtol=1e-8)
