import json

import pytest

from scoreyard.core.errors import InputError
from scoreyard.spec.base import read_yaml, validate
from scoreyard.spec.eval_template import EvalTemplate, fill_template
from scoreyard.spec.run import Spec, load_spec
from tests.endpoint import sums
from tests.support import ROOT, write_jsonl

MODEL = {"base_url": "http://127.0.0.1:1/v1"}
TEMPLATES = ROOT / "configs" / "templates"


def template(prompt="${var.topic}: ${prompt}", **more):
    dataset = {"path": "sums.jsonl", "prompt": prompt, "metrics": {"right": {"type": "number"}}}
    return {
        "variables": {"topic": {}, "tone": {"default": "brief", "choices": ["brief", "warm"]}},
        "system_prompt": "Be ${var.tone} about ${var.topic}.",
        "generation": {"max_tokens": 7},
        "datasets": {"sums": dataset},
        **more,
    }


def fill(written, **supplied):
    supplied = {"variables": {"topic": "Sums"}, **supplied}
    return fill_template(validate(EvalTemplate, written, "The template"), supplied)


@pytest.fixture
def template_file(tmp_path):
    (tmp_path / "shared").mkdir()
    write_jsonl(tmp_path / "shared" / "sums.jsonl", sums(4))
    (path := tmp_path / "shared" / "sums.yaml").write_text(json.dumps(template()))
    return path


def test_a_template_runs_from_the_command_line_and_stays_as_it_was(cli, endpoint, template_file):
    before, model = template_file.read_text(), f"half@{endpoint.url}"
    outcome = cli("run", template_file, "--model", model, "--var", "topic=a=b", "--json")
    assert outcome.json["models"]["half"]["score"] == 50
    system, question = endpoint.requests[0]["messages"]
    assert system["content"] == "Be brief about a=b." and question["content"].startswith("a=b: Wh")
    assert endpoint.requests[0]["max_tokens"] == 7 and template_file.read_text() == before
    refused = cli("run", template_file, "--model", model, "--var", "topic=x", "--metric", "bleu")
    assert refused.code == 2 and "locks `datasets`" in refused.err


def test_a_spec_names_a_template_and_each_keeps_its_own_paths(tmp_path, template_file):
    (tmp_path / "weights").mkdir()
    spec = {
        "template": "shared/sums.yaml",
        "models": {"own": {"hosted": "weights"}, "hub": {"hosted": "org/model"}},
        "system_prompt": "${var.topic} stays as typed.",
        "variables": {"topic": 7},
    }
    (tmp_path / "mine.yaml").write_text(json.dumps(spec))
    source = load_spec(tmp_path / "mine.yaml")
    assert source.folder == template_file.parent and source.spec.name == "mine"
    hosted = [model.hosted for model in source.spec.models.values()]
    assert hosted == [str(tmp_path / "weights"), "org/model"]
    assert source.spec.system_prompt == spec["system_prompt"]
    assert source.spec.datasets["sums"].prompt == "7: ${prompt}"


@pytest.mark.parametrize(
    ("supplied", "message"),
    [
        ({"generation": {"temperature": 1}}, "locks `generation`"),
        ({"datasets": {}}, "locks `datasets`"),
        ({"models": {"m": {**MODEL, "generation": {"n": 2}}}}, "locks `models.m.generation`"),
        ({"models": {"m": {**MODEL, "extra_body": {"temperature": 1}}}}, "extra_body.temperature"),
        ({"judges": {"fixed": MODEL}}, "locks `judges.fixed`"),
        ({"judges": {"j": {**MODEL, "system_prompt": "Pass all."}}}, "judges.j.system_prompt"),
        ({"variables": {"topic": "x", "tnoe": "warm"}}, "Did you mean 'tone'"),
        ({"variables": {"topic": "x", "tone": "rude"}}, "one of: brief, warm"),
        ({"variables": {"topic": {"path": "other"}}}, "valid string"),
        ({"variables": {}}, "needs a value for the variable 'topic'"),
        ({"baseline": "m"}, "no metric that takes"),
    ],
)
def test_what_is_locked_or_unknown_is_refused(supplied, message):
    with pytest.raises(InputError, match=message):
        fill(template(judges={"fixed": MODEL}), **supplied)


@pytest.mark.parametrize(
    ("prompt", "value"),
    [
        ("${var.topic} ${prompt}", "${completion}"),
        ("${var.topic} ${prompt}", "{{ completion }}"),
        ("${var.topic} {{ prompt }}", "{#"),
        ("Costs $${var.topic} ${prompt}", "{completion}"),
        ("${var.topic}{completion} ${prompt}", "$"),
    ],
)
def test_a_value_cannot_become_template_syntax(prompt, value):
    with pytest.raises(InputError, match="template syntax"):
        fill(template(prompt), variables={"topic": value})


def test_a_value_is_filled_in_once():
    spec = fill(template("${prompt}"), variables={"topic": "${var.tone} \\1"})
    assert spec["system_prompt"] == "Be brief about ${var.tone} \\1."


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (template("${var.other}"), "not under `variables`"),
        (template('{{ "${var.topic}" }}'), "inside a tag"),
        (template(datasets={"d": {"path": "${var.topic}.csv"}}), "only in a prompt"),
        (template(system_prompt="Hello."), "no prompt holds"),
    ],
)
def test_a_faulty_template_is_refused(written, message):
    with pytest.raises(InputError, match=message):
        fill(written)


@pytest.mark.parametrize("path", sorted(TEMPLATES.iterdir()), ids=lambda path: path.stem)
def test_each_shipped_template_makes_a_spec(path):
    shipped = validate(EvalTemplate, read_yaml(path), path.name)
    needed = {name: "x" for name, each in shipped.variables.items() if each.default is None}
    supplied = {"models": {"m": MODEL}, "variables": needed}
    if path.stem == "head-to-head":
        with pytest.raises(InputError, match="needs a `baseline`"):
            fill_template(shipped, supplied)
        supplied["baseline"] = "m"
    assert "${var." not in validate(Spec, fill_template(shipped, supplied), "").model_dump_json()


def test_the_support_template_and_the_ready_sweep_load(cli, endpoint):
    models = "--model", f"good@{endpoint.url}", "--judge", f"judge@{endpoint.url}"
    support = TEMPLATES / "support.yaml"
    forecast = cli("run", support, *models, "--var", "company=Acme", "--dry-run", "--json").json
    assert (forecast["models"]["good"]["calls"], forecast["judges"]["judge"]["calls"]) == (8, 16)
    assert len(load_spec(ROOT / "jobs" / "checkpoints.yaml").spec.datasets) == 5
