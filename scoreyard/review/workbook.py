"""Exports review tasks to an Excel workbook, and imports the labels written in it."""

import re
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook

from scoreyard.core.errors import InputError
from scoreyard.data.formats import read_records
from scoreyard.data.layouts.columns import normalise_name
from scoreyard.data.sources.local_file import LocalFile
from scoreyard.reports.render.exports.workbook import MOST_ROWS, too_long
from scoreyard.review.cards import Card, read_cards
from scoreyard.review.labelling import SubmittedLabel, check_name, give_labels, locate, take_tasks
from scoreyard.review.reviews import Review
from scoreyard.spec.dataset import ReadOptions
from scoreyard.spec.prompt_template import as_text
from scoreyard.store import labels
from scoreyard.store.database import Store
from scoreyard.store.runs import Run

# In both languages at once, so that any workbook can come back from anyone.
ID, PROMPT, REFERENCE, OUTPUT = "ID 编号", "Prompt 问题", "Reference 参考答案", "Response 回答"
LABEL, NOTE, LABELLER = "Label 标注", "Note 备注", "Labeller 标注人"

HOLD_DAYS = 3
_WIDTHS = {ID: 20, LABEL: 16, NOTE: 24, LABELLER: 16}
_SHOWN_OF_LONG_TEXT, _COMPARED = 16_000, 1000
_ESCAPE = re.compile("(_x005F)?_x[0-9A-F]{4}_", re.IGNORECASE)
_CUT = "…[too long for a cell: label this one on the page 内容过长，请在网页上标注]"


def export_tasks(
    review: Review, labeller: str | None = None, rows: int | None = None
) -> tuple[bytes, int]:
    """Return a workbook of what needs labels, and its number of rows.

    With `rows`, that many are held for the labeller, so that others get different ones.
    """
    review.add_new_tasks()
    name = "" if labeller is None else check_name(labeller)
    if rows is None:
        with labels.exclusive_transaction(review.store, review.run) as connection:
            tasks = labels.free_tasks(connection, review.key, name, MOST_ROWS - 1)
    elif not name or not 0 < rows < MOST_ROWS:
        raise InputError(
            "To hold some rows, name their labeller, and ask for 1 or more.",
            code="bad_rows_to_hold",
        )
    else:
        tasks = take_tasks(review, name, rows, HOLD_DAYS * 86400)
    if not tasks:
        raise InputError(
            "Nothing in {metric} is free to label.",
            code="nothing_free_to_label",
            metric=review.name,
        )
    file = BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        _write(book, review, [_row(card, name) for card in read_cards(review, tasks)])
    return file.getvalue(), len(tasks)


def _row(card: Card, labeller: str) -> dict[str, str]:
    context = {f"[{name}]": text for name, text in card["context"].items()}
    shown = {PROMPT: card["prompt"], REFERENCE: card["reference"], OUTPUT: card["output"]}
    return {ID: card["ticket"], **shown, LABEL: "", NOTE: "", LABELLER: labeller, **context}


def _write(book: Any, review: Review, rows: list[dict[str, str]]) -> None:
    header = list(rows[0])
    # Formatted as text, a cell stays text when someone edits it.
    text = {"num_format": "@", "text_wrap": True, "valign": "top"}
    plain, to_fill = book.add_format(text), book.add_format(text | {"bg_color": "#FFF8DC"})
    sheet = book.add_worksheet("Labels 标注")
    sheet.write_row(0, 0, header, book.add_format({"bold": True}))
    for column, name in enumerate(header):
        sheet.set_column(column, column, _WIDTHS.get(name, 50))
        for number, row in enumerate(rows, 1):
            _put(sheet, number, column, row[name], to_fill if name == LABEL else plain)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(header) - 1)

    guide = book.add_worksheet("Guideline 说明")
    guide.set_column(0, 0, 100)
    guideline = review.planned.options.get("guideline", "")
    _put(guide, 0, 0, f"{guideline}\n\n{LABEL}: {' / '.join(review.label_values)}".strip(), plain)

    choices = book.add_worksheet("Choices")
    choices.hide()
    for number, label in enumerate(review.label_values):
        _put(choices, number, 0, label, plain)
    column = header.index(LABEL)
    rule = {"validate": "list", "source": f"=Choices!$A$1:$A${len(review.label_values)}"}
    sheet.data_validation(1, column, len(rows), column, rule)


def _put(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if not text:
        sheet.write_blank(row, column, None, style)
        return
    if too_long(text):
        text = text[:_SHOWN_OF_LONG_TEXT] + _CUT
    # The space keeps XlsxWriter from taking <r>...</r> for its own markup.
    sheet.write_string(row, column, text + " " * text.endswith("</r>"), style)


def import_labels(
    store: Store,
    run: Run,
    path: Path,
    labeller: str | None = None,
    *,
    name: str | None = None,
    own_only: bool = False,
) -> dict[str, Any]:
    """Store all of a file's labels, or none if any row is faulty.

    `labeller` is for rows that name nobody. With `own_only`, no row may name anyone else.
    """
    source = LocalFile(
        path, name or path.name, ReadOptions(columns={"group": ID, "completion": LABEL})
    )
    given, outputs, blank = [], [], 0
    for origin, fields in read_records(source):
        cells = {normalise_name(column): as_text(cell).strip() for column, cell in fields.items()}
        ticket, label, note, who, output = (
            cells.get(normalise_name(column)) for column in (ID, LABEL, NOTE, LABELLER, OUTPUT)
        )
        if ticket is None or label is None:
            raise InputError(
                "{place}: the columns {id_column!r} and {label_column!r} are needed.",
                code="label_columns_missing",
                place=origin,
                id_column=ID,
                label_column=LABEL,
            )
        if not label:
            blank += 1
        elif not (who := who or labeller):
            raise InputError(
                "{place}: who gave this label? Fill in the column {column!r}.",
                code="labeller_missing",
                place=origin,
                column=LABELLER,
            )
        elif own_only and who != labeller:
            raise InputError(
                "{place}: this label is {labeller!r}'s. Only an admin can enter it.",
                code="label_of_another",
                place=origin,
                labeller=who[:60],
            )
        else:
            given.append(SubmittedLabel(ticket, who, label, note or None, origin))
            outputs.append(output or "")
    if not given:
        raise InputError(
            "{file} has no labels. Fill in the column {column!r}.",
            code="no_labels",
            file=source.name,
            column=LABEL,
        )
    _refuse_shifted_rows(store, run, given, outputs)
    return {**give_labels(store, run, given), "blank": blank}


def _refuse_shifted_rows(
    store: Store, run: Run, given: Sequence[SubmittedLabel], outputs: Sequence[str]
) -> None:
    """Refuse a row whose response isn't its ID's, as when only some columns were sorted."""
    located, stored = locate(store, run, given), dict[str, str]()
    for review in {review.key: review for review, _ in located}.values():
        tasks = [task for own, task in located if own.key == review.key]
        stored |= {card["ticket"]: _letters(card["output"]) for card in read_cards(review, tasks)}
    for each, output in zip(given, outputs, strict=True):
        if output and _letters(output) != stored[each.ticket]:
            raise InputError(
                "{place}: this is not the response that went out under this ID. Sort whole rows "
                "only, and write remarks in the column {column!r}.",
                code="response_changed",
                place=each.origin,
                column=NOTE,
            )


def _letters(text: str) -> str:
    """Return a text's first letters and digits, which survive any spreadsheet's saving."""
    shown = _ESCAPE.sub("", text.removesuffix(_CUT)[:_SHOWN_OF_LONG_TEXT])
    return "".join(filter(str.isalnum, shown))[:_COMPARED]
