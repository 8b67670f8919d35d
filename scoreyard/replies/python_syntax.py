"""Reads Python that may be mixed with prose, and says which names a statement uses and binds."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

_BEFORE_CHUNK = re.compile(r"\n(?=[^\s#)\]}])(?!(?:else|finally) *:|(?:elif|except)\b.*:)")
_TELL_INCOMPLETE = 0x4000  # PyCF_ALLOW_INCOMPLETE_INPUT, by which Python's own prompt reads on.
_MAX_JOINS = 500


class PythonStatement(NamedTuple):
    """A top-level statement's syntax tree and source text."""

    node: ast.stmt
    text: str


def parse(source: str, flags: int = 0) -> ast.Module:
    """Parse Python without warnings. Every kind of failure is raised as SyntaxError."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module: ast.Module = compile(source, "<unknown>", "exec", ast.PyCF_ONLY_AST | flags)
            return module
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def parses(source: str) -> bool:
    """Whether a text is valid Python syntax."""
    try:
        parse(source)
    except SyntaxError:
        return False
    return True


def statements(source: str) -> list[PythonStatement]:
    """Return the top-level statements, leaving out each unindented chunk that doesn't parse."""
    with suppress(SyntaxError):
        return _parsed(source)
    chunks, found = _BEFORE_CHUNK.split(source), []
    start, end, joins = 0, 1, 0
    while start < len(chunks):
        try:
            found += _parsed("\n".join(chunks[start:end]), _TELL_INCOMPLETE)
            start = end
        except SyntaxError as error:
            # A decorator, a long string or a bracket may go on in the next chunk.
            if error.msg == "incomplete input" and end < len(chunks) and joins < _MAX_JOINS:
                end, joins = end + 1, joins + 1
                continue
            start += 1
        end = start + 1
    return found


def _parsed(source: str, flags: int = 0) -> list[PythonStatement]:
    body, lines = parse(source, flags).body, source.split("\n")
    return [PythonStatement(node, _text(node, lines)) for node in body]


def _text(node: ast.stmt, lines: list[str]) -> str:
    first = node.lineno
    if isinstance(node, Definition) and node.decorator_list:
        first = node.decorator_list[0].lineno
    # Columns count UTF-8 bytes. They matter where a semicolon joins statements.
    own = [line.encode() for line in lines[first - 1 : node.end_lineno]]
    own[-1] = own[-1][: node.end_col_offset]
    own[0] = own[0][node.col_offset :]
    return b"\n".join(own).decode()


def _in_module_scope(node: ast.AST) -> Iterator[ast.AST]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, Definition | ast.Lambda | ast.comprehension):
            waiting += ast.iter_child_nodes(node)


def _names_bound(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def binds(node: ast.AST) -> set[str]:
    """Return the module-level names that a statement defines or assigns."""
    return _names_bound(_in_module_scope(node))


def uses(node: ast.AST) -> set[str]:
    """Return the module-level names that a statement reads."""
    nodes = list(ast.walk(node))
    read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    if isinstance(node, Function):
        declared = {name for n in nodes if isinstance(n, ast.Global) for name in n.names}
        return (read - _names_bound(nodes)) | declared
    return read
