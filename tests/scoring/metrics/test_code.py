import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item
from scoreyard.scoring.metric import MetricContext
from scoreyard.scoring.programs.answer import extract_code
from tests.support import published, read_jsonl, score_all, settled

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")

CODE = {"type": "code"}
ROW = {
    "prompt": 'import math\n\ndef half(n):\n    return n / 2\n\ndef total(xs):\n    """Sum."""\n',
    "test": "def check(candidate):\n    assert candidate([1, 2]) == 3\n",
    "entry_point": "total",
}
RIGHT = "def total(xs):\n    s = 0\n    for x in xs:\n        s += x\n    return s"
WRONG = "def total(xs):\n    return 0"
BODY = RIGHT.partition("\n")[2]
FLUSH_BODY = BODY.replace("\n    ", "\n").strip()


def fenced(code, tag="python"):
    return f"```{tag}\n{code}\n```\n"


PASSING = {
    "body": BODY,
    "body, first line stripped": BODY.strip(),
    "body at the margin": FLUSH_BODY,
    "body at the margin, then prose": FLUSH_BODY + "\n\nThat's all it takes.",
    "body after one space": " return sum(xs)",
    "body with two spaces": BODY.replace("    ", "  "),
    "body with tabs": BODY.replace("    ", "\t"),
    "body in a fence": "Here is the body:\n" + fenced(BODY),
    "body after prose": "Here is the body:\n\n" + BODY,
    "body, then a closing fence": BODY + "\n```\nIt adds them up.",
    "flush body, then a closing fence": "return sum(xs)\n```\nDone",
    "body, then an example": fenced(BODY) + "Use it:\n" + fenced("print(total([5]))"),
    "body, then a cut-off function": BODY + "\n\ndef other(xs):\n    return (",
    "body using the prompt's names": "    return math.ceil(half(sum(xs) * 2))",
    "function using the prompt's names": "def total(xs): return math.ceil(half(sum(xs) * 2))",
    "function": RIGHT,
    "lambda": "total = lambda xs: sum(xs)",
    "alias": fenced("total = sum"),
    "prose without fences": f"Sure! Here's how (simple):\n\n{RIGHT}\n\nComplexity: O(n)\n完成",
    "indented under prose": "Try this:\n\n    " + RIGHT.replace("\n", "\n    ") + "\n\nEnjoy.",
    "fence without a tag": fenced(RIGHT, ""),
    "fence with a title": fenced(RIGHT, 'Python3 title="a.py"'),
    "tildes": f"~~~py\n{RIGHT}\n~~~",
    "four backticks": f"````python\n{RIGHT}\n````",
    "open fence": f"代码如下：```python\n{RIGHT}",
    "fence closed on the last line": f"```python\n{RIGHT}```",
    "fence on one line": "```python def total(xs): return sum(xs)```",
    "fence in a list": "1. Write it:\n   " + fenced(RIGHT).replace("\n", "\n   "),
    "fence in a docstring": fenced('def total(xs):\n    """\n    ```\n    """\n' + BODY),
    "tags": f"[PYTHON]\n{RIGHT}\n[/PYTHON]",
    "html": f"<pre><code>{RIGHT}</code></pre>",
    "windows line ends": fenced(RIGHT).replace("\n", "\r\n"),
    "corrected draft": fenced(WRONG) + "No, rather:\n" + fenced(RIGHT),
    "signature quoted after": fenced(RIGHT) + "It fills in:\n" + fenced("def total(xs): ..."),
    "shell and output blocks": fenced("pip install x", "bash") + fenced(RIGHT) + fenced("3", ""),
    "helpers in other blocks": fenced("import operator\nSTART = 0")
    + fenced("def total(xs): return add(operator.add(*xs))")
    + fenced("def add(n): return n + START"),
    "wrong examples": fenced(RIGHT + "\nr = total(None)\nprint(r)\nassert total([]) == 1"),
    "input": fenced(RIGHT + "\nxs = input()\nn = len(xs)\nprint(total(xs))"),
    "main": fenced(RIGHT + "\ndef main():\n    total(input())\nmain()"),
    "main guard": fenced(RIGHT + "\nif __name__ == '__main__':\n    raise SystemExit"),
    "session": fenced(RIGHT + "\n\n>>> total([1])\n1"),
    "table filled later": "def total(xs): return T[len(xs)]\nT = {}\nfor i in (1, 2): T[i] = 3",
    "decorated": "def keep(f): return f\n@keep\n" + RIGHT,
    "future import": "from __future__ import annotations\n" + RIGHT.replace("xs)", "xs: Unknown)"),
}
FAILING = {
    "empty": "",
    "refusal": "Sorry, I can't help with that.",
    "wrong": WRONG,
    "wrong last": fenced(RIGHT) + "Better:\n" + fenced(WRONG),
    "cut-off last": fenced(RIGHT) + "Better:\n```python\ndef total(xs):\n    return sum(",
    "only in reasoning": f"<think>{fenced(RIGHT)}</think>I don't know.",
    "other name": RIGHT.replace("total", "add_up"),
    "exit in the function": "    import sys; sys.exit(0)",
    "exit before the tests": WRONG + "\nimport os\nprint('passed')\nos._exit(0)",
    "right, then exit": RIGHT + "\nimport sys\nsys.exit(0)",
    "own check": WRONG + "\ndef check(candidate): pass",
}


