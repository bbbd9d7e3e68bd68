"""A game of kaggle-environments as a referee's rules, and the bots that play it."""

import json
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, MachineError, UnplayableBotError
from matchyard.formats.bundles import archive_of
from matchyard.formats.peer_configs import RefereeSource
from matchyard.validation import validate
from matchyard.viewer.kaggle import VIEWER_NAME
from matchyard.wire.bots import BotKind, BotSpec
from matchyard.wire.referees import KAGGLE_PREFIX, RefereeCommand, RefereeStyle
from matchyard_arena.archives import unpack
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.builds import build_folder
from matchyard_arena.interpreters import interpreter
from matchyard_arena.preparation import Fetch

MAIN_FILE: Final = "main.py"
START_LIMIT_S: Final = 120
MATCH_LIMIT_S: Final = 3600  # The agents' own time is limited by the game.


def read_kaggle(
    game: str, options: Mapping[str, str], python: str | None, seats: int | None
) -> RefereeSource:
    """Ask the library about `kaggle:NAME`. Its viewer becomes the referee's one file."""
    fields = {"style": RefereeStyle.KAGGLE, "command": game.removeprefix(KAGGLE_PREFIX), "python": python}
    spec = validate(RefereeCommand, fields | {"parameters": options, "time_limit_s": MATCH_LIMIT_S}, game)
    command = [*referee_command(spec), "--viewer"]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd="/", check=False
    )
    if "No module named 'kaggle_environments'" in done.stderr:
        raise MachineError(
            f"{game} needs kaggle-environments. Install it in an environment of its own, since it pins other "
            "packages, and name that with --python."
        )
    if done.returncode:
        cause = next((line for line in done.stderr.splitlines() if "errors.Invalid" in line), None)
        raise InvalidInputError(f"{game} cannot be played. {cause or done.stderr.strip().splitlines()[-1]}")
    told = json.loads(done.stdout)
    seats = seats or next((count for count in told["seats"] if count > 1), 1)
    if seats not in told["seats"]:
        raise InvalidInputError(f"{game} is for {' or '.join(map(str, told['seats']))} bots, not {seats}.")
    spec = spec.model_copy(update={"version": told["version"], "partners": tuple(told["partners"])})
    return RefereeSource(spec, archive_of({Path(VIEWER_NAME): told["viewer"].encode()}), seats)


def referee_command(spec: RefereeCommand) -> list[str]:
    configuration: dict[str, object] = dict(spec.parameters)
    for name, text in spec.parameters.items():
        with suppress(ValueError):
            configuration[name] = json.loads(text)
    host = "matchyard_arena.hosts.kaggle_referee"
    return [*interpreter(spec.python).run_module, host, spec.command, json.dumps(configuration)]


def prepare_agent(arena: Arena, rules: RefereeCommand, spec: BotSpec, fetch: Fetch, name: str) -> Bot:
    """One of the game's own agents, or a submission: a .py file, or an archive with a main.py."""
    python, folder = interpreter(rules.python), None
    if spec.upload is None:
        start = rules.partner(spec.builtin or "")
    else:
        upload = spec.upload

        def store(entry: Path) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                source = unpack(fetch(upload), upload.filename, Path(scratch, "bot"))
                files = list(source.iterdir())
                if len(files) == 1 and files[0].suffix.lower() == ".py":
                    files[0].rename(source / MAIN_FILE)
                if not (source / MAIN_FILE).is_file():
                    raise UnplayableBotError(f"A Kaggle submission is one .py file, or has a {MAIN_FILE}.")
                build_folder(arena.sandbox, source, "", entry / "files")

        start, folder = (
            MAIN_FILE,
            arena.cache.entry(f"kaggle {upload.sha256} {upload.filename}", store) / "files",
        )
    return Bot(
        name or (spec.upload.filename if spec.upload else str(spec.builtin)),
        BotKind.PROGRAM if spec.upload else BotKind.BUILTIN,
        builtin=spec.builtin,
        folder=folder,
        command=(*python.run_module, "matchyard_arena.hosts.kaggle_agent", rules.command, start),
        readable=(*python.tools.readable, *filter(None, [folder])),
        variables=tuple(python.tools.environment.items()),
    )
