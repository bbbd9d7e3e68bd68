"""Resolves a turn. Each table is touched exactly when the official engine touches its own."""

import numpy as np
from numpy.typing import NDArray

from matchyard.games.halite.layout import (
    BUILD,
    DROPOFF_COST,
    EXTRACT_RATIO,
    FULL_CARGO,
    INSPIRATION_RADIUS,
    INSPIRED_GAIN,
    INSPIRING_SHIPS,
    MOVE_COST_RATIO,
    MOVES,
    NOBODY,
    SHIP_COST,
    SPAWN,
    STAY,
    STEP_X,
    STEP_Y,
    Offence,
)
from matchyard.games.halite.removals import find_offence, lift_ship, remove_player, remove_ship
from matchyard.games.halite.standings import close_turn
from matchyard.games.halite.tables import END, after, cell_key, clear, front, insert, key_cell, remove
from matchyard.games.interface import Fault, Records
from matchyard.jit import kernel


@kernel
def step_matches(
    matches: Records, actions: Records, asked: NDArray[np.bool_], faults: NDArray[np.uint8]
) -> None:
    """Play a turn of each match in which someone is asked. The other three arrays are (matches, seats)."""
    for slot in range(len(matches)):
        match, playing = matches[slot], asked[slot]
        if not _anyone(playing):
            continue
        _remove_failures(match, actions[slot], playing, faults[slot])
        if match["turn"] == 0:
            match["turn"] = 1
            if _anyone(playing):  # Otherwise turn 1 is played at once, with nobody to wait for
                continue
        _play_turn(match, actions[slot], playing)
        if close_turn(match):
            for seat in range(len(playing)):
                playing[seat] = False


@kernel
def _anyone(playing: NDArray[np.bool_]) -> bool:
    found = False
    for plays in playing:
        found |= plays
    return found


@kernel
def _remove_failures(
    match: np.void, actions: Records, playing: NDArray[np.bool_], faults: NDArray[np.uint8]
) -> None:
    for seat in range(len(playing)):
        if playing[seat] and not faults[seat] and match["turn"] > 0:
            offence, ship_id = find_offence(match, seat, actions[seat])
            if offence != Offence.NONE:
                faults[seat] = Fault.INVALID.value
                match["players"][seat]["offence"] = offence.value
                match["players"][seat]["offending_ship"] = ship_id
        if playing[seat] and faults[seat]:
            remove_player(match, seat)
            playing[seat] = False


@kernel
def _play_turn(match: np.void, actions: Records, playing: NDArray[np.bool_]) -> None:
    match["wreck_count"] = 0
    clear(match["changed"])
    clear(match["targets"])
    match["targets"]["growths"] = 0  # The engine makes this table anew each turn

    # Building and departing touch nothing in common, but for removals, whose order leaves no trace.
    for seat in range(len(playing) - 1, -1, -1):
        for i in range(actions[seat]["count"] if playing[seat] else 0):
            command = actions[seat]["commands"][i]
            ship_id, order = int(np.int64(command["ship"])), command["order"]
            if order == BUILD:
                _build(match, ship_id)
            elif STAY < order < MOVES:
                _depart(match, ship_id, order)
    _arrive(match)
    _deliver(match)
    for seat in range(len(playing) - 1, -1, -1):
        for i in range(actions[seat]["count"] if playing[seat] else 0):
            if actions[seat]["commands"][i]["order"] == SPAWN:
                _spawn(match, seat)
    _mine(match)
    _inspire(match)


@kernel
def _build(match: np.void, ship_id: int) -> None:
    ship = match["ships"][ship_id]
    x, y, player = ship["x"], ship["y"], match["players"][ship["owner"]]
    dropoff, halite = match["structures"][match["structure_count"]], match["halite"][y, x]
    dropoff["owner"], dropoff["x"], dropoff["y"] = ship["owner"], x, y
    match["structure_at"][y, x] = match["structure_count"]
    match["structure_count"] += 1
    match["halite"][y, x] = 0
    match["halite_left"] -= halite
    _drop(match, x, y, ship["cargo"] + halite)
    player["bank"] -= DROPOFF_COST
    player["orders"][BUILD] += 1
    insert(match["changed"], cell_key(x, y))
    remove_ship(match, ship_id)


