"""Times every metric, file format, report and export through the CLI, Python and HTTP.

    python bench/wide.py BASE_URL [metrics] [formats] [results] [--only TEXT] [--cosine]

BASE_URL serves the models `candidate` and `judge`, as the side-by-side suite's endpoint does.
Python's times leave out the imports, and HTTP's the start of the service.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from made_up import TOOL, rows, save
from service import serving

import scoreyard
from scoreyard.reports.render.exports import FORMATS

TEXTS = {
    "small": {"count": 20},
    "english": {"count": 5000},
    "chinese": {"count": 5000, "chinese": True},
    "long": {"count": 300, "sentences": 300},
    "long chinese": {"count": 300, "sentences": 300, "chinese": True},
}
TABLES = TEXTS | {"english": {"count": 50_000}, "chinese": {"count": 50_000, "chinese": True}}
ESSAY = {"reference": "${essay}"}
JUDGED = {"judge": "judge", "prompt": "${prompt} ${output}", "instruction": False}
STEPS = [
    {"type": "preprocess", "code": "def preprocess(data, resp): return resp['content'].strip()"},
    {"type": "judge", "judge": "judge", "prompt": "${prompt} ${output}"},
    {
        "type": "postprocess",
        "code": "def postprocess(judge_resp): return 'B' in judge_resp['content']",
    },
]
# Each metric's options, and the column that holds the responses that it scores.
METRICS = {
    "match": ({"extract": "answer"}, "output"),
    "regex": ({"pattern": r"\d+\W*$"}, "output"),
    "choice": ({"reference": "${letter}"}, "chose"),
    "number": ({}, "output"),
    "math": ({"reference": "${formula}"}, "derived"),
    **dict.fromkeys(("rouge_1", "rouge_2", "rouge_l", "f1"), (ESSAY, "output")),
    **dict.fromkeys(("bleu", "chrf", "fuzzy"), (ESSAY, "output")),
    "json_schema": ({"schema": {"type": "object", "required": ["name"]}}, "object"),
    "tool_call": ({}, "called"),
    "instructions": ({"loose": True}, "output"),
    "code": ({}, "program"),
    "python": ({"code": "def score(output): return len(output) < 280"}, "output"),
    "judge_label": (JUDGED | {"labels": {"pass": ["A"], "fail": ["B"]}}, "output"),
    "judge_score": (JUDGED | {"range": [0, 1]}, "output"),
    "judge_pair": ({"judge": "judge", "baseline": "essay"}, "output"),
    "pipeline": ({"steps": STEPS}, "output"),
}
EMBEDDERS = {"minilm": {"hosted": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}}
PLAIN = {"answer": {"type": "match", "op": "contains"}}


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def command(*arguments):
    full = [sys.executable, "-m", "scoreyard", *map(str, arguments)]
    subprocess.run(full, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def finished(report):
    assert report["status"] == "completed" and not report["failures"], report["failures"]
    return report


class Bench:
    def __init__(self, folder, client, endpoints, only):
        self.folder, self.client, self.endpoints, self.only = folder, client, endpoints, only

    def show(self, name, *interfaces):
        if self.only in name:
            print(f"{name:<44}", *(f"{seconds(each):8.2f}" for each in interfaces), flush=True)

    def run(self, name, path, metric):
        """Score a file's own outputs. Over HTTP that includes the upload."""
        data = {"metrics": {metric: {"type": metric, **METRICS[metric][0]}}}
        judges = self.endpoints | EMBEDDERS if metric == "cosine" else self.endpoints
        spec = {"judges": judges, "datasets": {"data": data | {"path": str(path)}}}
        (spec_path := self.folder / "spec.json").write_text(json.dumps(spec))

        def over_http():
            self.client.upload(path, uploaded := secrets.token_hex(4))
            sent = {"datasets": {"data": {"use": uploaded, "metrics": {metric: {"use": metric}}}}}
            finished(self.client.wait(self.client.submit(sent, fresh=True)))

        in_python = partial(scoreyard.run, spec, fresh=True)
        cli = partial(command, "run", spec_path, "--fresh")
        self.show(name, cli, lambda: finished(in_python()), over_http)

    def metrics(self):
        for kind, shape in TEXTS.items():
            table = list(rows(**shape))
            for metric, (_, column) in METRICS.items():
                own = [row | {"output": row[column]} for row in table]
                if metric == "tool_call":
                    own = [row | {"completion": row["call"], "tools": [TOOL]} for row in own]
                long = {held for _, held in METRICS.values()} - {"output"}
                own = [{key: row[key] for key in row if key not in long} for row in own]
                self.run(f"{metric}, {kind}", save(self.folder / "data.jsonl", own), metric)

    def formats(self):
        names = "prompt", "completion", "output", "category"
        for kind, shape in TABLES.items():
            table = [{name: row[name] for name in names} for row in rows(**shape)]
            for suffix in ("jsonl", "jsonl.gz", "json", "csv", "parquet", "xlsx"):
                if self.only in (name := f"{suffix}, {kind}"):
                    self.run(name, save(self.folder / f"data.{suffix}", table), "regex")

    def results(self):
        for kind, spec in self._specs():
            run = finished(scoreyard.run(spec, fresh=True))["run"]
            self._ask(f"report, {kind}", "report", run)
            self._ask(f"report --details, {kind}", "report", run, "--details", details=True)
            self._ask(f"compare, {kind}", "compare", run)
            self.show(
                f"items, {kind}",
                partial(command, "items", run, "--json"),
                *(partial(list, api.items(run)) for api in (scoreyard, self.client)),
            )
            for suffix in FORMATS:
                self._ask(f"export {suffix}, {kind}", "export", run, self.folder / f"out.{suffix}")

    def _ask(self, name, verb, *arguments, **options):
        given = [each for each in arguments if each != "--details"]
        calls = (partial(getattr(api, verb), *given, **options) for api in (scoreyard, self.client))
        self.show(name, partial(command, verb, *arguments), *calls)

    def _specs(self):
        def dataset(name, **shape):
            names = "prompt", "completion", "output", "chose", "category"
            table = ({key: row[key] for key in names} for row in rows(**shape))
            path = save(self.folder / f"{name}.jsonl", table)
            return {"path": str(path), "metrics": PLAIN | {"number": {"type": "number"}}}

        def asked(count):
            model = self.endpoints["judge"] | {"model": "candidate"}
            return {f"model{n}": model | {"system_prompt": f"You are {n}."} for n in range(count)}

        held = {"old": {"column": "chose"}, "new": {"column": "output"}}
        for kind in ("small", "chinese", "long"):
            yield kind, {"models": held, "datasets": {"data": dataset(kind, **TABLES[kind])}}
        sweep = {f"set{n}": dataset(f"set{n}", count=20 + n % 2) for n in range(50)}
        yield "50 x 50", {"models": asked(50), "datasets": sweep}
        sampled = {"generation": {"n": 16, "temperature": 1}, "models": asked(2)}
        yield "n: 16", sampled | {"datasets": {"data": dataset("sampled", count=2000)}}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("base_url")
    parser.add_argument("parts", nargs="*", default=["metrics", "formats", "results"])
    parser.add_argument("--only", default="", help="time only the lines whose name holds this")
    parser.add_argument("--cosine", action="store_true", help="add it, and serve on Ray to host it")
    options = parser.parse_args()
    if options.cosine:
        METRICS["cosine"] = ESSAY | {"model": "minilm"}, "output"
    endpoints = {"judge": {"base_url": options.base_url, "max_concurrency": 64}}
    metrics = {name: {"type": name, **given} for name, (given, _) in METRICS.items()}
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, "service.json")
        hosted = {"embedders": EMBEDDERS} if options.cosine else {}
        config.write_text(json.dumps({"models": endpoints, "metrics": metrics, **hosted}))
        os.environ.update(SCOREYARD_HOME=home, SCOREYARD_CONFIG=str(config))
        os.environ["SCOREYARD_TOKEN"] = secrets.token_hex(16)
        with serving(plain=not options.cosine) as client:
            print(f"{'Seconds':<44}", *(f"{name:>8}" for name in ("CLI", "Python", "HTTP")))
            for part in options.parts:
                getattr(Bench(Path(home), client, endpoints, options.only), part)()


if __name__ == "__main__":
    main()
