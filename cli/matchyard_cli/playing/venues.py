"""Where `matchyard play` plays: a built-in game, or an external referee."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Game
from matchyard.games.registry import find_game
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.pool import OpenReferee
from matchyard_arena.resolving import resolve_bot

ANY_SEED = range(-(2**63), 2**63)


@dataclass(frozen=True)
class Venue:
    game: Game[Any] | None
    seeds: range
    resolve: Callable[[str, str | None], Bot]  # From a bot's name on the command line, and its runtime's
    open_referee: OpenReferee
    referee_sha256: str | None = None  # Of an external referee's files


def built_in_venue(arena: Arena, game: str, options: Mapping[str, str], seats: int) -> Venue:
    setup = find_game(game).setup(options, seats)
    return Venue(
        setup.game,
        setup.game.seeds,
        lambda text, runtime: arena.resolve(text, setup, runtime),
        partial(Arena.referee, setup=setup),
    )


def external_venue(
    arena: Arena,
    command: str | None,
    config: Path | None,
    options: Mapping[str, str],
    files: Sequence[Path],
    seats: int,
) -> Venue:
    from matchyard.formats.peer_configs import numbered_seats, read_referee
    from matchyard_arena.external.game import ExternalGame

    source = read_referee(command, config, options, files)
    if (needed := numbered_seats(source.spec)) not in (None, seats):
        raise InvalidInputError(f"The referee's command seats {needed} bots, not {seats}.")
    game = ExternalGame.from_archive(arena, source.spec, source.archive)
    resolve = partial(resolve_bot, prepare=partial(game.prepare, arena))
    return Venue(None, ANY_SEED, resolve, game.referee, sha256(source.archive).hexdigest())
