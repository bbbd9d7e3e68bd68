"""What every built-in Halite bot needs: the geometry of the torus, and a way to give commands."""

import numpy as np

from matchyard.games.halite.layout import MOVE_COST_RATIO, STEP_X, STEP_Y
from matchyard.games.halite.rules import wrap
from matchyard.jit import kernel


@kernel
def add_command(action: np.void, ship_id: int, order: int) -> None:
    command = action["commands"][action["count"]]
    command["ship"], command["order"] = ship_id, order
    action["count"] += 1


@kernel
def place_of(piece: np.void) -> tuple[int, int]:
    return int(np.int64(piece["x"])), int(np.int64(piece["y"]))


@kernel
def neighbour(x: int, y: int, move: int, size: int) -> tuple[int, int]:
    return wrap(x + STEP_X[move], size), wrap(y + STEP_Y[move], size)


@kernel
def distance(x: int, y: int, other_x: int, other_y: int, size: int) -> int:
    across, down = abs(x - other_x), abs(y - other_y)
    return min(across, size - across) + min(down, size - down)


@kernel
def can_move(view: np.void, ship: np.void) -> bool:
    return bool(ship["cargo"] >= view["halite"][ship["y"], ship["x"]] // MOVE_COST_RATIO)
