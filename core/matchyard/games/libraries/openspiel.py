"""The adapter of OpenSpiel (Lanctot and others, Google DeepMind)."""

import difflib
import math
import re
from collections import deque
from collections.abc import Mapping
from importlib import import_module
from itertools import chain
from random import Random
from typing import Any, Final

import numpy as np
import pyspiel
from numpy.typing import NDArray
from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation
from pyspiel import GameType

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.games.libraries.environment import MOST_SEATS, Environment, Layout, Turn
from matchyard.games.libraries.episodes import cause_of

CHANCE: Final = int(pyspiel.PlayerId.CHANCE)
SIMULTANEOUS: Final = int(pyspiel.PlayerId.SIMULTANEOUS)
TERMINAL: Final = int(pyspiel.PlayerId.TERMINAL)
SEAT_PARAMETERS: Final = ("players", "num_players", "numPlayers")
SEED_PARAMETER: Final = "rng_seed"  # Of the games that draw their own chance
WIN_OR_LOSS: Final = ((-1, 1), (0, 1))
# It is declared as general-sum, and random play never earns the reward that both seats share.
COOPERATIVE: Final = frozenset({"trade_comm"})
# Games of hidden information in which the library draws a state from what one seat knows, and that alone.
# In blackjack and gin_rummy the draw depends on the true state too, and in hearts it crashes.
RESAMPLED: Final = frozenset(
    {"bargaining", "colored_trails", "euchre", "kuhn_poker", "leduc_poker", "oh_hell", "universal_poker"}
)
SOLVED_DEALS: Final = ("bridge", "bridge_uncontested_bidding")  # Each is scored by a double-dummy solver.
WITHOUT_OBSERVERS: Final = ("python_", "chat_game", "efg_game")  # Theirs fail, or leave their array unfilled.
UCT_EXPLORATION: Final = 2**0.5  # For returns from -1 to 1
SEARCH_MEMORY_MB: Final = 256
COLOUR_CODES: Final = re.compile(r"\x1b\[[\d;]*m")
TRUTHS: Final = {"true": True, "false": False, "1": True, "0": False}


