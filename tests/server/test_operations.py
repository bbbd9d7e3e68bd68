import gc
import json
import threading

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event

from matchyard.errors import ConflictError, InvalidInputError, MachineError
from matchyard_server.app import create_app
from matchyard_server.db import Base
from matchyard_server.entrants.models import Entrant
from matchyard_server.operations.backups import restore_backup
from matchyard_server.operations.checks import check_database, check_queue
from matchyard_server.settings import ServerSettings

from tests.redis_server import Redis
from tests.server.conftest import Site, create_database, sqlite_only
from tests.server.simulated import SimulatedWorker
from tests.support import free_port, wait_until
from tests.yard import Yard


def other_database(site, tmp_path, postgresql):
    """Settings for an empty server, on the kind of database that the site does not use."""
    (tmp_path / "new").mkdir()
    url = None if site.settings.database_url else create_database(postgresql)
    return ServerSettings(data=tmp_path / "new", database_url=url)


def test_the_migrations_build_just_the_tables_of_the_models(site):
    with site.server.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_backup_taken_during_play_restores_into_the_other_kind_of_database(site, tmp_path, postgresql):
    league, ann_token = (
        site.league(settings={"placed_elo": 1, "placing_games": 10**6}),
        site.admin.create_token("ann").secret,
    )
    entrant, _ = site.enter(league, "a", site.client(ann_token), content=b"weights"), site.enter(league, "b")
    worker, stop = site.worker({"a": 200}), threading.Event()
    playing = threading.Thread(target=worker.work_until, args=[stop.is_set])
    playing.start()
    try:
        before = wait_until(lambda: site.admin.league(league).matches)
        archive = site.admin.download_backup(tmp_path / "backup.tar")
    finally:
        stop.set()
        playing.join()
    settings = other_database(site, tmp_path, postgresql)

    restore_backup(archive, settings)

    with Site(settings) as restored:
        matches, ann = list(restored.admin.matches(league)), restored.client(ann_token)
        assert len(matches) == restored.admin.league(league).matches >= before
        assert matches[0] == site.admin.match(matches[0].id)
        assert [row.games for row in restored.admin.leaderboard(league)] == [len(matches)] * 2
        assert ann.download_entrant(entrant.id, tmp_path / "copy").read_bytes() == b"weights"
        assert restored.enter(league, "c", ann).id == 3
        restored.worker().work_until(lambda: restored.admin.league(league).matches > len(matches))
    with pytest.raises(ConflictError, match="already holds leagues"):
        restore_backup(archive, settings)


def test_a_backup_keeps_links_to_later_rows_and_never_gives_a_deleted_id_again(site, tmp_path, postgresql):
    league = site.league()
    copy = site.enter(league, "favourite", content=b"weights")
    checkpoint = site.enter(league, "ppo@1", content=b"weights")
    mistake = site.enter(league, "mistake")
    site.admin.delete_entrant(mistake.id)
    settings = other_database(site, tmp_path, postgresql)

    restore_backup(site.admin.download_backup(tmp_path / "backup.tar"), settings)

    with Site(settings) as restored, restored.server.reading() as db:
        assert db.get_one(Entrant, copy.id).packed_from_id == checkpoint.id
        assert restored.enter(league, "next").id == mistake.id + 1


def test_a_damaged_backup_restores_nothing(site, tmp_path):
    site.enter(site.league(), "a", content=b"weights")
    whole = site.admin.download_backup(tmp_path / "backup.tar").read_bytes()
    settings = ServerSettings(data=tmp_path / "new")
    settings.data.mkdir()

    for damaged in (whole[:1024], whole[: len(whole) // 2], whole.replace(b"weights", b"Weights"), b"text"):
        (tmp_path / "damaged.tar").write_bytes(damaged)
        with pytest.raises(InvalidInputError, match="not a whole Matchyard backup"):
            restore_backup(tmp_path / "damaged.tar", settings)

    assert not (settings.data / "artifacts").exists()
    restore_backup(tmp_path / "backup.tar", settings)


def test_metrics_follow_the_league(site):
    league, worker = site.league(sparring=True), site.worker()
    matches = worker.work_until(lambda: site.admin.league(league).matches)

    families = text_string_to_metric_families(site.http.get(f"{site.url}/metrics").text)

    samples = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert samples["matchyard_matches", league] == matches
    assert samples["matchyard_workers", "idle"] == 1
    assert samples["matchyard_request_seconds_count", "report_job", "200"] == len(worker.jobs)


@sqlite_only
def test_the_api_documents_itself_without_another_host(site):
    page = site.http.get(f"{site.url}/docs").text

    assert "swagger" in page
    assert "://" not in page
    assert "/api/v1/leagues/{league}/entrants" in site.http.get(f"{site.url}/openapi.json").json()["paths"]


def test_an_unusable_database_is_named_without_its_password(tmp_path):
    url = f"postgresql://yard:secret@127.0.0.1:{free_port()}/yard"

    with pytest.raises(MachineError, match="Cannot use the database") as raised:
        create_app(ServerSettings(data=tmp_path, database_url=url))

    assert "secret" not in str(raised.value)


def test_the_doctors_checks_tell_live_services_from_dead_ones_and_show_no_password(tmp_path, postgresql):
    def settings(database_port, broker_url):
        url = f"postgresql://matchyard:sesame@127.0.0.1:{database_port}/postgres"
        return ServerSettings(data=tmp_path, database_url=url, broker_url=broker_url)

    with Redis() as redis:
        reports = [check(settings(postgresql.port, redis.url)) for check in (check_database, check_queue)]
    for check in (check_database, check_queue):
        with pytest.raises(MachineError) as raised:
            check(settings(redis.port, redis.url))
        assert "sesame" not in str(raised.value)

    assert all("answers" in report and "sesame" not in report for report in reports)


def test_logs_can_be_lines_of_json(tmp_path):
    env = {"MATCHYARD_LOG_JSON": "1", "MATCHYARD_HEARTBEAT_S": "0.05"}

    with Yard(tmp_path, command="server", env=env) as yard:
        SimulatedWorker(yard.client, name="silent")
        wait_until(lambda: "worker lost" in yard.log.read_text())

    (entry,) = [json.loads(line) for line in yard.log.read_text().splitlines() if "worker lost" in line]
    assert (entry["event"], entry["level"], entry["worker"]) == ("worker lost", "warning", "silent")


@sqlite_only
def test_an_interrupted_backup_leaves_no_copy_and_holds_deleted_files_only_while_it_runs(site):
    entrant = site.enter(site.league(), "large", content=bytes(40 * 2**20))
    file = site.settings.data / "artifacts" / entrant.sha256

    gc.disable()  # A collection would hide the leak.
    try:
        with site.http.stream("GET", "/backup"):
            site.admin.delete_entrant(entrant.id)
            assert file.exists()
            assert list(site.settings.data.glob("backup-*"))
        wait_until(lambda: not (file.exists() or list(site.settings.data.glob("backup-*"))), timeout=20)
    finally:
        gc.enable()


@sqlite_only
def test_an_upload_is_committed_to_the_disk_before_it_is_acknowledged(site):
    league, levels = site.league(), []

    @event.listens_for(site.server.engine, "after_cursor_execute")
    def note_level(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO entrants"):
            levels.append(cursor.connection.execute("PRAGMA synchronous").fetchone()[0])

    site.enter(league, "a")

    assert levels == [2]  # FULL
