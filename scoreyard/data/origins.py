"""Where a user finds a row in a file, such as `faq.xlsx, row 12`, in a translatable form."""

from typing import Any

from scoreyard.core.translation import Translatable


class _Line(Translatable):
    """Works out its parts only when asked, since doing so for every row slows reading by half."""

    def __getattr__(self, name: str) -> Any:
        file, _, number = self.rpartition(", line ")
        whole = Translatable("{file}, line {number}", code="at_line", file=file, number=int(number))
        return getattr(whole, name)


def at_line(file: str, number: int) -> str:
    """Return the origin of a line in a text file."""
    return str.__new__(_Line, f"{file}, line {number}")


def at_row(file: str, number: int) -> str:
    """Return the origin of a row in a table. `file` may be what `in_sheet` returns."""
    return Translatable("{file}, row {number}", code="at_row", file=file, number=number)


def in_sheet(file: str, sheet: str) -> str:
    """Return the name of a workbook's sheet."""
    return Translatable("{file}, sheet {sheet}", code="in_sheet", file=file, sheet=sheet)


def at_list_item(line: str, number: int) -> str:
    """Return the origin of an element of a JSON list, which starts at `line`."""
    return Translatable("{line}, item {number}", code="at_list_item", line=line, number=number)