class OpenSpiel(Environment):
    """`game` is the library's own, and `observe` gives the tensor that networks get."""

    def __init__(
        self, name: str, parameters: Mapping[str, Any] | None = None, seats: int | None = None
    ) -> None:
        self._name, specification = name, game_type(name).parameter_specification
        self.parameters = {
            key: _typed(name, specification, key, given) for key, given in (parameters or {}).items()
        }
        self.game = self._load()
        wanted = seats or min(self.game.num_players(), MOST_SEATS)
        counts = [key for key in SEAT_PARAMETERS if key in specification]
        possible = game_type(name).min_num_players <= wanted <= game_type(name).max_num_players
        if wanted != self.game.num_players() and possible and counts and counts[0] not in self.parameters:
            self.parameters[counts[0]] = wanted
            self.game = self._load()
        kind = self.game.get_type()
        if kind.dynamics == GameType.Dynamics.MEAN_FIELD:
            raise InvalidInputError(f"{name} is a mean-field game: it has a crowd in place of opponents.")
        self.simultaneous = kind.dynamics == GameType.Dynamics.SIMULTANEOUS
        self.hidden = kind.information == GameType.Information.IMPERFECT_INFORMATION
        self.chance = kind.chance_mode != GameType.ChanceMode.DETERMINISTIC
        self.amounts = (self.game.min_utility(), self.game.max_utility()) not in WIN_OR_LOSS
        if kind.utility != GameType.Utility.GENERAL_SUM or name in COOPERATIVE:
            self.competitive = kind.utility in (GameType.Utility.ZERO_SUM, GameType.Utility.CONSTANT_SUM)
        self.slow = name in SOLVED_DEALS and self.parameters.get("use_double_dummy_result", True)
        self.most_episodes = 4 if self.slow else 4096
        self._draws_itself = kind.chance_mode == GameType.ChanceMode.SAMPLED_STOCHASTIC
        self._rewards_early = kind.reward_model == GameType.RewardModel.REWARDS
        self._recalls = kind.provides_information_state_tensor and (
            self.hidden or not kind.provides_observation_tensor
        )
        self._has_state_string = kind.provides_information_state_string
        self.layout = Layout(self.game.num_players(), self._shape(kind), self.game.num_distinct_actions())
        self._state_class = type(self.game.new_initial_state())
        self._states: dict[int, Any] = {}
        self._dice: dict[int, Random] = {}
        self._observers: list[Any] = []
        self._tensors: list[memoryview] = []
        self.searchable = self.can_search(name) and (name in RESAMPLED or not self.hidden)

    def observe(self, state: Any, seat: int) -> NDArray[np.float32]:
        return self._observations([state], [seat]).reshape(self.layout.shape or -1).copy()

    def reset(self, slots: list[int], seeds: list[int]) -> None:
        if self._draws_itself:
            states = [self._load(**{SEED_PARAMETER: seed}).new_initial_state() for seed in seeds]
        else:
            new_state = self.game.new_initial_state
            states = [new_state() for _ in slots]
        self._states.update(zip(slots, states, strict=True))
        if self.chance:
            self._dice.update(zip(slots, map(Random, seeds), strict=True))

    def look(self, slots: list[int], *, observe: bool) -> Turn:
        # `map` keeps these loops in C, which halves the cost of a move.
        methods, states = self._state_class, list(map(self._states.__getitem__, slots))
        movers = list(map(methods.current_player, states))
        if CHANCE in movers:
            movers = [
                self._roll(slot) if mover == CHANCE else mover
                for slot, mover in zip(slots, movers, strict=True)
            ]
        by_slot = np.fromiter(movers, np.int64, len(movers))
        if self.simultaneous:
            rows, seats = self._choosers(states, movers)
        else:
            rows = np.flatnonzero(by_slot >= 0)
            seats = by_slot[rows]
        asked, seat_list = list(map(states.__getitem__, rows.tolist())), seats.tolist()
        legal = list(map(methods.legal_actions, asked, *[seat_list] * self.simultaneous))
        if not all(legal):
            raise RefereeError(f"{self._name} asks a seat that has no legal action.")
        masks = np.zeros((len(rows), self.layout.actions), np.bool_)
        owners = np.arange(len(rows)).repeat(np.fromiter(map(len, legal), np.int64, len(rows)))
        try:
            masks[owners, np.fromiter(chain.from_iterable(legal), np.int64, len(owners))] = True
        except IndexError:
            raise InvalidInputError(
                f"It offers more actions than the {masks.shape[1]} that it declares."
            ) from None
        returns = np.zeros((len(slots), self.layout.seats))
        if paid := np.flatnonzero((by_slot == TERMINAL) | self._rewards_early).tolist():
            returns[paid] = [states[row].returns() for row in paid]
        return Turn(rows, seats, masks, self._observations(asked, seat_list) if observe else None, returns)

    def step(self, slots: list[int], asked: NDArray[np.bool_], actions: NDArray[np.int32]) -> None:
        states = map(self._states.__getitem__, slots)
        if not self.simultaneous:
            deque(map(self._state_class.apply_action, states, actions[asked].tolist()), maxlen=0)
            return
        for state, joint in zip(
            states, np.where(asked, actions, pyspiel.INVALID_ACTION).tolist(), strict=True
        ):
            if state.is_simultaneous_node():
                state.apply_actions(joint)
            else:
                state.apply_action(joint[state.current_player()])

    def render(self, slot: int) -> dict[str, str]:
        return {"text": COLOUR_CODES.sub("", str(self._states[slot]))}

    def action_name(self, slot: int, seat: int, action: int) -> str:
        return str(self._states[slot].action_to_string(seat, action))

    def search(self, slot: int, simulations: int, seed: int) -> int:
        state, game = self._states[slot], self.game
        exploration = UCT_EXPLORATION * (game.max_utility() - game.min_utility()) / 2
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        if not self.hidden:
            bot = pyspiel.MCTSBot(
                game, rollouts, exploration, simulations, SEARCH_MEMORY_MB, True, seed, False
            )
            return int(bot.step(state))
        # The library's IS-MCTS draws its worlds from the clock, so that its matches would not repeat.
        # This searches in worlds that the seat cannot tell from the true one, and adds up what it finds.
        draw, seat = Random(seed).random, state.current_player()
        each = max(math.isqrt(simulations), len(state.legal_actions()) + 1)
        bot = pyspiel.MCTSBot(game, rollouts, exploration, each, SEARCH_MEMORY_MB, False, seed, False)
        values = dict.fromkeys(state.legal_actions(), 0.0)
        for _ in range(max(simulations // each, 1)):
            for child in bot.mcts_search(state.resample_from_infostate(seat, draw)).children:
                values[child.action] += child.total_reward / max(child.explore_count, 1)
        return int(max(values, key=values.__getitem__))

    @staticmethod
    def can_search(target: str) -> bool:
        kind = game_type(target)
        return bool(
            not target.startswith("python_")  # The search crashes on a game that is written in Python.
            and kind.dynamics == GameType.Dynamics.SEQUENTIAL
            and kind.reward_model == GameType.RewardModel.TERMINAL
            and kind.chance_mode != GameType.ChanceMode.SAMPLED_STOCHASTIC
            and (kind.information == GameType.Information.PERFECT_INFORMATION or target in RESAMPLED)
        )

    def _load(self, **more: int) -> Any:
        specification = game_type(self._name).parameter_specification
        try:
            nested = {
                key: pyspiel.game_parameters_from_string(value)
                for key, value in self.parameters.items()
                if isinstance(specification[key], dict)
            }
            game = pyspiel.load_game(self._name, self.parameters | nested | more)
            if not more:
                game.new_initial_state()  # Many check their parameters only here.
            return game
        except Exception as error:  # C++ errors arrive as several unrelated classes.
            raise InvalidInputError(
                f"OpenSpiel cannot load {self._name} with {self.parameters or 'no options'} "
                f"({cause_of(error)}). Its options are: {', '.join(specification) or 'none'}."
            ) from error

    def _shape(self, kind: Any) -> tuple[int, ...] | None:
        try:
            if self._recalls:
                return tuple(self.game.information_state_tensor_shape())
            if kind.provides_observation_tensor:
                return tuple(self.game.observation_tensor_shape())
        except pyspiel.SpielError:  # Some declare a tensor that they lack.
            pass
        return None

    def _roll(self, slot: int) -> int:
        """Plays chance's moves. Returns who is next."""
        state, draw, mover = self._states[slot], self._dice[slot].random, CHANCE
        if self.slow:
            self.note_progress()
        while mover == CHANCE:
            state.apply_action(pyspiel.sample_action(state.chance_outcomes(), draw())[0])
            mover = state.current_player()
        return mover

    def _choosers(self, states: list[Any], movers: list[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        pairs = [
            (row, seat)
            for row, (state, mover) in enumerate(zip(states, movers, strict=True))
            for seat in range(self.layout.seats)
            if mover == seat or (mover == SIMULTANEOUS and state.legal_actions(seat))
        ]
        rows, seats = np.array(pairs, np.int64).reshape(-1, 2).T
        return rows, seats

    def _observations(self, states: list[Any], seats: list[int]) -> NDArray[Any]:
        if self.layout.shape is None:
            methods = self._state_class
            describe = (
                methods.information_state_string if self._has_state_string else methods.observation_string
            )
            return np.array([text.encode() for text in map(describe, states, seats)], np.bytes_)
        if self._name.startswith(WITHOUT_OBSERVERS):
            tensor_of = (
                pyspiel.State.information_state_tensor if self._recalls else pyspiel.State.observation_tensor
            )
            return np.array(list(map(tensor_of, states, seats)), np.float32)
        # Each observer fills an array of its own in place, so that one join gathers them all.
        while len(self._observers) < len(states):
            observer = make_observation(self.game, INFO_STATE_OBS_TYPE if self._recalls else None)
            self._observers.append(observer._observation)
            self._tensors.append(memoryview(observer.tensor))
        deque(map(pyspiel._Observation.set_from, self._observers, states, seats), maxlen=0)
        return np.frombuffer(b"".join(self._tensors[: len(states)]), np.float32)


def game_type(name: str) -> Any:
    if name not in pyspiel.registered_names():
        import_module("open_spiel.python.games")  # Those written in Python register themselves.
    if name not in _TYPES:
        _TYPES.update({kind.short_name: kind for kind in pyspiel.registered_games()})
    if name in _TYPES:
        return _TYPES[name]
    if "(" in name:
        raise InvalidInputError(
            f"Name the game alone, not {name!r}, and give each parameter as --option K=V."
        )
    similar = ", ".join(difflib.get_close_matches(name, _TYPES)) or "none"
    raise InvalidInputError(f"OpenSpiel has no game named {name!r}. Similar names: {similar}.")


def _typed(name: str, specification: dict[str, Any], key: str, given: Any) -> Any:
    """A parameter in the type of its default. One that is itself a game stays as OpenSpiel writes it."""
    if key not in specification:
        raise InvalidInputError(
            f"Options of {name}: {key!r} is unknown (known: {', '.join(specification) or 'none'})."
        )
    kind = str if isinstance(specification[key], dict) else type(specification[key])
    try:
        return TRUTHS[str(given).lower()] if kind is bool else kind(str(given))
    except (KeyError, ValueError):
        raise InvalidInputError(
            f"Options of {name}: {key}={given!r} is not of the type {kind.__name__}."
        ) from None


_TYPES: dict[str, Any] = {}
