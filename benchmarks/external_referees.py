"""A near-free external referee through the server, beside psyleague; and an SDK game through the launcher.

MATCHYARD_PEER_PSYLEAGUE is psyleague's command. MATCHYARD_PEER_SDK_JAR is the official Seabed Security jar
with its dependencies, and MATCHYARD_PEER_SEABED the command that runs it once, with brutaltester's flags.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
from pathlib import Path

import psutil

from matchyard.wire.entrants import Challenge

from benchmarks.placing import settle
from benchmarks.report import peer_command, report, timed
from tests.support import ROOT, run_matchyard, wait_until
from tests.yard import Yard

COIN = r"""
#include <stdio.h>
#include <unistd.h>
int main(void) {
    unsigned char coin;
    getentropy(&coin, 1);
    printf("{\"ranks\": [%d, %d], \"errors\": [0, 0], ", coin & 1, ~coin & 1);
    puts("\"test_data\": {}, \"player_data\": [{}, {}]}");
}
"""
CONFIG = {
    "version": "0.4.1",
    "n_workers": 1,
    "n_players": 2,
    "mm_min_matches": 200,
    "mm_min_matches_preference": 1.0,
    "date_format": "%Y/%m/%d",
    "leaderboard": "POS,NAME,GAMES",
    "model": "trueskill",
    "draw_prob": 0.0001,
    "tau": 0.00025,
    "dir_bots": "bots",
    "cmd_bot_setup": "cp %SRC%.txt %DIR%/%NAME%.bot",
    "cmd_play_game": "./coin %DIR%/%ALL_PLAYERS%.bot",
    **{f"file_{kind}": f"psyleague.{kind}" for kind in ("log", "msg", "db", "games")},
}
STARTER = ROOT / "bots/matchyard_bots/seabed/starters/main.cpp"
COLD_MATCHES = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--matches", type=int, default=8000, help="of the near-free referee")
    parser.add_argument("--sdk-matches", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        near_free(Path(folder), arguments.workers, arguments.matches)
        sdk_game(Path(folder), arguments.sdk_matches)


def near_free(folder: Path, workers: int, matches: int) -> None:
    print(f"A near-free psyleague script, {workers} workers")
    subprocess.run(["gcc", "-O2", "-x", "c", "-o", folder / "coin", "-"], input=COIN.encode(), check=True)
    (folder / "psyleague.cfg").write_text("".join(f"{key} = {json.dumps(CONFIG[key])}\n" for key in CONFIG))
    with Yard(folder / "yard", workers=workers) as yard:
        client = yard.client
        yard.run("league", "create", "coin", "--from", folder / "psyleague.cfg")
        for name in "ab":
            (folder / f"{name}.txt").write_text(name)
            yard.run("submit", folder / f"{name}.txt", "--league", "coin", "--name", name, "--wait")
        settle(client)
        goal = client.league("coin").matches + matches
        # The sandbox's short-lived shell is left out, as is the shell that psyleague starts for a match.
        processes = yard.family()
        cpu_before = own_cpu_s(processes)
        with timed() as ours:
            client.challenge(client.entrant("coin", "a").id, Challenge(opponent="b", rounds=matches // 2))
            wait_until(lambda: client.league("coin").matches >= goal, timeout=900, interval=0.25)
        our_cpu_s = (own_cpu_s(processes) - cpu_before) / matches
    report("Matchyard, through the server", matches / ours.wall_s, "matches/s")
    report("Matchyard's own CPU for a match, server and workers", our_cpu_s * 1000, "ms")
    if psyleague := peer_command("MATCHYARD_PEER_PSYLEAGUE"):
        (folder / "bots").mkdir()
        for name in "ab":
            subprocess.run([*psyleague, "bot", "add", name], cwd=folder, check=True, capture_output=True)
        few, many = (run_psyleague(psyleague, folder, workers, games) for games in (20, 420))
        their_rate, their_cpu_s = 400 / (many[0] - few[0]), (many[1] - few[1]) / 400
        report("psyleague, without its start-up", their_rate, "matches/s")
        report("psyleague's own CPU for a match", their_cpu_s * 1000, "ms")
        report("Matches per second, over psyleague's", matches / ours.wall_s / their_rate, "x", at_least=5)
        report("Own CPU for a match, over psyleague's", our_cpu_s / their_cpu_s, "x", at_most=0.5)


def run_psyleague(command: list[str], folder: Path, workers: int, games: int) -> tuple[float, float]:
    """Its wall time and its own CPU time, read before it is reaped."""
    with timed() as timing:
        run = psutil.Popen([*command, "run", "-s", "-g", str(games), "-w", str(workers)], cwd=folder)
        wait_until(lambda: run.status() == psutil.STATUS_ZOMBIE, interval=0.02)
    cpu_s = own_cpu_s([run])
    assert run.wait() == 0
    return timing.wall_s, cpu_s


def own_cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def sdk_game(folder: Path, matches: int) -> None:
    print("The official Seabed Security referee, with the C++ starter bot, one core")
    if not (jar := peer_command("MATCHYARD_PEER_SDK_JAR")):
        return
    run_matchyard("play", "seabed", STARTER, STARTER)
    series = [STARTER, STARTER, "--seed=1", f"--games={matches}", "--jobs=1", "--json"]
    with timed() as warm:
        official = scores_of(run_matchyard("play", "--referee", shlex.join(jar), *series, timeout=900))
    ours = scores_of(run_matchyard("play", "seabed", *series))
    same = sum(theirs == own for theirs, own in zip(official, ours, strict=True))
    report("Matches with the same scores as our referee's", same, f"of {matches}", at_least=matches)
    report("Through the launcher, start-up included", matches / warm.wall_s, "matches/s")
    if referee := peer_command("MATCHYARD_PEER_SEABED"):
        bot = folder / "starter"
        subprocess.run(["g++", "-O2", "-o", bot, STARTER], check=True)
        with timed() as cold:
            for seed in range(1, COLD_MATCHES + 1):
                command = [*referee, "-p1", bot, "-p2", bot, "-d", f"seed={seed}"]
                subprocess.run(command, check=True, capture_output=True)
        report("With a JVM for each match", COLD_MATCHES / cold.wall_s, "matches/s")
        ratio = matches / warm.wall_s / (COLD_MATCHES / cold.wall_s)
        report("The launcher, over a JVM for each match", ratio, "x", at_least=2)


def scores_of(done: subprocess.CompletedProcess[str]) -> list[list[int]]:
    return [json.loads(line)["scores"] for line in done.stdout.splitlines()]


if __name__ == "__main__":
    main()
