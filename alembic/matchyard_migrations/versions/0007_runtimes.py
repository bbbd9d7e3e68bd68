"""A runtime's own Python, and the checkpoint that a packed file names."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("entrants", sa.Column("source_sha256", sa.Text(), nullable=True))
    op.add_column("runtimes", sa.Column("python", sa.Text(), nullable=True))
