"""Reads bots as a command line names them: a path, `builtin:NAME` or `cmd:COMMAND`."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final, NamedTuple, TypeAlias

from matchyard.errors import InvalidInputError, UnplayableBotError
from matchyard.formats.bundles import Bundle, bundle, bundle_weights
from matchyard.wire.bots import Artifact, BotKind, BotSpec
from matchyard_arena.bots import SHELL, WEIGHTS_VARIABLE, Bot
from matchyard_arena.preparation import Fetch
from matchyard_arena.recipes import fill
from matchyard_arena.weights import is_program
from matchyard_bots.registry import PREFIX as BUILTIN_PREFIX

COMMAND_PREFIX: Final = "cmd:"
WEIGHTS_PREFIX: Final = "weights:"  # Marks the seats that a runtime plays, where their files do not tell
OWN_PYTHON: Final = "-"  # Among the Pythons of several seats, the one that runs Matchyard


class Runtime(NamedTuple):
    """What plays a checkpoint."""

    source: str | Path | None = None  # A path or a `cmd:`; None if the checkpoint holds its network
    python: str | None = None


AnyRuntime: TypeAlias = Runtime | str | Path | None


def resolve_bots(
    resolve: Callable[[str, AnyRuntime], Bot],
    texts: Sequence[str],
    runtimes: Sequence[str] = (),
    pythons: Sequence[str | None] = (),
) -> list[Bot]:
    """One runtime, or Python, plays all the weights among `texts`. Of several, each plays the next."""
    seats = seats_with_weights(texts, len(runtimes)) if runtimes or pythons else []
    if (runtimes or pythons) and not seats:
        raise InvalidInputError(
            f"--{'runtime' if runtimes else 'python'} plays weights, and none of these bots is only that. "
            f"If one is, though it has code in it, name it as {WEIGHTS_PREFIX}PATH."
        )
    each = map(Runtime, _for_each("runtime", runtimes, len(seats)), _for_each("python", pythons, len(seats)))
    chosen = dict(zip(seats, each, strict=True))
    wanted = [(text, chosen.get(seat)) for seat, text in enumerate(texts)]
    bots = {one: resolve(*one) for one in dict.fromkeys(wanted)}
    return [bots[one] for one in wanted]


def resolve_bot(text: str, runtime: AnyRuntime, prepare: Callable[[BotSpec, Fetch, str], Bot]) -> Bot:
    """With a `runtime`, `text` is the path of the weights that it plays."""
    source, python = runtime if isinstance(runtime, Runtime) else Runtime(runtime)
    path = Path(text.removeprefix(WEIGHTS_PREFIX))
    if text.startswith(COMMAND_PREFIX):
        return _own_command(text, text)
    if source is not None and not path.exists():
        raise InvalidInputError(f"There is no file of weights at {path}.")
    if str(source).startswith(COMMAND_PREFIX):
        return _own_command(text, str(source), path.resolve())
    bundles: dict[Artifact, Bundle] = {}

    def kept(made: Bundle) -> Artifact:
        bundles[made.artifact] = made
        return made.artifact

    if text.startswith(BUILTIN_PREFIX):
        spec = BotSpec(builtin=text)
    elif source is None:
        spec = BotSpec(upload=kept(bundle(path)), python=python)
    else:
        spec = BotSpec(upload=kept(bundle_weights(path)), runtime=kept(bundle(Path(source))), python=python)
    with tempfile.TemporaryDirectory() as folder:
        try:
            return prepare(spec, lambda artifact: bundles[artifact].save(Path(folder, artifact.sha256)), text)
        except UnplayableBotError as error:
            raise UnplayableBotError(f"{text}: {error}", error.log) from error


def _for_each(flag: str, values: Sequence[str | None], seats: int) -> Sequence[str | None]:
    if len(values) not in (0, 1, seats):
        raise InvalidInputError(f"Give --{flag} once, or once for each of the {seats} seats with weights.")
    return values if len(values) > 1 else [*values, None][:1] * seats


def seats_with_weights(texts: Sequence[str], runtimes: int) -> list[int]:
    if named := [seat for seat, text in enumerate(texts) if text.startswith(WEIGHTS_PREFIX)]:
        return named
    paths = {
        seat: text for seat, text in enumerate(texts) if not text.startswith((COMMAND_PREFIX, BUILTIN_PREFIX))
    }
    seats = [seat for seat, text in paths.items() if not is_program(Path(text))]
    if len(seats) == runtimes:
        return seats
    # An ONNX file plays by itself, unless it is all that the runtime could be meant for.
    return [seat for seat in seats if not texts[seat].lower().endswith(".onnx")] or seats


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
