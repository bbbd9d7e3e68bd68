"""Turns a bot on disk into the one file that is uploaded."""

import gzip
import hashlib
import io
import shlex
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, TooLargeError, UnplayableBotError
from matchyard.formats.executables import built_executable, executables
from matchyard.formats.manifest import MANIFEST_NAME, read_manifest
from matchyard.wire.bots import Artifact

MAX_UNPACKED_BYTES: Final = 512 * 1024 * 1024
MAX_FILES: Final = 10_000
RUN_SCRIPT: Final = "run.sh"
CLUTTER: Final = frozenset(
    {".git", ".hg", ".svn", ".idea", ".vscode", ".gradle", "__pycache__", "__MACOSX", ".DS_Store"}
)
LEFT_OUT: Final = CLUTTER | {"CMakeFiles", "CMakeCache.txt"}
# A folder that holds one of these is a build's output, a cache or a Python environment.
OUTPUT_MARKERS: Final = ("CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg")


@dataclass(frozen=True)
class Bundle:
    filename: str
    content: bytes

    @property
    def artifact(self) -> Artifact:
        return Artifact(sha256=hashlib.sha256(self.content).hexdigest(), filename=self.filename)


def bundle(path: Path, build: str | None = None) -> Bundle:
    """A file as it is, or a folder as an archive whose bytes depend only on its files' names and content.

    `build` is a shell command that runs here first, in the bot's folder; the bundle holds what it made.
    """
    if not path.exists():
        raise InvalidInputError(f"There is no file or folder at {path}.")
    if path.is_file():
        return _bundle_file(path if build is None else _build_file(path, build))
    folder = path.resolve()
    files = {file.relative_to(folder): file for file in _walk(folder)} if build is None else {}
    written = {}
    if build is not None:
        files, manifest = _build_folder(folder, build)
        written[Path(MANIFEST_NAME)] = manifest.encode()
    if not files:
        raise InvalidInputError(f"{path} has no files in it.")
    _check_size(path, sum(file.stat().st_size for file in files.values()))
    contents = {name: file.read_bytes() for name, file in files.items()} | written
    return Bundle(f"{folder.name or 'bot'}.tar.gz", archive_of(contents))


def archive_of(contents: dict[Path, bytes]) -> bytes:
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=3, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for name, content in sorted(contents.items()):
            member = tarfile.TarInfo(name.as_posix())
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def _bundle_file(path: Path) -> Bundle:
    _check_size(path, path.stat().st_size)
    return Bundle(path.name, path.read_bytes())


def _walk(folder: Path) -> Iterator[Path]:
    """The files worth uploading. Links are followed, since bots often link to code that they share."""
    waiting, count = [(folder, {folder})], 0
    while waiting:
        current, ancestors = waiting.pop()
        for path in current.iterdir():
            if path.name in LEFT_OUT:
                continue
            if path.is_file():
                if (count := count + 1) > MAX_FILES:
                    raise TooLargeError(f"{folder} has more than {MAX_FILES:,} files, the limit for a bot.")
                yield path
            elif path.is_dir() and not _is_output(path) and (real := path.resolve()) not in ancestors:
                waiting.append((path, ancestors | {real}))


def _is_output(folder: Path) -> bool:
    if folder.name == "target" and (folder.parent / "Cargo.toml").exists():
        return True
    return any((folder / marker).exists() for marker in OUTPUT_MARKERS)


def _build_file(source: Path, command: str) -> Path:
    before = executables(source.parent)
    _run_build(source.parent, command)
    if executables(source.parent) == before:
        return source  # The command has written the source itself, as a tool that merges files does.
    return source.parent / built_executable(source.parent, before)


def _build_folder(folder: Path, command: str) -> tuple[dict[Path, Path], str]:
    """The files to upload, and a manifest that runs them without building again."""
    before = executables(folder)
    _run_build(folder, command)
    manifest = read_manifest(folder)
    files = {file.relative_to(folder): file for file in _walk(folder)}
    starts_with = manifest.run or ""
    if not starts_with and (folder / RUN_SCRIPT).is_file():
        starts_with = (folder / RUN_SCRIPT).read_text(errors="replace")
    elif not starts_with and executables(folder):
        starts_with = f"./{shlex.quote(built_executable(folder, before).as_posix())}"
        manifest = manifest.model_copy(update={"run": starts_with})
    if starts_with:
        manifest = manifest.model_copy(update={"build": ""})
    files |= {name: folder / name for name in executables(folder) if name.as_posix() in starts_with}
    return files, manifest.as_toml()


def _run_build(folder: Path, command: str) -> None:
    status = subprocess.run(command, shell=True, cwd=folder, stdout=sys.stderr, check=False).returncode
    if status:
        raise UnplayableBotError(f"The build command exited with status {status}: {command}")


def _check_size(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLargeError(f"{path} is over {MAX_UNPACKED_BYTES >> 20} MiB, the limit for a bot.")
