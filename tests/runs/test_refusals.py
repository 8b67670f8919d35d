"""Bad input gets one message and exit code 2, before any call and leaving no run."""

import pytest

from tests.ray_cluster import free_port

DATA = "datasets: {d: {path: sums.jsonl, metrics: {m: {type: number}}}}\n"
MODEL = "models: {m: {base_url: 'URL', model: good}}\n"


def with_metric(metric):
    return MODEL + DATA.replace("{type: number}", metric)


def with_model(options):
    return f"models: {{m: {options}}}\n" + DATA


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("", "is not a spec"),
        ("- a", "is not a spec"),
        ("a: [", "line 1"),
        (MODEL, "datasets: "),
        (MODEL + DATA + DATA, "duplicate key"),
        (MODEL + DATA + "modles: {}", "Did you mean 'models'"),
        (MODEL + DATA + "generation: {temperature: -1}", "generation.temperature"),
        (MODEL + DATA + "budget: 1", "needs a `price`"),
        (MODEL + DATA + "stop_when: {decided: true}", "needs two models"),
        (MODEL + DATA.replace("sums", "none"), "none.jsonl"),
        (MODEL + "datasets: {d: {path: sums.jsonl}}", "needs a metric"),
        (MODEL + "datasets: [sums.jsonl]", "datasets: Input should be"),
        (DATA, "no output to score"),
        ("a: &a [*a]", "expands to more than"),
        ("[" * 5000, "nested too deeply"),
        (with_metric("{type: numbr}"), "Did you mean 'number'"),
        (with_metric("{type: match, opp: equals}"), "Did you mean 'op'"),
        (with_metric("{type: rouge_l, threshold: 40}"), "threshold"),
        (with_metric("{type: judge_score, judge: nobody}"), "nobody"),
        (with_metric("{type: match, reference: '${answr}'}"), "answr"),
        (with_model("{column: last_year}"), "no column 'last_year'"),
        (with_model("{hosted: ./nowhere}"), "there is no folder"),
        (with_model("{hosted: .}"), "no config.json"),
        (with_model("{hosted: a, base_url: 'URL'}"), "exactly one of"),
        (with_model("{base_url: 'localhost:9/v1'}"), "whole address"),
        (with_model("{base_url: 'URL', revision: 1.10}"), "quotation marks"),
        (with_model("{base_url: 'URL', extra_body: {api_key: sk-hush}}"), "headers_env"),
        (with_model("{base_url: 'URL', gpus: 1}"), "gpus applies only"),
        (with_model("{base_url: 'URL', temperature: 1}"), "generation: {temperature"),
        (with_model("{base_url: 'URL', api_key_env: UNSET_KEY}"), "UNSET_KEY is not set"),
        (with_model("{base_url: 'URL', api_key: sk-hush}"), "api_key_env"),
        (with_model("{base_url: 'URL', api_key_env: sk-hush}"), "not the key itself"),
        (with_model("{base_url: 'URL', headers: {api-key: sk-hush}}"), "headers_env"),
        (with_model("{base_url: 'http://me:sk-hush@127.0.0.1:9/v1'}"), "api_key_env"),
        (with_model("{base_url: 'http://127.0.0.1:1/v1'}"), "cannot connect"),
    ],
    ids=lambda value: value if len(value) < 30 and "\n" not in value else "",
)
def test_a_bad_spec_is_refused(cli, make_spec, endpoint, spec, cause):
    path = make_spec()
    path.write_text(spec.replace("URL", endpoint.url))
    outcome = cli("run", path, "--json")
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err and "sk-hush" not in outcome.err
    assert not endpoint.requests and cli("runs", "--json").json == []


def test_a_missing_spec_and_a_missing_run_are_named(cli):
    for arguments in (("run", "none.yaml"), ("report", "none.yaml"), ("resume", "none.yaml")):
        outcome = cli(*arguments)
        assert outcome.code == 2 and "none.yaml" in outcome.err


def test_a_row_without_its_reference_is_found_before_any_call(cli, make_spec, endpoint):
    outcome = cli("run", make_spec([{"prompt": "a", "completion": "1"}, {"prompt": "b"}]))
    assert outcome.code == 2 and "line 2" in outcome.err and not endpoint.requests


def test_a_judges_wrong_name_is_found_before_the_candidate_is_called(cli, make_spec, endpoint):
    endpoint.listed = ["half", "judge"]
    spec = make_spec(3, {"q": {"type": "judge_score"}}, judges={"big": endpoint.model("juge")})
    outcome = cli("run", spec)
    assert outcome.code == 2 and "Did you mean 'judge'" in outcome.err
    assert not endpoint.calls("half")


def test_a_wrong_route_leaves_no_run_of_failures(cli, make_spec, endpoint):
    outcome = cli("run", make_spec(models={"m": {"base_url": endpoint.url.removesuffix("/v1")}}))
    assert outcome.code == 2 and "HTTP 404" in outcome.err and cli("runs", "--json").json == []


def test_a_cluster_that_is_not_there_is_refused(launch, make_spec):
    address = f"127.0.0.1:{free_port()}"
    outcome = launch("run", make_spec(), environment={"RAY_ADDRESS": address}).wait()
    assert outcome.code == 2 and address in outcome.err and "Traceback" not in outcome.err


@pytest.mark.parametrize(
    "environment",
    [
        {"SCOREYARD_HOME": "runtime_resources/working_dir_files/state"},
        {"SCOREYARD_HOME": "", "KUBERNETES_SERVICE_HOST": "127.0.0.1"},
    ],
)
def test_a_store_on_a_temporary_disk_is_refused(cli, make_spec, monkeypatch, environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    outcome = cli("run", make_spec())
    assert outcome.code == 2 and "would be lost" in outcome.err
