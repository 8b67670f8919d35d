"""Keys made from content, by which results are found again and reused.

They hash encoded records, so a change to a record's encoding ends the reuse of stored results.
tests/core/test_keys.py pins the bytes.
"""

import hashlib

import msgspec


def digest(*parts: object) -> bytes:
    """Return a 16-byte key that depends only on the parts' content."""
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=16).digest()


def score_key(metric: str, item: str, response: str, baseline: str | None) -> bytes:
    """Return a score's key, from its metric's identity and the item and responses as stored.

    `baseline` is None for a metric that has none, and empty for the baseline's own score.
    """
    return digest(metric, item, response, baseline)
