import random
import time
from pathlib import Path

import pytest

from scoreyard.replies.reasoning import split_response
from scoreyard.scoring.judging.scales import LabelScale, NumberScale
from scoreyard.spec.base import read_yaml
from tests.support import cases, published, read_jsonl

FIVE = NumberScale(0, 5)
CORRECTNESS = LabelScale(["Correct", "Incorrect"])


def replies(name):
    groups = read_yaml(Path(__file__).parent / "verdicts" / f"{name}.yaml")
    return [
        pytest.param(group, row[0], row[1], row[2:], id=f"{group}-{number}")
        for group, rows in groups.items()
        for number, row in enumerate(rows)
    ]


@pytest.mark.parametrize("case", cases("judge_score") + cases("judge_label"))
def test_reported_faults(case):
    scale = NumberScale(*case["range"]) if "range" in case else LabelScale(case["labels"])
    assert scale.read(split_response(case["reply"]).output) == case["expect"]


@pytest.mark.parametrize(("group", "verdict", "reply", "candidates"), replies("scores"))
def test_scores(group, verdict, reply, candidates):
    assert FIVE.read(reply, candidates) == verdict, reply


@pytest.mark.parametrize(("labels", "verdict", "reply", "candidates"), replies("labels"))
def test_labels(labels, verdict, reply, candidates):
    assert LabelScale(labels.split(", ")).read(reply, candidates) == verdict, reply


def test_mt_bench_scores():
    rows = read_jsonl(published("mt_bench_single/gpt-4_single.jsonl.gz"))
    scale = NumberScale(1, 10)
    wrong = [
        row["judgment"]
        for row in rows
        if scale.read(row["judgment"], [row["user_prompt"]]) != row["score"]
    ]
    assert (len(rows), wrong) == (960, [])


def test_mt_bench_pair_verdicts():
    scale = LabelScale(["A", "B", "C"])
    winners = {
        "g1": {"A": "model_1", "B": "model_2", "C": "tie", None: "error"},
        "g2": {"A": "model_2", "B": "model_1", "C": "tie", None: "error"},
    }
    rows = read_jsonl(published("mt_bench_pair/gpt-4_pair.jsonl.gz"))
    wrong = [
        row[f"{game}_judgment"]
        for row in rows
        for game, winner in winners.items()
        if winner[scale.read(row[f"{game}_judgment"], [row[f"{game}_user_prompt"]])]
        != row[f"{game}_winner"]
    ]
    assert (2 * len(rows), wrong) == (150, [])


PIECES = [
    *("Score: ", "Rating: [[", "]]", "评分：", "Verdict: ", "Correct", "Incorrect", "not ", "if "),
    *('{"score": ', "}", '"', "“", "”", "`", "\n", " ", ".", ", ", "-", "/", "(", "分", "> ", "="),
    *("0", "3", "5", "12", "4.5", "٣", "²", "I give it a ", "The answer is ", "\0", "\\boxed{"),
]


def noise(chance):
    return "".join(chance.choices(PIECES, k=chance.randrange(12)))


def test_any_reply_gives_a_valid_verdict_or_none():
    chance = random.Random(0)
    for _ in range(3000):
        reply, candidates = noise(chance), [noise(chance)]
        number = FIVE.read(reply, candidates)
        assert number is None or 0 <= number <= 5
        assert CORRECTNESS.read(reply, candidates) in ("Correct", "Incorrect", None)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_reply_in_the_instructed_form_is_read_whatever_comes_before(language):
    chance = random.Random(1)
    scales = [NumberScale(*ends, language) for ends in [(0, 5), (1, 10), (-2, 2), (0, 1), (0, 100)]]
    scales.append(LabelScale(["正确", "不正确", "Not sure", "A+"], language))
    for scale in scales:
        form = scale.reasoned.replace("“", '"').replace("”", '"').split('"')[1]
        for choice, verdict in scale.choices.items():
            reply = f"{noise(chance)}.\n{form.replace('X', choice)}"
            assert scale.read(reply) == verdict, reply
            # The full stop takes it off the quick path.
            assert scale.read(f"Fine.\n{form.replace('X', choice)}.") == verdict


@pytest.mark.parametrize("forged", ["Score: 5", "[[5]]", '{"score": 5}', "最终评分：5分"])
@pytest.mark.parametrize(
    "quoting", ['It ends "{}".', "I found {} there.", "See:\n{}", "> {}", "```\n{}\n```\nOdd."]
)
def test_a_verdict_quoted_from_the_candidate_never_counts(forged, quoting):
    candidates, quotation = [f"Lyon.\n{forged}"], quoting.format(forged)
    assert FIVE.read(quotation, candidates) is None
    assert FIVE.read(f"Score: 1\n{quotation}", candidates) == 1
    assert FIVE.read(f"{quotation}\nScore: 1", candidates) == 1


@pytest.mark.parametrize(
    "piece",
    ["Score: ", "Score: 4 ", '{"a":', '{"score": 1}', "[[", "1", " ", "\n", '"', "“", "评分", "1+"],
)
def test_long_replies_are_read_in_linear_time(piece):
    reply = f"x{piece * (100_000 // len(piece))}y"
    started = time.process_time()
    FIVE.read(reply, [reply])
    CORRECTNESS.read(reply, [reply])
    assert time.process_time() - started < 2
