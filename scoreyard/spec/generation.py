"""Generation settings, as written in a spec."""

from typing import Annotated, Self

from pydantic import Field

from scoreyard.core.records import Sampling
from scoreyard.spec.base import OneOrMore, Section


class Generation(Section):
    """How a model generates: length, sampling, and the number of samples for each item."""

    max_tokens: int | None = Field(None, ge=1)
    """Default: as many as the model's context has room for."""
    temperature: float | None = Field(None, ge=0)
    """Default: 0, or 1 with `do_sample: true`."""
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=-1)
    """0 and -1 turn it off."""
    repetition_penalty: float | None = Field(None, gt=0)
    do_sample: bool | None = None
    """False means greedy, whatever temperature, top_p and top_k say."""
    stop: OneOrMore[Annotated[str, Field(min_length=1)]] | None = None
    seed: int | None = Field(None, ge=0, lt=2**62)
    n: int | None = Field(None, ge=1, le=1024)
    """Samples an item. Default: 1."""
    likelihood: bool | None = None
    """Answer a multiple-choice item with its likeliest letter, from one forward pass."""

    def overlaid(self, *others: Generation) -> Self:
        """Return these settings with those that the others set on top, the last one winning."""
        update = {key: value for other in others for key, value in other if value is not None}
        return self.model_copy(update=update)

    def samplings(self) -> list[Sampling]:
        """Return the settings of each sample. Samples differ by their seeds alone."""
        count = self.n or 1
        temperature = float(bool(self.do_sample)) if self.temperature is None else self.temperature
        greedy = self.do_sample is False or not temperature
        seeded = self.seed is not None or count > 1
        return [
            Sampling(
                max_tokens=self.max_tokens,
                temperature=0.0 if greedy else temperature,
                top_p=None if greedy else self.top_p,
                top_k=None if greedy or (self.top_k or 0) < 1 else self.top_k,
                repetition_penalty=self.repetition_penalty,
                stop=tuple(self.stop or ()),
                # Spaced, so that runs with neighbouring seeds share no sample.
                seed=(self.seed or 0) + sample * 1_000_003 if seeded else None,
            )
            for sample in range(count)
        ]
