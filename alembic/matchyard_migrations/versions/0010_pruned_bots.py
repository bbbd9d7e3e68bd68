"""A pruned checkpoint remembers how its file was played."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("entrants", sa.Column("pruned_bot", sa.JSON(), nullable=True))
