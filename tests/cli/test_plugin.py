"""The example game, installed as a package of its own and used as any other game is."""

import json
import os
import subprocess
import sys

import httpx
import pytest

from matchyard.wire.leagues import LeagueDraft, LeagueSettings

from tests.support import ROOT, install, run_matchyard
from tests.yard import Yard

EXAMPLE = ROOT / "examples" / "goofspiel"
PROGRAM = "while True:\n    print(input().split()[0], flush=True)\n"
POLICY = (
    "class Policy:\n    def act(self, views):\n        return [text.split()[-1] for text in views['text']]\n"
)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment in which it is installed."""
    return {"PYTHONPATH": str(install(EXAMPLE, tmp_path_factory.mktemp("site")))}


def test_the_example_is_short_and_the_docs_show_it_as_it_is():
    source, page = (
        (EXAMPLE / "goofspiel.py").read_text(),
        (ROOT / "docs" / "games" / "plugins.md").read_text(),
    )
    first_blocks = [block.partition("```")[0] for block in page.split("```python\n")[1:4]]

    assert len((source + (EXAMPLE / "pyproject.toml").read_text()).splitlines()) < 100
    assert len(first_blocks) == 3
    assert [block for block in first_blocks if block not in source] == []


def test_programs_policies_and_built_ins_play_it_and_leave_a_replay(installed, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "policy.py").write_text(POLICY)
    bots = ["program.py", "policy.py", "builtin:matcher"]

    played = run_matchyard(
        *("play", "goofspiel", *bots, "--seed", 1, "--option", "cards=3", "--replay", "match.html", "--json"),
        env=installed,
        cwd=tmp_path,
    )

    # The prizes are 2, 3, 1, and the policy bids 3, 2, 1. The other two always tie.
    match = json.loads(played.stdout)
    assert (match["scores"], match["ranks"], match["faults"]) == ([0, 2, 0], [2, 1, 2], [None] * 3)
    assert "Goofspiel" in (tmp_path / "match.html").read_text()


def test_an_illegal_reply_loses_with_the_games_own_reason(installed):
    played = run_matchyard("play", "goofspiel", "cmd:yes 99", "builtin:random", "--json", env=installed)

    match = json.loads(played.stdout)
    assert (match["ranks"], match["faults"]) == (
        [2, 1],
        ["invalid: '99' is not one of its cards (turn 1)", None],
    )


def test_it_needs_no_numba(installed):
    play = "from matchyard_cli.main import build_app; build_app()(standalone_mode=False)"
    arguments = ["play", "goofspiel", "builtin:random", "builtin:matcher"]

    done = subprocess.run(
        [sys.executable, "-c", f"import sys; {play}; print('numba' in sys.modules)", *arguments],
        env=os.environ | installed,
        capture_output=True,
        text=True,
        check=True,
    )

    assert done.stdout.endswith("False\n")


def test_a_league_rates_it_shows_its_matches_and_finds_a_weakness(installed, tmp_path):
    with Yard(tmp_path, env=installed) as yard:
        yard.client.create_league(
            LeagueDraft(name="cards", game="goofspiel", settings=LeagueSettings(placing_games=200))
        )
        yard.run("submit", "builtin:matcher:above=-1", "--league", "cards", "--name", "timid", "--wait")

        report = yard.run("exploit", "builtin:matcher", "--league", "cards", "--minutes", 0.03).stdout

        match = httpx.get(f"{yard.url}/api/v1/leagues/cards/matches", trust_env=False).json()["items"][0]
        assert httpx.get(f"{yard.url}/matches/{match['id']}", trust_env=False).is_success
        assert yard.client.entrant("cards", "exploiter-1").held_out
    # Whoever bids the prize's worth loses to one who bids just above it.
    assert "exploiter-1 is builtin:matcher:above=1," in report
