"""The checkpoint to submit, with runners-up and reasons."""

from collections.abc import Collection, Sequence
from typing import Final, NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import NotFoundError
from matchyard.stats.guard.pick import HOPELESS, SATURATED, Contest, final_contest, fresh_contest
from matchyard.stats.pairs import Integers, PairCounts
from matchyard.stats.ratings import Z_95
from matchyard.wire.entrants import PLAYABLE, Status
from matchyard.wire.guard import Candidate, PickView
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.guard.analysis import Analysis, analysis_of, is_warm
from matchyard_server.guard.models import Playoff
from matchyard_server.guard.plans import plan_attack
from matchyard_server.guard.sentences import listing
from matchyard_server.leagues.models import League
from matchyard_server.ratings.snapshot import Snapshot

RUNNERS_UP: Final = 4
WORTH_A_WORD: Final = 0.02
UNPLACED: Final = (Status.BUILDING, Status.STALLED, Status.PLACING)


class Ranking(NamedTuple):
    contest: Contest
    order: Integers  # Positions in the contest, the best first
    fresh: bool = False  # Whether it is a playoff's

    @property
    def best(self) -> int:
        return int(self.contest.checkpoints[self.order[0]])


def pick(server: Server, snapshot: Snapshot, run: str, playoff: Playoff | None = None) -> PickView:
    """From the evidence that there is, or as a playoff that has just ended saw it."""
    analysis = analysis_of(server, snapshot)
    with server.reading() as db:
        ranking = _of_playoff(playoff) if playoff and not playoff.problem else rank(db, analysis, run)
        plan = plan_attack(server, db.get_one(League, snapshot.league_id), analysis, run)
    view, safety = _view(analysis, ranking), analysis.safety(run)
    view.blind &= not (safety and safety.telling)
    view.reasons += _others_passed_over(analysis, run, view.by_mean)
    view.reasons += _still_to_come(snapshot, [run])
    if view.blind:
        view.reasons.append("This pick is blind: the run has met no outsider, so overfitting would not show.")
    if not plan.needless:
        view.reasons.append(plan.summary)
    if playoff and playoff.problem:
        view.reasons.append(f"No fresh games were used. {playoff.problem}")
    return view


def pick_across_runs(server: Server, snapshot: Snapshot, user: User | None) -> PickView:
    """Each of the user's runs sends its own pick. For someone who has no run, all the league's do."""
    analysis = analysis_of(server, snapshot)
    runs = [run for run in analysis.runs.values() if len(run.kept) and len(analysis.timeline(run.name).ids)]
    owned = {one.run for one in snapshot.entrants.values() if one.run and user and one.owner_id == user.id}
    runs = [run for run in runs if run.name in owned] or runs
    if not runs:
        raise NotFoundError("The league has no checkpoint that has played. A checkpoint is named RUN@STEP.")
    if len(runs) == 1:
        view = pick(server, snapshot, runs[0].name)
        view.reasons += _still_to_come(snapshot, owned - {view.run})
        return view
    with server.reading() as db:
        finalists = [rank(db, analysis, run.name).best for run in runs]
        league = db.get_one(League, snapshot.league_id)
    alike = len({is_warm(analysis.attacks[run.name]) for run in runs}) == 1
    contest, weighed = final_contest(analysis.table, runs, finalists, weigh=alike)
    view = _view(analysis, Ranking(contest, contest.by_mean))
    view.reasons.insert(0, f"It is the best of the picks of {listing(run.name for run in runs)}.")
    view.reasons += _still_to_come(snapshot, owned or list(analysis.runs))
    if not weighed:
        view.reasons.append("The runs were not attacked alike, so safety was weighed only within each.")
    view.reasons.append(plan_attack(server, league, analysis, view.run).summary)
    return view


def rank(db: Session, analysis: Analysis, run: str) -> Ranking:
    """The last playoff stands until there is a better checkpoint or another opponent than it knew of."""
    contest = analysis.contest(run)
    usual = Ranking(contest, contest.by_mean)
    finished = select(Playoff).filter_by(
        league_id=analysis.snapshot.league_id, run=run, done=True, problem=None
    )
    playoff = db.scalar(finished.order_by(Playoff.id.desc()).limit(1))
    if playoff is None or db.get_one(Entrant, usual.best).created_at > playoff.created_at:
        return usual
    fresh, known = _of_playoff(playoff), set(map(analysis.party_name, playoff.opponents))
    same_opponents = (
        playoff.blind if contest.blind else known >= set(map(analysis.party_name, contest.opponents))
    )
    return fresh if same_opponents and fresh.best in contest.checkpoints[contest.allowed] else usual


def ids_to_keep(server: Server, snapshot: Snapshot, run: str) -> set[int]:
    """The checkpoints that a pick names, or may name once more of them have been attacked."""
    analysis = analysis_of(server, snapshot)
    if run not in analysis.runs or not len(analysis.timeline(run).ids):
        return set()
    view, ladder, safety = pick(server, snapshot, run), analysis.ladder_contest(run), analysis.safety(run)
    named = {one.id for one in (view.by_mean, view.by_worst_case, *view.runners_up)}
    safe = safety.checkpoints[safety.safe].tolist() if safety else []
    return {*named, *safe, Ranking(ladder, ladder.by_mean).best}


def playoff_contest(playoff: Playoff, candidates: Sequence[int]) -> Contest:
    counts = PairCounts.from_rows(playoff.counts)
    return fresh_contest(counts, candidates, playoff.opponents, playoff.weights, playoff.blind)


