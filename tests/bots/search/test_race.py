"""The search, on simulated matches whose truth is known."""

import random

import pytest

from matchyard.results import MatchResult
from matchyard.stats.ratings import elo_to_score
from matchyard_bots.search.race import Phase, Race, Trial
from matchyard_bots.search.spaces import Choice, Number, start_of
from matchyard_bots.search.tallies import Elo, Tally, tally_of

SPACE = {
    "reach": Number(start=0, low=0, high=20),
    "rate": Number(start=1.0, low=0.001, high=1.0, log=True),
    "ram": Choice(start=False, choices=(False, True)),
}


def true_elo(values):
    return 200 - 2 * (values["reach"] - 13) ** 2 - 100 * (values["rate"] > 0.1) - 150 * (not values["ram"])


def simulated(elo, rounds, chance):
    scores = [float(chance.random() < elo_to_score(elo)) for _ in range(rounds)]
    return Tally(rounds, rounds, sum(scores), sum(scores))


def new_race(space=SPACE, seed=1):
    return Race.starting_from([Trial(family="bot", values=start_of(space))], seed, generations=8)


def run(race, budget, elo=true_elo, space=SPACE, between=lambda race: race, round_cost=1):
    while heat := race.ask({"bot": space}, budget):
        chance = random.Random(f"{race.seed} {race.heats_told}")
        tallies = [
            simulated(elo(race.trials[index].values), heat.rounds, chance) for index in heat.candidates
        ]
        race.tell(tallies, heat.rounds * len(tallies) * round_cost)
        race = between(race)
    return race


def test_it_climbs_to_near_the_best_within_its_budget_and_spends_least_on_poor_trials():
    race = run(new_race(), 12_000)

    assert true_elo(race.leader.values) > 160
    assert race.spent == pytest.approx(12_000, rel=0.1)
    by_truth = sorted(race.trials, key=lambda trial: true_elo(trial.values))
    worst, best = (sum(trial.tally.rounds for trial in part) for part in (by_truth[:20], by_truth[-20:]))
    assert best > 2 * worst


@pytest.mark.parametrize("budget", [480, 600, 1000])
def test_a_small_budget_leaves_room_for_the_playoff_and_the_confirmation(budget):
    assert run(new_race(), budget, round_cost=12).spent == pytest.approx(budget, rel=0.15)


def test_a_race_that_is_stored_after_every_heat_ends_as_one_that_is_not():
    stored = run(new_race(), 1500, between=lambda race: Race.model_validate_json(race.model_dump_json()))

    assert stored.model_dump_json() == run(new_race(), 1500).model_dump_json()


def test_a_finished_race_goes_on_only_with_a_larger_budget():
    race = run(new_race(), 600)
    trials = len(race.trials)

    assert race.ask({"bot": SPACE}, 600) is None
    assert len(run(race, 1500).trials) > trials


@pytest.mark.parametrize("budget", [0.001, 400])
def test_it_ends_whatever_the_budget_and_however_few_values_there_are(budget):
    space = {"ram": SPACE["ram"]}

    race = run(new_race(space), budget, lambda values: 1000 if values["ram"] else -1000, space)

    assert (race.phase, race.leader.values, len(race.trials)) == (Phase.DONE, {"ram": True}, 2)


def test_intervals_cover_the_truth_95_times_in_100():
    chance = random.Random(0)

    gains = [
        Elo.of(simulated(120, 300, chance)).minus(Elo.of(simulated(40, 300, chance))) for _ in range(500)
    ]

    assert 0.93 <= sum(gain.low <= 80 <= gain.high for gain in gains) / len(gains) <= 0.98


def test_a_round_is_one_observation_and_a_narrow_loss_is_worth_more_than_a_rout():
    def lost_and_drawn(score):
        return [
            MatchResult(1, (0, 1), 0, [score, 100], [2, 1], 9, [None, None]),
            MatchResult(1, (1, 0), 0, [50, 50], [1, 1], 9, [None, None]),
            MatchResult(1, (1, 2), 0, [9, 0], [1, 2], 9, [None, None]),
        ]

    narrow, rout = tally_of(lost_and_drawn(90), 0), tally_of(lost_and_drawn(5), 0)

    assert (narrow.rounds, narrow.matches, narrow.score, rout.score) == (1, 2, 0.25, 0.25)
    assert narrow.merit > rout.merit


def test_a_small_budget_gets_few_enough_trials_to_tell_them_apart():
    start = Trial(family="bot", values=start_of(SPACE))

    race = run(Race.starting_from([start], 1, generations=40), 1500)

    assert min(trial.tally.matches for trial in race.trials[1:] if trial.tally.rounds) >= 12
