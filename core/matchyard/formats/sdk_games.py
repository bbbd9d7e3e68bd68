"""Finds a CodinGame SDK game on a class path, and reads the settings that its repository keeps beside it."""

import configparser
import re
import zipfile
from pathlib import Path
from typing import Any, Final

from matchyard.errors import InvalidInputError
from matchyard.formats.referee_files import OLD_MODE, speaks_old_mode

GAME_CLASS: Final = "com/codingame/game/Referee.class"
ENGINE_CLASS: Final = "com/codingame/gameengine/core/RefereeMain.class"
CONFIG: Final = Path("config/config.ini")
BUILD_DEPTH: Final = 3  # As in build/libs/game.jar
LEVEL_FOLDER: Final = re.compile(r"level([1-9]|1[0-9])")


def class_path(text: str) -> list[Path]:
    parts = [Path(part).expanduser() for part in text.split(":")]
    for needed, remedy in (
        (GAME_CLASS, "so it is no CodinGame SDK game. For another referee, give its whole command"),
        (ENGINE_CLASS, "the SDK itself. Build a jar with its dependencies, or list them: game.jar:core.jar"),
    ):
        if not any(holds(part, needed) for part in parts):
            if speaks_old_mode(parts):
                raise InvalidInputError(OLD_MODE)
            raise InvalidInputError(f"{text} lacks {needed}, {remedy}.")
    return parts


def holds(class_path_part: Path, name: str) -> bool:
    if class_path_part.is_dir():
        return (class_path_part / name).is_file()
    try:
        with zipfile.ZipFile(class_path_part) as jar:
            return name in jar.namelist()
    except (OSError, zipfile.BadZipFile) as error:
        raise InvalidInputError(f"{class_path_part} cannot be read as a jar: {error}.") from error


def game_settings(parts: list[Path], level: object = None) -> dict[str, Any] | None:
    """The seats and the last league, from the config folder beside or above the game. None without one."""
    game = next(part for part in parts if holds(part, GAME_CLASS)).resolve()
    found = (folder / CONFIG for folder in game.parents[:BUILD_DEPTH] if (folder / CONFIG).is_file())
    if (config := next(found, None)) is None:
        return None
    levels = [
        int(named[1]) for path in config.parent.iterdir() if (named := LEVEL_FOLDER.fullmatch(path.name))
    ]
    settings: dict[str, Any] = {"league_level": max(levels)} if levels else {}
    level_config = config.parent / f"level{level or settings.get('league_level')}" / CONFIG.name
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        for file in filter(Path.is_file, (config, level_config)):
            parser.read_string("[game]\n" + file.read_text("utf-8-sig", errors="replace"))
        values = parser["game"]
        if values.get("type", "multi").lower() != "multi":
            raise InvalidInputError(f"{config} describes a puzzle for one bot, which has no matches to rate.")
        return settings | {"seats": (int(values["min_players"]), int(values["max_players"]))}
    except (configparser.Error, KeyError, TypeError, ValueError) as error:
        raise InvalidInputError(f"{config} must set min_players and max_players to numbers.") from error
