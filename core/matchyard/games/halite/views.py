"""Copies a match into the records that players and the viewer get. Nothing in Halite is hidden."""

import numpy as np

from matchyard.games.halite.layout import LARGEST_SIDE
from matchyard.games.halite.tables import END, after, front, key_cell
from matchyard.games.interface import Indices, Records
from matchyard.jit import kernel


@kernel
def fill_views(matches: Records, slots: Indices, seats: Indices, views: Records) -> None:
    for row in range(len(views)):
        match, view = matches[slots[row]], views[row]
        view["turn"], view["seat"], view["seed"] = match["turn"], seats[row], match["seed"]
        view["size"], view["seats"], view["last_turn"] = match["size"], match["seats"], match["last_turn"]
        for y in range(match["size"]):
            source, target = match["halite"][y], view["halite"][y]
            for x in range(LARGEST_SIDE):  # A fixed length is copied in a few wide moves.
                target[x] = source[x]
        for seat in range(match["seats"]):
            view["banks"][seat] = match["players"][seat]["bank"]
            _add_fleet(match, seat, view)

        view["structure_count"] = match["structure_count"]
        for i in range(match["structure_count"]):
            structure, shown = match["structures"][i], view["structures"][i]
            shown["x"], shown["y"], shown["owner"] = structure["x"], structure["y"], structure["owner"]

        view["changed_count"] = match["changed"]["count"]
        key = front(match["changed"])
        for i in range(view["changed_count"]):
            view["changed"][i]["x"], view["changed"][i]["y"] = key_cell(key)
            key = after(match["changed"], key)


@kernel
def _add_fleet(match: np.void, seat: int, view: np.void) -> None:
    ship_id = front(match["fleets"][seat])
    while ship_id != END:
        ship, shown = match["ships"][ship_id], view["ships"][view["ship_count"]]
        shown["id"], shown["owner"], shown["x"], shown["y"] = ship_id, seat, ship["x"], ship["y"]
        shown["cargo"], shown["inspired"] = ship["cargo"], ship["inspired"]
        view["ship_count"] += 1
        ship_id = after(match["fleets"][seat], ship_id)
