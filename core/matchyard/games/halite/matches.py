"""A batch of Halite III matches."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.behaviour import action_spread
from matchyard.games.halite.layout import (
    BUILD,
    FULL_CARGO,
    INSPIRED_GAIN,
    SHIP_COST,
    SPAWN,
    STAY,
    VIEW,
    Offence,
)
from matchyard.games.halite.rules import step_matches
from matchyard.games.halite.standings import ranks_of
from matchyard.games.halite.state import MATCH, start_match
from matchyard.games.halite.views import fill_views
from matchyard.games.interface import Indices, Matches, Outcomes, Records, blank_records

OFFENCES: Final = {
    Offence.UNKNOWN_COMMAND: "its action holds an unknown order or a wrong count",
    Offence.NOT_ITS_SHIP: "it commanded ship {ship}, which is not one of its living ships",
    Offence.TWO_COMMANDS_FOR_A_SHIP: "it gave ship {ship} two commands",
    Offence.TWO_SPAWNS: "it spawned twice in one turn",
    Offence.BUILDING_ON_A_STRUCTURE: "it told ship {ship} to build on a shipyard or dropoff",
    Offence.OVERSPENDING: "it spent more than its bank held at the start of the turn",
}
CARGO_WORTH: Final = 0.5  # In training, of the same halite in the bank


class HaliteMatches(Matches):
    def __init__(self, side: int | None, seats: int, size: int) -> None:
        super().__init__(size, seats)
        self.states: Records = np.zeros(size, MATCH)
        self._side, self._seats = side, seats
        self._players = self.states["players"][:, :seats]

    def reset(self, slots: Indices, seeds: Indices) -> None:
        self.asked[slots], self.faults[slots] = True, 0
        for slot, seed in zip(slots.tolist(), seeds.tolist(), strict=True):
            self.states[slot : slot + 1].view(np.uint8)[:] = 0
            start_match(self.states[slot], seed, self._side, self._seats)

    def views(self, slots: Indices, seats: Indices) -> Records:
        views = blank_records(len(slots), VIEW)
        fill_views(self.states, slots, seats, views)
        return views

    def step(self, actions: Records) -> None:
        step_matches(self.states, actions, self.asked, self.faults)

    def offence(self, slot: int, seat: int) -> str | None:
        player = self._players[slot, seat]
        offence = Offence(player["offence"])
        return OFFENCES[offence].format(ship=player["offending_ship"]) if offence else None

    def outcomes(self, slots: Indices) -> Outcomes:
        players, sizes = self._players[slots], self.states["size"][slots]
        halite = self.states["starting_halite"][slots]
        return Outcomes(
            scores=_scores(players),
            ranks=np.array([ranks_of(match) for match in players], np.int64).reshape(players.shape),
            turns=np.maximum(self.states["turn"][slots] - 1, 0),
            facts={"size": sizes, "halite_per_cell": halite // np.maximum(sizes**2, 1)},
            behaviour=_behaviour(players),
        )

    def potentials(self) -> NDArray[np.float64]:
        """In ships' prices: the bank, and while there is time to use them, the ships and their cargo."""
        worth = self._players["bank"].astype(np.float64)
        for slot in np.flatnonzero(self.asked.any(axis=1)):
            match = self.states[slot]
            ships = match["ships"][np.flatnonzero(match["afloat"]["holds"])]
            ship_worth = SHIP_COST * min(2 * (1 - match["turn"] / match["last_turn"]), 1)
            worth[slot] += np.bincount(ships["owner"], ship_worth + CARGO_WORTH * ships["cargo"], self._seats)
        return np.where(self._players["removed"] | self._players["broke"], 0, worth / SHIP_COST)

    def frame(self, slot: int) -> dict[str, Any]:
        """A cell is y * size + x. The map comes once, and later frames hold what was added to it."""
        match = self.states[slot]
        size, halite = int(match["size"]), match["halite"]
        view = self.views(np.array([slot]), np.zeros(1, np.int64))[0]
        ships, changed = view["ships"][: view["ship_count"]], view["changed"][: view["changed_count"]]
        wrecks = match["ships"][match["wrecks"][: match["wreck_count"]]]
        dropoffs = view["structures"][self._seats : view["structure_count"]]
        built = dropoffs[np.isin(_cells(dropoffs, size), _cells(changed, size))]
        frame = {
            "scores": _scores(self._players[slot]).tolist(),
            "ships": _flat(
                ships["id"], ships["owner"], _cells(ships, size), ships["cargo"], ships["inspired"]
            ),
            "cells": _flat(_cells(changed, size), halite[changed["y"], changed["x"]]),
            "structures": _flat(_cells(built, size), built["owner"]),
            "wrecks": _flat(_cells(wrecks, size), wrecks["owner"]),
        }
        if match["turn"] == 0:
            shipyards = view["structures"][: self._seats]
            frame["structures"] = _flat(_cells(shipyards, size), shipyards["owner"])
            return frame | {"size": size, "halite": halite[:size, :size].ravel().tolist()}
        return frame


def _scores(players: Records) -> NDArray[np.int64]:
    return np.where(players["removed"] | players["broke"], 0, players["bank"])


def _behaviour(players: Records) -> NDArray[np.float64]:
    orders = players["orders"]
    ships = np.maximum(orders[..., SPAWN], 1)
    behaviour = [
        action_spread(orders),
        orders[..., SPAWN] / 100,
        orders[..., BUILD] / 10,
        orders[..., STAY] / np.maximum(orders.sum(axis=-1), 1),
        players["bonus"] / np.maximum((INSPIRED_GAIN - 1) * players["mined"], 1),
        players["delivered"] / np.maximum(FULL_CARGO * players["deliveries"], 1),
        (players["sunk"] - players["sunk_at_home"]) / ships,
    ]
    return np.stack(behaviour, axis=-1)


def _cells(places: Records, size: int) -> NDArray[np.int64]:
    return np.asarray(places["y"].astype(np.int64) * size + places["x"])


def _flat(*columns: NDArray[Any]) -> list[int]:
    rows: list[int] = np.array(columns, np.int64).T.ravel().tolist()
    return rows
