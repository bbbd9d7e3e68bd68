"""OpenSpiel games that are small enough to give any policy's exact worst case.

The tree is walked once, into the sequence form of Koller, Megiddo and von Stengel. A best response then
takes milliseconds, where OpenSpiel's own takes seconds.
"""

from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pyspiel
from scipy import sparse, special

from matchyard.games.interface import Setup
from matchyard.games.libraries.openspiel import OpenSpiel
from matchyard.games.registry import find_game
from matchyard_arena.hosts.onnx_host import onnxruntime

# Each is won, lost or drawn in one episode, so its value is a score.
GAMES = {
    "dice": ("liars_dice", {}),
    "goofspiel": ("goofspiel", {"num_cards": 5, "imp_info": True, "points_order": "descending"}),
    "oshi_zumo": ("oshi_zumo", {"coins": 8, "size": 1, "min_bid": 1}),
    "blotto": ("blotto", {"coins": 6}),
    "dark_hex": ("dark_hex", {"num_rows": 3, "num_cols": 2}),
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

    def best_value(self, values: np.ndarray) -> float:
        for level in reversed(self.levels):
            offered = np.where(self.masks[level], values[1:].reshape(-1, self.actions)[level], -np.inf)
            np.add.at(values, self.parents[level], offered.max(axis=1))
        return float(values[0])


class SolvedGame:
    def __init__(self, name: str, options: dict[str, object]) -> None:
        self._spiel = OpenSpiel(name, options)
        self._seats = [Seat(self._spiel.game.num_distinct_actions()) for _ in range(2)]
        self._leaves = Counter[tuple[int, ...]]()
        self._walk(self._spiel.game.new_initial_state(), (0, 0), 1.0)
        for seat in self._seats:
            seat.finish()
        self._payoffs = sparse.csr_array(
            (list(self._leaves.values()), tuple(zip(*self._leaves, strict=True))),
            [seat.sequences for seat in self._seats],
        )

    def worst_case(self, policy: Path) -> float:
        """The score that a sampled ONNX policy keeps against a perfect exploiter, over both seats."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(policy, options)
        given, reaches = session.get_inputs()[0], []
        for seat in self._seats:
            logits = session.run(None, {given.name: seat.observations.reshape(-1, *given.shape[1:])})[0]
            reaches.append(seat.reach(special.softmax(np.where(seat.masks, logits, -np.inf), axis=1)))
        first, second = self._seats
        lost = first.best_value(self._payoffs @ reaches[1]) + second.best_value(-(reaches[0] @ self._payoffs))
        return 0.5 - lost / 4

    def _walk(self, state: pyspiel.State, sequences: tuple[int, ...], chance: float) -> None:
        if state.is_terminal():
            self._leaves[sequences] += chance * np.sign(state.returns()[0])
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
