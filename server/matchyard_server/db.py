"""The database: the base of every model, and engines for SQLite and PostgreSQL."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from importlib.resources import files
from typing import Any, ClassVar, Final

import orjson
from alembic import command
from alembic.config import Config
from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    Engine,
    Enum,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.orm import DeclarativeBase, Session

from matchyard_server.settings import ServerSettings

SQLITE_FILE: Final = "matchyard.db"
SQLITE_PRAGMAS: Final = ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON", "busy_timeout=60000")
AFTER_COMMIT: Final = "after_commit"


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so times are stored in UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class AnyText(TypeDecorator[str]):
    """PostgreSQL refuses NUL, which turns up in bots' logs and in requests."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: BigInteger().with_variant(Integer(), "sqlite"),  # Only an INTEGER key counts up in SQLite
        float: Double(),
        str: AnyText(),
        datetime: UtcTime(),
        StrEnum: Enum(StrEnum, native_enum=False, length=32),
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
    }


def open_engine(settings: ServerSettings) -> Engine:
    url = make_url(settings.database_url or f"sqlite:///{settings.data / SQLITE_FILE}")
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    engine = create_engine(
        url,
        pool_size=10,
        max_overflow=-1,  # The server's threads already bound it, and waiting here could deadlock them
        pool_use_lifo=True,
        json_serializer=lambda value: orjson.dumps(value).decode(),
        json_deserializer=orjson.loads,
    )
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _set_pragmas)
    return engine


def _set_pragmas(connection: Any, _record: object) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def migrate(engine: Engine) -> None:
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")  # The driver would commit each CREATE by itself.
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(files("matchyard_migrations")).replace("%", "%%"))
        command.upgrade(config, "heads")


def after_commit(db: Session, action: Callable[[], object]) -> None:
    """Run `action` once the transaction of `Server.writing` is committed, and never if it is not."""
    db.info.setdefault(AFTER_COMMIT, []).append(action)


def execute_many(db: Session, statement: str, rows: Iterable[Sequence[object]]) -> None:
    """Run SQL with `?` marks once for each row, at the driver's speed: several times SQLAlchemy's."""
    connection = db.connection()
    if connection.dialect.name != "sqlite":
        statement = statement.replace("?", "%s")
    if parameters := list(map(tuple, rows)):
        connection.exec_driver_sql(statement, parameters)
