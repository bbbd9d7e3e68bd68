"""Matches per second through the whole server, beside `matchyard play` with as many workers."""

import argparse
import tempfile
from pathlib import Path

from matchyard.wire.entrants import Challenge
from matchyard.wire.leagues import LeagueDraft, LeagueSettings

from benchmarks.placing import cpu_s, network, settle
from benchmarks.report import Timing, report, timed
from tests.support import ROOT, run_matchyard, wait_until
from tests.yard import Yard

STARTER = ROOT / "bots/matchyard_bots/seabed/starters/main.cpp"
WARM_UP_GAMES = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of matches")
    arguments = parser.parse_args()
    print(f"Seabed through the server and through `play`, with {arguments.workers} workers")
    with tempfile.TemporaryDirectory() as temporary, Yard(Path(temporary), workers=arguments.workers) as yard:
        networks = [Path(temporary, name) for name in ("a.onnx", "b.onnx")]
        for seed, path in enumerate(networks):
            path.write_bytes(network(seed).content)
        for name, bots, rounds in (("networks", networks, 4000), ("programs", [STARTER, STARTER], 600)):
            rounds = int(rounds * arguments.scale)
            served, played = serve(yard, name, bots, rounds), play(bots, rounds, arguments.workers)
            report(f"{name}: `matchyard play`, without its start-up", 2 * rounds / played.wall_s, "matches/s")
            report(f"{name}: through the server", 2 * rounds / served.wall_s, "matches/s")
            report("  as a share of `play`", 100 * played.wall_s / served.wall_s, "%", at_least=85)
            report("  the same for each second of CPU", 100 * played.cpu_s / served.cpu_s, "%")


def serve(yard: Yard, league: str, bots: list[Path], rounds: int) -> Timing:
    client, settings = yard.client, LeagueSettings(placing_games=WARM_UP_GAMES)
    client.create_league(LeagueDraft(name=league, game="seabed", sparring=False, settings=settings))
    for name, bot in zip("ab", bots, strict=True):
        yard.run("submit", bot, "--league", league, "--name", name, "--wait")
    settle(client)
    goal = client.league(league).matches + 2 * rounds
    cpu_before = cpu_s(yard.family())
    with timed() as timing:
        client.challenge(client.entrant(league, "a").id, Challenge(opponent="b", rounds=rounds))
        wait_until(lambda: client.league(league).matches >= goal, timeout=1800, interval=0.2)
    timing.cpu_s = cpu_s(yard.family()) - cpu_before
    settle(client)
    return timing


def play(bots: list[Path], rounds: int, workers: int) -> Timing:
    timings = []
    for games in (WARM_UP_GAMES, WARM_UP_GAMES + 2 * rounds):
        with timed() as timing:
            run_matchyard("play", "seabed", *bots, "--games", games, "--jobs", workers, timeout=1800)
        timings.append(timing)
    start_up, whole = timings
    return Timing(whole.wall_s - start_up.wall_s, whole.cpu_s - start_up.cpu_s)


if __name__ == "__main__":
    main()
