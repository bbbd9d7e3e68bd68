"""Nash averaging, sampling, the pick, evidence and thinning."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.stats.guard.crosstable import Run, block_cuts
from matchyard.stats.guard.evidence import GAMES, Evidence, stays_active
from matchyard.stats.guard.findings import Finding, Kind, Sign
from matchyard.stats.guard.mixes import nash_mix, opponent_chances
from matchyard.stats.guard.pick import fresh_contest, plan_stages
from matchyard.stats.guard.strengths import measure_strengths
from matchyard.stats.pairs import PairCounts
from matchyard.stats.ratings import elo_to_score

from benchmarks.guard_quality import contest_of
from benchmarks.simulated_leagues import Truth, crosstable, invent_truth
from tests.core.stats.guard.test_findings import league, lone_table
from tests.support import outside_data

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def round_robin(scores, games=200):
    one, other = np.triu_indices(len(scores), 1)
    truth = Truth(scores, np.arange(len(scores)), np.arange(0))
    return lone_table(truth.play(np.random.default_rng(0), one, other, np.full(len(one), games)))


def pay(truth, wanted, pairs=None):
    owed = [(one, other, np.ceil(games)) for one in wanted for other, games in wanted[one].items()]
    played = truth.play(np.random.default_rng(0), *np.array(owed, dtype=np.int64).reshape(-1, 3).T)
    return played if pairs is None else pairs + played


def test_the_nash_mix_of_lopsided_rock_paper_scissors_is_the_known_one():
    lead = np.array([[0, -0.1, 0.3], [0.1, 0, -0.2], [-0.3, 0.2, 0]])

    table = round_robin(0.5 + lead, games=20_000)

    assert nash_mix(table, table.ratings.ids).weights == pytest.approx([2 / 6, 3 / 6, 1 / 6], abs=0.02)


def test_a_hundred_copies_of_one_agent_move_the_ratings_but_not_the_nash_ratings():
    with outside_data("samples/crosstables/soccer10.csv").open() as file:
        scores = np.array([row[1:] for row in list(csv.reader(file))[1:]], dtype=float)
    agents = np.array([*range(10), *[1] * 100])
    plain, padded = round_robin(scores), round_robin(scores[np.ix_(agents, agents)])

    before, after = (elo_to_score(measure_strengths(table).nash_elo[:10]) for table in (plain, padded))

    assert np.abs(after - before).max() < 0.07
    leads = [table.ratings.elo[8] - table.ratings.elo[1] for table in (plain, padded)]
    assert leads[0] > 0 > leads[1]


def test_the_columns_count_each_outsider_once_and_name_the_worst_opponent():
    truth, pairs = league([0, 0], [-190, 190], games=2000)
    pairs += pairs.select(pairs.first == 0)

    strengths = measure_strengths(crosstable(truth, pairs))

    assert strengths.outsider_score[2:] == pytest.approx(0.5, abs=0.02)
    assert strengths.worst_opponent[2:].tolist() == [1, 1]
    assert strengths.worst_score[2:] == pytest.approx(0.25, abs=0.03)


def test_sampling_favours_hard_or_even_opponents_and_copies_share_one_weight():
    scores, blocks = np.array([0.2, 0.5, 1.0, 0.2, 0.2]), np.array([0, 1, 2, 3, 3])

    hard, even = opponent_chances(scores, blocks), opponent_chances(scores, blocks, even=True)

    assert [hard.sum(), even.sum()] == pytest.approx([1, 1])
    assert hard[0] == pytest.approx(hard[3:].sum())
    assert (hard[0] - 0.025) / (hard[1] - 0.025) == pytest.approx(0.64 / 0.25)
    assert hard[2] == pytest.approx(0.025)
    assert even.argmax() == 1


def test_the_pick_by_worst_case_comes_before_an_exploit_that_the_mean_shrugs_off():
    truth, pairs = league(40 * np.arange(16), [400] * 6, lambda lead: lead[0, -5:].fill(350), games=200)

    contest = contest_of(crosstable(truth, pairs))

    assert contest.by_mean[0] >= 14
    assert contest.by_worst_case[0] in (9, 10)
    assert contest.worst_record(-1)[0] == 0


def test_an_exploiter_that_is_no_outsider_counts_toward_the_worst_case_alone():
    truth, pairs = league(20 * np.arange(16), [200] * 3, lambda lead: lead[0, -5:].fill(500), games=200)
    table = crosstable(truth, pairs)
    table.runs = [Run("run", truth.checkpoints, truth.outsiders[1:])]

    contest = contest_of(table)

    assert contest.by_mean[0] >= 13
    assert contest.by_worst_case[0] <= 10


def test_a_lucky_win_against_outsiders_that_are_far_too_strong_does_not_decide_the_pick():
    truth, _ = league([0, 130, 260], [650, 800, 800, 1200])
    one, other = np.triu_indices(7, 1)
    games = np.where(np.isin(one, truth.outsiders), 8, 200)

    played = (truth.play(np.random.default_rng(seed), one, other, games) for seed in range(20))

    assert {contest_of(crosstable(truth, pairs)).by_mean[0] for pairs in played} == {2}


def test_a_sudden_fall_is_not_smoothed_over_the_checkpoint_before_it():
    truth, pairs = league(
        [-400, 50, 50, 50, 50, 50], [0, 60, 0], lambda lead: lead[0, -3:].fill(400), games=600
    )

    contest = contest_of(crosstable(truth, pairs))

    records = pairs.between(truth.checkpoints[2], truth.outsiders)[1] / 600
    assert contest.scores[2] == pytest.approx(records, abs=0.045)
    assert contest.worst_record(2) == (1, pytest.approx(records[1]))


def test_a_worst_case_that_is_hardly_better_names_no_second_checkpoint():
    contest = fresh_contest(
        PairCounts.from_rows(
            [
                (them, us, 1000, 1000 - won, 0, won, 1000, 1000, 0, 0)
                for them, us, won in [(0, 2, 650), (1, 2, 800), (0, 3, 657), (1, 3, 700)]
            ]
        ),
        [2, 3],
        [0, 1],
        [0.5, 0.5],
        blind=False,
    )

    assert (contest.by_mean[0], contest.by_worst_case[0], contest.safer_than(0)) == (0, 1, 0)


@pytest.mark.parametrize("outsider_elo", [[], [-1500], [0, 100], [0, 2000]])
def test_a_real_spike_is_picked_whatever_the_outsiders(outsider_elo):
    contest = contest_of(crosstable(*league([0] * 7 + [120] + [0] * 12, outsider_elo)))

    assert contest.by_mean[0] == 7
    assert contest.blind == (not outsider_elo)


def test_outsiders_who_only_met_checkpoints_of_their_own_strength_still_rank_the_run():
    truth, pairs = league(40 * np.arange(20), [100, 400, 700])
    elo = np.array([100, 400, 700, *(40 * np.arange(20))])

    contest = contest_of(crosstable(truth, pairs.select(np.abs(elo[pairs.first] - elo[pairs.second]) <= 100)))

    assert contest.by_mean[0] >= 18


@given(st.integers(2, 8), st.integers(2, 64), st.integers(1, 100_000))
def test_halving_never_spends_more_than_its_budget(candidates, per_round, budget):
    stages = plan_stages(candidates, per_round, budget)

    assert sum(stage.matches for stage in stages) <= budget
    assert bool(stages) == (budget >= 2 * per_round)
    assert [stage.candidates for stage in stages[-1:]] in ([], [2])


@pytest.mark.parametrize("size", [1, 2, 5, 40, 600])
def test_evidence_that_has_been_played_is_not_owed_again(size):
    truth = invent_truth("flat", np.random.default_rng(0), size, 12)
    run = Run("run", truth.checkpoints, truth.outsiders)
    playable = np.concatenate([truth.outsiders, truth.checkpoints[stays_active(np.zeros(size, bool))]])

    pairs = pay(truth, Evidence(PairCounts.from_rows([]), playable).for_run(run, run.outsiders))

    assert not Evidence(pairs, playable).for_run(run, run.outsiders)
    assert pairs.between(truth.checkpoints[-1], truth.outsiders)[0].min() >= GAMES
    lags = size - 1 - np.flatnonzero(pairs.between(truth.checkpoints[-1], truth.checkpoints)[0])
    assert set(lags) >= {lag for lag in (1, 2, 4, 8, 16, 32) if lag < size}


def test_a_new_outsider_meets_every_block_and_no_more():
    run, newcomer = Run("run", np.arange(200), np.array([200])), 200

    owed = Evidence(PairCounts.from_rows([]), np.arange(201)).for_run(run, run.outsiders)[newcomer]

    by_block = np.histogram(list(owed), block_cuts(200), weights=list(owed.values()))[0]
    assert by_block.tolist() == [2 * GAMES] * 16


def test_an_outclassed_outsider_gets_few_games():
    truth, pairs = league([0] * 5, [-1000, 0])
    run = Run("run", np.arange(2, 8), truth.outsiders)

    owed = Evidence(pairs, np.arange(8)).for_run(run, run.outsiders)[7]

    assert (owed[0], owed[1]) == (GAMES / 4, GAMES)


def test_a_suspicion_has_its_games_doubled_three_times():
    truth, pairs = league([0, 0], [0], games=GAMES)
    sides = {"late": np.array([2]), "early": np.array([1]), "opponents": np.array([0])}
    suspicion, totals = Finding(Kind.EXPLOITED, Sign.FELL_AGAINST_ONE, "key", "run", False, **sides), []

    while wanted := Evidence(pairs, np.arange(3)).for_suspicions([suspicion]):
        pairs = pay(truth, wanted, pairs)
        totals.append(pairs.between(0, np.array([1, 2]))[0].tolist())

    assert totals == [[160, 160], [320, 320], [640, 640]]


@given(st.integers(1, 20_000), st.integers(1, 5000))
def test_thinning_is_for_good_and_leaves_some_in_every_block(size, growth):
    now, later = stays_active(np.zeros(size, bool)), stays_active(np.zeros(size + growth, bool))

    assert not (later[:size] & ~now).any()
    assert now[-256:].all()
    assert np.add.reduceat(now, block_cuts(size)[:-1]).all()
    assert now.sum() < 1200


@given(st.integers(300, 5000), st.integers(0, 40))
def test_deleting_an_old_checkpoint_does_not_thin_the_rest(size, deleted):
    thinned = np.delete(~stays_active(np.zeros(size, bool)), deleted)

    assert (~thinned & ~stays_active(thinned)).sum() <= 6  # One where each doubling begins
