"""Runs one harness on one model."""

import asyncio
import json
import math
import os
import secrets
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from scoreyard.core.errors import ItemError
from scoreyard.core.home import home
from scoreyard.core.records import Response
from scoreyard.core.results import storable
from scoreyard.models.calling.client import ModelClient
from scoreyard.solvers.harness.gateway import Gateway
from scoreyard.solvers.harness.process import run_command
from scoreyard.spec.command import Command, HarnessVariable
from scoreyard.spec.plan import PlannedDataset

_INHERITED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "HF_HOME", "SSL_CERT_FILE")
_LOG_LINES_KEPT, _LINE_CHARACTERS = 40, 500
_LARGEST_FILE = 2**20


class HarnessRunner:
    """Runs the command once, with a gateway to the model and a log without secrets."""

    def __init__(
        self, dataset: PlannedDataset, client: ModelClient, note: Callable[[str], None]
    ) -> None:
        self._spec, self._client, self._note = Command.model_validate(dataset.command), client, note
        self._name = f"{client.model.name} on {dataset.name}"
        self._tail: deque[str] = deque(maxlen=_LOG_LINES_KEPT)

    async def run(self) -> tuple[Response, float]:
        """The response's output is the figures, and its reasoning is the end of the log."""
        started, log = time.monotonic(), home() / "logs" / f"harness-{secrets.token_hex(6)}.log"
        log.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            output = Path(tempfile.mkdtemp(prefix=".output", dir=scratch))
            try:
                await self._run(Path(scratch), output, log)
                figures = _read_figures(output / "metrics.json")
            except ItemError as error:
                raise ItemError(
                    "\n".join([f"{error}. Its log, {log}, ends:", *self._tail])
                ) from None
        return Response(json.dumps(figures), "\n".join(self._tail)), time.monotonic() - started

    async def _run(self, folder: Path, output: Path, log: Path) -> None:
        async with Gateway(self._client) as gateway:
            environment = self._environment(gateway, output)
            # What it prints stays in its folder until secrets are taken out.
            (raw := folder / ".log").touch()
            command = asyncio.create_task(run_command(self._spec, environment, folder, raw))
            deadline = time.monotonic() + self._spec.timeout
            try:
                with raw.open(errors="replace") as lines, log.open("w", buffering=1) as kept:
                    while not command.done():
                        await asyncio.wait([command], timeout=0.2)
                        for line in filter(None, map(str.rstrip, lines)):
                            print(self._take(line), file=kept)
                        if gateway.stop_error:
                            raise gateway.stop_error
                        if time.monotonic() > deadline and not command.done():
                            raise ItemError(f"the command took over {self._spec.timeout:g} s")
            finally:
                command.cancel()
                await asyncio.wait([command])
        if status := command.result():
            raise ItemError(f"the command ended with status {status}")
        if gateway.unanswered:
            # The harness may have counted them as wrong answers.
            reason = next(iter(gateway.unanswered.values()))
            raise ItemError(f"{len(gateway.unanswered)} of its calls got no answer ({reason})")

    def _take(self, line: str) -> str:
        for secret in self._passed().values():
            line = line.replace(secret, "[hidden]") if len(secret) > 7 else line
        self._tail.append(storable(line[:_LINE_CHARACTERS]) or "")
        self._note(f"{self._name} | {self._tail[-1]}")
        return line

    def _passed(self) -> dict[str, str]:
        return {name: os.environ[name] for name in self._spec.pass_env if name in os.environ}

    def _environment(self, gateway: Gateway, output: Path) -> dict[str, str]:
        """Built up, not filtered down, so that no key reaches it under any name."""
        given: dict[HarnessVariable, str] = {
            "EVAL_OUTPUT_DIR": str(output),
            "EVAL_INFERENCE_URL": gateway.url,
            "EVAL_MODEL_NAME": self._client.model.name,
            "EVAL_AUTH_HEADER_NAME": "Authorization",
            "EVAL_AUTH_HEADER_VALUE": gateway.authorization,
        }
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "PYTHONUNBUFFERED": "1",
            **self._passed(),
            **self._spec.env,
            **{self._spec.rename_env.get(name, name): value for name, value in given.items()},
        }


def _read_figures(path: Path) -> dict[str, float]:
    if not path.is_file():
        raise ItemError("the command wrote no metrics.json in EVAL_OUTPUT_DIR")
    if path.stat().st_size > _LARGEST_FILE:
        raise ItemError("metrics.json is over the limit of 1 MiB")
    try:
        figures = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ItemError(f"metrics.json is not JSON: {error}") from None
    if not isinstance(figures, dict) or not figures:
        raise ItemError('metrics.json should map names to numbers, as in {"accuracy": 0.85}')
    for name, value in figures.items():
        if type(value) not in (int, float) or not -math.inf < value < math.inf:
            raise ItemError(f"{name!r} in metrics.json is not a number")
    return figures