@kernel
def _depart(match: np.void, ship_id: int, direction: int) -> None:
    ship = match["ships"][ship_id]
    cost = match["halite"][ship["y"], ship["x"]] // MOVE_COST_RATIO
    if ship["cargo"] < cost:
        return
    lift_ship(match, ship_id)
    ship["cargo"] -= cost
    ship["x"] = (ship["x"] + STEP_X[direction]) % match["size"]
    ship["y"] = (ship["y"] + STEP_Y[direction]) % match["size"]
    ship["moved_in"] = match["turn"]
    match["players"][ship["owner"]]["orders"][direction] += 1
    insert(match["targets"], cell_key(ship["x"], ship["y"]))
    _queue_arrival(match, ship_id)


@kernel
def _queue_arrival(match: np.void, ship_id: int) -> None:
    """Put a lifted ship last among those bound for its cell."""
    ship = match["ships"][ship_id]
    ship["next_arrival"] = NOBODY
    last = match["first_arrival"][ship["y"], ship["x"]]
    if last == NOBODY:
        match["first_arrival"][ship["y"], ship["x"]] = ship_id
        return
    while match["ships"][last]["next_arrival"] != NOBODY:
        last = match["ships"][last]["next_arrival"]
    match["ships"][last]["next_arrival"] = ship_id


@kernel
def _arrive(match: np.void) -> None:
    # Ships that are run into leave their fleets before any ship lands: that decides when a fleet grows.
    key = front(match["targets"])
    while key != END:
        x, y = key_cell(key)
        standing = int(np.int64(match["ship_at"][y, x]))
        if standing != NOBODY:
            lift_ship(match, standing)
            _queue_arrival(match, standing)
        key = after(match["targets"], key)

    key = front(match["targets"])
    while key != END:
        x, y = key_cell(key)
        ship_id = int(np.int64(match["first_arrival"][y, x]))
        if match["ships"][ship_id]["next_arrival"] == NOBODY:
            _land(match, ship_id)
        else:
            _sink_arrivals(match, x, y)
            insert(match["changed"], key)
        match["first_arrival"][y, x] = NOBODY
        key = after(match["targets"], key)


@kernel
def _land(match: np.void, ship_id: int) -> None:
    ship = match["ships"][ship_id]
    match["ship_at"][ship["y"], ship["x"]] = ship_id
    insert(match["fleets"][ship["owner"]], ship_id)


@kernel
def _sink_arrivals(match: np.void, x: int, y: int) -> None:
    first = match["wreck_count"]
    ship_id = int(np.int64(match["first_arrival"][y, x]))
    while ship_id != NOBODY:
        ship = match["ships"][ship_id]
        _drop(match, x, y, ship["cargo"])
        remove(match["afloat"], ship_id)
        match["wrecks"][match["wreck_count"]] = ship_id
        match["wreck_count"] += 1
        ship_id = ship["next_arrival"]
    match["first_arrival"][y, x] = NOBODY
    _tally_wrecks(match, first)


@kernel
def _tally_wrecks(match: np.void, first: int) -> None:
    """Count the ships of one collision, which are the wrecks from `first` on."""
    for i in range(first, match["wreck_count"]):
        ship = match["ships"][match["wrecks"][i]]
        player = match["players"][ship["owner"]]
        own = 0
        for j in range(first, match["wreck_count"]):
            own += match["ships"][match["wrecks"][j]]["owner"] == ship["owner"]
        player["sunk"] += 1
        player["sunk_by_own"] += own > 1
        if _is_home(match, ship):
            player["sunk_at_home"] += 1
        else:
            player["cargo_lost"] += ship["cargo"]


