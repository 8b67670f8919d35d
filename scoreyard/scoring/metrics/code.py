"""Runs a model's Python against the row's tests, in a sandbox."""

from typing import Literal

from pydantic import Field

from scoreyard.core.errors import InputError
from scoreyard.core.records import Item, Response, Score
from scoreyard.isolation.sandbox.client import Sandbox, require_isolation
from scoreyard.isolation.sandbox.job import SandboxJob
from scoreyard.scoring.metric import Metric, MetricContext
from scoreyard.scoring.programs.answer import extract_code
from scoreyard.scoring.programs.problem import read_problem
from scoreyard.scoring.services import Services


class Code(Metric):
    """Passes a response whose Python code passes the row's tests, in a sandbox."""

    type: Literal["code"] = "code"
    threshold: float | None = 1
    k: int = Field(1, ge=1)
    """Report pass@k: the chance that at least one of k samples passes."""
    cpu_seconds: int = Field(10, ge=1, le=3600)
    """CPU time for an answer and all its tests. It may sleep or wait for as long again."""
    memory_mb: int = Field(1024, ge=64, le=2**20)
    """Address space, in MiB."""

    needs_reference = False
    cpu_bound = True

    @property
    def reducer(self) -> str:
        return f"pass@{self.k}"

    def bind(self, context: MetricContext) -> None:
        if self.k > context.samples:
            raise InputError(
                f"pass@{self.k} needs at least {self.k} samples an item, and there are "
                f"{context.samples}. Set `generation: {{n: {self.k}}}` or more, or lower `k`."
            )
        require_isolation()

    def inspect(self, item: Item) -> None:
        read_problem(item)

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        problem = read_problem(item)
        code = extract_code(response.output, problem.tested, problem.stub)
        if not code:
            return Score(0.0, steps={"code": "", "failure": "the reply defines nothing to test"})
        sources = {"prompt": problem.prelude, "answer": code, "tests": problem.tests}
        outcome = await services.shared(Sandbox).run(
            SandboxJob(sources, self.cpu_seconds, self.memory_mb)
        )
        steps = {"code": code, "failure": outcome.failure, "printed": outcome.printed}
        return Score(float(not outcome.failure), steps={k: v for k, v in steps.items() if v})
