import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchyard.stats.guard.crosstable import Crosstable, Run
from matchyard.stats.guard.estimates import estimate_scores, outsider_curve, own_curve
from matchyard.stats.guard.evidence import Evidence
from matchyard.stats.guard.findings import Sign
from matchyard.stats.guard.review import review, standing_of
from matchyard.stats.guard.strengths import measure_strengths
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.pairs import count_pairs
from matchyard.stats.ratings import elo_to_score, fit_ratings

from benchmarks import collapse
from benchmarks.guard_quality import HISTORIES, contest_of, history_trial, is_alarm, live_trial
from benchmarks.simulated_leagues import (
    AILING_RUNS,
    SOUND_RUNS,
    Truth,
    crosstable,
    imported_history,
    invent_truth,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def league(run_elo, outsider_elo, edit=lambda lead: None, games=100):
    """A round robin without pair noise. `edit` adds to the Elo by which each row leads each column."""
    elo, count = np.array([*outsider_elo, *run_elo], dtype=float), len(outsider_elo)
    extra = np.zeros((len(elo), len(elo)))
    edit(extra)
    truth = Truth(
        elo_to_score(elo[:, None] - elo + extra - extra.T), np.arange(count), np.arange(count, len(elo))
    )
    one, other = np.triu_indices(len(elo), 1)
    return truth, truth.play(np.random.default_rng(0), one, other, np.full(len(one), games))


def confirmed(truth, pairs, **options):
    return {found.kind: found for found in review(crosstable(truth, pairs), **options) if found.confirmed}


@pytest.mark.parametrize("kind", AILING_RUNS)
def test_an_ailing_run_in_play_is_named_and_its_pick_is_near_the_best(kind):
    trials = [live_trial(kind, seed) for seed in range(20)]

    assert sum(kind in trial.raised for trial in trials) >= 19
    assert sum(trial.shortfall <= 0.04 for trial in trials) >= 18
    assert sum(trial.shortfall_with_budget <= 0.04 for trial in trials) >= 19


@pytest.mark.parametrize("kind", SOUND_RUNS)
def test_a_sound_run_raises_no_alarm_however_often_it_is_checked(kind):
    assert not any(is_alarm(live_trial(kind, seed).raised) for seed in range(6))


@pytest.mark.parametrize("history", HISTORIES, ids=lambda history: f"{history[0]}-{history[1]}")
def test_an_imported_history_of_any_shape_is_judged_without_more_games(history):
    named = [
        kind in history_trial(kind, seed, *history) for kind in ("overfit", "exploited") for seed in range(6)
    ]

    assert sum(named) >= 11
    assert not any(is_alarm(history_trial(kind, seed, *history)) for kind in SOUND_RUNS for seed in range(4))


def test_overfitting_is_dated_and_sized_and_the_two_curves_part():
    truth, pairs = league(20 * np.arange(20), [100, 200, 300], lambda lead: lead[:3, 3 + 14 :].fill(250))

    found = confirmed(truth, pairs)["overfit"]

    assert found.since == truth.checkpoints[14]
    assert found.own_gain_elo > 0
    assert found.before - found.after == pytest.approx(0.24, abs=0.08)
    table = crosstable(truth, pairs)
    timeline = Timeline(table, table.runs[0])
    outsider_elo = outsider_curve(estimate_scores(timeline), table.ratings)
    gap = own_curve(timeline, outsider_elo) - outsider_elo
    assert gap[:10].mean() == pytest.approx(0, abs=25)
    assert gap[-4:].mean() == pytest.approx(250, abs=50)


@pytest.mark.parametrize("outsider_elo", [[], [0], [-100, 0, 200]])
def test_a_run_that_is_simply_weaker_has_regressed_and_nobody_exploits_it(outsider_elo):
    truth, pairs = league([0] * 14 + [-200] * 6, outsider_elo)

    assert confirmed(truth, pairs).keys() - {"blind"} == {"regressed"}


def test_a_run_that_falls_on_its_own_ladder_too_has_regressed_whatever_it_gained_before():
    # It gains on itself while outsiders see no change, and then loses against everyone.
    elo = [*[0] * 7, *[100] * 7, *[50] * 6]
    truth, pairs = league(
        elo, [-50, 0, 50], lambda lead: np.copyto(lead[:3, 3 + 7 :], [100] * 7 + [150] * 6), games=400
    )

    assert confirmed(truth, pairs).keys() & {"overfit", "regressed"} == {"regressed"}


def test_a_fresh_decline_at_the_end_of_a_long_run_is_seen():
    rng = np.random.default_rng(0)
    truth = invent_truth("healthy", rng, 1000, 4)
    truth.scores[:4, -6:] += 0.2

    assert confirmed(truth, imported_history(truth, rng, "doubling", 1000))["overfit"].since >= 997


def test_checkpoints_that_are_merely_off_form_are_no_regression():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        truth = invent_truth("flat", rng, jitter_elo=50)

        assert "regressed" not in confirmed(truth, imported_history(truth, rng, "doubling", 1500))


def test_a_rival_who_only_ever_met_the_late_checkpoints_is_named():
    truth, pairs = league(20 * np.arange(16), [0, 100, 200], lambda lead: lead[0, -4:].fill(450))
    pairs = pairs.select((pairs.first != 0) | (pairs.second < 3) | (pairs.second >= 15))

    found = confirmed(truth, pairs)["exploited"]

    assert (found.sign, found.opponents.tolist()) == (Sign.UPSET, [0])
    assert found.before > 0.7 > 0.4 > found.after


@pytest.mark.parametrize(("pace", "forgotten", "kind"), [(10, 250, "regressed"), (25, 450, "cycle")])
def test_forgetting_how_to_beat_its_past_is_a_cycle_if_a_run_got_there_by_clear_wins(pace, forgotten, kind):
    truth, pairs = league(pace * np.arange(16), [0, 100], lambda lead: lead[2:6, -4:].fill(forgotten))

    found = confirmed(truth, pairs)[kind]

    assert found.sign is Sign.LOSES_TO_OWN_PAST
    assert set(found.early) <= set(truth.checkpoints[:4])


def test_a_rivals_run_that_improves_faster_is_no_decline():
    truth, pairs = league(5 * np.arange(20), 40 * np.arange(20) - 300, games=300)
    side_by_side = (pairs.first >= 20) | (pairs.second < 20) | (np.abs(pairs.second - 20 - pairs.first) <= 2)
    ratings = fit_ratings(pairs.select(side_by_side), range(40))
    runs = [
        Run("ours", truth.checkpoints, truth.outsiders),
        Run("theirs", truth.outsiders, truth.checkpoints),
    ]

    findings = review(Crosstable(pairs.select(side_by_side), ratings, runs))

    assert not is_alarm({found.kind for found in findings if found.confirmed})


def test_a_finding_stands_on_weaker_evidence_than_raised_it_but_clears_when_the_run_recovers():
    def fall(elo, recovered=0):
        run_elo = [*(10 * np.arange(16)), *[300] * recovered]
        return league(run_elo, [0, 50, 100], lambda lead: lead[:3, 3 + 12 : 3 + 16].fill(elo))

    standing = standing_of(review(crosstable(*fall(200))))

    assert "overfit" not in confirmed(*fall(95))
    assert "overfit" in confirmed(*fall(95), standing=standing)
    assert "overfit" not in confirmed(*fall(200, recovered=16), standing=standing)


def dip(victors, *last_losses):
    """A rising run that loses 350 Elo to some outsiders for six checkpoints, and then `last_losses`."""

    def edit(lead):
        lead[victors, 4 + 12 :] = [*[350] * 6, *last_losses]

    return league(10 * np.arange(18 + len(last_losses)), [0, 50, 100, 150], edit)


@pytest.mark.parametrize(("kind", "victors"), [("overfit", slice(4)), ("exploited", 0)])
@pytest.mark.parametrize(
    ("last_losses", "stands"), [([0], False), ([0, 0], False), ([300], True), ([0, 0, 0, 350], True)]
)
def test_a_fall_is_over_once_the_newest_checkpoint_has_recovered(kind, victors, last_losses, stands):
    standing = standing_of(review(crosstable(*dip(victors))))

    found = confirmed(*dip(victors, *last_losses), standing=standing)

    assert any(key.startswith(kind) for key in standing)
    assert found.keys() & {"overfit", "regressed", "exploited"} == ({kind} if stands else set())


def test_a_checkpoint_that_has_yet_to_meet_the_outsiders_neither_shows_nor_undoes_a_recovery():
    for last_losses, stands in (([0], True), ([0, 0], False)):
        truth, pairs = dip(slice(4), *last_losses)
        unmet = (pairs.second == truth.checkpoints[-1]) & (pairs.first < 3)

        assert ("overfit" in confirmed(truth, pairs.select(~unmet))) == stands


@pytest.mark.parametrize(
    ("run_elo", "outsider_elo", "stuck"),
    [
        ([0] * 7, [-50, 800, 900, 1000], True),
        (40 * np.arange(7), [-50, 800, 900, 1000], False),
        ([0] * 7, [-50, 0, 100, 1000], False),
        ([0] * 3, [-50, 800, 900, 1000], False),
    ],
)
def test_a_short_run_that_most_outsiders_crush_is_stuck_unless_it_gains(run_elo, outsider_elo, stuck):
    found = confirmed(*league(run_elo, outsider_elo))

    assert [(one.sign, sorted(one.opponents)) for one in found.values()] == [(Sign.STUCK, [1, 2, 3])] * stuck


@pytest.mark.parametrize(
    ("outsider_elo", "last_to_meet_them", "sign"),
    [
        ([], 16, Sign.NO_OUTSIDER),
        ([-700, 900], 16, Sign.OUTSIDERS_OUT_OF_REACH),
        ([0], 10, Sign.OUTSIDERS_UNMET),
        ([-700, 0], 16, None),
    ],
)
def test_a_run_is_blind_unless_its_late_checkpoints_meet_an_outsider_of_their_strength(
    outsider_elo, last_to_meet_them, sign
):
    truth, pairs = league([0] * 16, outsider_elo)
    count = len(outsider_elo)
    pairs = pairs.select((pairs.first >= count) | (pairs.second < count + last_to_meet_them))

    assert getattr(confirmed(truth, pairs).get("blind"), "sign", None) is sign


@pytest.mark.parametrize(
    ("run_elo", "stalled_at"),
    [
        (np.minimum(30 * np.arange(30), 300), 10),
        (10 * np.arange(30), None),
        (4 * np.arange(30), None),
        ([0] * 19, None),
    ],
)
def test_a_plateau_takes_a_long_run_that_has_lost_its_pace(run_elo, stalled_at):
    truth, pairs = league(run_elo, [100, 200])

    found = confirmed(truth, pairs).get("plateau")

    assert found is None if stalled_at is None else abs(found.since - truth.checkpoints[stalled_at]) <= 2


@pytest.mark.parametrize("ceiling", [0.92, 0.75])
def test_scores_that_level_off_below_a_hundred_percent_are_no_exploit(ceiling):
    minimax, random, checkpoint = range(3)
    scores = np.full((3, 3), 0.5)
    scores[minimax, [random, checkpoint]], scores[checkpoint, random] = ceiling, ceiling - 0.03
    scores[random, checkpoint] = 1 - scores[checkpoint, random]
    truth = Truth(scores, np.array([minimax, random]), np.array([checkpoint]))
    pairs = truth.play(np.random.default_rng(0), *np.triu_indices(3, 1), np.full(3, 3000))

    assert not is_alarm(set(confirmed(truth, pairs)))


def test_a_dip_against_one_outsider_that_is_over_is_no_cycle():
    truth, pairs = league(
        25 * np.arange(20), [200, 300, 400], lambda lead: lead[0, 3 + 6 : 3 + 11].fill(400), games=400
    )

    assert not is_alarm(set(confirmed(truth, pairs)))


@pytest.mark.parametrize(("last_elo", "kinds"), [(400, set()), (300, set()), (100, {"collapse"})])
def test_play_that_narrows_is_a_collapse_only_if_the_run_falls(last_elo, kinds):
    truth, pairs = league([*range(0, 301, 30), *[last_elo] * 5], [100, 200, 300], games=300)
    spreads = dict(zip(truth.checkpoints.tolist(), [4.0] * 11 + [1.5] * 5, strict=True))

    assert confirmed(truth, pairs, action_spreads=spreads).keys() == kinds


@pytest.mark.parametrize("length", [3, 4])
def test_a_ring_of_wins_is_one_cycle_and_an_even_table_none(length):
    def ring(lead):
        lead[np.arange(length), (np.arange(length) + 1) % length] = 150

    [found] = review(lone_table(league([], [0] * length + [-300, 300], ring)[1]))

    assert found.confirmed
    assert sorted(found.witness) == list(range(length))
    assert all((beaten - winner) % length == 1 for [beaten], [winner] in found.meetings())
    assert not any(one.confirmed for one in review(lone_table(league([], [0] * 40)[1])))


def lone_table(pairs):
    return Crosstable(pairs, fit_ratings(pairs, np.union1d(pairs.first, pairs.second)))


def test_blocks_show_a_cycle_where_no_pair_has_games_enough():
    rng = np.random.default_rng(0)
    truth = invent_truth("cycle", rng, 200, 2)
    pairs = imported_history(truth, rng, "round robin", 100)

    assert pairs.games.max() < 20
    assert len(confirmed(truth, pairs)["cycle"].late) > 1


@pytest.mark.parametrize(
    ("run", "raised"), [("gives up moving", True), ("sheds random moves all along", False)]
)
def test_played_policies_that_narrow_collapse_and_those_that_learn_do_not(run, raised):
    policies = list(map((collapse.NARROWING | collapse.SOUND)[run], np.linspace(0, 1, 12)))

    findings = collapse.review_run(policies, rounds=10, seed=0)

    assert any(found.kind == "collapse" for found in findings) == raised


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(0, 27), st.integers(0, 27), st.integers(0, 2), st.sampled_from([1, 25, 400])),
        max_size=90,
    ),
    st.integers(1, 24),
    st.integers(0, 4),
)
def test_no_results_however_odd_break_the_guard(rows, checkpoints, outsiders):
    played = np.repeat(np.array(rows, dtype=np.int64).reshape(-1, 4), [row[3] for row in rows], axis=0)
    pairs = count_pairs(played[:, :2], np.column_stack([played[:, 2], np.ones(len(played), np.int64)]))
    run = Run("run", np.arange(4, 4 + checkpoints)[::-1], np.arange(outsiders))
    table = Crosstable(pairs, fit_ratings(pairs, range(28)), [run])

    findings = review(table, standing_of(review(table)), exploiters=[(0, 4)])

    assert np.isfinite([(one.before, one.after, one.error, one.z) for one in findings]).all()
    assert len({one.key for one in findings if one.confirmed}) == sum(one.confirmed for one in findings)
    assert np.array_equal(np.isnan(measure_strengths(table).worst_score), table.ratings.games == 0)
    Evidence(pairs, table.ratings.ids).for_suspicions(one for one in findings if one.kind != "blind")
    if table.ratings.games[run.checkpoints].any():
        contest = contest_of(table)
        assert np.isfinite([contest.mean, contest.worst, contest.error]).all()
        assert contest.checkpoints[contest.by_mean[0]] in run.checkpoints
