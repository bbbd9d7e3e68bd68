"""The tables of gates."""

import sqlalchemy as sa
from alembic import op

revision = "0002_gates"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "gates",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("entrant_id", INTEGER, nullable=False),
        sa.Column("owner_id", INTEGER, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("given_rules", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("named_rival_id", INTEGER, nullable=True),
        sa.Column("named_pool_ids", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("max_games", INTEGER, nullable=False),
        sa.Column("deadline", sa.DateTime(), nullable=True),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("attempt", INTEGER, nullable=False),
        sa.Column("planned", sa.Boolean(), nullable=False),
        sa.Column("rival_id", INTEGER, nullable=True),
        sa.Column("promoted", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["entrant_id"], ["entrants.id"], name="fk_gates_entrant_id"),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_gates_league_id"),
        sa.ForeignKeyConstraint(["named_rival_id"], ["entrants.id"], name="fk_gates_named_rival_id"),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_gates_owner_id"),
        sa.ForeignKeyConstraint(["rival_id"], ["entrants.id"], name="fk_gates_rival_id"),
        sa.PrimaryKeyConstraint("id", name="pk_gates"),
    )
    op.create_index("ix_gates_entrant_id", "gates", ["entrant_id"])
    op.create_index("ix_gates_league_id_key", "gates", ["league_id", "key"])
    op.create_index("ix_gates_state", "gates", ["state"])
    op.create_table(
        "gate_checks",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("gate_id", INTEGER, nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("opponent_id", INTEGER, nullable=True),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("finding", sa.Text(), nullable=False),
        sa.Column("plan", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("counted", INTEGER, nullable=False),
        sa.Column("resumed_at", INTEGER, nullable=False),
        sa.Column("early", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("evidence", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["gate_id"], ["gates.id"], name="fk_gate_checks_gate_id"),
        sa.ForeignKeyConstraint(["opponent_id"], ["entrants.id"], name="fk_gate_checks_opponent_id"),
        sa.PrimaryKeyConstraint("id", name="pk_gate_checks"),
    )
    op.create_index("ix_gate_checks_gate_id", "gate_checks", ["gate_id"])
    op.create_table(
        "reigns",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("entrant_id", INTEGER, nullable=False),
        sa.Column("gate_id", INTEGER, nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["entrant_id"], ["entrants.id"], name="fk_reigns_entrant_id"),
        sa.ForeignKeyConstraint(["gate_id"], ["gates.id"], name="fk_reigns_gate_id"),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_reigns_league_id"),
        sa.PrimaryKeyConstraint("id", name="pk_reigns"),
    )
    op.create_index("ix_reigns_league_id", "reigns", ["league_id"])
