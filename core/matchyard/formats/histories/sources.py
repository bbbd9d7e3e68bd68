"""Finds the history that a path means, and opens it as text for the server to read."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Final

from matchyard.errors import InvalidInputError
from matchyard.formats.histories.cgarena import read_cgarena
from matchyard.formats.histories.lines import write_lines
from matchyard.formats.manifest import read_toml

SQLITE_MAGIC: Final = b"SQLite format 3\0"
PSYLEAGUE_CONFIG: Final = "psyleague.cfg"
PSYLEAGUE_BOTS: Final = "psyleague.db"
PSYLEAGUE_GAMES: Final = "psyleague.games"
CGARENA_DATABASE: Final = "cgarena.db"


@contextmanager
def open_history(path: Path) -> Iterator[IO[bytes]]:
    """A copy, since a league that is running adds to its file while that is being sent.

    A database becomes JSON lines here, beside its write-ahead log, so the server never opens one.
    """
    path = find_history(path)
    with path.open("rb") as file, tempfile.TemporaryFile() as copy:
        if file.peek(len(SQLITE_MAGIC)).startswith(SQLITE_MAGIC):
            copy.writelines(write_lines(read_cgarena(path)))
        else:
            shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


def find_history(path: Path) -> Path:
    if not path.exists():
        raise InvalidInputError(f"There is no file or folder {path}.")
    if path.name in (PSYLEAGUE_CONFIG, PSYLEAGUE_BOTS):  # Neither holds results.
        folder, candidates = path.parent, [_psyleague_games(path.parent)]
    elif path.is_dir():
        folder, candidates = path, [_psyleague_games(path), path / CGARENA_DATABASE]
    else:
        return path
    found = [candidate for candidate in candidates if candidate.is_file()]
    if not found:
        wanted = " or ".join(candidate.name for candidate in candidates)
        raise InvalidInputError(f"{folder} has no {wanted}. Name the file that holds the results.")
    if len(found) > 1:
        raise InvalidInputError(f"{folder} has both {found[0].name} and {found[1].name}. Name one of them.")
    return found[0]


def _psyleague_games(folder: Path) -> Path:
    config = folder / PSYLEAGUE_CONFIG
    if not config.is_file():
        return folder / PSYLEAGUE_GAMES
    try:
        return folder / str(read_toml(config).get("file_games", PSYLEAGUE_GAMES))
    except InvalidInputError as error:
        raise InvalidInputError(f"{error} Or name the games file.") from error