@kernel
def _deliver(match: np.void) -> None:
    ship_id = front(match["afloat"])
    while ship_id != END:
        ship = match["ships"][ship_id]
        if _is_home(match, ship):
            player = match["players"][ship["owner"]]
            player["deliveries"] += ship["cargo"] > 0
            player["delivered"] += ship["cargo"]
            _drop(match, ship["x"], ship["y"], ship["cargo"])
            ship["cargo"] = 0
            insert(match["changed"], cell_key(ship["x"], ship["y"]))
        ship_id = after(match["afloat"], ship_id)


@kernel
def _spawn(match: np.void, seat: int) -> None:
    x, y = match["structures"][seat]["x"], match["structures"][seat]["y"]
    standing, ship_id = int(np.int64(match["ship_at"][y, x])), match["ships_made"]
    match["ships_made"] += 1
    ship = match["ships"][ship_id]
    ship["owner"], ship["x"], ship["y"], ship["moved_in"] = seat, x, y, match["turn"]
    match["players"][seat]["bank"] -= SHIP_COST
    match["players"][seat]["orders"][SPAWN] += 1
    insert(match["afloat"], ship_id)
    _land(match, ship_id)  # Even a ship that sinks at once may make its tables grow
    if standing != NOBODY:
        for doomed in (standing, ship_id):
            lift_ship(match, doomed)
            _queue_arrival(match, doomed)
        _sink_arrivals(match, x, y)


@kernel
def _mine(match: np.void) -> None:
    ship_id = front(match["afloat"])
    while ship_id != END:
        ship = match["ships"][ship_id]
        ship_id = after(match["afloat"], ship_id)
        if ship["moved_in"] == match["turn"]:
            continue
        player, room = match["players"][ship["owner"]], FULL_CARGO - ship["cargo"]
        player["orders"][STAY] += 1
        if room and not _is_home(match, ship):
            x, y = ship["x"], ship["y"]
            offered = (match["halite"][y, x] + EXTRACT_RATIO - 1) // EXTRACT_RATIO
            mined = min(offered, room)
            gained = min(INSPIRED_GAIN * offered, room) if ship["inspired"] else mined
            match["halite"][y, x] -= mined
            match["halite_left"] -= mined
            ship["cargo"] += gained
            player["mined"] += mined
            player["bonus"] += gained - mined
            insert(match["changed"], cell_key(x, y))


@kernel
def _inspire(match: np.void) -> None:
    """Mark the ships that are inspired in the next turn."""
    ship_id = front(match["afloat"])
    while ship_id != END:
        ship, rivals = match["ships"][ship_id], 0
        # Going by offsets counts a ship once for each way round a tiny map, as the engine does.
        for dy in range(-INSPIRATION_RADIUS, INSPIRATION_RADIUS + 1):
            y, reach = wrap(ship["y"] + dy, match["size"]), INSPIRATION_RADIUS - abs(dy)
            for dx in range(-reach, reach + 1):
                other = match["ship_at"][y, wrap(ship["x"] + dx, match["size"])]
                rivals += other != NOBODY and match["ships"][other]["owner"] != ship["owner"]
            if rivals >= INSPIRING_SHIPS:
                break
        ship["inspired"] = rivals >= INSPIRING_SHIPS
        ship_id = after(match["afloat"], ship_id)


@kernel
def wrap(coordinate: int, size: int) -> int:
    """`coordinate % size` for one that is at most a side off the map, without the cost of a division."""
    return coordinate + size if coordinate < 0 else coordinate - size if coordinate >= size else coordinate


@kernel
def _drop(match: np.void, x: int, y: int, amount: int) -> None:
    """Leave halite on a cell. A structure there pays its owner, even a removed one."""
    if match["structure_at"][y, x] == NOBODY:
        match["halite"][y, x] += amount
        match["halite_left"] += amount
    else:
        structure = match["structures"][match["structure_at"][y, x]]
        structure["received"] += amount
        match["players"][structure["owner"]]["bank"] += amount


@kernel
def _is_home(match: np.void, ship: np.void) -> bool:
    index = match["structure_at"][ship["y"], ship["x"]]
    return bool(index != NOBODY and match["structures"][index]["owner"] == ship["owner"])
