"""What the tests of the hosted engines share."""

import asyncio
from functools import cache
from pathlib import Path

from huggingface_hub import snapshot_download

from scoreyard.core.messages import Message
from scoreyard.core.records import Request, Sampling


@cache
def model_folder(name):
    patterns = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
    return Path(snapshot_download(name, allow_patterns=patterns))


def linked_copy(source, target, without=()):
    """Return a copy of a model's folder that costs no space, less the files named."""
    for path in source.iterdir():
        if path.name not in without:
            (target / path.name).symlink_to(path)
    return target


def ask(text, system=None, tools=(), choices=(), weigh=False, **sampling):
    messages = [Message("system", system)] if system else []
    messages.append(Message("user", text))
    return Request(messages, Sampling(**sampling), list(tools), list(choices), weigh)


async def together(engine, requests):
    """Return each request's response, or its error."""
    return await asyncio.gather(*map(engine.generate, requests), return_exceptions=True)
