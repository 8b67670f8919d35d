"""Helpers of the data tests."""

import csv
import io

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from scoreyard.core.errors import InputError
from scoreyard.data import open_dataset
from scoreyard.spec.dataset import DatasetSpec
from tests.support import ROOT


def rows_of(path=None, limit=None, **settings):
    spec = DatasetSpec(path=path and str(path), **settings)
    return list(open_dataset(spec, ROOT, limit).rows())


def items_of(path=None, **settings):
    return [row.item for row in rows_of(path, **settings)]


def pairs_of(path=None, **settings):
    return [(item.prompt, item.completion) for item in items_of(path, **settings)]


def refusal(path=None, **settings):
    with pytest.raises(InputError) as caught:
        rows_of(path, **settings)
    return str(caught.value)


def write(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return path


def as_csv(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue()


def write_xlsx(path, table, top=0, left=0, edit=None):
    with xlsxwriter.Workbook(
        path, {"strings_to_formulas": False, "strings_to_urls": False}
    ) as book:
        sheet = book.add_worksheet("Data")
        for number, row in enumerate(table, top):
            sheet.write_row(number, left, row)
        if edit:
            edit(book, sheet)
    return path


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    return path