def _of_playoff(playoff: Playoff) -> Ranking:
    """Whoever lasted longer ranks higher: a score from the first stage alone is mostly luck."""
    contest = playoff_contest(playoff, playoff.candidates)
    is_finalist = np.isin(contest.checkpoints, playoff.survivors)
    return Ranking(contest, contest.by_mean[np.argsort(~is_finalist[contest.by_mean], kind="stable")], True)


def _view(analysis: Analysis, ranking: Ranking) -> PickView:
    contest, order = ranking.contest, ranking.order
    best, *runners_up = (
        _candidate(analysis, ranking, one) for one in order[contest.allowed[order]][: RUNNERS_UP + 1]
    )
    safest = _candidate(analysis, ranking, contest.safer_than(order[0]))
    against = listing(map(analysis.party_name, contest.opponents[contest.weights > 0]))
    if contest.blind:
        against = "the Nash mix of the run and those that it has met"
    score = f"{best.score:.1%} ± {100 * best.margin:.1f} against {against}"
    reasons = [
        f"{best.name} scored {score}, in {best.fresh_games:,} fresh games."
        if ranking.fresh
        else f"{best.name} scores an estimated {score}."
    ]
    if best.exploiter_score is not None:
        reasons.append(f"It keeps {best.exploiter_score:.0%} against an opponent trained to exploit it.")
    if not contest.blind and best.score > SATURATED:
        reasons.append(
            "The outsiders are outclassed, so among near ties the rating decides. Add a stronger one."
        )
    if safest.id != best.id:
        reasons.append(
            f"By worst case take {safest.name}: its worst record is {safest.worst_score:.0%}, against "
            f"{safest.worst_opponent}, and that of {best.name} is {best.worst_score:.0%}, against "
            f"{best.worst_opponent}."
        )
    if contest.hopeless.any() and not contest.hopeless.all():
        unbeaten = listing(map(analysis.party_name, contest.opponents[contest.hopeless]))
        reasons.append(
            f"The worst case leaves out {unbeaten}: every checkpoint scores under {HOPELESS:.0%} there."
        )
    entry = analysis.snapshot.entrants[best.id]
    if entry.status == Status.PRUNED:
        reasons.append(f"The server's file of {best.name} was pruned, so take it from your own folder.")
    if runners_up and best.score - runners_up[0].score < best.margin:
        can_help = (
            entry.status in PLAYABLE and not ranking.fresh and runners_up[0].name.startswith(f"{entry.run}@")
        )
        remedy = " A `--budget` of fresh games would tell them apart." * can_help
        reasons.append(f"{runners_up[0].name} is within the margin of error.{remedy}")
    return PickView(
        run=entry.run,
        name=best.name,
        by_mean=best,
        by_worst_case=safest,
        runners_up=runners_up,
        reasons=reasons,
        blind=contest.blind,
    )


def _candidate(analysis: Analysis, ranking: Ranking, position: int) -> Candidate:
    contest, snapshot = ranking.contest, analysis.snapshot
    entry, worst = snapshot.entrants[contest.checkpoints[position]], contest.worst_record(position)
    return Candidate(
        id=entry.id,
        name=entry.name,
        step=analysis.step(entry.id),
        elo=snapshot.ratings.elo[snapshot.ratings.index(entry.id)],
        score=contest.mean[position],
        margin=Z_95 * contest.error[position],
        worst_opponent=analysis.name(worst[0]) if worst else None,
        worst_score=worst[1] if worst else None,
        exploiter_score=_exploiter_score(analysis, entry.id),
        fresh_games=round(contest.pairs.between(entry.id, contest.opponents)[0].sum()) * ranking.fresh,
    )


def _exploiter_score(analysis: Analysis, checkpoint: int) -> float | None:
    safety = analysis.safety(analysis.party_name(checkpoint))
    if safety is None or not safety.telling or checkpoint not in safety.checkpoints:
        return None
    return float(safety.scores[safety.checkpoints == checkpoint][0])


def _still_to_come(snapshot: Snapshot, runs: Collection[str]) -> list[str]:
    new = [
        one
        for one in snapshot.entrants.values()
        if one.run in runs and one.status in UNPLACED and not (one.retired or one.candidate)
    ]
    if not new:
        return []
    unplayed = sum(not one.games for one in new)
    left_out = f" Those that have not played ({unplayed:,}) were left out." * bool(unplayed)
    return [f"Not placed yet, so the pick may change: {listing(one.name for one in new[::-1])}.{left_out}"]


def _others_passed_over(analysis: Analysis, run: str, best: Candidate) -> list[str]:
    """What safety costs, and why not the newest or the top of the leaderboard."""
    contest, ratings = analysis.ladder_contest(run), analysis.snapshot.ratings
    kept = np.flatnonzero(contest.allowed)
    top = kept[np.argmax(ratings.mu[ratings.index(contest.checkpoints[kept])])]
    titles: dict[int, list[str]] = {}
    for title, position in (("newest", kept[-1]), ("top-rated", top), ("best-scoring", contest.by_mean[0])):
        titles.setdefault(int(position), []).append(title)
    reasons, own = [], contest.mean[contest.checkpoints == best.id].sum()
    for position, words in titles.items():
        checkpoint, score = int(contest.checkpoints[position]), contest.mean[position]
        text = (
            f"The {listing(words)} checkpoint, {analysis.name(checkpoint)}, scores an estimated {score:.1%}"
        )
        kept_score = _exploiter_score(analysis, checkpoint)
        if analysis.contest(run).allowed[position]:
            reasons += [f"{text}."] * bool(own - score >= WORTH_A_WORD)
        elif kept_score is not None:
            reasons.append(f"{text}, and keeps only {kept_score:.0%} against its exploiter.")
        else:
            reasons += [f"{text}, but has not been attacked."] * bool(score > own)
    return reasons
