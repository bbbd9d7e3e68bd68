"""A batch of Seabed matches."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.behaviour import ranks_from
from matchyard.games.interface import Indices, Matches, Outcomes, Records, blank_records
from matchyard.games.seabed.java_random import GENERATOR
from matchyard.games.seabed.layout import DRONES, FISH, MATCH, SEATS, VIEW
from matchyard.games.seabed.maps import set_up
from matchyard.games.seabed.rules import step
from matchyard.games.seabed.scoring import ceiling
from matchyard.games.seabed.tallies import summarise
from matchyard.games.seabed.views import fill_views
from matchyard.jit import kernel

DISQUALIFIED_SCORE: Final = -1


class SeabedMatches(Matches):
    def __init__(self, size: int) -> None:
        super().__init__(size, SEATS)
        self.state: Records = np.zeros(size, MATCH)
        # NumPy clears and copies bytes far faster than nested records.
        self._bytes = self.state.view(np.uint8).reshape(size, MATCH.itemsize)
        self._generator = np.zeros(1, GENERATOR)

    def reset(self, slots: Indices, seeds: Indices) -> None:
        self._bytes[slots] = 0
        set_up(self.state, slots, seeds, self._generator)
        self.asked[slots] = True
        self.faults[slots] = 0

    def views(self, slots: Indices, seats: Indices) -> Records:
        views = blank_records(len(slots), VIEW)
        fill_views(self.state, slots, seats, views)
        return views

    def step(self, actions: Records) -> None:
        step(self.state, actions, self.faults, self.asked)

    def outcomes(self, slots: Indices) -> Outcomes:
        matches = self.state.take(slots)
        scores = np.where(self.faults[slots], DISQUALIFIED_SCORE, matches["scores"]).astype(np.int64)
        return Outcomes(
            scores=scores,
            ranks=ranks_from(scores),
            turns=matches["turn"].astype(np.int64),
            facts={"monsters": matches["creature_count"].astype(np.int64) - FISH},
            behaviour=summarise(matches),
        )

    def frame(self, slot: int) -> dict[str, Any]:
        match = self.state[slot]
        views = self.views(np.full(SEATS, slot), np.arange(SEATS))
        drones = match["drones"]
        return {
            "scores": np.where(self.faults[slot], DISQUALIFIED_SCORE, match["scores"]).tolist(),
            "saved": match["saved"]["bits"].tolist(),
            "visible": views["visible"].tolist(),
            "present": int(match["present"]),
            "creatures": [list(body) for body in match["creatures"][: match["creature_count"]].tolist()],
            "drones": [
                {name: int(drones[i][name]) for name in ("id", "x", "y", "emergency", "battery")}
                | {"scans": int(drones[i]["scans"]["bits"]), "lit": int(match["lit"]) >> i & 1}
                for i in range(DRONES)
            ],
        }

    def potentials(self) -> NDArray[np.float64]:
        """The best score that each seat can still reach."""
        ceilings = np.empty(self.asked.shape)
        _fill_ceilings(self.state, ceilings)
        return ceilings


@kernel
def _fill_ceilings(matches: Records, ceilings: NDArray[np.float64]) -> None:
    for slot in range(len(matches)):
        for seat in range(SEATS):
            ceilings[slot, seat] = ceiling(matches[slot], seat)
