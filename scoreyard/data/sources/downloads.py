"""Publishers' files, fetched once and cached."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from scoreyard.core.errors import InputError
from scoreyard.core.home import home
from scoreyard.core.keys import digest

_TIMEOUT_S = 60
_ADVICE = "Or download the data by other means, and point `path:` at the copy."


def from_url(base: str, paths: Sequence[str]) -> Path:
    """Download those of `paths` under the URL `base` that aren't cached. Return the folder."""
    root = home() / "downloads" / digest(base).hex()
    missing = [path for path in paths if not (root / path).exists()]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(partial(_fetch, base, root), missing))
    return root


def _fetch(base: str, root: Path, path: str) -> None:
    from http.client import HTTPException
    from urllib.parse import quote
    from urllib.request import urlopen

    url, target = f"{base.rstrip('/')}/{quote(path)}", root / path
    if not target.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{path} is not a path under {base}.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Moved into place only when whole, so a broken download is never taken for the data.
        with TemporaryDirectory(dir=root, prefix=".") as folder:
            partial_copy = Path(folder) / "copy"
            with urlopen(url, timeout=_TIMEOUT_S) as reply, partial_copy.open("wb") as file:
                shutil.copyfileobj(reply, file)
                if getattr(reply, "length", 0):
                    raise OSError("the connection closed early")
            partial_copy.replace(target)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"Cannot download {url}: {error}. Try again. {_ADVICE}") from None


def from_hub(dataset: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """Return a folder with a hub dataset's matching files. Offline, the cache serves them."""
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(
                dataset,
                repo_type="dataset",
                revision=revision,
                allow_patterns=list(patterns),
                endpoint=os.environ.get("HF_ENDPOINT"),
            )
        )
    except Exception as error:  # The client raises its HTTP library's errors beside its own.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot download {dataset} from the Hugging Face hub: {reason}. "
            f"Set HF_TOKEN for a private dataset, or HF_ENDPOINT for a mirror. {_ADVICE}"
        ) from None
