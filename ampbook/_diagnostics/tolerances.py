"""How far a draw from the model may deviate by chance, and which deviations matter.

Sizes are in the units of A, where a noise entry has the variance 1 / n, the noise's eigenvalues
fill [-2, 2], and a spike of strength s = sqrt(lam) has the eigenvalue theta = s + 1 / s.
"""

import math

from .._numerics.scalar_channel.generic_prior import estimate_shape
from ..priors import Discrete, Prior

# General

MIN_TESTABLE_N = 4  # below this, removing the top eigenpair leaves no noise to measure
MIN_EFFECT = 0.1  # a smaller relative deviation does not change the answer
# Numbers of standard errors. A normal variable exceeds them with the probability on the right.
SUSPICION_Z_SCORE = 3  # 1e-3, to make another test stricter
DETECTION_Z_SCORE = 4  # 3e-5, to report a signal or to examine a statistic further
MEASUREMENT_Z_SCORE = 6  # 1e-9, to refuse on a statistic whose standard error is known
REFUSAL_Z_SCORE = 7  # 1e-12, to refuse where it is approximate, or on the largest of n^2 entries


def get_quadratic_form_tolerance(n: int, z_score: float = REFUSAL_Z_SCORE) -> float:
    """Return a bound on the noise in ``u A u``, which is N(0, 2 / n) for a fixed unit vector u."""
    return max(MIN_EFFECT, z_score * math.sqrt(2 / n))


# The prior

# A prior with the kurtosis K has about n / K entries of its typical size. If 20 are expected,
# under a quarter of them occur with the probability 2e-5 (Poisson).
MIN_TYPICAL_ENTRY_COUNT = 20
MAX_KURTOSIS_FACTOR = 4  # so the kurtosis of X is then at most this multiple of the prior's
MAX_SHARE_FACTOR = 3  # and |X|^2 / n is then above the reciprocal of this
# An unbounded prior is measured on a sample, whose range another sample may exceed by half. If it
# is too sparse for that sample, its nonzero entries have the size sqrt(K / 3), and 5 of those
# are 3 sqrt(K).
SAMPLE_RANGE_FACTOR, SPARSE_RANGE_FACTOR = 1.5, 3


def get_max_magnitude(prior: Prior) -> float:
    """Return a bound on |X|."""
    if isinstance(prior, Discrete):
        return max(-prior.values[0], prior.values[-1])
    shape = estimate_shape(prior)
    sparse_bound = SPARSE_RANGE_FACTOR * math.sqrt(shape.kurtosis)
    return max(SAMPLE_RANGE_FACTOR * shape.max_magnitude, sparse_bound)


def is_signal_spread(n: int, prior: Prior) -> bool:
    """Return whether X almost surely has many entries of its typical size."""
    return n > MIN_TYPICAL_ENTRY_COUNT * estimate_shape(prior).kurtosis


def get_max_signal_kurtosis(prior: Prior) -> float:
    """Return a bound on the kurtosis of the entries of an X that is spread."""
    return MAX_KURTOSIS_FACTOR * estimate_shape(prior).kurtosis


def get_max_coordinate_share(n: int, prior: Prior) -> float:
    """Return the largest fraction of ``|X|^2`` that one coordinate can hold."""
    if not is_signal_spread(n, prior):
        return 1
    return min(1, MAX_SHARE_FACTOR * get_max_magnitude(prior) ** 2 / n)


# The edge of the spectrum

# The top eigenvalue of noise is 2 + n^(-2/3) T, where T follows the Tracy-Widom law for the GOE.
EDGE_MARGIN = 4  # T exceeds this with a probability near 2e-4
STRICT_EDGE_MARGIN = 6  # and this with one near 2e-6
# An eigenvalue whose distance from the edge is a third of the top one's does not compete with it.
DOMINANCE_FACTOR = 3
# A Ritz value never overshoots, so a coarse one cannot cause a refusal. It is computed to this
# fraction of the distance that the test must resolve,
RITZ_RESOLUTION = 0.05
MAX_RITZ_TOLERANCE = 0.02  # and to at least this, which takes about 20 Lanczos steps
SEMIDEFINITE_TOLERANCE = 0.01  # of the eigenvalues' size: rounded correlations still count


def get_spectral_edge(n: int, level_error: float = 0.0, margin: float = EDGE_MARGIN) -> float:
    """Return the eigenvalue that noise seldom exceeds, if its level is known to `level_error`."""
    return 2 + margin * math.hypot(n ** (-2 / 3), 2 * level_error)


def get_strict_spectral_edge(n: int, level_error: float = 0.0) -> float:
    """Return the eigenvalue that noise practically never exceeds."""
    return get_spectral_edge(n, level_error, STRICT_EDGE_MARGIN)


