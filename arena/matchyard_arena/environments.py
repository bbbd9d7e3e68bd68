"""Runs libraries' games in sandboxed hosts, so that one which crashes or hangs takes nothing with it."""

import copy
import dataclasses
import signal
import sys
from collections.abc import Mapping
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final

import orjson

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.games.interface import Matches, Setup
from matchyard.games.libraries.environment import LIBRARIES, Layout, Source
from matchyard.games.libraries.episodes import Episodes
from matchyard.games.libraries.game import LibraryGame, LibraryOptions
from matchyard.games.libraries.survey import Survey
from matchyard.wire.bots import BotKind
from matchyard_arena.bots import Bot
from matchyard_arena.languages import python_toolchain
from matchyard_arena.players.host import Host, HostError
from matchyard_arena.players.launching import Sandboxes
from matchyard_arena.sandbox.messages import Ending

STEP_LIMIT_S = 20.0  # For one call into the environment
SLOW_LIMIT_S: Final = 60.0  # For importing it, and for one tree search
REQUEST_LIMIT_S: Final = 900.0  # For a whole batch, should the environment have disarmed its host's alarm
MAX_IDLE_HOSTS: Final = 3
REMEMBERED_SURVEYS: Final = 256


class HostedGame(LibraryGame):
    """`folder` holds the game's own files, if it has any."""

    def __init__(self, name: str, folder: Path | None, environments: "Environments") -> None:
        super().__init__(name)
        self.folder, self.environments = folder, environments
        if self.is_file:
            place = Path(name.partition(":")[2])  # Within the folder
            target = place.name if place.is_absolute() else str(place)
            self.source = dataclasses.replace(self.source, target=target)

    def matches(self, options: LibraryOptions, seats: int, size: int) -> Matches:
        return self.matches_of(_HostedEpisodes(self, size))

    def examine(self, source: Source) -> tuple[Source, Survey]:
        found = _memo(_key(source, self.folder))
        if not found:
            host = self.environments.take(source, self.folder)
            try:
                fields = host.call("survey")
            except BaseException:
                host.close()
                raise
            seats, shape, actions = fields.pop("layout")
            survey = Survey(Layout(seats, None if shape is None else tuple(shape), actions), **fields)
            settled = dataclasses.replace(source, parameters=host.parameters, seats=None)
            host.key = _key(settled, self.folder)
            self.environments.release(host)
            found.append((settled, survey))
        return found[0]


class Environments:
    """Keeps the hosts of the last few games warm."""

    def __init__(self, sandboxes: Sandboxes) -> None:
        self._sandboxes = sandboxes
        self._idle: list[_EnvironmentHost] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # A setup that is sent to another process finds its hosts there, by `adopt`.

    def setup(
        self, name: str, options: Mapping[str, object], seats: int | None, folder: Path | None
    ) -> Setup:
        return HostedGame(name, folder, self).setup(options, seats)

    def adopt(self, setup: Setup) -> Setup:
        """The same setup, on these hosts if it was on others or has come from another process."""
        if not isinstance(setup.game, HostedGame) or setup.game.environments is self:
            return setup
        game = copy.copy(setup.game)
        game.environments = self
        return dataclasses.replace(setup, game=game)

    def take(self, source: Source, folder: Path | None) -> "_EnvironmentHost":
        key = _key(source, folder)
        for host in [host for host in self._idle if host.key == key]:
            self._idle.remove(host)
            if host.process.is_alive():
                return host
            host.close()
        return _EnvironmentHost(self._sandboxes, source, folder)

    def release(self, host: "_EnvironmentHost") -> None:
        host.process.pause()
        self._idle.append(host)
        if len(self._idle) > MAX_IDLE_HOSTS:
            self._idle.pop(0).close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


class _EnvironmentHost:
    def __init__(self, sandboxes: Sandboxes, source: Source, folder: Path | None) -> None:
        self.key, self.failed = _key(source, folder), False
        tools, roots = python_toolchain(), _import_roots(source)
        variables = tools.environment | {"SDL_VIDEODRIVER": "dummy", "PYTHONHASHSEED": "0"}
        variables["PYTHONPATH"] = ":".join(filter(None, [*map(str, roots), variables.get("PYTHONPATH")]))
        bot = Bot(
            source.target,
            BotKind.PROGRAM,
            folder=folder,
            command=(sys.executable, "-P", "-m", "matchyard_arena.hosts.environment_host"),
            readable=(*tools.readable, *roots, *filter(None, [folder])),
            variables=tuple(variables.items()),
        )
        self.process = Host(sandboxes, bot)
        self.parameters = self.call("open", dataclasses.asdict(source), limit_s=SLOW_LIMIT_S)

    def call(self, name: str, *arguments: object, limit_s: float | None = None) -> Any:
        """After an error the host is closed, since the environment may be in any state."""
        limit_s, self.failed = limit_s or STEP_LIMIT_S, True
        try:
            answer = self.process.call(
                {"call": name, "arguments": arguments, "limit_s": limit_s}, REQUEST_LIMIT_S
            )
        except HostError as error:
            hung = error.failure.detail == str(Ending(-signal.SIGALRM, None))
            what = f"hangs: one call took over {limit_s:g} s" if hung else f"crashed: it {error}"
            raise RefereeError(f"The environment {what}.", error.failure.log) from error
        if "result" in answer:
            self.failed = False
            return answer["result"]
        self.close()
        if "invalid" in answer:
            raise InvalidInputError(answer["invalid"])
        raise RefereeError(answer["failed"], answer["log"])

    def close(self) -> None:
        self.process.close()


class _HostedEpisodes(Episodes):
    def __init__(self, game: HostedGame, size: int) -> None:
        self._environments, self._open = game.environments, True
        self._host = self._environments.take(game.source, game.folder)
        super().__init__(game.survey.layout, size, self._host.process.shared)
        self._host.call("batch", size, game.survey.reseeds)

    def begin(self, count: int, opening_moves: int) -> None:
        self._host.call("begin", count, opening_moves)

    def advance(self, count: int) -> None:
        self._host.call("advance", count)

    def search(self, count: int, simulations: int) -> None:
        self._host.call("search", count, simulations, limit_s=SLOW_LIMIT_S)

    def film(self) -> None:
        self._host.call("film")

    def render(self, slot: int) -> dict[str, str]:
        return dict(self._host.call("render", slot))

    def action_name(self, slot: int, seat: int, action: int) -> str:
        return str(self._host.call("action_name", slot, seat, action))

    def close(self) -> None:
        if self._open and not self._host.failed:
            self._open = False
            self._environments.release(self._host)


def _import_roots(source: Source) -> list[Path]:
    """Where a module lies that is outside Matchyard's environment, as after `pip install -e`."""
    package = source.target.partition(".")[0]
    is_module = LIBRARIES[source.library].imports and not source.target.endswith(".py")
    if not (is_module and package.isidentifier() and (spec := find_spec(package))):
        return []
    places = [Path(place) for place in spec.submodule_search_locations or filter(None, [spec.origin])]
    prefixes = (sys.prefix, sys.base_prefix)
    return [one.parent for one in places if one.is_absolute() and not any(map(one.is_relative_to, prefixes))]


def _key(source: Source, folder: Path | None) -> bytes:
    return orjson.dumps([source, folder], default=str, option=orjson.OPT_SORT_KEYS)


@lru_cache(REMEMBERED_SURVEYS)
def _memo(key: bytes) -> list[tuple[Source, Survey]]:
    """A survey is seeded, so this process makes each once. The list is empty until then."""
    return []
