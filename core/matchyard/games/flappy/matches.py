"""A batch of Flappy Bird matches."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.behaviour import action_spread, ranks_from
from matchyard.games.chance import below
from matchyard.games.flappy.rules import play_turn, start_matches
from matchyard.games.flappy.state import BIRD, CEILING, MATCH, VIEW, Physics
from matchyard.games.interface import Indices, Matches, Outcomes, Records
from matchyard.jit import kernel

TURN_SHIFT: Final = np.uint64(32)


class FlappyMatches(Matches):
    def __init__(self, physics: Physics, seats: int, size: int) -> None:
        super().__init__(size, seats)
        self._physics = physics
        self._matches = np.zeros(size, MATCH)
        self._birds = self._matches["birds"][:, :seats]

    def reset(self, slots: Indices, seeds: Indices) -> None:
        self._matches[slots] = np.zeros((), MATCH)
        self.asked[slots], self.faults[slots] = True, 0
        start_matches(self._matches, slots, seeds, self._physics)

    def views(self, slots: Indices, seats: Indices) -> Records:
        views = np.zeros(len(slots), VIEW)
        _fill_views(self._matches, slots, seats, views)
        return views

    def step(self, actions: Records) -> None:
        play_turn(self._matches, actions, self.asked, self.faults, self._physics)

    def outcomes(self, slots: Indices) -> Outcomes:
        birds = self._birds[slots]
        totals = {name: birds[name].astype(np.int64) for name in BIRD.names or ()}
        survived, jumps = totals["survived"], totals["jumps"]
        flown = np.maximum(survived, 1)
        behaviour = [
            action_spread(np.stack([jumps, survived - jumps], axis=-1)),
            totals["heights"] / flown / CEILING,
            totals["speeds"] / flown / self._physics.push,
            totals["clearances"] / np.maximum(totals["bars_passed"], 1) / CEILING,
            survived / self._physics.turns,
        ]
        return Outcomes(
            scores=totals["score"],
            ranks=ranks_from(totals["score"], survived),
            turns=self._matches["turn"][slots].astype(np.int64),
            facts={},
            behaviour=np.stack(behaviour, axis=-1),
        )

    def potentials(self) -> NDArray[np.float64]:
        # Staying up pays a little too, or an untrained bird would never meet a reward.
        turns_per_bar = 12 if self._physics.hard else 3
        return np.asarray(self._birds["score"] + self._birds["survived"] / turns_per_bar, np.float64)

    def frame(self, slot: int) -> dict[str, Any]:
        match, birds = self._matches[slot], self._birds[slot]
        return {
            "scores": birds["score"].tolist(),
            "birds": [list(bird) for bird in birds[["y", "v", "survived", "jumps"]].tolist()],
            "bars": [list(bar) for bar in match["bars"][: match["bar_count"]].tolist()],
            "speed": self._physics.speed,
        }


@kernel
def _fill_views(matches: Records, slots: Indices, seats: Indices, views: Records) -> None:
    for row in range(len(views)):
        match, view = matches[slots[row]], views[row]
        bird = match["birds"][seats[row]]
        view["turn"], view["seat"] = match["turn"], seats[row]
        view["y"], view["v"], view["score"] = bird["y"], bird["v"], bird["score"]
        view["bar_count"] = count = match["bar_count"]

        bars = view["bars"]
        for i in range(count):
            bars[i] = match["bars"][i]
        stream = match["seed"] + (np.uint64(match["turn"] + 1) << TURN_SHIFT)
        for i in range(count - 1, 0, -1):
            _swap(bars[i], bars[below(stream, count - 1 - i, i + 1)])


@kernel
def _swap(one: np.void, other: np.void) -> None:
    one["left"], other["left"] = other["left"], one["left"]
    one["right"], other["right"] = other["right"], one["right"]
    one["height"], other["height"] = other["height"], one["height"]
    one["side"], other["side"] = other["side"], one["side"]
