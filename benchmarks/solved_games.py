"""OpenSpiel games that are small enough to give any policy's exact worst case.

The tree is walked once, into the sequence form of Koller, Megiddo and von Stengel. A best response then
takes milliseconds, where OpenSpiel's own takes seconds.
"""

from collections import Counter, defaultdict
from functools import reduce
from itertools import product
from pathlib import Path

import numpy as np
import pyspiel
from scipy import sparse, special

from matchyard.games.interface import Setup
from matchyard.games.libraries.openspiel import OpenSpiel
from matchyard.games.registry import find_game
from matchyard_arena.hosts.onnx_host import onnxruntime

ONE_SHIP = {"board_width": 3, "board_height": 2, "ship_sizes": "[2]", "ship_values": "[1]"}
GAMES = {
    "dice": ("liars_dice", {}),
    "goofspiel": ("goofspiel", {"num_cards": 5, "imp_info": True, "points_order": "descending"}),
    "oshi_zumo": ("oshi_zumo", {"coins": 8, "size": 1, "min_bid": 1}),
    "blotto": ("blotto", {"coins": 6}),
    "dark_hex": ("dark_hex", {"num_rows": 3, "num_cols": 2}),
    "rps": ("matrix_rps", {}),
    "battleship": ("battleship", {**ONE_SHIP, "num_shots": 2, "allow_repeated_shots": False}),
    "kuhn": ("kuhn_poker", {}),
    "leduc": ("leduc_poker", {}),
}


def setup_of(game: str) -> Setup:
    name, options = GAMES[game]
    return find_game(f"openspiel:{name}").setup(options)


class Seat:
    """A seat's information states. Sequence 0 is the empty one, and the others are (state, action)."""

    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.numbers: dict[tuple[int, str], int] = {}
        self.rows: list[tuple[np.ndarray, list[int], int, int]] = []

    def first_sequence(self, spiel: OpenSpiel, state: pyspiel.State, player: int, parent: int) -> int:
        hidden = spiel.game.get_type().information == pyspiel.GameType.Information.IMPERFECT_INFORMATION
        key = parent, state.information_state_string(player) if hidden else state.history_str()
        if key not in self.numbers:
            self.numbers[key] = len(self.rows)
            depth = self.rows[(parent - 1) // self.actions][3] + 1 if parent else 0
            seen = np.array(spiel.observe(state, player), np.float32)
            self.rows.append((seen, state.legal_actions_mask(player), parent, depth))
        return 1 + self.numbers[key] * self.actions

    def finish(self) -> None:
        self.observations, self.masks, self.parents, depths = map(np.array, zip(*self.rows, strict=True))
        self.levels = [np.flatnonzero(depths == depth) for depth in range(depths.max() + 1)]
        self.sequences = 1 + self.masks.size

    def reach(self, chances: np.ndarray) -> np.ndarray:
        """The chance that the seat plays each of its sequences."""
        reach = np.ones(self.sequences)
        for level in self.levels:
            reach[1:].reshape(-1, self.actions)[level] = reach[self.parents[level], None] * chances[level]
        return reach

    def best_reply(self, values: np.ndarray) -> np.ndarray:
        """The reach of the policy that earns most, given what each sequence earns by itself."""
        choices = np.zeros(self.masks.shape)
        for level in reversed(self.levels):
            offered = np.where(self.masks[level], values[1:].reshape(-1, self.actions)[level], -np.inf)
            np.add.at(values, self.parents[level], offered.max(axis=1))
            choices[level, offered.argmax(axis=1)] = 1
        return self.reach(choices)


class SolvedGame:
    def __init__(self, name: str, options: dict[str, object], hands: int = 1) -> None:
        """A match is won by the sum of the returns of `hands` episodes, which are whole numbers."""
        self._spiel, self._hands = OpenSpiel(name, options), hands
        self._seats = [Seat(self._spiel.game.num_distinct_actions()) for _ in range(2)]
        self._leaves = defaultdict[int, Counter[tuple[int, ...]]](Counter)  # By the first seat's return
        self._walk(self._spiel.game.new_initial_state(), (0, 0), 1.0)
        for seat in self._seats:
            seat.finish()
        shape = [seat.sequences for seat in self._seats]
        self._chances = {
            won: sparse.csr_array((list(leaves.values()), tuple(zip(*leaves, strict=True))), shape)
            for won, leaves in self._leaves.items()
        }
        self._payoffs = sum(won * chances for won, chances in self._chances.items())

    def worst_case(self, policy: Path) -> float:
        """The score that a sampled ONNX policy keeps against the reply that earns most, over both seats."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(policy, options)
        (given, *seated), reaches = session.get_inputs(), []
        for flags, seat in zip(np.eye(2, dtype=np.float32), self._seats, strict=True):
            feed = {one.name: np.tile(flags, (len(seat.masks), 1)) for one in seated}
            feed[given.name] = seat.observations.reshape(-1, *given.shape[1:])
            logits = session.run(None, feed)[0]
            reaches.append(seat.reach(special.softmax(np.where(seat.masks, logits, -np.inf), axis=1)))
        first = self._seats[0].best_reply(self._payoffs @ reaches[1])
        second = self._seats[1].best_reply(-(reaches[0] @ self._payoffs))
        return (self._score(reaches[0], second) + 1 - self._score(first, reaches[1])) / 2

    def _score(self, first: np.ndarray, second: np.ndarray) -> float:
        """The first seat's, from the two seats' reaches."""
        most = max(map(abs, self._chances))
        hand = np.zeros(2 * most + 1)
        for won, chances in self._chances.items():
            hand[most + won] = first @ chances @ second
        match = reduce(np.convolve, [hand] * self._hands)
        return float(match @ (np.sign(np.arange(len(match)) - len(match) // 2) + 1) / 2)

    def _walk(self, state: pyspiel.State, sequences: tuple[int, ...], chance: float) -> None:
        if state.is_terminal():
            self._leaves[round(state.returns()[0])][sequences] += chance
        elif state.is_chance_node():
            for action, probability in state.chance_outcomes():
                self._walk(state.child(action), sequences, chance * probability)
        else:
            players = (0, 1) if state.is_simultaneous_node() else (state.current_player(),)
            firsts = [
                self._seats[one].first_sequence(self._spiel, state, one, sequences[one]) for one in players
            ]
            for actions in product(*map(state.legal_actions, players)):
                child, longer = state.clone(), list(sequences)
                if state.is_simultaneous_node():
                    child.apply_actions(list(actions))
                else:
                    child.apply_action(*actions)
                for player, first, action in zip(players, firsts, actions, strict=True):
                    longer[player] = first + action
                self._walk(child, tuple(longer), chance)
