import pytest

from scoreyard.replies.reasoning import split_response


@pytest.mark.parametrize(
    ("text", "output", "reasoning", "cut_off"),
    [
        ("    return 1\n", "    return 1\n", "", False),
        (None, "", "", False),
        ("<think>a</think>\n\nb", "b", "a", False),
        ("\n<think>a</think> b", "b", "a", False),
        ("<thinking>a</thinking>b", "b", "a", False),
        ("a\n</think>\nb", "b", "a", False),
        ("<think>a</think>\n    return 1", "    return 1", "a", False),
        ("<think>a</think>b<think>c</think>d", "bd", "a\nc", False),
        ("b <think>a</think>", "b ", "a", False),
        ("<think>it says </think> here, so</think>b", "b", "it says </think> here, so", False),
        ("<think>a, but", "", "a, but", True),
        ("b\n<think>or is it", "b", "or is it", True),
        ("Open with the <think> tag.", "Open with the <think> tag.", "", False),
    ],
)
def test_reasoning_is_split_from_the_answer(text, output, reasoning, cut_off):
    response = split_response(text)
    assert (response.output, response.reasoning, response.cut_off) == (output, reasoning, cut_off)


def test_a_tag_is_text_once_the_server_has_taken_the_reasoning_out():
    assert split_response("Close it with </think>.", "hm").output == "Close it with </think>."
