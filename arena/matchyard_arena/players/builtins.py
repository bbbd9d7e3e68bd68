"""Built-in bots, which run in the worker itself."""

from matchyard.games.interface import Indices, Records, Setup
from matchyard_arena.players.interface import Ledger, Player
from matchyard_bots.partners import TreeSearch
from matchyard_bots.registry import parse_builtin


class BuiltinPlayer(Player):
    def __init__(self, setup: Setup, text: str, lanes: int, ledger: Ledger) -> None:
        builtin, parameters = parse_builtin(setup.game.name, text)
        self._brain = builtin.create(setup, parameters, lanes)
        if isinstance(self._brain, TreeSearch):
            self._brain.matches = ledger.matches

    def act(self, views: Records, lanes: Indices) -> Records:
        return self._brain.act(views, lanes)
