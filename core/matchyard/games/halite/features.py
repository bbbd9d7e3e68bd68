"""Halite III for networks: the map as planes in, an order for each cell out.

Every seat sees the map as seat 0 would: mirrored, with its own shipyard at the centre of a 64 by 64
*canvas*. A smaller map repeats around it, just as the torus does.
"""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.halite.layout import (
    ACTION,
    BUILD,
    DROPOFF_COST,
    EAST,
    FULL_CARGO,
    INSPIRATION_RADIUS,
    INSPIRING_SHIPS,
    LARGEST_SIDE,
    MOST_SEATS,
    MOST_TURNS,
    MOVE_COST_RATIO,
    NORTH,
    PLANES,
    SHIP_COST,
    SHIP_ORDERS,
    SOUTH,
    SPAWN,
    STATUS,
    STAY,
    WEST,
)
from matchyard.games.interface import Features, Indices, Records, Tensors

CENTRE: Final = LARGEST_SIDE // 2
OFFSETS: Final = np.arange(LARGEST_SIDE) - CENTRE
BANK_UNIT: Final = 10_000
FLEET_UNIT: Final = 100


class HaliteFeatures(Features):
    """Nothing is hidden in Halite, so it needs no memory."""

    def encode(self, views: Records, lanes: Indices) -> Tensors:
        planes = np.empty((len(views), len(PLANES), LARGEST_SIDE, LARGEST_SIDE), np.float32)
        status = np.empty((len(views), len(STATUS)), np.float32)
        for row, view in enumerate(views):
            _paint(view, planes[row])
            status[row] = _status(view)
        return {"map": planes, "status": status}

    def masks(self, views: Records, lanes: Indices) -> Tensors:
        orders = np.zeros((len(views), LARGEST_SIDE, LARGEST_SIDE, SHIP_ORDERS), np.bool_)
        orders[..., STAY] = True
        spawn = np.ones((len(views), 2), np.bool_)
        for row, view in enumerate(views):
            ships = _own_ships(view)
            orders[row][_canvas_cells(view, ships)] = _possible_orders(view, ships)
            spawn[row, 1] = view["turn"] > 0 and view["banks"][view["seat"]] >= SHIP_COST
        return {"orders": orders, "spawn": spawn}

    def actions(self, views: Records, lanes: Indices, choices: Tensors) -> Records:
        actions = np.zeros(len(views), ACTION)
        for row, view in enumerate(views):
            ships = _own_ships(view)
            orders = choices["orders"][row][_canvas_cells(view, ships)]
            _command(view, ships, orders, bool(choices["spawn"][row]), actions[row])
        return actions

    def best_actions(self, views: Records, lanes: Indices, logits: Tensors) -> Records:
        actions = np.zeros(len(views), ACTION)
        for row, view in enumerate(views):
            ships = _own_ships(view)
            wishes = logits["orders"][row][_canvas_cells(view, ships)]
            orders = np.where(_possible_orders(view, ships), wishes, -np.inf).argmax(axis=1)
            _command(view, ships, orders, bool(logits["spawn"][row].argmax()), actions[row])
        return actions


def _paint(view: np.void, canvas: NDArray[np.float32]) -> None:
    size, seat = view["size"], view["seat"]
    ships, structures = view["ships"][: view["ship_count"]], view["structures"][: view["structure_count"]]
    own, homes = ships["owner"] == seat, structures[structures["owner"] == seat]

    def plane(pieces: Records, values: Any = 1.0) -> NDArray[np.float32]:
        grid = np.zeros((size, size), np.float32)
        grid[pieces["y"], pieces["x"]] = values
        return grid

    own_ships, rivals = ships[own], ships[~own]
    sides = np.arange(size)
    across, down = _gaps(homes["x"], sides, size), _gaps(homes["y"], sides, size)
    planes = [
        view["halite"][:size, :size] / FULL_CARGO,
        plane(own_ships),
        plane(own_ships, own_ships["cargo"] / FULL_CARGO),
        plane(rivals),
        plane(rivals, rivals["cargo"] / FULL_CARGO),
        plane(homes),
        plane(structures[structures["owner"] != seat]),
        _rivals_in_reach(rivals, size) >= INSPIRING_SHIPS,
        (down[:, :, np.newaxis] + across[:, np.newaxis, :]).min(axis=0) / CENTRE,
    ]
    shipyard, (x_sign, y_sign) = structures[seat], _mirror(view)
    xs, ys = (shipyard["x"] + x_sign * OFFSETS) % size, (shipyard["y"] + y_sign * OFFSETS) % size
    canvas[:-1] = np.array(planes, np.float32).take(ys, axis=1).take(xs, axis=2)
    margin = CENTRE - size // 2
    canvas[-1] = 0
    canvas[-1, margin : margin + size, margin : margin + size] = 1


