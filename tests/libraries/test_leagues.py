"""Leagues on libraries' games."""

import html
import json
import shlex
import sys

import httpx
import pytest

from matchyard.errors import ForbiddenError, InvalidInputError
from matchyard.formats.game_files import upload_game
from matchyard.games.registry import rules_versions
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueFork
from matchyard.wire.matches import MatchQuery
from matchyard_server.settings import ServerSettings

from tests.libraries.environments import RARELY, sticks, write_constant
from tests.server.conftest import Site
from tests.support import wait_until

QUICK = {"placing_games": 8, "exploit_cpu_s": 0}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(ServerSettings(data=tmp_path_factory.mktemp("data"))) as running:
        yield running


def test_a_league_keeps_its_settled_options_and_starts_with_partners(site):
    draft = LeagueDraft(name="dice", game="openspiel:liars_dice", options={"dice_sides": "5"})

    league = site.user("ann").create_league(draft)

    assert league.options == {
        "dice_sides": 5,
        "match.hands": 1,
        "match.opening_moves": 0,
        "match.temperature": 1,
    }
    assert [entrant.name for entrant in site.admin.entrants("dice")] == ["builtin:random"]


def test_only_a_worker_with_the_leagues_version_of_the_library_gets_its_jobs(site):
    league = site.league("versions", game="openspiel:tic_tac_toe")
    net = site.enter(league, "net")
    older, same = site.worker(machine="older"), site.worker(machine="same")
    same.draft.rules["openspiel"] = rules_versions()["openspiel"]
    older.draft.rules["openspiel"] = same.draft.rules["openspiel"] - 1
    older.register()
    assert site.admin.progress(league, net.id).waiting_for == "a worker that can run it"
    same.register()

    assert same.next_job().rules.game == "openspiel:tic_tac_toe"
    assert older.client.claim_job(older.id) is None


def test_only_an_admin_brings_code_and_the_server_never_imports_it(site, tmp_path):
    fields = upload_game(sticks(tmp_path, name="own_sticks.py"), (), site.admin.upload_referee_files)
    user = site.user("bob")

    for refused in (fields, {"game": "pettingzoo:antigravity"}):
        with pytest.raises(ForbiddenError, match="Only an admin"):
            user.create_league(LeagueDraft(name="own", **refused))
    league = site.admin.create_league(LeagueDraft(name="own", **fields))

    assert league.game == "pettingzoo:own_sticks.py"
    assert not [name for name in sys.modules if "own_sticks" in name]


def test_an_environment_that_raises_at_once_makes_no_league(site, tmp_path):
    fields = upload_game(sticks(tmp_path, step="{}['hand']"), (), site.admin.upload_referee_files)

    with pytest.raises(InvalidInputError, match=r'(?s)raised KeyError.*sticks.py", line'):
        site.admin.create_league(LeagueDraft(name="broken", **fields))

    assert "broken" not in [league.name for league in site.admin.leagues()]


def test_another_temperature_makes_another_version(site):
    league = site.league("warm", game="openspiel:kuhn_poker")

    entrants = [site.enter(league, "net", temperature=temperature) for temperature in (None, 0, 0)]

    assert [(entrant.version, entrant.temperature) for entrant in entrants] == [(1, None), (2, 0), (2, 0)]


def test_a_league_plays_its_own_copy_and_a_match_repeats_from_its_page(yard, tmp_path):
    sticks(tmp_path)
    settings = [f"--set={name}={value}" for name, value in QUICK.items()]
    yard.run("league", "create", "mine", "--game", "pettingzoo:./sticks.py", *settings, cwd=tmp_path)
    (tmp_path / "sticks.py").rename(tmp_path / "moved.py")
    network = write_constant(tmp_path / "net.onnx", 41, [0, 0, 1])

    yard.run("submit", network, "--league", "mine", "--temperature", "0.5", "--wait")

    match = next(one for one in yard.client.matches("mine", MatchQuery()) if one.has_replay)
    with httpx.Client(base_url=yard.url, trust_env=False) as http:
        frames, page = (
            http.get(f"/matches/{match.id}/frames").json()["frames"],
            http.get(f"/matches/{match.id}").text,
        )
        assert "createView" in http.get("/games/pettingzoo:sticks.py/viewer.js").text
    assert {move for frame in frames for move in frame["moves"]} <= {None, "one", "two", "three"}
    (tmp_path / "moved.py").rename(tmp_path / "sticks.py")
    command = next(
        line
        for line in page.replace(">", "\n").replace("<", "\n").splitlines()
        if line.startswith("matchyard play")
    )
    again = json.loads(yard.run(*shlex.split(html.unescape(command))[1:], "--json", cwd=tmp_path).stdout)
    assert (again["scores"], again["turns"]) == (match.scores, match.turns)


def test_an_environment_that_raises_in_play_pauses_its_league_and_a_fork_mends_it(yard, tmp_path):
    client = yard.client
    fields = upload_game(sticks(tmp_path, step=RARELY + "1 / 0"), (), client.upload_referee_files)
    options = {"match.opening_moves": 0}
    client.create_league(LeagueDraft(name="rare", **fields, options=options, sparring=False, settings=QUICK))
    for name in ("a", "b"):
        (tmp_path / f"{name}.sh").write_text(f"while read _; do echo 0; done  # {name}")
        client.submit("rare", tmp_path / f"{name}.sh", EntrantDraft())

    paused = wait_until(lambda: client.league("rare").paused)
    mended = LeagueFork(name="mended", **upload_game(sticks(tmp_path), (), client.upload_referee_files))
    client.fork_league("rare", mended)

    assert "raised ZeroDivisionError" in paused
    assert client.league("rare").matches == 0
    assert "in step" in client.referee_log("rare")
    wait_until(lambda: client.league("mended").matches)
    client.change_league("mended", LeagueChange(paused=True))
