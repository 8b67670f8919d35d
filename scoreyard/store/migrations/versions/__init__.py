"""One Alembic migration for each revision of the schema.

Imports nothing else from Scoreyard."""
