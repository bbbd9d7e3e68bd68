"""Replays for the match page: simulated once, then read turn by turn."""

import gzip
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Final

from matchyard.errors import MatchyardError, NotFoundError
from matchyard.replays import Exchange, Replay, decode_replay
from matchyard.viewer.page import match_json, record
from matchyard.wire.bots import BotSpec
from matchyard.wire.matches import MatchView
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.leagues.models import League
from matchyard_server.matches.queries import replay_text

KEPT: Final = 4  # The largest hold tens of megabytes of text each.
PRIVATE: Final = "(for the bot's owner and admins)"


@dataclass(frozen=True)
class Simulation:
    gzipped_match: bytes
    exchanges: Sequence[Sequence[Exchange | None]]

    def step(self, step: int, readable: Sequence[bool]) -> list[Exchange | None]:
        """With the stderr of the `readable` seats only."""
        if step >= len(self.exchanges):
            raise NotFoundError(f"This match has {len(self.exchanges)} turns.")
        return [
            exchange if may_read or exchange is None else replace(exchange, stderr=PRIVATE)
            for exchange, may_read in zip(self.exchanges[step], readable, strict=True)
        ]


class Simulations:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._cached = lru_cache(KEPT)(self._simulate)
        self._warm_games: set[str] = set()

    def of(self, match: MatchView) -> Simulation:
        return self._cached(match.id, tuple(match.players))

    def warm_up(self, game: str, match: MatchView) -> None:
        """Loading a game's rules takes longer than any replay, so do it while a list is being read."""
        if game not in self._warm_games:
            self._warm_games.add(game)
            with suppress(MatchyardError):
                self.of(match)

    def _simulate(self, match_id: int, names: tuple[str, ...]) -> Simulation:
        with self._server.reading() as db:
            text = replay_text(db, match_id)
        replay = text and decode_replay(text)
        if not isinstance(replay, Replay):
            raise NotFoundError(f"Match {match_id} has no replay that Matchyard can draw.")
        recording = record(replay, names)
        return Simulation(gzip.compress(match_json(recording), compresslevel=1), recording.exchanges)


def file_names(entrants: Sequence[Entrant]) -> dict[int, str]:
    """What each upload is saved as. Where two have one file name, as versions do, ids tell them apart."""
    uploads = {entrant.id: entrant.filename for entrant in entrants if entrant.filename}
    clash = len(set(uploads.values())) < len(uploads)
    return {entrant: f"{entrant}-{name}" if clash else name for entrant, name in uploads.items()}


def rerun_command(league: League, match: MatchView, entrants: Sequence[Entrant]) -> str | None:
    """None without a game of ours, the seed and the bots, or if their runtimes differ."""
    if league.game is None or match.seed is None or not all(entrant.bot for entrant in entrants):
        return None
    files = file_names(entrants)
    if league.seats == 1:  # Each played the seed alone.
        return "\n".join(_play_command(league, match, [one], files, f"-{one.id}") for one in entrants)
    runtimes = (BotSpec.model_validate(entrant.bot).runtime for entrant in entrants)
    if len({runtime.sha256 for runtime in runtimes if runtime}) > 1:
        return None
    return _play_command(league, match, entrants, files)


def _play_command(
    league: League, match: MatchView, entrants: Sequence[Entrant], files: dict[int, str], suffix: str = ""
) -> str:
    bots = [BotSpec.model_validate(entrant.bot) for entrant in entrants]
    # Without "./", a file named "cmd:..." would be run as a command.
    words = [bot.builtin or f"./{files[entrant.id]}" for bot, entrant in zip(bots, entrants, strict=True)]
    words += ["--seed", str(match.seed)]
    for name, value in league.options.items():
        words += [] if value is None else ["--option", f"{name}={value}"]
    if runtime := next((bot.runtime for bot in bots if bot.runtime), None):
        words += ["--runtime", f"./{runtime.filename}"]
    return shlex.join(
        ["matchyard", "play", str(league.game), *words, "--replay", f"match-{match.id}{suffix}.html"]
    )
