"""Sparring partners for any game with numbered actions."""

from dataclasses import dataclass
from typing import Annotated, Any, Final

from pydantic import Field, create_model

from matchyard.errors import InvalidInputError
from matchyard.games.choices import MASK, numbered_actions
from matchyard.games.draws import any_legal, turn_streams, uniforms
from matchyard.games.interface import Game, Indices, Matches, Records, Setup
from matchyard.validation import Settings
from matchyard_bots.interface import Builtin

SIMULATIONS: Final = (10, 50, 250)
MOST_SPARRING_MOVES: Final = (
    400_000  # In one match. Slower partners would hold up the placing of each checkpoint.
)


@dataclass(frozen=True)
class AnyLegal:
    setup: Setup

    def act(self, views: Records, lanes: Indices) -> Records:
        choices = any_legal(views[MASK], uniforms(turn_streams(views), 0))
        return numbered_actions(choices, self.setup.game.action_dtype)


class Search(Settings):
    simulations: int = Field(ge=2, le=2000)


class TreeSearch:
    """The game searches for it, so its player must hand it the `matches`."""

    matches: Matches

    def __init__(self, setup: Setup, parameters: Search, lanes: int) -> None:
        if setup.game.search_moves() is None:
            raise InvalidInputError(f"With these options, {setup.game.title} has no tree search.")
        self._action_dtype, self._simulations = setup.game.action_dtype, parameters.simulations

    def act(self, views: Records, lanes: Indices) -> Records:
        choices = self.matches.search(lanes, self._simulations, turn_streams(views))
        return numbered_actions(choices, self._action_dtype)


def partners_of(game: Game[Any]) -> list[Builtin]:
    if not game.has_choices():
        return []
    random = Builtin("random", "Plays any legal action.", Settings, lambda setup, *_: AnyLegal(setup))
    return [random, *map(_searcher, SIMULATIONS if game.search_moves() is not None else ())]


def _searcher(simulations: int) -> Builtin:
    def suits(setup: Setup) -> bool:
        moves = setup.game.search_moves()
        return moves is not None and moves * simulations <= MOST_SPARRING_MOVES

    bounds = Search.model_fields["simulations"].metadata
    parameters = create_model("Search", __base__=Search, simulations=(Annotated[int, *bounds], simulations))
    summary = f"Monte Carlo tree search, with {simulations} random rollouts a move."
    return Builtin(
        f"mcts{simulations}",
        summary,
        parameters,
        TreeSearch,
        held_out=simulations == SIMULATIONS[-1],
        suits=suits,
    )
