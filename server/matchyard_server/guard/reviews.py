"""Reviews a league: finds what is wrong, remembers and announces it, and thins long runs."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from pydantic import JsonValue
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.stats.guard.evidence import OwedGames, owe
from matchyard.stats.guard.findings import FEWEST_GAMES, SUSPECTED, Finding, Kind, Standing
from matchyard.stats.guard.review import NOTABLE_Z, review, standing_of
from matchyard.stats.pairs import PairCounts
from matchyard.wire.entrants import Status
from matchyard.wire.guard import FindingView
from matchyard.wire.webhooks import WebhookEvent
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import note_change
from matchyard_server.guard.analysis import Analysis
from matchyard_server.guard.evidence import evidence_rules, old_checkpoints, payable
from matchyard_server.guard.models import StandingFinding
from matchyard_server.guard.plans import plan_attack
from matchyard_server.guard.views import finding_view
from matchyard_server.leagues.models import League
from matchyard_server.matches.models import BehaviourSum
from matchyard_server.webhooks.service import queue_message


@dataclass(frozen=True)
class Review:
    analysis: Analysis
    found: list[Finding]
    findings: list[FindingView]
    suspicions: list[FindingView]
    suspicion_games: OwedGames

    @cached_property
    def settled(self) -> bool:
        snapshot = self.analysis.snapshot
        building = any(
            one.status == Status.BUILDING and not one.candidate for one in snapshot.entrants.values()
        )
        return not (building or snapshot.unplaced or self.suspicion_games or any(self.analysis.owed.values()))

    @property
    def news(self) -> tuple[object, ...]:
        """What a page or a waiting caller would want to hear of a change in."""
        return (
            self.findings,
            self.suspicions,
            self.settled,
            [run.attacks for run in self.analysis.runs.values()],
        )

    def still_owed(self, pairs: PairCounts) -> OwedGames:
        """What the suspicions lack by now. They are doubled again only after another review."""
        wanted: OwedGames = defaultdict(dict)
        for entrant, owed in self.suspicion_games.items():
            opponents = np.array(list(owed))
            since = (
                pairs.between(entrant, opponents)[0]
                - self.analysis.snapshot.pairs.between(entrant, opponents)[0]
            )
            owe(wanted, np.array(entrant), opponents, np.array(list(owed.values())) - since)
        return wanted


def review_league(server: Server, analysis: Analysis) -> Review:
    snapshot = analysis.snapshot
    with server.reading() as db:
        league = db.get_one(League, snapshot.league_id)
        standing = load_standing(db, league.id)
        found = review(analysis.table, standing, _action_spreads(db, league.id), analysis.exploiters)
        found = [
            one.graded(SUSPECTED)
            if one.kind is Kind.BLIND
            and one.key not in standing
            and _will_be_tested(server, league, analysis, one)
            else one
            for one in found
        ]
        findings = [finding_view(db, league, analysis, one) for one in found if one.confirmed]
        suspicions = [
            finding_view(db, league, analysis, one)
            for one in found
            if not one.confirmed and one.z >= NOTABLE_Z
        ]
    # Until the routine games are in, a suspicion may be no more than the order in which they were played.
    doubts = [one for one in found if not (one.confirmed or _awaits_most_evidence(analysis, one))]
    wanted = evidence_rules(snapshot, analysis.runs).for_suspicions(one for one in doubts if one.meetings())
    return Review(analysis, found, findings, suspicions, payable(snapshot, wanted))


def act_on(server: Server, review: Review) -> None:
    """Remember and announce its findings, and thin long runs."""
    league_id = review.analysis.snapshot.league_id
    with server.reading() as db:
        has_news = standing_of(review.found) != load_standing(db, league_id)
    if has_news:
        _remember(server, league_id, standing_of(review.found), review.findings)
    _thin(server, review.analysis)


def load_standing(db: Session, league_id: int) -> Standing:
    return {
        row.key: tuple(row.witness)
        for row in db.scalars(select(StandingFinding).filter_by(league_id=league_id))
    }


def _awaits_most_evidence(analysis: Analysis, found: Finding) -> bool:
    owed = analysis.owed[found.run]
    return 2 * sum(entrant in owed for entrant in found.late.tolist()) > len(found.late)


def _will_be_tested(server: Server, league: League, analysis: Analysis, blind: Finding) -> bool:
    """A run is not called blind while an exploiter or an outsider is on its way to meet it."""
    snapshot, run = analysis.snapshot, analysis.run(str(blind.run))
    if not plan_attack(server, league, analysis, run.name).finished:
        return True
    if any(entry.status == Status.BUILDING and entry.anchor for entry in snapshot.entrants.values()):
        return True
    owed = analysis.owed[run.name]
    due = np.intersect1d([*owed, *{other for games in owed.values() for other in games}], run.outsiders)
    games = snapshot.pairs.between(blind.late[:, None], due.astype(np.int64))[0]
    return bool((games.sum(axis=0) < FEWEST_GAMES).any())


def _action_spreads(db: Session, league_id: int) -> dict[int, float]:
    """By checkpoint. It is the first figure of every game's behaviour."""
    means = select(BehaviourSum.entrant_id, BehaviourSum.total / BehaviourSum.matches)
    means = means.join(Entrant, Entrant.id == BehaviourSum.entrant_id)
    means = means.where(Entrant.league_id == league_id, Entrant.run.is_not(None))
    return dict(db.execute(means.where(BehaviourSum.figure == 0, BehaviourSum.matches > 0)).all())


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


def _thin(server: Server, analysis: Analysis) -> None:
    """Take old checkpoints out of ladder play, once they are placed. They keep their files and results."""
    old = [
        entry.id
        for run in analysis.runs.values()
        for entry in map(analysis.snapshot.entrants.get, old_checkpoints(analysis.snapshot, run).tolist())
        if entry and entry.status == Status.PLACED and not entry.thinned
    ]
    if old:
        with server.writing() as db:
            entrants = db.scalars(select(Entrant).where(Entrant.id.in_(old))).all()
            for entrant in entrants:
                entrant.thinned = True
            note_change(server, db, *entrants)
