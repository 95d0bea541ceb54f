"""Run notebooks in parallel."""

import contextlib
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import psutil

from ampbook.course.execution import limits
from ampbook.course.execution.limits import Limits
from ampbook.course.execution.sandbox import Sandbox


def get_default_job_count(run_limits: Limits) -> int:
    """Return one job per core, or fewer if their memory limits would exceed physical memory."""
    job_bytes = run_limits.memory_megabytes * limits.MB
    return max(1, min(os.process_cpu_count() or 1, psutil.virtual_memory().total // job_bytes))


@contextlib.contextmanager
def open_pool(sandbox: Sandbox, job_count: int | None) -> Iterator[ThreadPoolExecutor]:
    """Yield a thread pool. On an exception, stop the running kernels and cancel the queued jobs."""
    pool = ThreadPoolExecutor(job_count or get_default_job_count(sandbox.limits))
    try:
        yield pool
    except BaseException:
        sandbox.stop_event.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
