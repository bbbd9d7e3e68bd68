"""Steers the drones of version 2, which look a move ahead: most that are hit had been cornered a turn before.

Headings are each drone's own, so the second drone's are mirrored. This runs in packed bots too.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.interface import Indices, Records
from matchyard.games.seabed.layout import (
    CHASE_SPEED,
    DRONE_SPEED,
    DRONES,
    DRONES_EACH,
    FISH,
    MAX_CREATURES,
)
from matchyard.games.seabed.motion import THREAT_RADIUS, has, move_monster, steer_monster
from matchyard.games.seabed.piloting import (
    command,
    destination,
    direction,
    is_hit,
    likeliest,
    monsters_within,
    offer,
    possible_headings,
    threats_to,
)
from matchyard.games.seabed.tensors import HEADINGS
from matchyard.jit import kernel

REACH: Final = THREAT_RADIUS + DRONE_SPEED + CHASE_SPEED  # Of a monster, within two turns
STRIDE: Final = 14  # Tries every second heading, far apart at first


@kernel
def open_headings(mind: np.void, tracks: np.void, view: np.void, own: int) -> int:
    """Those that leave an escape, or else those that are safe for now, or else all that are possible."""
    drone, mirrored = view["drones"][own], int(view["seat"]) ^ own
    possible, near = possible_headings(drone, mirrored), monsters_within(drone, tracks, REACH)
    threats, safe, open_ = threats_to(drone, tracks), 0, 0
    for k in range(HEADINGS if near else 0):
        x, y = direction(k, mirrored)
        if has(possible, k) and not (threats and is_hit(drone, x, y, tracks, threats)):
            safe |= 1 << k
            open_ |= int(_leaves_escape(mind, tracks, view, own, k, near, 0)) << k
    return open_ if open_ else safe if safe else possible


@kernel
def allow(
    minds: Records, views: Records, lanes: Indices, move: NDArray[np.bool_], light: NDArray[np.bool_]
) -> None:
    for n in range(len(views)):
        for i in range(DRONES_EACH):
            offer(move, light, n, i, views[n]["drones"][i], int(minds[lanes[n]]["open"][i]))


@kernel
def steer_by_choices(
    minds: Records,
    memory: Records,
    views: Records,
    lanes: Indices,
    move: Indices,
    light: Indices,
    actions: Records,
) -> None:
    for n in range(len(views)):
        for i in range(DRONES_EACH):
            _order(
                actions[n],
                minds[lanes[n]],
                memory[lanes[n]],
                views[n],
                i,
                move[n, i] % HEADINGS,
                light[n, i] != 0,
            )


@kernel
def steer_by_logits(
    minds: Records,
    memory: Records,
    views: Records,
    lanes: Indices,
    move: NDArray[np.float32],
    light: NDArray[np.float32],
    actions: Records,
) -> None:
    """Take each drone's likeliest open heading, and its likelier light."""
    for n in range(len(views)):
        mind = minds[lanes[n]]
        for i in range(DRONES_EACH):
            heading = likeliest(move, n, i, int(mind["open"][i]))
            _order(actions[n], mind, memory[lanes[n]], views[n], i, heading, light[n, i, 1] > light[n, i, 0])


@kernel
def _order(
    action: np.void, mind: np.void, tracks: np.void, view: np.void, own: int, heading: int, light: bool
) -> None:
    """The light stays dim if the monsters that it would draw leave no escape."""
    drone = view["drones"][own]
    near = monsters_within(drone, tracks, REACH)
    light = light and (near == 0 or _leaves_escape(mind, tracks, view, own, heading, near, 1 << own))
    x, y = direction(heading, int(view["seat"]) ^ own)
    command(action, own, drone, x, y, light)


@kernel
def _leaves_escape(
    mind: np.void, tracks: np.void, view: np.void, own: int, heading: int, near: int, lit: int
) -> bool:
    """Plays the turn out by the rules, as if the other drones stayed where they are."""
    drones, then, mirrored = mind["next_drones"], mind["next_tracks"], int(view["seat"]) ^ own
    drone, (x, y) = drones[own], direction(heading, mirrored)
    for i in range(DRONES):
        drones[i] = view["drones"][i]
    drone["x"], drone["y"] = destination(drone, x, y)
    then["monsters"] = near
    for i in range(FISH, MAX_CREATURES):
        then["creatures"][i] = tracks["creatures"][i]
        move_monster(then["creatures"][i])
    threats = threats_to(drone, then)
    for i in range(FISH, MAX_CREATURES):
        if has(threats, i):
            steer_monster(then["creatures"], i, near, drones, lit)
    for turn in range(HEADINGS // 2):
        x, y = direction((heading + STRIDE * turn) % HEADINGS, mirrored)
        if not threats or not is_hit(drone, x, y, then, threats):
            return True
    return False
