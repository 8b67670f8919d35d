"""Columns become the parts of an item."""

import json

import pytest

from tests.data.support import as_csv, items_of, refusal, write, write_xlsx
from tests.support import turns_of, write_jsonl


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


@pytest.fixture
def saved(tmp_path):
    return lambda *rows: write_jsonl(tmp_path / "a.jsonl", rows)


@pytest.mark.parametrize(
    "names",
    [
        "Prompt Completion Output Category",
        "question answer response subject",
        "input target prediction category",
        "问题 答案 输出 类别",
        "題目 標準答案 模型回答 分類",
        "*问题（必填） 参考答案(选填)： predict 类别*",
        "问题（Prompt） Answer/答案 输出Output 类别(category)",
        "query Ground-Truth Model_Output CATEGORY",
    ],
)
def test_usual_names(saved, names):
    [item] = items_of(saved(dict(zip(names.split(), "pcok", strict=True))))
    assert (item.prompt, item.references, item.output, item.category) == ("p", ["c"], "o", "k")
    assert item.messages is None


def test_blank_and_missing_cells(saved):
    blank, missing = items_of(saved({"prompt": 1, "answer": " ", "output": None}, {"prompt": "q"}))
    assert (blank.prompt, blank.references, blank.output) == ("1", [], "")
    assert missing.output is None


def test_outputs_need_no_prompt(saved):
    [item] = items_of(saved({"output": "o", "answer": ["a", "", "b", 3]}))
    assert (item.prompt, item.output, item.references) == ("", "o", ["a", "b", "3"])


def test_an_output_may_be_a_chat_message(saved):
    [item] = items_of(saved({"prompt": "q", "output": assistant("a")}))
    assert item.output == "a"


def test_two_candidates_need_a_choice(saved):
    path = saved({"question": "q", "answer": "a", "ground_truth": "g"})
    assert "`columns: {completion: answer}`" in refusal(path)
    [item] = items_of(path, columns={"completion": "Ground Truth", "output": "answer"})
    assert (item.completion, item.output) == ("g", "a")
    assert "Did you mean 'answer'?" in refusal(path, columns={"completion": "answr"})


def test_a_column_plays_one_role(saved):
    path = saved({"instruction": "Add.", "input": "1 and 2", "output": "3"})
    [item] = items_of(path, columns={"completion": "output"})
    assert (item.prompt, item.completion, item.output) == ("Add.\n\n1 and 2", "3", None)


def test_an_export_reads_back(tmp_path):
    names = "model dataset index sample prompt references output category answer"
    header = names.split()
    start = ["m", "d", 0, 0, "p", '["c", "d"]']

    def exported_book(other):
        def edit(book, _):
            book.add_worksheet(other).write_column("B1", ["Output", "x"])

        return write_xlsx(tmp_path / "a.xlsx", [header, [*start, "- o", "k", "x"]], edit=edit)

    guarded = write(tmp_path / "a.csv", as_csv([header, [*start, "'- o", "k", "x"]]), "utf-8-sig")
    for [item] in (items_of(guarded), items_of(exported_book("Summary"))):
        assert (item.prompt, item.references, item.output) == ("p", ["c", "d"], "- o")
    assert "cut to fit" in refusal(exported_book("Long text"))


def test_a_template_uses_any_column_and_expands_once(tmp_path):
    path = write(tmp_path / "a.csv", "表\n原文,语言\n${语言},英语\n")
    assert items_of(path, prompt="译成${语言}：${原文}")[0].prompt == "译成英语：${语言}"
    assert "line 3: the template uses ${x}" in refusal(path, prompt="${x}")
    assert "Found: 原文, 语言" in refusal(path)


def test_conversations_go_whole(saved, tmp_path):
    talk = [{"role": "system", "content": "s"}, user("a"), assistant("b"), user("c")]
    rows = [{"messages": talk, "ref_answer": "d"}, {"messages": [*talk, assistant("d")]}]
    flat = write(tmp_path / "a.csv", as_csv([["messages", "ref_answer"], [json.dumps(talk), "d"]]))
    for item in [*items_of(saved(*rows)), *items_of(flat)]:
        assert (turns_of(item), item.prompt, item.references) == (talk, "c", ["d"])


def test_one_conversation_in_a_json_file_is_one_row(tmp_path):
    path = write(tmp_path / "a.json", json.dumps({"messages": [user("a"), assistant("b")]}))
    assert [item.completion for item in items_of(path)] == ["b"]


