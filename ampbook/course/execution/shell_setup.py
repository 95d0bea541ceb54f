"""Make a kernel that has no front end and no network accept what a student's Jupyter accepts."""

import contextlib
import functools
import gc
import importlib
import multiprocessing
import random
import sys
from typing import Any

# Figures are always inline, and packages cannot be installed.
IGNORED_MAGICS = ("matplotlib", "pip", "conda", "mamba", "micromamba", "uv")
RANDOM_SEED = 0  # of the global generators, so that regrading gives the same result


def configure_shell(shell: Any) -> None:
    for name in IGNORED_MAGICS:
        shell.register_magic_function(lambda line: None, magic_name=name)
    shell.ask_exit = lambda: None  # `exit()` in a cell does not stop the kernel
    if sys.platform == "linux":
        # With any other start method, a pool's workers cannot find the notebook's functions.
        force_start_method = functools.partial(multiprocessing.set_start_method, force=True)
        force_start_method("fork")
        vars(multiprocessing)["set_start_method"] = force_start_method


def preload_libraries(import_statements: list[str]) -> None:
    """Import libraries outside any cell's time limit, and seed the global random generators."""
    if any("matplotlib" in statement for statement in import_statements):
        _omit_property_tables()
    for statement in import_statements:
        with contextlib.suppress(Exception):  # the statement's own cell reports the error
            exec(statement, {})
    random.seed(RANDOM_SEED)
    importlib.import_module("numpy.random").seed(RANDOM_SEED)
    gc.freeze()  # a collection would write to the pages that snapshots share, and copy them
    gc.enable()


def _omit_property_tables() -> None:
    """Leave the tables of properties out of Matplotlib's docstrings: a third of its import time."""
    with contextlib.suppress(ImportError):
        vars(importlib.import_module("matplotlib.artist"))["kwdoc"] = lambda artist: ""
