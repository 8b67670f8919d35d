import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoreyard.core.errors import InputError
from scoreyard.core.messages import ToolCall
from scoreyard.core.records import Item, Response
from scoreyard.replies.tool_calls import calls_made
from tests.support import published, read_jsonl, score, score_all, settled

METRIC = {"type": "tool_call"}
TYPES = {"city": "string", "days": "integer", "rain": "boolean", "scale": "number", "at": "object"}
PARAMETERS = {"properties": {name: {"type": kind} for name, kind in TYPES.items()}}
TOOLS = [{"type": "function", "function": {"name": "sky_forecast", "parameters": PARAMETERS}}]
ALLOWED = {
    "city": ["New York, NY", "NYC"],
    "days": [1],
    "rain": ["", True],
    "scale": ["", 2.0],
    "at": ["", {"hours": [[9, 17]], "zone": ["", "UTC"]}],
}
BFCL = json.dumps([{"sky.forecast": ALLOWED}])
CALL = '{"name": "sky.forecast", "arguments": {"city": "NYC", "days": 1}}'


def called(*calls):
    return Response(tool_calls=[ToolCall(name, json.dumps(given)) for name, given in calls])


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({}, ""),
        ({"city": "new-york ny", "rain": True, "scale": 2}, ""),
        ({"at": {"hours": [9, 17], "zone": "utc"}}, ""),
        ({"city": "Boston"}, "'city' is 'Boston', not"),
        ({"days": "1"}, "'days' is"),
        ({"days": 1.0}, "'days' is"),
        ({"days": True}, "'days' is"),
        ({"rain": 1}, "'rain' is"),
        ({"rain": ""}, "'rain' is"),
        ({"rain": None}, "'rain' is"),
        ({"at": {"hours": [17, 9]}}, "'at' is"),
        ({"at": {"zone": "UTC"}}, "'at' is"),
        ({"wind": 1}, "unexpected argument 'wind'"),
    ],
)
def test_bfcls_value_rules(change, failure):
    response = called(("sky_forecast", {"city": "NYC", "days": 1, **change}))
    result = score(METRIC, response, BFCL, tools=TOOLS)
    assert result.value == (not failure)
    assert failure in result.steps.get("failure", "")


@pytest.mark.parametrize(
    ("output", "value"),
    [
        (CALL, 1),
        (f"I'll look it up: [{CALL}]", 1),
        (f"```json\n{CALL}\n```", 1),
        (f"好的。<tool_call>\n{CALL}\n</tool_call>", 1),
        (f"<tool_call>{CALL}", 1),
        (CALL.replace("arguments", "parameters"), 1),
        ('{"sky_forecast": {"city": "NYC", "days": 1}}', 1),
        ('{"sky.forecast": {"city": "NYC", "days": 1}}', 1),
        ("[sky.forecast(city='NYC', days=1)]", 1),
        ("Calling:\n```python\nsky.forecast(\n  city='NYC', days=3-2, rain=true\n)\n```", 1),
        ("I would call `sky_forecast(city='NYC', days=1)` here.", 1),
        ("Sure: [sky_forecast(city='NYC', days=1, at={'hours': (9, 17)})]", 1),
        ("sky.forecast('NYC', 1)", 0),
        ("sky.forecast(city='NYC')", 0),
        ("sky.history(city='NYC', days=1)", 0),
        (f"[{CALL}, {CALL}]", 0),
        (f"<tool_call>{CALL}</tool_call><tool_call>{{oops</tool_call>", 0),
        (CALL[:-1], 0),
        ("It will be sunny.", 0),
        ("", 0),
        (Response(tool_calls=[ToolCall("sky_forecast", '{"city": "NYC", "days": ')]), 0),
        (Response(CALL, tool_calls=[ToolCall("other", "{}")]), 0),
    ],
)
def test_ways_to_write_a_call(output, value):
    assert score(METRIC, output, BFCL, tools=TOOLS).value == value


PLAIN = {"name": "查天气", "arguments": {"城市": ["Oslo"], "偏移": "-1.5"}}
OPENAI = {"type": "function", "function": {**PLAIN, "arguments": json.dumps(PLAIN["arguments"])}}


