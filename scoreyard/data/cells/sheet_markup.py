"""What calamine leaves out of an .xlsx sheet: its extent, uncomputed formulas, number formats."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

from scoreyard.core.errors import InputError
from scoreyard.data.limits import MAX_SHEET_CELLS, check_unpacked
from scoreyard.data.sources.local_file import LocalFile

Position = tuple[int, int]

_ADDRESS = re.compile(rb"""\sr=["']([A-Z]+)(\d+)["']""")
_CELL = re.compile(rb"<(?:\w+:)?c(\s[^>]*)(?<!/)>(.*?)</(?:\w+:)?c>", re.DOTALL)
_STYLE = re.compile(rb"""\ss=["'](\d+)["']""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_VALUE = re.compile(rb"<(?:\w+:)?v(?:\s[^>]*)?>([^<]+)<")
_TEXT_RESULT = re.compile(rb"""\st=["']str["']""")
# Formats that change what a number says: 0.5 shown as 50% or 12:00, 7 as 007, a date as 1月2日.
_SIGNIFICANT_FORMAT = re.compile(r"[#,0.]+%|00+|hh?:mm(:ss)?|(yyyy年)?mm?月(dd?日)?")
# Quoting, a locale, padding, and the sections for negative numbers and text.
_FORMAT_NOISE = re.compile(r'["\\]|\[\$-\w+\]|_.|;.*')
_BUILT_IN_FORMATS = {
    "9": "0%",
    "10": "0.00%",
    "20": "h:mm",
    "21": "h:mm:ss",
    "31": "yyyy年m月d日",
    "57": "yyyy年m月",
    "58": "m月d日",
}


@dataclass
class Markup:
    """What a sheet's XML says beyond its cell values."""

    uncomputed: Position | None = None
    """The row and column, from 0, of the first formula that was saved without its value."""
    number_formats: dict[Position, str] = field(default_factory=dict)


def check_archive(source: LocalFile) -> None:
    """Raise InputError for a workbook that is damaged, or would unpack to too large a size."""
    if zipfile.is_zipfile(source.path):
        try:
            with zipfile.ZipFile(source.path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
        except (zipfile.BadZipFile, RuntimeError) as error:
            raise _damaged(source, error) from None
        check_unpacked(source.name, source.path.stat().st_size, unpacked)


def read_markup(source: LocalFile, sheet: str) -> Markup:
    """Scan a sheet's XML. Raise InputError if the sheet is too large to load."""
    if not zipfile.is_zipfile(source.path):  # An .xls file, whose sheets are small.
        return Markup()
    try:
        with zipfile.ZipFile(source.path) as archive:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            # Libraries that cannot calculate store 0, and ask Excel to do it on opening.
            stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
            with archive.open(_member(archive, book, sheet)) as file:
                return _scan(file, _significant_formats(archive), stale, f"{source.name}: {sheet}")
    except (zipfile.BadZipFile, ElementTree.ParseError, LookupError, RuntimeError) as error:
        raise _damaged(source, error) from None


def _damaged(source: LocalFile, error: Exception) -> InputError:
    return InputError(
        "Cannot read {file} as a workbook: {reason}. Save it again as .xlsx.",
        code="broken_workbook_archive",
        file=source.name,
        reason=str(error),
    )


def _member(archive: zipfile.ZipFile, book: ElementTree.Element, name: str) -> str:
    sheet = {each.get("name"): each for each in book.iterfind("{*}sheets/{*}sheet")}[name]
    attributes = {key.rpartition("}")[2]: value for key, value in sheet.items()}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[attributes["id"]]
    return "xl/" + target.lstrip("/").removeprefix("xl/")


def _significant_formats(archive: zipfile.ZipFile) -> dict[bytes, str]:
    """Return the number formats that change how a value reads, by style number."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN_FORMATS | {
        each.attrib["numFmtId"]: _FORMAT_NOISE.sub("", each.attrib["formatCode"])
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        b"%d" % number: code
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if _SIGNIFICANT_FORMAT.fullmatch(code := codes.get(style.get("numFmtId", ""), ""))
    }


def _scan(file: IO[bytes], formats: dict[bytes, str], stale: bool, where: str) -> Markup:
    markup, height, width = Markup(), 0, 0
    for attributes, content in _filled_cells(file):
        if not (address := _ADDRESS.search(attributes)):
            continue
        row, column = int(address[2]), 0
        for letter in address[1]:
            column = column * 26 + letter - ord("@")
        height, width = max(height, row), max(width, column)
        if height * width > MAX_SHEET_CELLS:  # Calamine would allocate the whole rectangle.
            raise InputError(
                "{place} reaches {column}{row}, over the limit of {limit:,} cells. Delete any "
                "stray cells far from the table.",
                code="sheet_too_large",
                place=where,
                column=address[1].decode(),
                row=row,
                limit=MAX_SHEET_CELLS,
            )
        if formats and (style := _STYLE.search(attributes)) and style[1] in formats:
            markup.number_formats[row - 1, column - 1] = formats[style[1]]
        if markup.uncomputed is None and _FORMULA.search(content):
            value = _VALUE.search(content)
            if (stale and value[1] == b"0") if value else not _TEXT_RESULT.search(attributes):
                markup.uncomputed = row - 1, column - 1
    return markup


def _filled_cells(file: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Yield each cell's attributes and content. Regexes are much faster than an XML parser."""
    rest = b""
    while block := file.read(max(2**20, len(rest))):
        rows, _, rest = (rest + block).rpartition(b"row>")
        yield from _CELL.findall(rows)
