"""A client for the HTTP API. It returns the API's JSON as it comes."""

import json
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, cast
from urllib.parse import quote

import httpx

from scoreyard.core.errors import ScoreyardError
from scoreyard.core.home import home_path
from scoreyard.reports.results import (
    ComparisonResult,
    ItemRecord,
    Leaderboard,
    PreviewRecord,
    Report,
    RunSummary,
)
from scoreyard.web.defaults import DEFAULT_PORT, TOKEN_FILE, TOKEN_VARIABLE

Json = dict[str, Any]

_LOOPBACK = "127.0.0.1", "localhost", "::1"


class ServiceError(ScoreyardError):
    """The service refused a request, failed at it, or could not be reached."""

    def __init__(self, message: str, status: int | None = None, error: Json | None = None) -> None:
        super().__init__(message)
        if error:
            self.code, self.parameters = error.get("code"), error.get("parameters", {})
        self.status = status
        """None if the service could not be reached."""


class Client:
    """A connection to a Scoreyard service. A call that fails raises `ServiceError`.

    The address and the token default to SCOREYARD_URL and SCOREYARD_TOKEN, or to those of
    `scoreyard serve` on this machine.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 900,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.url = url or os.environ.get("SCOREYARD_URL") or f"http://127.0.0.1:{DEFAULT_PORT}"
        local, own_token = httpx.URL(self.url).host in _LOOPBACK, home_path() / TOKEN_FILE
        token = token or os.environ.get(TOKEN_VARIABLE)
        if not token and local and own_token.exists():
            token = own_token.read_text()
        self._http = httpx.Client(
            base_url=f"{self.url.rstrip('/')}/api/v1",
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            timeout=httpx.Timeout(timeout, connect=10),
            transport=transport,
            trust_env=not local,  # A proxy would get the token, and could not reach this machine.
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        """Call any route under /api/v1."""
        return self._json(method, path, json=body, params=_given(query))

    def evaluate(
        self,
        items: Sequence[Mapping[str, Any]],
        metrics: Mapping[str, Any] | Sequence[str],
        **options: Any,
    ) -> list[PreviewRecord]:
        """Score a few items now. With `models`, those answer first."""
        sent = {"items": list(items), "metrics": metrics, **options}
        return list(self.call("POST", "/evaluate", sent)["items"])

    def try_spec(self, spec: Mapping[str, Any], **options: Any) -> list[PreviewRecord]:
        """Take a few items through a spec, and store nothing."""
        return list(self.call("POST", "/try", {"spec": spec, **options})["items"])

    def upload(
        self, path: str | Path, name: str = "", description: str = "", **settings: Any
    ) -> Json:
        """Store a dataset. The settings are a spec's, such as `columns` and `sheet`."""
        form = {"name": name, "description": description, "settings": json.dumps(settings)}
        with Path(path).open("rb") as file:
            files = {"file": (Path(path).name, file)}
            return dict(self._json("POST", "/datasets", data=form, files=files))

    def forecast(self, spec: Mapping[str, Any], **options: Any) -> Json:
        """Estimate the calls, tokens and cost of a run, without starting it."""
        return dict(self.call("POST", "/forecast", {"spec": spec, **options}))

    def submit(self, spec: Mapping[str, Any], *, key: str | None = None, **options: Any) -> str:
        """Queue a run and return its id. Submitting a `key` again gives the same run."""
        headers = {"Idempotency-Key": quote(key or secrets.token_hex(16))}
        sent = {"spec": spec, **options}
        return str(self._json("POST", "/runs", json=sent, headers=headers)["run"])

    def watch(self, run: str) -> Iterator[RunSummary]:
        """Yield the run's summary each time it changes, until it has ended."""
        summary = None
        with self._request("GET", _of_run(run, "/events")) as reply:
            for line in reply.iter_lines():
                if line.startswith("data:"):
                    yield (summary := json.loads(line.removeprefix("data:")))
        if not summary or summary["status"] in ("queued", "running"):
            raise ServiceError(f"The service stopped reporting on run {run} before it had ended.")

    def wait(self, run: str) -> Report:
        """Return the report once the run has ended. Its `status` says how."""
        *_, last = self.watch(run)
        return self.report(last["run"])

    def runs(self, **query: Any) -> list[Json]:
        """List runs, newest first."""
        return list(self.call("GET", "/runs", **query))

    def status(self, run: str) -> Json:
        """Return a run's state and progress."""
        return dict(self.call("GET", _of_run(run)))

    def stop(self, run: str) -> Json:
        """Stop a run. It can be resumed."""
        return dict(self.call("POST", _of_run(run, "/stop")))

    def resume(self, run: str) -> Json:
        """Queue a run again, to do what it lacks and retry its failed items."""
        return dict(self.call("POST", _of_run(run, "/resume")))

    def delete(self, run: str) -> None:
        """Delete a run and its results."""
        self.call("DELETE", _of_run(run))

    def report(
        self,
        run: str,
        *,
        weights: Mapping[str, float] | None = None,
        thresholds: Mapping[str, float] | None = None,
        details: bool = False,
    ) -> Report:
        """Return a run's report. Weights and thresholds apply to this report only."""
        query = {"weight": _pairs(weights), "threshold": _pairs(thresholds), "details": details}
        return cast(Report, self.call("GET", _of_run(run, "/report"), **query))

    def items(self, run: str, **filters: Any) -> Iterator[ItemRecord]:
        """Yield each response with its scores, in dataset order."""
        path, cursor = _of_run(self.status(run)["run"], "/items"), None
        while True:
            page = self.call("GET", path, **{"limit": 500, **filters, "cursor": cursor})
            yield from page["items"]
            if not (cursor := page["next"]):
                return

    def export(self, run: str, path: str | Path, **query: Any) -> None:
        """Download a run's responses or its report, in the format that the suffix names."""
        from scoreyard.reports.render.exports import whole_file

        query = _given({"format": Path(path).suffix.lower().removeprefix("."), **query})
        with (
            self._request("GET", _of_run(run, "/export"), params=query) as reply,
            whole_file(Path(path)) as file,
        ):
            file.writelines(reply.iter_bytes())

    def compare(
        self, baseline: str, candidate: str | None = None, **options: Any
    ) -> ComparisonResult:
        """Compare two of `RUN` or `RUN:MODEL`, or all the pairs of one run."""
        query = {"baseline": baseline, "candidate": candidate, **options}
        return cast(ComparisonResult, self.call("GET", "/compare", **query))

    def leaderboard(self, name: str) -> Leaderboard:
        """Return a leaderboard's entries, best first."""
        return cast(Leaderboard, self.call("GET", f"/leaderboards/{quote(name, safe='')}"))

    def _json(self, method: str, path: str, **options: Any) -> Any:
        with self._request(method, path, **options) as reply:
            return reply.json() if reply.read() else None

    @contextmanager
    def _request(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as reply:
                if not reply.is_success:
                    raise _refusal(reply)
                yield reply
        except httpx.TransportError as error:
            raise ServiceError(f"The service at {self.url} did not answer: {error}") from None


def _refusal(reply: httpx.Response) -> ServiceError:
    try:
        error = json.loads(reply.read())["error"]
        return ServiceError(str(error["message"]), reply.status_code, error)
    except ValueError, LookupError, TypeError:
        return ServiceError(f"{reply.status_code} {reply.reason_phrase}", reply.status_code)


def _of_run(run: str, rest: str = "") -> str:
    return f"/runs/{quote(run, safe='')}{rest}"


def _given(query: Mapping[str, Any]) -> Json:
    return {key: value for key, value in query.items() if value is not None}


def _pairs(numbers: Mapping[str, float] | None) -> list[str]:
    return [f"{name}={number}" for name, number in (numbers or {}).items()]
