"""Python policies. Each has processes of its own, none of which sees a seed twice.

A process that had played a seed from one seat would know the hidden parts of the map from the other.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.lib.format import dtype_to_descr

from matchyard.games.interface import Fault, Indices, Records, Setup
from matchyard_arena.bots import Bot
from matchyard_arena.conversation import Failure
from matchyard_arena.hosts.channel import records_in
from matchyard_arena.players.host import Host, HostError
from matchyard_arena.players.interface import Ledger, Player, batch_limit_s
from matchyard_arena.players.launching import Sandboxes

LOAD_LIMIT_S: Final = 60.0
# Starting one can cost more than a job. This many stay warm whatever their size, and more if they are small.
MIN_IDLE_PROCESSES: Final = 4
MAX_IDLE_PROCESSES: Final = 24
MAX_IDLE_BYTES: Final = 480 * 1024 * 1024
MAX_SEEDS_PER_PROCESS: Final = 200_000
MAX_DETAIL_CHARACTERS: Final = 400


class PolicyProcess:
    def __init__(self, sandboxes: Sandboxes, bot: Bot, setup: Setup) -> None:
        self.bot, self.setup = bot, setup
        self.seeds: set[int] = set()
        self.lanes = 0  # How many it is playing now
        self.failure: Failure | None = None  # Once it has one, it is closed.
        self.host = Host(sandboxes, bot)
        game = setup.game
        request = {
            "view_dtype": repr(dtype_to_descr(game.view_dtype)),
            "action_dtype": repr(dtype_to_descr(game.action_dtype)),
            "context": {
                "game": game.name,
                "options": setup.options.model_dump(mode="json"),
                "seats": setup.seats,
            },
        }
        self._call(request, LOAD_LIMIT_S)

    def can_play(self, bot: Bot, setup: Setup, seed: int) -> bool:
        fresh = seed not in self.seeds and len(self.seeds) < MAX_SEEDS_PER_PROCESS
        return fresh and (self.bot, self.setup) == (bot, setup) and self.failure is None

    def act(self, views: Records) -> Records | None:
        """The actions, or None if it has failed."""
        game = self.setup.game
        if self.failure is None:
            shared_views, actions = records_in(
                self.host.shared, game.view_dtype, game.action_dtype, len(views)
            )
            shared_views[:] = views
            self._call({"rows": len(views)}, batch_limit_s(game, views))
        return None if self.failure else actions

    def _call(self, request: dict[str, Any], limit_s: float) -> None:
        try:
            answer = self.host.call(request, limit_s)
        except HostError as error:
            self.failure = error.failure
            return
        if answer:
            fault = Fault.INVALID if "invalid" in answer else Fault.CRASH
            detail = str(answer.get("invalid") or f"raised {answer.get('raised')}")
            self.failure = Failure(fault, detail[:MAX_DETAIL_CHARACTERS], self.host.log())
            self.host.close()


class PolicyProcesses:
    """Keeps processes warm between jobs, since every round has a fresh seed."""

    def __init__(self, sandboxes: Sandboxes) -> None:
        self._sandboxes = sandboxes
        self._processes: list[PolicyProcess] = []  # The most recently released last

    def take(self, bot: Bot, setup: Setup, seed: int) -> PolicyProcess:
        able = (process for process in self._processes if process.can_play(bot, setup, seed))
        process = next((process for process in able if process.lanes or process.host.is_alive()), None)
        if process is None:
            process = PolicyProcess(self._sandboxes, bot, setup)
            self._processes.append(process)
        process.seeds.add(seed)
        process.lanes += 1
        return process

    def release(self, process: PolicyProcess) -> None:
        process.lanes -= 1
        if process.lanes:
            return
        self._processes.remove(process)
        if process.failure is None:
            process.host.pause()
            self._processes.append(process)
        held_bytes = 0
        for newer, idle in enumerate([other for other in reversed(self._processes) if not other.lanes]):
            held_bytes += idle.host.resident_bytes()
            if newer >= (MIN_IDLE_PROCESSES if held_bytes > MAX_IDLE_BYTES else MAX_IDLE_PROCESSES):
                self._processes.remove(idle)
                idle.host.close()

    def close(self) -> None:
        while self._processes:
            self._processes.pop().host.close()


class PythonPlayer(Player):
    def __init__(self, setup: Setup, ledger: Ledger, processes: PolicyProcesses) -> None:
        self._setup, self._ledger, self._processes = setup, ledger, processes
        self._by_lane: dict[int, PolicyProcess] = {}
        self._batches: list[tuple[PolicyProcess, slice]] = []

    def begin(self, lanes: Indices, bots: Sequence[Bot], seeds: Indices) -> None:
        for lane, bot, seed in zip(lanes.tolist(), bots, seeds.tolist(), strict=True):
            self._by_lane[lane] = self._processes.take(bot, self._setup, seed)

    def arrange(self, lanes: Indices) -> Indices:
        by_process = defaultdict(list)
        for lane in lanes.tolist():
            by_process[self._by_lane[lane]].append(lane)
        self._batches, arranged = [], list[int]()
        for process, own_lanes in by_process.items():
            self._batches.append((process, slice(len(arranged), len(arranged) + len(own_lanes))))
            arranged += own_lanes
        return np.array(arranged, np.int64)

    def act(self, views: Records, lanes: Indices) -> Records:
        actions = np.zeros(len(views), self._setup.game.action_dtype)
        for process, rows in self._batches:
            if (own_actions := process.act(views[rows])) is not None:
                actions[rows] = own_actions
            elif process.failure:
                self._ledger.fail(lanes[rows].tolist(), views[rows], process.failure)
        return actions

    def end(self, lanes: Indices) -> None:
        for lane in lanes.tolist():
            self._processes.release(self._by_lane.pop(lane))

    def close(self) -> None:
        self.end(np.array(list(self._by_lane), np.int64))
