"""Adds a history to a league: all of its new matches, or none."""

from collections.abc import Mapping, Sequence
from itertools import chain, compress, islice
from typing import IO, Final

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.formats.histories import overlap
from matchyard.formats.histories.reading import read_history
from matchyard.formats.histories.records import MOST_MATCHES, PastMatch
from matchyard.stats.pairs import EMPTY_SEAT
from matchyard.wire.histories import ImportOptions, ImportReport
from matchyard.wire.leagues import LeagueDraft
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import require_owner
from matchyard_server.context import Server
from matchyard_server.entrants.service import import_entrants, versioned_name
from matchyard_server.histories.exports import (
    batches_so_far,
    entrant_names,
    past_matches,
    rated_batches,
    rated_matches,
)
from matchyard_server.histories.models import Import
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import create_league, find_league
from matchyard_server.matches.columns import MatchColumns, unpack
from matchyard_server.matches.models import Batch
from matchyard_server.matches.storage import store_matches

KIND: Final = "import"
MOST_FACTS: Final = 256


def import_history(
    server: Server, name: str, user: User, file: IO[bytes], options: ImportOptions
) -> ImportReport:
    with server.reading() as db:
        league = _owned_league(db, name, user)
    # The slow part comes before the transaction, which holds up workers' results.
    matches = _read_all(file, options)
    players = dict.fromkeys(chain.from_iterable(match.players for match in matches))
    prints = overlap.fingerprint(matches)
    held = []
    if league and not options.separate:
        exported = prints[: _exported_opening(server, league, matches)]
        held = [
            exported if len(exported) else overlap.fingerprint(_played_here(server, league, players, matches))
        ]

    with server.writing() as db:
        existing = _owned_league(db, name, user)
        league = existing or create_league(server, db, LeagueDraft(name=name), user)
        imports = {
            row: np.frombuffer(row.fingerprints, overlap.FINGERPRINT)
            for row in db.scalars(select(Import).filter_by(league_id=league.id))
        }
        compared = [] if options.separate else [*imports.values(), *held]
        known = overlap.known_matches(prints, compared, revised=options.revised)
        new = list(compress(matches, (~known).tolist()))
        if new:
            ids = import_entrants(server, db, league, user, players)
            store_matches(server, db, league, _columns(new, ids), KIND)
            for row, earlier in imports.items():
                if overlap.supersedes(prints, earlier):
                    db.delete(row)
            db.add(Import(league_id=league.id, fingerprints=prints.tobytes()))
    return ImportReport(
        league=name,
        created=existing is None,
        imported=len(new),
        known=len(matches) - len(new),
        entrants=len(players),
    )


def _owned_league(db: Session, name: str, user: User) -> League | None:
    """Imported results move everybody's ratings, and nothing can check them."""
    if db.scalar(select(League.id).filter_by(name=name)) is None:
        return None
    league = find_league(db, name, user)
    require_owner(user, league.owner_id, f"the league {name}")
    return league


def _read_all(file: IO[bytes], options: ImportOptions) -> list[PastMatch]:
    matches = list(islice(read_history(file, options.games_per_pair), MOST_MATCHES + 1))
    if not matches:
        raise InvalidInputError("The file holds no matches.")
    if len(matches) > MOST_MATCHES:
        raise TooLargeError(f"One import takes up to {MOST_MATCHES:,} matches. Split the file.")
    # Facts are stored by column, so each name costs a cell in every match.
    if len({name for match in matches for name in match.facts or ()}) > MOST_FACTS:
        raise TooLargeError(f"The matches of one import may have up to {MOST_FACTS} different facts.")
    return matches


def _exported_opening(server: Server, league: League, matches: Sequence[PastMatch]) -> int:
    """How many of the file's first matches are an export: 0 unless it or the league starts with the other."""
    count = 0
    for given, stored in zip(matches, rated_matches(server, league, batches_so_far(server)), strict=False):
        if (given.ranks, given.seed) != (stored.ranks, stored.seed):
            return 0
        if given.players != stored.players and not all(map(_was_called, stored.players, given.players)):
            return 0
        count += 1
    return count


def _was_called(name: str, earlier_name: str) -> bool:
    """An entrant gives up its bare name to a newer version."""
    version = name.rpartition("v")[2]
    return name == earlier_name or (
        version.isdecimal() and name == versioned_name(earlier_name, int(version))
    )


def _played_here(
    server: Server, league: League, players: Mapping[str, None], matches: Sequence[PastMatch]
) -> list[PastMatch]:
    """The league's own matches that the file may hold, as a part of an export does."""
    if not (seeds := {match.seed for match in matches} - {None}):
        return []
    played = batches_so_far(server) & (Batch.kind != KIND)
    names = entrant_names(server, league)
    named = np.array([entrant for entrant, name in names.items() if name in players])
    return [
        match
        for batch in rated_batches(server, league, played)
        if np.isin(unpack(batch, details=False).entrants, named).all(axis=1).any()
        for match in past_matches(unpack(batch), names)
        if match.seed in seeds
    ]


def _columns(matches: Sequence[PastMatch], ids: Mapping[str, int]) -> MatchColumns:
    players, ranks, seeds, scores, turns, faults, facts, seat_facts = zip(*matches, strict=True)
    seats = np.fromiter(map(len, players), np.int64)
    seated = np.arange(seats.max()) < seats[:, None]
    entrants, places = np.full((2, *seated.shape), EMPTY_SEAT, np.int32)
    entrants[seated] = np.fromiter(map(ids.__getitem__, chain.from_iterable(players)), np.int32)
    places[seated] = np.fromiter(chain.from_iterable(ranks), np.int32)
    return MatchColumns(
        entrants,
        places,
        faults=faults,
        seeds=seeds,
        rounds=_rounds(entrants, seats, seeds),
        scores=scores,
        turns=turns,
        facts=facts,
        seat_facts=seat_facts,
    )


def _rounds(
    entrants: NDArray[np.int32], seats: NDArray[np.int64], seeds: Sequence[int | None]
) -> list[int | None]:
    """A seed that the same entrants played once for each seat is a round: its matches share their luck."""
    keys = np.column_stack([np.sort(entrants), [seed or 0 for seed in seeds]])
    rows = keys.view(f"V{keys.itemsize * keys.shape[1]}").ravel()
    _, group, sizes = np.unique(rows, return_inverse=True, return_counts=True)
    whole = (sizes[group] == seats) & [seed is not None for seed in seeds]
    return [
        number if is_round else None for number, is_round in zip(group.tolist(), whole.tolist(), strict=True)
    ]
