"""Writes out a league's rated matches, in memory that does not grow with their number."""

from collections.abc import Iterator, Mapping
from itertools import islice, repeat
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
    for batch in rated_batches(server, league, wanted):
        yield from past_matches(unpack(batch), names)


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
    details = (
        matches.seeds,
        matches.scores,
        matches.turns,
        matches.faults,
        matches.facts,
        matches.seat_facts,
    )
    columns = (
        matches.entrants.tolist(),
        matches.ranks.tolist(),
        *(column or repeat(None) for column in details),
    )
    for entrants, ranks, seed, scores, turns, faults, facts, seat_facts in zip(*columns, strict=False):
        players = tuple(names[entrant] for entrant in entrants if entrant != EMPTY_SEAT)
        yield PastMatch(
            players, tuple(ranks[: len(players)]), seed, scores, turns, faults, facts or None, seat_facts
        )
