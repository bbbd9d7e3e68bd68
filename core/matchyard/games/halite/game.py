"""Halite III behind the game interface."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

from matchyard.games.halite.layout import (
    ACTION,
    LARGEST_SIDE,
    PLANES,
    SHIP_ORDERS,
    STATUS,
    VIEW,
    HaliteOptions,
)
from matchyard.games.interface import Contract, Dialogue, Features, Game, Matches, Step

CONTRACT: Final = Contract(
    version=1,
    inputs={"map": (len(PLANES), LARGEST_SIDE, LARGEST_SIDE), "status": (len(STATUS),)},
    outputs={"orders": (LARGEST_SIDE, LARGEST_SIDE, SHIP_ORDERS), "spawn": (2,)},
)


class Halite(Game[HaliteOptions]):
    name = "halite"
    title = "Halite III"
    rules_version = 1
    options_model = HaliteOptions
    seat_counts = (2, 4)
    default_seats = 2
    seeds = range(2**32)
    first_reply_ms = 30_000
    reply_ms = 2_000
    view_dtype = VIEW
    action_dtype = ACTION
    behaviour_names = (
        "action_spread",
        "ships_built",
        "dropoffs_built",
        "stillness",
        "inspiration",
        "load",
        "ships_lost",
    )
    batch_size = 16
    opening_steps = 1  # The names
    contract = CONTRACT
    viewer = Path(__file__).with_name("viewer.js")
    replay_suffix = ".hlt"

    def matches(self, options: HaliteOptions, seats: int, size: int) -> Matches:
        from matchyard.games.halite.matches import HaliteMatches

        return HaliteMatches(options.size, seats, size)

    def dialogue(self, options: HaliteOptions) -> Dialogue:
        from matchyard.games.halite.dialogue import HaliteDialogue

        return HaliteDialogue()

    def features(self, options: HaliteOptions, lanes: int) -> Features:
        from matchyard.games.halite.features import HaliteFeatures

        return HaliteFeatures()

    def official_replay(
        self, options: HaliteOptions, seed: int, names: Sequence[str], steps: Sequence[Step]
    ) -> bytes:
        from matchyard.games.halite.hlt import write_hlt

        return write_hlt(options.size, seed, names, steps)


GAME: Final = Halite()
