"""What the worker and the fork server say to each other, one JSON line at a time."""

from typing import NamedTuple


class SandboxJob(NamedTuple):
    """A program to run in the sandbox, with its limits."""

    sources: dict[str, str]
    """Run in order in one namespace. The keys name them in messages; the last holds the tests."""
    cpu_seconds: int = 10
    memory_mb: int = 1024


class SandboxResult(NamedTuple):
    """How a program ended. With no `failure` and no `fault`, it ran to its end."""

    failure: str = ""
    """Why the program did not run to its end."""
    fault: str = ""
    """Why there is no telling: the sandbox or the machine failed, not the program."""
    printed: str = ""
    """The end of what it printed."""
