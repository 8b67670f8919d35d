"""The tokens that spell the replies a request allows."""

from typing import Any

from scoreyard.core.errors import ItemError


class ChoiceTokens:
    """The token sequences of a request's choices, each with and without a leading space."""

    def __init__(self, tokenizer: Any, choices: tuple[str, ...]) -> None:
        if not all(choice.strip() for choice in choices):
            raise ItemError("A choice is blank.")
        self._tokenizer = tokenizer
        self._choices = choices
        self.by_text = {f" {choice}": choice for choice in choices} | {c: c for c in choices}
        self._spellings = {text: self._spell(text) for text in self.by_text}
        self.by_tokens = {self._spellings[text]: choice for text, choice in self.by_text.items()}
        if len(set(self.by_tokens.values())) < len(set(choices)):
            raise ItemError(f"The model's tokenizer can't tell these choices apart: {choices}.")
        self.longest = max(map(len, self.by_tokens))

    def after(self, written: tuple[int, ...]) -> list[int]:
        """Return the tokens that carry what is written on towards a choice."""
        at = len(written)
        return sorted({path[at] for path in self.by_tokens if path[:at] == written and path[at:]})

    def first_tokens(self) -> dict[int, str]:
        """Return the choice that each opening token stands for."""
        owners: dict[int, str] = {}
        for choice in self._choices:
            if (other := owners.setdefault(self._spellings[choice][0], choice)) != choice:
                raise ItemError(
                    f"{other!r} and {choice!r} start with the same token, so one token can't "
                    "weigh them. Use choices that start differently, such as letters."
                )
        spaced = dict(owners)
        for choice in self._choices:
            token = self._spellings[f" {choice}"][0]
            if not self._tokenizer.decode([token]).strip():
                continue  # The space is a token of its own.
            if spaced.setdefault(token, choice) != choice:
                return owners  # Counting the space for only some choices would favour them.
        return spaced

    def _spell(self, text: str) -> tuple[int, ...]:
        # Some tokenizers put a space before any text, so spell it as it is after a line break.
        lead, led, alone = (
            tuple(self._tokenizer.encode(each, add_special_tokens=False))
            for each in ("\n", f"\n{text}", text)
        )
        spelling = led[len(lead) :] if led[: len(lead)] == lead else alone
        if not spelling:
            raise ItemError(f"The model's tokenizer can't spell the choice {text!r}.")
        return spelling
