"""Reports and responses, laid out for the terminal."""

from collections.abc import Mapping
from typing import Any, Final

from scoreyard.cli.output import show, show_table
from scoreyard.core.records import encode
from scoreyard.reports.render import report_tables
from scoreyard.reports.render.tables import CountCell, Row, Table, TextCell, shortened
from scoreyard.reports.results import DatasetReport, Report, ResponseRecord

_BAR, _EXCERPT = 24, 160
_EXCERPTED: Final = "prompt", "completion", "output"


def print_table(table: Table) -> None:
    """Print a table after a blank line, with its title and its notes."""
    show()
    if table.title:
        show(table.title)
    show_table(table)
    if table.notes:
        show("\n" + "\n".join(table.notes))


def print_report(report: Report) -> None:
    """Print a report's tables, its details if it has them, and its notes."""
    show(report_tables.headline(report))
    for table in report_tables.all_tables(report):
        print_table(table)
    for name, model in report_tables.ranked(report):
        for dataset, entry in model["datasets"].items():
            if "examples" in entry:
                _print_details(f"{name} on {dataset}", entry)
    if notes := list(report_tables.notes(report)):
        show("\n" + "\n".join(notes))


def _print_details(title: str, entry: DatasetReport) -> None:
    for name, metric in entry["metrics"].items():
        if counts := report_tables.distribution(metric):
            most = max(counts.values())
            rows: list[Row] = [
                {
                    "Value": TextCell(value),
                    "Responses": CountCell(count),
                    "Share": TextCell("█" * round(_BAR * count / most)),
                }
                for value, count in counts.items()
            ]
            print_table(Table(rows, f"{title}: {name}"))
    for kind, records in entry["examples"].items():
        if records:
            show(f"\n{title}: {kind} items")
        for record in records:
            show(f"  #{record['index']} scored {record['score']:.1f}")
            print_excerpts({name: record[name] for name in _EXCERPTED})


def print_excerpts(texts: Mapping[str, str | None]) -> None:
    """Print the start of each text after its name."""
    for name, text in texts.items():
        show(f"    {name}: {shortened(text, _EXCERPT)}")


def print_record(record: ResponseRecord) -> None:
    """Print one response with its prompt, its scores and their steps."""
    facts = [f"{record['dataset']} #{record['index']}", record["model"], record["category"]]
    facts += f"sample {record['sample']}" * bool(record["sample"]), "cut off" * record["cut_off"]
    show(", ".join(filter(None, facts)))
    asked = "messages" if record.get("messages") else "prompt"
    answered = "earlier", "reasoning", "output", "tool_calls", "probabilities", "error"
    for name in (asked, "completion", *answered):
        if (value := record.get(name)) or (name == "output" and value is not None):
            print_field(name, value, 1)
    for name, score in record["metrics"].items():
        if score["value"] is None:
            print_field(name, f"unscored: {score['error']}", 1)
        else:
            passed = {True: "passed", False: "not passed", None: ""}[score["passed"]]
            parts = f"{score['value']:.4g}", score["label"], passed
            print_field(name, ", ".join(filter(None, parts)), 1)
        for step, value in score["steps"].items():
            print_field(step, value, 2)
    show()


def print_field(name: str, value: Any, depth: int) -> None:
    """Print a named value, indented by `depth`. Messages and objects get a line for each part."""
    indent = "  " * depth
    parts = [value] if isinstance(value, dict) else value
    if value and isinstance(parts, list) and all(isinstance(part, dict) for part in parts):
        show(f"{indent}{name}:")
        for part in parts:
            turn = part.keys() == {"role", "content"}
            for key, inner in [(part["role"], part["content"])] if turn else part.items():
                print_field(key, inner, depth + 1)
        return
    text = value if isinstance(value, str) else encode(value)
    show(f"{indent}{name}: " + text.replace("\n", f"\n{indent}  | "))
