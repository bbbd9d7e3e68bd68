"""Finds out by seeded random play what a library does not tell about its game."""

import math
import random
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.games.draws import split
from matchyard.games.libraries.environment import Environment, Layout
from matchyard.games.libraries.episodes import LocalEpisodes, guarded

if TYPE_CHECKING:
    from matchyard.games.interface import Game

COOPERATIVE: Final = "is cooperative: all seats get the same return, so there is no winner to rate."
MOST_TURNS: Final = 100_000  # Of one episode
SURVEY_TURNS: Final = 1500
MOST_EPISODES: Final = 64
OPENINGS: Final = 2000  # Enough that a pair of bots seldom meets one twice
OPENING_SHARE: Final = 1 / 3  # Of a random episode, at most
MATCH_TURNS: Final = 1000
SLOW_TURNS: Final = 150
HANDS: Final = (100, 50, 20, 10, 5, 2, 1)


@dataclass(frozen=True)
class Survey:
    layout: Layout
    simultaneous: bool
    seats_see_alike: bool  # They choose at once from one observation, which cannot say whose it is
    hidden: bool
    chance: bool
    amounts: bool
    competitive: bool
    searchable: bool
    most_episodes: int
    reseeds: bool
    largest_return: float
    turns: float  # Of an episode of random moves
    hands: int
    varying_moves: int  # How many random moves it takes to make enough openings

    def give_traits(self, game: "Game[Any]", hidden: bool | None, opening_moves: int | None) -> None:
        """What the user has said goes before what was found."""
        game.hidden, game.simultaneous = _known(hidden, self.hidden), self.simultaneous
        # A fixed choice can be exploited there. Elsewhere, without chance, two bots would repeat one game.
        game.default_temperature = float(game.hidden or game.simultaneous)
        repeats = not (self.chance or game.default_temperature)
        game.opening_moves = self.varying_moves * repeats if opening_moves is None else opening_moves


@dataclass
class _Playout:
    course: list[int] = field(default_factory=list)  # A hash of what was asked and shown in each turn
    choices: list[int] = field(default_factory=list)  # How many there were in each turn
    glimpses: list[tuple[int, list[bytes]]] = field(
        default_factory=list
    )  # Who moves, and what each seat sees
    returns: tuple[float, ...] = ()
    gained: bool = False  # Whether any seat was ever paid
    told_apart: bool = False  # Whether seats that chose at once were ever shown different things


def survey(environment: Environment) -> Survey:
    seats = environment.layout.seats
    if seats > 1 and environment.competitive is False:
        raise InvalidInputError(f"It {COOPERATIVE}")
    before = _global_generators()
    playouts = _sample(environment)
    if _global_generators() != before:
        environment.reseeds = True
        playouts = _sample(environment)
    again = _play(environment, [1])[0]
    if (again.course, again.returns) != (playouts[1].course, playouts[1].returns):
        raise InvalidInputError(
            "It does not repeat: the same seed and actions gave two different games, so seats could not be "
            "given the same luck. Draw all chance from the seed that reset() is given, and reset all state."
        )
    spreads = {round(max(one.returns) - min(one.returns), 9) for one in playouts}
    pairs = zip(playouts[::2], playouts[1::2], strict=True)
    amounts = environment.amounts or len(spreads - {0}) > 1 or seats == 1
    turns, cost = fmean(len(one.course) for one in playouts), _cost(environment, playouts)
    shares_rewards = spreads == {0} and any(one.gained for one in playouts)
    return Survey(
        layout=environment.layout,
        simultaneous=environment.simultaneous,
        seats_see_alike=environment.simultaneous
        and seats > 1
        and not any(one.told_apart for one in playouts),
        hidden=_known(environment.hidden, _hides(playouts)),
        # A little chance, such as a toss for who starts, would still leave two bots with a few games.
        chance=_known(
            environment.chance, all((a.course, a.returns) != (b.course, b.returns) for a, b in pairs)
        ),
        amounts=amounts,
        competitive=seats == 1 or _known(environment.competitive, not shares_rewards),
        searchable=environment.searchable,
        most_episodes=environment.most_episodes,
        reseeds=environment.reseeds,
        largest_return=max(abs(value) for one in playouts for value in one.returns) or 1.0,
        turns=turns,
        hands=next(hands for hands in HANDS if hands == 1 or (amounts and hands * cost <= MATCH_TURNS)),
        varying_moves=_varying_moves(playouts, int(turns * OPENING_SHARE)),
    )


