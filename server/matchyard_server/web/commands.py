"""The command that plays a match again on the visitor's machine, and the files that it needs."""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.games.libraries.game import OWN_PREFIX
from matchyard.games.registry import find_game, library_of
from matchyard.wire.bots import Artifact, BotSpec
from matchyard.wire.matches import MatchView
from matchyard_arena.resolving import OWN_PYTHON, WEIGHTS_PREFIX
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import owns
from matchyard_server.entrants.models import Entrant, Runtime
from matchyard_server.entrants.service import may_read_source
from matchyard_server.leagues.models import League
from matchyard_server.web.templating import url


class File(NamedTuple):
    name: str
    address: str | None  # None if the visitor may not read it


class Command(NamedTuple):
    text: str
    files: list[File]


def match_command(
    db: Session, user: User | None, league: League, match: MatchView, entrants: Sequence[Entrant]
) -> Command | None:
    """None without the seed and the bots."""
    if match.seed is None or not all(entrant.bot for entrant in entrants):
        return None
    files = _files(db, user, entrants)
    if league.seats == 1:  # Each played the seed alone.
        lines = [_play(league, match, [one], files, f"-{one.id}") for one in entrants]
    else:
        lines = [_play(league, match, entrants, files)]
    environment = [File(game.partition(":")[2], None)] if (game := league.game or "").endswith(".py") else []
    return Command("\n".join(lines), [*files.values(), *environment])


def runtime_of(entrant: Entrant) -> Artifact | None:
    return BotSpec.model_validate(entrant.bot).runtime if entrant.bot else None


def may_read_runtime(db: Session, user: User | None, runtime: Artifact) -> bool:
    return any(
        owns(user, one) for one in db.scalars(select(Runtime.owner_id).filter_by(sha256=runtime.sha256))
    )


def _files(db: Session, user: User | None, entrants: Sequence[Entrant]) -> dict[Artifact, File]:
    """Where two have one name, as versions do, an entrant's id tells them apart."""
    # Of each: its address, that prefix, and whether it may be read
    sources: dict[Artifact, tuple[str, str, bool]] = {}
    for entrant in entrants:
        bot, home = BotSpec.model_validate(entrant.bot), f"/entrants/{entrant.id}"
        if bot.upload and not (bot.upload in sources and sources[bot.upload][2]):
            sources[bot.upload] = (f"{home}/file", f"{entrant.id}-", may_read_source(user, entrant))
        if bot.runtime:
            readable = may_read_runtime(db, user, bot.runtime)
            sources[bot.runtime] = (f"{home}/runtime", f"{entrant.id}-runtime-", readable)
    uses = Counter(artifact.filename for artifact in sources)
    files = {}
    for artifact, (address, prefix, readable) in sources.items():
        clash = uses[artifact.filename] > 1
        link = url(address, numbered=1 if clash else None) if readable and user else None
        files[artifact] = File(prefix * clash + artifact.filename, link)
    return files


def _play(
    league: League,
    match: MatchView,
    entrants: Sequence[Entrant],
    files: dict[Artifact, File],
    suffix: str = "",
) -> str:
    bots = [BotSpec.model_validate(entrant.bot) for entrant in entrants]
    words = [_bot_word(bot, files) for bot in bots]
    words += ["--seed", str(match.seed)]
    for name, value in league.options.items():
        words += [] if value is None else ["--option", f"{name}={value}"]
    if any(bot.temperature is not None for bot in bots):
        default = _default_temperature(league)
        words += [f"--temperature={default if bot.temperature is None else bot.temperature}" for bot in bots]
    words += _once_or_each("--runtime", [f"./{files[bot.runtime].name}" for bot in bots if bot.runtime])
    words += _python_words([bot.python for bot in bots if bot.runtime])
    if league.game is None:  # Not every referee leaves a replay.
        return shlex.join(["matchyard", "play", "--league", league.name, *words])
    return shlex.join(
        ["matchyard", "play", league.game, *words, "--replay", f"match-{match.id}{suffix}.html"]
    )


def _python_words(pythons: Sequence[str | None]) -> list[str]:
    """Placeholders, because the worker's paths would mean nothing here."""
    named = list(dict.fromkeys(filter(None, pythons)))
    holders: dict[str | None, str] = {
        path: "PATH_OF_YOUR_PYTHON" + f"_{number}" * (len(named) > 1) for number, path in enumerate(named, 1)
    }
    return _once_or_each("--python", [holders.get(path, OWN_PYTHON) for path in pythons]) if named else []


def _once_or_each(flag: str, values: Sequence[str]) -> list[str]:
    return [word for value in (values if len(set(values)) > 1 else values[:1]) for word in (flag, value)]


def _bot_word(bot: BotSpec, files: dict[Artifact, File]) -> str:
    if bot.upload is None:
        return str(bot.builtin)
    # Without "./", a file named "cmd:..." would be run as a command.
    return f"{WEIGHTS_PREFIX if bot.runtime else ''}./{files[bot.upload].name}"


def _default_temperature(league: League) -> float:
    if library_of(league.game or ""):
        return float(league.options[f"{OWN_PREFIX}temperature"])
    return find_game(league.game or "").setup(league.options, league.seats).game.default_temperature
