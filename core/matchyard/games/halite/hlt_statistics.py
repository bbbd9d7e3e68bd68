"""The `game_statistics` of an official replay file."""

from dataclasses import dataclass, field
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.halite.layout import SPAWN
from matchyard.games.halite.standings import has_means
from matchyard.games.interface import Outcomes, Records

INTERACTION_RADIUS: Final = 2


@dataclass
class _Tally:
    """What the engine notes of a player each turn. All but `last_spawn` stop when it is removed or broke."""

    active: bool = True
    last_spawn: int = 0
    peak: int = 0
    carried: int = 0
    interactions: int = 0
    distances: list[int] = field(default_factory=list)
    received: list[tuple[dict[str, int], int]] = field(default_factory=list)


class Statistics:
    def __init__(self, seats: int) -> None:
        self._tallies = [_Tally() for _ in range(seats)]

    def record(self, match: np.void, view: np.void, commands: dict[int, Records]) -> None:
        """Note the state after a turn in which `commands` were carried out."""
        ships, size = view["ships"][: view["ship_count"]], match["size"]
        structures = match["structures"][: match["structure_count"]]
        for seat, tally in enumerate(self._tallies):
            player, own = match["players"][seat], ships[ships["owner"] == seat]
            if seat in commands and SPAWN in commands[seat]["order"]:
                tally.last_spawn = int(view["turn"]) - 1
            if tally.active and not player["removed"]:
                near_rival = np.zeros(len(own), np.bool_)
                for pieces in (ships, structures):
                    distances = _distances(own, pieces[pieces["owner"] != seat], size)
                    near_rival |= (distances <= INTERACTION_RADIUS).any(axis=1)
                tally.interactions += int(near_rival.sum())
                tally.distances += _distances(own, structures[seat : seat + 1], size).ravel().tolist()
                tally.peak = max(tally.peak, len(own))
                tally.received = [
                    (location(home), int(home["received"]))
                    for home in structures[structures["owner"] == seat]
                ]
                if has_means(match, seat):
                    tally.carried = int(own["cargo"].sum())
            tally.active = not player["broke"]  # The turn in which it goes broke still counts

    def describe(self, match: np.void, outcomes: Outcomes) -> dict[str, Any]:
        return {
            "execution_time": 0,  # Not kept in Matchyard's replays
            "map_total_halite": int(match["starting_halite"]),
            "number_turns": int(match["turn"]),
            "player_statistics": [
                _describe_player(match["players"][seat], tally)
                | {
                    "final_production": int(outcomes.scores[0, seat]),
                    "player_id": seat,
                    "rank": int(outcomes.ranks[0, seat]),
                }
                for seat, tally in enumerate(self._tallies)
            ],
        }


def _describe_player(player: np.void, tally: _Tally) -> dict[str, Any]:
    production, mined = sum(amount for _, amount in tally.received), int(player["mined"])
    return {
        "all_collisions": int(player["sunk"]),
        "average_entity_distance": sum(tally.distances) // max(len(tally.distances), 1),
        "carried_at_end": tally.carried,
        "dropoff_collisions": int(player["sunk_at_home"]),
        "halite_per_dropoff": tally.received,
        "interaction_opportunities": tally.interactions,
        "last_turn_alive": int(player["last_turn"]),
        "last_turn_ship_spawn": tally.last_spawn,
        "max_entity_distance": max(tally.distances, default=0),
        "mining_efficiency": production / mined if mined else 0.0,
        "number_dropoffs": max(len(tally.received) - 1, 0),
        "random_id": int(player["tie_break"]),
        "self_collisions": int(player["sunk_by_own"]),
        "ships_peak": tally.peak,
        "ships_spawned": int(player["orders"][SPAWN]),
        "total_bonus": int(player["bonus"]),
        "total_dropped": int(player["cargo_lost"]),
        "total_mined": mined,
        "total_production": production,
    }


def location(piece: np.void) -> dict[str, int]:
    return {"x": int(piece["x"]), "y": int(piece["y"])}


def _distances(ships: Records, pieces: Records, size: int) -> NDArray[np.int64]:
    gaps = np.abs([np.subtract.outer(ships[axis], pieces[axis]) for axis in "xy"])
    return np.asarray(np.minimum(gaps, size - gaps).sum(axis=0), np.int64)
