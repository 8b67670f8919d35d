"""Requests to tokens and tokens to responses, the same way for every hosted text model."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from scoreyard.core.errors import InputError, ItemError
from scoreyard.core.keys import digest
from scoreyard.core.records import Request, Response
from scoreyard.models.engines.base import LoadOptions
from scoreyard.models.engines.chat.choices import ChoiceTokens
from scoreyard.models.engines.chat.template import ChatTemplate
from scoreyard.models.engines.pretrained import reading_args
from scoreyard.models.weights.inspection import has_tokenizer
from scoreyard.replies import tool_calls
from scoreyard.replies.reasoning import split_response

DEFAULT_MAX_MODEL_LEN = 8192
_MEANINGFUL_TAGS = ("<think>", "</think>", *tool_calls.TAGS)
NOT_A_NUMBER = "The model's output is not a number. Try `dtype: float32` or `dtype: bfloat16`."
CANNOT_EMBED = "This model is hosted to write text, so it can't embed."


@dataclass(frozen=True)
class TokenizedPrompt:
    """A request, ready for an engine."""

    request: Request
    tokens: list[int]
    max_tokens: int
    thinking: bool
    """Whether the template left a `<think>` block open."""
    choices: ChoiceTokens | None
    weighed: dict[int, str]
    """For a weighed request, the tokens to weigh and the choice that each stands for."""

    @property
    def seed(self) -> int:
        """Depends on the prompt too, or all items would draw the same random numbers."""
        return int.from_bytes(digest(self.request.sampling.seed or 0, self.tokens)[:7])

    @property
    def stop(self) -> list[str]:
        return [] if self.choices else [text for text in self.request.sampling.stop if text]

    def chosen(self, choice: str, output_tokens: int) -> Response:
        """Return the response that gives one of the request's choices."""
        return Response(output=choice, input_tokens=len(self.tokens), output_tokens=output_tokens)

    def weigh(self, logits: dict[int, float]) -> Response:
        """Make the response from the logits, or log-probabilities, of the weighed tokens."""
        top = max(logits.values())
        shares = dict.fromkeys(self.request.choices, 0.0)
        for token, choice in self.weighed.items():
            shares[choice] += math.exp(logits[token] - top)
        if math.isnan(total := sum(shares.values())):
            raise ItemError(NOT_A_NUMBER)
        response = self.chosen(max(shares, key=shares.__getitem__), 1)
        response.probabilities = {choice: share / total for choice, share in shares.items()}
        return response


