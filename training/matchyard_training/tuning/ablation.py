"""Measures what each of a bot's features is worth, by playing without it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final

from matchyard.errors import InvalidInputError
from matchyard_arena.bots import Bot
from matchyard_bots.search.spaces import Choice, Parameter, Value, Values, start_of
from matchyard_bots.search.tallies import Elo, Tally, tally_of
from matchyard_training.tuning.heats import Budget, HeatRunner, require_playable
from matchyard_training.tuning.subjects import Subject

HEATS: Final = 20
MOST_ROUNDS_IN_A_HEAT: Final = 1000


@dataclass(frozen=True)
class Worth:
    feature: str
    elo: Elo  # With it, less without it
    matches: int


def ablate(
    runner: HeatRunner,
    subject: Subject,
    off: Values,
    pool: Sequence[Bot],
    budget: Budget,
    seed: int | None,
    after_heat: Callable[[float], None],
) -> list[Worth]:
    """Each switch is flipped in turn, and each parameter in `off` is given that value. Most worth first.

    The changed bots play the unchanged one, or else all of them play `pool`.
    `after_heat` is told the cost so far.
    """
    start = start_of(subject.space)
    if unknown := [name for name in off if name not in start]:
        raise InvalidInputError(f"{unknown[0]!r} is not a parameter. There are: {', '.join(start)}.")
    for name, value in off.items():
        _check_type(name, value, subject.space[name])
    switches = [name for name, one in subject.space.items() if isinstance(one, Choice) and one.is_switch]
    changes: Values = {name: not start[name] for name in switches} | off
    if not changes:
        raise InvalidInputError("The bot has no true-or-false parameter. Say what is off, as --off NAME=0.")
    whole = subject.variant(start)
    candidates = [
        *(subject.variant(start | {name: value}) for name, value in changes.items()),
        *[whole] * bool(pool),
    ]
    opponents = pool or [whole]

    chance, began = random.Random(seed), runner.meter(budget)
    tallies, rounds, spent = [Tally()] * len(candidates), 1, 0.0
    while rounds:
        played = runner.play(candidates, opponents, rounds, chance)
        if not spent:
            require_playable(opponents, played[0])
        tallies = [tally.plus(tally_of(played[i], len(opponents) + i)) for i, tally in enumerate(tallies)]
        before, spent = spent, runner.meter(budget) - began
        round_cost = max(spent - before, 1e-9) / rounds
        affordable = round((budget.amount - spent) / round_cost)
        rounds = max(0, min(affordable, 1 + int(budget.amount / HEATS / round_cost), MOST_ROUNDS_IN_A_HEAT))
        after_heat(spent)

    unchanged = Elo.of(tallies[-1]) if pool else Elo(0, 0, 0)
    worths = []
    for (name, value), tally in zip(changes.items(), tallies, strict=False):
        changed, was_switched_on = Elo.of(tally), value is True and name not in off
        worths.append(
            Worth(
                name, changed.minus(unchanged) if was_switched_on else unchanged.minus(changed), tally.matches
            )
        )
    return sorted(worths, key=lambda worth: -worth.elo.value)


def _check_type(name: str, value: Value, parameter: Parameter) -> None:
    """Only the type: the value that means off often lies outside the range that is searched."""
    if isinstance(parameter, Choice):
        kinds = set(map(type, parameter.choices))
        expected = "true or false" if parameter.is_switch else f"a value like {parameter.start!r}"
    else:
        kinds = {int if parameter.is_integer else float}
        expected = "an integer" if parameter.is_integer else "a number"
    if type(value) not in kinds and not (type(value) is int and float in kinds):
        raise InvalidInputError(f"--off gives {name} the value {value!r}, but it takes {expected}.")
