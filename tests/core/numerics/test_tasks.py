"""Threads share a queue of tasks."""

import numpy as np
import pytest

from ampbook._numerics.sampling.tasks import create_tasks, run_in_threads


@pytest.mark.parametrize("task_count", [1, 50])
def test_each_task_runs_once(task_count):
    starts = []
    tasks = create_tasks(range(task_count), np.random.default_rng(0))
    run_in_threads(lambda queue: starts.extend(task.start for task in queue), tasks)
    assert sorted(starts) == list(range(task_count))


@pytest.mark.parametrize("failing_start", range(6))
def test_an_error_in_any_task_is_raised(failing_start):
    def run_tasks(queue):
        if any(task.start == failing_start for task in queue):
            raise MemoryError

    with pytest.raises(MemoryError):
        run_in_threads(run_tasks, create_tasks(range(6), np.random.default_rng(0)))
