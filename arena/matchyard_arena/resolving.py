"""Reads bots as a command line names them: a path, `builtin:NAME` or `cmd:COMMAND`."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, UnplayableBotError
from matchyard.formats.bundles import bundle
from matchyard.wire.bots import Artifact, BotKind, BotSpec
from matchyard_arena.bots import SHELL, WEIGHTS_VARIABLE, Bot
from matchyard_arena.preparation import Fetch
from matchyard_arena.recipes import fill, is_program
from matchyard_bots.registry import PREFIX as BUILTIN_PREFIX

COMMAND_PREFIX: Final = "cmd:"


def resolve_bots(
    resolve: Callable[[str, str | None], Bot], texts: Sequence[str], runtime: str | None = None
) -> list[Bot]:
    """A runtime plays each file among `texts` that is not a program itself."""
    weights = {text for text in texts if runtime and _is_file(text) and not is_program(Path(text))}
    if runtime and not weights:
        raise InvalidInputError("--runtime plays files of weights, and none of these bots is one.")
    bots = {text: resolve(text, runtime if text in weights else None) for text in dict.fromkeys(texts)}
    return [bots[text] for text in texts]


def resolve_bot(text: str, runtime: str | Path | None, prepare: Callable[[BotSpec, Fetch, str], Bot]) -> Bot:
    """With a `runtime`, which is a path or a `cmd:`, `text` is the path of the weights that it plays."""
    if text.startswith(COMMAND_PREFIX):
        return _own_command(text, text)
    if runtime is not None and not _is_file(text):
        raise InvalidInputError(f"There is no file of weights at {text}.")
    if str(runtime).startswith(COMMAND_PREFIX):
        return _own_command(text, str(runtime), Path(text).resolve())
    contents: dict[Artifact, bytes] = {}

    def bundled(path: str | Path) -> Artifact:
        made = bundle(Path(path))
        contents[artifact := made.artifact] = made.content
        return artifact

    if text.startswith(BUILTIN_PREFIX):
        spec = BotSpec(builtin=text)
    else:
        spec = BotSpec(upload=bundled(text), runtime=None if runtime is None else bundled(runtime))
    with tempfile.TemporaryDirectory() as folder:

        def fetch(artifact: Artifact) -> Path:
            path = Path(folder, artifact.sha256)
            path.write_bytes(contents[artifact])
            return path

        try:
            return prepare(spec, fetch, text)
        except UnplayableBotError as error:
            raise UnplayableBotError(f"{text}: {error}", error.log) from error


def _is_file(text: str) -> bool:
    return not text.startswith((COMMAND_PREFIX, BUILTIN_PREFIX)) and Path(text).is_file()


def _own_command(name: str, text: str, weights: Path | None = None) -> Bot:
    line = text.removeprefix(COMMAND_PREFIX)
    if not line.strip():
        raise InvalidInputError(f"{COMMAND_PREFIX} needs a command, as in 'cmd:python3 bot.py'.")
    if weights is None:
        return Bot(name, BotKind.PROGRAM, command=(*SHELL, line), confined=False)
    return Bot(
        name,
        BotKind.PROGRAM_WITH_WEIGHTS,
        command=(*SHELL, fill(line, weights=str(weights))),
        weights=weights,
        confined=False,
        variables=((WEIGHTS_VARIABLE, str(weights)),),
    )
