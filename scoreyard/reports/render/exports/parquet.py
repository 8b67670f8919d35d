"""Parquet, a row group at a time."""

from itertools import batched
from typing import BinaryIO

import pyarrow as arrow
from pyarrow.parquet import ParquetWriter

from scoreyard.reports.render.exports.source import Export

_ROWS_A_GROUP = 5000
_TYPES = {str: arrow.string(), int: arrow.int64(), float: arrow.float64(), bool: arrow.bool_()}


def write(export: Export, file: BinaryIO) -> None:
    """Write a row for each response, in typed columns."""
    schema = arrow.schema({name: _TYPES[kind] for name, kind in export.columns.items()})
    with ParquetWriter(file, schema, compression="zstd") as writer:
        for group in batched(export.flat_rows(), _ROWS_A_GROUP, strict=False):
            writer.write_table(arrow.table(list(zip(*group, strict=True)), schema=schema))
