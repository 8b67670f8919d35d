"""The verdicts that a judge may give. A scale words the instruction and reads the reply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from string import ascii_uppercase

from scoreyard.core.errors import InputError
from scoreyard.scoring.judging import grammar
from scoreyard.scoring.judging.claims import ClaimFinder, Reading, Verdict
from scoreyard.scoring.judging.selection import own_verdict
from scoreyard.scoring.judging.text import Language, tidy

_WORDING = {
    "en": {
        "reasoned": 'Give your reasons briefly. Then end with one line in the form "{key}X", '
        "where X is {allowed}.",
        "alone": "Reply with {allowed}, and nothing else.",
        "reminder": "No valid verdict could be read from that. ",
        "letters": "one letter ({legend})",
        "score": "Score: ",
        "number": "a number from {low} (worst) to {high} (best)",
        "verdict": "Verdict: ",
        "label": "one of these: {labels}",
    },
    "zh": {
        "reasoned": "请先简要说明理由，最后单独写一行“{key}X”，其中 X 是{allowed}。",
        "alone": "请只回复{allowed}，不要写其他内容。",
        "reminder": "上面的回复中没有有效的结论。",
        "letters": "一个字母（{legend}）",
        "score": "评分：",
        "number": "{low}（最差）到 {high}（最好）之间的一个数",
        "verdict": "结论：",
        "label": "以下之一：{labels}",
    },
}


class Scale(ABC):
    """A set of allowed verdicts: it words the format instruction and parses the reply."""

    def __init__(
        self, language: Language, key: str, allowed: str, choices: Mapping[str, Verdict]
    ) -> None:
        self._words = words = _WORDING[language]
        self.choices = choices
        """The replies that a hosted judge's output is constrained to."""
        self.reasoned = words["reasoned"].format(key=key, allowed=allowed)
        self.alone = words["alone"].format(allowed=allowed)
        self.reminder = words["reminder"] + self.alone
        self._closing_lines = {key + choice: verdict for choice, verdict in choices.items()}
        self._key = tidy(key).rstrip(":")

    @cached_property
    def tokens(self) -> Mapping[str, Verdict]:
        """Single characters, which every tokenizer keeps whole, and the verdicts they stand for."""
        levels = self._levels()
        if all(len(level) == 1 and level.isascii() for level in levels):
            return levels
        return dict(zip(ascii_uppercase, levels.values(), strict=False))

    def check_mode(self, weighed: bool, instructed: bool) -> None:
        """Raise InputError if the judge could not answer with one token."""
        if weighed and len(self.tokens) < len(self._levels()):
            raise InputError(f"`mode: expected` takes at most {len(self.tokens)} labels.")
        if weighed and not instructed and self._needs_legend:
            raise InputError(
                "`mode: expected` has to tell the judge which letter stands for which verdict. "
                "Remove `instruction: false`."
            )

    @property
    def _needs_legend(self) -> bool:
        return list(self.tokens) != list(self._levels())

    @cached_property
    def one_token(self) -> str:
        """The instruction to reply with one of `tokens`."""
        if not self._needs_legend:
            return self.alone
        pairs = zip(self.tokens, self._levels(), strict=False)
        legend = ", ".join(f"{token} = {level}" for token, level in pairs)
        return self._words["alone"].format(allowed=self._words["letters"].format(legend=legend))

    def read(self, reply: str, candidates: Sequence[str] = ()) -> Verdict | None:
        """Return the judge's own verdict, not one that it quotes from `candidates`, or None."""
        reply = reply.strip()
        if reply in self.choices:
            return self.choices[reply]
        judged = [tidy(candidate) for candidate in candidates]
        reasons, _, closing = reply.rpartition("\n")
        as_asked = closing in self._closing_lines and not reasons.rstrip().endswith((":", "："))
        if as_asked and not any(self._key in text for text in (reasons.lower(), *judged)):
            return self._closing_lines[closing]
        text = tidy(reply)
        return own_verdict(text, self._finder.find(text), judged)

    @cached_property
    def _finder(self) -> ClaimFinder:
        return ClaimFinder(self._vocabulary(), self._interpret)

    def _levels(self) -> Mapping[str, Verdict]:
        return self.choices

    @abstractmethod
    def _vocabulary(self) -> grammar.Vocabulary: ...

    @abstractmethod
    def _interpret(self, value: str, text: str, end: int) -> Reading | None: ...


class NumberScale(Scale):
    """A scale whose verdicts are numbers from `low` to `high`."""

    def __init__(self, low: float, high: float, language: Language = "en") -> None:
        self.low, self.high = float(low), float(high)
        words = _WORDING[language]
        allowed = words["number"].format(low=f"{low:g}", high=f"{high:g}")
        super().__init__(language, words["score"], allowed, self._steps(fewest=2, most=100))

    def _steps(self, fewest: int, most: int) -> dict[str, Verdict]:
        """Whole numbers if they make between `fewest` and `most` steps, or else tenths."""
        span = self.high - self.low
        whole = self.low.is_integer() and span.is_integer() and fewest <= span <= most
        count = int(span) if whole else 10
        values = [round(self.low + span * step / count, 9) for step in range(count)]
        return {f"{value:.10g}": value for value in [*values, self.high]}

    def _levels(self) -> Mapping[str, Verdict]:
        return self._steps(fewest=1, most=10)

    def _vocabulary(self) -> grammar.Vocabulary:
        return grammar.NUMBERS

    def _interpret(self, value: str, text: str, end: int) -> Reading | None:
        after = grammar.AFTER_NUMBER.match(text, end)
        assert after, "every part of the pattern is optional"
        number = _number(value)
        if number is None or grammar.VAGUE_NUMBER.match(text, after.end()):
            return None, after.end()
        if after.end() == end and grammar.A_COUNT.match(text, end):
            return None
        # A 4 out of 10 is not a 4 out of 5, and rescaling it would be a guess.
        before = grammar.SCALE_BEFORE_NUMBER.search(text, max(0, end - 80), end)
        stated = "100" if after["percent"] else after["top"] or (before and before["top"])
        top = _number(stated) if stated else self.high
        fits = top == self.high and self.low <= number <= self.high
        return number if fits else None, after.end()


def _number(value: str) -> float | None:
    if value[-1].isdecimal():
        return float(value)
    return float(grammar.NUMBER_WORDS[value]) if value in grammar.NUMBER_WORDS else None


class LabelScale(Scale):
    """A scale whose verdicts are labels, each of which may have other spellings."""

    def __init__(
        self,
        labels: Sequence[str],
        language: Language = "en",
        aliases: Mapping[str, Sequence[str]] | None = None,
        allowed: str | None = None,
    ) -> None:
        words = _WORDING[language]
        allowed = allowed or words["label"].format(labels=", ".join(labels))
        super().__init__(language, words["verdict"], allowed, {label: label for label in labels})
        others = {alias: label for label in labels for alias in (aliases or {}).get(label, ())}
        self._spellings = {tidy(name): label for name, label in {**others, **self.choices}.items()}

    def _vocabulary(self) -> grammar.Vocabulary:
        return grammar.labels_vocabulary(list(self._spellings))

    def _interpret(self, value: str, text: str, end: int) -> Reading | None:
        after = grammar.AFTER_LABEL.match(text, end)
        assert after, "every part of the pattern is optional"
        label = self._spellings.get(value) or self._spellings.get(value.replace("-", " "))
        if label is None or grammar.VAGUE_LABEL.match(text, after.end()):
            return None, after.end()
        if after.end() == end and grammar.A_LONGER_PHRASE.match(text, end):
            return None
        return label, after.end()
