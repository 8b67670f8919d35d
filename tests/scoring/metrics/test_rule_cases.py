"""The shared model-labelled cases."""

import pytest

from tests.support import cases, score


@pytest.mark.parametrize("case", cases("match"))
def test_match(case):
    result = score({"type": "match", "op": case["op"]}, case["output"], case["completion"])
    assert result.value == case["expect"], case["why"]


@pytest.mark.parametrize("case", cases("number"))
def test_number(case):
    result = score({"type": "number"}, case["output"], case["completion"])
    assert result.value == case["expect"], case["why"]


@pytest.mark.parametrize("case", cases("choice"))
def test_choice(case):
    result = score({"type": "choice", "options": case["choices"]}, case["output"], "A")
    assert result.steps["answer"] == case["expect"], case["why"]
    assert result.value == (case["expect"] == "A")


@pytest.mark.parametrize("case", cases("similarity"))
def test_similarity(case):
    result = score({"type": case["metric"]}, case["output"], case["completion"])
    assert case["min"] <= result.value <= case["max"], case["why"]
