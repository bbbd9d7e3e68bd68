"""How strong and how cheap `builtin:pheromone` is, and how soon the largest replay is ready.

python -m benchmarks.halite_bots [--games N] [--rival BOT]

BOT is any other Halite III bot, as `matchyard play` names it. It plays N / 10 matches on each size.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from matchyard.games.halite.game import GAME
from matchyard.games.halite.layout import CONTEST_SIDES
from matchyard.replays import decode_replay, simulate
from matchyard.results import Fixture
from matchyard.viewer.page import Recording, viewer_module, write_page
from matchyard_arena.arena import Arena
from matchyard_arena.series import Tally, series

from benchmarks.report import report, timed

PHEROMONE = "builtin:pheromone"
FIRST_SEED = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=100, help="against the starter, on each size")
    parser.add_argument("--rival")
    arguments = parser.parse_args()
    with Arena() as arena:
        print("Pheromone against the official starter's behaviour")
        for size in CONTEST_SIDES:
            tally, _ = duel(arena, "builtin:random", size, arguments.games)
            report(
                f"Side {size}: wins in {tally.games} matches",
                100 * tally.wins / tally.games,
                "%",
                at_least=99,
            )
        print("Pheromone against itself")
        with timed() as timing:
            duel(arena, PHEROMONE, 32, 32)
        report("CPU for a 32 by 32 match", timing.cpu_s / 32, "s", at_most=0.2)
        for seats in GAME.seat_counts:
            report(
                f"{seats} seats: ships sunk by their own side before the last turns",
                accidents(arena, seats),
                at_most=0,
            )
        time_replay(arena)
        if arguments.rival:
            print(f"Pheromone against {arguments.rival}")
            for size in CONTEST_SIDES:
                ours, theirs = duel(arena, arguments.rival, size, arguments.games // 10)
                report(f"Side {size}: wins in {ours.games} matches", ours.wins)
                report(f"Side {size}: halite over the rival's", ours.score_sum / theirs.score_sum, "times")


def duel(arena: Arena, rival: str, size: int, games: int) -> list[Tally]:
    setup, tallies = GAME.setup({"size": size}), [Tally(), Tally()]
    bots = [arena.resolve(bot, setup) for bot in (PHEROMONE, rival)]
    for result in arena.referee(setup).play(bots, series(GAME.seeds, FIRST_SEED, 2, games)):
        assert not any(result.faults), result.faults
        for seat, player in enumerate(result.players):
            tallies[player].add(result, seat)
    return tallies


def accidents(arena: Arena, seats: int, games: int = 8) -> int:
    """Own collisions on maps of every size, but for the deliberate pile-up on a structure at the end."""
    setup, slots = GAME.setup({}, seats), np.arange(games)
    with arena.loop(setup, [arena.resolve(PHEROMONE, setup)], games) as loop:
        loop.start(slots, FIRST_SEED + slots, np.zeros((games, seats), np.int64))
        states, early = loop.matches.states, np.zeros(games, np.int64)
        while loop.matches.asked.any():
            loop.step()
            closing = states["last_turn"] - states["turn"] < 20
            early = np.where(closing, early, states["players"]["sunk_by_own"].sum(axis=1))
    return int(early.sum())


def time_replay(arena: Arena) -> None:
    print("The replay of four pheromone bots on 64 by 64")
    setup = GAME.setup({"size": 64}, 4)
    [result] = arena.referee(setup).play(
        [arena.resolve(PHEROMONE, setup)], [Fixture(3, (0,) * 4, keep_replay=True)]
    )
    simulate(decode_replay(result.replay))  # Loads the kernels, as a running server has done
    with tempfile.TemporaryDirectory() as folder, timed() as timing:
        frames = simulate(decode_replay(result.replay)).frames
        write_page(
            Recording(GAME.title, viewer_module(GAME), {"size": 64}, result.seed, list("abcd"), frames),
            Path(folder, "match.html"),
        )
    report("CPU to simulate it again and write its page", timing.cpu_s, "s", at_most=0.5)


if __name__ == "__main__":
    main()
