"""The checkpoint of a run to submit, with runners-up and reasons."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from matchyard.stats.guard.blindness import find_blindness
from matchyard.stats.guard.pick import HOPELESS, SATURATED, Contest
from matchyard.stats.pairs import Floats, Integers
from matchyard.stats.ratings import Z_95
from matchyard.wire.entrants import PLAYABLE
from matchyard.wire.guard import Candidate, PickView
from matchyard_server.context import Server
from matchyard_server.guard.outlook import Outlook, outlook_on
from matchyard_server.guard.sentences import listing
from matchyard_server.ratings.snapshot import Snapshot

RUNNERS_UP: Final = 4
WORTH_A_WORD: Final = 0.02


def pick(server: Server, snapshot: Snapshot, run: str) -> PickView:
    """From the games that there are."""
    outlook = outlook_on(server, snapshot)
    contest = outlook.contest(run)
    view = pick_view(outlook, run, contest, contest.by_mean)
    if len(contest.checkpoints) > 1:
        view.reasons += _against_the_obvious(outlook, contest, view)
    if not contest.blind and view.by_mean.score <= SATURATED and find_blindness(outlook.timeline(run), {}):
        view.reasons.append(
            "The guard is blind: the latest checkpoints have met no outsider near their strength, so "
            "overfitting would not show."
        )
    from_there_on = np.maximum.accumulate(contest.checkpoints == view.by_mean.id)
    if not contest.blind and not outlook.field(run).met[from_there_on].any():
        view.reasons.append(
            "No outsider has met it or any later checkpoint, so that score rests on its rating."
        )
    return view


def pick_view(
    outlook: Outlook, run: str, contest: Contest, order: Integers, fresh_games: Floats | None = None
) -> PickView:
    """`order` ranks the contest's checkpoints. Retired ones are passed over while any other is left."""
    snapshot = outlook.snapshot
    entries = [snapshot.entrants[checkpoint] for checkpoint in contest.checkpoints.tolist()]
    wanted = np.array([entry.listed and not entry.retired for entry in entries])
    wanted |= not wanted.any()

    def candidate(position: int) -> Candidate:
        entry = entries[position]
        return Candidate(
            id=entry.id,
            name=entry.name,
            step=outlook.step(entry.id),
            elo=snapshot.ratings.elo[snapshot.ratings.index(entry.id)],
            score=contest.mean[position],
            margin=Z_95 * contest.error[position],
            worst_opponent=outlook.name(contest.opponents[contest.worst_column[position]]),
            worst_score=contest.worst[position],
            fresh_games=0 if fresh_games is None else round(fresh_games[position]),
        )

    best, *runners_up = map(candidate, order[wanted[order]][: RUNNERS_UP + 1])
    safest = candidate(contest.by_worst_case[wanted[contest.by_worst_case]][0])
    reasons = _reasons(outlook, contest, best, safest, runners_up)
    return PickView(
        run=run,
        name=best.name,
        by_mean=best,
        by_worst_case=safest,
        runners_up=runners_up,
        reasons=reasons,
        blind=contest.blind,
    )


def _reasons(
    outlook: Outlook, contest: Contest, best: Candidate, safest: Candidate, runners_up: Sequence[Candidate]
) -> list[str]:
    field = f"outsiders ({listing(map(outlook.party_name, contest.opponents[contest.weights > 0]))})"
    if contest.blind:
        field = "the Nash mix of the run and those that it has met"
    source = f"over {best.fresh_games:,} fresh games" if best.fresh_games else "smoothed along the run"
    reasons = [f"{best.name} scores {best.score:.1%} ± {100 * best.margin:.1f} against {field}, {source}."]
    if contest.blind:
        reasons.append("This pick is blind: the run has met no outsider, so overfitting would not show.")
    elif best.score > SATURATED:
        reasons.append(
            "The outsiders are outclassed, so among near ties the rating decides. Add a stronger one."
        )
    if safest.id != best.id:
        reasons.append(
            f"By worst case take {safest.name}: its lowest score is {safest.worst_score:.0%}, against "
            f"{safest.worst_opponent}, while {best.name} scores {best.worst_score:.0%} "
            f"against {best.worst_opponent}."
        )
    else:
        reasons.append(
            f"It is also the best by worst case: {best.worst_score:.0%} against {best.worst_opponent}."
        )
    if contest.hopeless.any() and not contest.hopeless.all():
        unbeaten = listing(map(outlook.party_name, contest.opponents[contest.hopeless]))
        reasons.append(
            f"The worst case leaves out {unbeaten}: every checkpoint scores under {HOPELESS:.0%} there."
        )
    if runners_up and best.score - runners_up[0].score < best.margin:
        can_play = outlook.snapshot.entrants[best.id].status in PLAYABLE
        remedy = (
            f" {'A larger' if best.fresh_games else 'A'} `--budget` of fresh games would tell them apart."
        )
        reasons.append(f"{runners_up[0].name} is within the margin of error.{remedy * can_play}")
    return reasons


def _against_the_obvious(outlook: Outlook, contest: Contest, view: PickView) -> list[str]:
    """Why not the newest, or the top of the leaderboard."""
    ratings = outlook.snapshot.ratings
    newest, top = len(contest.checkpoints) - 1, int(np.argmax(ratings.mu[ratings.index(contest.checkpoints)]))
    titles = {newest: "newest", top: "top-rated"} if newest != top else {top: "newest and top-rated"}
    return [
        f"The {title} checkpoint, {outlook.name(contest.checkpoints[position])}, "
        f"scores {contest.mean[position]:.1%}."
        for position, title in titles.items()
        if view.by_mean.score - contest.mean[position] >= WORTH_A_WORD
    ]
