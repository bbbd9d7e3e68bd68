"""How Seabed is learnt: on version 1 of its features as reCurse's winning entry was, and on version 2."""

from collections.abc import Mapping
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.seabed.tensors import BEARINGS, OWN_DRONE_ROW
from matchyard.games.training import Penalty, RecurrentDesign, SteeringDesign, Training

# The encoders run once for each entity and the GRU once in all, so the GRU holds most of the parameters.
NETWORK: Final = RecurrentDesign(
    widths={
        "own_drones": 48,
        "enemy_drones": 32,
        "fish": 32,
        "monsters": 16,
        "own_team": 24,
        "enemy_team": 16,
    },
    depth=3,
    state_size=128,
    pooled=("enemy_drones", "fish", "monsters"),
    circular=("move",),
)


def _crossing(inputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    """A novice scans more by sweeping across the map, and drones that learn to swap sides never stop."""
    left, right = inputs["own_drones"].view(OWN_DRONE_ROW)["drone"]["x"][..., 0].T
    return np.asarray(np.maximum(left - right, 0))


TRAINING: Final = Training(
    NETWORK,
    settings={"draw_reward": 0.1},
    penalties={"crossing_penalty": Penalty(0.02, 2_000_000, _crossing)},
)
SECOND_TRAINING: Final = Training(
    SteeringDesign(widths=(192, 128, 128), headings="move", bearings=BEARINGS),
    settings={"learning_rate": 1e-3, "league_share": 0.25, "averaging": 0.05, "overlap": True},
)
