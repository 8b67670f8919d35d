"""Separates a model's reasoning from its answer."""

import re

from scoreyard.core.records import Response

_UNCLOSED = re.compile(r"^[ \t]*<think>", re.MULTILINE)
# Keeps the indentation of code that follows the reasoning.
_GAP = re.compile(r"\A(?:\s*\n| (?! ))")


def split_response(
    text: str | None, reasoning: str | None = None, cut_off: bool = False
) -> Response:
    """Separate a model's reasoning from its answer. Every response is made here, once."""
    answer, thoughts = text or "", [reasoning or ""]
    if not reasoning and "<" not in answer:
        return Response(output=answer, cut_off=cut_off)
    if answer.lstrip().startswith("<thinking>"):
        answer = answer.replace("<thinking>", "<think>").replace("</thinking>", "</think>")
    # Where the server has taken the reasoning out, a tag in the answer is only text.
    if reasoning and reasoning.strip() and not answer.lstrip().startswith(("<think>", "</think>")):
        return Response(output=answer, reasoning=reasoning.strip(), cut_off=cut_off)
    if "</think>" in answer:
        first, *blocks = answer.split("<think>")
        if "</think>" in first:  # The chat template opened the block.
            first, blocks = "", [first, *blocks]
        answer = first.lstrip()
        for block in blocks:
            thought, closed, rest = block.rpartition("</think>")
            if closed:
                thoughts.append(thought)
                answer += rest
            elif block is blocks[-1]:
                answer += "<think>" + block
            else:
                thoughts.append(block)
        answer = _GAP.sub("", answer)
    if "<think>" in answer and (unclosed := _UNCLOSED.search(answer)):
        thoughts.append(answer[unclosed.end() :])
        answer, cut_off = answer[: unclosed.start()].rstrip(), True
    reasoning = "\n".join(filter(None, map(str.strip, thoughts)))
    return Response(output=answer, reasoning=reasoning, cut_off=cut_off)
