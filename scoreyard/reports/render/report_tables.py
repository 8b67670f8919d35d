"""The tables and notes of one run's report."""

from collections.abc import Iterator

from scoreyard.core.phrases import count_items
from scoreyard.core.translation import Translatable
from scoreyard.reports.render.tables import (
    CountCell,
    CountShareCell,
    FractionCell,
    IntervalCell,
    MoneyCell,
    NumberCell,
    Row,
    ScoreCell,
    SecondsCell,
    ShareCell,
    Table,
    TextCell,
    shortened,
    span,
)
from scoreyard.reports.results import Figures, LeaderboardEntry, MetricReport, ModelReport, Report

INCOMPLETE = Translatable(
    "* Incomplete: the score covers scored responses only. It ranks at its lowest end."
)
_MOST_FAILURES = 5


def score_cells(entry: Figures | LeaderboardEntry) -> Row:
    """Return a score, its interval, and where it could end if it is incomplete."""
    return {
        "Score": ScoreCell(entry),
        "95% interval": IntervalCell(entry["interval"]),
        "Could end at": None if entry["complete"] else IntervalCell(entry["range"]),
    }


def ranking_cells(model: str, entry: ModelReport | LeaderboardEntry) -> Row:
    """Return a model's rank, name and score, and its range of ranks if its rank is uncertain."""
    ends = entry["rank_range"]
    return {
        "Rank": NumberCell(entry["rank"], "d"),
        "Model": TextCell(model),
        **score_cells(entry),
        "Rank range": IntervalCell(ends, "d") if ends and ends[0] != ends[1] else None,
    }


def status_text(status: str) -> Translatable:
    """Return a run's status in words."""
    return Translatable(status.replace("_", " "))


def headline(report: Report) -> Translatable:
    """Return the run's name, id and status."""
    name, run, status = report["name"], report["run"], status_text(report["status"])
    return Translatable("{name}: run {run}, {status}", name=name, run=run, status=status)


def ranked(report: Report) -> list[tuple[str, ModelReport]]:
    """Return the models with their names, best first."""
    return sorted(report["models"].items(), key=lambda pair: pair[1]["rank"])


def ranking_table(report: Report) -> Table:
    """Lay out each model's total, best first."""
    rows: list[Row] = [
        {
            **ranking_cells(name, model),
            "Scored": FractionCell(model["scored"], model["total"]),
            "Failed": CountCell(model["failed"]) if model["failed"] else None,
            "Cut off": CountShareCell(cut, model["cut_off_rate"]) if cut else None,
        }
        for name, model in ranked(report)
        for cut in [model["cut_off"]]
    ]
    return Table(rows)


def dataset_table(report: Report, dataset: str) -> Table:
    """Lay out each model's figures on a dataset, metric by metric."""
    rows: list[Row] = []
    for name, model in ranked(report):
        entry = model["datasets"][dataset]
        if several := len(entry["metrics"]) > 1:
            whole = TextCell(Translatable("(all)"))
            rows.append({"Model": TextCell(name), "Metric": whole, **score_cells(entry)})
        rows += (
            {"Model": None if several else TextCell(name), **_metric_cells(*metric)}
            for metric in entry["metrics"].items()
        )
    about = report["datasets"][dataset]
    facts = count_items(about["items"], about["limited"])
    if about["weight"] != 1:
        facts = Translatable("{items}, weight {weight:g}", items=facts, weight=about["weight"])
    return Table(rows, Translatable("{name} ({details})", name=dataset, details=facts))


def _metric_cells(name: str, metric: MetricReport) -> Row:
    (low, high), pass_rate = metric["scale"], metric["pass_rate"]
    flips, followed = metric.get("flip_rate"), metric.get("instruction_rate")
    return {
        "Metric": TextCell(name),
        **score_cells(metric),
        "Mean": NumberCell(metric["mean"], ".2f", f"/{high:g}") if (low, high) != (0, 1) else None,
        "Pass rate": None if pass_rate is None else ShareCell(pass_rate),
        "Corpus": NumberCell(metric["corpus"]) if "corpus" in metric else None,
        "Flip rate": None if flips is None else ShareCell(flips),
        "Instructions followed": None if followed is None else ShareCell(followed),
        "Weight": NumberCell(metric["weight"], "g") if metric["weight"] != 1 else None,
        "Scored": FractionCell(metric["scored"], metric["total"]),
    }


