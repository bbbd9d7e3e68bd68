"""The way into the arena: prepare bots, then play them."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Final, Self

from matchyard.errors import InvalidInputError, UnplayableBotError
from matchyard.folders import cache_folder
from matchyard.formats.bundles import bundle
from matchyard.games.interface import Setup
from matchyard.wire.bots import Artifact, BotKind, BotSpec
from matchyard_arena.bots import SHELL, Bot
from matchyard_arena.cache import BotCache
from matchyard_arena.languages import installed_languages
from matchyard_arena.loop import MatchLoop
from matchyard_arena.players.builtins import BuiltinPlayer
from matchyard_arena.players.interface import Ledger, Player
from matchyard_arena.players.launching import Sandboxes
from matchyard_arena.players.onnx_contract import check_contract, contract_of
from matchyard_arena.players.onnx_policies import OnnxPlayer
from matchyard_arena.players.onnx_sessions import OnnxSessions
from matchyard_arena.players.programs import ProgramPlayer
from matchyard_arena.players.python_policies import PolicyProcesses, PythonPlayer
from matchyard_arena.preparation import Fetch, prepare_upload
from matchyard_arena.recipes import fill
from matchyard_arena.referee import LoopReferee
from matchyard_arena.sandbox.client import Sandbox
from matchyard_arena.trials import ONNX_TRIAL_TURNS, TRIAL_MATCHES, try_policy
from matchyard_bots.registry import PREFIX as BUILTIN_PREFIX
from matchyard_bots.registry import format_builtin, parse_builtin

COMMAND_PREFIX: Final = "cmd:"


class Arena:
    """Keep one for the life of a process, and use it from one thread at a time. It starts nothing until needed."""

    def __init__(
        self,
        *,
        trust_bots: bool = False,
        hidden: Sequence[Path] = (),
        match_key: bytes = b"",
        cache: Path | None = None,
    ) -> None:
        """Bots never read `hidden` folders. With a secret `match_key`, they cannot guess a seed from a match id."""
        self._cache_folder = cache or cache_folder() / "bots"
        self.cache = BotCache(self._cache_folder)
        self.sandbox = Sandbox(
            trusting=trust_bots, hidden=[*hidden, self._cache_folder], reachable=[self.cache.entries]
        )
        self._hidden, self._match_key = hidden, match_key
        self._sandboxes = Sandboxes(self.sandbox, Sandbox(trusting=True))
        self._onnx_sessions = OnnxSessions(self._sandboxes)
        self._policy_processes = PolicyProcesses(self._sandboxes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with ExitStack() as stack:
            for part in (
                self._sandboxes.unconfined,
                self.sandbox,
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
        return installed_languages()

    def prepare(self, spec: BotSpec, setup: Setup, fetch: Fetch, name: str = "") -> Bot:
        """Build a bot, or find its build. `fetch` gives a local copy of an artifact that the cache lacks.

        Raises UnplayableBotError if the upload is at fault, and MachineError if this machine is.
        """
        if spec.upload is None:
            return _builtin(name, spec.builtin or "", setup)
        bot = prepare_upload(
            name or spec.upload.filename, spec.upload, spec.runtime, fetch, self.cache, self.sandbox
        )
        if bot.kind == BotKind.ONNX_POLICY:
            try:
                check_contract(setup.game, self._onnx_sessions.describe(str(bot.weights)))
            finally:
                self._onnx_sessions.pause()
        return bot

    def verify(self, bot: Bot, setup: Setup) -> None:
        """Raise UnplayableBotError for an ONNX policy that ever fails, or a Python one that fails at once."""
        if turns := {BotKind.ONNX_POLICY: ONNX_TRIAL_TURNS, BotKind.PYTHON_POLICY: 1}.get(bot.kind):
            with self.loop(setup, [bot], TRIAL_MATCHES) as loop:
                try_policy(loop, turns)

    def resolve(self, text: str, setup: Setup, runtime: str | Path | None = None) -> Bot:
        """A bot as a command line names it: a path, `builtin:NAME` or `cmd:COMMAND`.

        With a `runtime`, which is a path or a `cmd:`, `text` is the path of the weights that it plays.
        """
        if text.startswith(BUILTIN_PREFIX):
            return _builtin(text, text, setup)
        if text.startswith(COMMAND_PREFIX):
            return _own_command(text, text)
        if runtime is not None and not Path(text).is_file():
            raise InvalidInputError(f"There is no file of weights at {text}.")
        if str(runtime).startswith(COMMAND_PREFIX):
            return _own_command(text, str(runtime), Path(text).resolve())
        bundles = [bundle(Path(path).expanduser()) for path in (text, runtime) if path is not None]
        upload, *runtimes = artifacts = [one.artifact for one in bundles]
        with tempfile.TemporaryDirectory() as folder:

            def fetch(artifact: Artifact) -> Path:
                Path(folder, artifact.sha256).write_bytes(bundles[artifacts.index(artifact)].content)
                return Path(folder, artifact.sha256)

            try:
                bot = self.prepare(
                    BotSpec(upload=upload, runtime=next(iter(runtimes), None)), setup, fetch, text
                )
                self.verify(bot, setup)
            except UnplayableBotError as error:
                raise UnplayableBotError(f"{text}: {error}", error.log) from error
        return bot

    def referee(self, setup: Setup) -> LoopReferee:
        return LoopReferee(setup, self.loop, self.keep)

    def loop(self, setup: Setup, bots: Sequence[Bot], size: int) -> MatchLoop:
        return MatchLoop(setup, bots, size, partial(self._make_player, setup), self._match_key)

    def keep(self, bots: Sequence[Bot]) -> None:
        """Keep these bots' files in the cache for a while longer."""
        for bot in bots:
            for path in filter(None, (bot.folder, bot.weights)):
                self.cache.keep(path)

    def _make_player(self, setup: Setup, bot: Bot, ledger: Ledger, lanes: int) -> Player:
        match bot.kind:
            case BotKind.BUILTIN:
                return BuiltinPlayer(setup, bot.builtin or "", lanes)
            case BotKind.ONNX_POLICY:
                return OnnxPlayer(setup, contract_of(setup.game), ledger, self._onnx_sessions, lanes)
            case BotKind.PYTHON_POLICY:
                return PythonPlayer(setup, ledger, self._policy_processes)
            case BotKind.PROGRAM | BotKind.PROGRAM_WITH_WEIGHTS:
                return ProgramPlayer(setup, ledger, self._sandboxes)


def _own_command(name: str, text: str, weights: Path | None = None) -> Bot:
    line = text.removeprefix(COMMAND_PREFIX)
    if not line.strip():
        raise InvalidInputError(
            f"{COMMAND_PREFIX} must be followed by a command, as in 'cmd:python3 bot.py'."
        )
    if weights is None:
        return Bot(name, BotKind.PROGRAM, command=(*SHELL, line), confined=False)
    return Bot(
        name,
        BotKind.PROGRAM_WITH_WEIGHTS,
        command=(*SHELL, fill(line, weights=str(weights))),
        weights=weights,
        confined=False,
        variables=(("MATCHYARD_WEIGHTS", str(weights)),),
    )


def _builtin(name: str, text: str, setup: Setup) -> Bot:
    usual_form = format_builtin(*parse_builtin(setup.game.name, text))
    return Bot(name or usual_form, BotKind.BUILTIN, builtin=usual_form)
