from types import SimpleNamespace

import pytest

from matchyard.results import MatchResult
from matchyard_server.worker_api import solo

CRASH = "crash: exited with status 1 (turn 1)"


@pytest.mark.parametrize(
    ("scores", "faults", "ranks"),
    [
        ([3, 5], [None, None], [2, 1]),
        ([0, 0], [CRASH, None], [2, 1]),
        ([-13, 0], [None, CRASH], [1, 2]),
        ([4, 2], [CRASH, CRASH], [1, 2]),
    ],
)
def test_the_higher_score_wins_unless_only_that_bot_has_failed(scores, faults, ranks):
    alone = [MatchResult(7, (one,), 0, [scores[one]], [1], 10, [faults[one]]) for one in (0, 1)]

    [match] = solo.join(SimpleNamespace(lineups=[((0, 1), 0, 1)]), alone)

    assert match.ranks == ranks
