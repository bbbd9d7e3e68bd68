"""The tables of guard."""

import sqlalchemy as sa
from alembic import op

revision = "0002_guard"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "playoffs",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("owner_id", INTEGER, nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("budget", INTEGER, nullable=False),
        sa.Column("seed_key", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("candidates", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("opponents", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("weights", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("blind", sa.Boolean(), nullable=False),
        sa.Column("rounds", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("planned", INTEGER, nullable=False),
        sa.Column("stage", INTEGER, nullable=False),
        sa.Column("survivors", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("counts", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("played", INTEGER, nullable=False),
        sa.Column("done", sa.Boolean(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_playoffs_league_id"),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_playoffs_owner_id"),
        sa.PrimaryKeyConstraint("id", name="pk_playoffs"),
    )
    op.create_index("ix_playoffs_done", "playoffs", ["done"])
    op.create_table(
        "standing_findings",
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("witness", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_standing_findings_league_id"),
        sa.PrimaryKeyConstraint("league_id", "key", name="pk_standing_findings"),
    )
    op.create_table(
        "exploiters",
        sa.Column("entrant_id", INTEGER, nullable=False),
        sa.Column("target_id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["entrant_id"], ["entrants.id"], name="fk_exploiters_entrant_id"),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_exploiters_league_id"),
        sa.ForeignKeyConstraint(["target_id"], ["entrants.id"], name="fk_exploiters_target_id"),
        sa.PrimaryKeyConstraint("entrant_id", "target_id", name="pk_exploiters"),
    )
    op.create_index("ix_exploiters_league_id", "exploiters", ["league_id"])
    op.create_table(
        "served_opponents",
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("owner_id", INTEGER, nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("entrant_id", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["entrant_id"], ["entrants.id"], name="fk_served_opponents_entrant_id"),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_served_opponents_league_id"),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_served_opponents_owner_id"),
        sa.PrimaryKeyConstraint("league_id", "owner_id", "run", "entrant_id", name="pk_served_opponents"),
    )
