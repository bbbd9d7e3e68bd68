"""Entrants whose rounds never vary have played one round, however often they play it.

A table is the entrants of a round in their order of seating, and a tally is the results that are weighed
together: a league's rated ones, or those of one gate's check or one playoff. A table's first round in a tally
counts at once. Equal ones are held back, and count as soon as any round differs, for then it was chance that
made them equal. If none does, the table rests.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import combinations
from operator import attrgetter
from typing import Final, TypeAlias

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from matchyard.results import MatchResult, digest_of
from matchyard_server.context import Server
from matchyard_server.leagues.models import FirstRound, League
from matchyard_server.leagues.service import advance_revision

Table: TypeAlias = tuple[int, ...]

EQUAL_ROUNDS_TO_REST: Final = 32
OF_TALLY: Final = FirstRound.tally == bindparam("tally")
FIRST_ROUNDS: Final = select(FirstRound).where(OF_TALLY, FirstRound.players.in_(bindparam("tables")))
RESTING: Final = select(FirstRound.players).where(OF_TALLY, FirstRound.times >= EQUAL_ROUNDS_TO_REST)


def without_repeats(
    server: Server,
    db: Session,
    league: League,
    tally: str,
    worker_id: int,
    entrant_ids: Sequence[int],
    results: list[MatchResult],
) -> list[MatchResult]:
    """What counts now, by round. `results` are whole rounds in order, whose `players` index `entrant_ids`."""
    courses = defaultdict[Table, set[tuple[Table, int | None]]](set)
    tables = {}
    for players, digest in _two_courses_of_each_seating(results):
        seated = tuple(entrant_ids[player] for player in players)
        tables[players] = table_of(seated)
        courses[tables[players]].add((seated if league.seats > 1 else (), digest))
    # Where the moves were not seen, equal results may be different matches.
    seen = {
        _key(table): table for table in courses if all(digest is not None for _, digest in courses[table])
    }
    if not seen:
        return results
    known = {row.players: row for row in db.scalars(FIRST_ROUNDS, {"tally": tally, "tables": list(seen)})}

    counted_up_to: dict[Table, int] = {}
    released: list[MatchResult] = []
    for key, table in seen.items():
        if (first := known.get(key)) is None:
            ids = {"league_id": league.id, "lowest_id": min(table), "highest_id": max(table)}
            first = FirstRound(tally=tally, players=key, worker_id=worker_id, times=0, held=[], **ids)
            db.add(first)
        elif first.varies:
            continue
        rested, digest = first.times >= EQUAL_ROUNDS_TO_REST, digest_of(sorted(courses[table]))
        if len(courses[table]) > len(dict(courses[table])) or first.digest not in (None, digest):
            released += (_restore(held, entrant_ids) for held in first.held)
            first.varies, first.times, first.held = True, 0, []
        else:
            own = [result for result in results if tables[result.players] == table]
            counted_up_to[table] = -1 if first.times else own[0].round
            first.digest, first.times = digest, first.times + len({result.round for result in own})
            equal = (_hold(result, entrant_ids) for result in own if result.round > counted_up_to[table])
            first.held = [*first.held, *equal] if first.times < EQUAL_ROUNDS_TO_REST else []
        if tally == rated_tally(league.id) and rested != (first.times >= EQUAL_ROUNDS_TO_REST):
            league.has_repeats = True
            advance_revision(server, db, league)

    if counted_up_to:
        results = [one for one in results if one.round <= counted_up_to.get(tables[one.players], one.round)]
    return sorted([*released, *results], key=attrgetter("round")) if released else results


def rated_tally(league_id: int) -> str:
    return f"league {league_id}"


def table_of(seated: Sequence[int]) -> Table:
    """The same for every rotation of the seats."""
    return min((*seated[shift:], *seated[:shift]) for shift in range(len(seated)))


def resting_tables(db: Session, tally: str) -> list[Table]:
    return [tuple(map(int, key.split())) for key in db.scalars(RESTING, {"tally": tally})]


def resting_pairs(db: Session, league: League) -> frozenset[tuple[int, int]]:
    """Those whom the ladder need not ask again."""
    tables = resting_tables(db, rated_tally(league.id)) if league.has_repeats else ()
    return frozenset(pair for table in tables for pair in combinations(sorted(set(table)), 2))


def forget_first_rounds_of(db: Session, worker_id: int) -> None:
    """When its matches are voided, so that those rounds are played and counted again."""
    db.execute(delete(FirstRound).filter_by(worker_id=worker_id, varies=False))


def _two_courses_of_each_seating(results: Sequence[MatchResult]) -> list[tuple[tuple[int, ...], int | None]]:
    """The first, and another if there is one. More would tell nothing, and a job holds thousands."""
    first: dict[tuple[int, ...], int | None] = {}
    other = {
        one.players: one.digest for one in results if first.setdefault(one.players, one.digest) != one.digest
    }
    return [*first.items(), *other.items()]


def _key(table: Table) -> str:
    return " ".join(map(str, table))


def _hold(result: MatchResult, entrant_ids: Sequence[int]) -> dict[str, object]:
    seated = tuple(entrant_ids[player] for player in result.players)
    return asdict(replace(result, players=seated, replay=None))


def _restore(held: dict[str, object], entrant_ids: Sequence[int]) -> MatchResult:
    result = MatchResult(**held)  # type: ignore[arg-type]
    return replace(result, players=tuple(map(entrant_ids.index, result.players)))
