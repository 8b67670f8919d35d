"""The base class of the metrics that put a prompt or a rubric to one judge or to a panel."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from scoreyard.core.errors import InputError, suggest
from scoreyard.core.records import Item, Score
from scoreyard.scoring.judging.asking import Judgment, Mode, Question, ask
from scoreyard.scoring.judging.prompts import JudgePrompt, judge_prompt
from scoreyard.scoring.judging.rubrics import Rubric, load_rubric
from scoreyard.scoring.judging.scales import Scale
from scoreyard.scoring.judging.text import Language, language_of
from scoreyard.scoring.metric import Metric, MetricContext
from scoreyard.scoring.services import Services
from scoreyard.spec.base import OneOrMore

JUDGE_OPTIONS = frozenset(
    {"judge", "rubric", "prompt", "system_prompt", "language", "mode", "instruction"}
)
EMPTY_ANSWER = "the answer is empty, so no judge was asked"


def choose_judges(named: Sequence[str], context: MetricContext) -> list[str]:
    """Return the judges that a metric names, or the spec's only one."""
    if not named and not context.judges:
        raise InputError("it needs a judge. Add one under `judges`.")
    if not named and len(context.judges) > 1:
        raise InputError(f"say which judge to ask, with `judge:`. {suggest('', context.judges)}")
    known = [*context.judges, *context.models]
    for name in named:
        if name not in known:
            raise InputError(f"unknown judge {name!r}. {suggest(name, known)}")
    if len(set(named)) < len(named):
        raise InputError("a judge is named twice.")
    return list(named or context.judges)


class Judged(Metric):
    """A metric that asks one or more judge models, with a bundled rubric or its own prompt."""

    needs_reference = False
    default_rubric: ClassVar[str]
    reads_any_column = False

    judge: OneOrMore[str] = []
    """A name from `judges`, or several for a panel. May be left out if there is only one."""
    rubric: str | None = None
    """A bundled rubric, in place of `prompt`."""
    prompt: str | None = None
    system_prompt: str | None = None
    """The judge's own. The candidate's never reaches it."""
    language: Language | None = None
    """Of the rubric and the format instruction. By default the dataset's, or the prompt's."""
    mode: Mode = "auto"
    instruction: bool = True
    """Whether to add the sentence that tells the judge how to write its verdict."""

    def make_scale(self) -> Scale:
        """Return the verdicts that the judge may give."""
        raise NotImplementedError

    def judge_names(self) -> list[str]:
        return self.judge

    def bind(self, context: MetricContext) -> None:
        self.judge = choose_judges(self.judge, context)
        if self.prompt is not None and self.rubric is not None:
            raise InputError("give either `rubric` or `prompt`, not both.")
        if self.prompt is None:
            self.rubric = self.rubric or self.default_rubric
            if (kind := load_rubric(self.rubric).type) != self.type:
                raise InputError(f"the rubric {self.rubric!r} is for `type: {kind}`.")

    def inspect(self, item: Item) -> None:
        if self.rubric and not self.language:
            self._languages[language_of(f"{item.prompt[:400]} {item.completion[:400]}")] += 1

    def finalize(self) -> None:
        """Put the rubric's text in place of its name, so that a score depends on the text."""
        if self.rubric:
            chinese = self._languages["zh"] > self._languages["en"]
            self.language = self.language or ("zh" if chinese else "en")
            self.apply_rubric(load_rubric(self.rubric), self.language)
            self.rubric = None
        self.language = self.language or language_of(self.prompt or "")
        self.make_scale().check_mode(self.mode == "expected", self.instruction)

    def apply_rubric(self, rubric: Rubric, language: Language) -> None:
        """Copy a rubric's prompt, in this language, into the metric's fields."""
        self.prompt = rubric.prompt[language]

    @property
    def template(self) -> JudgePrompt:
        """The judge's prompt. Until `finalize` chooses a language, a rubric's English one."""
        rubric = self.rubric
        return judge_prompt(load_rubric(rubric).prompt["en"] if rubric else self.prompt or "")

    async def ask_judges(
        self, services: Services, prompt: str, candidates: Sequence[str]
    ) -> dict[str, Judgment]:
        """Put a prompt to every judge of the panel."""
        question = Question(
            prompt, candidates, self._verdicts, self.mode, self.instruction, self.system_prompt
        )
        if len(self.judge) == 1:  # Spares the usual case the cost of a task.
            return {self.judge[0]: await ask(services.judges[self.judge[0]], question)}
        asked = (ask(services.judges[name], question) for name in self.judge)
        return dict(zip(self.judge, await asyncio.gather(*asked), strict=True))

    @cached_property
    def _verdicts(self) -> Scale:
        return self.make_scale()

    @cached_property
    def _languages(self) -> Counter[Language]:
        return Counter()


def record(judgments: Mapping[str, Judgment]) -> Score:
    """Return a score with no value yet: only the judges' steps and any errors."""
    if len(judgments) == 1:
        (judgment,) = judgments.values()
        return Score(error=judgment.error, steps=judgment.steps)
    steps: dict[str, Any] = {
        f"{step} ({name})": value
        for name, judgment in judgments.items()
        for step, value in judgment.steps.items()
    }
    errors = [f"{name}: {judgment.error}" for name, judgment in judgments.items() if judgment.error]
    return Score(error="; ".join(errors) or None, steps=steps)
