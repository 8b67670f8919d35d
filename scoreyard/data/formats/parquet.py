"""Parquet, a small batch at a time."""

from collections.abc import Iterator
from typing import Any

import msgspec

from scoreyard.core.errors import InputError
from scoreyard.data.cells.values import plain
from scoreyard.data.limits import MAX_ROW_SIZE, check_nesting, check_unpacked, row_too_large
from scoreyard.data.origins import at_row
from scoreyard.data.sources.local_file import LocalFile, Record

SUFFIXES = ("parquet", "pq")


def read(source: LocalFile) -> Iterator[Record]:
    """Stream the rows of a Parquet file, with typed cells converted to JSON values."""
    import pyarrow

    number = 0
    try:
        for batch in _batches(source):
            large = batch.nbytes > MAX_ROW_SIZE
            for fields in batch.to_pylist(maps_as_pydicts="strict"):
                number += 1
                origin = at_row(source.name, number)
                for name, value in fields.items():
                    if not isinstance(value, str):
                        fields[name] = _cell(value, name, origin)
                if large and len(msgspec.json.encode(fields).decode()) > MAX_ROW_SIZE:
                    raise row_too_large(origin)
                yield origin, fields
    except (pyarrow.ArrowException, ValueError, KeyError, OverflowError) as error:
        raise InputError(
            "Cannot read {file} as Parquet: {reason}",
            code="broken_parquet",
            file=source.name,
            reason=str(error),
        ) from None


def _batches(source: LocalFile) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(source.path, buffer_size=2**20, pre_buffer=False) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        check_unpacked(source.name, source.path.stat().st_size, unpacked)
        if len(set(names := file.schema_arrow.names)) < len(names):
            raise InputError(
                "{file}: two columns have the same name. Rename one.",
                code="repeated_parquet_column",
                file=source.name,
            )
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            # By way of its text, a 32-bit 0.1 stays 0.1 instead of 0.10000000149.
            columns = [
                column.cast("string").cast("float64") if column.type == "float32" else column
                for column in batch.columns
            ]
            yield pyarrow.record_batch(columns, names=names)


def _cell(value: object, column: str, origin: str) -> Any:
    if isinstance(value, dict | list):
        check_nesting(value, origin)
    try:
        return plain(value)
    except ValueError as error:
        raise InputError(f"{origin}: column {column!r} holds {error}.") from None
