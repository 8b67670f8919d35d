"""A user's function as a spec names it: in a file, inline, or installed."""

import ast
from collections.abc import Collection
from functools import cached_property
from importlib.metadata import entry_points
from importlib.util import decode_source, find_spec
from pathlib import Path
from symtable import symtable
from typing import Any

from pydantic import Field

from scoreyard.core.errors import InputError, ItemError, suggest
from scoreyard.core.keys import digest
from scoreyard.core.records import Item, Response
from scoreyard.isolation.pool import PoolTimeoutError, ProcessDiedError, ProcessPool
from scoreyard.scoring.user_code import ENTRY_POINTS
from scoreyard.scoring.user_code.child import Target, call
from scoreyard.scoring.variables import variables
from scoreyard.spec.base import Section

# The child interrupts an overdue call itself, to name the line. This is for when it can't.
_GRACE_SECONDS = 1.0

NOT_DEFINING = ("origin", "timeout")
"""The fields that no score depends on."""

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef


def available_arguments(item: Item, response: Response) -> dict[str, Any]:
    """Return the values that a user's function can receive, by parameter name."""
    calls = [{"name": each.name, "arguments": each.arguments} for each in response.tool_calls]
    resp = {"content": response.output, "reasoning_content": response.reasoning}
    return {**variables(item, response), "resp": {**resp, "tool_calls": calls}}


class UserFunction(Section):
    """A user's Python function: in a file, inline, or installed as an entry point."""

    file: str | None = None
    """A Python file, relative to the spec."""
    code: str | None = None
    """The source itself, in place of `file`."""
    entry_point: str | None = None
    """A name in the group `scoreyard.metrics`, in place of `file`."""
    function: str | None = None
    """May be left out if the function has the usual name, or is the only one."""
    args: dict[str, Any] = {}
    """Passed to the function by name."""
    timeout: float = Field(30.0, gt=0, le=86_400)
    """Seconds for one call."""
    origin: str | None = None
    """Filled in before the run: what errors call the code."""
    revision: str | None = None
    """Filled in before the run: an entry point's version, and a digest of its module."""

    def read(self, folder: Path, usual_name: str) -> None:
        """Load the source into `code` and choose the function. Workers may lack the file."""
        if [self.file, self.code, self.entry_point].count(None) != 2:
            raise InputError("give one of `file`, `code` and `entry_point`.")
        if self.entry_point is not None:
            self.origin, self.revision = self.entry_point, _revision(self.entry_point)
            return
        if self.file is not None:
            path = folder / Path(self.file).expanduser()
            self.code, self.origin, self.file = _read_source(path), self.file, None
            self._refuse_local_imports(path)
        self.origin = self.origin or "inline code"
        self.function = self._choose(usual_name)

    def check(self, item: Item, also_offered: Collection[str] = ()) -> None:
        """Raise InputError if the function needs something that it would not be given."""
        if not self._definition:
            return
        spec = self._definition.args
        offered = [*available_arguments(item, Response()), *also_offered, *self.args]
        keywords = zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
        required = spec.args[: len(spec.args) - len(spec.defaults)]
        required += [parameter for parameter, default in keywords if default is None]
        for name in (parameter.arg for parameter in required):
            if name not in offered:
                hint = suggest(name, offered)
                raise InputError(f"{self._place}: {name!r} is no column and not in `args`. {hint}")
            if name in ("completion", "references") and not item.references:
                raise InputError(f"{self._place} takes `{name}`, and there is no reference answer.")
        accepted = [parameter.arg for parameter in (*spec.args, *spec.kwonlyargs)]
        for name in self.args:
            if name not in accepted and not spec.kwarg:
                raise InputError(f"{self._place} takes no {name!r}. {suggest(name, accepted)}")

    async def call(self, pool: ProcessPool, offered: dict[str, Any]) -> tuple[Any, Any, Any]:
        """Return the result, and `data` and `resp` as the function left them."""
        target = Target(self.entry_point or self.function or "", self.code, self.origin or "")
        hard_timeout = self.timeout + _GRACE_SECONDS
        try:
            return await pool.run(
                call, target, offered, self.args, self.timeout, timeout=hard_timeout
            )
        except PoolTimeoutError:
            raise ItemError(f"{self._place}: no result within {self.timeout:g} s") from None
        except ProcessDiedError as error:
            raise ItemError(f"{self._place}: {error}") from None

    @cached_property
    def _tree(self) -> ast.Module:
        try:
            tree = ast.parse(self.code or "")
            compile(tree, self.origin or "", "exec")  # Some faults are found only after parsing.
        except (SyntaxError, ValueError, RecursionError) as error:
            line, fault = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
            raise InputError(f"{self.origin}, line {line}: {fault}.") from None
        return tree

    @cached_property
    def _definition(self) -> FunctionNode | None:
        """None if the source doesn't show its parameters: a decorator may change them."""
        found = [node for node in self._functions if node.name == self.function]
        return found[-1] if found and not found[-1].decorator_list else None

    @property
    def _functions(self) -> list[FunctionNode]:
        return [node for node in self._tree.body if isinstance(node, FunctionNode)]

    @property
    def _place(self) -> str:
        if definition := self._definition:
            return f"{self.origin}, line {definition.lineno} (`{definition.name}`)"
        return self.origin or ""

    def _choose(self, usual_name: str) -> str:
        public = [node.name for node in self._functions if not node.name.startswith("_")]
        table = symtable(self.code or "", "", "exec")
        names = [each.get_name() for each in table.get_symbols() if each.is_local()]
        only = public[0] if len(public) == 1 and usual_name not in names else None
        name = self.function or only or usual_name
        if name not in names:
            hint = suggest(name, public)
            raise InputError(f"{self.origin} has no function {name!r}; set `function`. {hint}")
        return name

    def _refuse_local_imports(self, path: Path) -> None:
        for node in ast.walk(self._tree):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            names = [a.name for a in node.names] if isinstance(node, ast.Import) else [node.module]
            for name in filter(None, names):
                if name != path.stem and (path.parent / f"{name}.py").is_file():
                    raise InputError(
                        f"{self.origin}, line {node.lineno}: workers get this file alone, so it "
                        f"can't import {name}.py. Join the two, or install them as a package."
                    )


def _read_source(path: Path) -> str:
    try:
        return decode_source(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except SyntaxError, UnicodeError:
        raise InputError(f"{path} is not in UTF-8. Save it in that encoding.") from None


def _revision(name: str) -> str:
    """An editable install changes under one version, so its module's text counts as well."""
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        raise InputError(f"no installed metric is named {name!r}. {suggest(name, installed.names)}")
    point = installed[name]
    try:
        module = find_spec(point.module)
    except ImportError:
        module = None
    if module is None:
        raise InputError(f"the installed metric {name!r} needs {point.module}, which is missing.")
    path = Path(module.origin or "")
    source = path.read_bytes() if path.is_file() else b""
    return f"{point.dist.version if point.dist else ''}+{digest(point.value, source).hex()}"
