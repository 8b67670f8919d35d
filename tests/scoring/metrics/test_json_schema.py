import json
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item, Response
from scoreyard.replies.json_text import json_spans
from scoreyard.scoring.metric import MetricContext
from tests.support import score, score_all, settled

SCHEMA = {"type": "object", "properties": {"年龄": {"type": "number"}}, "required": ["年龄"]}
GOOD, BAD = '{"年龄": 3}', '{"年龄": "3"}'


def metric(**options):
    return {"type": "json_schema", **options}


@pytest.mark.parametrize(
    ("output", "value"),
    [
        (GOOD, 1),
        (f"结果：\n```json\n{GOOD}\n```\n```text\nok\n```", 1),
        (f"As {{asked}}, here it is: {GOOD} [1]", 1),
        (f"Not {BAD} but {GOOD}.", 1),
        ('{"年龄": 3, "note": "```json\\n}```"}', 1),
        (f"Not {GOOD} but {BAD}.", 0),
        (BAD, 0),
        ("", 0),
        ('{"年龄": NaN}', 0),
        ('{"年龄": true}', 0),
        ('{"年龄": 3,}', 0),
        ("{'年龄': 3}", 0),
        (f'{{"cut": {GOOD}, "off', 0),
        (f'{{"broken": oops, "inner": {GOOD}}}', 0),
        (f"[{GOOD}]", 0),
        pytest.param("[" * 100_000, 0, id="deep"),
    ],
)
def test_outputs(output, value):
    assert score(metric(schema=SCHEMA), output).value == value


def test_steps_name_the_place():
    steps = score(metric(schema=SCHEMA), f"So: {BAD}").steps
    assert steps["json"] == BAD
    assert "年龄" in steps["failure"]
    assert "'3' is not of type 'number'" in steps["failure"]


def test_bare_allows_nothing_around():
    outputs = [f" {GOOD}\n", f"```json\n{GOOD}\n```"]
    scores = score_all(metric(schema=SCHEMA, bare=True), [Item()] * 2, outputs)
    assert [each.value for each in scores] == [1, 0]


def test_a_file_is_read_once_and_its_content_is_the_definition(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(SCHEMA), "utf-8-sig")
    bound = settled(metric(schema="s.json"), [Item()], MetricContext(folder=tmp_path))
    assert bound.definition() == settled(metric(schema=SCHEMA), []).definition()


@pytest.mark.parametrize(("options", "column"), [({}, "schema"), ({"column": "格式"}, "格式")])
def test_a_schema_for_each_row(options, column):
    items = [Item(fields={column: each}) for each in (SCHEMA, '{"type": "array"}')]
    assert [each.value for each in score_all(metric(**options), items, [GOOD] * 2)] == [1, 0]


def test_local_references_patterns_and_older_drafts():
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": {"code": {"type": "string", "pattern": "^A"}},
        "items": [{"$ref": "#/definitions/code"}, {"$ref": "#"}],
    }
    outputs = [Response('["A1", ["A2"]]'), Response('["A1", ["B2"]]')]
    assert [each.value for each in score_all(metric(schema=schema), [Item()] * 2, outputs)] == [
        1,
        0,
    ]


def test_a_remote_reference_is_refused_and_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        remote = {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/s.json"}
        with pytest.raises(InputError, match="Nothing is fetched"):
            settled(metric(schema={"properties": {"a": remote}}), [])
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("options", "fields", "message"),
    [
        ({}, {}, "no `schema` option"),
        ({"column": "shema"}, {"schema": {}}, "Did you mean 'schema'"),
        ({}, {"schema": "{oops"}, "not valid JSON"),
        ({}, {"schema": "[]"}, "must be a mapping"),
        ({"schema": {"type": "text"}}, {}, r"invalid at \$.type"),
        ({"schema": {"pattern": "("}}, {}, r"invalid at \$.pattern"),
        ({"schema": {"$ref": "#/$defs/gone"}}, {}, "not inside it"),
        ({"schema": "gone.json"}, {}, "Cannot read"),
        ({"schema": {}, "column": "a"}, {}, "not both"),
    ],
)
def test_unusable_schemas_are_refused(options, fields, message):
    with pytest.raises(InputError, match=message):
        settled(metric(**options), [Item(fields=fields)])


TEXT = st.text('a好"\\{}[]\n', max_size=6)
VALUES = st.recursive(
    st.none() | st.integers() | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner)
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.dictionaries(TEXT, VALUES, max_size=3), st.sampled_from([None, 2]))
def test_any_object_is_found_in_prose(value, indent):
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    assert list(json_spans(f'A 5" [note] says {text} :}}')) == [text]
