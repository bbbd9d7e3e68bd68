"""The tables of histories."""

import sqlalchemy as sa
from alembic import op

revision = "0002_histories"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "imports",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("fingerprints", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_imports_league_id"),
        sa.PrimaryKeyConstraint("id", name="pk_imports"),
    )
    op.create_index("ix_imports_league_id", "imports", ["league_id"])
