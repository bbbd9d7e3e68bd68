import pytest
from sqlalchemy import func, select

from matchyard.client.entrants import Upload
from matchyard.errors import ConflictError, ForbiddenError, NotFoundError
from matchyard.replays import Replay, encode_replay
from matchyard.wire.entrants import EntrantDraft
from matchyard_server.db import Base
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import note_change
from matchyard_server.guard.outsiders import note_exploiter

from tests.server.conftest import sqlite_only
from tests.server.gates.conftest import Gatehouse
from tests.server.test_guard import enter_run, outsiders_by_run
from tests.server.test_histories import table
from tests.support import run_matchyard

ROUGH = {"placing_games": 60, "exploit_cpu_s": 0}


def stored_files(site):
    return {path.read_bytes() for path in (site.settings.data / "artifacts").iterdir()}


def keep_replays(names, result):
    result.replay = encode_replay(
        Replay(game="flappy", rules_version=1, options={}, seed=1, scores=[], seats=[])
    )


@pytest.mark.parametrize("seats", [2, 3])
def test_after_an_entrant_is_deleted_the_ratings_are_as_if_it_had_never_played(site, tmp_path, seats):
    league, ann = site.league(seats=seats, settings=ROUGH), site.user("ann")
    for name in "abc":
        site.enter(league, name)
    mistake = site.enter(league, "mistake", ann)
    worker = site.worker({"a": 200, "mistake": -300})
    worker.on_result = keep_replays
    worker.place(league)
    matches = list(site.admin.matches(league))
    others = [match for match in matches if "mistake" not in match.players]
    lines = [
        line for line in b"".join(site.admin.stream_history(league)).splitlines() if b"mistake" not in line
    ]
    (tmp_path / "others").write_bytes(b"\n".join(lines))
    site.admin.import_history("without", tmp_path / "others")

    with pytest.raises(ForbiddenError):
        site.user("bob").delete_entrant(mistake.id)
    removed = ann.delete_entrant(mistake.id)

    assert removed.matches == len(matches) - len(others) > 0
    assert table(site, league) == table(site, "without")
    assert list(site.admin.matches(league)) == others
    assert b"".join(site.admin.stream_history(league)).splitlines() == lines
    with pytest.raises(NotFoundError):
        site.admin.match(next(match.id for match in matches if match not in others))
    assert stored_files(site) == {b"a", b"b", b"c"}
    assert site.http_as(site.admin.create_token("ann").secret).get("/me").json()["disk_used_mb"] == 0
    assert site.admin.status().replays_mb * 2**20 == sum(
        len(site.admin.replay(one.id)) for one in others[:1]
    ) * len(others)
    assert site.enter(league, "next").id > mistake.id
    worker.place(league)


@sqlite_only
def test_the_version_before_gets_the_name_back_and_a_shared_file_stays(site):
    league = site.league(settings=ROUGH)
    first, _ = site.enter(league, "bot", content=b"first"), site.enter(league, "twin", content=b"second")
    site.enter(league, "bot", content=b"second")
    site.worker().place(league)
    command = ("entrant", "delete", "bot", "--league", league)

    refusal = run_matchyard(*command, env=site.env, expect=2)
    run_matchyard(*command, "--yes", env=site.env)

    assert "--yes" in refusal.stderr
    assert site.admin.entrant(league, "bot").id == first.id
    assert stored_files(site) == {b"first", b"second"}


def test_deleting_a_former_champion_keeps_the_present_one_but_waits_for_a_running_gate(site):
    house = Gatehouse(site, placed_elo=150)
    house.place(old=0)
    former = house.gate("former", 900, promote=True).entrant_id
    running = house.open("present", 1800, promote=True)

    with pytest.raises(ConflictError, match="gate"):
        site.admin.delete_entrant(running.entrant_id)
    house.finish(running)
    site.admin.delete_entrant(former)

    assert [champion.name for champion in site.admin.champions(house.league)] == ["present"]


def test_a_deleted_league_leaves_nothing_behind(site, tmp_path):
    def rows():
        with site.server.reading() as db:
            tables = Base.metadata.tables.values()
            return {one.name for one in tables if db.scalar(select(func.count()).select_from(one))}

    house = Gatehouse(site, placed_elo=150)
    house.worker.on_result = keep_replays
    house.place(**{"old": 0, "ppo@1": 0, "ppo@2": 0})
    house.gate("new", 900, promote=True)
    (tmp_path / "file").write_text("x y 0 1\n")
    site.admin.import_history(house.league, tmp_path / "file")

    with pytest.raises(ForbiddenError):
        site.user("bob").delete_league(house.league)
    run_matchyard("league", "delete", house.league, "--yes", env=site.env)

    assert rows() == {"users", "tokens", "workers"}
    assert stored_files(site) == set()
    assert site.admin.leaderboard(site.league()) == []


