"""Test the hypothesis: a semicircular bulk, and at most one outlier, which is delocalized."""

import math
from typing import NamedTuple

import numpy as np

from .._numerics.linalg.operators import SingleOperator
from .._types import Array
from ..priors import Prior
from . import tolerances
from .errors import ModelViolation
from .noise_statistics import (
    compute_bottom_eigenpair,
    compute_second_eigenpair,
    get_top_eigenvalue,
    measure_bulk_shape,
    measure_observed_fraction,
    read_noise_rows,
)


class Deviation(NamedTuple):
    """A part of the hypothesis that Y fails, with the measured values as a clause of a message."""

    violation: ModelViolation
    evidence: str


class SpectrumTest(NamedTuple):
    """The result of `examine_spectrum`."""

    edge: float
    """The eigenvalue above which the top one is an outlier."""
    deviation: Deviation | None


def examine_spectrum(A: SingleOperator, prior: Prior, level_error: float) -> SpectrumTest:
    """Test a normalized operator."""
    n, theta = A.n, get_top_eigenvalue(A)
    edge = tolerances.get_spectral_edge(n, level_error)
    if n < tolerances.MIN_BULK_TEST_N:
        return SpectrumTest(edge, None)
    if theta > tolerances.NOISELESS_EIGENVALUE_PER_N * n:
        return SpectrumTest(edge, find_localization(A.top_eigenpair[1], prior))

    shape, probe_count = measure_bulk_shape(A, tolerances.get_probe_count(n, theta - edge))
    skewness, excess_kurtosis = shape.skewness, shape.kurtosis - tolerances.SEMICIRCLE_KURTOSIS
    edge += _get_edge_shift(n, skewness + excess_kurtosis, probe_count)
    if deviation := _find_shape_deviation(A, skewness, excess_kurtosis, probe_count):
        return SpectrumTest(edge, deviation)

    # The moments miss a few eigenvalues outside the bulk. Large entries and rows produce them in
    # pairs of opposite sign, so this refuses those even if the prior allows a localized outlier.
    strict_edge = tolerances.get_strict_spectral_edge(n, level_error)
    strict_edge += _get_edge_shift(n, abs(skewness) + excess_kurtosis, probe_count)
    other = _compute_next_extreme_eigenvalue(A, edge)
    dominant_theta = 2 + tolerances.DOMINANCE_FACTOR * (abs(other) - 2)
    if abs(other) > strict_edge and theta < dominant_theta:
        evidence = (
            f"with its noise scaled to fill [-2, 2], it has the eigenvalue {other:.3g} as well as "
            f"its top one, {theta:.3g}"
        )
        return SpectrumTest(edge, Deviation(ModelViolation.NOT_SEMICIRCLE, evidence))
    edge = max(edge, min(dominant_theta, abs(other) + strict_edge - 2))
    if theta <= edge:
        return SpectrumTest(edge, None)

    deviation = find_localization(A.top_eigenpair[1], prior)
    return SpectrumTest(theta if _is_outlier_from_noise(A, prior) else edge, deviation)


def _get_edge_shift(n: int, cumulant_sum: float, probe_count: float) -> float:
    """A deviation too small to refuse still moves the edge, which would pass for a weak signal."""
    error = tolerances.get_edge_shift_error(n, probe_count)
    is_significant = cumulant_sum > tolerances.SUSPICION_Z_SCORE * error
    return tolerances.EDGE_SHIFT_FACTOR * cumulant_sum if is_significant else 0.0


def _find_shape_deviation(
    A: SingleOperator, skewness: float, excess_kurtosis: float, probe_count: float
) -> Deviation | None:
    """Compare the bulk's moments with those of the semicircle law."""

    def get_tolerance(degree: int) -> float:
        error = tolerances.get_moment_error(A.n, degree, probe_count)
        return max(tolerances.MIN_EFFECT, tolerances.MEASUREMENT_Z_SCORE * error)

    kurtosis_excess = abs(excess_kurtosis) - get_tolerance(tolerances.KURTOSIS_DEGREE)
    kurtosis_fits = kurtosis_excess <= 0 or (
        excess_kurtosis > 0 and kurtosis_excess <= _get_kurtosis_allowance(A)
    )
    if kurtosis_fits and abs(skewness) <= get_tolerance(tolerances.SKEWNESS_DEGREE):
        return None
    kurtosis = tolerances.SEMICIRCLE_KURTOSIS + excess_kurtosis
    return Deviation(
        ModelViolation.NOT_SEMICIRCLE,
        f"the bulk of its spectrum has skewness {skewness:.2f} and kurtosis {kurtosis:.2f}, "
        "where the model gives 0 and 2",
    )


