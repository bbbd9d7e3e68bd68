"""Kaggle's games, with the real library."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from matchyard.errors import InvalidInputError, UnplayableBotError
from matchyard.replays import decode_replay
from matchyard.results import Fixture
from matchyard_arena.rulebooks import local_rulebook

from tests.arena.bots import write_files
from tests.browser import chromium
from tests.support import run_matchyard, wait_until

pytestmark = pytest.mark.skipif(not find_spec("kaggle_environments"), reason="needs kaggle-environments")

LEFTMOST = "def agent(obs, config):\n    return next(c for c in range(config.columns) if not obs.board[c])\n"
# The library's own loop, given the same seed and actions
LIBRARY = """
import json, sys
from matchyard_arena.hosts.kaggle_library import import_library, seed_chance
game, options, episodes = json.load(sys.stdin)
library = import_library(game)
for seed, steps in episodes:
    seed_chance(seed)
    env = library.make(game, options | ({"seed": seed} if game in ("orbit_wars", "kaggriculture") else {}))
    seats = range(len(steps[0]))
    env.run([lambda obs, config, seat=seat: steps[len(env.steps)][seat]["action"] for seat in seats])
    assert json.loads(json.dumps(env.steps)) == steps, seed
"""


def play(arena, game, bots, seeds, **options):
    rulebook = local_rulebook(arena, f"kaggle:{game}", options, len(bots))
    try:
        fixtures = [Fixture(seed, tuple(range(len(bots)))) for seed in seeds]
        return rulebook.referee.play([rulebook.resolve(str(bot)) for bot in bots], fixtures)
    finally:
        rulebook.referee.close()


@pytest.mark.parametrize(
    ("game", "bots", "options"),
    [
        ("connectx", ["random"] * 2, {"columns": 5}),
        ("hungry_geese", ["greedy", "random"] * 2, {"episodeSteps": 40}),
        ("orbit_wars", ["starter", "random"], {"episodeSteps": 60}),
        ("kaggriculture", ["starter", "random"], {"episodeSteps": 80}),
    ],
)
def test_every_step_is_the_librarys_own_and_a_seed_repeats(arena, game, bots, options):
    texts = {name: str(value) for name, value in options.items()}

    results = play(arena, game, [f"builtin:{bot}" for bot in bots], [1, 2, 1], **texts)

    episodes = [(one.seed, json.loads(decode_replay(one.replay).file_text)["steps"]) for one in results]
    subprocess.run(
        [sys.executable, "-c", LIBRARY], input=json.dumps([game, options, episodes]).encode(), check=True
    )
    assert results[0].digest == results[2].digest != results[1].digest


def test_an_archive_starts_afresh_in_each_match_and_reads_nothing_else(arena, tmp_path):
    main = (
        "import helper\ndef agent(obs):\n    helper.moves.append(obs.step)\n"
        f"    try: open({str(tmp_path / 'left.py')!r})\n"
        "    except OSError: print('[PDATA] moves =', len(helper.moves))\n    return 6"
    )
    write_files(tmp_path, {"bot/main.py": main, "bot/helper.py": "moves = []", "left.py": LEFTMOST})

    results = play(arena, "connectx", [tmp_path / "bot", tmp_path / "left.py"], [1, 2])

    assert [(one.scores, one.seat_facts[0]) for one in results] == [([1, -1], {"moves": 4})] * 2


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("raise KeyError('lost')", "crash: exited with status 1 (turn 1)"),
        ("return 99", "invalid: the game refused its action (turn 1)"),
    ],
)
def test_a_failed_agent_loses(arena, tmp_path, body, fault):
    write_files(tmp_path, {"bot.py": f"def agent(obs, config):\n    {body}", "left.py": LEFTMOST})

    [result] = play(arena, "connectx", [tmp_path / "bot.py", tmp_path / "left.py"], [1], actTimeout="0")

    assert (result.faults[0], result.ranks) == (fault, [2, 1])
    assert ("KeyError: 'lost'" in decode_replay(result.replay).stderr[0]) == ("raise" in body)


def test_thinking_comes_out_of_the_time_bank(arena, tmp_path):
    source = """
        import time
        def agent(obs):
            start = time.process_time()
            while time.process_time() < start + 0.05:
                pass
            print("[PDATA] bank =", obs.remainingOverageTime)
            return 6
    """
    write_files(tmp_path, {"bot.py": source, "left.py": LEFTMOST})

    [result] = play(arena, "connectx", [tmp_path / "bot.py", tmp_path / "left.py"], [1], actTimeout="0")

    assert result.seat_facts[0]["bank"] == pytest.approx(60 - 3 * 0.05, abs=0.03)


def test_mistakes_are_named(arena, tmp_path):
    with pytest.raises(InvalidInputError, match="no option colums"):
        local_rulebook(arena, "kaggle:connectx", {"colums": "5"}, 2)
    with pytest.raises(UnplayableBotError, match=r"main\.py"):
        play(arena, "connectx", [write_files(tmp_path, {"a.py": "", "b.py": ""})] * 2, [1])


def test_a_gate_plays_on_a_temporary_server(tmp_path):
    bot = write_files(tmp_path, {"left.py": LEFTMOST}) / "left.py"
    rules = ["--game=kaggle:connectx", f"--python={sys.executable}", "--option=columns=5", "--workers=1"]

    done = run_matchyard("gate", bot, *rules, "--against=builtin:random", "--elo", -300, -100, "--json")

    assert json.loads(done.stdout)["state"] == "passed"


def test_tune_takes_the_python_that_has_the_game(tmp_path):
    done = run_matchyard("tune", "kaggle:connectx", "bot.py", "--python", tmp_path / "gone", expect=2)

    assert f"cannot run the Python at {tmp_path}" in done.stderr


def test_a_league_has_the_games_agents_and_shows_its_viewer(yard, tmp_path):
    flags = ["--option=columns=4", "--option=rows=4", "--set=placing_games=2"]
    yard.run("league", "create", "four", "--game=kaggle:connectx", f"--python={sys.executable}", *flags)
    bot = write_files(tmp_path, {"left.py": LEFTMOST}) / "left.py"
    assert "CodinGame" not in yard.run("submit", bot, "--league=four", "--wait").stderr
    match = next(iter(yard.client.matches("four")))

    with chromium() as browser:
        page, answered = browser.new_page(), []
        page.on("response", lambda response: answered.append(response.url))
        page.goto(f"{yard.url}/matches/{match.id}#turn=1")
        page.frame_locator("iframe").locator("canvas").first.wait_for()
        wait_until(lambda: '"board"' in page.locator(".viewer-exchanges").inner_text())

    assert {one.name for one in yard.client.entrants("four")} == {"builtin:random", "builtin:negamax", "left"}
    assert all(url.startswith((yard.url, "data:")) for url in answered)
