"""Seabed Security behind the game interface."""

from pathlib import Path
from typing import Final

from matchyard.games.interface import Dialogue, Features, Game, Matches
from matchyard.games.seabed.layout import ACTION, SEATS, VIEW
from matchyard.games.seabed.tensors import CONTRACT, SECOND_CONTRACT
from matchyard.games.seabed.training import SECOND_TRAINING, TRAINING
from matchyard.validation import Settings


class SeabedOptions(Settings):
    """The top league has nothing to choose."""


class Seabed(Game[SeabedOptions]):
    name = "seabed"
    title = "Seabed Security"
    rules_version = 1
    options_model = SeabedOptions
    seat_counts = (SEATS,)
    default_seats = SEATS
    seeds = range(-(2**63), 2**63)
    first_reply_ms = 1000
    reply_ms = 50
    view_dtype = VIEW
    action_dtype = ACTION
    behaviour_names = (
        "action_spread",
        "depth",
        "drone_gap",
        "light_use",
        "monster_hits",
        "first_save_turn",
        "fish_pushed_out",
    )
    batch_size = 512
    mirrored = True
    contract = CONTRACT
    training = TRAINING
    viewer = Path(__file__).with_name("viewer.js")

    def matches(self, options: SeabedOptions, seats: int, size: int) -> Matches:
        from matchyard.games.seabed.matches import SeabedMatches

        return SeabedMatches(size)

    def dialogue(self, options: SeabedOptions) -> Dialogue:
        from matchyard.games.seabed.dialogue import SeabedDialogue

        return SeabedDialogue()

    def features(self, options: SeabedOptions, lanes: int) -> Features:
        from matchyard.games.seabed.features import SeabedFeatures

        return SeabedFeatures(lanes)

    def editions(self) -> tuple["Seabed", ...]:
        return GAME, SECOND_EDITION


class SecondEdition(Seabed):
    """Its networks see the world from each drone."""

    contract = SECOND_CONTRACT
    training = SECOND_TRAINING

    def features(self, options: SeabedOptions, lanes: int) -> Features:
        from matchyard.games.seabed.features import PerspectiveFeatures

        return PerspectiveFeatures(lanes)


GAME: Final = Seabed()
SECOND_EDITION: Final = SecondEdition()
