"""Finds the files of a gate's candidate, of its baseline and of their runtimes."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final, NamedTuple

from matchyard.errors import InvalidInputError, MachineError, UnplayableBotError
from matchyard.formats.bundles import Bundle, bundle, bundle_weights
from matchyard_arena.weights import is_program
from matchyard_cli.gating.leagues import GateLeague
from matchyard_cli.terminal import remark

GIT_PREFIX: Final = "git:"
BUILTIN_PREFIX: Final = "builtin:"


class Bot(NamedTuple):
    text: str  # A path, `builtin:NAME`, or `git:REF:PATH`
    upload: Bundle | str
    is_weights: bool = False


def read_bot(text: str, build: str | None, is_weights: Callable[[Path], bool] = lambda _: False) -> Bot:
    if text.startswith(BUILTIN_PREFIX):
        return Bot(text, text)
    with _files_of(text) as path:
        weights = is_weights(path)
        packed = bundle_weights(path) if weights and build is None else bundle(path, build)
        return Bot(text, packed, weights)


def read_baseline(against: str, candidate: Bot, build: str | None) -> Bot:
    """`git:REF` alone means the candidate's own path at that commit."""
    if against.startswith(GIT_PREFIX) and against.count(":") == 1:
        against = f"{against}:{path_of(candidate.text)}"
    try:
        return read_bot(against, build, lambda path: candidate.is_weights and not is_program(path))
    except UnplayableBotError as error:
        # Only the candidate's own build fails a gate.
        raise MachineError(f"The baseline {against} does not build. {error}") from error


def runtime_for(league: GateLeague, runtime: str, weights: Bot) -> str:
    """The registered name of what plays them. Weights from a commit get that commit's runtime."""
    client, from_git = league.client, weights.text.startswith(GIT_PREFIX)
    if versions := [one for one in client.runtimes() if one.name == runtime]:
        if from_git and len(versions) > 1:
            raise InvalidInputError(
                f"The runtime {runtime} has {len(versions)} versions, and nothing says which one played "
                f"{weights.text}. Give --runtime its path, as in ./{runtime}."
            )
        return runtime
    if not (runtime.startswith(GIT_PREFIX) or path_of(runtime).exists()):
        raise InvalidInputError(f"There is no runtime named {runtime!r}, nor a file or folder of that name.")
    if from_git and not runtime.startswith(GIT_PREFIX):
        if _is_in_repository(path_of(runtime), _locate(path_of(weights.text))[0]):
            runtime = f"{GIT_PREFIX}{_reference(weights.text)}:{runtime}"
        else:
            remark(f"{runtime} is outside the repository, so it plays {weights.text} as it is now.")
    with _files_of(runtime) as path:
        upload = bundle(path)
    # Its own name, so that no registered runtime gains a version and no other user's is in the way.
    # The server knows it by this form, and deletes it with its last entrant.
    name = f"gate-{_hash(upload, client.me().name + upload.filename)[:16]}"
    return client.add_runtime(name, upload).name


def path_of(text: str) -> Path:
    if not text.startswith(GIT_PREFIX):
        return Path(text).expanduser()
    if text.count(":") == 1:
        raise InvalidInputError(f"Name the bot's path in that commit too, as in {text}:bot.")
    return Path(text.split(":", 2)[2])


def baseline_name(against: str, baseline: Bundle | str, runtime: str | None) -> str:
    """It holds a hash, so that baselines never take each other's names, or those of real entrants."""
    if isinstance(baseline, str):
        return baseline
    label = against if against.startswith(GIT_PREFIX) else Path(against).resolve().name
    return f"{label[:100]} ({_hash(baseline, runtime)[:8]})"


@contextmanager
def _files_of(text: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="matchyard-commit-") as folder:
        path = path_of(text)
        yield _check_out(_reference(text), path, Path(folder)) if text.startswith(GIT_PREFIX) else path


def _hash(upload: Bundle, more: str | None) -> str:
    own = upload.artifact.sha256
    return hashlib.sha256(f"{own} {more}".encode()).hexdigest() if more else own


def _reference(text: str) -> str:
    return text.split(":")[1]


def _is_in_repository(path: Path, root: Path) -> bool:
    try:
        return _locate(path)[0] == root
    except InvalidInputError:
        return False


def _check_out(reference: str, path: Path, folder: Path) -> Path:
    """Write the whole commit, since a bot may link to code beside it. The repository is left as it is."""
    root, relative = _locate(path)
    unknown = f"git has no commit {reference!r} here. In CI, fetch it first: checkouts are often shallow."
    commit = _git(
        root,
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        f"{reference}^{{commit}}",
        problem=unknown,
    )
    tree = folder.resolve() / "tree" / root.name
    index = {"GIT_INDEX_FILE": str(folder / "index")}
    for command in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={tree}/"]):
        _git(root, *command, problem=f"git could not write out {reference}.", variables=index)
    earlier = tree / relative
    if stray := _way_out(earlier, tree):
        raise InvalidInputError(
            f"At {reference}, a link takes {stray.relative_to(tree)} out of the commit. "
            "Commit what it points to, and link to that by a relative path."
        )
    if not earlier.exists():
        raise InvalidInputError(f"{relative} does not exist at {reference}.")
    return earlier


def _locate(path: Path) -> tuple[Path, Path]:
    """Its repository, and the path within that. Links in there are left for the commit to give a meaning."""
    folder, rest = Path.cwd(), list(path.parts)
    while rest and (folder / rest[0]).is_dir() and not (folder / rest[0]).is_symlink():
        folder = (folder / rest.pop(0)).resolve()
    try:
        root = _git(folder, "rev-parse", "--show-toplevel", problem=f"{path} is not in a git repository.")
    except InvalidInputError:
        if rest and (link := folder / rest[0]).is_symlink() and link.exists():  # It may lead into one.
            return _locate(folder.joinpath(link.readlink(), *rest[1:]))
        raise
    return Path(root), folder.relative_to(root).joinpath(*rest)


def _way_out(bot: Path, tree: Path) -> Path | None:
    """A path in the bot that leads out of the tree, where today's files would pass for the commit's."""
    waiting, seen = [bot], set()
    while waiting:
        path = waiting.pop()
        real = Path(os.path.realpath(path))  # Unlike `resolve`, it does not raise at a loop.
        if not real.is_relative_to(tree):
            return path
        if real.is_dir() and real not in seen:
            seen.add(real)
            waiting += real.iterdir()
    return None


def _git(folder: Path, *arguments: str, problem: str, variables: dict[str, str] | None = None) -> str:
    # A hook runs with variables that tie git to the folder that it started in.
    environment = {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")
    }
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=environment | (variables or {}),
            capture_output=True,
            text=True,
        )
    except FileNotFoundError as error:
        raise MachineError("A baseline from git needs git, which is not installed.") from error
    if done.returncode:
        raise InvalidInputError(f"{problem} {done.stderr}".strip())
    return done.stdout.rstrip("\n")
