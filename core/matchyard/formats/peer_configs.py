"""Reads a referee from a command line, a psyleague.cfg or a cgarena_config.toml."""

import logging
import re
import shlex
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

from matchyard.errors import InvalidInputError
from matchyard.formats import sdk_games
from matchyard.formats.manifest import read_toml
from matchyard.formats.referee_files import MAX_PATH_LENGTH, RefereeFiles
from matchyard.validation import validate
from matchyard.wire.referees import MAX_SEATS, RefereeCommand, RefereeStyle

CONFIG_NAMES: Final = ("psyleague.cfg", "cgarena_config.toml")
JAVA: Final = re.compile(r"(?<![^\s/])java(?=\s)")
# The first flag lets Java 8 pass over the second.
OPEN_JAVA: Final = "-XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.lang=ALL-UNNAMED"
NO_SDK_CONFIG: Final = (
    "No config/config.ini lies beside the game or above it, so its seats and leagues are unknown. It plays "
    "at level 19, which most games take for their full rules. For another, pass --option league_level=N."
)
PSYLEAGUE_PLAYER: Final = re.compile(r"%(?:P(\d)|ALL_PLAYERS)%")
CGARENA_PLAYER: Final = re.compile(r"\{(?:P(\d)|PLAYERS)\}")


@dataclass(frozen=True)
class RefereeSource:
    spec: RefereeCommand
    archive: bytes
    seats: int | None  # None if the referee does not say


def read_referee(
    command: str | None, config: Path | None, options: Mapping[str, str], files: Sequence[Path] = ()
) -> RefereeSource:
    """Describe a referee and pack its files. A `command` replaces the play command of `config`."""
    folder, settings, seats = Path.cwd(), dict[str, Any](), None
    if config is not None:
        config = _find_config(config)
        folder, (settings, seats) = config.absolute().parent, _read_config(config)
    if command is not None:
        command, style = command.strip(), _style_of(command)
        if style is RefereeStyle.BRUTALTESTER and _is_file(folder, command):
            command = shlex.quote(command if "/" in command else f"./{command}")
        settings |= {"command": command, "style": style}
    if "command" not in settings:
        raise InvalidInputError(f"{config} leaves it to CG Arena to fetch the referee. Add --referee JAR.")
    if settings["style"] is RefereeStyle.SDK:
        settings = _with_game_settings(settings, options.get("league_level") or settings.get("league_level"))
    spec = validate(RefereeCommand, _with_options(settings, options), "The referee")
    require_each_bot_its_own(spec)

    gathered = RefereeFiles(folder, spec.bots_folder)
    for file in files:
        gathered.add(file.absolute())
    commands = {"command": spec.command, "bot_build": spec.bot_build, "bot_run": spec.bot_run}
    if spec.style is RefereeStyle.SDK:
        commands = {key: text and gathered.gather(text) for key, text in commands.items() if key != "command"}
        parts = sdk_games.class_path(spec.command)
        commands["command"] = ":".join(str(gathered.add(part.absolute())) for part in parts)
    else:
        gathered.require_program(spec.command)
        commands = {key: text and gathered.gather(text) for key, text in commands.items()}
        commands["command"] = _with_java_opened(commands["command"] or "", gathered.jars())
    if spec.seats:
        seats = max(spec.seats[0], min(2, spec.seats[1]))
    seats = numbered_seats(spec) or seats
    if seats is not None and not 1 <= seats <= MAX_SEATS:
        raise InvalidInputError(f"The referee is set for {seats} players, and a match has 1 to {MAX_SEATS}.")
    return RefereeSource(spec.model_copy(update=commands), gathered.pack(), seats)


def _with_game_settings(settings: dict[str, Any], level: object) -> dict[str, Any]:
    own = sdk_games.game_settings(sdk_games.class_path(settings["command"]), level)
    if own is None and level is None:
        logging.getLogger(__name__).warning(NO_SDK_CONFIG)
    if not settings.get("bot_run"):  # psyleague says how a bot is built, but only its script starts one.
        settings = settings | {"bot_build": None}
    return (own or {}) | settings


def require_each_bot_its_own(spec: RefereeCommand) -> None:
    """Refuse commands under which every upload would be the same bot."""
    build = spec.bot_build
    if spec.style is RefereeStyle.PSYLEAGUE and build:
        for placeholder, effect in (
            ("%SRC%", "no upload would be built"),
            ("%NAME%", "all bots would be one"),
        ):
            if placeholder not in build:
                raise InvalidInputError(
                    f"cmd_bot_setup, {build!r}, has no {placeholder}, so {effect}. "
                    "Change it there, or pass --option 'bot_build=g++ %SRC%.cpp -o %DIR%/%NAME%'."
                )
    if spec.bot_run and "{DIR}" not in spec.bot_run:
        raise InvalidInputError(f"cmd_run, {spec.bot_run!r}, has no {{DIR}}, so no upload would be played.")
    if spec.style in (RefereeStyle.PSYLEAGUE, RefereeStyle.CGARENA) and _style_of(spec.command) != spec.style:
        example = "%P1% %P2%" if spec.style is RefereeStyle.PSYLEAGUE else "{P1} {P2}"
        raise InvalidInputError(f"The command {spec.command!r} names no players, such as {example}.")


