"""`check`, `try`, the schema and the version."""

import json
from importlib.metadata import version

import jsonschema
import pytest

from scoreyard.spec.base import read_yaml
from tests.support import ROOT, write_jsonl


@pytest.fixture
def judged(make_spec, endpoint):
    metrics = {"right": {"type": "number"}, "quality": {"type": "judge_score"}}
    return make_spec(5, metrics, system_prompt="Be brief.", judges={"big": endpoint.model("judge")})


def test_check_asks_each_endpoint_and_shows_the_first_prompt(cli, judged, endpoint):
    outcome = cli("check", judged)
    assert outcome.code == 0 and (endpoint.calls("half"), endpoint.calls("judge")) == (1, 1)
    assert "system: Be brief." in outcome.out and "user: What is 0 + 1000?" in outcome.out
    assert "5 items" in outcome.out


def test_try_shows_every_step_and_stores_nothing(cli, judged, endpoint):
    outcome = cli("try", judged, "--index", 3)
    assert outcome.code == 0 and endpoint.calls() == 2
    for shown in ("sums #3", "system: Be brief.", "output: The answer is 1004.", "Score: 1"):
        assert shown in outcome.out
    assert cli("runs", "--json").json == []


def test_try_scores_a_typed_output_without_the_candidate(cli, judged, endpoint):
    records = cli("try", judged, "--output", "The answer is 1001.", "--json").lines
    assert [r["metrics"]["quality"]["value"] for r in records] == [1, 5]
    assert not endpoint.calls("half")


def test_try_needs_no_model_for_a_typed_output(cli, make_spec):
    [record] = cli("try", make_spec(models={}), "-n", 1, "--output", "1000", "--json").lines
    assert record["metrics"]["right"]["passed"]


@pytest.mark.parametrize("command", ["check", "try"])
def test_a_template_is_filled_in_as_for_a_run(cli, endpoint, tmp_path, command):
    write_jsonl(tmp_path / "sums.jsonl", [{"prompt": "What is 1 + 1000?", "old": "7"}])
    template = {
        "variables": {"company": {}},
        "system_prompt": "You speak for ${var.company}.",
        "datasets": {"sums": {"path": "sums.jsonl", "metrics": {"duel": {"type": "judge_pair"}}}},
    }
    (path := tmp_path / "support.yaml").write_text(json.dumps(template))
    models = "--model", f"good@{endpoint.url}", "--judge", f"judge@{endpoint.url}"
    arguments = command, path, *models, "--baseline", "old"
    assert "system: You speak for Acme." in cli(*arguments, "--var", "company=Acme").out
    assert (
        "system: Be brief." in cli(*arguments, "--var=company=A", "--system-prompt=Be brief.").out
    )
    refusal = cli(*arguments)
    assert refusal.code == 2 and "company" in refusal.err


def test_check_needs_no_spec(cli, endpoint, tmp_path):
    data = write_jsonl(tmp_path / "sums.jsonl", [{"prompt": "What is 1 + 1000?", "answer": "1001"}])
    outcome = cli(
        "check", "--dataset", data, "--metric", "number", "--model", f"good@{endpoint.url}"
    )
    assert outcome.code == 0 and "1 item, scored by number" in outcome.out


def test_the_version(cli):
    outcome = cli("--version")
    assert (outcome.code, outcome.out) == (0, f"scoreyard {version('scoreyard')}\n")


def test_the_published_schema_is_current_and_knows_each_metric(cli):
    schema = json.loads((ROOT / "configs" / "spec.schema.json").read_text())
    assert schema == cli("schema").json, "run: scoreyard schema > configs/spec.schema.json"
    spec = read_yaml(ROOT / "configs" / "demo.yaml")
    jsonschema.validate({**spec, "generation": {"stop": "END"}}, schema)
    spec["datasets"]["gsm8k"]["metrics"]["correct"]["opp"] = "equals"
    with pytest.raises(jsonschema.ValidationError, match="opp"):
        jsonschema.validate(spec, schema)
