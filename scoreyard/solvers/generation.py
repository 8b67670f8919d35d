"""Asks the model to write: one turn, and then any follow-up turns."""

from msgspec.structs import replace

from scoreyard.core.errors import InputError
from scoreyard.core.messages import Message, with_system
from scoreyard.core.records import Item, Request
from scoreyard.models.calling.tokens import estimate_request, estimate_tokens
from scoreyard.solvers.base import Solution, Solver, SolverContext


class GenerationSolver(Solver):
    """The usual solver. Each follow-up is asked once the turn before it has its answer."""

    def applies(self) -> bool:
        return self.model.is_called

    def check(self, item: Item, takes_objects: bool) -> None:
        if not (item.messages or item.prompt.strip()):
            raise InputError(
                "there is no prompt. Fill it in, or name its column with `columns: {{prompt: "
                "NAME}}`.",
                code="no_prompt",
            )

    def request(self, item: Item, sample: int) -> Request:
        messages = item.messages or [Message("user", item.prompt)]
        messages = with_system(self.model.options.get("system_prompt"), messages)
        return Request(messages, self.generation.samplings[sample], item.tools)

    def inputs(self, item: Item, sample: int) -> tuple[object, ...]:
        return self.request(item, sample), item.followups, sample

    def estimate(self, item: Item, sample: int, reply_tokens: int) -> tuple[list[int], int]:
        inputs = [estimate_request(self.request(item, sample))]
        for followup in item.followups:
            inputs.append(inputs[-1] + reply_tokens + estimate_tokens(followup))
        return inputs, reply_tokens

    async def solve(self, item: Item, sample: int, context: SolverContext) -> Solution:
        client, request = context.client, self.request(item, sample)
        response, seconds = await client.generate(request)
        for followup in item.followups:
            turns = Message("assistant", response.output), Message("user", followup)
            request, before = replace(request, messages=[*request.messages, *turns]), response
            response, more_seconds = await client.generate(request)
            response.earlier = [*before.earlier, before.output]
            response.cut_off |= before.cut_off
            response.input_tokens += before.input_tokens
            response.output_tokens += before.output_tokens
            seconds += more_seconds
        return response, seconds
