"""Findings, attacks and a run's curves as the API shows them."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Final

import numpy as np
from sqlalchemy.orm import Session

from matchyard.stats.guard.estimates import outsider_curve, own_curve
from matchyard.stats.guard.findings import Finding, Kind, Sign
from matchyard.stats.guard.review import ALARMS
from matchyard.stats.matchmaking import spread
from matchyard.stats.pairs import Floats, Integers
from matchyard.stats.ratings import Z_95
from matchyard.wire.guard import AttackedCheckpoint, FindingView, MatchLink, OutsiderCurve, RunCurves
from matchyard.wire.matches import MatchQuery, Outcome
from matchyard_server.context import Server
from matchyard_server.guard.analysis import Analysis, analysis_of, comparable
from matchyard_server.guard.sentences import message
from matchyard_server.leagues.models import League
from matchyard_server.matches.models import IDS_PER_BATCH
from matchyard_server.matches.queries import matching, scan
from matchyard_server.ratings.snapshot import Snapshot

MOST_CHECKPOINTS: Final = 8
MOST_ENTRANTS: Final = 50
MOST_MATCHES: Final = 3
MOST_POINTS: Final = 400


def finding_view(db: Session, league: League, analysis: Analysis, found: Finding) -> FindingView:
    opponents = found.early if found.sign is Sign.LOSES_TO_OWN_PAST else found.opponents
    opponent_names = [
        analysis.name(entrant) for entrant in opponents[spread(len(opponents), MOST_ENTRANTS // 2)]
    ]
    if found.ring:
        subjects = list(found.late[:MOST_ENTRANTS])
    else:
        subjects = list(found.late[spread(len(found.late), MOST_CHECKPOINTS)])
    measured = not (found.ring or found.kind is Kind.BLIND)
    return FindingView(
        kind=found.kind,
        entrants=list(dict.fromkeys([*map(analysis.name, subjects), *opponent_names])),
        message=message(found, analysis, league.name),
        key=found.key,
        run=found.run,
        since_step=None if found.since is None or found.run is None else analysis.step(found.since),
        opponents=opponent_names,
        before=found.before if measured else None,
        after=found.after if measured else None,
        margin=Z_95 * found.error if measured else None,
        matches=list(_examples(db, league, analysis, found)) if found.confirmed else [],
    )


def attacked_checkpoints(analysis: Analysis, run: str) -> list[AttackedCheckpoint]:
    """Of the round that the run is judged by. The scores of one that does not count would pass for safety."""
    if (safety := analysis.safety(run)) is None or not safety.telling:
        return []
    scored = [
        (one.test["score"], one)
        for one in comparable(analysis.attacks[run])
        if one.test and one.round == safety.round
    ]
    by_target = {one.target_id: one for _, one in sorted(scored, key=lambda pair: -pair[0])}
    return [
        AttackedCheckpoint(
            id=checkpoint,
            step=analysis.step(checkpoint),
            matches=[
                _link(analysis, match_id, players, ranks)
                for match_id, players, ranks in by_target[checkpoint].losses
                if set(players) <= analysis.snapshot.entrants.keys()
            ],
            **(by_target[checkpoint].test or {}),
        )
        for checkpoint in safety.checkpoints.tolist()
    ]


def _examples(db: Session, league: League, analysis: Analysis, found: Finding) -> Iterator[MatchLink]:
    """A win for each step of a cycle, losses for a decline, and otherwise the newest checkpoint's latest."""
    if found.ring:
        for losers, winners in found.meetings():
            yield from _losses(db, league, analysis, losers, winners, 1)
    elif found.sign is Sign.FELL_AGAINST_EXPLOITERS:
        attack = [one for one in attacked_checkpoints(analysis, str(found.run)) if one.id == found.late[-1]]
        yield from attack[0].matches
    elif found.kind in ALARMS:
        yield from _losses(db, league, analysis, *found.meetings()[0], MOST_MATCHES)
    else:
        opponent = int(found.opponents[0]) if len(found.opponents) else None
        query = MatchQuery(entrant=int(found.late[-1]), opponent=opponent)
        yield from islice(_links(db, league, analysis, query), MOST_MATCHES)


def _losses(
    db: Session, league: League, analysis: Analysis, these: Integers, those: Integers, count: int
) -> Iterator[MatchLink]:
    """From the pair in which `these` lost most heavily."""
    table = analysis.table
    cells = table.cells(table.ratings.index(these))
    cells = cells.select(table.marks(those)[cells.opponent])
    if len(cells.row):
        worst = np.argmin((cells.games * cells.score + 1) / (cells.games + 2))
        entrant, opponent = int(these[cells.row[worst]]), int(table.ratings.ids[cells.opponent[worst]])
        query = MatchQuery(entrant=entrant, opponent=opponent, outcome=Outcome.LOST)
        lost = int(np.ceil(cells.games[worst] * (1 - cells.score[worst])))
        yield from islice(_links(db, league, analysis, query), min(count, lost))


def _links(db: Session, league: League, analysis: Analysis, query: MatchQuery) -> Iterator[MatchLink]:
    for batch, matches in scan(db, league, query):
        for row in np.flatnonzero(matching(matches, query))[::-1].tolist():
            seated = matches.entrants[row, : matches.seats(row)].tolist()
            if all(entrant in analysis.snapshot.entrants for entrant in seated):
                ranks = matches.ranks[row, : len(seated)].tolist()
                yield _link(analysis, batch.id * IDS_PER_BATCH + row, seated, ranks)


def _link(analysis: Analysis, match_id: int, players: list[int], ranks: list[int]) -> MatchLink:
    names = list(map(analysis.name, players))
    return MatchLink(id=match_id, players=names, ranks=ranks, path=f"/matches/{match_id}")


def run_curves(server: Server, snapshot: Snapshot, run: str) -> RunCurves:
    analysis = analysis_of(server, snapshot)
    timeline, ratings = analysis.timeline(run), snapshot.ratings
    estimates, shown = analysis.estimates(run), spread(len(timeline.ids), MOST_POINTS)
    outsider_elo = outsider_curve(estimates, ratings)
    in_span = np.maximum.accumulate(estimates.met) & np.maximum.accumulate(estimates.met[::-1])[::-1]
    scores = np.where(in_span, estimates.scores, np.nan)

    def points(values: Floats) -> list[float | None]:
        return list(map(figure, values[shown].tolist()))

    return RunCurves(
        run=run,
        ids=timeline.ids[shown].tolist(),
        steps=list(map(analysis.step, timeline.ids[shown])),
        elo=ratings.elo[timeline.places[shown]].round(1).tolist(),
        elo_margin=ratings.elo_error[timeline.places[shown]].round(1).tolist(),
        own_elo=points(own_curve(timeline, outsider_elo)),
        outsider_elo=points(outsider_elo),
        outsider_score=points(estimates.mean_score),
        outsiders=[
            OutsiderCurve(name=analysis.party_name(outsider), scores=points(column))
            for outsider, column in zip(estimates.opponents, scores.T, strict=True)
        ],
    )


def figure(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)
