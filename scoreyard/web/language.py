"""Which language a visitor reads."""

from fastapi import Request

from scoreyard.core.translation import LANGUAGES

LANGUAGE_COOKIE = "scoreyard_language"
LANGUAGE_HEADER = "Scoreyard-Language"
"""Sent by the pages' scripts, so that an error comes back as JSON with the pages' wording."""


def language_of(request: Request) -> str:
    """Return the visitor's chosen language, or else the first supported one of their browser's."""
    accepted = request.headers.get("accept-language", "").lower().split(",")
    wanted = [request.cookies.get(LANGUAGE_COOKIE), *(each.strip()[:2] for each in accepted)]
    return next((language for language in wanted if language in LANGUAGES), "en")
