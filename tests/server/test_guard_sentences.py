import numpy as np
import pytest

from matchyard.stats.guard.findings import Finding, Kind, Sign
from matchyard.stats.pairs import count_pairs
from matchyard.stats.ratings import fit_ratings
from matchyard.wire.entrants import Status
from matchyard.wire.leagues import LeagueSettings
from matchyard_server.guard.analysis import Analysis
from matchyard_server.guard.outsiders import Relations
from matchyard_server.guard.sentences import listing, message
from matchyard_server.ratings.snapshot import Entry, Snapshot

RIVAL = 9


def describe(sign, kind=Kind.EXPLOITED, **changes):
    blank = Entry(*[None] * len(Entry._fields))._replace(status=Status.PLACED)
    entrants = {
        id: blank._replace(id=id, name=f"my run@{id}00", run="my run", step=100 * id) for id in range(1, 5)
    }
    entrants[RIVAL] = blank._replace(id=RIVAL, name="rival")
    pairs = count_pairs([], [])
    snapshot = Snapshot(1, 1, 2, LeagueSettings(), entrants, pairs, fit_ratings(pairs, list(entrants)))
    early, late, opponents = np.array([1, 2]), np.array([3, 4]), np.array([RIVAL])
    figures = {"before": 0.6, "after": 0.4, "error": 0.025}
    if sign is Sign.RING:
        figures |= {"ring": ((0.7, 0.02),) * 3, "witness": (1, 2, RIVAL)}
    finding = Finding(
        kind, sign, "key", "my run", late=late, early=early, opponents=opponents, since=3, **figures | changes
    )
    return message(finding, Analysis(snapshot, Relations({}, [])), "spring")


def test_an_overfit_says_who_when_by_how_much_and_what_to_do():
    assert describe(Sign.FELL_AGAINST_OUTSIDERS, Kind.OVERFIT, own_gain_elo=80) == (
        "my run's score against outsiders (rival) fell from 60% at steps 100-200 to 40% at steps 300-400 (by "
        "20 ± 5 points), while it gained 80 Elo on its own past. Submit the checkpoint that `matchyard pick "
        "--league spring --run 'my run'` names, and train against more varied opponents."
    )


@pytest.mark.parametrize("sign", Sign)
def test_every_sign_names_its_run_and_whatever_was_measured_has_an_interval(sign):
    text = describe(sign)

    assert "my run" in text
    assert ("±" in text) == ("would not show" not in text)


def test_a_long_list_of_names_is_cut_short():
    assert [listing(names) for names in ("a", "aab", "abcdefgh")] == [
        "a",
        "a and b",
        "a, b, c, d, e and 3 others",
    ]
