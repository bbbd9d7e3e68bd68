"""Where a gate runs: in a league of a running server, or on a temporary server of its own."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from matchyard.client import Client
from matchyard.client.discovery import NoServerError
from matchyard.errors import InvalidInputError
from matchyard.validation import validate
from matchyard.wire.gates import CHOSEN_RIVALS
from matchyard.wire.leagues import LeagueDraft, LeagueView
from matchyard.wire.referees import KAGGLE_PREFIX
from matchyard_cli.gating.settings import GateSettings
from matchyard_cli.terminal import remark

TEMPORARY_LEAGUE: Final = "gate"


@dataclass(frozen=True)
class GateLeague:
    client: Client
    name: str
    lasting: bool  # Whether its pages will still be there afterwards


@contextmanager
def open_league(settings: GateSettings, workers: int | None, trust_bots: bool) -> Iterator[GateLeague]:
    if settings.python and not (settings.game or "").startswith(KAGGLE_PREFIX):
        raise InvalidInputError("--python is for a game named kaggle:NAME.")
    if settings.league:
        with _connect(settings) as client:
            _require_same_play(client.league(settings.league), settings)
            yield GateLeague(client, settings.league, lasting=True)
    elif settings.game:
        with _temporary_league(settings, workers, trust_bots) as league:
            yield league
    else:
        raise InvalidInputError("Name a --league on a server, or a --game to play on a temporary one.")


def _connect(settings: GateSettings) -> Client:
    try:
        return Client()
    except NoServerError as error:
        raise NoServerError(
            f"{error} To gate without the league {settings.league}, pass --game and no --league."
        ) from error


def _require_same_play(league: LeagueView, settings: GateSettings) -> None:
    """A league plays by its own options, so a verdict there says nothing of any others."""
    from matchyard.formats.game_files import pack_game
    from matchyard.games.registry import find_game

    # An external referee does not say what it plays.
    game = settings.game
    if (
        game
        and league.game
        and (game.startswith(KAGGLE_PREFIX) or league.game != find_game(pack_game(game)[0]).name)
    ):
        raise InvalidInputError(
            f"The league {league.name} plays {league.game}, not {game}. Name another league or game."
        )
    asked = settings.options
    if asked and league.game and not find_game(league.game).is_users_code:  # That code is the server's.
        setup = find_game(league.game).setup(league.options | asked, league.seats)
        asked = setup.options.model_dump(mode="json", include=set(asked))
    played = {**league.options, "seats": league.seats}
    for name, value in {**asked, "seats": settings.seats or league.seats}.items():
        if str(played.get(name)).lower() != str(value).lower():
            raise InvalidInputError(
                f"The league {league.name} does not play with {name}={value}. "
                "Name another league, or pass --game and no --league."
            )


@contextmanager
def _temporary_league(settings: GateSettings, workers: int | None, trust_bots: bool) -> Iterator[GateLeague]:
    from matchyard_cli.supervisor.yard import Crew, running_yard
    from matchyard_server.settings import read_settings

    title, upload_rules = _read_rules(settings)
    needs_company = (
        any(rival in CHOSEN_RIVALS for rival in settings.rivals)
        or settings.min_rating is not None
        or settings.no_new_findings
    )
    remark(f"Starting a temporary server for {title}.")
    with tempfile.TemporaryDirectory(prefix="matchyard-gate-") as folder:
        # The environment may describe a real server, whose database and queue are not ours to use.
        own = dict.fromkeys(["database_url", "broker_url", "public_url"])
        server = read_settings(data=Path(folder), host="127.0.0.1", port=0, announce=False, log_level="error")
        server = server.model_copy(update=own)
        crew = Crew(workers, trust_bots, warm_games=[])
        with running_yard(server, crew) as yard, Client(yard.settings.url, yard.admin_token) as client:
            fields = upload_rules(client) | {"name": TEMPORARY_LEAGUE, "sparring": needs_company}
            client.create_league(draft := validate(LeagueDraft, fields, "The league"))
            if needs_company and not client.entrants(draft.name):
                raise InvalidInputError(
                    f"{title} has no built-in bots to measure it by. Name an opponent with --against."
                )
            yield GateLeague(client, draft.name, lasting=False)


def _read_rules(settings: GateSettings) -> tuple[str, Callable[[Client], dict[str, object]]]:
    """Check them before a server is started. Gives the game's title, and what uploads a league's fields."""
    from matchyard.formats.game_files import upload_game
    from matchyard.games.registry import find_game, library_of
    from matchyard_arena.external.kaggle_rules import read_kaggle
    from matchyard_arena.interpreters import python_at

    name = settings.game or ""
    if name.startswith(KAGGLE_PREFIX):
        python = python_at(settings.python) if settings.python else None
        source = read_kaggle(name, settings.option_texts, python, settings.seats)
        return name, lambda client: {
            "referee": {"command": source.spec, "files": client.upload_referee_files(source.archive).sha256},
            "seats": source.seats,
        }
    game = find_game(name)
    if not library_of(game.name):  # Otherwise the server checks the options, in its sandbox.
        game.setup(settings.options, settings.seats)
    fields = settings.model_dump(include={"options", "seats"})
    return game.title, lambda client: fields | upload_game(game.name, (), client.upload_referee_files)
