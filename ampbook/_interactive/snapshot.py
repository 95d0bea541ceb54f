"""A snapshot of the notebook variables that a function reads, unaffected by later cells."""

import copy
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import matplotlib
from matplotlib.artist import Artist


class Snapshot:
    """A function's globals, closure and default arguments, and the plotting style, at one moment.

    Every global binding is recorded, since any helper may read it. The values that the function
    and its helpers name are also copied, since a later cell may modify an array in place.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._memo: dict[int, Any] = {}  # as in copy.deepcopy, so that aliases stay aliases
        self._attributes: list[tuple[Any, str, Any]] = []  # (owner, name, recorded value)
        target = function.func if isinstance(function, functools.partial) else function
        main_namespace = vars(sys.modules["__main__"])
        self._namespace = getattr(inspect.unwrap(target), "__globals__", main_namespace)
        self._variables = dict(self._namespace)
        self._style: Any = {k: v for k, v in matplotlib.rcParams.items() if k != "backend"}
        self.function: Callable[..., Any] = self._capture(function)

    @contextmanager
    def restore(self) -> Iterator[None]:
        """Apply the recorded state inside the block, and the current state again after it."""
        with ExitStack() as stack:
            stack.callback(self._revert_namespace, dict(self._namespace))
            self._namespace.update(self._variables)
            for owner, name, value in self._attributes:
                stack.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
            stack.enter_context(matplotlib.rc_context(self._style))
            yield

    def _revert_namespace(self, current_variables: dict[str, Any]) -> None:
        deleted_names = self._variables.keys() - current_variables.keys()
        for name in deleted_names & self._namespace.keys():
            del self._namespace[name]
        self._namespace.update(current_variables)

    def _capture(self, value: Any) -> Any:
        """Return a copy of `value`, or `value` itself if it has an identity or cannot be copied."""
        if id(value) in self._memo:
            return self._memo[id(value)]
        if isinstance(value, ModuleType | Artist):
            return value
        if isinstance(value, functools.partial):
            function, args, keywords = map(self._capture, (value.func, value.args, value.keywords))
            return functools.partial(function, *args, **keywords)
        if isinstance(value, FunctionType) and value.__globals__ is self._namespace:
            self._memo[id(value)] = value
            self._capture_function_state(value)
            return value
        # Keep one memo object: deepcopy stores an entry under its id, which must not be reused.
        previous_entries = dict(self._memo)
        try:
            return copy.deepcopy(value, self._memo)
        except Exception:  # each type has its own way to refuse: a widget, a file, a matrix-free Y
            self._memo.clear()  # a failed copy must not leave partial objects behind
            self._memo.update(previous_entries)
            return self._capture_items(value)

    def _capture_items(self, container: Any) -> Any:
        """Copy those items of a built-in container that can be copied."""
        self._memo[id(container)] = container  # ends the recursion if it contains itself
        duplicate = container
        if type(container) in (list, tuple):
            duplicate = type(container)(map(self._capture, container))
        elif type(container) is dict:
            duplicate = {key: self._capture(item) for key, item in container.items()}
        elif type(container) is SimpleNamespace:
            duplicate = SimpleNamespace(self._capture_items(vars(container)))
        self._memo[id(container)] = duplicate
        return duplicate

    def _capture_function_state(self, function: FunctionType) -> None:
        for name in _find_names(function.__code__) & self._namespace.keys():
            self._variables[name] = self._capture(self._namespace[name])
        for name in ("__defaults__", "__kwdefaults__"):
            self._attributes.append((function, name, self._capture(getattr(function, name))))
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # the variable is not bound yet
                self._attributes.append((cell, "cell_contents", self._capture(cell.cell_contents)))


def _find_names(code: CodeType) -> set[str]:
    """Return the names that `code` uses, those of its inner functions included."""
    inner_code = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*map(_find_names, inner_code))
