import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item
from scoreyard.scoring.ifeval.checks import CHECKS
from scoreyard.scoring.ifeval.instruction import read_instructions
from scoreyard.scoring.ifeval.text import count_capital_words, count_sentences
from tests.support import published, read_jsonl, score, score_all, settled

STRICT, LOOSE = {"type": "instructions"}, {"type": "instructions", "loose": True}
IDS = {id_.partition(":")[2]: id_ for id_ in CHECKS}
ENGLISH = "The weather is lovely today and we should all go for a walk."
GERMAN = "Das Wetter ist heute schön und wir sollten spazieren gehen."

# The instruction, its arguments, a response that follows it and one that doesn't.
CASES = [
    ("existence", {"keywords": ["C++", "tea"]}, "Tea and c++", "Tea and C"),
    ("frequency", {"keyword": "go", "relation": "at least", "frequency": 2}, "Go, go", "go"),
    ("forbidden_words", {"forbidden_words": ["rock"]}, "A rocket", "A Rock."),
    ("forbidden_words", {"forbidden_words": ["苹果"]}, "我爱香蕉", "我爱苹果汁"),
    (
        "letter_frequency",
        {"letter": "#", "let_relation": "less than", "let_frequency": 2},
        "#a",
        "#a #b",
    ),
    ("response_language", {"language": "de"}, GERMAN, ENGLISH),
    ("response_language", {"language": "zh-CN"}, "今天天氣很好", "今日は天気がいいですね"),
    ("number_sentences", {"relation": "at least", "num_sentences": 2}, "好。走吧！", "Dr. Li ran."),
    ("number_paragraphs", {"num_paragraphs": 2}, "a\n***\nb\n***", "a\n***\n***\nb"),
    ("number_words", {"relation": "less than", "num_words": 3}, "two words", "it's three"),
    ("number_words", {"relation": "at least", "num_words": 4}, "今天很好", "很好"),
    (
        "nth_paragraph_first_word",
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"},
        'One.\n\n"So, two."',
        "One.\n\nSoon two.",
    ),
    (
        "nth_paragraph_first_word",
        {"num_paragraphs": 1, "nth_paragraph": 1, "first_word": "首先"},
        "首先我们出发",
        "我们首先出发",
    ),
    ("number_placeholders", {"num_placeholders": 2}, "[name] at [place]", "[name] at ["),
    ("postscript", {"postscript_marker": "P.S."}, "Bye\np. s. more", "Bye, pass"),
    ("number_bullet_lists", {"num_bullets": 2}, "* a\n  - b\n**c**", "* a\n* b\n* c"),
    ("constrained_response", {}, "Well. My answer is no.", "No."),
    ("number_highlighted_sections", {"num_highlights": 2}, "*a* and **b**", "*a* and * *"),
    ("multiple_sections", {"section_spliter": "Day", "num_sections": 2}, "Day 1 Day 2", "Day 1"),
    ("json_format", {}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    ("title", {}, "<<Spring>>\nText", "<< >>"),
    ("two_responses", {}, "a\n******\nb", "a\n******\na"),
    ("repeat_prompt", {"prompt_to_repeat": "Say hi."}, "say hi. Hi!", "Hi! Say hi."),
    ("end_checker", {"end_phrase": "Any questions?"}, '"Hi. any questions?"', "Any questions? No"),
    ("quotation", {}, ' "a\nb" ', '"'),
    (
        "capital_word_frequency",
        {"capital_relation": "at least", "capital_frequency": 2},
        "BIG RED bus",
        "WELL-KNOWN Bus",
    ),
    ("english_capital", {}, ENGLISH.upper(), ENGLISH),
    ("english_lowercase", {}, ENGLISH.lower(), GERMAN.lower()),
    ("no_comma", {}, "a b", "a, b"),
    ("no_comma", {}, "你好。", "你好，世界"),
]


def item(name, kwargs):
    return Item(fields={"instruction_id_list": [IDS[name]], "kwargs": [kwargs]})


def test_all_25_instructions_have_a_case():
    assert len({case[0] for case in CASES}) == len(CHECKS) == 25


@pytest.mark.parametrize(("name", "kwargs", "good", "bad"), CASES)
def test_each_instruction(name, kwargs, good, bad):
    scores = score_all(STRICT, [item(name, kwargs)] * 3, [good, bad, " \n"])
    assert [each.value for each in scores] == [1, 0, 0]


@pytest.mark.parametrize(
    ("text", "sentences", "capitals"),
    [
        ("It costs 3.50 at example.com. Really?! Yes", 3, 0),
        ('Mr. J. Smith left the U.S. in May... and said "Go." We went.', 2, 2),
        ("She moved to the U.S. They DON'T mind.", 2, 3),
    ],
)
def test_counting(text, sentences, capitals):
    assert (count_sentences(text), count_capital_words(text)) == (sentences, capitals)


def test_loose_forgives_a_preamble_and_asterisks():
    fields = item("quotation", {}).fields
    reply = 'Sure:\n**"Hello"**'
    assert [score(mode, reply, fields=fields).value for mode in (STRICT, LOOSE)] == [0, 1]


def test_padded_columns_as_text_and_the_instruction_rate():
    ids = [IDS["no_comma"], IDS["number_words"]]
    kwargs = [{"relation": None, "num_words": None}, {"relation": "at least", "num_words": 3.0}]
    fields = {"instruction_id_list": json.dumps(ids), "kwargs": json.dumps(kwargs)}
    result = score(STRICT, "two words", fields=fields)
    assert (result.value, result.counts) == (0, [1, 2])
    assert result.steps["instructions"][1] == {"id": ids[1], "followed": False}
    assert settled(STRICT, []).figures({}, result.counts) == {"instruction_rate": 0.5}
    assert settled(STRICT, []).figures({}, []) == {}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (Item(), "no instructions"),
        (Item(fields={"instruction_id_list": "punctuation:no_commas"}), "Did you mean"),
        (Item(fields={"instruction_id_list": [IDS["title"]], "kwargs": [{}, {}]}), "one mapping"),
        (item("number_words", {"relation": "at least"}), "num_words: Field required"),
        (item("number_words", {"relation": "about", "num_words": 3}), "less than"),
        (item("response_language", {"language": "xx"}), "can't be detected"),
        (item("existence", {"keywords": [" "]}), "at least 1 character"),
    ],
)
def test_rows_that_cannot_be_scored_are_refused(row, message):
    with pytest.raises(InputError, match=message):
        settled(STRICT, [row])


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.text('aB 好.!*"\n<>[]-,', max_size=40))
def test_loose_accepts_whatever_strict_does(text):
    for name, kwargs, *_ in CASES:
        [instruction] = read_instructions(item(name, kwargs))
        assert instruction.followed(text, loose=True) >= instruction.followed(text, loose=False)


