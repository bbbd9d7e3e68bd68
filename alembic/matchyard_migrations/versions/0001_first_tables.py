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
    with op.batch_alter_table("pairs", schema=None) as batch_op:
        batch_op.create_index("ix_pairs_league_id_revision", ["league_id", "revision"])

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
    with op.batch_alter_table("batches", schema=None) as batch_op:
        batch_op.create_index("ix_batches_kind_stream", ["kind", "stream"])
        batch_op.create_index("ix_batches_league_id_id", ["league_id", "id"])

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
    with op.batch_alter_table("entrants", schema=None) as batch_op:
        batch_op.create_index("ix_entrants_league_id_name", ["league_id", "name"])
        batch_op.create_index("ix_entrants_league_id_revision", ["league_id", "revision"])
        batch_op.create_index("ix_entrants_league_id_run_step", ["league_id", "run", "step"])
        batch_op.create_index("ix_entrants_owner_id_created_at", ["owner_id", "created_at"])
        batch_op.create_index("ix_entrants_status", ["status"])

    op.create_table(
        "imports",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("fingerprints", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_imports_league_id"),
        sa.PrimaryKeyConstraint("id", name="pk_imports"),
    )
    with op.batch_alter_table("imports", schema=None) as batch_op:
        batch_op.create_index("ix_imports_league_id", ["league_id"])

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
    with op.batch_alter_table("jobs", schema=None) as batch_op:
        batch_op.create_index("ix_jobs_kind_stream_next_round", ["kind", "stream", "next_round"])
        batch_op.create_index("ix_jobs_state_machine", ["state", "machine"])

    op.create_table(
        "members",
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("user_id", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_members_league_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_members_user_id"),
        sa.PrimaryKeyConstraint("league_id", "user_id", name="pk_members"),
    )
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
    with op.batch_alter_table("playoffs", schema=None) as batch_op:
        batch_op.create_index("ix_playoffs_done", ["done"])

    op.create_table(
        "standing_findings",
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("witness", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_standing_findings_league_id"),
        sa.PrimaryKeyConstraint("league_id", "key", name="pk_standing_findings"),
    )
    op.create_table(
        "webhooks",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("league_id", INTEGER, nullable=True),
        sa.Column("events", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("dropped", INTEGER, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_webhooks_league_id"),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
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
    with op.batch_alter_table("challenges", schema=None) as batch_op:
        batch_op.create_index("ix_challenges_open", ["open"])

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
    with op.batch_alter_table("exploiters", schema=None) as batch_op:
        batch_op.create_index("ix_exploiters_league_id", ["league_id"])

    op.create_table(
        "exploits",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("league_id", INTEGER, nullable=False),
        sa.Column("target_id", INTEGER, nullable=False),
        sa.Column("owner_id", INTEGER, nullable=True),
        sa.Column("cpu_s", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("race", sa.Text(), nullable=True),
        sa.Column("trials", INTEGER, nullable=False),
        sa.Column("spent_s", sa.Double(), nullable=False),
        sa.Column("playing", sa.Boolean(), nullable=False),
        sa.Column("heat", INTEGER, nullable=False),
        sa.Column("candidates", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("rounds", INTEGER, nullable=False),
        sa.Column("tallies", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("done", sa.Boolean(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("exploiter_id", INTEGER, nullable=True),
        sa.ForeignKeyConstraint(["exploiter_id"], ["entrants.id"], name="fk_exploits_exploiter_id"),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_exploits_league_id"),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name="fk_exploits_owner_id"),
        sa.ForeignKeyConstraint(["target_id"], ["entrants.id"], name="fk_exploits_target_id"),
        sa.PrimaryKeyConstraint("id", name="pk_exploits"),
    )
    with op.batch_alter_table("exploits", schema=None) as batch_op:
        batch_op.create_index("ix_exploits_done", ["done"])
        batch_op.create_index("ix_exploits_league_id", ["league_id"])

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
    with op.batch_alter_table("gates", schema=None) as batch_op:
        batch_op.create_index("ix_gates_entrant_id", ["entrant_id"])
        batch_op.create_index("ix_gates_league_id_key", ["league_id", "key"])
        batch_op.create_index("ix_gates_state", ["state"])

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
    op.create_table(
        "webhook_messages",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("webhook_id", INTEGER, nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("attempts", INTEGER, nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["webhook_id"], ["webhooks.id"], name="fk_webhook_messages_webhook_id"),
        sa.PrimaryKeyConstraint("id", name="pk_webhook_messages"),
    )
    with op.batch_alter_table("webhook_messages", schema=None) as batch_op:
        batch_op.create_index("ix_webhook_messages_webhook_id_due_at", ["webhook_id", "due_at"])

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
    with op.batch_alter_table("gate_checks", schema=None) as batch_op:
        batch_op.create_index("ix_gate_checks_gate_id", ["gate_id"])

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
    with op.batch_alter_table("reigns", schema=None) as batch_op:
        batch_op.create_index("ix_reigns_league_id", ["league_id"])
