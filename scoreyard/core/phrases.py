"""Translatable phrases that several messages share, and ways to combine them."""

from collections.abc import Sequence

from scoreyard.core.translation import Translatable, joined, translate


def count_items(count: int, sampled: bool = False) -> Translatable:
    """Return "3 items", or "a sample of 3 items"."""
    items = Translatable("{count:,} item", plural="{count:,} items", count=count)
    return Translatable("a sample of {items}", items=items) if sampled else items


def run_note(run: str, message: str, language: str) -> Translatable:
    """Put a run's id before its stored message, which is plain English and so is translated now."""
    return Translatable("Run {run}: {message}", run=run, message=in_language(message, language))


def bulleted(parts: Sequence[str]) -> str:
    """Return a list to follow a colon, with each text on a line of its own."""
    return joined("\n  - ", ["", *parts])


def in_language(text: str, language: str) -> str:
    """Translate a text. English is the command line's own, so it loads no catalogue."""
    return str(text) if language == "en" else translate(text, language)
