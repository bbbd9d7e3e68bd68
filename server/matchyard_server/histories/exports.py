"""Writes out a league's rated matches, in memory that does not grow with their number."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, repeat
from typing import Final

from sqlalchemy import ColumnElement, func, select

from matchyard.formats.histories.lines import write_lines
from matchyard.formats.histories.match_rows import write_match_rows
from matchyard.formats.histories.records import PastMatch
from matchyard.stats.pairs import EMPTY_SEAT
from matchyard.wire.histories import ExportFormat
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.leagues.models import League
from matchyard_server.matches.columns import MatchColumns, unpack
from matchyard_server.matches.models import Batch

BATCHES_AT_A_TIME: Final = 64
LINES_AT_A_TIME: Final = 2000


def export_history(server: Server, league: League, form: ExportFormat) -> Iterator[bytes]:
    """Chunks of the file. Matches that arrive meanwhile are left for the next export."""
    so_far = batches_so_far(server)
    matches = rated_matches(server, league, so_far)
    if form == ExportFormat.CSV:
        seatings = (unpack(batch, details=False).entrants for batch in rated_batches(server, league, so_far))
        lines = write_match_rows(
            matches, max((seating.shape[1] for seating in seatings), default=league.seats)
        )
    else:
        lines = write_lines(matches)
    while chunk := b"".join(islice(lines, LINES_AT_A_TIME)):
        yield chunk


def rated_matches(server: Server, league: League, wanted: ColumnElement[bool]) -> Iterator[PastMatch]:
    names = entrant_names(server, league)
    return chain.from_iterable(
        past_matches(unpack(one), names) for one in rated_batches(server, league, wanted)
    )


def batches_so_far(server: Server) -> ColumnElement[bool]:
    """Later ones may seat entrants that are newer than a list of names."""
    with server.reading() as db:
        return Batch.id <= (db.scalar(select(func.max(Batch.id))) or 0)


def entrant_names(server: Server, league: League) -> dict[int, str]:
    with server.reading() as db:
        return dict(db.execute(select(Entrant.id, Entrant.name).filter_by(league_id=league.id)).all())


def rated_batches(server: Server, league: League, wanted: ColumnElement[bool]) -> Iterator[Batch]:
    """Oldest first. No connection is held while a slow client reads."""
    batches = select(Batch).filter_by(league_id=league.id, rated=True, voided=False).where(wanted)
    last = 0
    while True:
        with server.reading() as db:
            found = db.scalars(
                batches.where(Batch.id > last).order_by(Batch.id).limit(BATCHES_AT_A_TIME)
            ).all()
        if not found:
            return
        yield from found
        last = found[-1].id


def past_matches(matches: MatchColumns, names: Mapping[int, str]) -> Iterator[PastMatch]:
    """Made column by column, which takes half the time."""
    by_seat = (map(names.get, seat) for seat in matches.entrants.T.tolist())
    players, ranks = zip(*by_seat, strict=True), zip(*matches.ranks.T.tolist(), strict=True)
    facts = matches.facts and [row or None for row in matches.facts]
    details = (matches.seeds, matches.scores, matches.turns, matches.faults, facts, matches.seat_facts)
    padded = map(
        PastMatch._make, zip(players, ranks, *(one or repeat(None) for one in details), strict=False)
    )
    if (matches.entrants != EMPTY_SEAT).all():
        return padded
    seats = (matches.entrants != EMPTY_SEAT).sum(axis=1).tolist()
    return (
        match._replace(players=match.players[:size], ranks=match.ranks[:size])
        for match, size in zip(padded, seats, strict=True)
        if size
    )
