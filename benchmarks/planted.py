"""A strong Seabed bot with a weakness planted in it, as a built-in that the exploit benchmark plugs in."""

import numpy as np

from matchyard.games.interface import Indices, Records, Setup
from matchyard.validation import Settings
from matchyard_bots.interface import Builtin
from matchyard_bots.seabed.styles import Diver

FULL_BATTERY = 30
DOUBT_TURN = 8


class Planted:
    """Plays as `diver`, but if its rival has kept dark for the first turns, it stays at the surface."""

    def __init__(self, setup: Setup, parameters: Settings, lanes: int) -> None:
        from matchyard_bots.seabed.scripted import Scripted

        self._diver, self._saw_light = Scripted(Diver(), lanes), np.zeros(lanes, np.bool_)

    def act(self, views: Records, lanes: Indices) -> Records:
        lit = (views["drones"]["battery"][:, 2:] < FULL_BATTERY).any(axis=1) & (views["turn"] <= DOUBT_TURN)
        self._saw_light[lanes] = (self._saw_light[lanes] & (views["turn"] > 0)) | lit
        actions = self._diver.act(views, lanes)
        actions["y"][~self._saw_light[lanes] & (views["turn"] > DOUBT_TURN)] = 0
        return actions


BUILTINS = (Builtin("planted", "Loses its nerve against a dark rival.", Settings, Planted, spars=False),)
