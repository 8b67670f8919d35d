"""Responses' keys are filed in a table of their own. Earlier runs' are filed when first needed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Index response keys in a table of their own."""
    place = ("run", "dataset", "position", "model", "sample")
    op.create_table(
        "response_keys",
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        *(sa.Column(name, sa.Integer(), primary_key=True, autoincrement=False) for name in place),
        sqlite_with_rowid=False,
    )
    op.add_column("runs", sa.Column("filed", sa.BigInteger()))
    op.drop_index("ix_responses_key", "responses")
