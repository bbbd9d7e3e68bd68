"""The way into the arena: prepare bots, then play them."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from matchyard.folders import cache_folder
from matchyard.games.interface import Setup
from matchyard.games.registry import find_game, library_of
from matchyard.wire.attacks import TORCH
from matchyard.wire.bots import BotKind, BotSpec
from matchyard_arena.bots import Bot
from matchyard_arena.cache import BotCache
from matchyard_arena.conversion import Converter
from matchyard_arena.environments import Environments
from matchyard_arena.interpreters import interpreter
from matchyard_arena.languages import installed_languages
from matchyard_arena.loop import MatchLoop
from matchyard_arena.players.builtins import BuiltinPlayer
from matchyard_arena.players.interface import Ledger, Player
from matchyard_arena.players.launching import Sandboxes
from matchyard_arena.players.onnx_contract import contract_of, features_of, wire
from matchyard_arena.players.onnx_policies import OnnxPlayer
from matchyard_arena.players.onnx_sessions import OnnxSessions
from matchyard_arena.players.policy_processes import PolicyProcesses
from matchyard_arena.players.programs import ProgramPlayer
from matchyard_arena.players.python_policies import NetworkPlayer, PythonPlayer
from matchyard_arena.preparation import Fetch, prepare_upload
from matchyard_arena.referee import LoopReferee
from matchyard_arena.resolving import AnyRuntime, resolve_bot
from matchyard_arena.sandbox.client import Sandbox
from matchyard_arena.trials import TRIAL_MATCHES, try_policy
from matchyard_bots.registry import format_builtin, parse_builtin


class Arena:
    """Keep one for the life of a process, used by one thread at a time. It starts nothing until needed."""

    def __init__(
        self,
        *,
        trust_bots: bool = False,
        hidden: Sequence[Path] = (),
        match_key: bytes = b"",
        cache: Path | None = None,
    ) -> None:
        """Bots never read `hidden` folders. A secret `match_key` keeps Python policies from finding seeds."""
        self._cache_folder = cache or cache_folder() / "bots"
        self.cache = BotCache(self._cache_folder)
        self.sandbox = Sandbox(
            trusting=trust_bots, hidden=[*hidden, self._cache_folder], reachable=[self.cache.entries]
        )
        self._hidden, self._match_key = hidden, match_key
        self.sandboxes = Sandboxes(self.sandbox, Sandbox(trusting=True))
        self._onnx_sessions = OnnxSessions(self.sandboxes)
        self._environments = Environments(self.sandboxes)
        self._features: dict[object, int | None] = {}  # Loading a large model again would evict others.
        self._policy_processes = PolicyProcesses(self.sandboxes, self.cache)
        self._converter = Converter(self.cache, self._policy_processes, self._onnx_sessions, self.loop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with ExitStack() as stack:
            for part in (
                self.sandboxes.unconfined,
                self.sandbox,
                self._environments,
                self._onnx_sessions,
                self._policy_processes,
            ):
                stack.callback(part.close)

    def twin(self) -> "partial[Arena]":
        """Makes an arena with the same settings, in this process or another."""
        return partial(
            Arena,
            trust_bots=self.sandbox.trusting,
            hidden=self._hidden,
            match_key=self._match_key,
            cache=self._cache_folder,
        )

    def languages(self) -> list[str]:
        return [*installed_languages(), *interpreter(None).packages & {TORCH}]

    def setup(
        self, game: str, options: Mapping[str, object], seats: int | None = None, folder: Path | None = None
    ) -> Setup:
        """A library's game then runs in the sandbox, among the files of `folder`."""
        if library_of(game) is None:
            return find_game(game).setup(options, seats)
        return self._environments.setup(game, options, seats, folder)

    def prepare(self, spec: BotSpec, setup: Setup, fetch: Fetch, name: str = "") -> Bot:
        """Build a bot, or find its build. `fetch` gives a local copy of an artifact that the cache lacks.

        Raises UnplayableBotError if the upload is at fault, and MachineError if this machine is.
        """
        if spec.upload is None:
            text = format_builtin(*parse_builtin(setup.game.name, spec.builtin or ""))
            return Bot(name or text, BotKind.BUILTIN, builtin=text)
        name = name or spec.upload.filename
        bot = prepare_upload(name, spec.upload, spec.runtime, fetch, self.cache, self.sandbox, spec.python)
        bot = replace(bot, owner=spec.owner, temperature=spec.temperature)
        if bot.network:
            bot = self._converter.converted(bot, setup.with_features(None))
        if bot.kind != BotKind.ONNX_POLICY:
            return bot
        if (key := (setup.game, bot.weights)) not in self._features:
            try:
                description = self._onnx_sessions.describe(str(bot.weights))
            finally:
                self._onnx_sessions.pause()
            version = features_of(setup.game, description)
            wire(setup.with_features(version).game, description)
            self._features[key] = version
        return replace(bot, features=self._features[key])

    def verify(self, bot: Bot, setup: Setup) -> None:
        """Raise UnplayableBotError for a network that ever fails, or a Python policy that fails at once."""
        if bot.kind in (BotKind.ONNX_POLICY, BotKind.PYTHON_POLICY):
            with self.loop(setup, [bot], TRIAL_MATCHES) as loop:
                try_policy(loop, bot)

    def resolve(self, text: str, setup: Setup, runtime: AnyRuntime = None) -> Bot:
        """Prepare and verify a bot as a command line names it."""

        def prepare(spec: BotSpec, fetch: Fetch, name: str) -> Bot:
            bot = self.prepare(spec, setup, fetch, name)
            self.verify(bot, setup)
            return bot

        return resolve_bot(text, runtime, prepare)

    def referee(self, setup: Setup) -> LoopReferee:
        return LoopReferee(setup, self.loop, self.keep)

    def loop(self, setup: Setup, bots: Sequence[Bot], size: int) -> MatchLoop:
        setup = self._environments.adopt(setup)
        return MatchLoop(setup, bots, size, partial(self._make_player, setup), self._match_key)

    def keep(self, bots: Sequence[Bot]) -> None:
        """Keep these bots' files in the cache for a while longer."""
        for bot in bots:
            for path in filter(None, (bot.folder, bot.weights)):
                self.cache.keep(path)

    def _make_player(self, setup: Setup, bot: Bot, ledger: Ledger, lanes: int) -> Player:
        setup = setup.with_features(bot.features)
        match bot.kind:
            case BotKind.BUILTIN:
                return BuiltinPlayer(setup, bot.builtin or "", lanes, ledger)
            case BotKind.ONNX_POLICY:
                return OnnxPlayer(setup, contract_of(setup.game), ledger, self._onnx_sessions, lanes)
            case BotKind.PYTHON_POLICY if bot.network:
                return NetworkPlayer(setup, contract_of(setup.game), ledger, self._policy_processes, lanes)
            case BotKind.PYTHON_POLICY:
                return PythonPlayer(setup, ledger, self._policy_processes)
            case BotKind.PROGRAM | BotKind.PROGRAM_WITH_WEIGHTS:
                return ProgramPlayer(setup, ledger, self.sandboxes)
