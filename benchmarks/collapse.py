"""How often `collapse` is raised on played Seabed runs: some that narrow, and some that merely improve."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from matchyard.games.interface import Indices, Outcomes, Records, Setup
from matchyard.games.registry import find_game
from matchyard.games.seabed.layout import DRONES_EACH, EDGE
from matchyard.stats.guard.crosstable import Crosstable, Run
from matchyard.stats.guard.findings import Finding, Kind
from matchyard.stats.guard.review import review
from matchyard.stats.pairs import count_pairs
from matchyard.stats.ratings import fit_ratings
from matchyard_bots.registry import parse_builtin

from benchmarks.report import report

OUTSIDERS: Final = ("banker", "cautious", "pusher", "racer")

# Changes a scripted bot's actions in place, for the drones that are marked.
Habit = Callable[[Records, Records, np.ndarray, np.random.Generator], None]


@dataclass(frozen=True)
class Policy:
    builtin: str
    habit: Habit | None = None
    share: float = 0.0  # Of moves that follow the habit


def wander(views: Records, actions: Records, marked: np.ndarray, rng: np.random.Generator) -> None:
    for field, limit in (("x", EDGE), ("y", EDGE), ("light", 2)):
        actions[field][marked] = rng.integers(limit, size=marked.sum())
    actions["move"][marked] = 1


def go_straight(views: Records, actions: Records, marked: np.ndarray, rng: np.random.Generator) -> None:
    actions["x"][marked] = views["drones"]["x"][:, :DRONES_EACH][marked]


def follow_routine(views: Records, actions: Records, marked: np.ndarray, rng: np.random.Generator) -> None:
    """Down and up, with the light on every third turn, whatever is on the radar."""
    turn = np.broadcast_to(views["turn"][:, None], marked.shape)[marked]
    go_straight(views, actions, marked, rng)
    actions["y"][marked] = np.where(turn % 28 < 14, EDGE, 0)
    actions["light"][marked], actions["move"][marked] = turn % 3 == 0, 1


def sink(views: Records, actions: Records, marked: np.ndarray, rng: np.random.Generator) -> None:
    actions["move"][marked] = actions["light"][marked] = 0


def late(progress: float) -> float:
    """0 through the first half of a run, and 1 at its end."""
    return max(2 * progress - 1, 0)


NARROWING: Final[dict[str, Callable[[float], Policy]]] = {
    "stops steering sideways": lambda at: Policy("diver", go_straight, late(at)),
    "falls into one routine": lambda at: Policy("diver", follow_routine, late(at)),
    "learns, then falls into it": lambda at: (
        Policy("diver", wander, 0.5 - at) if at < 0.5 else Policy("diver", follow_routine, late(at))
    ),
    "gives up moving": lambda at: Policy("racer", sink, late(at)),
}
SOUND: Final[dict[str, Callable[[float], Policy]]] = {
    "sheds random moves all along": lambda at: Policy("diver", wander, 0.7 * (1 - at)),
    "sheds them, then holds": lambda at: Policy("diver", wander, max(0.7 - 1.2 * at, 0)),
    "starts far below every outsider": lambda at: Policy("diver", wander, 1 - 0.6 * at),
    "tunes its parameters": lambda at: Policy(f"diver:light_range={2400 * at:.0f},bank_at={4 + 92 * at:.0f}"),
    "stays the same": lambda at: Policy("racer"),
    "drops one tactic": lambda at: Policy(f"pusher:push_range={2500 * (1 - late(at)):.0f}"),
    "changes how often it banks": lambda at: Policy(f"cautious:bank_at={96 - 80 * late(at):.0f}"),
    "turns careful": lambda at: Policy(f"diver:berth={1800 * late(at):.0f}"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--checkpoints", type=int, default=24)
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    print(
        f"Runs of {arguments.checkpoints} Seabed policies called collapse, of {arguments.seeds} for each kind"
    )
    for runs, target in ((NARROWING, {"at_least": 95}), (SOUND, {"at_most": 2})):
        for title, policy_at in runs.items():
            policies = list(map(policy_at, np.linspace(0, 1, arguments.checkpoints)))
            reviews = [review_run(policies, arguments.rounds, seed) for seed in range(arguments.seeds)]
            raised = [
                any(found.kind is Kind.COLLAPSE and found.confirmed for found in one) for one in reviews
            ]
            report(f"A run that {title}", 100 * float(np.mean(raised)), "%", **target)


def review_run(checkpoints: Sequence[Policy], rounds: int, seed: int) -> list[Finding]:
    table, spreads = play_run(checkpoints, rounds, seed)
    return review(table, action_spreads=spreads)


def play_run(checkpoints: Sequence[Policy], rounds: int, seed: int) -> tuple[Crosstable, dict[int, float]]:
    """Each checkpoint plays every outsider, and its own past 1, 2, 4... back."""
    policies = [*map(Policy, OUTSIDERS), *checkpoints]
    outsiders, run = np.split(np.arange(len(policies)), [len(OUTSIDERS)])
    pairs = [(one, other) for one in run for other in [*outsiders, *(one - 2**power for power in range(5))]]
    pairs = [(one, other) for one, other in dict.fromkeys(pairs) if other >= 0]
    players = np.repeat(pairs, 2 * rounds, axis=0)
    players[1::2] = players[1::2, ::-1]
    game = find_game("seabed")
    outcomes = play(Setup(game, game.options_model(), 2), policies, players, np.random.default_rng(seed))

    counts = count_pairs(players, outcomes.ranks, np.arange(len(players)) // 2)
    ratings = fit_ratings(counts, np.arange(len(policies)), outsiders.tolist())
    spreads = {one: float(outcomes.behaviour[players == one, 0].mean()) for one in run.tolist()}
    return Crosstable(counts, ratings, [Run("run", run, outsiders, in_play=True)]), spreads


def play(setup: Setup, policies: Sequence[Policy], players: Indices, rng: np.random.Generator) -> Outcomes:
    matches, slots = setup.matches(len(players)), np.arange(len(players))
    matches.reset(slots, rng.integers(2**53, size=len(players) // 2).repeat(2))
    seated = [np.nonzero(players == number) for number in range(len(policies))]
    builtins = [parse_builtin(setup.game.name, policy.builtin) for policy in policies]
    brains = [
        builtin.create(setup, values, len(own))
        for (builtin, values), (own, _) in zip(builtins, seated, strict=True)
    ]
    actions = np.zeros(players.shape, setup.game.action_dtype)
    while matches.asked.any():
        for policy, brain, (own_slots, seats) in zip(policies, brains, seated, strict=True):
            lanes = np.flatnonzero(matches.asked[own_slots, seats])
            if len(lanes):
                views = matches.views(own_slots[lanes], seats[lanes])
                chosen = brain.act(views, lanes)
                if policy.habit:
                    policy.habit(views, chosen, rng.random(chosen["x"].shape) < policy.share, rng)
                actions[own_slots[lanes], seats[lanes]] = chosen
        matches.step(actions)
    return matches.outcomes(slots)


if __name__ == "__main__":
    main()
