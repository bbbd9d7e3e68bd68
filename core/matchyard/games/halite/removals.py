"""Which replies get a player removed, and what removal does."""

import numpy as np

from matchyard.games.halite.layout import (
    BUILD,
    DROPOFF_COST,
    MOST_COMMANDS,
    NOBODY,
    ORDERS,
    SHIP_COST,
    SPAWN,
    Offence,
)
from matchyard.games.halite.tables import front, remove
from matchyard.jit import kernel


@kernel
def find_offence(match: np.void, seat: int, action: np.void) -> tuple[Offence, int]:
    """What is illegal in `action`, which may hold any bytes, and the ship concerned or NOBODY."""
    if not 0 <= action["count"] <= MOST_COMMANDS:
        return Offence.UNKNOWN_COMMAND, NOBODY
    spent, spawns = 0, False
    for i in range(action["count"]):
        order, ship_id = action["commands"][i]["order"], action["commands"][i]["ship"]
        if not 0 <= order < ORDERS:
            return Offence.UNKNOWN_COMMAND, NOBODY
        if order == SPAWN:
            if spawns:
                return Offence.TWO_SPAWNS, NOBODY
            spent, spawns = spent + SHIP_COST, True
            continue
        if not (0 <= ship_id < match["ships_made"] and match["fleets"][seat]["holds"][ship_id]):
            return Offence.NOT_ITS_SHIP, ship_id
        ship = match["ships"][ship_id]
        if ship["commanded_in"] == match["turn"]:
            return Offence.TWO_COMMANDS_FOR_A_SHIP, ship_id
        ship["commanded_in"] = match["turn"]
        if order == BUILD:
            if match["structure_at"][ship["y"], ship["x"]] != NOBODY:
                return Offence.BUILDING_ON_A_STRUCTURE, ship_id
            spent += max(0, DROPOFF_COST - ship["cargo"] - match["halite"][ship["y"], ship["x"]])
    return (Offence.OVERSPENDING if spent > match["players"][seat]["bank"] else Offence.NONE), NOBODY


@kernel
def remove_player(match: np.void, seat: int) -> None:
    """Its ships vanish with their cargo, and its structures stay."""
    match["players"][seat]["removed"] = True
    match["players"][seat]["bank"] = 0
    while match["fleets"][seat]["count"]:
        remove_ship(match, front(match["fleets"][seat]))


@kernel
def remove_ship(match: np.void, ship_id: int) -> None:
    lift_ship(match, ship_id)
    remove(match["afloat"], ship_id)


@kernel
def lift_ship(match: np.void, ship_id: int) -> None:
    """Take a ship off the map and out of its fleet."""
    ship = match["ships"][ship_id]
    match["ship_at"][ship["y"], ship["x"]] = NOBODY
    remove(match["fleets"][ship["owner"]], ship_id)