def get_ritz_tolerance(distance: float) -> float:
    """Return the tolerance for an eigenvalue that is compared with ``2 + distance``."""
    return min(MAX_RITZ_TOLERANCE, RITZ_RESOLUTION * distance)


# The shape of the bulk

MIN_BULK_TEST_N = 20  # below this, the tolerances on its moments exceed almost any deviation
SEMICIRCLE_KURTOSIS = 2
GAUSSIAN_KURTOSIS = 3
# To first order, n times the skewness and the excess kurtosis are tr C_3(A) and tr C_4(A), where
# C_k(2 cos t) = 2 cos(k t). For the GOE these are independent, with the variance 2 k.
SKEWNESS_DEGREE, KURTOSIS_DEGREE = 3, 4
# One sign probe adds the variance 2 Var(C_k) / n, and Var(C_k) is 2 under the semicircle law.
PROBE_VARIANCE = 4
BASE_PROBE_COUNT = 32  # which makes six standard errors less than MIN_EFFECT from n = 450
MIN_PROBE_COUNT = 8  # fewer would be no faster, since the product then waits for memory
EXACT_COST_RATIO = 8  # the exact moments take about as long as n / 8 probes
# Free cumulants k3 and k4 move the edge by k3 + k4 to first order. Higher cumulants add to that.
EDGE_SHIFT_FACTOR = 1.5
# If a fraction p of the entries is observed, the excess kurtosis is near 3 (1 / p - 1) / n.
MISSING_ENTRY_FACTOR = 1.5  # allows for its fluctuation, and for the error in p
# Noise that is in proportion to a strong signal, as missing entries are, has uneven rows. That
# is harmless while the excess kurtosis is small beside the outlier's distance from the edge.
KURTOSIS_PER_OUTLIER_DISTANCE = 0.1
MAX_KURTOSIS_ALLOWANCE = 1  # normal eigenvalues, which have no edge, exceed 2 by this
# From theta = n / 2, a zero diagonal or rounding is as large as the noise. Y has rank one.
NOISELESS_EIGENVALUE_PER_N = 0.5


def get_moment_error(n: int, degree: int, probe_count: float) -> float:
    """Return the standard error of the bulk's skewness or kurtosis. Exact ones have inf probes."""
    return math.sqrt(2 * degree / n**2 + PROBE_VARIANCE / (n * probe_count))


def get_edge_shift_error(n: int, probe_count: float) -> float:
    """Return the standard error of the sum of the bulk's skewness and kurtosis."""
    degrees = SKEWNESS_DEGREE, KURTOSIS_DEGREE
    return math.hypot(*(get_moment_error(n, degree, probe_count) for degree in degrees))


def get_probe_count(n: int, outlier_distance: float) -> int:
    """Return enough probes to test the shape, and to resolve `outlier_distance` from the edge."""
    shape_count = math.ceil(PROBE_VARIANCE / (n * (MIN_EFFECT / MEASUREMENT_Z_SCORE) ** 2))
    min_count = min(max(shape_count, MIN_PROBE_COUNT), BASE_PROBE_COUNT)
    if outlier_distance <= 0:
        return min_count
    # No more precision is useful than half the edge's own fluctuation.
    target_error = max(outlier_distance / MEASUREMENT_Z_SCORE, n ** (-2 / 3) / 2)
    return max(min_count, math.ceil(2 * PROBE_VARIANCE / (n * target_error**2)))


# The top eigenvector

MIN_VECTOR_KURTOSIS_BOUND = 6  # twice that of its noise, so a mildly wrong prior is accepted
MAX_COORDINATE_Z_SCORE = 5  # one noise coordinate of this size adds 5^4 / n to the kurtosis
MAX_WEAK_OUTLIER = 3  # beyond this, a large entry's opposite eigenvalue is well outside the bulk
WEIGHTED_ROW_COUNT = 8  # the rows at its peak, whose mean variance has a third of one row's error
NORMAL_KURTOSIS_VARIANCE = 24  # n times the variance of the kurtosis of n normals


def get_max_noise_vector_kurtosis(n: int) -> float:
    """Return the ``n sum(v^4)`` that a uniformly random unit vector seldom exceeds."""
    return GAUSSIAN_KURTOSIS + SUSPICION_Z_SCORE * math.sqrt(NORMAL_KURTOSIS_VARIANCE / n)


def get_chance_row_spread(n: int, observed_fraction: float) -> float:
    """Return the variance of a noise row's squared norm: its entries' kurtosis less 1, over n."""
    return (GAUSSIAN_KURTOSIS / observed_fraction - 1) / n


