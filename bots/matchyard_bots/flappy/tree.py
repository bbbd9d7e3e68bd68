"""aubin-tchoi's tree search: play out every sequence of jumps and falls among the bars in sight.

A node that crashes is worth 0, a leaf is worth its heuristic, and any other node is worth the sum of its
children. The bird jumps if that child is worth more. The author's own settings are
`builtin:tree:alpha=0,beyond=0,points=false,retry=false`.

We add three things. Equal nodes are merged, and the last search is recycled while it holds; neither changes
a decision. With `points`, a node is instead worth its better child plus what it is paid.
"""

from typing import Final, NamedTuple

import numpy as np

from matchyard.games.chance import turn_stream, uniform
from matchyard.games.flappy.corridor import trace_corridor
from matchyard.games.flappy.state import ACTION, BIRD_X, Physics
from matchyard.games.interface import Indices, Records
from matchyard.jit import kernel
from matchyard_bots.flappy.heuristics import OPEN_SKY_DEPTH, LeafWorths, leaf_worths
from matchyard_bots.flappy.lattice import Lattice, appraise, empty_lattice, grow, worth_of
from matchyard_bots.flappy.parameters import DEEPEST, TreeParameters

# What a lane recycles of its last search. The chosen child becomes the next root, so only the branch
# that the bird will take is ever read again. It holds until a bar is born or the leaves move on: either
# changes the worth of every node, and the tree must then be summed afresh.
BRANCH: Final = np.dtype(
    [
        ("root_turn", np.int64),
        ("leaf_turn", np.int64),
        ("last_pay_turn", np.int64),
        ("length", np.int64),
        ("steps", [("y", np.int16), ("v", np.int16), ("jump", np.uint8)], (DEEPEST,)),
    ]
)


class Style(NamedTuple):
    depth: int
    beyond: int
    points: bool
    retry: bool
    recycle: bool
    slips: float


class TreeBrain:
    def __init__(self, physics: Physics, parameters: TreeParameters, lanes: int) -> None:
        self._physics = physics
        # In `classic` every surviving line earns the same, so only the number of ways through matters.
        points = parameters.points and physics.hard
        self._style = Style(
            parameters.depth,
            parameters.beyond,
            points,
            parameters.retry,
            parameters.recycle,
            float(parameters.slips),
        )
        self._leaves = leaf_worths(physics, parameters) * (parameters.survival if points else 1)
        self._lattice = empty_lattice()
        self._branches = np.zeros(lanes, BRANCH)

    def act(self, views: Records, lanes: Indices) -> Records:
        actions = np.empty(len(views), ACTION)
        _decide(
            views, lanes, self._branches, self._lattice, self._leaves, self._style, self._physics, actions
        )
        return actions


@kernel
def _decide(
    views: Records,
    lanes: Indices,
    branches: Records,
    lattice: Lattice,
    leaves: LeafWorths,
    style: Style,
    physics: Physics,
    actions: Records,
) -> None:
    for i in range(len(views)):
        view, branch = views[i], branches[lanes[i]]
        turn, moves_to_last_pay = view["turn"], _moves_to_last_pay(view, physics)
        depth = style.depth or _depth_that_follows(moves_to_last_pay, style.beyond)
        horizon = turn + depth, turn + moves_to_last_pay
        if not (style.recycle and _still_holds(branch, view, horizon)):
            branch["root_turn"] = turn
            branch["leaf_turn"], branch["last_pay_turn"] = horizon
            _search(view, depth, lattice, leaves, style, physics, branch)
        slipped = uniform(turn_stream(view["match_id"], turn), 0) < style.slips
        actions[i]["jump"] = branch["steps"][turn - branch["root_turn"]]["jump"] != slipped


@kernel
def _moves_to_last_pay(view: np.void, physics: Physics) -> int:
    furthest = BIRD_X
    for bar in view["bars"][: view["bar_count"]]:
        furthest = max(furthest, bar["right"])
    return (furthest - BIRD_X) // physics.speed


@kernel
def _depth_that_follows(moves_to_last_pay: int, beyond: int) -> int:
    return max(1, moves_to_last_pay - 1 + beyond) if moves_to_last_pay else OPEN_SKY_DEPTH


@kernel
def _still_holds(branch: np.void, view: np.void, horizon: tuple[int, int]) -> bool:
    moves = view["turn"] - branch["root_turn"]
    if not 0 < moves < branch["length"] or horizon != (branch["leaf_turn"], branch["last_pay_turn"]):
        return False
    return bool(branch["steps"][moves]["y"] == view["y"] and branch["steps"][moves]["v"] == view["v"])


@kernel
def _search(
    view: np.void,
    depth: int,
    lattice: Lattice,
    leaves: LeafWorths,
    style: Style,
    physics: Physics,
    branch: np.void,
) -> None:
    y, v = int(np.int64(view["y"])), int(np.int64(view["v"]))
    trace_corridor(view, physics, lattice.corridor[: depth + 1])
    grow(lattice.corridor, lattice.rows, y, v, depth, physics)
    for tried in range(depth, 0, -1):
        appraise(lattice, v, tried, physics, leaves, style.points)
        _follow_best_branch(lattice, y, v, tried, physics, branch)
        if branch["length"] or not style.retry:
            break
    if tried < depth:
        branch["length"] = 0  # A fresh search would try the full depth again.


@kernel
def _follow_best_branch(
    lattice: Lattice, y: int, v: int, depth: int, physics: Physics, branch: np.void
) -> None:
    """Record the better move from each node in turn, for as long as either is worth anything."""
    jumps = lift = branch["length"] = 0
    for moves in range(depth):
        falling = worth_of(lattice.rows, lattice.worths, moves + 1, jumps, lift + jumps)
        jumping = worth_of(lattice.rows, lattice.worths, moves + 1, jumps + 1, lift)
        step = branch["steps"][moves]
        step["y"], step["v"], step["jump"] = y, v, jumping > falling
        if falling == 0 and jumping == 0:
            return
        branch["length"] += 1
        if jumping > falling:
            jumps += 1
            v += physics.push
        else:
            lift += jumps
        v -= physics.gravity
        y += v
