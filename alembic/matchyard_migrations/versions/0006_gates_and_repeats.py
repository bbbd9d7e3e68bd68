"""Several rivals in a gate, the title's own checks, candidates' statuses, repeats, and a game's files."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.JSON(none_as_null=True)
COUNTING_UP = {"sqlite_autoincrement": True}


def upgrade() -> None:
    op.add_column("gates", sa.Column("named_rival_ids", JSON, nullable=False, server_default="[]"))
    as_list = "json_array" if op.get_bind().dialect.name == "sqlite" else "json_build_array"
    op.execute(
        f"UPDATE gates SET named_rival_ids = {as_list}(named_rival_id) WHERE named_rival_id IS NOT NULL"
    )
    with op.batch_alter_table("gates", table_kwargs=COUNTING_UP) as gates:
        gates.drop_column("named_rival_id")
    with op.batch_alter_table("gate_checks", table_kwargs=COUNTING_UP) as checks:
        checks.add_column(sa.Column("holder_id", INTEGER, nullable=True))
        checks.create_foreign_key("fk_gate_checks_holder_id", "entrants", ["holder_id"], ["id"])
    op.execute("UPDATE gate_checks SET holder_id = opponent_id WHERE kind = 'PROMOTION'")
    with op.batch_alter_table("reigns", table_kwargs=COUNTING_UP) as reigns:
        reigns.alter_column("gate_id", existing_type=INTEGER, nullable=True)
    op.execute(
        "UPDATE entrants SET status = CASE "
        "(SELECT state FROM gates WHERE entrant_id = entrants.id ORDER BY id DESC LIMIT 1) "
        "WHEN 'FAILED' THEN 'REJECTED' ELSE 'CANDIDATE' END WHERE candidate AND status = 'PLACING'"
    )
    _move_repeats()
    op.add_column("leagues", sa.Column("game_files", sa.Text(), nullable=True))


def _move_repeats() -> None:
    first_rounds = op.create_table(
        "first_rounds",
        sa.Column("tally", sa.Text(), nullable=False),
        sa.Column("players", sa.Text(), nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("lowest_id", INTEGER, nullable=False),
        sa.Column("highest_id", INTEGER, nullable=False),
        sa.Column("worker_id", INTEGER, nullable=True),
        sa.Column("digest", INTEGER, nullable=True),
        sa.Column("varies", sa.Boolean(), nullable=False),
        sa.Column("times", INTEGER, nullable=False),
        sa.Column("held", JSON, nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_first_rounds_league_id"),
        sa.ForeignKeyConstraint(["lowest_id"], ["entrants.id"], name="fk_first_rounds_lowest_id"),
        sa.ForeignKeyConstraint(["highest_id"], ["entrants.id"], name="fk_first_rounds_highest_id"),
        sa.PrimaryKeyConstraint("tally", "players", name="pk_first_rounds"),
    )
    op.create_index("ix_first_rounds_tally_times", "first_rounds", ["tally", "times"])
    op.add_column(
        "leagues", sa.Column("has_repeats", sa.Boolean(), nullable=False, server_default=sa.false())
    )

    # A pair that has repeated itself has had its first round. One that rested goes on resting.
    leagues = sa.text("SELECT id, repeats FROM leagues").columns(repeats=JSON)
    for league_id, repeats in op.get_bind().execute(leagues).all():
        for pair, matches in repeats.items():
            lowest, highest = map(int, pair.split())
            row = {"tally": f"league {league_id}", "players": pair, "league_id": league_id}
            row |= {"lowest_id": lowest, "highest_id": highest, "varies": False, "held": []}
            op.bulk_insert(first_rounds, [row | {"times": 32 if matches >= 20 else 1}])
    op.execute("UPDATE leagues SET has_repeats = id IN (SELECT league_id FROM first_rounds WHERE times > 1)")
    op.drop_column("leagues", "repeats")
    op.drop_table("seen_matches")
