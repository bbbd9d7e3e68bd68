"""The pheromone field. It is in halite: left alone, it settles to a local mean of what cells emit."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.halite.layout import FULL_CARGO
from matchyard.jit import kernel
from matchyard_bots.halite.pheromone.records import COLLECT
from matchyard_bots.halite.pheromone.survey import richness

DIFFUSION: Final = 0.2  # The share passed to each neighbour in a step; above 0.25 it would oscillate
STEPS_PER_TURN: Final = 8
OPENING_STEPS: Final = 200


@kernel
def spread_scent(view: np.void, survey: np.void, memory: np.void, settings: np.void) -> None:
    size, opening = view["size"], view["turn"] == 0
    bonus = settings["inspiration"] * settings["inspired_there"]
    scent, emitted = np.empty((size, size), np.float32), np.empty((size, size), np.float32)
    for y in range(size):
        for x in range(size):
            emitted[y, x] = richness(view, survey, x, y, bonus)
            scent[y, x] = emitted[y, x] if opening else memory["scent"][y, x]
    for i in range(view["ship_count"]):
        ship = view["ships"][i]
        emitted[ship["y"], ship["x"]] += _emission(view, ship, memory, settings)

    evaporation = DIFFUSION / settings["scent_range"] ** 2
    diffuse(scent, emitted, evaporation, OPENING_STEPS if opening else STEPS_PER_TURN)
    for y in range(size):
        for x in range(size):
            memory["scent"][y, x] = scent[y, x] * settings["pheromones"]


@kernel
def _emission(view: np.void, ship: np.void, memory: np.void, settings: np.void) -> float:
    if ship["owner"] != view["seat"]:
        return float(settings["hunting"] * settings["prey"] * ship["cargo"])
    crew = memory["crews"][ship["id"]]
    if crew["tasks"][crew["top"]] == COLLECT:
        return float(-settings["absorption"] * settings["absorbed"] * (FULL_CARGO - ship["cargo"]))
    return float(settings["absorption"] * settings["trail"])


@kernel
def diffuse(scent: NDArray[np.float32], emitted: NDArray[np.float32], evaporation: float, steps: int) -> None:
    """Advance `scent` in place on the torus. What evaporates is replaced by what the cell emits."""
    size = len(scent)
    passed, fresh = np.float32(DIFFUSION), np.float32(evaporation)
    kept = np.float32(1 - 4 * DIFFUSION - evaporation)
    # A border that repeats the opposite edges leaves the inner loop free of branches.
    old = np.empty((size + 2, size + 2), np.float32)
    for _ in range(steps):
        for y in range(size):
            for x in range(size):
                old[y + 1, x + 1] = scent[y, x]
        for i in range(size):
            old[0, i + 1], old[size + 1, i + 1] = scent[size - 1, i], scent[0, i]
            old[i + 1, 0], old[i + 1, size + 1] = scent[i, size - 1], scent[i, 0]
        for y in range(size):
            for x in range(size):
                around = (old[y, x + 1] + old[y + 2, x + 1]) + (old[y + 1, x] + old[y + 1, x + 2])
                scent[y, x] = kept * old[y + 1, x + 1] + passed * around + fresh * emitted[y, x]
