"""Halite III behind the game interface."""

from typing import Final

from matchyard.games.halite.layout import ACTION, VIEW, HaliteOptions
from matchyard.games.interface import Dialogue, Game, Matches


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

    def matches(self, options: HaliteOptions, seats: int, size: int) -> Matches:
        from matchyard.games.halite.matches import HaliteMatches

        return HaliteMatches(options.size, seats, size)

    def dialogue(self, options: HaliteOptions) -> Dialogue:
        from matchyard.games.halite.dialogue import HaliteDialogue

        return HaliteDialogue()


GAME: Final = Halite()
