"""Count the model checks' errors, for docs/model-checks.md. These are counts, not times."""

from collections import Counter
from enum import Enum, auto
from itertools import product

import numpy as np
from scipy.sparse.linalg import aslinearoperator

import ampbook as ab
from ampbook._types import Matrix
from ampbook._validation import InvalidMatrixError

from .measure import print_header, print_row
from .noise_families import DEVELOPMENT_FAMILIES, HELD_OUT_FAMILIES, NoiseFamily
from .tables import PRIORS

SEED = 2028
LAMS = 0, 0.7, 1.2, 2, 5, 30, 1e4
TESTED_PRIORS = PRIORS | {"sparse 0.01": ab.SparseRademacher(0.01)}
# For each n, the number of draws for each prior and lam, and for each family of noise.
MODEL_DRAW_COUNTS = {4: 50, 10: 50, 20: 140, 50: 140, 100: 40, 300: 110, 600: 30, 1500: 4}
DEVELOPMENT_DRAW_COUNTS = {200: 150, 600: 40}
HELD_OUT_DRAW_COUNTS = {200: 150, 600: 40}
OPERATOR_INTERVAL = 20  # one draw from the model in this many is also given as an operator


class Outcome(Enum):
    REFUSED = auto()
    NO_SIGNAL = auto()
    SIGNAL = auto()


def get_outcome(Y: Matrix, lam: float | None, prior: ab.Prior) -> Outcome:
    try:
        run = ab.amp(Y, lam, prior=prior, steps=0)
    except InvalidMatrixError:
        return Outcome.REFUSED
    return Outcome.SIGNAL if run.lam else Outcome.NO_SIGNAL


def print_false_signals(families: dict[str, NoiseFamily], draw_counts: dict[int, int]) -> None:
    """Give each draw to `amp` as an array, as an operator, and under a sparse prior."""
    sizes = (f"false signals, n = {n:,} ({3 * count} calls)" for n, count in draw_counts.items())
    print_header("noise", *sizes, "refused")
    for name, sample_noise in families.items():
        rng = np.random.default_rng([SEED, *name.encode()])
        counts: dict[int, Counter[Outcome]] = {n: Counter() for n in draw_counts}
        for n, draw_count in draw_counts.items():
            for _ in range(draw_count):
                Y = sample_noise(n, rng)
                counts[n][get_outcome(Y, None, ab.Rademacher())] += 1
                counts[n][get_outcome(aslinearoperator(Y), None, ab.Rademacher())] += 1
                counts[n][get_outcome(Y, None, TESTED_PRIORS["sparse 0.05"])] += 1
        total = sum(counts.values(), Counter[Outcome]())
        signal_counts = (count[Outcome.SIGNAL] for count in counts.values())
        print_row(name, *signal_counts, f"{total[Outcome.REFUSED] / total.total():.0%}")


def print_false_refusals() -> None:
    """Give each draw from the model to `amp` with its lam and without it."""
    print_header(
        "prior", "draws", "refused, λ stated", "refused, λ unknown", "operator calls", "refused"
    )
    for name, prior in TESTED_PRIORS.items():
        rng = np.random.default_rng([SEED, *name.encode()])
        stated, unknown, operator = (Counter[Outcome]() for _ in range(3))
        for (n, draw_count), lam in product(MODEL_DRAW_COUNTS.items(), LAMS):
            for index in range(draw_count):
                Y = ab.sample(n, lam, prior=prior, seed=rng).Y
                stated[get_outcome(Y, lam, prior)] += 1
                unknown[get_outcome(Y, None, prior)] += 1
                if index % OPERATOR_INTERVAL == 0:
                    operator[get_outcome(aslinearoperator(Y), lam, prior)] += 1
                    operator[get_outcome(aslinearoperator(Y), None, prior)] += 1
        array_counts = stated.total(), stated[Outcome.REFUSED], unknown[Outcome.REFUSED]
        operator_counts = operator.total(), operator[Outcome.REFUSED]
        print_row(name, *(f"{count:,}" for count in array_counts + operator_counts))


def main() -> None:
    print_false_signals(HELD_OUT_FAMILIES, HELD_OUT_DRAW_COUNTS)
    print_false_signals(DEVELOPMENT_FAMILIES, DEVELOPMENT_DRAW_COUNTS)
    print_false_refusals()
