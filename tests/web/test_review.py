import io

import openpyxl
import pytest

from tests.ray_cluster import wait_until
from tests.review.support import HUMAN
from tests.web.server import sums_spec


@pytest.fixture
def address(server):
    spec = sums_spec(2)
    spec["datasets"]["sums"]["metrics"] = {
        "people": HUMAN,
        "quality": {"type": "judge_score", "judge": "judge"},
    }
    address = "/api/v1/runs/" + server.client.call("POST", "/runs", {"spec": spec})["run"]
    wait_until(lambda: server.http.get(address).json()["status"] == "awaiting_labels", "the run")
    return address


@pytest.fixture(scope="module")
def ann(server):
    with server.browser(server.token("ann", "labeller")) as browser:
        yield browser


def test_a_labeller_labels_under_their_own_name_and_sees_no_results(server, address, ann):
    assert ann.post(f"{address}/labels/next?labeller=bo").status_code == 403
    outcomes = []
    while task := ann.post(f"{address}/labels/next").json()["task"]:
        place = f"{address}/labels/{task['ticket']}"
        assert ann.put(place, json={"label": "Maybe"}).status_code == 422
        outcomes.append(ann.put(place, json={"label": "Fine"}).json()["status"])
        assert ann.get(place).json()["label"] == "Fine"
    assert outcomes == ["awaiting_labels", "completed"]
    assert ann.get(f"{address}/reviews").json()[0]["labellers"] == {"ann": 2}

    assert ann.post(f"{address}/audit", json={}).status_code == 403
    assert server.http.post(f"{address}/audit", json={"size": 1}).json()["total"] == 1
    assert ann.post(f"{address}/labels/next").status_code == 422
    assert ann.post(f"{address}/labels/next?metric=quality").json()["task"]
    assert ann.get(f"{address}/audit").status_code == 403
    assert list(server.http.get(f"{address}/audit").json()["models"]) == ["half"]


def test_only_an_admin_enters_other_peoples_workbooks_or_frees_their_rows(server, address, ann):
    sent = server.http.post(f"{address}/labels/export?labeller=bo&rows=1").content
    assert ann.post(f"{address}/labels/release").json() == {"released": 0}
    assert server.http.post(f"{address}/labels/release").json() == {"released": 1}

    book, filled = openpyxl.load_workbook(io.BytesIO(sent)), io.BytesIO()
    book.worksheets[0]["E2"] = "Wrong"
    book.save(filled)
    upload = {"file": ("bo.xlsx", filled.getvalue())}
    refusal = ann.post(f"{address}/labels/import", files=upload).json()["error"]["message"]
    assert refusal.startswith("bo.xlsx, row 2") and "Only an admin" in refusal
    assert server.http.post(f"{address}/labels/import", files=upload).json()["added"] == 1
    assert ann.get(f"{address}/reviews").json()[0]["labellers"] == {"bo": 1}
