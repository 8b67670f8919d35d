"""Finds the code in a reply: the last whole definition of what is tested, or else a bare body."""

import ast
import re
import textwrap
from collections.abc import Iterator, Set
from itertools import chain

from scoreyard.replies.fences import Piece, split_fences
from scoreyard.replies.python_syntax import (
    Definition,
    Function,
    PythonStatement,
    binds,
    parses,
    statements,
    uses,
)

_DEFINED = re.compile(r"^[ \t]*(?:(?:async )?def|class)[ \t]+(\w+)|^(\w+) *= *lambda\b", re.M)
_INDENTED = re.compile(r"^(?:\t| {2})[ \t]*\S", re.M)
_RETURNS = re.compile(r"\b(?:return|yield)\b")
_DEMONSTRATING = {"print", "input", "unittest", "doctest", "pytest"}
_MAX_TRAILING_PARAGRAPHS = 8


def extract_code(reply: str, tested: Set[str], stub: str = "") -> str:
    """Return the reply's code without its usage examples, or "" if it has none.

    `stub` is the start of the function that the model was shown, which a bare body continues.
    """
    pieces = code_pieces(reply)
    fenced = [piece.text for piece in pieces if piece.language is not None]
    plain = [piece.text for piece in pieces if piece.language is None]
    defined = {name for name in tested if any(defines(text, {name}) for text, _ in pieces)}
    whole = _last_definition(fenced, defined)
    opens_with_body = bool(pieces) and pieces[0].language is None and _is_body(plain[0], defined)
    if not whole and opens_with_body and (code := _continued(stub, plain[:1], tested)):
        return code
    if whole := whole or _last_definition(plain, defined):
        found = statements(_dedented(whole, defined))
        if not _implements(found, defined):
            return whole  # Running it reports the syntax error.
        return _assemble(found, _statements([text for text in fenced if text != whole]), tested)
    # A usage example would parse as a body too, but it returns nothing.
    texts = [*reversed(fenced), *plain]
    if code := _continued(stub, [text for text in texts if _RETURNS.search(text)], tested):
        return code
    found = _statements(fenced or plain)
    if _implements(found, tested):  # A variable, or another name for a function.
        return _assemble(found, [], tested)
    return _continued(stub, texts, tested)


def code_pieces(text: str) -> list[Piece]:
    """Split a text into fenced blocks and prose. Python that only quotes a fence stays whole."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    has_marks = any(mark in text for mark in ("```", "~~~", "[PYTHON]", "[BEGIN]", "<code>"))
    if not has_marks or (_DEFINED.search(text) and parses(text) and "[PYTHON]" not in text):
        return [Piece(text)] if text.strip() else []
    return split_fences(text)


def defines(text: str, names: Set[str]) -> bool:
    """Whether a text defines one of these names as a function, a class or a lambda."""
    return any((match[1] or match[2]) in names for match in _DEFINED.finditer(text))


def _statements(texts: list[str]) -> list[PythonStatement]:
    return [statement for text in texts for statement in statements(textwrap.dedent(text))]


def _is_body(text: str, tested: Set[str]) -> bool:
    first = text.lstrip("\n").partition("\n")[0]
    return bool(_INDENTED.match(first)) and not defines(first, tested)


def _dedented(text: str, tested: Set[str]) -> str:
    """Bring a definition to the margin, even if the prose around it is indented less."""
    lines = textwrap.dedent(text).split("\n")
    margins = [line[: -len(line.lstrip())] for line in lines if defines(line, tested)]
    margin = min(margins, key=len, default="")
    if margin and re.search(r"^class \w", text, re.M):
        return text
    return "\n".join(line.removeprefix(margin) for line in lines)


def _last_definition(texts: list[str], tested: Set[str]) -> str | None:
    """A broken last attempt still counts as the answer. A quoted signature does not."""
    for text in reversed(texts):
        if defines(text, tested):
            found = statements(_dedented(text, tested))
            if _implements(found, tested) or not any(binds(s.node) & tested for s in found):
                return text
    return None


def _implements(found: list[PythonStatement], tested: Set[str]) -> bool:
    return any(binds(node) & tested and not _is_stub(node) for node, _ in found)


def _is_stub(node: ast.stmt) -> bool:
    if isinstance(node, Function):
        return all(isinstance(inner, ast.Pass) or _is_prose(inner) for inner in node.body)
    return isinstance(node, ast.Import | ast.ImportFrom)


def _is_prose(node: ast.stmt) -> bool:
    """Some words happen to parse: `Done`, `Complexity: O(n)`, most short Chinese sentences."""
    if isinstance(node, ast.Expr):
        return not isinstance(node.value, ast.Call | ast.ListComp | ast.Yield | ast.YieldFrom)
    return isinstance(node, ast.AnnAssign) and node.value is None


def _continued(stub: str, texts: list[str], tested: Set[str]) -> str:
    """Return the stub with the first of the texts that reads as its body."""
    for body in chain.from_iterable(map(_readings_as_body, texts if stub else [])):
        found = statements(f"{stub.rstrip()}\n{body}")
        if _implements(found, tested) and not any(isinstance(s.node, ast.Return) for s in found):
            return _assemble(found, [], tested)
    return ""


def _readings_as_body(text: str) -> Iterator[str]:
    text = text.lstrip("\n")
    if not _INDENTED.match(text):
        text = text.lstrip(" ")
        yield textwrap.indent(text, "    ")
        yield "    " + text  # The endpoint stripped the first line's indentation.
        paragraphs = text.split("\n\n")
        for end in range(len(paragraphs) - 1, 0, -1)[:_MAX_TRAILING_PARAGRAPHS]:
            yield textwrap.indent("\n\n".join(paragraphs[:end]), "    ")
    if indented := _INDENTED.search(text):
        body = text[indented.start() :]
        yield body
        yield re.sub(f"^{indented[0][:-1]}", "    ", body, flags=re.M)


def _assemble(main: list[PythonStatement], others: list[PythonStatement], tested: Set[str]) -> str:
    """Keep `main` less its examples, with whatever it lacks that another block supplies."""
    main = [s for s in main if not _is_prose(s.node) and not isinstance(s.node, ast.Return)]
    own = {name for statement in main for name in binds(statement.node)}
    supplied = [s for s in others if not _is_prose(s.node) and not binds(s.node) & own]
    facts = [(binds(s.node), uses(s.node), s) for s in [*supplied, *main]]
    needed, size = set(tested), 0
    while size < (size := len(needed)):
        needed.update(*(used for bound, used, _ in facts if bound & needed))
    kept = [s for bound, _, s in facts[: len(supplied)] if bound & needed or "*" in bound]
    written = {name for bound, _, s in facts if not _is_stub(s.node) for name in bound}
    shown = written.intersection(tested) | _DEMONSTRATING
    for bound, used, statement in facts[len(supplied) :]:
        node = statement.node
        is_example = not bound & needed and (used & shown or isinstance(node, ast.Assert))
        if is_example:
            shown |= bound
        if not is_example or isinstance(node, Definition):
            kept.append(statement)
    kept.sort(key=lambda statement: getattr(statement.node, "module", "") != "__future__")
    return "\n".join(statement.text for statement in kept)