def figure_table(report: Report, dataset: str) -> Table:
    """Lay out all that an outside harness reported. Other datasets have no rows."""
    rows: list[Row] = [
        {"Model": TextCell(name), "Figure": TextCell(figure), "Value": NumberCell(value, "g")}
        for name, model in ranked(report)
        for figure, value in model["datasets"][dataset].get("figures", {}).items()
    ]
    return Table(rows, Translatable("{dataset}: metrics.json", dataset=dataset))


def category_table(report: Report, dataset: str) -> Table:
    """Lay out each model's score on each category. A report without details has no rows."""
    entries = [(name, model["datasets"][dataset]) for name, model in ranked(report)]
    rows: list[Row] = [
        {
            "Category": TextCell(category),
            "Items": CountCell(found["items"]),
            "Model": TextCell(name),
            **score_cells(entry["categories"][category]),
        }
        for category, found in entries[0][1].get("categories", {}).items()
        for name, entry in entries
    ]
    title = Translatable("{dataset} by category", dataset=dataset)
    if left_out := entries[0][1].get("categories_left_out"):
        title = Translatable("{title}, less {count} small ones", title=title, count=left_out)
    return Table(rows, title)


def usage_table(report: Report) -> Table:
    """Lay out the calls, tokens and cost of each model and judge that the run used."""
    rows: list[Row] = []
    for column, members in (("Model", ranked(report)), ("Judge", report["judges"].items())):
        for name, member in members:
            usage, cost, hours = member["usage"], member["cost"], member["usage"]["gpu_hours"]
            row: Row = {
                "Calls": CountCell(usage["calls"]),
                "Retries": CountCell(usage["retries"]) if usage["retries"] else None,
                "Tokens in": CountCell(usage["input_tokens"]),
                "Tokens out": CountCell(usage["output_tokens"]),
                "Latency": SecondsCell(usage["mean_latency"]),
                "GPU-hours": NumberCell(hours, ".3f") if hours else None,
                "Cost": None if cost is None else MoneyCell(cost),
            }
            if usage["calls"] or hours:
                rows.append({"Model": None, "Judge": None, column: TextCell(name), **row})
    return Table(rows, Translatable("Usage"))


def all_tables(report: Report) -> list[Table]:
    """Return the report's tables that have rows, in the order in which they are shown."""
    per_dataset = dataset_table, figure_table, category_table
    parts = [build(report, dataset) for dataset in report["datasets"] for build in per_dataset]
    return [each for each in (ranking_table(report), *parts, usage_table(report)) if each.rows]


def distribution(metric: MetricReport) -> dict[str, int]:
    """Return a metric's counts by label, or failing that by value."""
    bins: dict[str, int] = {}
    for each in metric.get("distribution", ()):
        ends = each["low"], each["high"]
        name = f"{ends[0]:.3g}" if ends[0] == ends[1] else span(ends, "g")
        bins[name] = bins.get(name, 0) + each["count"]
    return metric.get("labels") or bins


def notes(report: Report, commands: bool = True) -> Iterator[str]:
    """Yield what a reader of the tables should know, and the `commands` to run after failures."""
    run, reused = report["run"], report["reused"]
    if report["message"]:
        yield report["message"]
    if report["stopped_early"]:
        yield Translatable(
            "The tables make no allowance for the early stop, so gaps may be overstated."
        )
    if not all(model["complete"] for model in report["models"].values()):
        yield INCOMPLETE
    if any(model["cut_off"] for model in report["models"].values()):
        yield Translatable(
            "Cut-off responses were scored as they stood. A higher max_tokens lets them finish."
        )
    if any(reused.values()):
        yield Translatable("Reused {responses:,} responses and {scores:,} scores.", **reused)
    for failure in report["failures"][:_MOST_FAILURES]:
        yield Translatable(
            "{count:,} failed ({models}): {error}",
            count=failure["responses"],
            models=shortened(", ".join(failure["models"]), 40),
            error=shortened(failure["error"], 200),
        )
    if commands and report["failures"] and report["status"] not in ("queued", "running"):
        verb = "resume" if report["status"] in ("stopped", "failed") else "retry"
        yield Translatable("`scoreyard {verb} {run}` tries them again.", verb=verb, run=run)
        yield Translatable("`scoreyard items {run} --failed` lists them.", run=run)
