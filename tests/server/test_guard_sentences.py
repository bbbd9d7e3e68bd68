import numpy as np
import pytest

from matchyard.stats.guard.findings import Finding, Kind, Link, Sign
from matchyard.stats.pairs import count_pairs
from matchyard.stats.ratings import fit_ratings
from matchyard.wire.entrants import Status
from matchyard.wire.leagues import LeagueSettings
from matchyard_server.guard.outlook import Outlook
from matchyard_server.guard.outsiders import Ties
from matchyard_server.guard.sentences import listing, sentence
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
    ring = tuple(Link(members, 0.7, 0.02) for members in (late, early, opponents))
    figures = {"before": 0.6, "after": 0.4, "error": 0.025, "own_gain_elo": 80, "fact": "depth", "ring": ring}
    finding = Finding(
        kind, sign, "key", "my run", late=late, early=early, opponents=opponents, since=3, **figures | changes
    )
    return sentence(finding, Outlook(snapshot, Ties({}, [])), "spring")


def test_an_overfit_says_who_since_when_by_how_much_and_what_to_do():
    assert describe(Sign.FELL_AGAINST_OUTSIDERS, Kind.OVERFIT) == (
        "my run has been overfitting since step 300: it gained 80 Elo on its own past while its score "
        "against outsiders (rival) fell from 60% at steps 100-200 to 40% at steps 300-400 (by 20 ± 5 "
        "points). Submit the checkpoint that `matchyard pick --league spring --run 'my run'` names, not the "
        "newest, and train against more varied opponents."
    )


@pytest.mark.parametrize("sign", Sign)
def test_every_sign_names_its_run_and_whatever_was_measured_has_an_interval(sign):
    text = describe(sign)

    assert "my run" in text
    assert ("±" in text) == (sign not in (Sign.NO_OUTSIDER, Sign.OUTSIDERS_UNMET))


@pytest.mark.parametrize(("error", "words"), [(3, "has hardly improved"), (15, "has not improved")])
def test_a_plateau_does_not_deny_a_small_gain_that_is_clear(error, words):
    assert words in describe(Sign.STALLED, Kind.PLATEAU, before=100, after=120, error=error)


def test_a_long_list_of_names_is_cut_short():
    assert [listing(names) for names in ("a", "aab", "abcdefgh")] == [
        "a",
        "a and b",
        "a, b, c, d, e and 3 others",
    ]
