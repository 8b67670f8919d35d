"""Puts one question to one judge, and asks again until its reply can be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import mul
from typing import Any, Literal

from scoreyard.core.errors import ItemError
from scoreyard.core.messages import Message, with_system
from scoreyard.scoring.judging.claims import Verdict
from scoreyard.scoring.judging.scales import Scale
from scoreyard.scoring.services import Judge

Mode = Literal["auto", "reasoned", "verdict", "expected"]

# A reply that ran to the token limit would leave no room for the next one.
_LONGEST_RECALLED_REPLY = 2000


@dataclass(slots=True)
class Question:
    """A rendered prompt for a judge, with the scale and the mode in which it must answer."""

    prompt: str
    candidates: Sequence[str]
    """The judged texts in the prompt. A verdict that the judge quotes from them doesn't count."""
    scale: Scale
    mode: Mode = "auto"
    instruct: bool = True
    system_prompt: str | None = None


@dataclass(slots=True)
class Judgment:
    """One judge's answer to one question, or the error that prevented it."""

    shares: Mapping[Verdict, float] = field(default_factory=dict)
    """Each verdict's probability. Outside `expected` mode, one verdict has it all."""
    error: str | None = None
    steps: dict[str, Any] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        """The most probable verdict."""
        return max(self.shares, key=self.shares.__getitem__)

    @property
    def mean(self) -> float:
        """The mean of numeric verdicts, weighted by their probabilities."""
        numbers = [float(verdict) for verdict in self.shares]
        mean = sum(map(mul, numbers, self.shares.values(), strict=True))
        # Rounding error must not carry a mean past the end of the scale.
        return min(max(float(mean), min(numbers)), max(numbers))


def first_messages(prompt: str, system_prompt: str | None) -> list[Message]:
    """Return the messages that start a conversation with a judge."""
    return with_system(system_prompt, [Message("user", prompt)])


async def ask(judge: Judge, question: Question) -> Judgment:
    """Ask a judge for its verdict. A failure is returned as `error`, with the steps so far."""
    scale, mode = question.scale, question.mode
    if mode == "auto":
        mode = "verdict" if judge.constrained and question.instruct else "reasoned"
    prompt = question.prompt
    if question.instruct:
        terse = scale.one_token if mode == "expected" else scale.alone
        prompt = f"{prompt.rstrip()}\n\n{scale.reasoned if mode == 'reasoned' else terse}"
    messages = first_messages(prompt, question.system_prompt)
    steps: dict[str, Any] = {"prompt": prompt}
    try:
        if mode == "expected":
            shares = await _ask_probabilities(judge, messages, scale, steps)
        else:
            shares = {
                await _ask_until_readable(judge, messages, question, mode == "verdict", steps): 1.0
            }
    except ItemError as error:
        return Judgment(error=str(error), steps=steps)
    judgment = Judgment(shares, steps=steps)
    steps["verdict"] = judgment.verdict
    return judgment


async def _ask_probabilities(
    judge: Judge, messages: list[Message], scale: Scale, steps: dict[str, Any]
) -> dict[Verdict, float]:
    reply = await judge.ask(messages, choices=list(scale.tokens), weigh=True)
    steps.update(reply=reply.output, probabilities=reply.probabilities)
    shares = {verdict: reply.probabilities.get(token, 0) for token, verdict in scale.tokens.items()}
    total = sum(shares.values())
    if not total > 0:
        raise ItemError("the judge gave no probability to any verdict; try `mode: reasoned`")
    return {verdict: share / total for verdict, share in shares.items()}


async def _ask_until_readable(
    judge: Judge, messages: list[Message], question: Question, terse: bool, steps: dict[str, Any]
) -> Verdict:
    scale = question.scale
    # A judge whose output can be constrained always gets a second, constrained attempt.
    attempts = 1 + max(judge.max_retries, judge.constrained and not terse)
    for attempt in range(1, attempts + 1):
        constrained_reply = judge.constrained and (terse or attempt > 1)
        reply = await judge.ask(messages, choices=list(scale.choices) if constrained_reply else ())
        steps["reply" if attempt == 1 else f"reply {attempt}"] = reply.output
        # "Score: 1" may be what is left of "Score: 10".
        if not reply.cut_off or (constrained_reply and reply.output in scale.choices):
            verdict = scale.read(reply.output, question.candidates)
            if verdict is not None:
                return verdict
        if attempt < attempts:
            # The same question would get the same reply at temperature 0, so it has to grow.
            recalled = reply.output[-_LONGEST_RECALLED_REPLY:].strip() or "..."
            steps["reminder"] = scale.reminder
            messages = [
                *messages,
                Message("assistant", recalled),
                Message("user", scale.reminder),
            ]
    fault = "was cut off; raise its max_tokens" if reply.cut_off else "holds no valid verdict"
    asked = "once" if attempts == 1 else f"{attempts} times"
    raise ItemError(f"the judge's reply {fault} (asked {asked})")
