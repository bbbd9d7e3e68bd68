"""The guard's report on a league: a verdict for each run, and then the findings."""

from typing import Final

from sqlalchemy.orm import Session

from matchyard.stats.guard.attacks import budget_of
from matchyard.stats.guard.crosstable import Run
from matchyard.stats.guard.findings import Kind
from matchyard.stats.guard.review import gravest
from matchyard.wire.guard import Advice, AttackProgress, GuardReport, RunView, Verdict
from matchyard_server.context import Server
from matchyard_server.guard.picks import rank
from matchyard_server.guard.plans import Plan, plan_attack
from matchyard_server.guard.reviews import Review
from matchyard_server.guard.sentences import holds_up, reason
from matchyard_server.guard.views import attacked_checkpoints
from matchyard_server.guard.watch import watch_on
from matchyard_server.leagues.models import League
from matchyard_server.ratings.snapshot import Snapshot

MOST_OUTSIDERS: Final = 100


def guard_report(
    server: Server, snapshot: Snapshot, run: str | None = None, wait: bool = True
) -> GuardReport:
    """Without `wait` it may be a little behind `snapshot`."""
    watch = watch_on(server, snapshot)
    review = watch.review(snapshot, wait)
    if run is not None and run not in review.analysis.runs:
        review = watch.review(snapshot)
    analysis = review.analysis
    if run is not None and run not in analysis.runs and analysis.is_building(run):
        return GuardReport(findings=[], suspicions=[], runs=[], settled=False)
    runs = list(analysis.runs.values()) if run is None else [analysis.run(run)]
    with server.reading() as db:
        league = db.get_one(League, snapshot.league_id)
        return GuardReport(
            runs=[
                _run_view(db, review, one, plan_attack(server, league, analysis, one.name)) for one in runs
            ],
            findings=[view for view in review.findings if run in (None, view.run)],
            suspicions=[view for view in review.suspicions if run in (None, view.run)],
            settled=review.settled,
        )


def _run_view(db: Session, review: Review, run: Run, plan: Plan) -> RunView:
    analysis = review.analysis
    safety = analysis.safety(run.name)
    return RunView(
        name=run.name,
        verdict=_verdict(db, review, run, plan),
        attack=AttackProgress(
            summary=plan.summary,
            finished=plan.finished,
            budget=budget_of(safety.round) if safety and safety.telling else 0,
            checkpoints=attacked_checkpoints(analysis, run.name),
            cpu_s=sum(attack.seconds for attack in analysis.attacks[run.name]),
        ),
        checkpoints=len(run.checkpoints),
        last_step=analysis.step(run.checkpoints[-1]),
        outsiders=list(dict.fromkeys(map(analysis.party_name, run.outsiders.tolist())))[:MOST_OUTSIDERS],
        games_owed=round(sum(sum(owed.values()) for owed in analysis.owed[run.name].values())),
    )


def _verdict(db: Session, review: Review, run: Run, plan: Plan) -> Verdict:
    analysis, safety = review.analysis, review.analysis.safety(run.name)
    if found := gravest(run, review.found, None)[0]:
        best = rank(db, analysis, run.name).best if len(analysis.timeline(run.name).ids) else None
        fall, go_back = gravest(run, review.found, best)
        if fall and go_back and best:
            return Verdict(advice=Advice.GO_BACK, step=analysis.step(best), reason=reason(fall, analysis))
        return Verdict(advice=Advice.WATCH, reason=reason(found, analysis))
    if safety and not (plan.doubt or plan.needless):
        return Verdict(advice=Advice.SOUND, reason=holds_up(safety, analysis))
    if not plan.needless:
        return Verdict(advice=Advice.WATCH, reason=plan.doubt)
    blind = [one for one in review.found if one.run == run.name and one.kind is Kind.BLIND]
    if blind:
        return Verdict(advice=Advice.WATCH, reason=reason(blind[0], analysis))
    return Verdict(
        advice=Advice.SOUND, reason="It holds its score against outsiders, and has no opponent to exploit it."
    )