def get_max_noise_entry(n: int, observed_fraction: float) -> float:
    """Return the size beyond which an entry is both significant and harmful."""
    return max(REFUSAL_Z_SCORE / math.sqrt(n * observed_fraction), MAX_TOLERATED_ENTRY)


def get_max_vector_kurtosis(n: int, prior: Prior) -> float:
    """Return a bound on ``n sum(v^4)`` for the top eigenvector v, which mixes X with noise."""
    if not is_signal_spread(n, prior):
        return math.inf
    signal_bound = max(get_max_signal_kurtosis(prior), MIN_VECTOR_KURTOSIS_BOUND)
    return signal_bound + MAX_COORDINATE_Z_SCORE**4 / n


# The diagonal

# The norm of n standard normals exceeds sqrt(n) + t with a probability below exp(-t^2), for large
# n. That is 1e-7 at t = 4, and the consequence for an array is only that its diagonal is left out.
DIAGONAL_NORM_MARGIN = 4
MAX_TOLERATED_ENTRY = 0.5  # an entry above 1 produces an outlier, and one of 0.5 does so in a group
DIAGONAL_SIGNAL_FACTOR = 1.5  # allows for the noise in the eigenpair that stands for the signal
DIAGONAL_PROBE_COUNT = 32  # so that the standard error, which is estimated, is known to 13%


def get_max_diagonal_norm(n: int) -> float:
    """Return a bound on the norm of the noise's diagonal, whose entries are N(0, 2 / n)."""
    return math.sqrt(2 / n) * (math.sqrt(n) + DIAGONAL_NORM_MARGIN)


# The noise level

LEVEL_PROBE_COUNT = 8  # which measures an operator's level to 1 / (4 sqrt(n))
MIN_RELATIVE_LEVEL = 1e-8  # of the spike's entries: the precision of the eigenpair
SQRT_N_SCALE_RTOL = 0.25  # a level this near 1 / sqrt(n) is attributed to that factor

# An offset

# Bernstein's inequality: |mean(X) - E X| < (z sqrt(n) + c max|X|) / n.
MEAN_Z_SCORE, MEAN_RANGE_FACTOR = 5.5, 5  # the probability is 4e-8 in the normal regime
PLANTED_Z_SCORE = 3.5  # 2e-4, for a constant X, which no prior of mean 0 draws at large n
OFFSET_EIGENVALUE_RTOL = 1e-3  # of the noise in the constant mode, 1 / sqrt(n)
# The row sums' variance has the noise's variance, 1, subtracted. A level within MIN_EFFECT of 1
# leaves this error.
ROW_SUM_VARIANCE_ERROR = 2 * MIN_EFFECT
CONSTANT_COSINE_FRACTION = 0.9  # of sqrt(1 - 1 / lam), the cosine that an offset alone gives
MIN_ROW_SUM_VARIANCE_FRACTION = 0.25  # of its expected value, since lam is only an estimate

# The diagnosis of a refused Y. These choose the message, and never cause a refusal.

SAMPLED_ROW_COUNT = 32  # which gives the rows' standard deviation to 13%
PEAK_ROW_COUNT = 2  # for each outlier, since a large entry joins two rows
MIN_HEAVY_ENTRY_FRACTION = 0.25  # of theta: removing its eigenpair leaves half of such an entry
MAX_ROW_VARIANCE = 1.5  # a row of variance 2 produces an outlier, and its eigenpair is removed
MIN_ROW_SPREAD = MIN_EFFECT / 4  # a spread d adds 2 d to the kurtosis: half of what is refused
ROW_SPREAD_FACTOR = 3  # times 2 / n, the variance of a row's mean square by chance

# The estimate of lam

WEAK_SPIKE_LAM = 2  # below this, the top eigenvector is mostly noise, and its overlap fluctuates
SPARSE_KURTOSIS = 6  # a prior with more has few enough large entries to find them one by one
SUPPORT_Z_SCORE = 3.5  # one coordinate of noise in 2,000 is larger
MIN_SUPPORT_SIZE = 4  # a smaller block of large noise is often near rank one by chance
MAX_SUPPORT_SIZE = 64  # each takes a product, and a wider signal has no coordinate that stands out
# The share of a block's squared norm in its top eigenvalue is 1 for a spike. Large entries of
# noise give at most 1/2 if they form a tree, and 2/3 if they form a triangle.
MIN_RANK_ONE_SHARE = 0.75
SUPPORT_LOG_ODDS = 10  # beyond the union bound over all supports and signs
MAX_SECOND_MOMENT_RATIO = 16  # between |X|^2 / n and 1: one nonzero entry where 16 are expected
SECOND_MOMENT_GRID_RATIO = 2  # a discrete prior's EM converges from within a factor of 4
EM_STEP_COUNT = 4  # a coordinate that stands out of the noise is classified in the first
