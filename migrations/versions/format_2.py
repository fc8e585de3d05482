"""Stored format 2."""

from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_index("ix_fates_kind", "fates", ["kind"])
