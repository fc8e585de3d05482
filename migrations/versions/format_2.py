"""Stored format 2."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Integer

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_index("ix_fates_kind", "fates", ["kind"])
    op.create_table(
        "shapes",
        Column("pattern_id", Integer, ForeignKey("patterns.id", ondelete="CASCADE"), primary_key=True),
        Column("fingerprint", Integer, nullable=False),
        Column("checksum", Integer, nullable=False),
    )
    op.create_index("ix_shapes_fingerprint", "shapes", ["fingerprint"])
