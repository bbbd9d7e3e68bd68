"""Finds the files of a gate's candidate and of its baseline."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Final

from matchyard.client.entrants import Upload
from matchyard.errors import InvalidInputError, MachineError, UnplayableBotError
from matchyard.formats.bundles import bundle

GIT_PREFIX: Final = "git:"
BUILTIN_PREFIX: Final = "builtin:"


def read_bot(text: str, build: str | None) -> Upload | str:
    """From a path, `builtin:NAME`, or `git:REF:PATH`."""
    if text.startswith(BUILTIN_PREFIX):
        return text
    with tempfile.TemporaryDirectory(prefix="matchyard-commit-") as folder:
        path = path_of(text)
        if text.startswith(GIT_PREFIX):
            path = _check_out(text.split(":")[1], path, Path(folder))
        packed = bundle(path, build)
    return Upload(packed.filename, packed.content)


def read_baseline(against: str, bot: str, build: str | None) -> Upload | str:
    """`git:REF` alone means the candidate's own path at that commit."""
    if against.startswith(GIT_PREFIX) and against.count(":") == 1:
        against = f"{against}:{path_of(bot)}"
    try:
        return read_bot(against, build)
    except UnplayableBotError as error:
        # Only the candidate's own build fails a gate.
        raise MachineError(f"The baseline {against} does not build. {error}") from error


def path_of(text: str) -> Path:
    if not text.startswith(GIT_PREFIX):
        return Path(text).expanduser()
    if text.count(":") == 1:
        raise InvalidInputError(f"Name the bot's path in that commit too, as in {text}:bot.")
    return Path(text.split(":", 2)[2])


def baseline_name(against: str, baseline: Upload | str) -> str:
    """It holds a hash, so that baselines never take each other's names, or those of real entrants."""
    if isinstance(baseline, str):
        return baseline
    label = against if against.startswith(GIT_PREFIX) else Path(against).resolve().name
    return f"{label[:100]} ({hashlib.sha256(baseline.content).hexdigest()[:8]})"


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
