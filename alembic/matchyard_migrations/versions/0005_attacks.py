"""Exploiters trained against checkpoints"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "attacks",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("target_id", INTEGER, nullable=False),
        sa.Column("round", INTEGER, nullable=False),
        sa.Column("warm", sa.Boolean(), nullable=False),
        sa.Column("state", sa.LargeBinary(), nullable=True),
        sa.Column("trained", INTEGER, nullable=False),
        sa.Column("slices", INTEGER, nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("match_s", sa.Double(), nullable=True),
        sa.Column("can_warm", sa.Boolean(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("test", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("exploiter_id", INTEGER, nullable=True),
        sa.Column("losses", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["exploiter_id"], ["entrants.id"], name=op.f("fk_attacks_exploiter_id")),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name=op.f("fk_attacks_league_id")),
        sa.ForeignKeyConstraint(["target_id"], ["entrants.id"], name=op.f("fk_attacks_target_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_attacks")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("attacks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_attacks_league_id"), ["league_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_attacks_target_id"), ["target_id"], unique=False)
    # Leagues no longer start searches by themselves, so one kind of job serves them all.
    op.execute("UPDATE jobs SET kind = 'exploit' WHERE kind = 'exploit-asked'")
