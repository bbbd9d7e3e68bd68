"""The warm processes of Python policies. One serves many checkpoints of one owner and runtime.

None sees a seed twice: having played it from one seat, it would know the hidden parts of the map from the
other.
"""

import os
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Final

import orjson
from numpy.lib.format import dtype_to_descr

from matchyard.formats.checkpoints import weights_format
from matchyard.games.interface import Contract, Fault, Setup
from matchyard_arena.bots import Bot
from matchyard_arena.cache import BotCache
from matchyard_arena.conversation import Failure
from matchyard_arena.players.host import Host, HostError
from matchyard_arena.players.launching import Sandboxes
from matchyard_arena.players.onnx_contract import MASK_OF
from matchyard_arena.sandbox.messages import MEBIBYTE
from matchyard_arena.sandbox.scratch import remove

LOAD_LIMIT_S: Final = 60.0
# Starting one can cost more than a job. This many stay warm whatever their size, and more if they are small.
MIN_IDLE_PROCESSES: Final = 5  # A round between two checkpoints takes four, and one more converts networks.
MAX_IDLE_PROCESSES: Final = 24
MAX_IDLE_BYTES: Final = 480 * MEBIBYTE
MAX_SEEDS_PER_PROCESS: Final = 200_000
MAX_CHECKPOINTS_PER_PROCESS: Final = 128
MAX_SHARED_BYTES: Final = 1280 * MEBIBYTE  # Well within a host's limit: past it, a process takes no more.
LOADING_COPIES: Final = 3
MAX_DETAIL_CHARACTERS: Final = 600


@dataclass(frozen=True)
class Checkpoint:
    """A policy as one game needs it loaded."""

    runtime: Bot = field(hash=False)  # The same for all that may share a process
    weights: Path | None
    request: bytes
    size: int


def shapes_of(contract: Contract) -> dict[str, tuple[int, ...]]:
    """What a network's process shares with us: the inputs, a mask for each output, and the outputs."""
    masks = {MASK_OF + name: shape for name, shape in contract.outputs.items()}
    return {**contract.inputs, **masks, **contract.outputs}


def runtime_of(bot: Bot) -> Bot:
    return replace(bot, name="", log="", weights=None, temperature=None)


def checkpoint_of(bot: Bot, setup: Setup) -> Checkpoint:
    game = setup.game
    request: dict[str, Any]
    if bot.network and bot.weights and game.contract:
        shapes, outputs = shapes_of(game.contract), list(game.contract.outputs)
        request = {"shapes": shapes, "outputs": outputs, "format": weights_format(bot.weights)}
    else:
        request = {
            "view_dtype": repr(dtype_to_descr(game.view_dtype)),
            "action_dtype": repr(dtype_to_descr(game.action_dtype)),
            "context": {
                "game": game.name,
                "options": setup.options.model_dump(mode="json"),
                "seats": setup.seats,
                "temperature": game.default_temperature if bot.temperature is None else bot.temperature,
            },
        }
    return Checkpoint(runtime_of(bot), bot.weights, orjson.dumps(request), bot.batched_weights_bytes)


class PolicyProcess:
    def __init__(self, sandboxes: Sandboxes, cache: BotCache, runtime: Bot) -> None:
        self.runtime = runtime
        self.seeds: set[int] = set()
        self.lanes: dict[Checkpoint, int] = {}  # How many each is playing now; the least recently used first
        self.failure: Failure | None = None  # Once it has one, it is closed.
        self.shared = False  # Whether it has held more than one checkpoint
        self.private = False  # Whether it must not
        self._numbers: dict[Checkpoint, int] = {}
        self._counter = count()
        self._dropped: list[int] = []
        with ExitStack() as cleanup:
            # What a process may read is fixed when it starts, so later weights are put in this folder.
            self._lent = Path(tempfile.mkdtemp(".lent", dir=cache.entries))
            cleanup.callback(remove, self._lent)
            self._lent.chmod(0o755)
            self.host = Host(sandboxes, replace(runtime, readable=(*runtime.readable, self._lent)))
            cleanup.callback(self.host.close)
            self._cleanup = cleanup.pop_all()

    @property
    def busy(self) -> bool:
        return any(self.lanes.values())

    def is_usable(self) -> bool:
        try:
            os.utime(self._lent)  # The cache evicts what seems unused.
        except FileNotFoundError:
            return False
        return self.host.is_alive()

    def has_room(self, checkpoint: Checkpoint) -> bool:
        needed = self.host.resident_bytes() + LOADING_COPIES * checkpoint.size
        return not self.private and needed <= MAX_SHARED_BYTES

    def load(self, checkpoint: Checkpoint) -> Failure | None:
        """If the checkpoint only raises, the process carries on without it."""
        idle = [other for other, lanes in self.lanes.items() if not lanes]
        for other in idle[: max(0, len(self.lanes) + 1 - MAX_CHECKPOINTS_PER_PROCESS)]:
            self.drop(other)
        number = self._numbers[checkpoint] = next(self._counter)
        self.lanes[checkpoint], self.shared = 0, number > 0
        self.host.take_log()  # What others have printed
        request = orjson.loads(checkpoint.request) | {"weights": self._lend(checkpoint, number)}
        failure = _failure_in(self._exchange(checkpoint, request, LOAD_LIMIT_S), self.host) or self.failure
        if failure:
            self.drop(checkpoint)
        return failure

    def call(self, checkpoint: Checkpoint, request: dict[str, Any], limit_s: float) -> dict[str, Any]:
        """Look at `failure` afterwards."""
        answer = self._exchange(checkpoint, request, limit_s)
        if failure := _failure_in(answer, self.host):
            self.fail(failure)
        return answer

    def drop(self, checkpoint: Checkpoint) -> None:
        del self.lanes[checkpoint]
        self._dropped.append(number := self._numbers.pop(checkpoint))
        remove(self._lent / str(number))

    def fail(self, failure: Failure) -> None:
        self.failure = failure
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def _exchange(self, checkpoint: Checkpoint, request: dict[str, Any], limit_s: float) -> dict[str, Any]:
        dropped, self._dropped = self._dropped, []
        try:
            return self.host.call(
                request | {"checkpoint": self._numbers[checkpoint], "drop": dropped}, limit_s
            )
        except HostError as error:
            self.fail(error.failure)
            return {}

    def _lend(self, checkpoint: Checkpoint, number: int) -> str | None:
        if (weights := checkpoint.weights) is None:
            return None
        folder = self._lent / str(number)
        # A normaliser may lie beside the file.
        shutil.copytree(weights.parent, folder, symlinks=True, copy_function=_link_or_copy)
        return str(folder / weights.name)


