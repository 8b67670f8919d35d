"""A judge that answers from a script, for the tests of judged metrics."""

from scoreyard.core.records import Item, Response
from scoreyard.replies.reasoning import split_response
from scoreyard.scoring.metric import MetricContext
from tests.support import score_all

ITEM = Item("What is the capital of France?", ["Paris"])


class Scripted:
    """Gives its replies in turn, and then the last one again. A reply may be a function."""

    def __init__(self, *replies, hosted=False, max_retries=0):
        self.replies, self.constrained, self.max_retries = replies, hosted, max_retries
        self.calls = []

    async def ask(self, messages, *, choices=(), weigh=False):
        reply = self.replies[min(len(self.calls), len(self.replies) - 1)]
        sent = [message.to_openai() for message in messages]
        self.calls.append({"messages": sent, "choices": list(choices), "weigh": weigh})
        if isinstance(reply, Exception):
            raise reply
        if callable(reply):
            reply = reply(messages[-1].content)
        return reply if isinstance(reply, Response) else split_response(reply)

    @property
    def prompt(self):
        return self.calls[0]["messages"][-1]["content"]


def judged(options, judge, output="It is Paris.", item=ITEM, setting=None, **services):
    judges = judge if isinstance(judge, dict) else {"big": judge}
    setting = setting or MetricContext(judges=list(judges), models=["new", "old"])
    return score_all(options, [item], [output], setting, judges=judges, **services)[0]