def _known(declared: bool | None, found: bool) -> bool:
    return found if declared is None else declared


def _sample(environment: Environment) -> list[_Playout]:
    playouts = _play(environment, [0, 1])
    count = min(MOST_EPISODES, int(SURVEY_TURNS / _cost(environment, playouts))) // 2 * 2
    return playouts + _play(environment, list(range(2, count)))


def _cost(environment: Environment, playouts: list[_Playout]) -> float:
    """Of an episode, in turns. Measuring its time would make the rules depend on the machine."""
    return fmean(len(one.course) for one in playouts) + SLOW_TURNS * environment.slow


def _play(environment: Environment, numbers: list[int]) -> list[_Playout]:
    """Each has a seed of its own, but numbers 2n and 2n + 1 choose their actions alike."""
    if not numbers:
        return []
    episodes, playouts = LocalEpisodes(environment, len(numbers)), [_Playout() for _ in numbers]
    slots, seats = np.arange(len(numbers)), environment.layout.seats
    episodes.slots[:], episodes.seeds[:] = slots, split(np.array(numbers), 0)
    episodes.begin(len(slots), 0)
    choosers = split(np.array(numbers) // 2, 1)
    for turn in range(MOST_TURNS):
        for slot in slots.tolist():
            asked = np.flatnonzero(episodes.asked[slot])
            views, playout = episodes.views[slot * seats + asked], playouts[slot]
            playout.course.append(hash((asked.tobytes(), views.tobytes())))
            playout.choices.append(math.prod(views["mask"].sum(axis=1).tolist()))
            if environment.layout.shape is not None:
                playout.told_apart |= bool((views["observation"] != views["observation"][0]).any())
            if environment.hidden is None:
                with guarded():
                    playout.glimpses.append((int(asked[0]), environment.glimpse(slot)))
        episodes.slots[: len(slots)] = slots
        episodes.actions[: len(slots)] = episodes.random_actions(slots, split(choosers[slots], turn))
        episodes.advance(len(slots))
        for slot in slots.tolist():
            playouts[slot].returns = tuple(episodes.returns[slot].tolist())
            playouts[slot].gained |= max(playouts[slot].returns) > 0
        if not len(slots := np.flatnonzero(episodes.asked.any(axis=1))):
            return playouts
    raise RefereeError(f"An episode of random moves did not end within {MOST_TURNS:,} turns.")


def _hides(playouts: list[_Playout]) -> bool:
    """Whether each seat is dealt something of its own, or one seat saw the same while another did not."""
    firsts = [one.glimpses[0][1] for one in playouts if one.glimpses]
    if any(first != firsts[0] and len(set(first)) > 1 for first in firsts):
        return True
    others: dict[tuple[int, bytes], list[bytes]] = {}
    glimpses = (glimpse for one in playouts for glimpse in one.glimpses)
    return any(others.setdefault((seat, seen[seat]), seen) != seen for seat, seen in glimpses)


def _varying_moves(playouts: list[_Playout], most: int) -> int:
    openings = 1.0
    for move in range(most):
        openings *= fmean(one.choices[move] for one in playouts if move < len(one.choices))
        if openings >= OPENINGS:
            return move + 1
    return most


def _global_generators() -> tuple[object, ...]:
    state = np.random.get_state(legacy=False)["state"]
    return random.getstate(), state["key"].tobytes(), state["pos"]
