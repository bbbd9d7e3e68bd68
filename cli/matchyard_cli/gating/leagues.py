"""Where a gate runs: in a league of a running server, or on a temporary server of its own."""

import tempfile
from collections.abc import Iterator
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
from matchyard_cli.gating.settings import GateSettings
from matchyard_cli.terminal import remark

TEMPORARY_LEAGUE: Final = "gate"


@dataclass(frozen=True)
class Venue:
    client: Client
    league: str
    lasting: bool  # Whether its pages will still be there afterwards


@contextmanager
def open_venue(settings: GateSettings, workers: int | None, trust_bots: bool) -> Iterator[Venue]:
    if not (settings.league or settings.game):
        raise InvalidInputError("Name a --league on a server, or a --game to play on a temporary one.")
    if settings.league and (client := _find_server(settings)):
        with client:
            if settings.game:
                _require_game(client.league(settings.league), settings.game)
            yield Venue(client, settings.league, lasting=True)
    else:
        with _temporary_venue(settings, workers, trust_bots) as venue:
            yield venue


def _find_server(settings: GateSettings) -> Client | None:
    """None if there is none, and the game allows a temporary one in its place."""
    try:
        return Client()
    except NoServerError:
        if not settings.game:
            raise
    remark(
        f"No server runs here and MATCHYARD_URL is not set, so the league {settings.league} is not used: "
        "the bot meets none of its entrants, and does not join it."
    )
    return None


def _require_game(league: LeagueView, game: str) -> None:
    if league.game not in (None, game.lower()):  # An external referee does not say what it plays.
        raise InvalidInputError(
            f"The league {league.name} plays {league.game}, not {game}. Name another league or game."
        )


@contextmanager
def _temporary_venue(settings: GateSettings, workers: int | None, trust_bots: bool) -> Iterator[Venue]:
    from matchyard.games.registry import find_game
    from matchyard_cli.supervisor.yard import Crew, running_yard
    from matchyard_server.settings import read_settings

    game = find_game(settings.game or "").setup(settings.options, settings.seats).game
    needs_company = (
        settings.rival in (None, *CHOSEN_RIVALS)
        or settings.min_rating is not None
        or settings.no_new_findings
    )
    fields = settings.model_dump(include={"game", "options", "seats"})
    draft = validate(
        LeagueDraft, fields | {"name": TEMPORARY_LEAGUE, "sparring": needs_company}, "The league"
    )
    remark(f"Starting a temporary server for {game.title}.")
    with tempfile.TemporaryDirectory(prefix="matchyard-gate-") as folder:
        # The environment may describe a real server, whose database and queue are not ours to use.
        own = dict.fromkeys(["database_url", "broker_url", "public_url"])
        server = read_settings(data=Path(folder), host="127.0.0.1", port=0, announce=False, log_level="error")
        server = server.model_copy(update=own)
        crew = Crew(workers, trust_bots, warm_games=[])
        with running_yard(server, crew) as yard, Client(yard.settings.url, yard.admin_token) as client:
            client.create_league(draft)
            yield Venue(client, draft.name, lasting=False)
