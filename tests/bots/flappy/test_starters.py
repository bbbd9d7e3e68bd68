import json

from tests.support import ROOT, need_program, run_matchyard

STARTERS = ROOT / "bots" / "matchyard_bots" / "flappy" / "starters"


def test_both_starters_fly_as_the_hovering_built_in_does():
    need_program("g++")
    bots = [STARTERS / "main.py", STARTERS / "main.cpp", "builtin:hover:sight=600"]

    match = json.loads(
        run_matchyard("play", "flappy", *bots, "--seed", 7, "--option", "setting=hard", "--json").stdout
    )

    assert match["faults"] == [None] * 3
    assert match["scores"][0] == match["scores"][1] == match["scores"][2] > 50
