"""A user's own function scores each response."""

from typing import Any, Literal

from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.metric import MetricContext
from scoreyard.scoring.services import Services
from scoreyard.scoring.user_code.function import NOT_DEFINING, UserFunction, available_arguments
from scoreyard.scoring.user_code.results import UserCodeMetric


class Python(UserCodeMetric, UserFunction):
    """Scores each response with the user's own Python function."""

    type: Literal["python"] = "python"

    def bind(self, context: MetricContext) -> None:
        self.read(context.folder, "score")

    def inspect(self, item: Item) -> None:
        self.check(item)

    def definition(self) -> dict[str, Any]:
        fields = super().definition()
        return {name: value for name, value in fields.items() if name not in NOT_DEFINING}

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        if empty := self.score_if_empty(response):
            return empty
        result, _, _ = await self.call(services.pool, available_arguments(item, response))
        return self.to_score(result, result if isinstance(result, dict) else {"result": result})
