"""Reviews a league: finds what is wrong, remembers and announces it, and thins long runs."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Final

import numpy as np
from pydantic import JsonValue
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.games.registry import find_game
from matchyard.stats.guard.collapse import Behaviour
from matchyard.stats.guard.evidence import Debts, owe
from matchyard.stats.guard.findings import FEWEST_GAMES, Finding, Kind, Sign, Standing
from matchyard.stats.guard.review import review, standing_of
from matchyard.stats.guard.thinning import stays_active
from matchyard.stats.pairs import PairCounts
from matchyard.wire.entrants import Status
from matchyard.wire.guard import FindingView
from matchyard.wire.webhooks import WebhookEvent
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import note_change
from matchyard_server.guard.evidence import evidence_rules, payable
from matchyard_server.guard.models import StandingFinding
from matchyard_server.guard.outlook import Outlook
from matchyard_server.guard.views import finding_view
from matchyard_server.leagues.models import League
from matchyard_server.matches.models import BehaviourSum
from matchyard_server.webhooks.service import queue_message

NOTABLE_Z: Final = 3.5


@dataclass(frozen=True)
class Review:
    outlook: Outlook
    findings: list[FindingView]
    suspicions: list[FindingView]
    suspicion_debts: Debts
    standing: Standing

    @cached_property
    def settled(self) -> bool:
        snapshot = self.outlook.snapshot
        building = any(
            one.status == Status.BUILDING and not one.candidate for one in snapshot.entrants.values()
        )
        return not (building or snapshot.unplaced or self.suspicion_debts or any(self.outlook.debts.values()))

    @property
    def news(self) -> tuple[object, ...]:
        """What a page or a waiting caller would want to hear of a change in."""
        return self.findings, self.suspicions, self.settled

    def still_owed(self, pairs: PairCounts) -> Debts:
        """What the suspicions lack by now. They are doubled again only after another review."""
        debts: Debts = defaultdict(dict)
        for entrant, owed in self.suspicion_debts.items():
            opponents = np.array(list(owed))
            since = (
                pairs.between(entrant, opponents)[0]
                - self.outlook.snapshot.pairs.between(entrant, opponents)[0]
            )
            owe(debts, np.array(entrant), opponents, np.array(list(owed.values())) - since)
        return debts


def review_league(server: Server, outlook: Outlook) -> Review:
    snapshot = outlook.snapshot
    with server.reading() as db:
        league = db.get_one(League, snapshot.league_id)
        standing = load_standing(db, league.id)
        found = review(outlook.table, standing, _load_behaviour(db, league, outlook), outlook.exploiters)
        found = [
            replace(one, confirmed=False) if _is_premature(outlook, one, standing) else one for one in found
        ]
        findings = [finding_view(db, league, outlook, one) for one in found if one.confirmed]
        suspicions = [finding_view(db, league, outlook, one) for one in found if _is_worth_showing(one)]
    # Until the routine games are in, a suspicion may be no more than the order in which they were played.
    doubts = [one for one in found if not one.confirmed and one.kind is not Kind.BLIND]
    doubts = [one for one in doubts if not _awaits_most_evidence(outlook, one)]
    debts = evidence_rules(snapshot, outlook.runs).for_suspicions(doubts)
    return Review(outlook, findings, suspicions, payable(snapshot, debts), standing_of(found))


def act_on(server: Server, review: Review) -> None:
    """Remember and announce its findings, and thin long runs."""
    league_id = review.outlook.snapshot.league_id
    with server.reading() as db:
        has_news = review.standing != load_standing(db, league_id)
    if has_news:
        _remember(server, league_id, review.standing, review.findings)
    _thin(server, review.outlook)


def load_standing(db: Session, league_id: int) -> Standing:
    return {
        row.key: tuple(row.witness)
        for row in db.scalars(select(StandingFinding).filter_by(league_id=league_id))
    }


def _is_worth_showing(found: Finding) -> bool:
    """Most suspicions are chance. They get their games, but only the stronger ones a mention."""
    return not found.confirmed and (found.z >= NOTABLE_Z or found.kind is Kind.BLIND)


def _awaits_most_evidence(outlook: Outlook, found: Finding) -> bool:
    debts = outlook.debts[found.run]
    return 2 * sum(entrant in debts for entrant in found.late.tolist()) > len(found.late)


def _is_premature(outlook: Outlook, found: Finding, standing: Standing) -> bool:
    """A run is not called blind while an outsider is on its way to meet it."""
    if found.kind is not Kind.BLIND or found.key in standing or found.run is None:
        return False
    snapshot = outlook.snapshot
    if any(entry.status == Status.BUILDING and entry.anchor for entry in snapshot.entrants.values()):
        return True
    if found.sign is Sign.NO_OUTSIDER:
        return False
    debts = outlook.debts[found.run]
    due = np.intersect1d(
        [*debts, *{other for owed in debts.values() for other in owed}], outlook.run(found.run).outsiders
    )
    return bool(
        (
            snapshot.pairs.between(found.late[:, None], due.astype(np.int64))[0].sum(axis=0) < FEWEST_GAMES
        ).any()
    )


def _load_behaviour(db: Session, league: League, outlook: Outlook) -> Behaviour | None:
    if league.game is None or not outlook.runs:
        return None
    columns = (BehaviourSum.entrant_id, BehaviourSum.figure, BehaviourSum.matches)
    sums = select(*columns, BehaviourSum.total, BehaviourSum.squares)
    sums = sums.join(Entrant, Entrant.id == BehaviourSum.entrant_id).where(Entrant.league_id == league.id)
    rows = db.connection().execute(sums.where(Entrant.run.is_not(None))).all()
    if not rows:
        return None
    entrant, figure, *values = np.array(list(map(tuple, rows)), dtype=np.float64).T
    ids, row = np.unique(entrant.astype(np.int64), return_inverse=True)
    names = find_game(league.game).behaviour_names
    known = figure < len(names)
    tables = np.zeros((3, len(ids), len(names)))
    tables[:, row[known], figure[known].astype(np.int64)] = np.array(values)[:, known]
    return Behaviour(names, ids, tables[0, :, 0], tables[1], tables[2])


def _remember(server: Server, league_id: int, standing: Standing, findings: list[FindingView]) -> None:
    with server.writing() as db:
        rows = {row.key: row for row in db.scalars(select(StandingFinding).filter_by(league_id=league_id))}
        for view in findings:
            if row := rows.pop(view.key, None):
                row.witness = list(standing[view.key])
            else:
                db.add(StandingFinding(league_id=league_id, key=view.key, witness=list(standing[view.key])))
                describe = partial(_finding_message, db.get_one(League, league_id), view)
                queue_message(server, db, league_id, WebhookEvent.FINDING_RAISED, describe)
        for cleared in rows.values():
            db.delete(cleared)


def _finding_message(league: League, view: FindingView) -> dict[str, JsonValue]:
    return {"league": league.name, **view.model_dump(mode="json")}


def _thin(server: Server, outlook: Outlook) -> None:
    """Take old checkpoints out of ladder play, once they are placed. They keep their files and results."""
    old = [
        entry.id
        for run in outlook.runs.values()
        for entry in map(
            outlook.snapshot.entrants.get, run.checkpoints[~stays_active(len(run.checkpoints))].tolist()
        )
        if entry and entry.status == Status.PLACED and not entry.thinned
    ]
    if old:
        with server.writing() as db:
            entrants = db.scalars(select(Entrant).where(Entrant.id.in_(old))).all()
            for entrant in entrants:
                entrant.thinned = True
            note_change(server, db, *entrants)
