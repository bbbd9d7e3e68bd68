"""Draws opponents for a trainer."""

from typing import Final

import numpy as np
from sqlalchemy import select

from matchyard.errors import NotFoundError
from matchyard.stats.guard.mixes import nash_mix, opponent_chances, shrunk_scores
from matchyard.stats.pairs import Floats, Integers
from matchyard.wire.bots import BotKind
from matchyard.wire.entrants import Status
from matchyard.wire.guard import Opponent, OpponentQuery, TrainedAgainst, Weighting
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import require_owner
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import may_read_source
from matchyard_server.guard.analysis import Analysis, analysis_of
from matchyard_server.guard.models import Served
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import advance_revision
from matchyard_server.ratings.snapshot import Snapshot

EXPLOITERS_SHARE: Final = 0.25
MOST_EXPLOITERS: Final = 4


def sample_opponents(server: Server, snapshot: Snapshot, query: OpponentQuery, user: User) -> list[Opponent]:
    """Empty if there is nobody to offer. Those that are drawn stop being the run's outsiders."""
    analysis = analysis_of(server, snapshot)
    owner_id = _run_owner(snapshot, query.run, user)
    offered = _on_offer(server, snapshot, query, user)
    if not offered:
        return []
    ids = np.array(sorted(offered))
    scores = _learner_scores(analysis, query.run, ids)
    chances = _chances(analysis, query, ids, scores)
    if exploiters := _exploiters(server, analysis, query):
        offered |= {entrant.id: entrant for entrant, _ in exploiters}
        ids = np.append(ids, [entrant.id for entrant, _ in exploiters])
        scores = np.append(scores, [score for _, score in exploiters])
        shares = [EXPLOITERS_SHARE / len(exploiters)] * len(exploiters)
        chances = np.append((1 - EXPLOITERS_SHARE) * chances, shares)
    draws = np.random.default_rng(query.seed).multinomial(query.count, chances)
    drawn = np.argsort(-draws, kind="stable")[: np.count_nonzero(draws)]
    _note_served(server, snapshot, owner_id, query.run, ids[drawn].tolist())
    return [_opponent(offered[ids[index]], draws[index] / query.count, scores[index]) for index in drawn]


def note_training(server: Server, snapshot: Snapshot, training: TrainedAgainst, user: User) -> None:
    """For opponents that a trainer chose by itself."""
    owner_id = _run_owner(snapshot, training.run, user)
    if unknown := set(training.entrants) - snapshot.entrants.keys():
        raise NotFoundError(f"The league has no entrant with the id {min(unknown)}.")
    _note_served(server, snapshot, owner_id, training.run, training.entrants)


def _run_owner(snapshot: Snapshot, run: str, user: User) -> int:
    """A run without a checkpoint is the caller's own. Any other must be theirs to change."""
    owner_id = next((entry.owner_id for entry in snapshot.entrants.values() if entry.run == run), user.id)
    require_owner(user, owner_id, f"the run {run}")
    return owner_id or user.id


def _on_offer(server: Server, snapshot: Snapshot, query: OpponentQuery, user: User) -> dict[int, Entrant]:
    """Not what is held out, nor a near-copy of it: a packed one, or another checkpoint of a rival's run."""
    held_out = [entry for entry in snapshot.entrants.values() if entry.held_out]
    held_runs = {entry.run for entry in held_out} - {None, query.run}
    barred = {entry.id for entry in held_out} | {entry.packed_from_id for entry in held_out}
    ids = [
        entry.id
        for entry in snapshot.entrants.values()
        if entry.playable
        and entry.id not in barred
        and entry.run not in held_runs
        and not (entry.packed_from_id and entry.packed_from_id in barred)
        and (entry.run == query.run or not query.own_only)
    ]
    with server.reading() as db:
        entrants = db.scalars(select(Entrant).where(Entrant.id.in_(ids))).all()
    return {
        entrant.id: entrant
        for entrant in entrants
        if may_read_source(user, entrant) and (query.kinds is None or entrant.kind in query.kinds)
    }


def _exploiters(server: Server, analysis: Analysis, query: OpponentQuery) -> list[tuple[Entrant, float]]:
    """The newest, each with its target's score. Every later checkpoint is judged by a fresh one."""
    if query.own_only or BotKind.ONNX_POLICY not in (query.kinds or BotKind):
        return []
    learnt = [one for one in analysis.attacks.get(query.run, ()) if one.exploiter_id and one.test]
    newest = sorted(learnt, key=lambda one: (-one.round, -one.target_id))[:MOST_EXPLOITERS]
    with server.reading() as db:
        return [(db.get_one(Entrant, one.exploiter_id), one.test["score"]) for one in newest if one.test]


def _learner_scores(analysis: Analysis, run: str, opponents: Integers) -> Floats:
    """The newest checkpoint that has played stands in for the learner. Before there is one, all are even."""
    if run not in analysis.runs or not len(analysis.timeline(run).ids):
        return np.full(len(opponents), 0.5)
    newest_first, entries = analysis.timeline(run).ids[::-1], analysis.snapshot.entrants
    # After a rollback, the abandoned checkpoints are retired.
    learner = next((one for one in newest_first if not entries[one].retired), newest_first[0])
    return shrunk_scores(analysis.table, learner, opponents)[0]


def _chances(analysis: Analysis, query: OpponentQuery, ids: Integers, scores: Floats) -> Floats:
    table = analysis.table
    if query.weighting is not Weighting.NASH:
        return opponent_chances(
            scores, table.block[table.ratings.index(ids)], even=query.weighting is Weighting.EVEN
        )
    played = ids[table.ratings.games[table.ratings.index(ids)] > 0]
    mix, chances = nash_mix(table, played if len(played) else ids), np.zeros(len(ids))
    chances[np.searchsorted(ids, mix.ids)] = mix.weights
    return chances


def _note_served(server: Server, snapshot: Snapshot, owner_id: int, run: str, ids: list[int]) -> None:
    entries = [snapshot.entrants[entrant] for entrant in ids]
    used_up = {entry.id for entry in entries if entry.run != run and entry.status != Status.EXPLOITER}
    with server.writing() as db:
        row = {"league_id": snapshot.league_id, "owner_id": owner_id, "run": run}
        new = used_up - set(db.scalars(select(Served.entrant_id).filter_by(**row)))
        if new:
            db.add_all(Served(**row, entrant_id=entrant) for entrant in new)
            advance_revision(server, db, db.get_one(League, snapshot.league_id))


def _opponent(entrant: Entrant, weight: float, score: float) -> Opponent:
    bot = entrant.bot or {}
    return Opponent(
        id=entrant.id,
        name=entrant.name,
        kind=entrant.kind,
        weight=weight,
        score=score,
        builtin=bot.get("builtin"),
        filename=entrant.filename,
        sha256=entrant.sha256,
        needs_runtime=bool(bot.get("runtime")),
        temperature=bot.get("temperature"),
    )