class ChatCodec:
    """A model's tokenizer, chat template and limits: encodes requests and decodes replies."""

    def __init__(self, folder: Path, load: LoadOptions, adapter: Path | None = None) -> None:
        # An adapter that was saved with a tokenizer was trained with that one's chat template.
        own = adapter if adapter and has_tokenizer(adapter) else folder
        self._tokenizer = tokenizer = AutoTokenizer.from_pretrained(own, **reading_args(load))
        config = AutoConfig.from_pretrained(folder, **reading_args(load))
        config.update(load.engine_args.get("hf_overrides", {}))  # vLLM's way to stretch RoPE.
        config = config.get_text_config()
        self._template = ChatTemplate(tokenizer, load.chat_template_args)
        self._choices = lru_cache(256)(partial(ChoiceTokens, tokenizer))
        self._special = {
            token: added.content
            for token, added in tokenizer.added_tokens_decoder.items()
            if added.special and added.content not in _MEANINGFUL_TAGS
        }
        self.max_model_len = _max_model_len(config, load)
        self.end_tokens = _end_tokens(folder, config, tokenizer)

    def prepare(self, request: Request) -> TokenizedPrompt:
        """Tokenize a request. Raises ItemError if it leaves too few tokens for a reply."""
        if request.weigh and not request.choices:
            raise ItemError("A weighed request needs choices.")
        tokens, thinking = self._template.encode(request)
        if not tokens:
            raise ItemError("The prompt is empty.")
        choices = self._choices(tuple(request.choices)) if request.choices else None
        needed = choices.longest if choices and not request.weigh else 1
        tokens_left = self.max_model_len - len(tokens)
        if tokens_left < needed:
            raise ItemError(
                f"The prompt has {len(tokens)} tokens and the reply needs at least {needed}, but "
                f"`max_model_len` is {self.max_model_len}. Raise it, or shorten the prompt."
            )
        # A limit must not cut a choice short.
        max_tokens = (
            tokens_left if choices else min(tokens_left, request.sampling.max_tokens or tokens_left)
        )
        weighed = choices.first_tokens() if choices and request.weigh else {}
        return TokenizedPrompt(request, tokens, max_tokens, thinking, choices, weighed)

    def reached_stop(self, prompt: TokenizedPrompt, written: list[int]) -> bool:
        """Return whether the last token completed a stop string."""
        if not (stops := prompt.stop):
            return False
        # A token holds at least one byte, and the first of a slice may decode differently.
        reach = max(len(stop.encode()) for stop in stops) + 1
        if len(written) > reach:
            tail = self._decode(written[-reach:], stops)
        else:
            tail = self._reply_text(prompt, written)
        return any(stop in tail for stop in stops)

    def respond(self, prompt: TokenizedPrompt, written: list[int]) -> Response:
        """Make the response from all that the model wrote, with its end token if it wrote one."""
        ended = bool(written) and written[-1] in self.end_tokens
        text = self._reply_text(prompt, written[:-1] if ended else written)
        if stops := [text.index(stop) for stop in prompt.stop if stop in text]:
            text, ended = text[: min(stops)], True
        cut_off = not ended and len(written) >= prompt.max_tokens
        response = split_response("<think>" + text if prompt.thinking else text, cut_off=cut_off)
        if known := tool_calls.tool_names(prompt.request.tools):
            response.output, response.tool_calls = tool_calls.split_tool_calls(
                response.output, known
            )
        response.input_tokens, response.output_tokens = len(prompt.tokens), len(written)
        return response

    def _reply_text(self, prompt: TokenizedPrompt, written: list[int]) -> str:
        if self._template.plain:
            # Decoded alone, a continuation may lose its first space, and code its indentation.
            lead = self._tokenizer.encode("\n", add_special_tokens=False)
            return self._decode(lead + written, prompt.stop).removeprefix(self._decode(lead, []))
        return self._decode(written, prompt.stop)

    def _decode(self, tokens: list[int], stops: list[str]) -> str:
        """Decode without special tokens, except those that a stop string names."""
        shown = [
            token
            for token in tokens
            if token not in self._special or any(self._special[token] in stop for stop in stops)
        ]
        return str(self._tokenizer.decode(shown, clean_up_tokenization_spaces=False))


def _max_model_len(config: Any, load: LoadOptions) -> int:
    names = ("max_position_embeddings", "max_seq_len", "seq_length")
    limit: int | None = next(filter(None, (getattr(config, name, None) for name in names)), None)
    rope = getattr(config, "rope_parameters", None) or {}
    if limit and rope.get("rope_type") == "yarn" and rope.get("factor"):
        original = rope.get("original_max_position_embeddings", limit)
        limit = max(limit, int(original * rope["factor"]))
    wanted: int | None = load.engine_args.get("max_model_len", load.max_model_len)
    if wanted is None:
        return min(DEFAULT_MAX_MODEL_LEN, limit or DEFAULT_MAX_MODEL_LEN)
    if limit and wanted > limit:
        raise InputError(
            f"`max_model_len` is {wanted}, but the model takes at most {limit} tokens."
        )
    return wanted


def _end_tokens(folder: Path, config: Any, tokenizer: Any) -> frozenset[int]:
    if (folder / "generation_config.json").is_file():
        config = GenerationConfig.from_pretrained(folder)
    declared = getattr(config, "eos_token_id", None)
    tokens = [*(declared if isinstance(declared, list) else [declared]), tokenizer.eos_token_id]
    return frozenset(token for token in tokens if token is not None)
