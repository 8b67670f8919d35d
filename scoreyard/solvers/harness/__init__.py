"""Outside harnesses: commands that call a candidate through Scoreyard, and write metrics.json.

They run beside the driver, where the spec's files are.
"""

from scoreyard.core.records import Item
from scoreyard.models.providers.base import Capability
from scoreyard.solvers.base import Solution, SolverContext
from scoreyard.solvers.generation import GenerationSolver


class HarnessSolver(GenerationSolver):
    """The dataset's one item describes the command, and its response is metrics.json."""

    needs = {
        Capability.GENERATE: "a command needs models that it can call, not outputs in a column."
    }

    def applies(self) -> bool:
        return bool(self.dataset.command)

    async def solve(self, item: Item, sample: int, context: SolverContext) -> Solution:
        from scoreyard.solvers.harness.runner import HarnessRunner  # Which imports a web server.

        return await HarnessRunner(self.dataset, context.client, context.note).run()
