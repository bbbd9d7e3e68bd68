"""Flappy Bird, after the game that aubin-tchoi's tree-search bot plays."""

from pathlib import Path
from typing import Final

from matchyard.games.flappy.state import ACTION, MOST_BIRDS, PHYSICS, VIEW, FlappyOptions
from matchyard.games.interface import Contract, Dialogue, Features, Game, Matches

TURNS_IN_SIGHT: Final = 24  # In `hard` a new bar pays after this many
CONTRACT: Final = Contract(
    version=1, inputs={"bird": (4,), "corridor": (TURNS_IN_SIGHT, 3)}, outputs={"jump": (2,)}
)


class Flappy(Game[FlappyOptions]):
    name = "flappy"
    title = "Flappy Bird"
    rules_version = 1
    options_model = FlappyOptions
    seat_counts = tuple(range(1, MOST_BIRDS + 1))
    default_seats = 2
    seeds = range(2**63)
    first_reply_ms = 10_000
    reply_ms = 100
    view_dtype = VIEW
    action_dtype = ACTION
    behaviour_names = ("action_spread", "height", "speed", "clearance", "survival")
    contract = CONTRACT
    viewer = Path(__file__).with_name("viewer.js")

    def matches(self, options: FlappyOptions, seats: int, size: int) -> Matches:
        from matchyard.games.flappy.matches import FlappyMatches

        return FlappyMatches(PHYSICS[options.setting], seats, size)

    def dialogue(self, options: FlappyOptions) -> Dialogue:
        from matchyard.games.flappy.protocol import FlappyDialogue

        return FlappyDialogue(options.setting)

    def features(self, options: FlappyOptions, lanes: int) -> Features:
        from matchyard.games.flappy.features import FlappyFeatures

        return FlappyFeatures(PHYSICS[options.setting])


GAME: Final = Flappy()
