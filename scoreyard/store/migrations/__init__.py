"""Alembic's environment, which brings an older store up to the current schema.

Imports nothing else from Scoreyard."""
