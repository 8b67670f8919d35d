"""A report as tables and notes of plain text, for the terminal, Markdown and HTML alike."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scoreyard.core.phrases import count_items

Entry = dict[str, Any]

_TEXT_COLUMNS = {"Model", "Judge", "Metric", "Category", "Status", "Run", "Note", "Scope"}
_EXTRA_FIGURES = {
    "corpus": ("Corpus", "{:.1f}"),
    "flip_rate": ("Flip rate", "{:.1%}"),
    "instruction_rate": ("Instructions followed", "{:.1%}"),
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    right: list[str]
    """The columns of numbers."""


def table(title: str, rows: Sequence[dict[str, Any]], text: Sequence[str] = ()) -> Table:
    """Leave out the columns that are empty throughout. `text` names more columns of words."""
    names = dict.fromkeys(name for row in rows for name in row)
    header = [name for name in names if any(row.get(name) not in (None, "") for row in rows)]
    cells = [["" if row.get(name) is None else str(row[name]) for name in header] for row in rows]
    return Table(title, header, cells, [n for n in header if n not in {*_TEXT_COLUMNS, *text}])


def number(value: float | None, style: str = ".1f") -> str:
    return "-" if value is None else format(value, style)


def span(ends: Sequence[float] | None, style: str = ".1f") -> str:
    return "" if ends is None else f"{ends[0]:{style}}..{ends[1]:{style}}"


def score_cells(entry: Entry) -> dict[str, str]:
    return {
        "Score": number(entry["score"])
        + "*" * (entry["score"] is not None and not entry["complete"]),
        "95% interval": span(entry["interval"]),
        "Could end at": "" if entry["complete"] else span(entry["range"]),
    }


def rank_cells(entry: Entry) -> dict[str, str]:
    ends = entry["rank_range"]
    return {
        "Rank": number(entry["rank"], "d"),
        "Rank range": span(ends, "d") if ends and ends[0] != ends[1] else "",
    }


def headline(report: Entry) -> str:
    return f"{report['name']}: run {report['run']}, {report['status'].replace('_', ' ')}"


def ranked(report: Entry) -> list[tuple[str, Entry]]:
    return sorted(report["models"].items(), key=lambda pair: pair[1]["rank"])


def ranking_table(report: Entry) -> Table:
    rows = [
        {"Rank": None, "Model": name, **score_cells(model), **rank_cells(model)}
        | {"Scored": f"{model['scored']}/{model['total']}", "Failed": model["failed"] or None}
        | {"Cut off": f"{model['cut_off']} ({model['cut_off_rate']:.1%})" * bool(model["cut_off"])}
        for name, model in ranked(report)
    ]
    return table("", rows)


def dataset_table(report: Entry, dataset: str) -> Table:
    about, rows = report["datasets"][dataset], []
    for name, model in ranked(report):
        entry = model["datasets"][dataset]
        several = len(entry["metrics"]) > 1
        if several:
            rows.append({"Model": name, "Metric": "(all)", **score_cells(entry)})
        for metric, found in entry["metrics"].items():
            row = {"Model": "" if several else name, "Metric": metric}
            rows.append(row | score_cells(found) | _metric_cells(found))
    facts = [f"{'a sample of ' * about['limited']}{count_items(about['items'])}"]
    facts += [f"weight {about['weight']:g}"] * (about["weight"] != 1)
    return table(f"{dataset} ({', '.join(facts)})", rows)


def _metric_cells(metric: Entry) -> dict[str, Any]:
    low, high = metric["scale"]
    extras = _EXTRA_FIGURES.items()
    return {
        "Mean": f"{number(metric['mean'], '.2f')}/{high:g}" * ((low, high) != (0, 1)),
        "Pass rate": None if metric["pass_rate"] is None else f"{metric['pass_rate']:.1%}",
        **{
            title: style.format(metric[key]) if key in metric else None
            for key, (title, style) in extras
        },
        "Weight": f"{metric['weight']:g}" * (metric["weight"] != 1),
        "Scored": f"{metric['scored']}/{metric['total']}",
    }


def figure_table(report: Entry, dataset: str) -> Table:
    rows = [
        {"Model": name, "Figure": figure, "Value": f"{value:g}"}
        for name, model in ranked(report)
        for figure, value in model["datasets"][dataset].get("figures", {}).items()
    ]
    return table(f"{dataset}: metrics.json", rows, ["Figure"])


def category_table(report: Entry, dataset: str) -> Table:
    entries = [(name, model["datasets"][dataset]) for name, model in ranked(report)]
    rows = [
        {"Category": category, "Items": found["items"], "Model": name}
        | score_cells(entry["categories"][category])
        for category, found in entries[0][1].get("categories", {}).items()
        for name, entry in entries
    ]
    left_out = entries[0][1].get("categories_left_out")
    return table(f"{dataset} by category" + f", less {left_out} small ones" * bool(left_out), rows)


def usage_table(report: Entry) -> Table:
    rows = []
    for column, members in (("Model", ranked(report)), ("Judge", report["judges"].items())):
        for name, member in members:
            usage, cost = member["usage"], member["cost"]
            if usage["calls"] or usage["gpu_hours"]:
                row = {
                    "Calls": f"{usage['calls']:,}",
                    "Retries": usage["retries"] or None,
                    "Tokens in": f"{usage['input_tokens']:,}",
                    "Tokens out": f"{usage['output_tokens']:,}",
                    "Latency": f"{number(usage['mean_latency'], '.2f')} s",
                    "GPU-hours": f"{usage['gpu_hours']:.3f}" if usage["gpu_hours"] else None,
                    "Cost": None if cost is None else number(cost, ",.2f" if cost >= 1 else ".4f"),
                }
                rows.append({"Model": None, "Judge": None, column: name, **row})
    return table("Usage", rows)


def report_tables(report: Entry) -> list[Table]:
    tables = [ranking_table(report)]
    for dataset in report["datasets"]:
        tables += (
            dataset_table(report, dataset),
            figure_table(report, dataset),
            category_table(report, dataset),
        )
    return [each for each in (*tables, usage_table(report)) if each.rows]


def distribution(metric: Entry) -> dict[str, int]:
    """Return a metric's counts by label, or failing that by value."""
    bins: dict[str, int] = {}
    for each in metric.get("distribution", ()):
        ends = each["low"], each["high"]
        name = f"{ends[0]:.3g}" if ends[0] == ends[1] else span(ends, "g")
        bins[name] = bins.get(name, 0) + each["count"]
    return metric.get("labels") or bins


INCOMPLETE = "* Incomplete: the score covers scored responses only. It ranks at its lowest end."


def notes(report: Entry) -> Iterator[str]:
    run, reused = report["run"], report["reused"]
    if report["message"]:
        yield report["message"]
    if report["stopped_early"]:
        yield "The tables make no allowance for the early stop, so gaps may be overstated."
    if not all(model["complete"] for model in report["models"].values()):
        yield INCOMPLETE
    if any(model["cut_off"] for model in report["models"].values()):
        yield "Cut-off responses were scored as they stood. A higher max_tokens lets them finish."
    if any(reused.values()):
        yield f"Reused {reused['responses']:,} responses and {reused['scores']:,} scores."
    for failure in report["failures"][:5]:
        models = shortened(", ".join(failure["models"]), 40)
        yield f"{failure['responses']:,} failed ({models}): {shortened(failure['error'], 200)}"
    if report["failures"] and report["status"] not in ("queued", "running"):
        verb = "resume" if report["status"] in ("stopped", "failed") else "retry"
        yield f"`scoreyard {verb} {run}` tries them again."
        yield f"`scoreyard items {run} --failed` lists them."


def shortened(text: str | None, length: int) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= length else line[: length - 1] + "…"
