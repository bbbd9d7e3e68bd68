import numpy as np
import pytest

from matchyard.games.flappy.state import PHYSICS
from matchyard_bots.registry import builtins_of, parse_builtin

from tests.bots.flappy.flights import brain_of, exhaustive_jump, fly

AUTHORS = "builtin:tree:points=false,retry=false,beyond=0,alpha=0"


@pytest.mark.parametrize(
    ("setting", "changes"),
    [
        ("classic", "alpha=0"),
        ("classic", "alpha=0.8,beta=0.4,retry=true"),
        ("classic", "heuristic=geometric,alpha=1.75,beta=0.75"),
        ("classic", "heuristic=exact,alpha=0.2,depth=7"),
        ("hard", "alpha=0.8,beta=0.2,depth=7,retry=true"),
        ("hard", "alpha=0.9,depth=7,points=true,survival=30,retry=true"),
    ],
)
def test_it_decides_as_a_plain_exhaustive_search_does(setting, changes):
    values = dict(one.split("=") for one in f"{AUTHORS.split(':')[2]},{changes}".split(","))
    text, seen = "builtin:tree:" + ",".join(map("=".join, values.items())), []
    fly("builtin:tree", setting, [1, 2, 3], turns=400, watch=lambda views, _: seen.extend(views))
    views = np.array([view for view in seen if view["turn"] > 1][::9])  # With no bar in sight, it is 20 deep.

    jumps = brain_of(text, setting, len(views)).act(views, np.arange(len(views)))["jump"]

    parameters = parse_builtin("flappy", text)[1]
    assert jumps.tolist() == [exhaustive_jump(view, PHYSICS[setting], parameters) for view in views]
    assert 10 < jumps.sum() < len(jumps) - 10


@pytest.mark.parametrize("setting", ["classic", "hard"])
@pytest.mark.parametrize("text", ["builtin:tree:", f"{AUTHORS},", "builtin:daredevil:"])
def test_recycling_changes_no_decision(text, setting):
    def decisions(recycle):
        made = []
        fly(
            f"{text}recycle={recycle}",
            setting,
            [4, 5],
            watch=lambda _, actions: made.append(actions.tobytes()),
        )
        return made

    assert decisions(True) == decisions(False)


@pytest.mark.parametrize(
    ("setting", "seeds", "depth", "mean"),
    [("classic", 1000, 5, 341.7), ("hard", 200, 10, 7.1), ("hard", 200, 0, 65.0)],
)
def test_counting_leaves_scores_what_the_reference_implementation_does(setting, seeds, depth, mean):
    assert round(fly(f"{AUTHORS},depth={depth}", setting, range(1, seeds + 1)).scores.mean(), 1) == mean


@pytest.mark.parametrize(("setting", "least"), [("classic", 340), ("hard", 400)])
def test_the_default_reaches_its_mean_score_over_200_seeds(setting, least):
    assert fly("builtin:tree", setting, range(1, 201)).scores.mean() >= least


def test_the_sparring_partners_differ_in_strength_and_two_are_held_out():
    builtins = builtins_of("flappy")

    means = {name: fly(f"builtin:{name}", "hard", range(12)).scores.mean() for name in builtins}

    assert (min(means, key=means.get), max(means, key=means.get)) == ("random", "tree")
    assert len(set(means.values())) == len(builtins)
    assert sum(builtin.held_out for builtin in builtins.values()) == 2
