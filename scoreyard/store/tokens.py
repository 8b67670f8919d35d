"""Named tokens, and the browser sessions opened with them. Only digests are stored."""

import hashlib
import secrets
import time
from typing import Any

import sqlalchemy as sql

from scoreyard.store.database import Store
from scoreyard.store.schema import sessions, tokens
from scoreyard.store.unique import insert_new

SESSION_SECONDS = 7 * 24 * 3600


def secret_digest(secret: str) -> str:
    """Return the SHA-256 under which a token or a session's secret is stored."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(store: Store, name: str, role: str) -> str | None:
    """Create a token and return its secret, which is not stored. None if the name is taken."""
    token = secrets.token_hex(32)
    row = {"name": name, "role": role, "digest": secret_digest(token), "created": time.time()}
    return token if insert_new(store, tokens, **row) else None


def list_tokens(store: Store, **having: str) -> list[dict[str, Any]]:
    """Return the name, role and creation time of the tokens with these column values."""
    query = sql.select(tokens.c.name, tokens.c.role, tokens.c.created).filter_by(**having)
    return [row._asdict() for row in store.rows(query.order_by(tokens.c.name))]


def revoke_token(store: Store, name: str) -> bool:
    """Delete a token. Return False if there is none of that name."""
    with store.begin() as connection:
        return bool(connection.execute(tokens.delete().filter_by(name=name)).rowcount)


def open_session(store: Store, token_digest: str) -> str:
    """Start a browser session for a token, and return the secret for its cookie."""
    secret, now = secrets.token_hex(32), time.time()
    with store.begin() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires < now))
        row = secret_digest(secret), token_digest, now + SESSION_SECONDS
        store.insert(connection, sessions, [row])
    return secret


def session_token(store: Store, secret: str) -> str | None:
    """Return the digest of the token that a live session was opened with."""
    query = sql.select(sessions.c.token).filter_by(digest=secret_digest(secret))
    rows = store.rows(query.where(sessions.c.expires > time.time()))
    return str(rows[0].token) if rows else None


def close_session(store: Store, secret: str) -> None:
    """End a browser session."""
    with store.begin() as connection:
        connection.execute(sessions.delete().filter_by(digest=secret_digest(secret)))
