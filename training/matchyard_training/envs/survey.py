"""Sizes a game up, so that the trainer's defaults can suit it."""

from math import prod
from typing import Final, NamedTuple

import numpy as np

from matchyard.games.interface import Setup
from matchyard_arena.players.onnx_contract import contract_of
from matchyard_training.envs.batched import leads_of

MOST_SEATS: Final = 768
FEWEST_SEATS: Final = 8
VALUES_A_TURN: Final = 2**20  # Of all the seats' inputs and logits
SEATS_A_SURVEYED_MATCH: Final = 8
SURVEYED_TURNS: Final = 64


class Survey(NamedTuple):
    length: float  # A seat's decisions in a match, or in as much of it as was surveyed
    stake: float  # The typical lead at the end


_surveys: dict[object, Survey] = {}


def survey(setup: Setup) -> Survey:
    """From random matches, which are always the same ones."""
    key = (setup.game, setup.options.model_dump_json(), setup.seats)
    if key not in _surveys:
        _surveys[key] = _play_at_random(setup)
    return _surveys[key]


def _play_at_random(setup: Setup) -> Survey:
    size, random = max(seats_at_once(setup) // SEATS_A_SURVEYED_MATCH, 1), np.random.default_rng(0)
    matches, features, decisions = setup.matches(size), setup.features(size * setup.seats), 0
    try:
        matches.reset(np.arange(size), random.integers(setup.game.seeds.start, setup.game.seeds.stop, size))
        for _ in range(SURVEYED_TURNS):
            if not len(lanes := np.flatnonzero(matches.asked)):
                break
            views = matches.views(*np.divmod(lanes, setup.seats))
            features.encode(views, lanes)
            masks = features.masks(views, lanes)
            choices = {
                name: (random.random(one.shape, np.float32) + one).argmax(-1) for name, one in masks.items()
            }
            actions = np.zeros(size * setup.seats, setup.game.action_dtype)
            actions[lanes] = features.actions(views, lanes, choices)
            matches.step(actions.reshape(size, setup.seats))
            decisions += len(lanes)
        return Survey(max(decisions / (size * setup.seats), 1), float(leads_of(matches).std()) or 1.0)
    finally:
        matches.close()


def seats_at_once(setup: Setup) -> int:
    """How many a learner plays side by side: fewer where the tensors or the matches are large."""
    contract = contract_of(setup.game)
    values = sum(map(prod, [*contract.inputs.values(), *contract.outputs.values()]))
    return min(max(VALUES_A_TURN // values, FEWEST_SEATS), MOST_SEATS, 2 * setup.game.batch_size)


def single_hands(setup: Setup) -> Setup:
    """Where amounts count, a match is many hands. Each is an episode of its own to a learner."""
    if not setup.game.amounts or setup.game.hands == 1:
        return setup
    single = setup.game.setup(setup.options.model_dump(mode="json") | {"match.hands": 1}, setup.seats)
    return single.with_features(contract_of(setup.game).version)
