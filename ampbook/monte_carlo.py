"""Repeat a random experiment, and put an error bar on its mean."""

import math
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import batched
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from . import _validation
from ._types import Array

type Experiment = Callable[[np.random.Generator], ArrayLike]
PROGRESS_DELAY_SECONDS = 2.0
MAX_BATCH_COUNT = 100  # each batch is one task for an executor, and one step of the progress bar
MARGIN_Z_SCORE = 5  # a correct prediction then fails about once in two million comparisons
ROUNDING_RTOL = 1e-12  # an outcome that never varies may still differ from its prediction by this


@dataclass(frozen=True, eq=False)
class Trials:
    """The outcomes of independent repeats of one experiment."""

    values: Array
    """The outcomes, along axis 0."""
    mean: Any
    """Their mean, in the shape of one outcome."""
    stderr: Any
    """The standard error of that mean, which is NaN for a single trial."""

    @property
    def margin(self) -> Any:
        """How far chance may take the mean from the truth: five standard errors, with many trials.

        With few, the standard error is itself uncertain, and Student's t widens the margin so
        that a miss stays as rare: to 7.4 standard errors for 20 trials, and 12 for 10.
        """
        tail_probability = scipy.special.ndtr(-MARGIN_Z_SCORE)
        t_quantile = -scipy.special.stdtrit(len(self.values) - 1, tail_probability)
        return t_quantile * self.stderr + ROUNDING_RTOL * abs(self.values).max()

    def agrees_with(self, prediction: ArrayLike) -> bool:
        """Whether every mean is within its `margin` of its prediction."""
        gap = abs(self.mean - _validation.as_float_array("prediction", prediction))
        return bool(np.all(gap <= self.margin))

    def __repr__(self) -> str:
        if self.values.ndim > 1:
            return f"Trials(count={len(self.values)}, shape={self.values.shape[1:]})"
        return f"Trials(count={len(self.values)}, mean={self.mean:.4g}, stderr={self.stderr:.2g})"


def trials(
    experiment: Experiment, count: int, *, seed: Any, executor: Executor | None = None
) -> Trials:
    """Call ``experiment(rng)`` `count` times, each with an independent generator.

    The experiment returns a number or an array of fixed shape. The values depend on `seed` alone,
    with or without a ``concurrent.futures`` `executor`. A run that lasts over two seconds shows a
    progress bar, if tqdm is installed and the output is a terminal or a live notebook.

    Examples
    --------
    >>> squares = trials(lambda rng: rng.standard_normal() ** 2, 1000, seed=0)
    >>> squares.agrees_with(1), squares.agrees_with(2)
    (True, False)
    """
    count = _validation.validate_integer("count", count, 1)
    if not callable(experiment):
        raise TypeError(
            "experiment must be a function of a generator, such as lambda rng: ...; "
            f"got {experiment!r}"
        )
    entropy = int.from_bytes(np.random.default_rng(seed).bytes(16))
    batch_size = math.ceil(count / MAX_BATCH_COUNT)
    batches = list(batched(range(count), batch_size, strict=False))
    run_batch = partial(_run_batch, experiment, entropy)
    results = executor.map(run_batch, batches) if executor else map(run_batch, batches)
    outcomes = [value for batch in _add_progress_bar(results, len(batches)) for value in batch]

    shapes = sorted({value.shape for value in outcomes})
    if len(shapes) > 1:
        raise ValueError(
            f"experiment must return the same shape in every trial; got {shapes[0]} and {shapes[1]}"
        )
    values = _validation.as_finite_array("the value that experiment returns", np.array(outcomes))
    deviation = values.std(axis=0, ddof=1) if count > 1 else values[0] * np.nan
    return Trials(
        values,
        _validation.unwrap_scalar(values.mean(axis=0)),
        _validation.unwrap_scalar(deviation / count**0.5),
    )


def _run_batch(experiment: Experiment, entropy: int, indices: Iterable[int]) -> list[Array]:
    seeds = (np.random.SeedSequence(entropy, spawn_key=(i,)) for i in indices)
    outcomes = (experiment(np.random.default_rng(seed)) for seed in seeds)
    # Copy: a row of a run would keep the whole run in memory.
    return [
        _validation.as_float_array("the value that experiment returns", v).copy() for v in outcomes
    ]


def _add_progress_bar(batches: Iterable[list[Array]], total: int) -> Iterable[list[Array]]:
    """Add a bar in a terminal or a live notebook. A batch run of a notebook allows no input."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kernel = getattr(shell, "kernel", None)
    is_interactive = kernel and kernel.get_parent().get("content", {}).get("allow_stdin")
    if not ((is_interactive if kernel else sys.stderr.isatty()) and find_spec("tqdm")):
        return batches
    if kernel:
        from ._interactive.progress import NotebookBar

        bar_format = "{desc}: {remaining} left"
        return NotebookBar(
            batches,
            "trials",
            total,
            leave=False,
            delay=PROGRESS_DELAY_SECONDS,
            bar_format=bar_format,
        )
    from tqdm import tqdm

    return tqdm(batches, "trials", total, leave=False, delay=PROGRESS_DELAY_SECONDS)
