"""One request as it is decoded: from logits to the next token, and at last to the response."""

import torch

from scoreyard.core.errors import ItemError
from scoreyard.models.engines.batching.model_thread import EngineRequest
from scoreyard.models.engines.chat.choices import ChoiceTokens
from scoreyard.models.engines.chat.codec import NOT_A_NUMBER, ChatCodec, TokenizedPrompt


class Sequence(EngineRequest):
    """A request that is being decoded. `tokens` holds the prompt and all that is written so far."""

    def __init__(self, chat: ChatCodec, prompt: TokenizedPrompt) -> None:
        super().__init__(list(prompt.tokens))
        self.prompt = prompt
        self._chat = chat
        self._sampling = prompt.request.sampling
        self._written: list[int] = []
        self._generator = torch.Generator().manual_seed(prompt.seed)

    def advance(self, logits: torch.Tensor) -> None:
        """Take the logits that follow `tokens`, as float32 on the CPU."""
        try:
            if weighed := list(self.prompt.weighed):
                found = dict(zip(weighed, logits[weighed].tolist(), strict=True))
                self.answer(self.prompt.weigh(found))
            elif self.prompt.choices:
                self._choose(self._penalise(logits), self.prompt.choices)
            else:
                self._continue(self._penalise(logits))
        except Exception as error:
            self.fail(error)

    def _continue(self, logits: torch.Tensor) -> None:
        self._write(token := self._pick(logits))
        if (
            token in self._chat.end_tokens
            or len(self._written) == self.prompt.max_tokens
            or self._chat.reached_stop(self.prompt, self._written)
        ):
            self.answer(self._chat.respond(self.prompt, self._written))

    def _choose(self, logits: torch.Tensor, choices: ChoiceTokens) -> None:
        written = tuple(self._written)
        allowed = choices.after(written)
        options = logits[allowed]
        if written in choices.by_tokens:
            # After "1", every token that doesn't make it "10" is a vote for "1".
            others = logits.index_fill(0, torch.tensor(allowed), -torch.inf).logsumexp(0, True)
            options = torch.cat([options, others])
        if (picked := self._pick(options)) < len(allowed):
            self._write(allowed[picked])
            written = tuple(self._written)
            if choices.after(written):
                return
        self.answer(self.prompt.chosen(choices.by_tokens[written], len(written)))

    def _write(self, token: int) -> None:
        self.tokens.append(token)
        self._written.append(token)

    def _penalise(self, logits: torch.Tensor) -> torch.Tensor:
        if (penalty := self._sampling.repetition_penalty or 1) == 1:
            return logits
        seen = torch.tensor(self.tokens)
        scores = logits[seen]
        return logits.scatter(0, seen, torch.where(scores < 0, scores * penalty, scores / penalty))

    def _pick(self, logits: torch.Tensor) -> int:
        sampling = self._sampling
        best = int(logits.numpy().argmax())  # numpy's is many times faster than torch's.
        if not logits[best].isfinite():
            raise ItemError(NOT_A_NUMBER)
        if sampling.temperature == 0:
            return best
        logits = (logits - logits[best]) / sampling.temperature
        if sampling.top_k and 0 < sampling.top_k < len(logits):
            logits[logits < logits.topk(sampling.top_k).values[-1]] = -torch.inf
        shares = logits.softmax(0)
        if sampling.top_p is not None and sampling.top_p < 1:
            # Tokens this rare can't be in the nucleus, and sorting them is most of the cost.
            likely = shares[shares >= (1 - sampling.top_p) / len(shares) / 2]
            ranked = likely.sort(descending=True).values
            last = int((ranked.cumsum(0)[:-1] < sampling.top_p).sum())
            shares[shares < ranked[last]] = 0
        # A race with one draw a token: rounding that varies with the batch hardly ever turns it.
        delays = -torch.rand(len(shares), generator=self._generator).log()
        return int((shares / delays).numpy().argmax())
