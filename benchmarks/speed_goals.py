"""The core loop beside its speed goals, on an idle machine and with one core busy.

The bound of a row is the ratio that the bare library calls reach, with no check and no bookkeeping.
"""

import math
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from scipy.linalg.blas import ddot, dgemv, dsymv

import ampbook as ab

from . import textbook
from .measure import (
    Job,
    compute_median_ratio,
    format_duration,
    measure_best_time,
    measure_in_rounds,
    print_header,
    print_row,
)

LAM, EPS, STEPS = 2.0, 0.1, 20
DENSE_SIZES = 2000, 4000, 6000
SMALL_SIZE_GOALS = {50: 2, 200: 1.5}
SMALL_PROBLEM_COUNT = 100  # in one timing, so that it spans several of the scheduler's time slices


def measure_seconds(job: Job) -> float:
    return measure_best_time(job, budget_seconds=0.4)[0]


def print_ratio_row(name: str, goal: float, baseline: Job, candidate: Job, bound: Job) -> None:
    baseline_times, times, bound_times = measure_in_rounds([baseline, candidate, bound])
    durations = (format_duration(statistics.median(each)) for each in (baseline_times, times))
    ratios = (f"{compute_median_ratio(baseline_times, each):.2f}×" for each in (times, bound_times))
    print_row(name, *durations, *ratios, f"{goal}×")


def draw_and_run_textbook(n: int, rng: np.random.Generator, count: int = 1) -> None:
    for _ in range(count):
        _, Y, side = textbook.sample_problem(n, LAM, EPS, rng)
        textbook.run_amp(Y, LAM, side, STEPS)


def draw_and_run_ampbook(n: int, rng: np.random.Generator, count: int = 1) -> None:
    for _ in range(count):
        problem = ab.sample(n, LAM, eps=EPS, seed=rng)
        ab.amp(problem.Y, LAM, side=problem.side, steps=STEPS)


def run_bare_products(Y: textbook.Array) -> None:
    x = np.ones(len(Y))
    for _ in range(STEPS):
        dsymv(1.0, Y.T, x)


def run_bare_generator_and_products(Y: textbook.Array) -> None:
    """On every core, draw half of a new n × n array and copy it to the rest. Then multiply."""

    def fill(part: textbook.Array) -> None:
        rng = np.random.Generator(np.random.SFC64(0))
        for block in np.array_split(part, math.ceil(part.size / 2**17)):  # which stays in cache
            half = block.size // 2
            block[-half:] = rng.standard_normal(out=block[:half])

    core_count = os.process_cpu_count() or 1
    with ThreadPoolExecutor(core_count) as pool:
        list(pool.map(fill, np.array_split(np.empty(Y.size), core_count)))
    run_bare_products(Y)


