"""What the rule metrics do with their options, their references and awkward text."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU, CHRF

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item
from scoreyard.scoring.metric import MetricContext
from scoreyard.scoring.metrics.chrf import Chrf
from tests.support import score, score_all, settled

PASS_OR_FAIL = ["match", "regex", "choice", "number", "math"]
SIMILARITY = ["rouge_1", "rouge_2", "rouge_l", "bleu", "chrf", "f1", "fuzzy"]
SCRIPTS = ["ok", "The cat sat.", "好", "北京 2008", "ありがとう", "ฝนตก", "नमस्ते", "Привет", "مرحبا"]
SCRIPTS += ["안녕", "👍", "?!", "a", "Ça va"]

quickly = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def texts(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=16).map("".join)


def value(options, output, /, *references, **fields):
    return score_all(options, [Item(references=list(references), **fields)], [output])[0].value


@pytest.mark.parametrize("kind", PASS_OR_FAIL + SIMILARITY)
def test_what_every_rule_does(kind):
    right, other = ("12", "34") if kind in ("number", "math") else ("B", "C")
    assert value({"type": kind}, right, other, right) == 1
    assert value({"type": kind}, "", right) == 0
    assert value({"type": kind, "reference": right}, right) == 1
    both = {"type": kind, "output": "${mine}", "reference": "${gold}"}
    assert value(both, "", fields={"mine": right, "gold": [other, right]}) == 1
    metric = settled({"type": kind}, [Item(references=[right])])
    assert metric.threshold == (1 if kind in PASS_OR_FAIL else None)
    with pytest.raises(InputError, match="no reference"):
        settled({"type": kind}, [Item()])


@pytest.mark.parametrize(
    ("options", "reference", "message"),
    [
        ({"type": "match", "output": "${outptu}"}, "x", "Did you mean 'output'"),
        ({"type": "match", "output": "{{ outptu }}"}, "x", "undefined"),
        ({"type": "match", "reference": "${gold}"}, "x", "not a column"),
        ({"type": "match", "reference": "${blank}"}, "x", "is empty"),
        ({"type": "match", "reference": " "}, "x", "is blank"),
        ({"type": "match", "extract": "("}, "x", "not a regular expression"),
        ({"type": "match"}, "\u200b", "invisible"),
        ({"type": "rouge_l", "threshold": 40}, "x", "less than or equal to 1"),
        ({"type": "regex"}, "[", "not a regular expression"),
        ({"type": "regex", "pattern": "^${blank}"}, "x", "is empty"),
        ({"type": "regex", "pattern": "a", "reference": "b"}, "x", "not both"),
        ({"type": "number"}, "many", "no single number"),
        ({"type": "number"}, "2024-03-05", "no single number"),
        ({"type": "number"}, "3 or 4", "no single number"),
        ({"type": "number"}, "\\sqrt{2}", "no single number"),
        ({"type": "math"}, "$$", "no answer"),
        ({"type": "choice"}, "Paris", "none of the options"),
        ({"type": "choice"}, "2", "none of the options"),
        ({"type": "choice"}, "bad", "none of the options"),
        ({"type": "choice", "options": ["A", "B"]}, "C", "none of the options"),
        ({"type": "cosine", "model": "embd"}, "x", "neither a hub id"),
    ],
)
def test_faults_are_found_before_the_run(options, reference, message):
    with pytest.raises(InputError, match=message):
        settled(options, [Item(references=[reference], fields={"blank": ""})])


def test_not_equals_differs_from_every_reference_and_needs_an_answer():
    options = {"type": "match", "op": "not_equals"}
    assert [value(options, output, "a", "b") for output in ("c", "B", " ")] == [1, 0, 0]


def test_case_can_count():
    assert value({"type": "match", "ignore_case": False}, "paris", "Paris") == 0


def test_the_sides_can_be_swapped_and_an_empty_output_still_fails():
    options = {"type": "match", "op": "contains", "output": "${completion}"}
    options["reference"] = "${output}"
    assert [value(options, output, "New York") for output in ("york", "")] == [1, 0]


def test_a_template_is_filled_with_each_reference():
    assert value({"type": "match", "reference": "<${completion}>"}, "<b>", "a", "b") == 1


def test_an_output_is_never_expanded():
    assert value({"type": "match", "output": "${output} "}, "${completion}", "Paris") == 0


def test_a_template_that_fails_on_one_output_leaves_it_unscored():
    options = {"type": "match", "output": "{{ output.split('|')[1] }}"}
    assert [value(options, output, "b") for output in ("a|b", "b")] == [1, None]


def test_a_raised_digit_is_a_power():
    assert [value({"type": "match"}, "10²", each) for each in ("102", "10^2")] == [0, 1]


def test_extract_takes_the_last_match_and_records_it():
    options = {"type": "match", "extract": r"city=(\w+)"}
    result = score(options, "city=Lyon, no: city=Paris", "paris")
    assert (result.value, result.steps) == (1, {"answer": "Paris"})
    assert value(options, "Paris", "Paris") == 0


@pytest.mark.parametrize(
    ("output", "passes"),
    [("B.", 1), ("(B) 12/25/1937.", 1), ("**(B)**", 1), ("(C)", 0), ("(B) or (C)", 0)],
)
def test_a_stated_label_matches_however_it_is_written(output, passes):
    assert value({"type": "match", "extract": "answer"}, f"The answer is {output}", "(B)") == passes


def test_a_long_tagged_answer_is_judged_whole():
    essay = "word " * 1000
    assert value({"type": "fuzzy", "extract": "answer"}, f"<answer>{essay}</answer>", essay) == 1


def test_regex():
    phone = {"type": "regex", "pattern": r"1\d{10}"}
    assert score(phone, "电话13800138000。").steps == {"match": "13800138000"}
    assert value({**phone, "op": "equals"}, "电话13800138000") == 0
    assert value({**phone, "op": "equals"}, "13800138000\n") == 1
    assert value({**phone, "op": "not_contains"}, "无可奉告") == 1
    assert value({"type": "regex", "ignore_case": True}, "GREY", "gr[ae]y") == 1


def test_a_column_in_a_pattern_is_literal():
    options = {"type": "regex", "pattern": r"\b${completion}\b"}
    assert [value(options, output, "3.14") for output in ("pi is 3.14", "3x14")] == [1, 0]


def test_a_runaway_pattern_leaves_the_item_unscored(monkeypatch):
    monkeypatch.setattr("scoreyard.scoring.text.patterns.TIMEOUT_SECONDS", 0.05)
    result = score({"type": "regex", "pattern": "^(a|aa)+$"}, "a" * 80 + "!")
    assert result.value is None
    assert "took over" in result.error


@pytest.mark.parametrize("reference", ["B", "b", "(B)", "Ｂ", "B.", "B. Paris", "paris", "答案：B"])
def test_choice_references(reference):
    assert value({"type": "choice"}, "B", reference, options=["Lyon", "Paris", "Nice"]) == 1


@pytest.mark.parametrize("reference", ["A,C", "AC", "A、C", "C, A", "a,c", '["A", "C"]', "A;C"])
def test_several_right_options_must_all_be_chosen(reference):
    outputs = ["答案：AC", "答案：A", "答案：ABC"]
    assert [value({"type": "choice"}, output, reference) for output in outputs] == [1, 0, 0]


def test_a_letter_is_a_label_before_it_is_a_text():
    blood = ["B", "A", "AB", "O"]
    assert value({"type": "choice"}, "A", "A", options=blood) == 1
    assert value({"type": "choice"}, "B", "A", options=blood) == 0
    assert value({"type": "choice"}, "C", "AB", options=blood) == 1


def test_the_letters_are_worked_out_from_all_references():
    items = [Item(references=["A"]), Item(references=["F"])]
    scores = score_all({"type": "choice"}, items, ["Answer: E", "Answer: F"])
    assert [score.steps["answer"] for score in scores] == ["E", "F"]


@pytest.mark.parametrize(
    ("output", "answer"),
    [("不同意", "不同意"), ("我同意。", "同意"), ("答案：不同意", "不同意"), ("A", None)],
)
def test_options_may_be_words(output, answer):
    options = {"type": "choice", "options": ["同意", "不同意"]}
    assert score(options, output, "同意").steps["answer"] == answer


@pytest.mark.parametrize(
    ("output", "reference", "passes"),
    [
        ("25%", "25", 1),
        ("25%", "0.25", 1),
        ("0.25", "25%", 1),
        ("0.25%", "25%", 0),
        ("0.33", "1/3", 0),
        ("So it is 10/3 ≈ 3.33.", "3.33", 1),
        ("So it is 10/3 ≈ 3.33.", "10/3", 1),
        ("30000", "3万", 1),
        ("9007199254740993", "9007199254740992", 0),
    ],
)
def test_numbers_are_compared_exactly(output, reference, passes):
    assert value({"type": "number"}, output, reference) == passes


def test_tolerance_is_a_share_of_the_reference():
    options = {"type": "number", "tolerance": 0.01}
    assert [value(options, output, "-200") for output in ("-202", "-202.1")] == [1, 0]


@pytest.mark.parametrize("kind", SIMILARITY)
def test_identical_text_scores_one_alone_and_in_a_mixed_dataset(kind):
    assert [value({"type": kind}, text, text) for text in SCRIPTS] == [1] * len(SCRIPTS)
    items = [Item(references=[text]) for text in SCRIPTS]
    assert {score.value for score in score_all({"type": kind}, items, SCRIPTS)} == {1}


@pytest.mark.parametrize("kind", SIMILARITY)
@pytest.mark.parametrize(("output", "reference"), [("👍", "👎"), ("да", "нет"), ("!", "?")])
def test_unrelated_text_scores_zero(kind, output, reference):
    assert value({"type": kind}, output, reference) == 0


def test_one_chinese_reference_among_english_ones_is_still_read():
    items = [Item(references=["a cat"])] * 200 + [Item(references=["北京 2008"])]
    assert score_all({"type": "rouge_1"}, items, ["上海 2008"] * 201)[-1].value == 1 / 3


def test_f1_normalises_as_squad_does():
    assert value({"type": "f1"}, "The U.S. Army!", "an US army") == 1
    assert value({"type": "f1"}, "维生素A", "维生素B") == 0.75


@quickly
@given(*[texts("cat ", "Dog", " ", "'s ", "3.5", "-", "é", "_", "\n", "İ")] * 2)
def test_rouge_equals_rouge_score(output, reference):
    reference = f"the cat {reference}"
    for name, expected in (
        RougeScorer(["rouge1", "rouge2", "rougeL"]).score(reference, output).items()
    ):
        options = {"type": f"rouge_{name[-1].lower()}", "tokenizer": "english"}
        assert value(options, output, reference) == pytest.approx(expected.fmeasure)


@pytest.mark.parametrize("tokenizer", ["13a", "zh", "char", None])
@quickly
@given(st.lists(texts(*"ab 1.,-\n\t(中文，“", "&amp;", "<skipped>"), min_size=2, max_size=3))
def test_bleu_and_chrf_equal_sacrebleu(tokenizer, sides):
    output, references = sides[0], [f"{each}a" for each in sides[1:]]
    options = {"type": "bleu", "tokenizer": tokenizer} if tokenizer else {"type": "chrf"}
    theirs = BLEU(tokenize=tokenizer, effective_order=True) if tokenizer else CHRF()
    expected = theirs.sentence_score(output, references).score / 100
    assert value(options, output, *references) == pytest.approx(expected)


@pytest.mark.parametrize("letters", ["ab", "ab c", "\0\1a\uffff\U0010ffff😀中", "的了是在不"])
def test_chrf_counts_repeated_ngrams_as_sacrebleu_does(letters):
    rng, theirs = random.Random(letters), CHRF()
    for _ in range(300):
        sizes = rng.choices([0, 1, 2, 5, 6, 7, 40, 400], k=2)
        output, reference = ("".join(rng.choices(letters, k=size)) for size in sizes)
        [expected] = theirs._extract_corpus_statistics([output], [[reference]])
        assert Chrf().compare(output, [reference], Item()).counts == expected


@pytest.mark.parametrize(
    ("kind", "theirs", "references"),
    [
        ("bleu", BLEU(), ["The ferry leaves at noon, daily.", "We met in the old town 北."]),
        ("bleu", BLEU(tokenize="zh"), ["今天下午图书馆提前关门。", "The ferry leaves at noon."]),
        ("bleu", BLEU(tokenize="char"), ["今日はとてもいい天気ですね", "ฝนตกหนักมาก"]),
        ("chrf", CHRF(), ["The ferry leaves at noon.", "今天下午"]),
    ],
)
def test_corpus_figure_and_signature(kind, theirs, references):
    items, outputs = (
        [Item(references=[each]) for each in references],
        [each[2:] for each in references],
    )
    scores = score_all({"type": kind}, items, outputs)
    counts = [sum(column) for column in zip(*(score.counts for score in scores), strict=True)]
    assert settled({"type": kind}, items).figures({}, counts) == {
        "corpus": pytest.approx(theirs.corpus_score(outputs, [references]).score),
        "signature": str(theirs.get_signature()),
    }


class Embedder:
    vectors = {"east": [2, 0], "northeast": [3, 4], "west": [-1, 0], "nowhere": [0, 0]}

    async def embed(self, texts):
        return [self.vectors[text] for text in texts]


def test_cosine():
    options, outputs = {"type": "cosine", "model": "m"}, [*Embedder.vectors, ""]
    items, setting = [Item(references=["east"])] * len(outputs), MetricContext(judges=["m"])
    scores = score_all(options, items, outputs, setting, judges={"m": Embedder()})
    assert [score.value for score in scores] == [1, 0.6, 0, None, 0]
    assert settled(options, items, setting).embedder_names() == ["m"]


@pytest.mark.parametrize(
    ("output", "answer"),
    [("2 + 2 = 4", "B"), ("The answer is 0.5.", "C"), ("Step 2 needs more data.", None)],
)
def test_options_may_be_numbers(output, answer):
    item = Item(references=["A"], options=["2", "4", "1/2", "12"])
    assert score_all({"type": "choice"}, [item], [output])[0].steps["answer"] == answer