def _get_kurtosis_allowance(A: SingleOperator) -> float:
    """Return the excess kurtosis that missing entries explain or a strong signal makes harmless."""
    entry_excess_kurtosis = tolerances.GAUSSIAN_KURTOSIS * (1 / measure_observed_fraction(A) - 1)
    missing_term = tolerances.MISSING_ENTRY_FACTOR * entry_excess_kurtosis / A.n
    signal_term = tolerances.KURTOSIS_PER_OUTLIER_DISTANCE * max(get_top_eigenvalue(A) - 2, 0)
    return min(missing_term + signal_term, tolerances.MAX_KURTOSIS_ALLOWANCE)


def _compute_next_extreme_eigenvalue(A: SingleOperator, edge: float) -> float:
    """Return the lowest eigenvalue or, below an outlier, the second one if that is farther out."""
    theta, ritz_values = get_top_eigenvalue(A), A.scale * A.eigensolution.ritz_values
    if len(ritz_values) > 1:  # finding the top eigenpair to 1e-8 resolves any that competes with it
        estimate = max(ritz_values[0], ritz_values[-2] if theta > edge else 0.0, key=abs)
        if abs(estimate) <= edge:
            return float(estimate)
    tolerance = tolerances.get_ritz_tolerance(max(edge, theta) - 2)
    lowest = compute_bottom_eigenpair(A, tolerance)[0]
    second = compute_second_eigenpair(A, tolerance)[0] if theta > edge else 0.0
    return max(lowest, second, key=abs)


def _is_outlier_from_noise(A: SingleOperator, prior: Prior) -> bool:
    """Return whether a weak outlier is concentrated on a few rows, and no spike explains that.

    A sparse prior allows such an eigenvector. But a spike has rank one, so without it the noise in
    those rows is no larger than elsewhere.
    """
    n, v = A.n, A.top_eigenpair[1]
    kurtosis = n * np.sum((v * v) ** 2)
    is_concentrated = kurtosis > tolerances.get_max_noise_vector_kurtosis(n)
    if not is_concentrated or get_top_eigenvalue(A) > tolerances.MAX_WEAK_OUTLIER:
        return False
    if kurtosis > tolerances.get_max_signal_kurtosis(prior) and tolerances.is_signal_spread(
        n, prior
    ):
        return True
    indices = np.argsort(abs(v))[-tolerances.WEIGHTED_ROW_COUNT :]
    rows, shares = read_noise_rows(A, indices.tolist()), v[indices] ** 2
    weights = shares / shares.sum()
    # Removing the eigenpair leaves the fraction 1 - v_i^2 of a row's variance.
    excess_variance = weights @ (np.sum(rows**2, axis=1) - (1 - shares))
    observed_fraction = measure_observed_fraction(A)
    row_error = math.sqrt(tolerances.get_chance_row_spread(n, observed_fraction))
    error = row_error * np.linalg.norm(weights * (1 - shares))
    max_entry = tolerances.get_max_noise_entry(n, observed_fraction)
    return bool(
        excess_variance > max(tolerances.MIN_EFFECT, tolerances.SUSPICION_Z_SCORE * error)
        or abs(rows).max() > max_entry
    )


def find_localization(v: Array, prior: Prior) -> Deviation | None:
    """Compare the participation ratio of a unit vector with the least that the prior allows."""
    n, participation_ratio = len(v), 1 / np.sum((v * v) ** 2)
    minimum = n / tolerances.get_max_vector_kurtosis(n, prior)
    if participation_ratio >= minimum:
        return None
    return Deviation(
        ModelViolation.LOCALIZED_OUTLIER,
        f"its top eigenvector is concentrated on about {participation_ratio:.0f} of {n} "
        f"coordinates, where {prior} gives at least {math.ceil(minimum)}",
    )
