"""Reports and responses, laid out for the terminal."""

from typing import Any

from scoreyard.cli.output import show, show_table
from scoreyard.core.records import encode
from scoreyard.reports.render import tables
from scoreyard.reports.render.tables import Table, shortened

_BAR, _EXCERPT = 24, 160


def print_table(table: Table) -> None:
    show()
    if table.title:
        show(table.title)
    show_table(table.header, table.rows, table.right)


def print_report(report: dict[str, Any]) -> None:
    show(tables.headline(report))
    for table in tables.report_tables(report):
        print_table(table)
    for name, model in tables.ranked(report):
        for dataset, entry in model["datasets"].items():
            if "examples" in entry:
                _print_details(f"{name} on {dataset}", entry)
    if notes := list(tables.notes(report)):
        show("\n" + "\n".join(notes))


def _print_details(title: str, entry: dict[str, Any]) -> None:
    for name, metric in entry["metrics"].items():
        if counts := tables.distribution(metric):
            most = max(counts.values())
            rows = [
                {"Value": value, "Responses": count, "Share": "█" * round(_BAR * count / most)}
                for value, count in counts.items()
            ]
            print_table(tables.table(f"{title}: {name}", rows, ["Value", "Share"]))
    for kind, records in entry["examples"].items():
        if records:
            show(f"\n{title}: {kind} items")
        for record in records:
            show(f"  #{record['index']} scored {record['score']:.1f}")
            print_excerpts({name: record[name] for name in ("prompt", "completion", "output")})


def print_excerpts(texts: dict[str, str | None]) -> None:
    for name, text in texts.items():
        show(f"    {name}: {shortened(text, _EXCERPT)}")


def print_record(record: dict[str, Any]) -> None:
    facts = [f"{record['dataset']} #{record['index']}", record["model"], record["category"]]
    facts += f"sample {record['sample']}" * bool(record["sample"]), "cut off" * record["cut_off"]
    show(", ".join(filter(None, facts)))
    asked = "messages" if record.get("messages") else "prompt"
    answered = "earlier", "reasoning", "output", "tool_calls", "probabilities", "error"
    for name in (asked, "completion", *answered):
        if record.get(name) or (name == "output" and record[name] is not None):
            print_field(name, record[name], 1)
    for name, score in record["metrics"].items():
        if score["value"] is None:
            print_field(name, f"unscored: {score['error']}", 1)
        else:
            passed = {True: "passed", False: "not passed"}.get(score["passed"])
            parts = f"{score['value']:.4g}", score["label"], passed
            print_field(name, ", ".join(filter(None, parts)), 1)
        for step, value in score["steps"].items():
            print_field(step, value, 2)
    show()


def print_field(name: str, value: Any, depth: int) -> None:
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
