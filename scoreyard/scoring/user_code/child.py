"""Calls a user's function. This runs in a child process, which imports as little as it can."""

import inspect
import json
import signal
import sys
import traceback
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any, NamedTuple

from scoreyard.core.errors import ItemError
from scoreyard.scoring.user_code import ENTRY_POINTS


class Target(NamedTuple):
    """The function to call, and the name by which errors call its source."""

    name: str
    """Of a function in `code`, or of an entry point if there is no code."""
    code: str | None
    origin: str


class _TimeIsUp(BaseException):
    """Not an Exception, so that the function's own handlers let it through."""


def call(
    target: Target, offered: dict[str, Any], args: dict[str, Any], timeout: float
) -> tuple[Any, Any, Any]:
    """Call a user's function with the arguments that it names, under a time limit.

    Return the result, with `data` and `resp` as the function left them, as JSON values.
    """
    signal.signal(signal.SIGALRM, _interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, timeout)
        try:
            result = _call_by_name(_load(target), offered, args)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _TimeIsUp as error:
        raise ItemError(f"{_place(target, error)}: no result within {timeout:g} s") from None
    except BaseException as error:  # Even sys.exit() should fail one score and no more.
        raise ItemError(f"{_place(target, error)}: {type(error).__name__}: {error}") from None
    # The parent can't unpickle the user's own classes, and stores only JSON.
    plain = json.dumps([result, offered["data"], offered["resp"]], default=_plain, skipkeys=True)
    result, data, resp = json.loads(plain)
    return result, data, resp


def _interrupt(*_: object) -> None:
    raise _TimeIsUp


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):  # NumPy's and torch's numbers and arrays.
        return value.tolist()
    return float(value) if hasattr(value, "__float__") else str(value)


@cache
def _load(target: Target) -> Any:
    if target.code is None:
        return entry_points(group=ENTRY_POINTS)[target.name].load()
    return getattr(_module(target.code, target.origin), target.name)


@cache
def _module(code: str, origin: str) -> ModuleType:
    module = ModuleType(f"own_metric_{len(sys.modules)}")
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    exec(compile(code, origin, "exec"), vars(module))
    return module


def _call_by_name(
    function: Callable[..., Any], offered: dict[str, Any], args: dict[str, Any]
) -> Any:
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        offered = {name: offered[name] for name in parameters if name in offered}
    result = function(**{**offered, **args})
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    return result


def _place(target: Target, error: BaseException) -> str:
    """Name the deepest line of the user's own code that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    frames_below = [frame for frame in frames if frame.filename != __file__]
    if not frames_below:
        return target.origin
    file = target.origin if target.code else frames_below[0].filename
    own = [frame for frame in frames_below if frame.filename == file]
    if not own or not (number := own[-1].lineno):
        return target.origin
    line = target.code.split("\n")[number - 1].strip() if target.code else own[-1].line
    return f"{file}, line {number} (`{line}`)"