@pytest.mark.parametrize("reference", [PLAIN, [PLAIN], [OPENAI], {"tool_calls": [OPENAI]}])
def test_plain_layouts_hold_one_value_an_argument(reference):
    outputs = [
        called(("查天气", {"偏移": "-1.5", "城市": ["oslo "]})),
        called(("查天气", {"偏移": "-1.5", "城市": "Oslo"})),
        called(("查天气", {"偏移": "15", "城市": ["Oslo"]})),
        called(("查股票", PLAIN["arguments"])),
    ]
    scores = score_all(METRIC, [Item(references=[json.dumps(reference)])] * 4, outputs)
    assert [each.value for each in scores] == [1, 0, 0, 0]


def test_parallel_calls_pair_off_in_any_order():
    reference = json.dumps([{"f": {"x": [1, 2]}}, {"f": {"x": [1]}}])
    outputs = [called(("f", {"x": a}), ("f", {"x": b})) for a, b in [(1, 2), (2, 1), (2, 2)]]
    scores = score_all(METRIC, [Item(references=[reference])] * 3, outputs)
    assert [each.value for each in scores] == [1, 1, 0]


def test_a_required_argument_is_never_optional():
    tools = [{"function": {"name": "f", "parameters": {"required": ["x"]}}}]
    result = score(METRIC, called(("f", {})), '[{"f": {"x": ["", 1]}}]', tools=tools)
    assert result.steps == {"calls": ["{'f': {}}"], "failure": "missing argument 'x'"}


@pytest.mark.parametrize(
    ("output", "value"), [('No tool fits f(x) or {"name": "Li"}.', 1), (CALL, 0), ("", 0)]
)
def test_an_empty_list_expects_no_call(output, value):
    assert score(METRIC, output, "[]", tools=TOOLS).value == value


@pytest.mark.parametrize(
    ("references", "message"),
    [
        ([], "no reference"),
        (["call the tool"], "not valid JSON"),
        (["[1]"], "write the expected calls as"),
        (['{"name": "sky_forecast", "arguments": "{oops"}'], "write the expected calls as"),
        (['{"name": "other"}'], "no such tool"),
    ],
)
def test_rows_that_cannot_be_scored_are_refused(references, message):
    with pytest.raises(InputError, match=message):
        settled(METRIC, [Item(references=references, tools=TOOLS)])


def python_call(name, arguments):
    return f"[{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})]"


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a好'\"\\{}[]()\n", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("k"), inner),
)
quick = settings(derandomize=True, deadline=None, max_examples=80, database=None)


@quick
@given(st.dictionaries(st.sampled_from(["x", "城市"]), VALUES))
def test_every_syntax_reads_back_the_same_call(arguments):
    as_json = json.dumps({"name": "a.b", "arguments": arguments})
    for text in as_json, f"<tool_call>{as_json}</tool_call>", python_call("a.b", arguments):
        assert calls_made(Response(text), {"a.b"}) == [("a.b", arguments)]


@quick
@given(st.lists(st.sampled_from([*"[]{}(),=*`'\n\0", "f(", "x=", '"\\ud800"', "<tool_call>"])))
def test_noise_is_a_storable_zero(fragments):
    result = score(METRIC, "".join(fragments), BFCL)
    assert msgspec.json.decode(msgspec.json.encode(result))["value"] == 0


def pick(allowed, position):
    """One acceptable set of arguments: the first allowed value of each, or the last."""

    def concrete(value):
        if isinstance(value, list):
            return [concrete(inner) for inner in value]
        return pick(value, position) if isinstance(value, dict) else value

    chosen = {name: [v for v in values if v != ""] for name, values in allowed.items()}
    return {name: concrete(values[position]) for name, values in chosen.items() if values}


def test_bfcls_400_ground_truths():
    questions = read_jsonl(published("bfcl/BFCL_v4_simple_python.json"))
    answers = read_jsonl(published("bfcl/possible_answer/BFCL_v4_simple_python.json"))
    items, right, as_text, wrong = [], [], [], []
    for question, answer in zip(questions, answers, strict=True):
        [(name, allowed)] = answer["ground_truth"][0].items()
        tools = [{"type": "function", "function": each} for each in question["function"]]
        items.append(Item(references=[json.dumps(answer["ground_truth"])], tools=tools))
        first = pick(allowed, 0)
        right.append(called((name.replace(".", "_"), first)))
        as_text.append(python_call(name, pick(allowed, -1)))
        wrong.append(called((name, {**first, next(iter(allowed)): "something else"})))
    for outputs, value in (right, 1), (as_text, 1), (wrong, 0):
        assert [each.value for each in score_all(METRIC, items, outputs)] == [value] * 400
