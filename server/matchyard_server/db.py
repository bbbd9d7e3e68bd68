"""The database: the base of every model, and engines for SQLite and PostgreSQL."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from importlib.resources import files
from itertools import chain, islice
from typing import Any, ClassVar, Final, TypeVar

import orjson
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import (
    JSON,
    URL,
    BigInteger,
    ColumnElement,
    Connection,
    DateTime,
    Dialect,
    Double,
    Engine,
    Enum,
    FromClause,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    create_engine,
    delete,
    event,
    make_url,
    select,
    update,
)
from sqlalchemy.exc import ArgumentError, DatabaseError
from sqlalchemy.orm import DeclarativeBase, Session

from matchyard.errors import InvalidInputError, MachineError
from matchyard_server.settings import ServerSettings

SQLITE_FILE: Final = "matchyard.db"
SQLITE_PRAGMAS: Final = ("journal_mode=WAL", "foreign_keys=ON", "busy_timeout=60000")
BEFORE_COMMIT: Final = "before_commit"
AFTER_COMMIT: Final = "after_commit"
MAY_REUSE_IDS: Final = ("users", "tokens", "workers", "replays")  # Never deleted, or never pointed at
ROWS_PER_STATEMENT: Final = 500

Item = TypeVar("Item")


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

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # SQLite would give a deleted row's id to the next, and links, jobs and caches would mean that one.
        if (
            "id" in cls.__table__.c
            and isinstance(cls.__table__.c.id.type, Integer)
            and cls.__tablename__ not in MAY_REUSE_IDS
        ):
            cls.__table__.dialect_options["sqlite"]["autoincrement"] = True  # type: ignore[attr-defined]


def open_engine(settings: ServerSettings) -> Engine:
    engine = create_engine(
        database_url(settings),
        pool_size=10,
        max_overflow=-1,  # The server's threads already bound it, and waiting here could deadlock them
        pool_use_lifo=True,
        json_serializer=lambda value: orjson.dumps(value).decode(),
        json_deserializer=orjson.loads,
    )
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _set_pragmas)
    return engine


def database_url(settings: ServerSettings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data / SQLITE_FILE))
    with suppress(ArgumentError, ValueError):
        url = make_url(settings.database_url)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database:
            return url
    raise InvalidInputError("A database's URL is postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH.")


def _set_pragmas(connection: Any, _record: object) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def migrate(engine: Engine) -> None:
    try:
        with engine.begin() as connection:
            if engine.dialect.name == "sqlite":
                connection.detach()  # It must not be used again, with its checks off.
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")  # A table is altered by replacing it.
                connection.exec_driver_sql("BEGIN")  # The driver would commit each CREATE by itself.
            command.upgrade(migration_config(connection), "head")
    except DatabaseError as error:
        raise MachineError(f"Cannot use the database at {engine.url}: {error.orig}") from error
    except CommandError as error:
        raise MachineError(f"The database at {engine.url} is from a newer Matchyard: {error}") from error


def migration_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("matchyard_migrations")).replace("%", "%%"))
    return config


def before_commit(db: Session, write: Callable[[Session, list[Item]], None], item: Item) -> None:
    """Have `write` called once, with all its items, as the transaction of `Server.writing` ends."""
    db.info.setdefault(BEFORE_COMMIT, {}).setdefault(write, []).append(item)


def after_commit(db: Session, action: Callable[[], object]) -> None:
    """Run `action` once the transaction of `Server.writing` is committed, and never if it is not."""
    db.info.setdefault(AFTER_COMMIT, []).append(action)


def execute_rows(db: Session, statement: str, rows: Iterable[Sequence[object]]) -> None:
    """Run SQL in which `VALUES {rows}` stands for the rows. No two of them may have the same key.

    SQLite's driver gives up the interpreter's lock for each statement, so one for each row would crawl
    while any other thread is busy.
    """
    connection = db.connection()
    mark = "?" if connection.dialect.name == "sqlite" else "%s"
    for chunk in in_chunks(rows):
        if mark == "?" or any(isinstance(value, str) for value in chunk[0]):
            marks = ",".join([f"({','.join([mark] * len(chunk[0]))})"] * len(chunk))
            connection.exec_driver_sql(statement.format(rows=marks), tuple(chain.from_iterable(chunk)))
        else:
            connection.exec_driver_sql(*_with_arrays(statement, list(zip(*chunk, strict=True))))


def _with_arrays(statement: str, columns: list[tuple[Any, ...]]) -> tuple[str, tuple[str, ...]]:
    """Numbers for PostgreSQL. With a parameter for each, psycopg would parse a long new text every time."""
    arrays = (
        f"%s::{'float8' if any(isinstance(one, float) for one in column) else 'bigint'}[]"
        for column in columns
    )
    names = (f"column{number}" for number in range(1, len(columns) + 1))
    rows = f"SELECT * FROM unnest({', '.join(arrays)}) AS given ({', '.join(names)})"
    texts = tuple(f"{{{','.join(map(str, column))}}}" for column in columns)
    return statement.replace("VALUES {rows}", rows), texts


def delete_with_dependents(db: Session, table: FromClause, condition: ColumnElement[bool]) -> None:
    """Delete rows, and first every row that points at one. Links within the table are only cleared."""
    assert isinstance(table, Table)
    for key in (key for other in Base.metadata.tables.values() for key in other.foreign_keys):
        if key.references(table):
            points_at_them = key.parent.in_(select(key.column).where(condition).correlate(None))
            if key.parent.table is table:
                db.execute(update(table).where(points_at_them).values({key.parent: None}))
            else:
                delete_with_dependents(db, key.parent.table, points_at_them)
    db.execute(delete(table).where(condition))


def in_chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Few enough for one statement."""
    rest = iter(items)
    while chunk := list(islice(rest, ROWS_PER_STATEMENT)):
        yield chunk
