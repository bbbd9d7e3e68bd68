"""Searches a bot's parameters against a pool, and confirms the winner against other opponents."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Final

from matchyard.results import MatchResult
from matchyard_arena.bots import Bot
from matchyard_bots.search.race import Phase
from matchyard_bots.search.spaces import Values, start_of
from matchyard_bots.search.tallies import Elo, Tally, tally_of
from matchyard_training.tuning.heats import Budget, HeatRunner, require_playable
from matchyard_training.tuning.progress import FAMILY, Progress
from matchyard_training.tuning.subjects import Subject

START: Final = "the start"  # As an opponent's name
OUTCLASSED: Final = 0.75  # The score by which the leader surely beats a champion that it replaces
LAST_CHANGE_OF_CHAMPION: Final = 0.6  # As a share of the budget


@dataclass(frozen=True)
class Verdict:
    """Every figure is from the confirmation's seeds, which played no part in choosing the winner."""

    values: Values
    over_start: Elo  # Head to head
    on_held_out: Elo | None  # The winner's Elo against them, less the start's
    by_opponent: dict[str, tuple[Tally, Tally]]  # The winner's, and the start's

    @property
    def confirmed(self) -> bool:
        """Better against the held-out bots, or else no worse against them and better head to head."""
        if self.on_held_out and self.on_held_out.low > 0:
            return True
        return self.over_start.low > 0 and (self.on_held_out is None or self.on_held_out.value >= 0)


def tune(
    runner: HeatRunner,
    subject: Subject,
    pool: Sequence[Bot],
    held_out: Sequence[Bot],
    budget: Budget,
    progress: Progress,
    after_heat: Callable[[Progress], None],
) -> Verdict:
    """Go on from `progress`, which is changed in place."""
    race, reading = progress.race, runner.meter(budget)
    while heat := race.ask({FAMILY: subject.space}, budget.amount):
        candidates = [subject.variant(race.trials[index].values) for index in heat.candidates]
        chance = random.Random(f"seeds {race.seed} {race.heats_told}")
        if race.phase == Phase.CONFIRMING:
            opponents = [subject.variant(start_of(subject.space)), *held_out]
            # The race priced a round by the size of the pool.
            rounds = max(1, heat.rounds * (1 + len(pool)) // len(opponents))
            played = runner.play(candidates, opponents, rounds, chance)
            progress.confirmation = _by_opponent([START, *(bot.name for bot in held_out)], played)
        else:
            opponents = [subject.variant(race.trials[progress.champion].values), *pool]
            played = runner.play(candidates, opponents, heat.rounds, chance)
            for place, index in enumerate(heat.candidates):
                tally = _against(0, played[place], len(opponents) + place)
                progress.over_champion[index] = progress.over_champion.get(index, Tally()).plus(tally)
        if not race.heats_told:
            require_playable([*opponents, *candidates], played[0])

        before, reading = reading, runner.meter(budget)
        race.tell([tally_of(own, len(opponents) + i) for i, own in enumerate(played)], reading - before)
        progress.matches += sum(map(len, played))
        _replace_beaten_champion(progress)
        after_heat(progress)
    verdict = _verdict(race.leader.values, progress.confirmation)
    if verdict.confirmed or verdict.over_start.value > 0:
        return verdict
    # The winner has lost to the start on fresh seeds, so its lead was luck.
    unchanged = {name: (start, start) for name, (_, start) in progress.confirmation.items()}
    return _verdict(race.trials[0].values, unchanged)


def _replace_beaten_champion(progress: Progress) -> None:
    """One opponent is the bot itself, at first as it started. Once it always loses, it tells nobody apart."""
    race = progress.race
    if not race.between_generations or race.spent > LAST_CHANGE_OF_CHAMPION * race.budget:
        return
    if progress.over_champion[race.leading].interval[0] > OUTCLASSED:
        progress.champion, progress.over_champion = race.leading, {}
        race.forget_results()


def _against(opponent: int, results: Sequence[MatchResult], player: int) -> Tally:
    return tally_of((result for result in results if opponent in result.players), player)


def _by_opponent(
    names: Sequence[str], played: Sequence[Sequence[MatchResult]]
) -> dict[str, tuple[Tally, Tally]]:
    places = 0, len(played) - 1  # The start is also the winner, if nothing beat it.
    winner, start = ([_against(one, played[i], len(names) + i) for one in range(len(names))] for i in places)
    return dict(zip(names, zip(winner, start, strict=True), strict=True))


def _verdict(values: Values, by_opponent: dict[str, tuple[Tally, Tally]]) -> Verdict:
    held_out = [pair for name, pair in by_opponent.items() if name != START]
    gain = None
    if held_out:
        winner, start = (Elo.of(_pooled(tallies)) for tallies in zip(*held_out, strict=True))
        gain = winner.minus(start)
    return Verdict(values, Elo.of(by_opponent[START][0]), gain, by_opponent)


def _pooled(tallies: Sequence[Tally]) -> Tally:
    """The opponents met the same seeds, so their rounds are averaged, not counted as independent."""
    total = reduce(Tally.plus, tallies)
    return Tally(tallies[0].rounds, total.matches, *(part / len(tallies) for part in total[2:]))
