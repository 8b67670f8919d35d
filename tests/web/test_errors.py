"""Errors as programs get them, and as the pages word them."""

import html
import re

import pytest

from scoreyard.client import ServiceError
from scoreyard.core.translation import translate
from scoreyard.runs.control import INTERRUPTED
from tests.ray_cluster import wait_until
from tests.web.server import sums_spec

ROW = {"prompt": "1+1?", "completion": "2", "output": "2"}


def error_of(server, language, path, body):
    reply = server.http.post(path, json=body, headers={"Scoreyard-Language": language})
    return reply.json()["error"]


def test_an_error_has_a_code_and_parameters_beside_its_message(server):
    assert server.http.get("/api/v1/runs/{x}").json()["error"] == {
        "message": "There is no run '{x}'. `scoreyard runs` lists them.",
        "code": "no_run",
        "parameters": {"run": "{x}"},
    }
    uncommon = server.http.get("/api/v1/nothing").json()["error"]
    assert (uncommon["code"], uncommon["parameters"]) == (None, {})


def test_the_client_raises_the_code(server):
    with pytest.raises(ServiceError) as raised:
        server.client.status("zz")
    assert (raised.value.code, raised.value.parameters) == ("no_run", {"run": "zz"})
    with pytest.raises(ServiceError) as raised:
        server.client.evaluate([ROW], {"m": {"type": "python"}})
    assert (raised.value.status, raised.value.code) == (403, "refused_metric_type")


def test_a_code_comes_back_from_the_pool_without_the_temporary_folder(server):
    reply = server.http.post("/api/v1/datasets", files={"file": ("hollow.csv", b"prompt\n")})
    assert reply.json()["error"] == {
        "message": "hollow.csv has no rows of data.",
        "code": "no_data_rows",
        "parameters": {"file": "hollow.csv"},
    }


@pytest.mark.parametrize(
    ("row", "metric", "english", "chinese"),
    [
        (
            {"prompt": "1+1?", "output": "2"},
            {"type": "match"},
            "items.jsonl, line 1: metric {m}: there is no reference answer. Fill it in, or choose "
            "its column in step 1.",
            "items.jsonl，第 1 行：指标“{m}”：没有参考答案。"
            "请补上，或在第 1 步选择参考答案所在的列。",
        ),
        (
            ROW,
            {"type": "match", "weight": 0},
            "Add a metric with a weight above 0.",
            "请至少添加一个权重大于 0 的指标。",
        ),
        (
            ROW,
            {"type": "judge_score", "judge": "judge", "range": [5, 1]},
            "metric {m}: judge_score: range: give the lowest value and then the highest, "
            "such as 0, 5",
            "指标“{m}”：judge_score：range：请先写最低分，再写最高分，例如 0, 5",
        ),
        (
            ROW,
            {"type": "number", "tolerance": -1, "weight": -1},
            "metric {m}: number:\n  weight: Input should be greater than or equal to 0\n"
            "  tolerance: Input should be greater than or equal to 0",
            "指标“{m}”：number：\n  weight：不能小于 0\n  tolerance：不能小于 0",
        ),
    ],
)
def test_the_pages_wording_of_a_bad_spec(server, row, metric, english, chinese):
    body = {"spec": {"datasets": {"d": {"items": [row], "metrics": {"{m}": metric}}}}, "limit": 1}
    for path in ("/api/v1/forecast", "/new/forecast"):
        errors = [error_of(server, language, path, body) for language in ("en", "zh")]
        assert [error["localized"] for error in errors] == [english, chinese]
        assert errors[1]["message"].startswith("datasets.d: ")


@pytest.mark.parametrize(
    ("name", "content", "chinese"),
    [
        ("a.csv", b"prompt,x,x\n1,2,3\n", "a.csv，第 1 行：有两列都叫 'x'"),
        ("a.csv", b"prompt,answer\n1,2\n3\n", "a.csv，第 3 行：表头有 2 列"),
        ("a.csv", b'prompt,answer\n"1,2\n', "a.csv，第 2 行：有单元格以引号开头"),
        ("a.csv", b"question,query\na,b\n", "无法确定用 'question' 和 'query' 中的哪一列"),
        ("a.jsonl", b'{"prompt": "a"}\n{"prompt"\n', "a.jsonl，第 2 行：这不是合法的 JSON"),
        ("a.json", b'[{"prompt": "a"}, 1]', "a.json，第 1 行，第 2 项：每一行都必须是 JSON 对象"),
        ("a.xlsx", b"not a workbook", "无法读取 a.xlsx"),
        ("a.pdf", b"%PDF", "不支持这种文件格式"),
    ],
)
def test_a_bad_upload_is_explained_without_yaml(server, name, content, chinese):
    def alert(language):
        form = {"files": {"file": (name, content)}, "data": {"settings": "{}"}}
        page = server.http.post("/new/upload", **form, headers={"Accept-Language": language}).text
        return html.unescape(re.search('role="alert">(.*?)</p>', page)[1])

    assert chinese in alert("zh")
    assert "`" not in alert("en")


def test_a_note_on_a_forecast_is_translated_only_on_the_page(server):
    body = {"spec": sums_spec(2, generation={"n": 2})}
    [note] = server.client.call("POST", "/forecast", body)["notes"]
    assert note == "sums: at temperature 0, an item's samples will all be alike."
    page = server.http.post("/new/forecast", json=body, headers={"Accept-Language": "zh"})
    assert "sums：温度为 0 时" in page.text


@pytest.mark.parametrize(
    ("spec", "english", "chinese"),
    [
        (sums_spec(40, budget=0.0002), "could pass the budget", "可能超出费用上限 0.0002"),
        (sums_spec(2, ["keyless"]), "rejected the key", "keyless：接口拒绝了密钥"),
    ],
)
def test_why_a_run_stopped_is_stored_in_english_and_shown_in_chinese(
    server, spec, english, chinese
):
    run = server.client.call("POST", "/runs", {"spec": spec})["run"]
    wait_until(lambda: server.client.call("GET", f"/runs/{run}")["message"], "the run to stop", 120)
    assert english in server.client.call("GET", f"/runs/{run}")["message"]
    assert chinese in server.http.get(f"/runs/{run}", headers={"Accept-Language": "zh"}).text


@pytest.mark.parametrize(
    "stored", [INTERRUPTED, "It was asked to stop.", "Its driver ended before the run did."]
)
def test_the_fixed_reasons_for_stopping_are_translated(stored):
    assert not translate(stored, "zh").isascii()
