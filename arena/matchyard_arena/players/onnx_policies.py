"""ONNX policies. All those of a loop share one pass through the features and one call to the host."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from matchyard.errors import UnplayableBotError
from matchyard.games.draws import perturbed
from matchyard.games.interface import Contract, Fault, Indices, Records, Setup, Tensors
from matchyard_arena.bots import Bot
from matchyard_arena.conversation import Failure
from matchyard_arena.hosts.channel import STATE, tensors_in
from matchyard_arena.players.host import HostError
from matchyard_arena.players.interface import Ledger, Player, batch_limit_s
from matchyard_arena.players.onnx_contract import MASK_OF, Wiring, wire
from matchyard_arena.players.onnx_sessions import OnnxSessions


class Run(NamedTuple):
    """The rows of a batch that one model plays."""

    model: str
    wiring: int
    start: int
    stop: int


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
        self._runs: list[Run] = []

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
        self._runs = [
            Run._make((*self._models[models[start]], start, stop)) for start, stop in pairwise(edges)
        ]
        return lanes

    def act(self, views: Records, lanes: Indices) -> Records:
        inputs = self._features.encode(views, lanes)
        if self._wants_masks:
            inputs = inputs | {
                MASK_OF + name: mask for name, mask in self._features.masks(views, lanes).items()
            }
        if self._counts_hands and self._states.size:  # A network was trained on one episode at a time.
            self._states[lanes[views["hand_turn"] == 0]] = 0
        try:
            logits, failures = self._infer(self._runs, inputs, views, lanes)
        except (HostError, UnplayableBotError):
            logits, failures = self._infer_apart(inputs, views, lanes)
        for tensor in logits.values():
            if np.isnan(tensor).any():
                for row in np.flatnonzero(np.isnan(tensor).reshape(len(lanes), -1).any(axis=1)).tolist():
                    failures.append((slice(row, row + 1), Failure(Fault.INVALID, "its output holds NaN")))
                np.nan_to_num(tensor, copy=False)
            if (probable := self._probable[lanes]).any():
                with np.errstate(divide="ignore"):
                    tensor[probable] = np.log(tensor[probable].clip(min=0))
        if self._ledger.on_logits:
            self._ledger.on_logits(logits, self._features.masks(views, lanes))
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

    def _infer(
        self, runs: list[Run], inputs: Tensors, views: Records, lanes: Indices
    ) -> tuple[Tensors, list[tuple[slice, Failure]]]:
        """The outputs lie in shared memory, until the next call."""
        host = self._sessions.load([run.model for run in runs])
        shapes = {name: tensor.shape[1:] for name, tensor in inputs.items()}
        shapes |= {**self._contract.outputs, STATE: self._states.shape[1:]}
        tensors = tensors_in(host.shared, shapes, len(lanes))
        for name, tensor in inputs.items():
            tensors[name][...] = tensor
        np.take(self._states, lanes, axis=0, out=tensors[STATE], mode="clip")
        request = {"shapes": shapes, "rows": len(lanes), "wirings": self._wirings, "runs": runs}
        errors = host.call(request, batch_limit_s(self._game, views))
        self._states[lanes] = tensors[STATE]
        failures = [
            (slice(start, stop), Failure(Fault.CRASH, "onnxruntime could not run it", str(errors[model])))
            for model, _, start, stop in runs
            if model in errors
        ]
        return {name: tensors[name] for name in self._contract.outputs}, failures

    def _infer_apart(
        self, inputs: Tensors, views: Records, lanes: Indices
    ) -> tuple[Tensors, list[tuple[slice, Failure]]]:
        """After the host has died or hung: ask each model by itself, so that only the guilty one fails."""
        logits = {
            name: np.zeros((len(lanes), *shape), np.float32) for name, shape in self._contract.outputs.items()
        }
        failures = []
        for model, wiring, start, stop in self._runs:
            rows = slice(start, stop)
            own_inputs = {name: tensor[rows] for name, tensor in inputs.items()}
            try:
                own_logits, failed = self._infer(
                    [Run(model, wiring, 0, stop - start)], own_inputs, views[rows], lanes[rows]
                )
            except HostError as error:
                failures.append((rows, error.failure))
                continue
            failures += [(rows, failure) for _, failure in failed]
            for name, tensor in own_logits.items():
                logits[name][rows] = tensor
        return logits, failures
