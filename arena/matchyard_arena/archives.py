"""Unpacks an upload, within limits and without leaving its folder."""

import bz2
import gzip
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from errno import EINVAL
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Final, cast

from matchyard.errors import UnplayableBotError
from matchyard.formats.bundles import CLUTTER, MAX_FILES, MAX_UNPACKED_BYTES

ARCHIVE_SUFFIXES: Final = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")
ZIP_MAGIC: Final = (b"PK\x03\x04", b"PK\x05\x06")
DECOMPRESSORS: Final[dict[bytes, Callable[[Path], Any]]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
TAR_MAGIC_AT: Final = 257
MAX_DEPTH: Final = 32
MAX_NAME_BYTES: Final = 255
MAX_PATH_BYTES: Final = 1024
MAX_MEMBERS: Final = 10 * MAX_FILES  # Counting folders, and clutter such as .git
CHUNK_BYTES: Final = 1 << 20
MAX_HEADER_BYTES: Final = 2 * CHUNK_BYTES
DAMAGE: Final = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, lzma.LZMAError, zlib.error),
    *(EOFError, ValueError, RuntimeError, FileExistsError, NotADirectoryError, IsADirectoryError),
)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int = 0
    read: Callable[[], IO[bytes] | None] | None = None  # None for a folder or a link
    link: str | None = None


def unpack(upload: Path, filename: str, destination: Path) -> Path:
    """Put an upload's files in a new folder. Returns the innermost folder that holds them all."""
    if not is_archive(upload, filename):
        destination.mkdir()
        shutil.copyfile(upload, destination / plain_name(filename))
        return destination
    extract(upload, destination)
    folder = destination
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir() and not inside[0].is_symlink():
        folder = inside[0]
    if not inside:
        raise UnplayableBotError("The archive has no files in it.")
    check_links(folder)
    return folder


def extract(archive: Path, destination: Path) -> None:
    """Unpack a zip or tar file as it is, into a new folder."""
    destination.mkdir()
    try:
        _write(
            _zip_members(archive) if _head(archive).startswith(ZIP_MAGIC) else _tar_members(archive),
            destination,
        )
    except (*DAMAGE, OSError) as error:
        if isinstance(error, OSError) and not isinstance(error, DAMAGE) and error.errno not in (None, EINVAL):
            raise  # Our disk, not their archive
        raise UnplayableBotError(f"The archive is damaged, or is not a zip or tar file: {error}.") from error
    check_links(destination)


def is_archive(upload: Path, filename: str) -> bool:
    if filename.lower().endswith(ARCHIVE_SUFFIXES):
        return True
    head = _head(upload)
    known = head.startswith((*ZIP_MAGIC, *DECOMPRESSORS)) or head[TAR_MAGIC_AT:].startswith(b"ustar")
    return known and not Path(filename).suffix


def plain_name(filename: str) -> str:
    """The last part of a name that a user gave, made safe as a file's name and as a command's argument."""
    name = filename.replace("\\", "/").rpartition("/")[2][-60:].lstrip(".-")
    return "".join(letter if letter.isprintable() else "_" for letter in name) or "bot"


def check_links(folder: Path) -> None:
    """Refuse a link that leads out of `folder`, so that everything in it can be read without care."""
    root = folder.resolve()
    for path in folder.rglob("*"):
        if path.is_symlink():
            target = os.path.normpath(path.parent.relative_to(folder) / path.readlink())
            if target.startswith(("/", "..")) or not Path(os.path.realpath(path)).is_relative_to(root):
                raise UnplayableBotError(
                    f"{path.relative_to(folder)} is a link to {path.readlink()}, outside the bot's folder."
                )


def _write(members: Iterator[_Member], destination: Path) -> None:
    links, files, size = [], 0, 0
    for count, member in enumerate(members):
        path = _checked_path(member.name)
        kept = CLUTTER.isdisjoint(path.parts) and not path.name.startswith("._")
        files, size = files + kept, size + member.size
        if files > MAX_FILES or count > MAX_MEMBERS:
            raise UnplayableBotError(f"The archive has more than {MAX_FILES:,} files, the limit for a bot.")
        if size > MAX_UNPACKED_BYTES:
            raise _too_large()
        if not kept:
            continue
        target = destination / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if member.link is not None:
            links.append((target, member.link))
        elif member.read and (source := member.read()):
            with source, target.open("wb") as file:
                shutil.copyfileobj(source, file, CHUNK_BYTES)
        else:
            target.mkdir(exist_ok=True)
    for target, link in links:  # Last, so that nothing is written through one
        target.symlink_to(link)


def _checked_path(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))  # Some Windows tools write backslashes.
    if path.is_absolute() or ".." in path.parts:
        raise UnplayableBotError(f"The archive holds {name[:200]!r}, a path outside its own folder.")
    too_long = any(len(os.fsencode(part)) > MAX_NAME_BYTES for part in path.parts)
    if too_long or len(path.parts) > MAX_DEPTH or len(os.fsencode(path)) > MAX_PATH_BYTES:
        raise UnplayableBotError(f"The archive holds {name[:200]!r}, a path that is too long or too deep.")
    return path


def _zip_members(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith(("/", "\\")):
                yield _Member(member.filename)
            elif stat.S_ISLNK(member.external_attr >> 16):
                with archive.open(member) as target:
                    yield _Member(member.filename, link=os.fsdecode(target.read(MAX_PATH_BYTES)))
            else:
                yield _Member(member.filename, member.file_size, partial(archive.open, member))


def _tar_members(path: Path) -> Iterator[_Member]:
    head = _head(path)
    decompress = next((opener for magic, opener in DECOMPRESSORS.items() if head.startswith(magic)), None)
    with (
        decompress(path) if decompress else path.open("rb") as stream,
        tarfile.open(fileobj=cast(IO[bytes], metered := _Metered(stream)), mode="r:") as archive,
    ):
        for member in archive:
            metered.allow(member.size)
            if member.isfile():
                yield _Member(member.name, member.size, partial(archive.extractfile, member))
            elif member.issym():
                yield _Member(member.name, link=member.linkname[:MAX_PATH_BYTES])
            elif member.islnk():
                original = "/" / _checked_path(member.linkname)
                yield _Member(member.name, link=os.path.relpath(original, ("/" / Path(member.name)).parent))
            elif member.isdir():
                yield _Member(member.name)
            else:
                raise UnplayableBotError(f"The archive holds {member.name[:200]!r}, a device or a pipe.")
            metered.allow(0)
        stream.read(CHUNK_BYTES)  # A compressed stream is checked only at its end.


class _Metered:
    """Keeps tarfile, which reads a header whole whatever size it claims, within the limits."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable
        self.allow(0)

    def allow(self, content_bytes: int) -> None:
        """From here, this much may be read besides one member's headers."""
        self._left = content_bytes + MAX_HEADER_BYTES

    def read(self, size: int) -> bytes:
        self._left -= size
        if size < 0 or self._left < 0 or self.tell() > MAX_UNPACKED_BYTES + MAX_MEMBERS * 2048:
            raise _too_large()
        return self._stream.read(size)


def _too_large() -> UnplayableBotError:
    return UnplayableBotError(
        f"The archive unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB, the limit for a bot."
    )


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)
