"""Tells a gate what the guard has found about its candidate, and would find if that joined the league."""

from dataclasses import replace
from itertools import chain
from typing import Final

import numpy as np
from sqlalchemy import select

from matchyard.stats.guard.attacks import SUDDEN_FALL
from matchyard.stats.guard.evidence import GAMES, PANEL
from matchyard.stats.guard.review import ALARMS, FALLS, review
from matchyard.stats.pairs import PairCounts
from matchyard.stats.ratings import fit_ratings
from matchyard.wire.guard import FindingView
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import bot_identity
from matchyard_server.guard.analysis import Analysis, analysis_of
from matchyard_server.guard.evidence import evidence_rules, representatives
from matchyard_server.guard.reviews import load_standing
from matchyard_server.guard.sentences import reason
from matchyard_server.guard.views import finding_view
from matchyard_server.guard.watch import watch_on
from matchyard_server.leagues.models import League
from matchyard_server.ratings.snapshot import Snapshot

EVIDENCE_MULTIPLE: Final = 2  # A trial gets no second look, as a suspicion would


def known_fall(server: Server, snapshot: Snapshot, entrant_id: int) -> str:
    """Why the guard warns against this bot, under any name or before it was packed. Empty if it does not."""
    with server.reading() as db:
        bot = db.get_one(Entrant, entrant_id)
        alike = db.scalars(select(Entrant).filter_by(league_id=bot.league_id, sha256=bot.sha256))
        copies = [one for one in alike if bot_identity(one) == bot_identity(bot)]
        copies += [db.get_one(Entrant, one.packed_from_id) for one in copies if one.packed_from_id]
    checkpoints = [one for one in copies if one.run]
    if not checkpoints:
        return ""
    last = watch_on(server, snapshot).review(snapshot, wait=False)
    analysis = last.analysis
    for one in checkpoints:
        for found in last.found:
            is_fall = found.confirmed and found.kind in FALLS and found.run == one.run
            if is_fall and found.since and (one.step or 0) >= analysis.step(found.since):
                return reason(found, analysis)
        # A dip that is over is no alarm for the run, but the checkpoints in it are as weak as they were.
        safety = analysis.safety(one.run) if one.run in analysis.runs else None
        if safety and safety.telling and one.id in safety.checkpoints:
            so_far = safety.scores[: safety.checkpoints.tolist().index(one.id) + 1]
            if so_far.max() - so_far[-1] >= SUDDEN_FALL:
                return (
                    f"{one.name} keeps {so_far[-1]:.0%} against an opponent trained to exploit it, "
                    f"where an earlier checkpoint keeps {so_far.max():.0%}."
                )
    return ""


def games_for_trial(server: Server, snapshot: Snapshot, entrant_id: int) -> dict[int, float]:
    """By opponent: the best rated, and for a checkpoint its run's outsiders and a spread of its past."""
    analysis, ratings = analysis_of(server, snapshot), snapshot.ratings
    evidence = evidence_rules(snapshot, analysis.runs)
    playable = evidence.playable[evidence.playable != entrant_id]
    opponents = playable[np.argsort(-ratings.mu[ratings.index(playable)], kind="stable")][:PANEL]
    if run := analysis.runs.get(snapshot.entrants[entrant_id].run or ""):
        past = run.checkpoints[np.isin(run.checkpoints, playable)]
        outsiders = representatives(snapshot, run, analysis.runs, playable)[:PANEL]
        opponents = np.concatenate([outsiders, past[-(1 << np.arange(len(past).bit_length()))]])
    return dict.fromkeys(opponents.tolist(), max(EVIDENCE_MULTIPLE * evidence.games, GAMES))


def new_findings(server: Server, snapshot: Snapshot, entrant_id: int, extra: PairCounts) -> list[FindingView]:
    """The alarms about this entrant that `extra`, its gate's games, would raise. Nothing is remembered."""
    known = {view.key for view in watch_on(server, snapshot).review(snapshot).findings}
    entrants = {**snapshot.entrants, entrant_id: snapshot.entrants[entrant_id]._replace(candidate=False)}
    pairs, before = snapshot.pairs + extra, snapshot.ratings
    ratings = fit_ratings(
        pairs, np.append(before.ids, entrant_id), before.ids[before.is_anchor].tolist(), before
    )
    joined = replace(snapshot, entrants=entrants, pairs=pairs, ratings=ratings)
    known_so_far = analysis_of(server, snapshot)
    analysis = Analysis(joined, known_so_far.relations, chain(*known_so_far.attacks.values()))
    with server.reading() as db:
        league = db.get_one(League, snapshot.league_id)
        return [
            finding_view(db, league, analysis, found)
            for found in review(analysis.table, load_standing(db, league.id))
            if found.confirmed
            and found.kind in ALARMS
            and found.key not in known
            and entrant_id in found.late
        ]