class PolicyProcesses:
    """Keeps processes warm between jobs, since every round has a fresh seed."""

    def __init__(self, sandboxes: Sandboxes, cache: BotCache) -> None:
        self._sandboxes, self._cache = sandboxes, cache
        self._processes: list[PolicyProcess] = []  # The most recently released last
        # What has failed in a shared process, where another checkpoint may have been the cause
        self._private: set[Checkpoint | Bot] = set()

    def take(self, checkpoint: Checkpoint, seed: int | None) -> PolicyProcess | Failure:
        """A process that holds the checkpoint and has not seen the seed, or why it does not load."""
        private = bool(self._private) and not self._private.isdisjoint((checkpoint, checkpoint.runtime))
        able = [
            process
            for process in self._processes
            if seed not in process.seeds
            and len(process.seeds) < MAX_SEEDS_PER_PROCESS
            and process.failure is None
            and not (private and process.shared)
        ]
        holding = (process for process in able if checkpoint in process.lanes)
        process = next((one for one in holding if one.lanes[checkpoint] or one.is_usable()), None)
        if process is None:
            loaded = self._load(checkpoint, [] if private else able)
            if isinstance(loaded, Failure):
                return loaded
            process = loaded
        process.private |= private
        process.lanes[checkpoint] = process.lanes.pop(checkpoint) + 1
        if seed is not None:
            process.seeds.add(seed)
        return process

    def release(self, process: PolicyProcess, checkpoint: Checkpoint) -> None:
        process.lanes[checkpoint] -= 1
        if not process.lanes[checkpoint]:
            if process.failure and process.shared:
                self._private.add(checkpoint)
            self._rest(process)

    def close(self) -> None:
        while self._processes:
            self._processes.pop().close()

    def _load(self, checkpoint: Checkpoint, able: list[PolicyProcess]) -> PolicyProcess | Failure:
        kin = (process for process in able if process.runtime == checkpoint.runtime)
        warm = next((one for one in kin if one.is_usable() and one.has_room(checkpoint)), None)
        if warm:
            if (failure := warm.load(checkpoint)) is None:
                return warm
            self._rest(warm)
            if failure.fault == Fault.INVALID:  # Our own loader's verdict on the file
                return failure
        process = PolicyProcess(self._sandboxes, self._cache, checkpoint.runtime)
        self._processes.append(process)
        if failure := process.load(checkpoint):
            if warm:
                process.fail(failure)
            self._rest(process)
            return failure
        if warm and not process.runtime.network:  # As when its own C extension cannot be imported twice
            self._private.add(checkpoint.runtime)
        return process

    def _rest(self, process: PolicyProcess) -> None:
        if process.busy:
            return
        self._processes.remove(process)
        if process.failure is None:
            process.host.pause()
            self._processes.append(process)
        held_bytes = 0
        for newer, idle in enumerate([other for other in reversed(self._processes) if not other.busy]):
            held_bytes += idle.host.resident_bytes()
            worn = len(idle.seeds) >= MAX_SEEDS_PER_PROCESS
            if worn or newer >= (MIN_IDLE_PROCESSES if held_bytes > MAX_IDLE_BYTES else MAX_IDLE_PROCESSES):
                self._processes.remove(idle)
                idle.close()


def _failure_in(answer: dict[str, Any], host: Host) -> Failure | None:
    if "invalid" in answer:
        return Failure(Fault.INVALID, str(answer["invalid"])[:MAX_DETAIL_CHARACTERS], host.log())
    if "raised" in answer:
        return Failure(Fault.CRASH, f"raised {answer['raised']}"[:MAX_DETAIL_CHARACTERS], host.log())
    return None


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # They lie on different disks.
        shutil.copy(source, target)
