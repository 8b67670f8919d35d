"""Copies an embedded cluster's logs to SCOREYARD_HOME after a failure, since they end with it."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from scoreyard.core.home import home

SEE_LOGS = "See Ray's logs."
"""Marks a message whose cause is in Ray's logs. The driver replaces it with where they are."""

MOST_FAILURES = 5
MOST_FILE_BYTES = 2**18
MOST_BYTES = 2**24

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_URL_PASSWORD = re.compile(rb"(://[^\s/:@]*:)[^\s/]+(?=@)")
# Such variables also hold flags and counts, which would be replaced all over the logs.
_SHORTEST_VARIABLE = 8


def keep_logs(cluster_folder: Path, secrets: Iterable[str] = ()) -> str:
    """Copy the end of each log without secrets, and return a sentence that says where they are.

    Scoreyard's tokens, URLs' passwords and variables named like keys are removed too.
    """
    try:
        kept = home() / "ray-logs"
        kept.mkdir(mode=0o700, exist_ok=True)
        for old in sorted(kept.iterdir(), key=os.path.getmtime)[: 1 - MOST_FAILURES]:
            shutil.rmtree(old, ignore_errors=True)
        target = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=kept))
        _copy(cluster_folder, target, _all_secrets(secrets))
    except OSError as error:
        return f"Ray's logs could not be kept: {error.strerror}."
    return f"Ray's logs are in {target}"


def _all_secrets(given: Iterable[str]) -> list[bytes]:
    """Return them longest first, since one may hold another."""
    tokens = (path.read_text().strip() for path in home().glob("*token") if path.is_file())
    variables = (
        value.strip()
        for name, value in os.environ.items()
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_VARIABLE
    )
    return sorted(map(os.fsencode, {*given, *tokens, *variables} - {""}), key=len, reverse=True)


def _copy(cluster_folder: Path, target: Path, secrets: list[bytes]) -> None:
    logs = cluster_folder / "session_latest" / "logs"
    found = {}
    for path in [cluster_folder / "head.log", *logs.rglob("*")]:
        with suppress(FileNotFoundError):  # The cluster still runs, and rotates its logs.
            if path.is_file() and (stat := path.stat()).st_size:
                found[path] = stat.st_mtime
    left = MOST_BYTES
    for path in sorted(found, key=found.__getitem__, reverse=True):
        with suppress(FileNotFoundError):
            text = _URL_PASSWORD.sub(rb"\1***", _last_lines(path))
            for secret in secrets:
                text = text.replace(secret, b"***")
            if (left := left - len(text)) < 0:
                return
            copy = target / (path.relative_to(logs) if path.is_relative_to(logs) else path.name)
            copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            copy.touch(mode=0o600)
            copy.write_bytes(text)


def _last_lines(path: Path) -> bytes:
    """Whole lines only: the rest of a secret that was cut in two would not be recognised."""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - MOST_FILE_BYTES))
        text = file.read(MOST_FILE_BYTES)
    return text.partition(b"\n")[2] if start else text
