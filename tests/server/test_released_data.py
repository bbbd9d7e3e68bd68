"""`released/` holds a backup made at commit 303e8e3, and what that server answered before it was made."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest
from alembic import command
from sqlalchemy import MetaData, create_engine, insert, select

from matchyard.errors import ConflictError
from matchyard.wire.histories import ImportOptions
from matchyard_server.db import SQLITE_FILE, Base, migration_config, open_engine
from matchyard_server.operations.backups import _advance_sequences, restore_backup
from matchyard_server.settings import ServerSettings

from tests.server.conftest import Site

RELEASED = Path(__file__).with_name("released")
BACKUP = RELEASED / "backup.tar.xz"


def lay_out_data_folder(settings):
    """As the released server left it: at revision 0001, in the settings' kind of database."""
    with tarfile.open(BACKUP) as archive:
        archive.extractall(settings.data, filter="data")
    if settings.database_url is None:
        return
    old, engine = create_engine(f"sqlite:///{settings.data / SQLITE_FILE}"), open_engine(settings)
    with old.connect() as source, engine.begin() as target:
        command.upgrade(migration_config(target), "0001")
        tables = MetaData()
        tables.reflect(source, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            for row in source.execute(select(table)).mappings().all():
                target.execute(insert(table), dict(row))
        _advance_sequences(target, tables, {})
    old.dispose(), engine.dispose()


@pytest.fixture(params=["data folder", "backup"])
def upgraded(request, tmp_path, bare_database_url):
    settings = ServerSettings(data=tmp_path / "data", database_url=bare_database_url)
    settings.data.mkdir()
    restore_backup(BACKUP, settings) if request.param == "backup" else lay_out_data_folder(settings)
    with Site(settings) as site:
        yield site


def test_released_data_opens_whole_and_its_leagues_and_imports_go_on(upgraded, tmp_path):
    admin, file = upgraded.admin, tmp_path / "file"
    answers = {
        league.name: {
            "leaderboard": [
                [row.name, row.games, round(row.elo, 1)] for row in admin.leaderboard(league.name)
            ],
            "export_sha256": hashlib.sha256(b"".join(admin.stream_history(league.name))).hexdigest(),
            "replays": sum(match.has_replay for match in admin.matches(league.name)),
            "gates": [gate.state for gate in admin.gates(league.name)],
            "champions": [champion.name for champion in admin.champions(league.name)],
        }
        for league in admin.leagues()
    }
    assert answers == json.loads((RELEASED / "answers.json").read_text())
    assert admin.download_entrant(admin.entrant("spring", "ppo@2").id, file).read_bytes() == b"ppo@2"
    assert [runtime.name for runtime in admin.runtimes()] == ["net"]

    grown = ({"players": ["a", "b"], "ranks": [1, 1 + (seed % 3 > 0)], "seed": seed} for seed in range(35))
    file.write_text("".join(json.dumps(match) + "\n" for match in grown))
    assert admin.import_history("one-file", file).imported == 5
    assert admin.undo_import("one-file", admin.imports("one-file")[0].id).matches == 35

    file.write_text("a b 0 1\na b 1 0\n" * 6)
    assert admin.import_history("two-files", file).imported == 2
    assert [one.matches for one in admin.imports("two-files")] == [19]
    file.write_text("a c 1 0\n")
    with pytest.raises(ConflictError, match=r"2 earlier files.*--replaces"):
        admin.import_history("two-files", file, ImportOptions(revised=True))

    upgraded.enter("spring", "later")
    upgraded.worker().place("spring")
    assert admin.entrant("spring", "later").status == "placed"

    if upgraded.settings.database_url is None:
        with upgraded.server.engine.connect() as connection:
            assert connection.exec_driver_sql("PRAGMA foreign_key_check").all() == []
            schema = dict(connection.exec_driver_sql("SELECT name, sql FROM sqlite_master").all())
        for name, table in Base.metadata.tables.items():
            assert ("AUTOINCREMENT" in schema[name]) == table.dialect_options["sqlite"]["autoincrement"], name
