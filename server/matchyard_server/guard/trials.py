"""Tells a gate what the guard would find if its candidate joined the league."""

from dataclasses import replace
from itertools import chain
from typing import Final

import numpy as np

from matchyard.stats.guard.evidence import GAMES, PANEL
from matchyard.stats.guard.review import ALARMS, review
from matchyard.stats.pairs import PairCounts
from matchyard.stats.ratings import fit_ratings
from matchyard.wire.guard import FindingView
from matchyard_server.context import Server
from matchyard_server.guard.analysis import Analysis, analysis_of
from matchyard_server.guard.evidence import evidence_rules, representatives
from matchyard_server.guard.reviews import load_standing
from matchyard_server.guard.views import finding_view
from matchyard_server.guard.watch import watch_on
from matchyard_server.leagues.models import League
from matchyard_server.ratings.snapshot import Snapshot

EVIDENCE_MULTIPLE: Final = 2  # A trial gets no second look, as a suspicion would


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
