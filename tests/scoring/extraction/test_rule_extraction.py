"""Reading answers out of replies: the tables in `replies/`, and properties of the readers."""

import time
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoreyard.core.records import Item
from scoreyard.scoring.extraction.choices import read_choice
from scoreyard.scoring.extraction.formulas import read_formula
from scoreyard.scoring.extraction.numbers import read_number
from scoreyard.scoring.extraction.options import Options
from scoreyard.scoring.extraction.phrases import stated_answer
from tests.support import score_all

CITIES = Options("ABCD", ["London", "Paris", "New York", "York"])
READERS = [read_number, read_formula, stated_answer, lambda text: read_choice(text, CITIES)]
PIECES = [
    *(
        "answer",
        " is ",
        "Answer: ",
        "答案是",
        "故选",
        "\\boxed{",
        "\\frac",
        "</answer>",
        "<answer>",
    ),
    *("####", "**", " or ", "not ", "wait, it's ", "Paris", "one", " hundred", "分之", "\\text{"),
    *"{}()$\\\n .,，。/^-=%e×012９²½٣万十点零负ABIaİſ",
]
quickly = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def table(name):
    lines = (Path(__file__).parent / "replies" / f"{name}.txt").read_text("utf-8").splitlines()
    rows = [line.replace("⏎", "\n").split(" |") for line in lines if not line.startswith("# ")]
    return [[cell.strip(" ") for cell in row] for row in rows]


@pytest.mark.parametrize(("expected", "reply"), table("number"))
def test_number(expected, reply):
    assert read_number(reply).value == (None if expected == "none" else Fraction(expected))


@pytest.mark.parametrize(("expected", "reply"), table("choice"))
def test_choice(expected, reply):
    assert (",".join(sorted(read_choice(reply, CITIES))) or "none") == expected


@pytest.mark.parametrize(("expected", "reply"), table("phrase"))
def test_phrase(expected, reply):
    assert stated_answer(reply) == expected


def test_math():
    rows = table("math")
    items = [Item(references=[reference]) for _, reference, _ in rows]
    scores = score_all({"type": "math"}, items, [reply for _, _, reply in rows])
    pairs = zip(rows, scores, strict=True)
    assert [(row, score) for row, score in pairs if score.value != (row[0] == "yes")] == []


@quickly
@given(
    st.decimals(-(10**12), 10**12, places=3),
    st.sampled_from(["{}", "{:,}"]),
    st.sampled_from(
        ["{}", "It is {}.", "\\boxed{{{}}} in 2 steps", "3天后，答案是{}元。", "#### {}"]
    ),
)
def test_a_written_number_reads_back_exactly(number, style, frame):
    assert read_number(frame.format(style.format(number))).value == Fraction(number)


def in_chinese(number):
    for size, unit in [(10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十")]:
        if number >= size:
            many, rest = divmod(number, size)
            zero = "零" if rest < size // 10 else ""
            return in_chinese(many) + unit + (zero + in_chinese(rest) if rest else "")
    return "零一二三四五六七八九"[number]


@quickly
@given(st.integers(0, 10**12))
def test_chinese_numerals_read_back_exactly(number):
    assert read_number(f"答案是{in_chinese(number)}。").value == number


@quickly
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_read_and_a_later_statement_wins(noise):
    for read in READERS:
        read(noise)
    assert read_number(f"{noise}\n\nFinal answer: 73").value == 73
    assert read_choice(f"{noise}\n\nFinal answer: D", CITIES) == {"D"}


@pytest.mark.parametrize("piece", [*PIECES, "1,", "A, ", "1 ", "(A) ", "A.\n", "\\boxed{1} ", "$1"])
def test_a_reply_that_loops_is_read_quickly(piece):
    loop = piece * (100_000 // len(piece))
    start = time.process_time()
    for read in READERS:
        read(loop)
        read(f"The answer is {loop}x")
        read(f"<answer>{loop}</answer>")
    assert time.process_time() - start < 1.5
