"""Helpers that tests of several packages share."""

import asyncio
import gzip
import json
from pathlib import Path

import pytest

from scoreyard.core.errors import ItemError
from scoreyard.core.records import Item, Response, Score
from scoreyard.replies.reasoning import split_response
from scoreyard.scoring.metric import MetricContext
from scoreyard.scoring.registry import build_metric, dump_metric
from scoreyard.scoring.services import Services
from scoreyard.store.database import open_store
from scoreyard.store.runs import list_runs

ROOT = Path(__file__).resolve().parent.parent
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def published(relative):
    """Return a path in the optional folder of public data, or skip the test."""
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"needs the public data in ../shared/data/{relative}")
    return path


def read_jsonl(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path


def progress():
    """Return how many items the latest run has done."""
    runs = list_runs(open_store(), limit=1)
    return runs[0].done if runs else 0


def cases(kind):
    """Return the model-labelled cases of one kind as test parameters."""
    rows = read_jsonl(ROOT / "tests" / "cases.jsonl")
    return [pytest.param(row, id=row["id"]) for row in rows if row["kind"] == kind]


def settled(options, items, setting=None):
    """Take a metric through what a run does before its first call."""
    metric = build_metric(options)
    metric.bind(setting or MetricContext())
    for item in items:
        metric.inspect(item)
    metric.finalize()
    return build_metric(json.loads(json.dumps(dump_metric(metric))))


def score_all(options, items, outputs, setting=None, **services):
    """Score each item's output (text or a Response) as a worker does."""
    metric = settled(options, items, setting)

    async def score_one(item, output, lent):
        response = output if isinstance(output, Response) else split_response(output)
        try:
            return await metric.score(item, response, lent)
        except ItemError as error:
            return Score(error=str(error))

    async def main():
        lent = Services(**services)
        try:
            pairs = zip(items, outputs, strict=True)
            return await asyncio.gather(*(score_one(*pair, lent) for pair in pairs))
        finally:
            await lent.close()

    return asyncio.run(main())


def score(options, output, completion="", **item_fields):
    item = Item(references=[completion] if completion else [], **item_fields)
    return score_all(options, [item], [output])[0]


def turns_of(record):
    """Return an item's or a request's messages as dictionaries."""
    return [message.to_openai() for message in record.messages]