@pytest.mark.parametrize(
    ("mode", "totals", "differing"),
    [("strict", (417, 698), [1122, 1129]), ("loose", (431, 714), [])],
)
def test_ifevals_published_verdicts(mode, totals, differing):
    """Rows 1122 and 1129 count `#` and `!`, which the reference scorer swaps for random letters."""
    rows = read_jsonl(published("ifeval/input_data.jsonl"))
    replies = read_jsonl(published("ifeval/input_response_data_gpt4_20231107_145030.jsonl.gz"))
    verdicts = read_jsonl(published(f"ifeval/test_output/eval_results_{mode}.jsonl.gz"))
    labels = {row["prompt"]: row["follow_instruction_list"] for row in verdicts}
    items, outputs = [Item(fields=row) for row in rows], [row["response"] for row in replies]
    scores = score_all(LOOSE if mode == "loose" else STRICT, items, outputs)
    assert (sum(s.value for s in scores), sum(s.counts[0] for s in scores)) == totals
    compared = {
        row["key"]: [step["followed"] for step in s.steps["instructions"]] == labels[row["prompt"]]
        for row, s in zip(rows, scores, strict=True)
        if row["prompt"] in labels
    }
    assert len(compared) == 540
    assert [key for key, agrees in compared.items() if not agrees] == differing
