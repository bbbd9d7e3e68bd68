"""A run's strength by step, seen three ways."""

from typing import Final

import numpy as np

from matchyard.stats.guard.estimates import outsider_curve, own_curve
from matchyard.stats.matchmaking import spread
from matchyard.stats.pairs import Floats
from matchyard.wire.guard import OutsiderCurve, RunCurves
from matchyard_server.context import Server
from matchyard_server.guard.analysis import analysis_of
from matchyard_server.guard.strengths import figure
from matchyard_server.ratings.snapshot import Snapshot

MOST_POINTS: Final = 400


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
