"""Flies a built-in over many courses, and the tree search as its author describes it, with no shortcut."""

import math
from functools import cache

import numpy as np

from matchyard.games.flappy.game import GAME
from matchyard_bots.registry import parse_builtin


def brain_of(text, setting, lanes):
    builtin, parameters = parse_builtin("flappy", text)
    return builtin.create(GAME.setup({"setting": setting}, 1), parameters, lanes)


def fly(text, setting, seeds, turns=None, watch=lambda views, actions: None):
    """Returns the outcomes. `watch` is shown each turn's views and actions."""
    slots = np.arange(len(seeds))
    brain, matches = (
        brain_of(text, setting, len(seeds)),
        GAME.setup({"setting": setting}, 1).matches(len(seeds)),
    )
    matches.reset(slots, np.array(seeds))
    actions, turn = np.zeros((len(seeds), 1), GAME.action_dtype), 0
    while len(flying := np.flatnonzero(matches.asked)) and turn != turns:
        views = matches.views(flying, 0 * flying)
        views["match_id"] = flying
        actions[flying, 0] = brain.act(views, flying)
        watch(views, actions[flying, 0])
        matches.step(actions)
        turn += 1
    return matches.outcomes(slots)


def exhaustive_jump(view, physics, parameters):
    y, v, bars = int(view["y"]), int(view["v"]), view["bars"][: view["bar_count"]].tolist()
    furthest = max((right for _, right, _, _ in bars), default=0)
    following = max(1, (furthest - 500) // physics.speed - 1 + parameters.beyond) if furthest > 500 else 20
    points = parameters.points and physics.hard

    def worth(y, v, bars, jump, depth):
        v += jump * physics.push - physics.gravity
        y += v
        bars = [
            (left - physics.speed, right - physics.speed, height, side) for left, right, height, side in bars
        ]
        level = [
            (right, y - height if side else 1000 - height - y)
            for left, right, height, side in bars
            if left <= 500 <= right
        ]
        if not 0 < y < 1000 or any(clearance <= 0 for _, clearance in level):
            return 0.0
        if depth == 1:
            value = leaf_worth(y, v, physics, parameters) * (parameters.survival if points else 1)
        else:
            children = [worth(y, v, bars, move, depth - 1) for move in (0, 1)]
            value = max(0.0, *children) if points else children[0] + children[1]
        return value + sum(
            max(1, 10 - clearance // 10) for right, clearance in level if right == 500 and points
        )

    for depth in range(parameters.depth or following, 0, -1):
        falling, jumping = (worth(y, v, bars, move, depth) for move in (0, 1))
        if falling or jumping or not parameters.retry:
            break
    return jumping > falling


def leaf_worth(y, v, physics, parameters):
    alpha, beta, offset, speed = parameters.alpha, parameters.beta, y / 1000 - 0.5, v / 1000
    if parameters.heuristic == "convex":
        return 1 - alpha * math.sqrt(beta * (offset * offset) + (1 - beta) * (speed * speed))
    if parameters.heuristic == "geometric":
        return 1 - (abs(offset) / 0.5) ** alpha * (abs(speed) / 0.4) ** beta
    return alpha + _surviving_sequences(y, v, physics.gravity, 20) / 2**20


@cache
def _surviving_sequences(y, v, gravity, depth):
    if not 0 < y < 1000:
        return 0
    return (
        sum(_surviving_sequences(y + w, w, gravity, depth - 1) for w in (v - gravity, v + gravity))
        if depth
        else 1
    )
