"""Divide a draw among threads. Each task has its own generator, so scheduling changes nothing."""

import collections
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

# On two cores, more threads than cores is faster: BLAS's threads spin for a while after a product.
_THREAD_COUNT = 4


class Task(NamedTuple):
    """The index of the first row or problem to draw, and its generator."""

    start: int
    rng: np.random.Generator


def spawn_generator(rng: np.random.Generator) -> np.random.Generator:
    """Return an independent generator, whose use does not advance `rng`."""
    return np.random.Generator(np.random.SFC64(rng.integers(2**63, size=2)))


def create_tasks(starts: range, rng: np.random.Generator) -> list[Task]:
    return [Task(start, spawn_generator(rng)) for start in starts]


def run_in_threads(worker: Callable[[Iterable[Task]], None], tasks: list[Task]) -> None:
    """Call `worker` in each of several threads, this one included. They share a queue of tasks."""
    queue = collections.deque([*tasks, *[None] * _THREAD_COUNT])  # None ends a worker

    def run_worker() -> None:
        worker(iter(queue.popleft, None))

    with ThreadPoolExecutor(_THREAD_COUNT - 1) as pool:
        futures = [pool.submit(run_worker) for _ in range(_THREAD_COUNT - 1)]
        try:
            run_worker()
        finally:  # after an interrupt, the others stop at the end of their task
            queue.extendleft([None] * _THREAD_COUNT)
    for future in futures:
        future.result()
