"""A run's strength by step, seen three ways."""

from typing import Final

import numpy as np

from matchyard.stats.guard.curves import outsider_curve, own_curve
from matchyard.stats.matchmaking import spread
from matchyard.stats.pairs import Floats
from matchyard.wire.guard import OutsiderCurve, RunCurves
from matchyard_server.context import Server
from matchyard_server.guard.outlook import outlook_on
from matchyard_server.guard.strengths import figure
from matchyard_server.ratings.snapshot import Snapshot

MOST_POINTS: Final = 400


def run_curves(server: Server, snapshot: Snapshot, run: str) -> RunCurves:
    outlook = outlook_on(server, snapshot)
    timeline, ratings = outlook.timeline(run), snapshot.ratings
    field, shown = outlook.field(run), spread(len(timeline.ids), MOST_POINTS)
    outsider_elo = outsider_curve(field, ratings)
    in_span = np.maximum.accumulate(field.met) & np.maximum.accumulate(field.met[::-1])[::-1]
    scores = np.where(in_span, field.scores, np.nan)

    def points(values: Floats) -> list[float | None]:
        return list(map(figure, values[shown].tolist()))

    return RunCurves(
        run=run,
        ids=timeline.ids[shown].tolist(),
        steps=list(map(outlook.step, timeline.ids[shown])),
        elo=ratings.elo[timeline.places[shown]].round(1).tolist(),
        elo_margin=ratings.elo_error[timeline.places[shown]].round(1).tolist(),
        own_elo=points(own_curve(timeline, outsider_elo)),
        outsider_elo=points(outsider_elo),
        outsider_score=points(field.mean_score),
        outsiders=[
            OutsiderCurve(name=outlook.party_name(outsider), scores=points(column))
            for outsider, column in zip(field.opponents, scores.T, strict=True)
        ],
    )
