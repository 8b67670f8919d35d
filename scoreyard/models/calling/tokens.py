"""Token counts where no tokenizer is at hand."""

import msgspec

from scoreyard.core.records import Request

_TOKENS_A_MESSAGE = 4


def estimate_tokens(text: str) -> int:
    """Estimate a text's tokens at four bytes each, which holds roughly for English and Chinese."""
    return (len(text.encode(errors="replace")) + 3) // 4


def estimate_request(request: Request) -> int:
    """Estimate a request's input tokens."""
    tools = len(msgspec.json.encode(request.tools)) // 4 if request.tools else 0
    texts = (message.text for message in request.messages)
    return tools + sum(estimate_tokens(text) + _TOKENS_A_MESSAGE for text in texts)


def most_input_tokens(request: Request) -> int:
    """Return an upper bound: a token for each byte, and a few more for the chat template."""
    sent = [message.forwarded or message for message in request.messages]
    return len(msgspec.json.encode((sent, request.tools))) + 32
