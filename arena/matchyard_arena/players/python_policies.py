"""Python policies, and the torch networks that could not be converted to ONNX."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from matchyard.games.draws import perturbed
from matchyard.games.interface import Contract, Fault, Features, Indices, Records, Setup, Tensors
from matchyard_arena.bots import Bot
from matchyard_arena.conversation import Failure
from matchyard_arena.hosts.channel import records_in, tensors_in
from matchyard_arena.players.interface import Ledger, Player, batch_limit_s
from matchyard_arena.players.onnx_contract import MASK_OF
from matchyard_arena.players.policy_processes import (
    Checkpoint,
    PolicyProcess,
    PolicyProcesses,
    checkpoint_of,
    shapes_of,
)
from matchyard_arena.players.stderr import MAX_MATCH_STDERR_BYTES

Seat: TypeAlias = tuple[PolicyProcess | Failure, Checkpoint]


class PythonPlayer(Player):
    def __init__(self, setup: Setup, ledger: Ledger, processes: PolicyProcesses) -> None:
        self._setup, self._ledger, self._processes = setup, ledger, processes
        self._checkpoints: dict[int, Checkpoint] = {}  # By a bot's identity
        self._by_lane: dict[int, Seat] = {}
        self._batches: list[tuple[Seat, slice]] = []

    def begin(self, lanes: Indices, bots: Sequence[Bot], seeds: Indices) -> None:
        unloadable: dict[Checkpoint, Failure] = {}
        for lane, bot, seed in zip(lanes.tolist(), bots, seeds.tolist(), strict=True):
            if id(bot) not in self._checkpoints:
                self._checkpoints[id(bot)] = checkpoint_of(bot, self._setup)
            checkpoint = self._checkpoints[id(bot)]
            process = unloadable.get(checkpoint) or self._processes.take(checkpoint, seed)
            if isinstance(process, Failure):
                unloadable[checkpoint] = process
            self._by_lane[lane] = process, checkpoint

    def arrange(self, lanes: Indices) -> Indices:
        by_seat = defaultdict(list)
        for lane in lanes.tolist():
            by_seat[self._by_lane[lane]].append(lane)
        self._batches, arranged = [], list[int]()
        for seat, own_lanes in by_seat.items():
            self._batches.append((seat, slice(len(arranged), len(arranged) + len(own_lanes))))
            arranged += own_lanes
        return np.array(arranged, np.int64)

    def act(self, views: Records, lanes: Indices) -> Records:
        game = self._setup.game
        actions = np.zeros(len(views), game.action_dtype)
        for process, checkpoint, rows in self._ready(views, lanes):
            own = views[rows]
            shared_views, answers = records_in(
                process.host.shared, game.view_dtype, game.action_dtype, len(own)
            )
            shared_views[:] = own
            process.call(checkpoint, {"rows": len(own)}, batch_limit_s(game, own))
            if process.failure is None:
                actions[rows] = answers
        return actions

    def end(self, lanes: Indices) -> None:
        for lane in lanes.tolist():
            process, checkpoint = self._by_lane.pop(lane)
            if isinstance(process, PolicyProcess):
                self._processes.release(process, checkpoint)

    def close(self) -> None:
        self.end(np.array(list(self._by_lane), np.int64))

    def _ready(self, views: Records, lanes: Indices) -> Iterator[tuple[PolicyProcess, Checkpoint, slice]]:
        """The batches that can be asked. The failure of each, before or while it is asked, is noted."""
        for (process, checkpoint), rows in self._batches:
            if isinstance(process, Failure):
                self._ledger.fail(lanes[rows].tolist(), views[rows], process)
                continue
            if process.failure is None:
                records = self._ledger.records
                recorded = (
                    [lane for lane in lanes[rows].tolist() if lane // self._ledger.seats in records]
                    if records
                    else []
                )
                if recorded:
                    process.host.take_log()
                yield process, checkpoint, rows
                if recorded and process.failure is None:
                    self._note_printed(process.host.take_log(), recorded, rows.stop - rows.start)
            if process.failure:
                self._ledger.fail(lanes[rows].tolist(), views[rows], process.failure)
                if process.shared:
                    self._ledger.doubtful.update((lanes[rows] // self._ledger.seats).tolist())

    def _note_printed(self, printed: str, lanes: list[int], asked: int) -> None:
        if printed and asked > 1:
            printed = f"[in a call for {asked} matches]\n{printed}"
        for lane in lanes:
            slot, seat = divmod(lane, self._ledger.seats)
            turns = self._ledger.records[slot].seats[seat].stderr
            turns.append(printed if printed and sum(map(len, turns)) < MAX_MATCH_STDERR_BYTES else "")


class NetworkPlayer(PythonPlayer):
    """The features and the choice of actions are ours, as for ONNX. The process does the forward pass."""

    def __init__(
        self, setup: Setup, contract: Contract, ledger: Ledger, processes: PolicyProcesses, lanes: int
    ) -> None:
        super().__init__(setup, ledger, processes)
        self._contract, self._features = contract, setup.features(lanes)
        self._temperatures = np.zeros(lanes)

    def begin(self, lanes: Indices, bots: Sequence[Bot], seeds: Indices) -> None:
        super().begin(lanes, bots, seeds)
        default = self._setup.game.default_temperature
        self._temperatures[lanes] = [default if bot.temperature is None else bot.temperature for bot in bots]

    def act(self, views: Records, lanes: Indices) -> Records:
        inputs = network_inputs(self._features, views, lanes)
        logits = {
            name: np.zeros((len(lanes), *shape), np.float32) for name, shape in self._contract.outputs.items()
        }
        for process, checkpoint, rows in self._ready(views, lanes):
            own = {name: tensor[rows] for name, tensor in inputs.items()}
            answers = run_network(
                process, checkpoint, self._contract, own, batch_limit_s(self._setup.game, views[rows])
            )
            if process.failure is None:
                for name, tensor in answers.items():
                    logits[name][rows] = tensor
        for tensor in logits.values():
            for row in np.flatnonzero(np.isnan(tensor).reshape(len(lanes), -1).any(axis=1)).tolist():
                self._ledger.fail(
                    [lanes[row]], views[row : row + 1], Failure(Fault.INVALID, "its output holds NaN")
                )
                tensor[row] = 0
        actions = self._features.best_actions(
            views, lanes, perturbed(logits, views, self._temperatures[lanes])
        )
        if self._ledger.failures:
            actions[[lane in self._ledger.failures for lane in lanes.tolist()]] = np.zeros(1, actions.dtype)
        return actions


def network_inputs(features: Features, views: Records, lanes: Indices) -> Tensors:
    inputs = features.encode(views, lanes)
    return inputs | {MASK_OF + name: mask for name, mask in features.masks(views, lanes).items()}


def run_network(
    process: PolicyProcess, checkpoint: Checkpoint, contract: Contract, inputs: Tensors, limit_s: float
) -> Tensors:
    """Both the inputs and the logits stay in shared memory, until the next call."""
    rows = len(next(iter(inputs.values())))
    tensors = tensors_in(process.host.shared, shapes_of(contract), rows)
    for name, tensor in inputs.items():
        tensors[name][...] = tensor
    process.call(checkpoint, {"rows": rows}, limit_s)
    return {name: tensors[name] for name in contract.outputs}
