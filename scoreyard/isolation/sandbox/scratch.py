"""Measures and removes a program's own folder, whatever the program made of it."""

import os
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 64 * 2**20
MAX_ENTRIES = 1000


def overfull(folder: Path) -> bool:
    """Whether the folder holds too many bytes or entries, or is nested too deep to measure."""
    size = entries = 0
    waiting = [folder]
    while waiting:
        try:
            with suppress(FileNotFoundError, NotADirectoryError):  # The program is still at work.
                for path in waiting.pop().iterdir():
                    size, entries = size + path.stat().st_size, entries + 1
                    if size > MAX_BYTES or entries > MAX_ENTRIES:
                        return True
                    if path.is_dir():
                        waiting.append(path)
        except OSError:  # Nested beyond the longest path.
            return True
    return False


def remove(folder: Path) -> None:
    """Delete a folder. Inner ones are moved to the top first: `rmtree` fails on deep nesting."""
    waiting = [folder]
    with suppress(OSError):
        while waiting:
            current = waiting.pop()
            for path in list(current.iterdir()):
                if path.is_dir():
                    waiting.append(path.rename(folder / os.urandom(16).hex()))
                else:
                    path.unlink()
            if current != folder:
                current.rmdir()
        folder.rmdir()
