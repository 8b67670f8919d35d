import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoreyard.core.messages import ToolCall
from scoreyard.core.records import Response
from scoreyard.replies.tool_calls import calls_made, split_tool_calls

CALL = '{"name": "天气", "arguments": {"city": "北京"}}'
PARSED = ToolCall("天气", '{"city": "北京"}')
TOOLS = {"f", "天气"}
PIECES = (
    CALL,
    '{"name": "Alice"}',
    '{"name": "f"}',
    "<tool_call>",
    "</tool_call>",
    "f(x=1)",
    "\n",
    "So",
)


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        (CALL, [PARSED]),
        (f"```json\n[{CALL}, {CALL}]\n```", [PARSED, PARSED]),
        (f"<tool_call>\n{CALL}\n</tool_call>\n<tool_call>{CALL}", [PARSED, PARSED]),
        (CALL.replace("arguments", "parameters"), [PARSED]),
        ('<tool_call>{"name": "f", "arguments": {x: 1}}</tool_call>', [ToolCall("f", "{x: 1}")]),
        ('{"name": "Ada", "age": 36}', []),
        ('{"name": "Alice"}', []),
        ('{"name": "Alice", "input": "hi"}', []),
        ('{"f": {"sky": "clear"}}', []),
        ('{"name": "f"}', [ToolCall("f", "{}")]),
        (f"{CALL};\n{CALL}", [PARSED, PARSED]),
        (f"<tool_call>{CALL}</tool_call><tool_call>what?</tool_call>", []),
        (f"I could write {CALL}", []),
        ("<tool_call>what?</tool_call>", []),
    ],
)
def test_tool_calls(text, calls):
    assert split_tool_calls(text, TOOLS) == ("" if calls else text, calls)


@given(st.lists(st.sampled_from(PIECES), max_size=6))
def test_a_hosted_reply_makes_the_calls_that_its_text_would(pieces):
    text = "".join(pieces)
    rest, calls = split_tool_calls(text, TOOLS)
    assert calls_made(Response(rest, tool_calls=calls), TOOLS) == calls_made(Response(text), TOOLS)


@pytest.mark.parametrize("layout", ["{}", "<tool_call>{}</tool_call>", "I will call it.\n{}"])
@pytest.mark.parametrize("value", ["use `g(x=1)` here", "[dict(a=1)]"])
def test_python_inside_an_argument_is_no_call(layout, value):
    text = layout.format(json.dumps({"name": "f", "arguments": {"q": value}}))
    rest, calls = split_tool_calls(text, TOOLS)
    for response in (Response(text), Response(rest, tool_calls=calls)):
        assert calls_made(response, TOOLS) == [("f", {"q": value})]