def test_history_before_a_question(saved):
    history = [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]
    [item] = items_of(saved({"conversations": history, "question": "c"}))
    assert (turns_of(item), item.references) == ([user("a"), assistant("b"), user("c")], [])


@pytest.mark.parametrize(
    ("messages", "message"),
    [
        ("hello", "must be a JSON list"),
        ([{"role": "usr", "content": "a"}], "has the role 'usr'"),
        ([{"role": "user"}], "has no content"),
        ([assistant("a")], "must end with a user's turn"),
        ([user([{"type": "image_url"}])], "not text"),
    ],
)
def test_broken_conversations(saved, messages, message):
    assert message in refusal(saved({"messages": messages}))


def test_a_system_column(saved):
    given, blank = items_of(saved({"system": "s", "prompt": "q"}, {"system": "", "prompt": "q"}))
    assert turns_of(given) == [{"role": "system", "content": "s"}, user("q")]
    assert blank.messages is None


def test_turns_are_scored_against_the_last_reference(saved):
    [item] = items_of(saved({"turns": ["a", "b"], "reference": ["1", "2"], "group": 7}))
    assert (item.prompt, item.followups, item.references, item.group) == ("a", ["b"], ["2"], "7")


@pytest.mark.parametrize(
    "options",
    [
        {"A": "Rome", "B": "Paris", "C": ""},
        {"选项A": "Rome", "选项B": "Paris"},
        {"choices": ["Rome", "Paris"]},
        {"options": ["A. Rome", "B. Paris"]},
        {"options": {"B": "Paris", "A": "Rome"}},
        {"choices": {"text": ["Rome", "Paris"], "label": ["A", "B"]}},
        {"options": '["Rome", "Paris"]'},
        {"options": "['Rome', 'Paris']"},
        {"选项": "A、Rome\nB、Paris"},
        {"选项": "A.Rome B.Paris"},
    ],
)
@pytest.mark.parametrize("answer", ["B", "Paris"])
def test_options_are_shown(saved, options, answer):
    [item] = items_of(saved({"question": "France?", **options, "answer": answer}))
    assert (item.prompt, item.options, item.references) == ("France?", ["Rome", "Paris"], ["B"])
    assert item.messages[0].content.startswith("France?\nA. Rome\nB. Paris\n")


def test_options_are_shown_once(saved):
    path = saved({"question": "Which?", "choices": ["x", "y"], "answer": ["B", "A"]})
    [item] = items_of(path, prompt="${prompt}\n${options}")
    assert (item.prompt, item.messages, item.references) == ("Which?\nA. x\nB. y", None, ["AB"])


def test_variables_are_not_options(saved):
    assert items_of(saved({"prompt": "a + b?", "a": 1, "b": 2, "answer": 3}))[0].options == []


@pytest.mark.parametrize(
    ("options", "answers", "declared", "letters"),
    [
        ("xyz", [1, 0], None, "BA"),
        ("xyz", [1, 3], None, "AC"),
        ("579", [7, 9], None, "BC"),
        ("xyz", [1, 2], None, None),
        ("xyz", [0, 3], None, None),
        ("321", [1, 3], None, None),
        ("321", [1, 3], "text", "CA"),
        ("xyz", [1, 2], "from_0", "BC"),
        ("xyz", [1, 2], "from_1", "AB"),
        ("xyz", [1, 3], "from_0", None),
    ],
)
def test_numeric_answers(saved, options, answers, declared, letters):
    path = saved(*({"question": "q", "choices": list(options), "answer": n} for n in answers))
    if letters is None:
        assert "answer_numbers" in refusal(path, answer_numbers=declared)
    else:
        assert [item.completion for item in items_of(path, answer_numbers=declared)] == list(
            letters
        )


def test_tools_take_the_openai_layout(saved):
    given = {"type": {"type": "tuple", "items": {"type": "float"}}, "x": {"type": "any"}}
    sent = {"type": {"type": "array", "items": {"type": "number"}}, "x": {}}
    tool = {"name": "math.area", "parameters": {"type": "dict", "properties": given}}
    calls = [{"math.area": {"x": [1]}}]
    row = {"question": [[user("q")]], "function": [tool]}
    called, idle = items_of(saved({**row, "ground_truth": calls}, {**row, "ground_truth": []}))
    function = {"name": "math_area", "parameters": {"type": "object", "properties": sent}}
    assert called.tools == [{"type": "function", "function": function}]
    assert (called.prompt, json.loads(called.completion), idle.references) == ("q", calls, ["[]"])
    assert "two tools" in refusal(
        saved({"prompt": "q", "tools": [{"name": "a.b"}, {"name": "a b"}]})
    )
