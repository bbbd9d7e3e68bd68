"""The whole state of one match, as one record."""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import (
    LARGEST_SIDE,
    MOST_SEATS,
    MOST_SHIPS,
    MOST_STRUCTURES,
    MOST_TURNS,
    NOBODY,
    ORDERS,
    STARTING_BANK,
    turns_for,
)
from matchyard.games.halite.maps import default_side, generate_map, tie_breaks
from matchyard.games.halite.tables import TABLE, new_table

GRID: Final = (LARGEST_SIDE, LARGEST_SIDE)  # Indexed [y, x]

# A ship that has sunk or become a dropoff keeps its last place and cargo.
SHIP_STATE: Final = np.dtype(
    [
        ("owner", np.int64),
        ("x", np.int64),
        ("y", np.int64),
        ("cargo", np.int64),
        ("commanded_in", np.int16),  # The last turn in which a command named it
        ("moved_in", np.int16),
        ("next_arrival", np.int16),  # While ships land: the next one bound for the same cell
        ("inspired", np.bool_),
    ],
    align=True,
)

STRUCTURE_STATE: Final = np.dtype([(name, np.int64) for name in ("owner", "x", "y", "received")])

PLAYER: Final = np.dtype(
    [
        ("bank", np.int64),
        ("removed", np.bool_),
        ("broke", np.bool_),
        ("offence", np.int64),
        ("offending_ship", np.int64),
        ("last_turn", np.int64),
        ("tie_break", np.int64),
        ("history", np.int64, (MOST_TURNS + 2,)),
        # Tallies, which no rule reads:
        ("orders", np.int64, (ORDERS,)),  # As carried out; STAY counts every ship that did not move
        ("mined", np.int64),
        ("bonus", np.int64),
        ("deliveries", np.int64),
        ("delivered", np.int64),
        ("sunk", np.int64),
        ("sunk_by_own", np.int64),  # Together with another ship of its own
        ("sunk_at_home", np.int64),  # On its own structures
        ("cargo_lost", np.int64),
    ],
    align=True,
)

MATCH: Final = np.dtype(
    [
        ("seed", np.int64),
        ("size", np.int64),
        ("seats", np.int64),
        ("turn", np.int64),  # The turn about to be played; in turn 0 the bots give their names
        ("last_turn", np.int64),
        ("starting_halite", np.int64),
        ("halite_left", np.int64),
        ("ships_made", np.int64),
        ("structure_count", np.int64),
        ("wreck_count", np.int64),
        ("players", PLAYER, (MOST_SEATS,)),
        ("ships", SHIP_STATE, (MOST_SHIPS,)),  # By id
        ("structures", STRUCTURE_STATE, (MOST_STRUCTURES,)),  # The shipyards, then the dropoffs by id
        ("wrecks", np.int16, (MOST_SHIPS,)),  # The ships that sank in the last turn, in order
        ("halite", np.int32, GRID),
        ("ship_at", np.int16, GRID),
        ("structure_at", np.int16, GRID),
        ("first_arrival", np.int16, GRID),
        ("fleets", TABLE, (MOST_SEATS,)),
        ("afloat", TABLE),
        ("changed", TABLE),
        ("targets", TABLE),
    ],
    align=True,
)


def start_match(match: np.void, seed: int, size: int | None, seats: int) -> None:
    """Fill a zeroed record with the state before the names are given."""
    size = size or default_side(seed)
    halite, shipyards = generate_map(seed, size, seats)
    match["seed"], match["size"], match["seats"], match["last_turn"] = seed, size, seats, turns_for(size)
    match["halite"][:size, :size] = halite
    match["starting_halite"] = match["halite_left"] = halite.sum()
    match["ship_at"] = match["structure_at"] = match["first_arrival"] = NOBODY
    match["fleets"] = match["afloat"] = new_table(of_cells=False)
    match["changed"] = match["targets"] = new_table(of_cells=True)

    match["structure_count"] = seats
    for seat, (x, y) in enumerate(shipyards):
        match["structures"][seat] = (seat, x, y, 0)
        match["structure_at"][y, x] = seat
    players = match["players"][:seats]
    players["bank"] = players["history"][:, 0] = STARTING_BANK
    players["tie_break"] = tie_breaks(seed)[:seats]
