"""Find the names that a cell defines and reads, without executing it."""

import ast
import functools
import re
import threading
import warnings
from collections.abc import Iterable, Iterator

SCOPE_NODES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
DEFINITION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
MAGIC_LINE_PATTERN = re.compile(r"(?m)^([ \t]*)[%!].*")
DEFINITION_PATTERN = re.compile(r"(?m)^(?:(?:def|class) +(\w+)|(\w+) *=)")
HEADING_PATTERN = re.compile(r"\s*(?:#|\*\*) *((?:Answer|Check) [\w.-]*\w)")
_PARSE_LOCK = threading.Lock()  # warnings.catch_warnings is not thread-safe


@functools.lru_cache(maxsize=1024)
def parse_cell(text: str) -> ast.Module:
    """Return the cell's syntax tree without IPython's magics, or an empty one on a syntax error."""
    for code in (text, MAGIC_LINE_PATTERN.sub(r"\1pass", text).lstrip()):
        try:
            with _PARSE_LOCK, warnings.catch_warnings(action="ignore"):
                return ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return ast.Module([], [])


def get_heading(text: str) -> str:
    """Return the label that a cell starts with, such as "Check 1.2a", or the empty string."""
    match = HEADING_PATTERN.match(text)
    return match[1] if match else ""


def normalize_code(text: str) -> str:
    """Return the code without blank lines, comment lines and trailing white space."""
    lines = (line.rstrip() for line in text.splitlines())
    return "\n".join(line for line in lines if line and not line.lstrip().startswith("#"))


def has_assertion_or_call(text: str) -> bool:
    return any(isinstance(node, ast.Assert | ast.Call) for node in ast.walk(parse_cell(text)))


def defines_only_functions(text: str) -> bool:
    """Return whether every statement is a function definition, which may have decorators."""
    return all(isinstance(node, ast.FunctionDef) for node in parse_cell(text).body)


def _walk_global_scope(texts: Iterable[str]) -> Iterator[ast.AST]:
    pending_nodes: list[ast.AST] = [parse_cell(text) for text in texts]
    while pending_nodes:
        node = pending_nodes.pop()
        yield node
        if not isinstance(node, SCOPE_NODES + DEFINITION_NODES):
            pending_nodes.extend(ast.iter_child_nodes(node))


def find_defined_functions(*texts: str) -> set[str]:
    """Return the names of the global functions and classes that the cells define."""
    return {node.name for node in _walk_global_scope(texts) if isinstance(node, DEFINITION_NODES)}


def find_defined_names(*texts: str) -> set[str]:
    """Return the global names that the cells bind, or would bind without their syntax errors."""
    unparsed_code = "\n".join(text for text in texts if not parse_cell(text).body)
    definitions = DEFINITION_PATTERN.findall(unparsed_code)
    names = {function or variable for function, variable in definitions}
    for node in _walk_global_scope(texts):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
    return names | find_defined_functions(*texts)


def find_required_names(*texts: str) -> set[str]:
    """Return the names that any of the cells reads, and does not itself bind in any scope."""
    required_names = set()
    for text in texts:
        nodes = list(ast.walk(parse_cell(text)))
        name_nodes = [node for node in nodes if isinstance(node, ast.Name)]
        bound_names = find_defined_names(text)
        bound_names |= {node.id for node in name_nodes if isinstance(node.ctx, ast.Store)}
        bound_names |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        required_names |= {node.id for node in name_nodes} - bound_names
    return required_names


def find_imports(*texts: str) -> list[str]:
    """Return the cells' top-level import statements."""
    nodes = (node for text in texts for node in parse_cell(text).body)
    return [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
