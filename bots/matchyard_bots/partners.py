"""Sparring partners for any game with numbered actions."""

from dataclasses import dataclass
from typing import Final

from matchyard.games.choices import MASK, numbered_actions
from matchyard.games.draws import any_legal, turn_streams, uniforms
from matchyard.games.interface import Indices, Records, Setup
from matchyard.validation import Settings
from matchyard_bots.interface import Builtin


@dataclass(frozen=True)
class AnyLegal:
    setup: Setup

    def act(self, views: Records, lanes: Indices) -> Records:
        choices = any_legal(views[MASK], uniforms(turn_streams(views), 0))
        return numbered_actions(choices, self.setup.game.action_dtype)


RANDOM: Final = Builtin("random", "Plays any legal action.", Settings, lambda setup, *_: AnyLegal(setup))


def partners_of(game: str) -> list[Builtin]:
    return [RANDOM] if ":" in game else []