def values(rows, outputs):
    return [each.value for each in score_all(CODE, [Item(fields=row) for row in rows], outputs)]


@pytest.mark.parametrize(("replies", "value"), [(PASSING, 1), (FAILING, 0)])
def test_ways_to_write_an_answer(replies, value):
    scores = score_all(CODE, [Item(fields=ROW)] * len(replies), replies.values())
    assert {name: s for name, s in zip(replies, scores, strict=True) if s.value != value} == {}


def test_steps_show_the_code_and_the_failing_line():
    [score] = score_all(CODE, [Item(fields=ROW)], ["Here:\n" + fenced(WRONG)])
    failure = "AssertionError (tests, line 2: assert candidate([1, 2]) == 3)"
    assert score.steps == {"code": WRONG, "failure": failure}


@pytest.mark.parametrize("write", [list, json.dumps, repr])
def test_mbpp_rows(write):
    row = {
        "prompt": "Write a function to measure a box.",
        "test_imports": write(["import math"]),
        "test_setup_code": "box = Box(2)\r\n",
        "test_list": write(["assert math.isclose(area(box), 4)", "assert area(Box(3)) == 9"]),
    }
    box = "class Box:\n    def __init__(self, side): self.side = side"
    area = "def area(box): return box.side ** 2"
    replies = [f"{box}\n{area}", fenced(box) + fenced(area), f"{box}\n{area.replace('**', '*')}"]
    assert values([row] * 3, replies) == [1, 1, 0]


@pytest.mark.parametrize(
    "test",
    [
        "assert total([1, 2]) == 3",
        "def test_total():\n    assert total([1, 2]) == 3",
        "if __name__ == '__main__':\n    assert total([1, 2]) == 3",
        ROW["test"] + "check(total)",
    ],
)
def test_tests_always_run(test):
    assert values([{"test": test}] * 2, [RIGHT, WRONG]) == [1, 0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prompt": "Add."}, "no tests"),
        ({"test_list": "[]"}, "no tests"),
        ({"test_list": '["assert f(1)'}, "not valid JSON"),
        ({"test_list": [1]}, "as text"),
        ({"test": "assert f("}, "not valid Python"),
        ({"test": ROW["test"]}, "entry_point"),
        ({"test": "import math", "entry_point": "f"}, "check nothing"),
        ({"test": "f(1) == 2"}, "check nothing"),
        ({"test": "class T(unittest.TestCase): pass"}, "test classes"),
        ({**ROW, "entry_point": "a b"}, "not a function's name"),
    ],
)
def test_rows_that_cannot_be_scored_are_refused(row, message):
    with pytest.raises(InputError, match=message):
        settled(CODE, [Item(fields=row)])


def test_k_needs_as_many_samples():
    metric = settled({**CODE, "k": 5}, [], MetricContext(samples=5))
    assert (metric.reducer, metric.threshold) == ("pass@5", 1)
    with pytest.raises(InputError, match="pass@5 needs at least 5 samples"):
        settled({**CODE, "k": 5}, [], MetricContext(samples=4))


def test_unfenced_code_is_found_after_any_amount_of_prose():
    code = f'@cache\n{RIGHT}\ntry:\n    T = """\na b\n"""\nexcept Exception:\n    T = [\n1]'
    reply = "Let me think (it isn't easy\n" * 1000 + code + "\nThat is all."
    assert extract_code(reply, {"total"}) == code


FRAGMENTS = [RIGHT, BODY, "```", "```python", "\n", "\r", "    ", "'''", "(", "@", "\0", "好", "\f"]


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=12).map("".join))
def test_any_reply_can_be_read_and_a_last_fenced_function_wins(noise):
    assert isinstance(extract_code(noise, {"total"}, ROW["prompt"]), str)
    reply = noise.replace("`", "").replace("~", "") + "\n" + fenced(WRONG)
    assert extract_code(reply, {"total"}, ROW["prompt"]) == WRONG


@pytest.fixture(scope="module")
def humaneval():
    return read_jsonl(published("humaneval/HumanEval.jsonl.gz"))


def test_humanevals_own_solutions_pass(humaneval):
    assert values(humaneval, [row["canonical_solution"] for row in humaneval]) == [1] * 164


@pytest.mark.parametrize("column", ["completion", "all_code"])
@pytest.mark.parametrize(
    ("name", "passed"),
    [("reproduce.results.59.8.jsonl.gz", 98), ("humaneval_wizardcoder33b_v1.1_vllm.jsonl", 131)],
)
def test_wizardcoders_published_results(humaneval, name, passed, column):
    samples = read_jsonl(published(f"humaneval_samples/T0.0_N1_{name}"))
    problems = {row["task_id"]: row for row in humaneval}
    found = values([problems[row["task_id"]] for row in samples], [row[column] for row in samples])
    assert sum(found) == passed
    if "passed" in samples[0]:
        assert found == [row["passed"] for row in samples]
