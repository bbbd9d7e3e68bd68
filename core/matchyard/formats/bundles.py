"""Turns a bot on disk into the one file that is uploaded."""

import glob
import gzip
import hashlib
import io
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Final, cast

from matchyard.errors import InvalidInputError, TooLargeError, UnplayableBotError
from matchyard.formats.checkpoints import holds_its_network
from matchyard.formats.companions import CHUNK_BYTES, companions_of, write_joined
from matchyard.formats.executables import built_executable, executables, is_executable
from matchyard.formats.ignored import WEIGHTS_SUFFIXES, without_private
from matchyard.formats.manifest import MANIFEST_NAME, Manifest, read_manifest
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
CHECKPOINT_SUFFIX: Final = ".checkpoint.tar"  # Weights that are a folder, which a runtime is given unpacked
NOTE_SUFFIXES: Final = (".cfg", ".csv", ".ini", ".json", ".jsonl", ".log", ".md", ".txt", ".yaml", ".yml")
MOST_IN_MEMORY: Final = 4 * CHUNK_BYTES
TO_INCLUDE: Final = f'To send one, name it in {MANIFEST_NAME}, as in include = ["FILE"].'


class Bundle:
    """A file to upload. A large one stays on disk, and is kept open so that it outlives its name."""

    def __init__(self, filename: str, source: bytes | IO[bytes]) -> None:
        self.filename = filename
        self._file = io.BytesIO(source) if isinstance(source, bytes) else source
        self.size = self._file.seek(0, io.SEEK_END)
        weakref.finalize(self, self._file.close)

    def rewound(self) -> IO[bytes]:
        self._file.seek(0)
        return self._file

    @property
    def content(self) -> bytes:
        return self.rewound().read()

    @cached_property
    def artifact(self) -> Artifact:
        digest = hashlib.file_digest(cast(io.BufferedIOBase, self.rewound()), "sha256")
        return Artifact(sha256=digest.hexdigest(), filename=self.filename)

    def save(self, path: Path) -> Path:
        with path.open("wb") as copy:
            shutil.copyfileobj(self.rewound(), copy, CHUNK_BYTES)
        return path


def bundle(path: Path, build: str | None = None) -> Bundle:
    """A file with its companions, or a folder as an archive whose bytes depend only on names and content.

    `build` is a shell command that runs here first, in the bot's folder; the bundle holds what it made.
    """
    if not path.exists():
        raise InvalidInputError(f"There is no file or folder at {path}.")
    if path.is_file():
        return _bundle_file(path if build is None else _build_file(path, build))
    folder = path.resolve()
    name = folder.name or "bot"
    if build is not None:
        files, manifest = _build_folder(folder, build)
        return _bundle_archive(path, f"{name}.tar.gz", files | {Path(MANIFEST_NAME): manifest.encode()})
    files = _files_to_send(folder)
    if model := only_model(list(files.values())):
        return _bundle_file(model, name + model.suffix)
    return _bundle_archive(path, f"{name}.tar.gz", files)


def bundle_weights(path: Path, *others: Path) -> Bundle:
    """What a runtime plays: a file, a folder, or several files that it is given as a folder."""
    if others:
        files = {Path(file.name): file for file in (path, *others)}
        return _bundle_archive(path, path.stem + CHECKPOINT_SUFFIX, files)
    if not path.is_dir():
        return bundle(path)
    folder = path.resolve()
    # Whatever a trainer saved is weights, ignored by git or not.
    files = _files_to_send(folder, lambda file: not any(part.startswith(".env") for part in file.parts))
    return _bundle_archive(path, folder.name + CHECKPOINT_SUFFIX, files)


def archive_of(contents: Mapping[Path, Path | bytes]) -> bytes:
    buffer = io.BytesIO()
    _write_archive(contents, buffer, compressed=True)
    return buffer.getvalue()


def is_model(path: Path) -> bool:
    """Whether it plays with no runtime."""
    return path.suffix.lower() == ".onnx" or holds_its_network(path)


def _bundle_file(path: Path, name: str | None = None) -> Bundle:
    companions = companions_of(path)
    size = _checked_size(path, [path, *companions])
    if not companions:
        return Bundle(name or path.name, path.read_bytes() if size <= MOST_IN_MEMORY else path.open("rb"))
    return _written(name or path.name, size, partial(write_joined, path, companions))


def _bundle_archive(path: Path, name: str, contents: Mapping[Path, Path | bytes]) -> Bundle:
    if not contents:
        raise InvalidInputError(f"{path} has no files in it.")
    size = _checked_size(path, [file for file in contents.values() if isinstance(file, Path)])
    return _written(name, size, partial(_write_archive, contents, compressed=name.endswith(".gz")))


