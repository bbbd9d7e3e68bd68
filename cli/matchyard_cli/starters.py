"""The starter bots that are installed with the built-in games."""

from importlib.resources import files

from matchyard.errors import InvalidInputError


def starter_source(game: str, suffix: str) -> bytes:
    folders = {one.name: one / "starters" for one in files("matchyard_bots").iterdir()}
    games = sorted(name for name, folder in folders.items() if folder.is_dir())
    if game not in games:
        raise InvalidInputError(f"There are starter bots for {', '.join(games)}, and none for {game!r}.")
    sources = {file.name.removeprefix("main"): file for file in folders[game].iterdir() if file.is_file()}
    if suffix.lower() not in sources:
        raise InvalidInputError(f"The name of a starter bot must end in {' or '.join(sorted(sources))}.")
    return sources[suffix.lower()].read_bytes()
