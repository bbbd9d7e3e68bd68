"""Deleting: ids that are never used twice, emptied matches, and more about an entrant."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
COUNTING_UP = (
    *("leagues", "runtimes", "entrants", "batches", "imports", "jobs", "playoffs"),
    *("webhooks", "challenges", "exploits", "gates", "gate_checks", "reigns"),
)


def upgrade() -> None:
    op.add_column("batches", sa.Column("removed", INTEGER, server_default="0", nullable=False))
    op.add_column("entrants", sa.Column("description", sa.Text(), server_default="", nullable=False))
    op.add_column(
        "entrants", sa.Column("retired_by_host", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.execute("UPDATE entrants SET status = 'PLACING' WHERE status = 'PLACED' AND games = 0")
    for table in COUNTING_UP if op.get_bind().dialect.name == "sqlite" else ():
        with op.batch_alter_table(table, recreate="always", table_kwargs={"sqlite_autoincrement": True}):
            pass
