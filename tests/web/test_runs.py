import csv
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import xlsxwriter

from tests.endpoint import sums
from tests.ray_cluster import wait_until
from tests.support import write_jsonl
from tests.web.server import descendants, refused, sums_spec, wait_until_gone


def write_workbook(path, rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("甲", "乙"), *(row.values() for row in rows)]):
            sheet.write_row(number, 0, row)
    return path


def test_from_an_upload_to_a_leaderboard(each_store, start_server, endpoint, tmp_path, cli):
    url = "" if each_store.sqlite else each_store.engine.url.render_as_string(hide_password=False)
    models = {name: endpoint.model(name) for name in ("good", "half")}
    server = start_server({"models": models}, SCOREYARD_DATABASE_URL=url)
    client, call = server.client, server.client.call
    columns = {"prompt": "甲", "completion": "乙"}
    uploaded = client.upload(write_workbook(tmp_path / "算术.xlsx", sums(20)), columns=columns)
    assert (uploaded["name"], uploaded["items"], uploaded["columns"]) == ("算术", 20, ["甲", "乙"])
    assert uploaded["preview"][1]["completion"] == "1001"
    if url:  # The head's disk is temporary.
        server.end(signal.SIGTERM)
        shutil.rmtree(server.folder / "home", ignore_errors=True)
        server.start()
    call("POST", "/metrics", {"name": "对", "options": {"type": "number"}})
    metrics = {"对": "对", "same": {"type": "match", "weight": 0}}
    spec = {"name": "周报", "models": ["good", "half"], "datasets": {"算术": {"metrics": metrics}}}
    with ThreadPoolExecutor(3) as threads:
        [run] = set(threads.map(lambda _: client.submit(spec, key="周一"), range(3)))
    with refused(409, run):
        client.submit({**spec, "name": "another"}, key="周一")
    report = client.wait(run)
    assert {name: model["score"] for name, model in report["models"].items()} == {
        "good": 100,
        "half": 50,
    }
    assert ([each["run"] for each in client.runs()], endpoint.calls()) == ([run], 40)
    assert cli("report", run, "--json").json == report

    call("PUT", "/metrics/对", {"options": {"type": "match"}})
    call("DELETE", "/datasets/算术")
    assert client.report("周报") == report
    assert client.report(run, weights={"算术.same": 1})["models"]["good"]["score"] == 50
    wrong = list(client.items(run, limit=3, passed=False, metric="对"))
    assert [(each["model"], each["index"]) for each in wrong] == [
        ("half", n) for n in range(1, 20, 2)
    ]
    client.export(run, tmp_path / "out.csv", model="half")
    assert len(list(csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8-sig")))) == 20
    assert client.compare(f"{run}:half", f"{run}:good")["pairs"][0]["difference"] == 50
    assert call("GET", "/gate", candidate=f"{run}:half", minimum="90")["decision"] == "fail"
    assert call("GET", "/history", model="half")["lines"][0]["points"][0]["score"] == 50

    call("POST", "/leaderboards", {"name": "榜/一", "run": run, "model": "half"})
    call("POST", "/leaderboards/榜/一/entries", {"run": run})
    assert [each["model"] for each in client.leaderboard("榜/一")["entries"]] == ["good", "half"]
    saved = call("PUT", f"/runs/{run}/weights", {"weights": {"算术.same": 3}})
    assert saved["models"]["good"]["score"] == client.report(run)["models"]["good"]["score"] == 25
    call("DELETE", f"/leaderboards/榜/一/entries/{run}", model="good")
    assert [each["score"] for each in client.leaderboard("榜/一")["entries"]] == [50]
    call("DELETE", "/leaderboards/榜/一")
    with refused(409, "by its id"):
        client.delete("周报")
    client.delete(run)
    with refused(404):
        client.status(run)
    assert call("GET", "/leaderboards") == call("GET", "/datasets") == []
    assert server.browser(server.token("韩梅梅", "read-only")).get("/api/v1/runs").json() == []


def test_datasets_are_checked_edited_and_replaced(server, tmp_path):
    client, path = server.client, tmp_path / "edited.jsonl"
    path.write_text('{"prompt": "a"}\n{broken\n')
    with refused(422, "edited.jsonl, line 2"):
        client.upload(path)
    client.upload(write_jsonl(path, [{"prompt": "a", "hint": "b"}]), metrics=["long"])
    for name in ("edited", "private"):
        with refused(409, "already"):
            client.upload(path, name)
    with refused(403, "config"):
        client.call("DELETE", "/datasets/private")
    with refused(422, "hint"):
        client.call("PATCH", "/datasets/edited", {"settings": {"columns": {"output": "hunt"}}})
    settings = {"columns": {"output": "hint"}, "metrics": ["long"]}
    edited = client.call("PATCH", "/datasets/edited", {"settings": settings})
    assert edited["preview"][0]["output"] == "b"
    rows = "prompt,hint\n" + "题,一个长度超过十个字的回答\n" * 50_000
    replaced = server.http.put("/api/v1/datasets/edited/file", files={"file": ("new.csv", rows)})
    assert (replaced.json()["items"], replaced.json()["bytes"] > 2**20) == (50_000, True)
    [tried] = client.try_spec({"datasets": ["edited"]}, indices=[49_999])
    assert tried["metrics"]["long"]["value"] == 1
    assert str(server.folder) not in server.http.get("/api/v1/datasets").text


def test_a_template_fixes_what_a_run_may_not_change(server):
    call = server.client.call
    metrics = {"long": "long", "graded": {"type": "judge_score"}}
    template = {
        "variables": {"tone": {"choices": ["Kindly", "Briefly"]}},
        "judges": {"grader": "judge"},
        "datasets": {
            "d": {"use": "private", "prompt": "${var.tone}: ${prompt}", "metrics": metrics}
        },
    }
    call("POST", "/templates", {"name": "weekly", "template": template})
    spec = {"template": "weekly", "models": {"m": "half"}, "variables": {"tone": "Kindly"}}
    tried = server.client.try_spec(spec)
    assert tried[0]["messages"][0]["content"] == "Kindly: What is 0 + 1000?"
    assert [each["metrics"]["graded"]["value"] for each in tried] == [5, 1]
    for change, words in [
        ({"generation": {"n": 2}}, "locks `generation`"),
        ({"models": {"good": {"generation": {"n": 2}}}}, "locks `models.good.generation`"),
        ({"variables": {"tune": "Kindly"}}, "no variable 'tune'"),
    ]:
        with refused(422, words):
            server.client.submit(spec | change)
    call("PUT", "/templates/weekly", {"template": {**template, "description": "每周"}})
    assert call("GET", "/templates/weekly")["description"] == "每周"
    call("DELETE", "/templates/weekly")
    with refused(422, "no template"):
        server.client.submit(spec)


def test_runs_queue_and_survive_a_kill(start_server, endpoint):
    endpoint.latency = 0.2
    config = {
        "models": {"half": endpoint.model("half", max_concurrency=2)},
        "limits": {"concurrent_runs": 1, "queued_runs": 3},
    }
    server = start_server(config)
    client = server.client
    first, stopped, last = (client.submit(sums_spec(count)) for count in (300, 4, 6))
    with refused(429, "queue is full"):
        client.submit(sums_spec())
    wait_until(lambda: client.status(first)["progress"]["done"] >= 6, "some progress")
    assert [run["status"] for run in client.runs()] == ["queued", "queued", "running"]
    assert client.stop(stopped)["status"] == "stopped"
    with refused(409, "Stop it first"):
        client.delete(first)
    processes = descendants(server)
    server.end(signal.SIGKILL)
    wait_until_gone(processes)
    assert endpoint.calls() < 300

    endpoint.latency = 0
    server.start()
    for run in (first, last):
        report = client.wait(run)
        assert (report["status"], report["models"]["half"]["score"]) == ("completed", 50)
    assert client.status(stopped)["status"] == "stopped"
    assert 306 <= endpoint.calls() <= 310


def test_stopping_resuming_and_a_crashed_driver(start_server, endpoint, make_spec, cli):
    from_cli = cli("run", make_spec(), "--json").json
    endpoint.latency = 0.2
    server = start_server({"models": {"half": endpoint.model("half", max_concurrency=2)}})
    client = server.client
    assert client.report("latest") == from_cli
    run = client.submit(sums_spec(400))

    def go_further():
        done = client.status(run)["progress"]["done"]
        return next(each for each in client.watch(run) if each["progress"]["done"] > done)

    assert go_further()["status"] == "running"
    assert client.stop(run)["status"] == client.wait(run)["status"] == "stopped"
    assert client.resume(run)["status"] in ("queued", "running")
    go_further()
    [driver] = [process for process in descendants(server) if run in process.cmdline()]
    driver.kill()
    endpoint.latency = 0
    assert client.wait(run)["progress"] == {"total": 400, "done": 400, "failed": 0}
