"""The warm ONNX host of a worker, and which models it holds."""

import sys
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, NamedTuple

from matchyard.errors import UnplayableBotError
from matchyard.games.interface import Tensors
from matchyard.wire.bots import BotKind
from matchyard_arena.bots import Bot
from matchyard_arena.hosts.channel import tensors_in
from matchyard_arena.languages import python_toolchain
from matchyard_arena.players.host import Host, HostError
from matchyard_arena.players.launching import Sandboxes
from matchyard_arena.players.onnx_contract import Wiring

MAX_SESSIONS: Final = 128
MAX_SESSION_BYTES: Final = 256 * 1024 * 1024  # Of their files. A large one's session takes little more.
LOAD_LIMIT_S: Final = 60.0


@dataclass(frozen=True)
class _Session:
    description: dict[str, Any]
    size: int


class Run(NamedTuple):
    """The rows of a batch that one model plays."""

    model: str
    wiring: int
    start: int
    stop: int


@dataclass(frozen=True)
class Batch:
    """What the host runs in a step. It seldom changes from one step to the next."""

    runs: list[Run]
    wirings: list[Wiring]
    shapes: Mapping[str, tuple[int, ...]]
    rows: int


class OnnxSessions:
    def __init__(self, sandboxes: Sandboxes) -> None:
        self._sandboxes = sandboxes
        self._host: Host | None = None
        self._sessions: OrderedDict[str, _Session] = OrderedDict()  # The least recently used first
        self._batch: Batch | None = None  # The one that the shared memory is laid out for
        self._tensors = Tensors()
        self._request: dict[str, Any] = {}  # Empty once the host knows the batch

    def host(self) -> Host:
        if self._host is None or not self._host.is_alive():
            self.close()
            tools = python_toolchain()
            command = (sys.executable, "-P", "-m", "matchyard_arena.hosts.onnx_host")
            variables = tuple(tools.environment.items())
            bot = Bot(
                "ONNX", BotKind.ONNX_POLICY, command=command, readable=tools.readable, variables=variables
            )
            self._host = Host(self._sandboxes, bot)
        return self._host

    def load(self, models: list[str]) -> Host:
        """The host, holding all these files at once. Raises UnplayableBotError if one does not load."""
        host = self.host()
        for model in models:
            if model in self._sessions:
                self._sessions.move_to_end(model)
            else:
                self._load(host, model, needed=set(models))
        return host

    def lay_out(self, batch: Batch) -> Tensors:
        """Its inputs and outputs, in shared memory. They last for as long as only `run` is called."""
        if batch is not self._batch:
            host = self.load([run.model for run in batch.runs])
            self._batch, self._request = batch, vars(batch)
            self._tensors = tensors_in(host.shared, batch.shapes, batch.rows)
        return self._tensors

    def run(self, limit_s: float) -> dict[str, Any]:
        """Run the batch that was laid out last. Returns the error of each model that failed."""
        assert self._host
        request, self._request = self._request, {}
        try:
            return self._host.call(request, limit_s)
        except BaseException:
            self.close()
            raise

    def describe(self, model: str) -> dict[str, Any]:
        try:
            self.load([model])
        except UnplayableBotError:
            if self._host is None or self._host.is_alive():
                raise
            self.load([model])  # In a new host, where other models cannot be the cause of a crash.
        return self._sessions[model].description

    def pause(self) -> None:
        if self._host:
            self._host.pause()

    def close(self) -> None:
        self._sessions.clear()
        self._batch, self._tensors = None, {}
        if self._host:
            host, self._host = self._host, None
            host.close()

    def _load(self, host: Host, model: str, needed: set[str]) -> None:
        self._batch = None
        with Path(model).open("rb") as file:
            size = file.readinto(host.shared)
        held_bytes, dropped = size + sum(session.size for session in self._sessions.values()), []
        for name in [name for name in self._sessions if name not in needed]:
            if len(self._sessions) >= MAX_SESSIONS or held_bytes > MAX_SESSION_BYTES:
                held_bytes -= self._sessions.pop(name).size
                dropped.append(name)
        try:
            answer = host.call({"load": model, "size": size, "drop": dropped}, LOAD_LIMIT_S)
        except HostError as error:
            raise UnplayableBotError(f"Loading this ONNX file failed: {error}.", error.failure.log) from error
        if "error" in answer:
            raise UnplayableBotError(
                "onnxruntime cannot load this file. It must be one whole ONNX model, weights included.",
                str(answer["error"]),
            )
        self._sessions[model] = _Session(answer, size)