def _style_of(command: str) -> RefereeStyle:
    if PSYLEAGUE_PLAYER.search(command):
        return RefereeStyle.PSYLEAGUE
    if CGARENA_PLAYER.search(command):
        return RefereeStyle.CGARENA
    is_class_path = command.strip() and all(map(_is_class_path_part, command.strip().split(":")))
    return RefereeStyle.SDK if is_class_path else RefereeStyle.BRUTALTESTER


def _is_file(folder: Path, text: str) -> bool:
    return len(text.encode()) <= MAX_PATH_LENGTH and (folder / text).is_file()


def _is_class_path_part(text: str) -> bool:
    if len(text.encode()) > MAX_PATH_LENGTH or (" -" in text and not Path(text).exists()):
        return False
    return text.lower().endswith(".jar") or Path(text).is_dir()


def _with_options(settings: dict[str, Any], options: Mapping[str, str]) -> dict[str, Any]:
    """An SDK game takes the options that are not ours as its own parameters."""
    if settings.get("style") is not RefereeStyle.SDK:
        return settings | dict(options)
    ours = {name: value for name, value in options.items() if name in RefereeCommand.model_fields}
    return settings | {"parameters": {name: options[name] for name in options.keys() - ours}} | ours


def _with_java_opened(command: str, jars: Sequence[Path]) -> str:
    """From Java 16 on, the SDK's injector fails without this, and the referee then hangs."""
    if "--add-opens" in command or not any(
        zipfile.is_zipfile(jar) and sdk_games.holds(jar, sdk_games.ENGINE_CLASS) for jar in jars
    ):
        return command
    return JAVA.sub(rf"\g<0> {OPEN_JAVA}", command, count=1)


def numbered_seats(spec: RefereeCommand) -> int | None:
    """The one number of seats that a referee allows, if it says."""
    if spec.seats and spec.seats[0] == spec.seats[1]:
        return spec.seats[0]
    pattern = PSYLEAGUE_PLAYER if spec.style is RefereeStyle.PSYLEAGUE else CGARENA_PLAYER
    return max((int(number) for number in pattern.findall(spec.command) if number), default=None)


def _find_config(path: Path) -> Path:
    if not path.is_dir():
        return path
    found = [path / name for name in CONFIG_NAMES if (path / name).is_file()]
    if len(found) != 1:
        raise InvalidInputError(
            f"{path} must hold exactly one of {' and '.join(CONFIG_NAMES)}. Name the file."
        )
    return found[0]


def _read_config(path: Path) -> tuple[dict[str, Any], int | None]:
    config = read_toml(path)
    try:
        if "cmd_play_game" in config:
            return _from_psyleague(config), int(config.get("n_players", 2))
        if "workers" in config:
            return _from_cgarena(config["workers"][0], path.parent), int(
                config.get("game", {}).get("min_players", 2)
            )
    except KeyError as error:
        raise InvalidInputError(f"{path} does not set {error.args[0]}.") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise InvalidInputError(f"{path} has a setting of the wrong kind: {error}.") from error
    raise InvalidInputError(f"{path} has neither psyleague's cmd_play_game nor CG Arena's [[workers]].")


def _from_psyleague(config: dict[str, Any]) -> dict[str, Any]:
    bots_folder = Path(config.get("dir_bots", "bots"))
    inside = bots_folder.parts and not bots_folder.is_absolute() and ".." not in bots_folder.parts
    return {
        "style": RefereeStyle.PSYLEAGUE,
        "command": config["cmd_play_game"],
        "bot_build": config.get("cmd_bot_setup") or None,
        "bots_folder": bots_folder.as_posix() if inside else "bots",
    }


def _from_cgarena(worker: dict[str, Any], folder: Path) -> dict[str, Any]:
    referee = worker.get("referee") or {"type": "command", "play_match": worker["cmd_play_match"]}
    settings = {"bot_build": worker["cmd_build"] or "true", "bot_run": worker["cmd_run"]}
    if referee["type"] == "command":
        return settings | {"style": RefereeStyle.CGARENA, "command": referee["play_match"]}
    if referee["type"] == "codingame_jar":
        level = {"league_level": referee["league"]} if "league" in referee else {}
        return settings | level | {"style": RefereeStyle.SDK, "command": str(folder / referee["path"])}
    return settings  # Such as a repository that CG Arena clones and builds
