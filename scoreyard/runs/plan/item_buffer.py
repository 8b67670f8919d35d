"""Holds a dataset's items between checking them and storing them, on disk if they are many."""

import hashlib
import pickle
import tempfile
import weakref
from collections.abc import Iterator

from scoreyard.core.records import Item, encode
from scoreyard.core.results import storable

_BATCH_ROWS, _BATCH_CHARACTERS = 2000, 2**22

Batch = list[tuple[int, int, str | None, str | None, str]]
"""Rows in the order of `ItemRow`."""


class ItemBuffer:
    """One dataset's encoded items, with their digest."""

    def __init__(self) -> None:
        self.size = 0
        self._file = tempfile.SpooledTemporaryFile(max_size=2**20)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._hash = hashlib.sha256()
        self._batch: Batch = []
        self._characters = self._batches = 0

    def add(self, number: int, item: Item) -> None:
        """Append an item. `number` is its row in the whole dataset."""
        body = encode(item)
        self._batch.append((self.size, number, storable(item.category), storable(item.group), body))
        self.size += 1
        self._characters += len(body)
        if len(self._batch) == _BATCH_ROWS or self._characters > _BATCH_CHARACTERS:
            self._write()

    def seal(self) -> str:
        """Return the digest of all the items."""
        self._write()
        return self._hash.hexdigest()

    def batches(self) -> Iterator[Batch]:
        self._file.seek(0)
        for _ in range(self._batches):
            yield pickle.load(self._file)

    def _write(self) -> None:
        if self._batch:
            self._hash.update("".join(f"{row[1]} {row[4]}\n" for row in self._batch).encode())
            pickle.dump(self._batch, self._file)
            self._batch, self._characters, self._batches = [], 0, self._batches + 1
