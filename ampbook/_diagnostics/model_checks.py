"""The sequence of checks, with `lam` unknown and with `lam` stated.

A deviation counts only if chance cannot explain it and it could change the answer.
"""

import math
from typing import Any

import numpy as np

from .._numerics.linalg.operators import (
    DenseOperator,
    ImplicitOperator,
    ObservedOperator,
    SingleOperator,
    StackedOperator,
    SymmetricOperator,
)
from .._types import Array
from ..priors import Prior
from . import tolerances
from .causes import check_spike_sign, explain_deviation, is_positive_semidefinite
from .diagonal import check_operator_diagonal, has_large_diagonal, is_diagonal_large
from .errors import make_covariance_error, make_scale_error
from .estimation import estimate_lam
from .noise_statistics import get_top_eigenvalue, measure_observed_fraction, normalize_operator
from .offset import check_offset, check_offset_without_lam
from .spectrum import examine_spectrum, find_localization
from .tolerances import MEASUREMENT_Z_SCORE, MIN_EFFECT, MIN_TESTABLE_N


def fit_model(
    A: SymmetricOperator, side: Array | None, prior: Prior
) -> tuple[SymmetricOperator, float]:
    """Return A on the model's scale, and `lam`, which is 0 unless a signal is significant."""
    n = A.n
    if n < MIN_TESTABLE_N:
        return A, 0.0
    if not isinstance(A, SingleOperator):  # a matrix-free draw, which fits by construction
        return A, estimate_lam(A, side, prior, tolerances.get_spectral_edge(n))

    normalized, level = normalize_operator(A)
    if isinstance(normalized, DenseOperator) and has_large_diagonal(normalized, prior):
        normalized, level = normalize_operator(normalized.without_diagonal())
    if level.value == 0:
        return normalized, 0.0

    edge, deviation = examine_spectrum(normalized, prior, level.error)
    if deviation and is_positive_semidefinite(A):
        raise make_covariance_error(deviation.evidence)
    check_operator_diagonal(normalized, prior)
    check_offset_without_lam(normalized, side, prior, level.error)
    if (deviation or n < tolerances.MIN_BULK_TEST_N) and get_top_eigenvalue(normalized) <= edge:
        check_spike_sign(normalized, tolerances.get_strict_spectral_edge(n, level.error))
    if deviation:
        raise explain_deviation(normalized, deviation)
    return normalized, estimate_lam(normalized, side, prior, edge)


def check_stated_model(
    A: SymmetricOperator, lam: float, prior: Prior, spectral: bool = False
) -> SymmetricOperator:
    """Refuse a wrong scale or an offset, and if `spectral`, a spike of the wrong sign.

    Return A, without its diagonal if that is too large. Other noise is accepted, since with a
    stated `lam` it may be the point of the experiment. Every call of `amp` pays for this, so each
    check runs only where an inexpensive statistic deviates.
    """
    n, sqrt_lam = A.n, math.sqrt(lam)
    if not isinstance(A, ObservedOperator) or n < MIN_TESTABLE_N:
        return A
    # A ±1 signal adds a diagonal of the norm sqrt(lam).
    if (A.diagonal_norm - sqrt_lam) * A.scale > tolerances.get_max_diagonal_norm(n):
        A = _remove_large_diagonals(A, sqrt_lam, prior)

    rms, rms_error = A.measure_entry_rms()
    tolerance = max(MIN_EFFECT, MEASUREMENT_Z_SCORE * rms_error)
    for B in A.select_matrices(_exceeds_tolerance(rms, math.sqrt(1 + lam / n), tolerance)):
        _check_scale(B, prior)

    expected, tolerance = sqrt_lam * prior.mean**2, tolerances.get_quadratic_form_tolerance(n)
    for B in A.select_matrices(_exceeds_tolerance(A.measure_constant_mode(), expected, tolerance)):
        check_offset(B, sqrt_lam, sqrt_lam, prior)

    if spectral:
        _check_top_eigenpair(A, sqrt_lam + 1 / sqrt_lam, prior)
    return A


def _exceeds_tolerance(actual: Any, expected: float, tolerance: float) -> Any:
    return (abs(actual - expected) > tolerance) | (actual != actual)  # squares may overflow to NaN


def _remove_large_diagonals(A: ObservedOperator, sqrt_lam: float, prior: Prior) -> ObservedOperator:
    """Return the array or stack A, or a copy in which each diagonal that is too large is 0."""
    n, diagonal = A.n, A.Y.diagonal(0, -2, -1)
    max_signal_entry = sqrt_lam * tolerances.get_max_magnitude(prior) ** 2 / n
    is_large = np.asarray(is_diagonal_large(A.scale * diagonal, max_signal_entry))
    if not is_large.any():
        return A
    Y = A.Y.copy()
    Y[..., np.arange(n), np.arange(n)] = np.where(is_large[..., None], 0, diagonal)
    return DenseOperator(Y) if Y.ndim == 2 else StackedOperator(Y)


def _check_scale(A: SingleOperator, prior: Prior) -> None:
    """The noise level must not differ from 1 both significantly and by MIN_EFFECT."""
    normalized, (level, level_error) = normalize_operator(A)
    check_operator_diagonal(normalized, prior)  # which an operator's level includes
    if abs(level - 1) > max(MIN_EFFECT, MEASUREMENT_Z_SCORE * level_error):
        raise make_scale_error(level, _describe_scale_cause(A, level))


def _describe_scale_cause(A: SingleOperator, level: float) -> str:
    """Return a sentence on a common mistake that gives this noise level, if there is one."""
    observed_fraction = measure_observed_fraction(A)
    if (
        observed_fraction < 1 - MIN_EFFECT
        and abs(level / math.sqrt(observed_fraction) - 1) < MIN_EFFECT
    ):
        return (
            f" About {1 - observed_fraction:.0%} of its entries are 0. If those are missing, and a "
            "fraction p is observed, then Y / sqrt(p) follows the model with p lam in place of lam."
        )
    if abs(level * math.sqrt(A.n) - 1) < tolerances.SQRT_N_SCALE_RTOL:
        return " It seems to be divided by sqrt(n)."
    if abs(level * math.sqrt(2) - 1) < MIN_EFFECT:
        return " Its noise seems to be (G + G.T) / 2 rather than (G + G.T) / sqrt(2)."
    return ""


def _check_top_eigenpair(A: ObservedOperator, expected_theta: float, prior: Prior) -> None:
    """Refuse a top eigenpair that is missing, or that an operator's diagonal has produced."""
    value, vector = A.top_eigenpair
    if isinstance(A, ImplicitOperator) and find_localization(vector, prior):
        check_operator_diagonal(A, prior)
    strict_edge = tolerances.get_strict_spectral_edge(A.n)
    if expected_theta > strict_edge:
        for B in A.select_matrices(value * A.scale < tolerances.get_spectral_edge(A.n)):
            check_spike_sign(B, min_depth=max(strict_edge, (2 + expected_theta) / 2))
