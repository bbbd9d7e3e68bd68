"""ONNX policies. All those of a loop share one pass through the features and one call to the host."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from matchyard.errors import UnplayableBotError
from matchyard.games.draws import perturbed
from matchyard.games.interface import Contract, Fault, Indices, Records, Setup, Tensors
from matchyard_arena.bots import Bot
from matchyard_arena.conversation import Failure
from matchyard_arena.hosts.channel import STATE
from matchyard_arena.players.host import HostError
from matchyard_arena.players.interface import Ledger, Player, batch_limit_s
from matchyard_arena.players.onnx_contract import MASK_OF, Wiring, wire
from matchyard_arena.players.onnx_sessions import Batch, OnnxSessions, Run

Failures: TypeAlias = list[tuple[slice, Failure]]  # Each with its rows


class OnnxPlayer(Player):
    def __init__(
        self, setup: Setup, contract: Contract, ledger: Ledger, sessions: OnnxSessions, lanes: int
    ) -> None:
        self._game, self._contract, self._ledger, self._sessions = setup.game, contract, ledger, sessions
        self._features = setup.features(lanes)
        self._models: list[tuple[str, int]] = []  # Each file, and its place in `_wirings`
        self._wirings: list[Wiring] = []
        self._wants_masks = False
        self._counts_hands = "hand_turn" in (setup.game.view_dtype.names or ())
        # From a bot's identity to its place in `_models`, its temperature, and whether it gives probabilities
        self._admitted: dict[int, tuple[int, float, bool]] = {}
        self._lane_models = np.zeros(lanes, np.int64)
        self._temperatures, self._probable = np.zeros(lanes), np.zeros(lanes, np.bool_)
        self._states = np.zeros((lanes, 0), np.float32)
        self._batch = Batch([], [], {}, 0)
        self._draws = self._takes_logs = False  # Whether any lane of the batch does

    def begin(self, lanes: Indices, bots: Sequence[Bot], seeds: Indices) -> None:
        identities = np.fromiter(map(id, bots), np.uint64, len(bots))
        _, firsts, places = np.unique(identities, return_index=True, return_inverse=True)
        admitted = [
            self._admitted.get(id(bots[first])) or self._admit(bots[first]) for first in firsts.tolist()
        ]
        self._lane_models[lanes], self._temperatures[lanes], self._probable[lanes] = np.array(admitted)[
            places
        ].T
        self._states[lanes] = 0

    def arrange(self, lanes: Indices) -> Indices:
        lanes = lanes[np.argsort(self._lane_models[lanes], kind="stable")]
        models = self._lane_models[lanes]
        edges = [0, *(np.flatnonzero(models[1:] != models[:-1]) + 1).tolist(), len(lanes)]
        runs = [Run._make((*self._models[models[start]], start, stop)) for start, stop in pairwise(edges)]
        masks = {MASK_OF + name: shape for name, shape in self._contract.outputs.items() if self._wants_masks}
        shapes = {**self._contract.inputs, **masks, **self._contract.outputs, STATE: self._states.shape[1:]}
        self._batch = Batch(runs, self._wirings, shapes, len(lanes))
        self._draws = bool(self._temperatures[lanes].any())
        self._takes_logs = bool(self._probable[lanes].any())
        return lanes

    def act(self, views: Records, lanes: Indices) -> Records:
        if self._counts_hands and self._states.size:  # A network was trained on one episode at a time.
            self._states[lanes[views["hand_turn"] == 0]] = 0
        logits, failures = self._logits(views, lanes)
        for tensor in logits.values():
            for rows, _ in failures:  # They hold what was in that memory before.
                tensor[rows] = 0
            if np.isnan(tensor).any():
                for row in np.flatnonzero(np.isnan(tensor).reshape(len(lanes), -1).any(axis=1)).tolist():
                    failures.append((slice(row, row + 1), Failure(Fault.INVALID, "its output holds NaN")))
                np.nan_to_num(tensor, copy=False)
            if self._takes_logs:
                probable = self._probable[lanes]
                with np.errstate(divide="ignore"):
                    tensor[probable] = np.log(tensor[probable].clip(min=0))
        if self._ledger.on_logits:
            self._ledger.on_logits(logits, self._features.masks(views, lanes))
        if self._draws:
            logits = perturbed(logits, views, self._temperatures[lanes])
        actions = self._features.best_actions(views, lanes, logits)
        for rows, failure in failures:
            actions[rows] = np.zeros(1, actions.dtype)
            self._ledger.fail(lanes[rows].tolist(), views[rows], failure)
        return actions

    def close(self) -> None:
        self._sessions.pause()

    def _admit(self, bot: Bot) -> tuple[int, float, bool]:
        description = self._sessions.describe(str(bot.weights))
        wiring = wire(self._game, description)
        if wiring not in self._wirings:
            self._wirings.append(wiring)
            self._wants_masks |= any(port.role.startswith(MASK_OF) for port in wiring.inputs)
            self._states = np.pad(
                self._states, ((0, 0), (0, max(0, wiring.state_width - self._states.shape[1])))
            )
        if (model := (str(bot.weights), self._wirings.index(wiring))) not in self._models:
            self._models.append(model)
        temperature = self._game.default_temperature if bot.temperature is None else bot.temperature
        probable = temperature > 0 and all(
            port.name in description["probabilities"] for port in wiring.outputs
        )
        self._admitted[id(bot)] = self._models.index(model), temperature, probable
        return self._admitted[id(bot)]

    def _logits(self, views: Records, lanes: Indices) -> tuple[Tensors, Failures]:
        """They may lie in shared memory, until the next call."""
        try:
            tensors = self._sessions.lay_out(self._batch)
        except UnplayableBotError:
            tensors = {
                name: np.zeros((len(lanes), *shape), np.float32) for name, shape in self._batch.shapes.items()
            }
            self._encode(views, lanes, tensors)
            failures = self._run_apart(tensors, views, lanes)
        else:
            self._encode(views, lanes, tensors)
            try:
                failures = self._run(self._batch, tensors, views, lanes)
            except HostError:
                failures = self._run_apart(tensors, views, lanes)
        return {name: tensors[name] for name in self._contract.outputs}, failures

    def _encode(self, views: Records, lanes: Indices, tensors: Tensors) -> None:
        self._features.encode_into(views, lanes, tensors)
        if self._wants_masks:
            for name, mask in self._features.masks(views, lanes).items():
                tensors[MASK_OF + name][...] = mask

    def _run(self, batch: Batch, tensors: Tensors, views: Records, lanes: Indices) -> Failures:
        self._states.take(lanes, axis=0, out=tensors[STATE], mode="clip")
        errors = self._sessions.run(batch_limit_s(self._game, views))
        self._states[lanes] = tensors[STATE]
        return [
            (slice(start, stop), Failure(Fault.CRASH, "onnxruntime could not run it", str(errors[model])))
            for model, _, start, stop in batch.runs
            if model in errors
        ]

    def _run_apart(self, tensors: Tensors, views: Records, lanes: Indices) -> Failures:
        """After the host has died or hung: ask each model by itself, so that only the guilty one fails."""
        failures = Failures()
        for model, wiring, start, stop in self._batch.runs:
            rows = slice(start, stop)
            batch = replace(self._batch, runs=[Run(model, wiring, 0, stop - start)], rows=stop - start)
            own = self._sessions.lay_out(batch)
            for name, tensor in own.items():
                tensor[...] = tensors[name][rows]
            try:
                failures += [(rows, one) for _, one in self._run(batch, own, views[rows], lanes[rows])]
            except HostError as error:
                failures.append((rows, error.failure))
            for name in self._contract.outputs:
                tensors[name][rows] = own[name]
        return failures