def test_a_runtime_is_deleted_only_after_the_run_that_it_plays(site):
    league = site.league(settings=ROUGH)
    site.admin.add_runtime("net", Upload("net.py", b"code"))
    site.enter(league, "rival")
    for step in (1, 2):
        site.admin.submit(
            league, Upload("w.bin", b"%d" % step), EntrantDraft(run="a/b", step=step, runtime="net")
        )
    site.worker().place(league)

    with pytest.raises(ConflictError, match="a/b@1 in spring"):
        site.admin.delete_runtime("net")
    assert site.admin.delete_run(league, "a/b").entrants == 2
    site.admin.delete_runtime("net")

    assert (stored_files(site), site.admin.runtimes()) == ({b"rival"}, [])
    assert [(one.name, one.games, one.status) for one in site.admin.entrants(league)] == [
        ("rival", 0, "placing")
    ]


@sqlite_only
def test_a_runtime_that_is_still_needed_gives_no_private_league_away(site):
    ann, league = site.user("ann"), site.league(private=True)
    ann.add_runtime("net", Upload("net.py", b"code"))
    site.admin.submit(league, Upload("w.bin", b"w"), EntrantDraft(runtime="net"))

    with pytest.raises(ConflictError, match="plays entrants in a private league"):
        ann.delete_runtime("net")


@sqlite_only
def test_pruning_drops_thinned_files_but_keeps_their_results_and_the_pick(site, monkeypatch):
    league = site.league(settings=ROUGH)
    site.enter(league, "rival")
    names = [site.enter(league, f"ppo@{step}").name for step in range(8)]  # More than a pick names
    worker = site.worker({"ppo@1": 900})
    worker.work_until(lambda: site.admin.guard(league).settled)
    with site.server.writing() as db:
        for entrant in db.scalars(select(Entrant).where(Entrant.step < 7)):
            entrant.thinned = True
            note_change(site.server, db, entrant)
    before = table(site, league)
    assert len(stored_files(site)) == 9

    removed = site.admin.prune_run(league, "ppo")

    pruned = [one.name for one in site.admin.entrants(league) if one.status == "pruned"]
    assert removed.entrants == len(pruned) > 0
    assert set(pruned).isdisjoint({"ppo@1", "ppo@7"})
    assert stored_files(site) == {name.encode() for name in ("rival", *names) if name not in pruned}
    assert table(site, league) == before
    assert site.admin.pick(league, "ppo").by_mean.name == "ppo@1"
    match = site.http.get(f"/leagues/{league}/matches?entrant={site.admin.entrant(league, pruned[0]).id}")
    path = f"/matches/{match.json()['items'][0]['id']}"
    assert "was pruned" in site.http.post(f"{path}/reruns").text
    page = site.http.get(site.url + path).text
    assert ("was pruned" in page, "imported" in page) == (True, False)
    hotter = site.enter(league, pruned[1], temperature=2)
    assert (hotter.version, hotter.games) == (2, 0)
    again = site.enter(league, pruned[0])
    assert (again.version, again.status, again.games > 0) == (1, "building", True)
    worker.work_until(lambda: site.admin.entrant(league, again.name).status == "placed")


def test_what_was_no_outsider_to_a_run_does_not_become_one_when_a_checkpoint_is_deleted(site):
    league = site.league(settings=ROUGH)
    first, _ = enter_run(site, league, "base", [1, 2])
    enter_run(site, league, "sparred", [1])
    site.enter(league, "packed", packed_from="base@1")
    exploiter = site.enter(league, "exploiter")
    site.admin.note_trained_against(league, "sparred", [first.id])
    with site.server.writing() as db:
        note_exploiter(site.server, db, *(db.get_one(Entrant, one.id) for one in (exploiter, first)))
    assert outsiders_by_run(site, league) == {"base": [], "sparred": []}

    site.admin.delete_entrant(first.id)

    assert outsiders_by_run(site, league) == {"base": [], "sparred": []}