def _gaps(coordinates: NDArray[Any], sides: Indices, size: int) -> NDArray[np.int16]:
    """How far each coordinate is from each of `sides`, the shorter way round."""
    gaps = np.abs(coordinates[:, np.newaxis] - sides).astype(np.int16)
    return np.asarray(np.minimum(gaps, size - gaps), np.int16)


def _rivals_in_reach(rivals: Records, size: int) -> Indices:
    reach = np.arange(-INSPIRATION_RADIUS, INSPIRATION_RADIUS + 1)
    rows, columns = np.nonzero(np.add.outer(np.abs(reach), np.abs(reach)) <= INSPIRATION_RADIUS)
    ys, xs = np.add.outer(rivals["y"], reach[rows]) % size, np.add.outer(rivals["x"], reach[columns]) % size
    return np.bincount((ys * size + xs).ravel(), minlength=size * size).reshape(size, size)


def _status(view: np.void) -> list[float]:
    size, seat, banks = view["size"], view["seat"], view["banks"][: view["seats"]]
    own = len(_own_ships(view))
    return [
        view["turn"] / view["last_turn"],
        (view["last_turn"] - view["turn"]) / MOST_TURNS,
        size / LARGEST_SIDE,
        view["seats"] == MOST_SEATS,
        view["halite"].sum() / (size * size * FULL_CARGO),
        banks[seat] / BANK_UNIT,
        np.delete(banks, seat).max() / BANK_UNIT,
        own / FLEET_UNIT,
        (view["ship_count"] - own) / FLEET_UNIT,
    ]


def _own_ships(view: np.void) -> Records:
    ships: Records = view["ships"][: view["ship_count"]]
    own: Records = ships[ships["owner"] == view["seat"]]
    return own


def _mirror(view: np.void) -> tuple[int, int]:
    """The sign of a step on the canvas, in x and in y."""
    return -1 if view["seat"] % 2 else 1, -1 if view["seat"] // 2 else 1


def _canvas_cells(view: np.void, ships: Records) -> tuple[Indices, Indices]:
    """The row and column of each ship's copy that lies inside the central map."""
    size, shipyard, (x_sign, y_sign) = view["size"], view["structures"][view["seat"]], _mirror(view)
    margin = CENTRE - size // 2
    rows = margin + (y_sign * (ships["y"] - shipyard["y"]) + size // 2) % size
    columns = margin + (x_sign * (ships["x"] - shipyard["x"]) + size // 2) % size
    return rows, columns


def _possible_orders(view: np.void, ships: Records) -> NDArray[np.bool_]:
    possible = np.ones((len(ships), SHIP_ORDERS), np.bool_)
    can_pay = ships["cargo"] >= view["halite"][ships["y"], ships["x"]] // MOVE_COST_RATIO
    possible[:, NORTH:BUILD] = can_pay[:, np.newaxis]
    possible[:, BUILD] = _building_costs(view, ships) <= view["banks"][view["seat"]]
    return possible


def _building_costs(view: np.void, ships: Records) -> NDArray[np.float64]:
    """What the bank must give for each ship to build; infinite on a structure."""
    structures = view["structures"][: view["structure_count"]]
    taken = np.equal.outer(ships["x"], structures["x"]) & np.equal.outer(ships["y"], structures["y"])
    costs = np.maximum(DROPOFF_COST - ships["cargo"] - view["halite"][ships["y"], ships["x"]], 0)
    return np.where(taken.any(axis=1), np.inf, costs)


def _command(view: np.void, ships: Records, wishes: NDArray[Any], spawn: bool, action: np.void) -> None:
    """Fill `action` with what was wished for, less whatever would get the player removed."""
    x_sign, y_sign = _mirror(view)
    (north, south), (east, west) = (NORTH, SOUTH)[::y_sign], (EAST, WEST)[::x_sign]
    orders = np.array([STAY, north, east, south, west, BUILD])[wishes]

    bank = view["banks"][view["seat"]]
    builders = np.flatnonzero(orders == BUILD)
    for builder, cost in zip(builders, _building_costs(view, ships[builders]), strict=True):
        if cost <= bank:
            bank -= cost
        else:
            orders[builder] = STAY

    busy = np.flatnonzero(orders)
    commands = action["commands"]
    commands["ship"][: len(busy)], commands["order"][: len(busy)] = ships["id"][busy], orders[busy]
    action["count"] = len(busy)
    if spawn and view["turn"] > 0 and bank >= SHIP_COST:
        commands["order"][len(busy)] = SPAWN
        action["count"] += 1