def run_bare_small_problems(Y: textbook.Array, rng: np.random.Generator) -> None:
    """Draw one triangle of normals, and make the five calls that each step needs."""
    n = len(Y)
    columns, scale, sqrt_lam = Y.T, n**-0.5, np.array(LAM**0.5)
    multiply = dsymv if n < 200 else dgemv  # from there dsymv would wait for its threads
    revealed = np.arange(round(EPS * n))
    known = np.ones(len(revealed))
    for _ in range(SMALL_PROBLEM_COUNT):
        rng.standard_normal(n * (n + 1) // 2)
        x = previous = np.zeros(n)
        for _ in range(STEPS):
            estimate = np.tanh(sqrt_lam * x)
            estimate[revealed] = known
            b = LAM**0.5 * (1 - ddot(estimate, estimate) / n)
            x, previous = multiply(scale, columns, estimate, -b, previous), estimate


def print_loop_table(title: str) -> None:
    print_header(title, "textbook", "ampbook", "ratio", "bound", "goal")
    rng = np.random.default_rng(0)
    for n in DENSE_SIZES:
        problem = ab.sample(n, LAM, eps=EPS, seed=0)
        Y, side = np.asarray(problem.Y), np.asarray(problem.side)
        print_ratio_row(
            f"dense `sample` and {STEPS} steps, n = {n:,}",
            3.3,
            partial(draw_and_run_textbook, n, rng),
            partial(draw_and_run_ampbook, n, rng),
            partial(run_bare_generator_and_products, Y),
        )
        baseline = partial(textbook.run_amp, Y, LAM, side, STEPS)
        candidate = partial(ab.amp, Y, LAM, side=side, steps=STEPS)
        assert_allclose(candidate().estimate, baseline(), rtol=0, atol=1e-9)
        name = f"{STEPS} steps on a given Y, n = {n:,}"
        print_ratio_row(name, 1.9, baseline, candidate, partial(run_bare_products, Y))
    for n, goal in SMALL_SIZE_GOALS.items():
        print_ratio_row(
            f"{SMALL_PROBLEM_COUNT} problems one at a time, n = {n}",
            goal,
            partial(draw_and_run_textbook, n, rng, SMALL_PROBLEM_COUNT),
            partial(draw_and_run_ampbook, n, rng, SMALL_PROBLEM_COUNT),
            partial(run_bare_small_problems, np.asarray(ab.sample(n, LAM, seed=0).Y), rng),
        )


def print_denoiser_table() -> None:
    denoisers = [None, lambda x, t: np.tanh(LAM**0.5 * x), lambda x, t: np.sign(x)]

    def run_on(problem: ab.Problem, denoiser: Any) -> ab.Run:
        return ab.amp(problem.Y, LAM, side=problem.side, steps=STEPS, denoiser=denoiser)

    def run_matrix_free(denoiser: Any) -> ab.Run:
        return run_on(ab.sample(10**5, LAM, eps=EPS, seed=0, matrix_free=True), denoiser)

    jobs: dict[str, Any] = {
        f"dense, n = {n:,}": partial(run_on, ab.sample(n, LAM, eps=EPS, seed=0))
        for n in (200, 1000, 2000, 4000)
    }
    stack = ab.sample(200, LAM, eps=EPS, seed=0, size=200)
    jobs["a stack of 200, n = 200"] = partial(run_on, stack)
    jobs["matrix-free, n = 10⁵"] = run_matrix_free
    print_header(f"{STEPS} steps (goal: within 1.5×)", "built-in", "custom tanh", "custom sign")
    for name, job in jobs.items():
        built_in, *custom = measure_in_rounds([partial(job, f) for f in denoisers], round_count=5)
        ratios = (f"{compute_median_ratio(each, built_in):.2f}×" for each in custom)
        print_row(name, format_duration(statistics.median(built_in)), *ratios)


def print_discrete_table() -> None:
    rng = np.random.default_rng(0)

    def make_prior(skew: float) -> ab.Prior:
        """Return a new prior, for which nothing is cached."""
        x = np.linspace(-1, 1, 101)
        p = np.exp(skew * x - (2 + 1e-9 * rng.random()) * x * x)
        p /= p.sum()
        return ab.Discrete(x / math.sqrt(p @ x**2), p)

    def compute_thresholds(skew: float) -> ab.Thresholds:
        return ab.thresholds(make_prior(skew))

    print_header("`Discrete` with 101 values", "`thresholds`", "a step of state evolution")
    for name, skew in ("symmetric", 0), ("skewed", 1):
        evolve = partial(ab.state_evolution, LAM, STEPS, eps=EPS, prior=make_prior(skew))
        seconds = (
            measure_seconds(partial(compute_thresholds, skew)),
            measure_seconds(evolve) / STEPS,
        )
        print_row(name, *map(format_duration, seconds))


@contextmanager
def occupy_one_core() -> Iterator[None]:
    """Run a busy loop in another process, which also ends if this one is killed."""
    code = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**6))"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        try:
            yield
        finally:
            process.terminate()


def main() -> None:
    print_loop_table("idle machine")
    print_denoiser_table()
    print_discrete_table()
    with occupy_one_core():
        print_loop_table("one core busy")
