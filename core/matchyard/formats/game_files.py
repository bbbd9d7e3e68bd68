"""Packs the files of a library's game, such as a user's own environment, as a league keeps them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from matchyard.errors import InvalidInputError
from matchyard.formats.referee_files import RefereeFiles
from matchyard.imports import import_root
from matchyard.wire.common import StoredFile

NO_FOLDER = "\0"


def pack_game(game: str, files: Sequence[Path] = ()) -> tuple[str, bytes | None]:
    """The game's name among the copies, and their archive if it has files.

    An environment's file brings the modules and files that it names beside itself.
    """
    library, colon, target = game.partition(":")
    if files and not colon:
        raise InvalidInputError("--referee-file needs --referee, --from or a library's game.")
    environment = Path(target).expanduser().absolute() if target.endswith(".py") else None
    if not (environment or files):
        return game, None
    if environment and not environment.is_file():
        raise InvalidInputError(f"There is no environment's file at {target}.")
    environment = environment and environment.parent.resolve() / environment.name
    gathered = RefereeFiles(import_root(environment) if environment else Path.cwd(), NO_FOLDER)
    for path in files:
        gathered.add(path.absolute())
    if environment:
        game = f"{library}:{(place := gathered.add(environment))}"
        for package in place.parents[:-1]:
            gathered.add(package / "__init__.py")
    return game, gathered.pack()


def upload_game(
    game: str | None, files: Sequence[Path], upload: Callable[[bytes], StoredFile]
) -> dict[str, object]:
    """The fields of a league's draft that name its game."""
    name, archive = pack_game(game or "", files)
    return {"game": name or None, "game_files": archive and upload(archive).sha256}
