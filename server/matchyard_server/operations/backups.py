"""A backup is a tar of the uploads and one SQLite database, whichever kind the server uses."""

import hashlib
import importlib
import re
import shutil
import tarfile
import tempfile
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from sqlalchemy import (
    Column,
    Connection,
    Engine,
    Integer,
    MetaData,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.exc import DatabaseError

import matchyard_server
from matchyard.errors import ConflictError, InvalidInputError, MachineError
from matchyard_server import artifacts
from matchyard_server.context import Server
from matchyard_server.db import SQLITE_FILE, Base, migrate, open_engine
from matchyard_server.leagues.models import League
from matchyard_server.settings import MB, ServerSettings

ARTIFACT_MEMBER: Final = re.compile(rf"{artifacts.FOLDER}/([0-9a-f]{{64}})")
ROWS_AT_A_TIME: Final = 200  # Some hold a replay of megabytes
SCRATCH_PREFIX: Final = "backup-"
SQLITE_SEQUENCE: Final = Table("sqlite_sequence", MetaData(), Column("name", Text), Column("seq", Integer))


def stream_backup(server: Server) -> Generator[bytes, None, None]:
    """The database as of one moment, while writers go on, and every upload that it names."""
    data = server.settings.data
    with server.part(artifacts.ArtifactStore).backing_up(), _scratch_database(data) as (folder, copy):
        migrate(copy)
        with _one_moment(server.engine) as source, copy.begin() as target:
            _copy_tables(source, target)
        copy.dispose()  # Folds the write-ahead log into the file.
        for path in sorted((data / artifacts.FOLDER).glob("*")):
            if ARTIFACT_MEMBER.fullmatch(name := f"{artifacts.FOLDER}/{path.name}"):
                yield from _tar_member(name, path)
        # Last, so that a backup that was cut short cannot pass for a whole one.
        yield from _tar_member(SQLITE_FILE, folder / SQLITE_FILE)
        yield bytes(2 * tarfile.BLOCKSIZE)


def restore_backup(archive: Path, settings: ServerSettings) -> None:
    """Fill a data folder and a database that hold no league. No server may be using them."""
    import_models()
    engine = open_engine(settings)
    try:
        migrate(engine)
        with engine.connect() as connection:
            if connection.scalar(select(func.count(League.id))):
                raise ConflictError(
                    f"The database at {engine.url} already holds leagues. Restore into a new one."
                )
        with _scratch_database(settings.data) as (folder, copy):
            _unpack(archive, folder)
            migrate(copy)
            shutil.copytree(
                folder / artifacts.FOLDER,
                settings.data / artifacts.FOLDER,
                dirs_exist_ok=True,
                copy_function=shutil.move,
            )
            with copy.connect() as source, engine.begin() as target:
                for table in reversed(Base.metadata.sorted_tables):
                    target.execute(table.delete())
                _copy_tables(source, target)
    except DatabaseError as error:
        raise MachineError(f"Nothing was restored: {error.orig}") from error
    finally:
        engine.dispose()


def remove_leftovers(data: Path) -> None:
    """Of a backup or a restore that was killed."""
    for folder in data.glob(f"{SCRATCH_PREFIX}*.part"):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _scratch_database(data: Path) -> Iterator[tuple[Path, Engine]]:
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, suffix=".part", dir=data) as folder:
        engine = open_engine(ServerSettings.model_construct(data=Path(folder)))
        try:
            yield Path(folder), engine
        finally:
            engine.dispose()


@contextmanager
def _one_moment(engine: Engine) -> Iterator[Connection]:
    with engine.connect() as connection:
        is_sqlite = engine.dialect.name == "sqlite"
        connection.exec_driver_sql(
            "BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        )
        yield connection


def _copy_tables(source: Connection, target: Connection) -> None:
    for table in (one for one in Base.metadata.sorted_tables if one.info.get("backed_up", True)):
        # A row may point at a later one of its own table, so such links are made once all are there.
        links = [key.parent for key in table.foreign_keys if key.references(table)]
        rows = select(table).order_by(*table.primary_key).execution_options(yield_per=ROWS_AT_A_TIME)
        unlinked = {link.name: None for link in links}
        for part in source.execute(rows).mappings().partitions():
            target.execute(insert(table), [dict(row) | unlinked for row in part])
        for link in links:
            for row_id, linked_id in source.execute(select(table.c.id, link).where(link.is_not(None))):
                target.execute(update(table).filter_by(id=row_id).values({link: linked_id}))
    _advance_sequences(target, Base.metadata, _last_ids(source))


def _last_ids(source: Connection) -> dict[str, int]:
    """By table, counting rows that were deleted. Old jobs and links still mean those, so no new row may."""
    if source.dialect.name == "sqlite":
        return dict(source.execute(select(SQLITE_SEQUENCE)).all())
    last = {}
    for table in Base.metadata.sorted_tables:
        if (key := table.autoincrement_column) is not None:
            sequence = source.scalar(select(func.pg_get_serial_sequence(table.name, key.name)))
            used = source.exec_driver_sql(f"SELECT last_value FROM {sequence} WHERE is_called")
            last[table.name] = used.scalar() or 0
    return last


def _advance_sequences(target: Connection, tables: MetaData, last_ids: Mapping[str, int]) -> None:
    """Have each table count on from its last id, or from its highest."""
    for table in tables.sorted_tables:
        if (key := table.autoincrement_column) is None:
            continue
        last = max(target.scalar(select(func.max(key))) or 0, last_ids.get(table.name, 0))
        if target.dialect.name != "sqlite":
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            target.execute(select(func.setval(sequence, last + 1, False)))
        elif table.dialect_options["sqlite"]["autoincrement"]:
            target.execute(delete(SQLITE_SEQUENCE).filter_by(name=table.name))
            target.execute(insert(SQLITE_SEQUENCE).values(name=table.name, seq=last))


def _tar_member(name: str, path: Path) -> Iterator[bytes]:
    member, status = tarfile.TarInfo(name), path.stat()
    member.size, member.mtime, member.mode = status.st_size, int(status.st_mtime), 0o600
    yield member.tobuf()
    with path.open("rb") as file:
        while chunk := file.read(MB):
            yield chunk
    yield bytes(-member.size % tarfile.BLOCKSIZE)


def _unpack(archive: Path, folder: Path) -> None:
    (folder / artifacts.FOLDER).mkdir(mode=0o700)
    try:
        with tarfile.open(archive) as members:
            for member in members:
                upload = ARTIFACT_MEMBER.fullmatch(member.name)
                content = members.extractfile(member) if member.isfile() else None
                if content is None or not (upload or member.name == SQLITE_FILE):
                    raise tarfile.ReadError(f"it holds {member.name!r}")
                with (folder / member.name).open("w+b") as file:
                    shutil.copyfileobj(content, file, MB)
                    file.seek(0)
                    if upload and hashlib.file_digest(file, "sha256").hexdigest() != upload[1]:
                        raise tarfile.ReadError(f"{member.name} is damaged")
        if not (folder / SQLITE_FILE).exists():
            raise tarfile.ReadError("it holds no database")
    except (tarfile.TarError, EOFError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise InvalidInputError(f"{archive} is not a whole Matchyard backup: {cause}.") from error


def import_models() -> None:
    """Make every table known to `Base.metadata`. They are looked for, so that no backup can miss one."""
    for path in Path(matchyard_server.__path__[0]).glob("*/models.py"):
        importlib.import_module(f"{matchyard_server.__name__}.{path.parent.name}.models")
