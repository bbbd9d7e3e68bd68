"""Ratings and the guard on long histories: beside psyleague, at a million matches, and at a week's size."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Final

import numpy as np

from matchyard.stats.pairs import Floats, Integers, count_pairs
from matchyard.stats.ratings import fit_ratings
from matchyard.wire.histories import ImportOptions

from benchmarks.rating_quality import play_by_the_model
from benchmarks.report import peer_command, report, timed
from benchmarks.table import peak_mb
from tests.yard import Yard

OUTSIDERS: Final = 8
MATCHES_PER_FILE: Final = 1_000_000
REPEATS: Final = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--week", action="store_true", help="also 10,000 checkpoints and 12 million matches")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    for measure in (beside_psyleague, a_million_matches, *[a_week] * arguments.week):
        with tempfile.TemporaryDirectory() as folder, Yard(Path(folder), command="server") as yard:
            measure(yard, Path(folder), rng)


def beside_psyleague(yard: Yard, folder: Path, rng: np.random.Generator, bots: int = 50) -> None:
    print(f"100,000 matches among {bots} bots")
    names, players = [f"bot{number}" for number in range(bots)], random_pairs(bots, 100_000, rng)
    ranks = play_by_the_model(rng.normal(25, 3, bots), players, rng)
    with (folder / "psyleague.games").open("w") as file:
        for seed, (seated, places) in enumerate(zip(players.tolist(), (ranks - 1).tolist(), strict=True)):
            game = {"players": [names[one] for one in seated], "ranks": places, "errors": [0, 0]}
            print(json.dumps(game | {"test_data": {"seed": seed}, "player_data": [{}, {}]}), file=file)
    yard.client.import_history("bench", folder / "psyleague.games")
    yard.client.leaderboard("bench")
    with timed() as rating:
        fit_ratings(count_pairs(players, ranks), range(bots))
    showing = min(wall_s(lambda: yard.run("leaderboard", "--league", "bench")) for _ in range(REPEATS))
    report("Counting and rating them all afresh", rating.wall_s, "s")
    report("`matchyard leaderboard`", showing, "s")
    if psyleague := peer_command("MATCHYARD_PEER_PSYLEAGUE"):

        def run(*words: str) -> float:
            return wall_s(
                lambda: subprocess.run([*psyleague, *words], cwd=folder, check=True, capture_output=True)
            )

        run("config")
        (folder / "psyleague.db").write_text(
            "".join(f"{name} : n/a : 25 : 1 : 0 : 0 : 1 : 2024-01-01 00-00-00\n" for name in names)
        )
        peer_showing = min(run("show") for _ in range(REPEATS))
        # It recalculates only for a filter, so give it one that every game passes.
        recalculating = run("show", "--filters", "seed=0-") - peer_showing
        report("psyleague's recalculation, beyond its `show`", recalculating, "s")
        report("psyleague's `show`", peer_showing, "s")
        report("Re-rating, against psyleague", recalculating / rating.wall_s, "x", at_least=50)
        report("Leaderboard, against psyleague", peer_showing / showing, "x", at_least=2)


def a_million_matches(yard: Yard, folder: Path, rng: np.random.Generator) -> None:
    """Pairs drawn at random are the dearest case, since hardly any repeats."""
    names, skills = run_with_outsiders(2000 - OUTSIDERS)
    for league, draw_pairs in (("ladder", ladder_pairs), ("random", random_pairs)):
        print(f"1,000,000 matches among 2,000 entrants, in {league} pairs")
        players = draw_pairs(len(names), 1_000_000, rng)
        file = write_history(folder, names, players, play_by_the_model(skills, players, rng))
        report("Import", wall_s(partial(yard.client.import_history, league, file)), "s", at_most=30)
        report("Ratings and guard, from nothing", wall_s(partial(yard.client.guard, league)), "s", at_most=2)
        following = follow_a_result(yard, league, folder, names)
        report("Ratings and guard, after one more result", following, "s", at_most=2)


def a_week(yard: Yard, folder: Path, rng: np.random.Generator) -> None:
    print("12,000,000 matches of a run of 10,000 checkpoints")
    names, skills = run_with_outsiders(10_000)
    for players in np.split(ladder_pairs(len(names), 12 * MATCHES_PER_FILE, rng), 12):
        file = write_history(folder, names, players, play_by_the_model(skills, players, rng))
        yard.client.import_history("week", file, ImportOptions(separate=True))
    yard.stop()
    with timed() as starting:
        yard.start()
        yard.client.guard("week")
    report("From a restart to the first findings", starting.wall_s, "s")
    report(
        "Ratings and guard, after one more result",
        follow_a_result(yard, "week", folder, names),
        "s",
        at_most=5,
    )
    report("Pick", wall_s(lambda: yard.client.pick("week", "ppo")), "s")
    report("The whole leaderboard", wall_s(lambda: yard.client.leaderboard("week")), "s")
    report("The server's peak memory", peak_megabytes(yard), "MB", at_most=1024)


def follow_a_result(yard: Yard, league: str, folder: Path, names: list[str]) -> float:
    """The slowest of a few: from sending a result to findings that cover it."""
    file = write_history(folder, names, np.array([[len(names) - 1, 0]]), np.array([[1, 2]]))

    def follow() -> None:
        yard.client.import_history(league, file, ImportOptions(separate=True))
        yard.client.guard(league)

    return max(wall_s(follow) for _ in range(REPEATS))


def run_with_outsiders(checkpoints: int) -> tuple[list[str], Floats]:
    names = [
        *(f"outsider{number}" for number in range(OUTSIDERS)),
        *(f"ppo@{step}" for step in range(checkpoints)),
    ]
    return names, np.concatenate(
        [np.linspace(20, 34, OUTSIDERS), 15 + 17 * np.linspace(0, 1, checkpoints) ** 0.5]
    )


def random_pairs(size: int, matches: int, rng: np.random.Generator) -> Integers:
    one = rng.integers(size, size=matches)
    return np.column_stack([one, (one + rng.integers(1, size, size=matches)) % size])


def ladder_pairs(size: int, matches: int, rng: np.random.Generator) -> Integers:
    """In step order. Each checkpoint meets the outsiders, its past 1, 2, 4... back, and a dozen others."""
    checkpoint = np.arange(OUTSIDERS, size)[:, None]
    past = np.maximum(checkpoint - 2 ** np.arange(size.bit_length()), 0)
    others = (rng.random((len(checkpoint), 12)) * checkpoint).astype(np.int64)
    opponents = np.hstack([np.tile(np.arange(OUTSIDERS), (len(checkpoint), 1)), past, others])
    row = np.arange(matches) * len(checkpoint) // matches
    return np.column_stack(
        [checkpoint[row, 0], opponents[row, rng.integers(opponents.shape[1], size=matches)]]
    )


def write_history(folder: Path, names: list[str], players: Integers, ranks: Integers) -> Path:
    path = folder / "history.jsonl"
    with path.open("w") as file:
        for one, other, first, second in np.hstack([players, ranks]).tolist():
            file.write(f'{{"players": ["{names[one]}", "{names[other]}"], "ranks": [{first}, {second}]}}\n')
    return path


def wall_s(action: Callable[[], object]) -> float:
    with timed() as timing:
        action()
    return timing.wall_s


def peak_megabytes(yard: Yard) -> float:
    pids = [yard.process.pid, *(child.pid for child in yard.family())]
    return max(map(peak_mb, pids))


if __name__ == "__main__":
    main()
