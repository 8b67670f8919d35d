"""The pages without a browser: who may open them, their languages, and their failures."""

import json
from importlib.resources import files
from string import Formatter

import pytest
from jinja2 import Environment, nodes

from scoreyard.core.translation import translate
from scoreyard.store.queries.lookups import category_names, model_names
from scoreyard.store.runs import find_run, load_plan
from scoreyard.web.pages import lookups
from tests.endpoint import sums
from tests.ray_cluster import wait_until
from tests.web.server import sums_spec

TEMPLATES = files("scoreyard.web.pages") / "templates"


@pytest.fixture(scope="module")
def run(server):
    """Three models, two datasets, a judge that fails at pairs, and labels to wait for."""
    spec = sums_spec(30, ("good", "half", "judge"), name="all kinds")
    spec["datasets"]["sums"]["metrics"] |= {
        "quality": {"type": "judge_score", "judge": "judge"},
        "duel": {"type": "judge_pair", "judge": "judge", "baseline": "good"},
        "people": {"type": "human"},
    }
    spec["datasets"]["more"] = sums_spec(2)["datasets"]["sums"]
    run = server.client.call("POST", "/runs", {"spec": spec})["run"]

    def waits():
        return server.client.call("GET", f"/runs/{run}")["status"] == "awaiting_labels"

    wait_until(waits, "the run", 120)
    server.client.call("POST", "/leaderboards", {"name": "kinds", "run": run})
    return run


def result_pages(run):
    return [
        *("/runs", f"/runs/{run}", f"/runs/{run}/progress", f"/runs/{run}/audit"),
        *(f"/runs/{run}/items", f"/runs/{run}/items?show=unscored&versus=half"),
        *(
            "/compare",
            f"/compare?baseline={run}",
            f"/compare?baseline={run}:good&candidate={run}:half",
        ),
        *("/leaderboards", "/leaderboards?name=kinds", "/history", "/history?model=half"),
    ]


@pytest.mark.parametrize("role", ["admin", "read-only", "labeller"])
def test_each_role_opens_its_own_pages(server, run, role):
    labelling = ["/label", f"/label/{run}", f"/label/{run}/progress?metric=people"]
    everything = [*result_pages(run), *labelling, "/new", "/people"]
    with server.browser(server.token(f"pages-{role}", role)) as browser:
        replies = {path: browser.get(path) for path in everything}
    opened = {"admin": everything, "read-only": result_pages(run), "labeller": labelling}[role]
    statuses = {path: reply.status_code for path, reply in replies.items()}
    assert statuses == {path: 200 if path in opened else 403 for path in everything}
    if role != "admin":
        assert not any("data-call" in reply.text for reply in replies.values())
    if role == "labeller":
        assert not any(name in r.text for r in replies.values() for name in ("all kinds", "half"))


def test_the_next_page_keeps_the_filters(server, run):
    first = server.http.get(f"/runs/{run}/items?model=half&dataset=sums").text
    following = first.rpartition('href="?')[2].partition('"')[0].replace("&amp;", "&")
    second = server.http.get(f"/runs/{run}/items?{following}").text
    assert [page.count('class="item"') for page in (first, second)] == [20, 10]


@pytest.mark.parametrize(
    ("path", "status", "text"),
    [
        ("/runs/nothing", 404, "There is no run"),
        ("/runs/nothing", 404, "no run &#39;nothing&#39;.</p>"),
        ("/runs/{run}/items?versus=<b>", 422, "no model &#39;&lt;b&gt;&#39;"),
        ("/runs/{run}/items?show=odd", 422, "show"),
        ("/runs/{run}/items?search=nowhere", 200, "No responses match"),
        ("/runs/{run}?weight=sums=nan", 422, "must be a number"),
        ("/compare?baseline=nothing", 200, "There is no run"),
        ("/leaderboards?name=nothing", 422, "There is no leaderboard"),
    ],
)
def test_a_mistake_gets_a_page_that_explains_it(server, run, path, status, text):
    reply = server.http.get(path.format(run=run))
    assert (reply.status_code, text in reply.text, "<nav>" in reply.text) == (status, True, True)


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("broken.xlsx", b"not a workbook", "Cannot read"),
        ("two.csv", b"question,query\na,b\n", 'data-role="prompt"'),
    ],
)
def test_a_file_that_cannot_be_read_is_explained_and_not_stored(server, name, content, text):
    reply = server.http.post(
        "/new/upload", files={"file": (name, content)}, data={"settings": "{}"}
    )
    assert text in reply.text and 'class="alert' in reply.text and "data-ready" not in reply.text
    assert name not in json.dumps(server.client.call("GET", "/datasets"))


def test_a_second_upload_of_a_file_keeps_its_name_in_runs(server):
    form = {"files": {"file": ("twice.csv", b"prompt,output\na,b\n")}, "data": {"settings": "{}"}}
    first, second = (server.http.post("/new/upload", **form).text for _ in range(2))
    assert 'data-name="twice" data-title="twice"' in first
    assert 'data-name="twice (2)" data-title="twice"' in second


@pytest.mark.parametrize(
    ("headers", "language"),
    [
        ({"Accept-Language": "fr, zh-TW;q=0.8, en;q=0.5"}, "zh"),
        ({"Accept-Language": "de"}, "en"),
        ({"Accept-Language": "zh-CN", "Cookie": "scoreyard_language=en"}, "en"),
    ],
)
def test_the_language_follows_the_switch_and_then_the_browser(server, headers, language):
    assert f'<html lang="{language}">' in server.http.get("/runs", headers=headers).text


def test_the_menus_and_the_second_model_are_found_in_each_store(each_store, cli, make_spec):
    rows = [row | {"category": "ab"[n % 2], "x": "1", "y": n} for n, row in enumerate(sums(20))]
    spec = make_spec(rows, models={name: {"column": name} for name in "xy"}, name="menus")
    run = find_run(each_store, cli("run", spec, "--limit", 6, "--json").json["run"])
    plan = load_plan(each_store, run)
    assert category_names(each_store, plan) == ["a", "b"]
    assert model_names(each_store) == ["x", "y"]
    sides = [side for side, _ in lookups.comparable_sides(each_store)]
    assert sides == [run.id, f"{run.id}:x", f"{run.id}:y"]
    records = cli("items", run.id, "--model", "x", "--json").lines
    pairs = lookups.side_by_side(each_store, run, plan, records, "y")
    assert [other["output"] for _, other in pairs] == [str(each["index"]) for each in records]


def test_every_fixed_text_has_a_translation_with_the_same_blanks():
    def blanks(text):
        return sorted(
            (name, style) for _, name, style, _ in Formatter().parse(text) if name is not None
        )

    for file in (file for file in TEMPLATES.iterdir() if file.name.endswith(".html")):
        for call in Environment().parse(file.read_text()).find_all(nodes.Call):
            if getattr(call.node, "name", "") == "_" and isinstance(call.args[0], nodes.Const):
                text = call.args[0].value
                chinese = translate(text, "zh")
                assert chinese != text and blanks(chinese) == blanks(text), text
