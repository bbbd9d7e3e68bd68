"""A finding as the API shows it, with matches that bear it out."""

from collections.abc import Iterator
from itertools import islice
from typing import Final

import numpy as np
from sqlalchemy.orm import Session

from matchyard.stats.guard.findings import Finding, Kind, Sign
from matchyard.stats.matchmaking import spread
from matchyard.stats.pairs import Integers
from matchyard.stats.ratings import Z_95
from matchyard.wire.guard import FindingView, MatchLink
from matchyard.wire.matches import MatchQuery, Outcome
from matchyard_server.guard.outlook import Outlook
from matchyard_server.guard.sentences import sentence
from matchyard_server.leagues.models import League
from matchyard_server.matches.models import IDS_PER_BATCH
from matchyard_server.matches.queries import matching, scan

MOST_CHECKPOINTS: Final = 8
MOST_ENTRANTS: Final = 50
MOST_MATCHES: Final = 3


def finding_view(db: Session, league: League, outlook: Outlook, found: Finding) -> FindingView:
    opponents = found.early if found.sign is Sign.LOSES_TO_OWN_PAST else found.opponents
    opponent_names = [
        outlook.name(entrant) for entrant in opponents[spread(len(opponents), MOST_ENTRANTS // 2)]
    ]
    if found.ring:
        subjects = [*found.witness, *found.late[len(found.ring) : MOST_ENTRANTS]]
    else:
        subjects = list(found.late[spread(len(found.late), MOST_CHECKPOINTS)])
    measured = found.kind not in (Kind.CYCLE, Kind.BLIND)
    return FindingView(
        kind=found.kind,
        entrants=list(dict.fromkeys([*map(outlook.name, subjects), *opponent_names])),
        message=sentence(found, outlook, league.name),
        key=found.key,
        run=found.run,
        since_step=None if found.since is None or found.run is None else outlook.step(found.since),
        opponents=opponent_names,
        before=found.before if measured else None,
        after=found.after if measured else None,
        margin=Z_95 * found.error if measured else None,
        matches=list(_examples(db, league, outlook, found)) if found.confirmed else [],
    )


def _examples(db: Session, league: League, outlook: Outlook, found: Finding) -> Iterator[MatchLink]:
    """A win for each step of a cycle, losses for a decline, and otherwise the newest checkpoint's latest."""
    if found.ring:
        for winners, losers in found.meetings():
            yield from _losses(db, league, outlook, losers, winners, 1)
    elif found.kind in (Kind.OVERFIT, Kind.REGRESSED, Kind.EXPLOITED):
        yield from _losses(db, league, outlook, *found.meetings()[0], MOST_MATCHES)
    else:
        opponent = int(found.opponents[0]) if len(found.opponents) else None
        query = MatchQuery(entrant=int(found.late[-1]), opponent=opponent)
        yield from islice(_links(db, league, outlook, query), MOST_MATCHES)


def _losses(
    db: Session, league: League, outlook: Outlook, these: Integers, those: Integers, count: int
) -> Iterator[MatchLink]:
    """From the pair in which `these` lost most heavily."""
    table = outlook.table
    cells = table.cells(table.ratings.index(these))
    cells = cells.select(table.marks(those)[cells.opponent])
    if len(cells.row):
        worst = np.argmin((cells.games * cells.score + 1) / (cells.games + 2))
        entrant, opponent = int(these[cells.row[worst]]), int(table.ratings.ids[cells.opponent[worst]])
        query = MatchQuery(entrant=entrant, opponent=opponent, outcome=Outcome.LOST)
        lost = int(np.ceil(cells.games[worst] * (1 - cells.score[worst])))
        yield from islice(_links(db, league, outlook, query), min(count, lost))


def _links(db: Session, league: League, outlook: Outlook, query: MatchQuery) -> Iterator[MatchLink]:
    for batch, matches in scan(db, league, query):
        for row in np.flatnonzero(matching(matches, query))[::-1].tolist():
            seated = matches.entrants[row, : matches.seats(row)].tolist()
            if all(entrant in outlook.snapshot.entrants for entrant in seated):
                match_id = batch.id * IDS_PER_BATCH + row
                players, ranks = list(map(outlook.name, seated)), matches.ranks[row, : len(seated)].tolist()
                yield MatchLink(id=match_id, players=players, ranks=ranks, path=f"/matches/{match_id}")
