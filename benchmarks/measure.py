"""Time and memory, as the benchmarks report them."""

import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any

type Job = Callable[[], Any]


def measure_best_time(
    job: Job, budget_seconds: float = 1.0, min_runs: int = 3, pause_seconds: float = 0.2
) -> tuple[float, Any]:
    """Return the shortest time of runs repeated for `budget_seconds`, and the result."""
    times: list[float] = []
    time.sleep(pause_seconds)  # BLAS threads spin for a while after the job before
    while len(times) < min_runs or sum(times) < budget_seconds:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure_in_rounds(jobs: Sequence[Job], round_count: int = 7) -> list[list[float]]:
    """Return each job's best time in each round. Taking turns exposes all to the same load."""
    rounds = [[measure_best_time(job, 0.1, 2)[0] for job in jobs] for _ in range(round_count)]
    return [list(times) for times in zip(*rounds, strict=True)]


def compute_median_ratio(numerators: list[float], denominators: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def measure_peak_allocation(job: Job) -> int:
    """The most bytes that `job` holds at once."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure_in_new_process(code: str) -> tuple[float, int]:
    """The time of `code` in a new Python, at the better of two tries, and its peak memory."""
    script = (
        "import resource, time, scipy.sparse.linalg, ampbook as ab\n"
        f"start = time.perf_counter()\n{code}\n"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    # A child inherits its parent's peak, so start it from a shell, which is small.
    command = ["sh", "-c", '"$0" -c "$1"; exit $?', sys.executable, script]
    seconds, peaks = zip(*(subprocess.check_output(command).split() for _ in range(2)), strict=True)
    unit = 1 if sys.platform == "darwin" else 1024
    return min(map(float, seconds)), unit * max(map(int, peaks))


def format_duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def print_row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
