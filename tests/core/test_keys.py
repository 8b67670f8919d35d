"""Stored results are found by keys that hash encoded records, so those bytes must not change."""

import pytest

from scoreyard.runs.plan.planner import prepare
from scoreyard.solvers.registry import build_solvers
from scoreyard.spec.run import load_spec
from tests.support import write_jsonl

CALL = {"function": {"arguments": '{"city": "北京"}', "name": "weather"}, "id": "c1"}
TURNS = [
    {"content": "Be brief.", "role": "system"},
    {"role": "user", "name": "li", "content": [{"type": "text", "text": "天气?"}]},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "sunny"},
]
ROWS = {
    "plain": {"prompt": "2 + 2?", "completion": "4", "held": "<think>hm</think>4"},
    "tools": {"messages": TURNS, "tools": [{"name": "weather"}], "completion": "x", "held": "x"},
    "turns": {"turns": ["Hi", "Again"], "system": "Be kind.", "completion": "x", "held": "x"},
    "choice": {"prompt": "Which?", "options": ["x", "y"], "completion": "B", "held": "B"},
}
MODELS = {
    "asked": {"base_url": "http://127.0.0.1:1/v1", "system_prompt": "Help.", "revision": "1"},
    "stored": {"column": "held"},
}
# As the first release made them: the dataset's digest, the plan's, and each model's response key.
RELEASED = {
    "plain": ["f0f868ec2da7564d", "e69cc2b39838ffe3", "c9d0e3514eafbfe1", "076a4ed57bd45823"],
    "tools": ["29e5db060f148e7f", "a0fccc2e5b7fbefa", "3443534b3210beb0", "fe38943e9bc3a4d1"],
    "turns": ["e73ef21ca00af5b4", "16f73f382d3784de", "bd09aa6c6fca90b5", "e5f34bbf876119a7"],
    "choice": ["d25402ad74934d5b", "6f50c72ecbb9acf0", "2a8e33bf0386d179", "2ec0440cd342114b"],
}


@pytest.mark.parametrize("name", ROWS)
def test_keys_are_those_of_the_first_release(name, tmp_path):
    write_jsonl(tmp_path / "d.jsonl", [ROWS[name]])
    sampled = {"temperature": 0.5, "seed": 1, "stop": "END"}
    generation = {"likelihood": True} if name == "choice" else sampled
    datasets = {"d": {"path": str(tmp_path / "d.jsonl"), "metrics": {"m": {"type": "match"}}}}
    prepared = prepare(
        load_spec({"models": MODELS, "generation": generation, "datasets": datasets})
    )
    [dataset] = prepared.plan.datasets
    [item] = prepared.items(dataset)
    keys = [solver.key(item, 0).hex() for solver in build_solvers(prepared.plan.models, dataset)]
    found = dataset.snapshot, prepared.plan.fingerprint(), *keys
    assert [each[:16] for each in found] == RELEASED[name]
