import json
from importlib.resources import files

import numpy as np
import pytest

from matchyard.games.halite.game import GAME
from matchyard_bots.registry import builtins_of

from tests.bots.halite.support import brain_of, play
from tests.core.games.halite.scene import ONLY, Scene
from tests.support import need_program, run_matchyard


@pytest.mark.parametrize(
    ("better", "worse"),
    [("pheromone", "harvester"), ("pheromone", "pirate"), ("harvester", "random"), ("pirate", "random")],
)
def test_the_built_ins_form_a_ladder(better, worse):
    outcomes, _ = play([better, worse], [1, 2, 3])

    assert (outcomes.ranks[:, 0] == 1).all()


@pytest.mark.parametrize(("bot", "sinks"), [("pirate:raiders=1", True), ("harvester", False)])
def test_a_pirate_runs_down_a_laden_ship_and_a_harvester_does_not(bot, sinks):
    scene = Scene(halite=100)
    for x in range(7):
        scene.put_ship(0, x, 0, 50)
    prey, brain = scene.put_ship(1, 3, 3, 900), brain_of(bot, scene.setup)

    for _ in range(3):
        scene.play(brain.act(scene.view(), ONLY))

    assert (prey not in scene.ships) == sinks


@pytest.mark.parametrize("bot", builtins_of("halite"))
def test_a_lane_plays_a_match_the_same_after_another(bot):
    setup, lanes = GAME.setup({"size": 32}), np.arange(2)
    matches, brain, scores = setup.matches(1), brain_of(bot, setup, 2), []
    for seed in (2, 3, 2):
        matches.reset(ONLY, ONLY + seed)
        while matches.asked.any():
            matches.step(brain.act(matches.views(0 * lanes, lanes), lanes)[np.newaxis])
        scores.append(matches.outcomes(ONLY).scores.tolist())

    assert scores[0] == scores[2] != scores[1]


def test_both_starters_mine_a_whole_match_without_a_fault():
    need_program("g++")
    starters = [files("matchyard_bots.halite") / "starters" / name for name in ("main.py", "main.cpp")]

    played = run_matchyard(
        "play", "halite", *starters, "--seed", 5, "--games", 1, "--option", "size=32", "--json"
    )

    match = json.loads(played.stdout)
    assert (match["faults"], match["turns"]) == ([None, None], 400)
    assert min(match["scores"]) > 10_000
