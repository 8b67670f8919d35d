"""Whether a response follows all of its row's verifiable instructions, as in IFEval."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from scoreyard.core.records import Item, Response, Score
from scoreyard.scoring.ifeval.instruction import read_instructions
from scoreyard.scoring.metric import Metric
from scoreyard.scoring.services import Services


class Instructions(Metric):
    """Passes a response that follows all of its row's IFEval instructions."""

    type: Literal["instructions"] = "instructions"
    threshold: float | None = 1
    loose: bool = False
    """Also accept the response without its first line, its last line or its asterisks."""

    needs_reference = False
    http_options = frozenset({"loose"})

    def inspect(self, item: Item) -> None:
        read_instructions(item)

    async def score(self, item: Item, response: Response, services: Services) -> Score:
        verdicts = [
            {"id": instruction.id, "followed": instruction.followed(response.output, self.loose)}
            for instruction in read_instructions(item)
        ]
        followed = sum(bool(verdict["followed"]) for verdict in verdicts)
        return Score(
            float(followed == len(verdicts)),
            steps={"instructions": verdicts},
            counts=[followed, len(verdicts)],
        )

    def figures(self, labels: Mapping[str, int], counts: Sequence[int]) -> dict[str, Any]:
        return {"instruction_rate": counts[0] / counts[1]} if any(counts) else {}
