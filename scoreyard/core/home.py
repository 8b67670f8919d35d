"""Where Scoreyard keeps its state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from scoreyard.core.errors import InputError

USER_HOME = "SCOREYARD_USER_HOME"


def home_path() -> Path:
    """Return the state folder's path, without making it."""
    return Path(os.environ.get("SCOREYARD_HOME") or "~/.scoreyard").expanduser().absolute()


def home() -> Path:
    """Return the state folder, made on first use for its owner alone."""
    path = home_path()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {path} as SCOREYARD_HOME: {error.strerror}.") from None
    return path


def token_file(name: str) -> Path:
    """Return a private file that holds a random token, made on first use."""
    path = home() / name
    if not path.exists():
        # Linked into place whole, so that two first uses agree on one token.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_hex(32))
            draft.flush()
            path.hardlink_to(draft.name)
    return path


def restore_user_home() -> None:
    """Undo, in a Ray worker, the private HOME that it inherited from the cluster's head."""
    if user_home := os.environ.get(USER_HOME):
        os.environ["HOME"] = user_home
