"""Sizes a game up, so that the trainer's defaults can suit it."""

from math import prod
from typing import Final, NamedTuple

import numpy as np

from matchyard.games.interface import Setup
from matchyard_arena.players.onnx_contract import contract_of
from matchyard_training.envs.batched import BatchedEnv

MOST_SEATS: Final = 768
FEWEST_SEATS: Final = 8
VALUES_A_TURN: Final = 2**20  # Of all the seats' inputs and logits
SEATS_A_SURVEYED_MATCH: Final = 8
SURVEYED_TURNS: Final = 64


class Survey(NamedTuple):
    length: float  # A seat's decisions in a match, or in as much of it as was surveyed
    stake: float  # The typical lead at the end


_surveys: dict[tuple[str, str, int], Survey] = {}


def survey(setup: Setup) -> Survey:
    """From random matches, which are always the same ones."""
    key = (setup.game.name, setup.options.model_dump_json(), setup.seats)
    if key not in _surveys:
        _surveys[key] = _play_at_random(setup)
    return _surveys[key]


def _play_at_random(setup: Setup) -> Survey:
    size, random = seats_at_once(setup) // SEATS_A_SURVEYED_MATCH, np.random.default_rng(0)
    with BatchedEnv(setup, size, seed=0, shaping=1, restarts=False) as env:
        step, decisions, leads = env.reset(), 0, np.zeros(len(env.lanes))
        for _ in range(SURVEYED_TURNS):
            if env.is_running():
                decisions += int(step.acting.sum())
                draws = {name: random.random(one.shape, np.float32) + one for name, one in step.masks.items()}
                step = env.step({name: one.argmax(-1) for name, one in draws.items()})
                leads += step.rewards
    return Survey(max(decisions / len(leads), 1), float(leads.std()) or 1.0)


def seats_at_once(setup: Setup) -> int:
    """How many a learner plays side by side: fewer where the tensors are large."""
    contract = contract_of(setup.game)
    values = sum(map(prod, [*contract.inputs.values(), *contract.outputs.values()]))
    return min(max(VALUES_A_TURN // values, FEWEST_SEATS), MOST_SEATS)


def single_hands(setup: Setup) -> Setup:
    """Where amounts count, a match is many hands. Each is an episode of its own to a learner."""
    if not setup.game.amounts or setup.game.hands == 1:
        return setup
    return setup.game.setup(setup.options.model_dump(mode="json") | {"match.hands": 1}, setup.seats)
