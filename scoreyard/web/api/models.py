"""The registered models: listing them, testing them, and chatting as OpenAI's API does."""

import time
from typing import Any

from fastapi import Response

from scoreyard.core.concurrency import together
from scoreyard.core.errors import InputError, ItemError, ScoreyardError
from scoreyard.core.records import Sampling, trivial_request
from scoreyard.data.layouts.conversation import read_messages
from scoreyard.models.chat_api import ChatCall, completion, model_list
from scoreyard.models.errors import TransientError
from scoreyard.web.auth.users import ADMINS, READERS
from scoreyard.web.errors import api_router
from scoreyard.web.service import REQUEST_SLOT, CurrentService

router = api_router("models", READERS)


@router.get("/models")
def list_models(service: CurrentService) -> dict[str, Any]:
    """List the models in OpenAI's layout. Addresses and the names of keys are not shown."""
    names = service.registry.models
    return {"object": "list", "data": [describe_model(name, service) for name in names]}


@router.get("/models/{name:path}")
def describe_model(name: str, service: CurrentService) -> dict[str, Any]:
    """Show a model's price, and whether it is hosted or gives embeddings."""
    model = service.registry.find(name)
    facts = {"hosted": model.hosted, "embeds": model.embeds, "price": model.options.get("price")}
    return {**model_list([name])["data"][0], **facts}


@router.post("/models/{name:path}/test", dependencies=[ADMINS, REQUEST_SLOT])
async def test_model(name: str, service: CurrentService) -> dict[str, Any]:
    """Ask it one short question. If `ok` is false, `error` says what went wrong."""
    model, started, error = service.registry.find(name), time.monotonic(), None
    try:
        async with service.registry.provider(
            model, service.config.limits.answer_seconds
        ) as provider:
            if model.embeds:
                await provider.embed(["OK"])
            else:
                await provider.generate(trivial_request(Sampling(max_tokens=16)))
    except ScoreyardError as failure:
        error = str(failure)
    return {"ok": error is None, "error": error, "seconds": time.monotonic() - started}


@router.post("/chat/completions", dependencies=[ADMINS, REQUEST_SLOT])
async def chat(sent: ChatCall, service: CurrentService) -> Response:
    """OpenAI's chat API. With `stream`, the whole answer comes as one chunk."""
    model = service.registry.find(sent.model)
    if model.embeds:
        raise InputError(f"{model.name} is an embedding model.")
    # Reading them refuses images, whose addresses would get fetched.
    sent.messages = [message.to_openai() for message in read_messages(sent.messages)]
    try:
        async with service.registry.provider(
            model, service.config.limits.answer_seconds
        ) as provider:
            responses = await together([provider.generate(each) for each in sent.requests()])
    except TransientError:
        raise
    except ItemError as error:  # Such as a prompt over the context, which no retry would mend.
        raise InputError(error.message) from None
    body, kind = completion(sent, model.name, responses)
    return Response(body, media_type=kind)
