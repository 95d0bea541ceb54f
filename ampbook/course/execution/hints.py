"""Describe the failure of a hidden test without revealing its inputs or its expected values."""

import ast
import inspect
import re
from collections.abc import Iterator

from ampbook.course import checks
from ampbook.course.execution.limits import Limits, describe_limit
from ampbook.course.execution.outputs import CellOutcome
from ampbook.course.execution.rpc_protocol import get_builtin_exception
from ampbook.course.notebooks.assignment import Assignment
from ampbook.course.notebooks.static_analysis import parse_cell
from ampbook.course.schema import Role

HINT_NAMES = {"hint", "message", "msg", "err_msg"}  # of parameters and variables
PLACEHOLDER = "…"  # for a computed value in a hint
# What `checks` says of a result of the wrong type or shape, in place of the test's own hint.
RETURN_VALUE_HINTS = (
    "Your function returned None",
    "It should be a number or an array",
    "The return value should be one number",
    "The return value should be an array",
)
WORD_PATTERN = re.compile(r"[^\W\d]{2}")


def describe_hidden_failure(outcome: CellOutcome, assignment: Assignment, limits: Limits) -> str:
    """Return the limit, the built-in type of the exception, or one of the assignment's hints.

    The exception's message can hold hidden values, so it is used only to select a hint.
    """
    if outcome.limit:
        return f"{describe_limit('A hidden test', outcome.limit, limits)}."
    if outcome.error_name != "AssertionError":
        exception_name = get_builtin_exception(outcome.error_name).__name__
        return f"Your code raised {exception_name} on a hidden test."
    matching_hints = [
        hint
        for hint in sorted(find_hints(*assignment.get_code(Role.GIVEN, Role.TEST)))
        if all(piece in outcome.error_message for piece in hint.split(PLACEHOLDER))
    ]
    fallback = next(
        (f"{hint}." for hint in RETURN_VALUE_HINTS if hint in outcome.error_message), ""
    )
    return f"A hidden test failed. {max(matching_hints, key=len, default=fallback)}".strip()


def find_hints(*texts: str) -> set[str]:
    """Return the string literals that the cells use as messages. Any other may be an answer."""
    nodes = [node for text in texts for node in ast.walk(parse_cell(text))]
    parameter_names = {
        function.__name__: list(inspect.signature(function).parameters)
        for function in (checks.array, checks.close)
    }
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            parameter_names[node.name] = [parameter.arg for parameter in node.args.args]
    expressions = [message for node in nodes for message in _find_messages(node, parameter_names)]
    hints = {template for expression in expressions for template in _get_templates(expression)}
    return {hint for hint in hints if WORD_PATTERN.search(hint)}


def _find_messages(node: ast.AST, parameter_names: dict[str, list[str]]) -> Iterator[ast.expr]:
    match node:
        case ast.Assert(msg=ast.expr() as message):
            yield message
        case ast.Call(func=ast.Name("AssertionError"), args=arguments):
            yield from arguments
        case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name), args=arguments):
            for parameter, argument in zip(parameter_names.get(name, []), arguments, strict=False):
                if parameter in HINT_NAMES:
                    yield argument
        case ast.keyword(arg=name, value=value) if name in HINT_NAMES:
            yield value
        case ast.Assign(targets=[target], value=value):
            yield from _find_assigned_messages(target, value)
        case ast.For(target=target, iter=ast.List(elements) | ast.Tuple(elements)):
            for element in elements:
                yield from _find_assigned_messages(target, element)


def _find_assigned_messages(target: ast.expr, value: ast.expr) -> Iterator[ast.expr]:
    match target, value:
        case ast.Name(name), _ if name in HINT_NAMES:
            yield value
        case ast.Tuple(targets), ast.Tuple(values) | ast.List(values):
            for inner_target, inner_value in zip(targets, values, strict=False):
                yield from _find_assigned_messages(inner_target, inner_value)


def _get_templates(expression: ast.expr) -> Iterator[str]:
    """Yield the literal text of a message, with a placeholder for each interpolated value."""
    match expression:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(pieces):
            yield "".join(
                str(piece.value) if isinstance(piece, ast.Constant) else PLACEHOLDER
                for piece in pieces
            )
        case ast.IfExp(body=first, orelse=second) | ast.BinOp(first, ast.Add(), second):
            yield from _get_templates(first)
            yield from _get_templates(second)
