"""What callers make of a hosted engine that keeps dying."""

import asyncio

import pytest

from scoreyard.cluster.hosting.replica import RemoteEngine
from scoreyard.core.errors import ItemError, RunStoppedError
from scoreyard.core.messages import Message
from scoreyard.core.records import Request, Response
from scoreyard.models.errors import EngineDiedError


class Handle:
    """Stands in for Serve. A fatal request takes its whole chunk with it."""

    def __init__(self, fatal):
        self.fatal, self.deaths = fatal, 0

    def options(self, **options):
        return self

    async def remote(self, calls, engine_config):
        dies = any(map(self.fatal, calls))
        self.deaths += dies
        yield [
            (place, EngineDiedError("Killed.") if dies else Response("OK"))
            for place in range(len(calls))
        ]


def ask_all(handle, prompts, *, return_exceptions=False, **options):
    async def main():
        engine = RemoteEngine(handle)
        requests = [Request([Message("user", each)], **options) for each in prompts]
        calls = map(engine.generate, requests)
        return await asyncio.gather(*calls, return_exceptions=return_exceptions)

    return asyncio.run(main())


def test_fatal_prompts_fail_alone_however_many_follow_each_other():
    handle = Handle(lambda request: request.messages[0].content == "fatal")
    results = ask_all(handle, ["fatal"] * 5 + ["fine"] * 5, return_exceptions=True)
    assert [type(result) for result in results] == [ItemError] * 5 + [Response] * 5


def test_a_model_that_dies_of_every_request_of_its_kind_halts_the_run_soon():
    handle = Handle(lambda request: bool(request.choices))
    with pytest.raises(RunStoppedError, match=r"dies whatever it is asked\. Killed"):
        ask_all(handle, map(str, range(60)), choices=["A", "B"])
    assert handle.deaths <= 6
