"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "appearances",
        sa.Column("entrant_id", INTEGER, nullable=False),
        sa.Column("batch_id", INTEGER, nullable=False),
        sa.Column("faults", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("entrant_id", "batch_id", name="pk_appearances"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "behaviour_sums",
        sa.Column("entrant_id", INTEGER, nullable=False),
        sa.Column("figure", INTEGER, nullable=False),
        sa.Column("matches", INTEGER, nullable=False),
        sa.Column("total", sa.Double(), nullable=False),
        sa.Column("squares", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("entrant_id", "figure", name="pk_behaviour_sums"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "pairs",
        sa.Column("first", INTEGER, nullable=False),
        sa.Column("second", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("matches", INTEGER, nullable=False),
        sa.Column("wins", INTEGER, nullable=False),
        sa.Column("draws", INTEGER, nullable=False),
        sa.Column("losses", INTEGER, nullable=False),
        sa.Column("games", sa.Double(), nullable=False),
        sa.Column("rounds", INTEGER, nullable=False),
        sa.Column("round_sum", sa.Double(), nullable=False),
        sa.Column("round_squares", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("first", "second", name="pk_pairs"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_pairs_league_id_revision", "pairs", ["league_id", "revision"])
    op.create_table(
        "replays",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("match_id", INTEGER, nullable=False),
        sa.Column("size", INTEGER, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_replays"),
        sa.UniqueConstraint("match_id", name="uq_replays_match_id"),
    )
    op.create_table(
        "seen_matches",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_seen_matches"),
    )
    op.create_table(
        "users",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.String(32), nullable=False),
        sa.Column("uploads_per_day", INTEGER, nullable=True),
        sa.Column("disk_mb", INTEGER, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_users"),
        sa.UniqueConstraint("name", name="uq_users_name"),
    )
    op.create_table(
        "workers",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("languages", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("rules", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("alive", sa.Boolean(), nullable=False),
        sa.Column("matches", INTEGER, nullable=False),
        sa.Column("timeouts", INTEGER, nullable=False),
        sa.Column("registered_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
        sa.UniqueConstraint("machine", "name", name="uq_workers_machine_name"),
    )
    op.create_table(
        "leagues",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("owner_id", INTEGER, nullable=True),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("game", sa.Text(), nullable=True),
        sa.Column("rules_version", INTEGER, nullable=True),
        sa.Column("referee", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("seats", INTEGER, nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("paused", sa.Text(), nullable=True),
        sa.Column("referee_failures", INTEGER, nullable=False),
        sa.Column("referee_log", sa.Text(), nullable=False),
        sa.Column("ignores_seed", sa.Boolean(), nullable=False),
        sa.Column("repeats", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("matches", INTEGER, nullable=False),
        sa.Column("voidings", INTEGER, nullable=False),
        sa.Column("seat_wins", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_leagues_owner_id"),
        sa.PrimaryKeyConstraint("id", name="pk_leagues"),
        sa.UniqueConstraint("name", name="uq_leagues_name"),
    )
    op.create_table(
        "runtimes",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("owner_id", INTEGER, nullable=False),
        sa.Column("filename", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size", INTEGER, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_runtimes_owner_id"),
        sa.PrimaryKeyConstraint("id", name="pk_runtimes"),
        sa.UniqueConstraint("name", "version", name="uq_runtimes_name_version"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("user_id", INTEGER, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("revoked_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_tokens_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
    )
    op.create_table(
        "batches",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("worker_id", INTEGER, nullable=True),
        sa.Column("rated", sa.Boolean(), nullable=False),
        sa.Column("voided", sa.Boolean(), nullable=False),
        sa.Column("paired", sa.Boolean(), nullable=False),
        sa.Column("size", INTEGER, nullable=False),
        sa.Column("played_at", sa.DateTime(), nullable=False),
        sa.Column("seating", sa.LargeBinary(), nullable=False),
        sa.Column("facts", sa.LargeBinary(), nullable=False),
        sa.Column("details", sa.LargeBinary(), nullable=False),
        sa.Column("behaviour", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_batches_league_id"),
        sa.ForeignKeyConstraint(["worker_id"], ["workers.id"], name="fk_batches_worker_id"),
        sa.PrimaryKeyConstraint("id", name="pk_batches"),
    )
    op.create_index("ix_batches_kind_stream", "batches", ["kind", "stream"])
    op.create_index("ix_batches_league_id_id", "batches", ["league_id", "id"])
    op.create_table(
        "entrants",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("owner_id", INTEGER, nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("run", sa.Text(), nullable=True),
        sa.Column("step", INTEGER, nullable=True),
        sa.Column("packed_from_id", INTEGER, nullable=True),
        sa.Column("tags", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("bot", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("language", sa.Text(), nullable=True),
        sa.Column("kind", sa.String(32), nullable=True),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("filename", sa.Text(), nullable=True),
        sa.Column("size", INTEGER, nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("log", sa.Text(), nullable=False),
        sa.Column("anchor", sa.Boolean(), nullable=False),
        sa.Column("held_out", sa.Boolean(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("thinned", sa.Boolean(), nullable=False),
        sa.Column("candidate", sa.Boolean(), nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("games", INTEGER, nullable=False),
        sa.Column("faults", INTEGER, nullable=False),
        sa.Column("play_s", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_entrants_league_id"),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_entrants_owner_id"),
        sa.ForeignKeyConstraint(["packed_from_id"], ["entrants.id"], name="fk_entrants_packed_from_id"),
        sa.PrimaryKeyConstraint("id", name="pk_entrants"),
        sa.UniqueConstraint("league_id", "family", "version", name="uq_entrants_league_id_family_version"),
    )
    op.create_index("ix_entrants_league_id_name", "entrants", ["league_id", "name"])
    op.create_index("ix_entrants_league_id_revision", "entrants", ["league_id", "revision"])
    op.create_index("ix_entrants_league_id_run_step", "entrants", ["league_id", "run", "step"])
    op.create_index("ix_entrants_owner_id_created_at", "entrants", ["owner_id", "created_at"])
    op.create_index("ix_entrants_status", "entrants", ["status"])
    op.create_table(
        "jobs",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("owner_id", INTEGER, nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("priority", INTEGER, nullable=False),
        sa.Column("rated", sa.Boolean(), nullable=False),
        sa.Column("stored", sa.Boolean(), nullable=False),
        sa.Column("players", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("lineups", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("languages", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("next_round", INTEGER, nullable=False),
        sa.Column("seed_key", sa.Text(), nullable=False),
        sa.Column("seed", INTEGER, nullable=True),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("machine", sa.Text(), nullable=True),
        sa.Column("worker_id", INTEGER, nullable=True),
        sa.Column("deaths", INTEGER, nullable=False),
        sa.Column("failed_on", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_jobs_league_id"),
        sa.ForeignKeyConstraint(["worker_id"], ["workers.id"], name="fk_jobs_worker_id"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
    )
    op.create_index("ix_jobs_kind_stream_next_round", "jobs", ["kind", "stream", "next_round"])
    op.create_index("ix_jobs_state_machine", "jobs", ["state", "machine"])
    op.create_table(
        "members",
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("user_id", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_members_league_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_members_user_id"),
        sa.PrimaryKeyConstraint("league_id", "user_id", name="pk_members"),
    )
    op.create_table(
        "challenges",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("owner_id", INTEGER, nullable=False),
        sa.Column("entrant_id", INTEGER, nullable=False),
        sa.Column("opponent_id", INTEGER, nullable=False),
        sa.Column("rounds", INTEGER, nullable=False),
        sa.Column("open", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["entrant_id"], ["entrants.id"], name="fk_challenges_entrant_id"),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_challenges_league_id"),
        sa.ForeignKeyConstraint(["opponent_id"], ["entrants.id"], name="fk_challenges_opponent_id"),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_challenges_owner_id"),
        sa.PrimaryKeyConstraint("id", name="pk_challenges"),
    )
    op.create_index("ix_challenges_open", "challenges", ["open"])