def _written(name: str, size: int, write: Callable[[IO[bytes]], object]) -> Bundle:
    file = io.BytesIO() if size <= MOST_IN_MEMORY else TemporaryFile()  # noqa: SIM115
    write(file)
    return Bundle(name, file)


def _write_archive(contents: Mapping[Path, Path | bytes], target: IO[bytes], compressed: bool) -> None:
    with (
        gzip.GzipFile("", "wb", 3, target, mtime=0) if compressed else nullcontext(target) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for name, source in sorted(contents.items()):
            with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
                member = tarfile.TarInfo(name.as_posix())
                member.size = file.seek(0, io.SEEK_END)
                file.seek(0)
                archive.addfile(member, file)


def only_model(files: list[Path]) -> Path | None:
    """The model of a checkpoint's folder, in which there is nothing to run."""
    data = (*NOTE_SUFFIXES, *WEIGHTS_SUFFIXES, ".pkl", ".data")
    shown = (file for file in files if not file.name.startswith("."))
    others = [file for file in shown if not file.name.lower().endswith(data) or is_model(file)]
    if len(others) == 1 and is_model(others[0]) and not any(map(is_executable, files)):
        return others[0]
    return None


def _files_to_send(folder: Path, wanted: Callable[[Path], bool] = lambda _: False) -> dict[Path, Path]:
    """By their place in the folder. What the bot is started with is sent, whatever git makes of it."""
    files = [file.relative_to(folder) for file in _walk(folder)]
    try:
        manifest = read_manifest(folder)
    except InvalidInputError:
        manifest = Manifest()  # Its build says what is wrong with it.
    included = {path for pattern in manifest.include for path in _matches(folder, pattern)}
    commands = (manifest.build, manifest.main, manifest.policy, manifest.network, *manifest.arguments)
    text = " ".join([MANIFEST_NAME, RUN_SCRIPT, _starts_with(folder, manifest), *filter(None, commands)])
    named = {Path(word) for word in re.findall(r"[\w./+-]+", text) if not Path(word).name.startswith(".")}

    def is_wanted(file: Path) -> bool:
        return file in named or not included.isdisjoint([file, *file.parents]) or wanted(file)

    kept = without_private(folder, files, is_wanted, TO_INCLUDE)
    if len(kept) > MAX_FILES:
        raise _too_many(folder)
    return {file: folder / file for file in kept}


def _matches(folder: Path, pattern: str) -> list[Path]:
    if Path(pattern).is_absolute() or ".." in Path(pattern).parts:
        raise InvalidInputError(f"`include` names files within the bot's folder, not {pattern!r}.")
    return list(map(Path, glob.glob(pattern, root_dir=folder, recursive=True)))  # noqa: PTH207


def _walk(folder: Path) -> Iterator[Path]:
    """The files worth uploading. Links are followed, since bots often link to code that they share."""
    waiting, count = [(folder, {folder})], 0
    while waiting:
        current, ancestors = waiting.pop()
        for path in current.iterdir():
            if path.name in LEFT_OUT:
                continue
            if path.is_file():
                if (count := count + 1) > 10 * MAX_FILES:  # Some may yet be left out.
                    raise _too_many(folder)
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
    before, written = executables(folder), {file: file.stat().st_mtime_ns for file in _walk(folder)}
    _run_build(folder, command)

    def is_output(file: Path) -> bool:
        return file.name[0] != "." and written.get(folder / file) != (folder / file).stat().st_mtime_ns

    manifest, files = read_manifest(folder), _files_to_send(folder, is_output)
    starts_with = _starts_with(folder, manifest)
    if not starts_with and executables(folder):
        starts_with = f"./{shlex.quote(built_executable(folder, before).as_posix())}"
        manifest = manifest.model_copy(update={"run": starts_with})
    if starts_with:
        manifest = manifest.model_copy(update={"build": ""})
    files |= {name: folder / name for name in executables(folder) if name.as_posix() in starts_with}
    return files, manifest.as_toml()


def _starts_with(folder: Path, manifest: Manifest) -> str:
    script = folder / RUN_SCRIPT
    return manifest.run or (script.read_text(errors="replace") if script.is_file() else "")


def _run_build(folder: Path, command: str) -> None:
    status = subprocess.run(command, shell=True, cwd=folder, stdout=sys.stderr, check=False).returncode
    if status:
        raise UnplayableBotError(f"The build command exited with status {status}: {command}")


def _checked_size(path: Path, files: list[Path]) -> int:
    if (size := sum(file.stat().st_size for file in files)) > MAX_UNPACKED_BYTES:
        raise TooLargeError(f"{path} is over {MAX_UNPACKED_BYTES >> 20} MiB, the limit for a bot.")
    return size


def _too_many(folder: Path) -> TooLargeError:
    return TooLargeError(f"{folder} has more than {MAX_FILES:,} files, the limit for a bot.")
