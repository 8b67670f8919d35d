import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scoreyard.scoring.registry import http_metrics, metric_class
from tests.web.server import refused, sums_spec

ITEM = {"prompt": "Q", "completion": "a", "output": "a", "tags": ["a", "b"]}


def test_listed_options_exist_and_run_no_code():
    for kind, options in http_metrics().items():
        section = metric_class(kind)
        assert options <= {field.alias or name for name, field in section.model_fields.items()}
        assert not section.runs_code


@pytest.mark.parametrize(
    "model",
    [
        {"hosted": "some/model"},
        {"base_url": "http://127.0.0.1:9/v1"},
        {"use": "good", "api_key_env": "HOME"},
        {"use": "good", "headers": {"X-Team": "a"}},
        {"use": "good", "extra_body": {"user": "a"}},
        {"use": "good", "price": {"input": 0}},
    ],
)
@pytest.mark.parametrize("section", ["models", "judges"])
def test_only_the_operator_defines_models(server, section, model):
    with refused(422, "can't be set over HTTP"):
        server.client.submit({**sums_spec(), section: {"m": model}})


def test_only_what_is_offered_can_be_named(server):
    private = str(server.folder / "private.jsonl")
    for dataset in ({"path": private}, {"hub": "some/data"}, {"command": ["true"]}):
        with refused(422, "The operator can register it"):
            server.client.submit({"datasets": {"d": dataset}})
    with refused(403, "there is no benchmark"):
        server.client.submit({"datasets": {"d": {"builtin": str(server.folder / "service.yaml")}}})
    with refused(422, "there is no dataset"):
        server.client.submit({"datasets": {"d": {"use": private}}})
    with refused(422, "there is no template"):
        server.client.submit({"template": str(server.folder / "service.yaml")})
    with refused(403, "Did you mean 'good'?"):
        server.client.submit(sums_spec(models=["god"]))
    for setting in ("headers", "extra_body", "workers", "max_model_len"):
        with refused(422, "can't be set over HTTP"):
            server.client.submit(sums_spec(**{setting: 2}))


@pytest.mark.parametrize(
    "metric",
    [
        {"type": "python", "code": "def score(output): return 1"},
        {"type": "pipeline", "steps": []},
        {"type": "code"},
        {"type": "json_schema", "schema": "service.yaml"},
        {"type": "cosine"},
        {"type": "cosine", "model": "some/model"},
        {"type": "match", "file": "length.py"},
        {"type": "judge_score", "judge": "judge", "rule": "python"},
        {"type": "judge_score", "judge": "judge", "rule": {"type": "cosine", "model": "a/b"}},
        {"type": "judge_score", "rule": {"type": "json_schema", "schema": "service.yaml"}},
        {"type": "judge_score", "judge": "judge", "rule": {"type": "json_schema", "schema": {}}},
        {"use": "long", "code": "def score(output): return 1"},
    ],
)
def test_metrics_cannot_run_code_read_files_or_load_models(server, metric):
    with refused(403):
        server.client.evaluate([ITEM], {"m": metric})


def test_stored_things_are_checked_too(server, tmp_path):
    code = {"type": "python", "file": "length.py"}
    with refused(403, "python"):
        server.client.call("POST", "/metrics", {"name": "sly", "options": code})
    template = {"datasets": {"private": {"metrics": {"m": code}}}}
    with refused(403, "python"):
        server.client.call("POST", "/templates", {"name": "sly", "template": template})
    (tmp_path / "sly.csv").write_text("prompt\nQ\n")
    with refused(403, "python"):
        server.client.upload(tmp_path / "sly.csv", metrics={"m": code})
    with refused(422, "name"):
        server.client.upload(tmp_path / "sly.csv", "../sly")
    server.client.call("POST", "/metrics", {"name": "plain", "options": {"type": "match"}})
    with refused(403, "python"):
        server.client.evaluate([ITEM], {"m": {"use": "plain", **code}})
    with refused(422, "unknown rubric"):
        rubric = {"type": "judge_score", "judge": "judge", "rubric": "../rubrics/comprehensive"}
        server.client.evaluate([ITEM], {"m": rubric})


@pytest.mark.parametrize(
    "template",
    [
        "{{ output * 1000 }}",
        "{{ output | center(1000) }}",
        "{{ tags | join(output) }}",
        "{{ output.zfill(1000) }}",
        "{{ tags | tojson(1000) }}",
        "{{ output | tojson | tojson | tojson | tojson }}",
        "{% for n in range(1000) %}a{% endfor %}",
        "{% for a in output %}{% for b in a %}a{% endfor %}{% endfor %}",
        "{% for a in output %}${output}{% endfor %}",
        "{% set a = output ~ output %}{{ a }}",
        "${output}" * 101,
    ],
    ids=range(11),
)
def test_templates_cannot_grow_without_bound(server, template):
    with refused(403, "template"):
        server.client.evaluate([ITEM], {"m": {"type": "match", "output": template}})
    with refused(403, "template"):
        server.client.try_spec({"datasets": {"d": {"items": [ITEM], "prompt": template}}})


def test_ordinary_templates_work(server):
    loop = "{% for tag in tags %}{{ loop.index }}{{ tag | upper }}{% endfor %}"
    template = "{% if output == completion %}" + loop + "{% endif %}{{ tags | join('+') }}${output}"
    metric = {"type": "match", "output": template, "reference": "1A2Ba+ba"}
    [scored] = server.client.evaluate([ITEM], {"m": metric})
    assert scored["metrics"]["m"]["value"] == 1


def test_costly_requests_end_and_delay_no_one(start_server):
    limits = {"scoring_seconds": 4, "memory_mb": 512, "requests": 2}
    client = start_server({"limits": limits}).client
    with refused(422, "limit of"):
        client.evaluate([ITEM], {"m": {"type": "regex", "pattern": "((a{999}){999}){999}"}})
    doubled = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    schema = {"$ref": "#/$defs/0", "$defs": {**doubled, "40": {}}}

    def endless():
        with refused(422, "limit of 4 s"):
            client.evaluate([{"output": "{}"}], {"m": {"type": "json_schema", "schema": schema}})

    with ThreadPoolExecutor(2) as threads:
        slow = [threads.submit(endless) for _ in range(2)]
        time.sleep(1)
        assert client.runs() == []
        with refused(429, "under way"):
            client.evaluate([ITEM], {"m": {"type": "match"}})
        assert [each.result() for each in slow] == [None, None]
    assert client.evaluate([ITEM], {"m": {"type": "match"}})[0]["metrics"]["m"]["value"] == 1
