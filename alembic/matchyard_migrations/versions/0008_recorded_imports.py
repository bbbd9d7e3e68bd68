"""Imports record their source, their entrants and their matches."""

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

OLD_FINGERPRINT = np.dtype([("seating", "<u8"), ("fixture", "<u8"), ("match", "<u8")])
IMPORTS = sa.table(
    "imports",
    *map(sa.column, ("id", "league_id", "source")),
    sa.column("fingerprints", sa.LargeBinary()),
    sa.column("entrants", sa.JSON()),
    sa.column("files", sa.JSON()),
)
SEATED = sa.text(
    "SELECT DISTINCT entrants.id, name, family FROM entrants JOIN appearances ON entrant_id = entrants.id "
    "JOIN batches ON batches.id = batch_id WHERE batches.kind = 'import' AND batches.league_id = :league "
    "ORDER BY entrants.id"
)
CLAIM_BATCHES = sa.text("UPDATE batches SET stream = :stream WHERE kind = 'import' AND league_id = :league")


def upgrade() -> None:
    op.add_column("imports", sa.Column("source", sa.Text(), server_default="", nullable=False))
    op.add_column("imports", sa.Column("imported_at", sa.DateTime(), nullable=True))
    op.add_column("imports", sa.Column("entrants", sa.JSON(), server_default="{}", nullable=False))
    op.add_column("imports", sa.Column("files", sa.JSON(), server_default="[]", nullable=False))
    db = op.get_bind()
    for league_id in db.scalars(sa.select(IMPORTS.c.league_id).distinct()).all():
        _join_imports(db, league_id)


def _join_imports(db: sa.Connection, league_id: int) -> None:
    """Nothing says which file a match came from, so a league's files become one import."""
    own = IMPORTS.c.league_id == league_id
    rows = db.execute(sa.select(IMPORTS.c.id, IMPORTS.c.fingerprints).where(own).order_by(IMPORTS.c.id)).all()
    prints = [np.frombuffer(row.fingerprints, OLD_FINGERPRINT)["match"].tobytes() for row in rows]
    ends = np.cumsum([len(one) for one in prints]).tolist()
    seated = db.execute(SEATED, {"league": league_id}).all()
    values = {
        "source": "an earlier file" if len(rows) == 1 else f"{len(rows)} earlier files",
        "fingerprints": b"".join(prints),
        "files": [[start, end] for start, end in zip([0, *ends], ends, strict=False)],
        "entrants": {one.family: one.id for one in seated} | {one.name: one.id for one in seated},
    }
    db.execute(sa.update(IMPORTS).where(IMPORTS.c.id == rows[0].id).values(values))
    db.execute(sa.delete(IMPORTS).where(own, IMPORTS.c.id != rows[0].id))
    db.execute(CLAIM_BATCHES, {"stream": str(rows[0].id), "league": league_id})
