"""Gates and resting pairs, as the first revision of the database stored them."""

from datetime import datetime

from alembic import command
from sqlalchemy import MetaData

from matchyard_server.db import migration_config, open_engine
from matchyard_server.gates.models import Gate
from matchyard_server.ratings.fitting import current_snapshot
from matchyard_server.settings import ServerSettings

BLANKS = {int: 0, float: 0.0, str: "", bool: False, datetime: datetime(2026, 1, 1)}  # noqa: DTZ001
BOT = {"league_id": 1, "tags": [], "status": "PLACING"}
GATE = {"league_id": 1, "owner_id": 9, "named_pool_ids": [], "planned": True}
CHECK = {"state": "PASSED", "plan": [], "evidence": {"games": 2, "sums": [1, 1, 1]}}
ROWS = [
    ("users", {"id": 9, "name": "ada", "role": "USER"}),
    ("leagues", {"id": 1, "name": "old", "seats": 2, "seat_wins": [], "repeats": {"1 2": 20, "1 3": 4}}),
    ("entrants", {"id": 1, "name": "a", "family": "a", **BOT}),
    ("entrants", {"id": 2, "name": "b", "family": "b", **BOT}),
    ("entrants", {"id": 3, "name": "c", "family": "c", "candidate": True, **BOT}),
    ("gates", {"id": 1, "entrant_id": 2, "state": "PASSED", "named_rival_id": 1, **GATE}),
    ("gates", {"id": 2, "entrant_id": 3, "state": "FAILED", **GATE}),
    ("gate_checks", {"id": 1, "gate_id": 1, "kind": "PROMOTION", "opponent_id": 1, **CHECK}),
    ("reigns", {"id": 1, "league_id": 1, "entrant_id": 2, "gate_id": 1}),
]


def blank(column):
    return {} if "JSON" in str(column.type) else BLANKS[column.type.python_type]


def test_they_open_with_their_meaning(start_site, bare_database_url, tmp_path):
    (tmp_path / "data").mkdir()
    engine, schema = (
        open_engine(ServerSettings(data=tmp_path / "data", database_url=bare_database_url)),
        MetaData(),
    )
    with engine.begin() as connection:
        command.upgrade(migration_config(connection), "0001")
        schema.reflect(connection)
        for name, row in ROWS:
            blanks = {column.name: blank(column) for column in schema.tables[name].c if not column.nullable}
            connection.execute(schema.tables[name].insert(), blanks | row)
    engine.dispose()

    site = start_site(database_url=bare_database_url)

    (check,) = site.admin.gate(1).checks
    assert (check.rule, check.for_title, check.opponent_faults) == (
        "better than a, to become champion",
        True,
        None,
    )
    assert [(one.name, one.gate_id, one.current) for one in site.admin.champions("old")] == [("b", 1, True)]
    assert site.admin.entrant("old", "c").status == "rejected"
    assert current_snapshot(site.server, 1).resting == {(1, 2)}
    with site.server.reading() as db:
        assert [db.get_one(Gate, number).named_rival_ids for number in (1, 2)] == [[1], []]
