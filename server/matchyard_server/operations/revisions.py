"""Writes the next migration from the models: `python -m matchyard_server.operations.revisions TITLE`."""

import sys
from typing import Literal

from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import BigInteger, Enum, TypeDecorator, create_engine

from matchyard_server.db import Base, migration_config
from matchyard_server.operations.backups import import_models


def write_revision(title: str) -> None:
    import_models()
    with create_engine("sqlite://").begin() as connection:
        config = migration_config(connection)
        command.upgrade(config, "head")
        number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
        config.attributes.update(metadata=Base.metadata, options={"render_item": _render_type})
        command.revision(config, title, autogenerate=True, rev_id=f"{number:04}")


def _render_type(kind: str, item: object, _context: object) -> str | Literal[False]:
    """Plain SQLAlchemy types only: a migration must not change when the models' own types do."""
    if kind != "type":
        return False
    if isinstance(item, BigInteger):
        return "INTEGER"
    if isinstance(item, Enum):
        return f"sa.String({item.length})"
    return f"sa.{item.impl!r}" if isinstance(item, TypeDecorator) else False


if __name__ == "__main__":
    write_revision(" ".join(sys.argv[1:]))
