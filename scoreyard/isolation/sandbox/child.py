"""The confined side: runs a job's sources and proves that they ran to the end.

The child writes a random token to its report pipe before it runs anything, and again afterwards,
followed by the failure if there was one. A program that leaves early can't write the second token.
"""

import os
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from traceback import walk_tb
from types import ModuleType
from typing import NoReturn

REPORT = 3
"""The descriptor of the report pipe."""
CONFINED = b"\0"
TOKEN_BYTES = 16
MAX_FAILURE_CHARACTERS = 1000


def run(sources: dict[str, str], confine: Callable[[], None]) -> NoReturn:
    """Confine this process, run the sources, report how they ended, and exit."""
    leave = os._exit
    try:
        try:
            confine()
        except Exception as error:
            os.write(REPORT, repr(error).encode())
        else:
            # The token is never bound to a name, so a search of frames and globals misses it.
            os.write(REPORT, _announce() + _attempt(sources))
            sys.stdout.flush()
    finally:
        leave(0)


def _announce() -> bytes:
    token = os.urandom(TOKEN_BYTES)
    os.write(REPORT, CONFINED + token)
    return token


def _attempt(sources: dict[str, str]) -> bytes:
    """Return nothing if every source ran to its end, and otherwise what went wrong."""
    execute = exec  # The program could replace the built-in one.
    # The answer's `if __name__ == "__main__"` demonstration stays unrun. That of the tests runs.
    program = sys.modules["answer"] = sys.modules["__main__"] = ModuleType("answer")
    namespace = vars(program)
    random.seed(0)
    try:
        *parts, tests = [compile(text, name, "exec") for name, text in sources.items()]
        for part in parts:
            execute(part, namespace)
        namespace["__name__"] = "__main__"
        execute(tests, namespace)
    except BaseException as error:
        return b" " + _describe(error, sources).encode(errors="replace")
    return b""


def _describe(error: BaseException, sources: dict[str, str]) -> str:
    message = type(error).__name__
    with suppress(Exception):
        message += f": {error}"[: MAX_FAILURE_CHARACTERS // 2].removesuffix(": ")
        places = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
        name, line = [place for place in places if place[0] in sources][-1]
        message += f" ({name}, line {line}: {sources[name].split('\n')[line - 1].strip()})"
    return message[:MAX_FAILURE_CHARACTERS]
