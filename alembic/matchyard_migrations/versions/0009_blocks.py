"""Blocks of matches, for filters on facts. The server fills them in the background."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "blocks",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("after_batch", INTEGER, nullable=False),
        sa.Column("last_batch", INTEGER, nullable=False),
        sa.Column("fact_names", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("outcomes", INTEGER, nullable=False),
        sa.Column("seating", sa.LargeBinary(), nullable=False),
        sa.Column("codes", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name=op.f("fk_blocks_league_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_blocks")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_blocks_league_id_after_batch", "blocks", ["league_id", "after_batch"])
    op.create_table(
        "block_facts",
        sa.Column("block_id", INTEGER, nullable=False),
        sa.Column("place", INTEGER, nullable=False),
        sa.Column("is_whole", sa.Boolean(), nullable=False),
        sa.Column("numbers", sa.LargeBinary(), nullable=False),
        sa.Column("others", sa.LargeBinary(), nullable=False),
        sa.Column("codes", sa.LargeBinary(), nullable=False),
        sa.Column("rows", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_block_facts_block_id")),
        sa.PrimaryKeyConstraint("block_id", "place", name=op.f("pk_block_facts")),
    )
