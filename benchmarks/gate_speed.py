"""How long `matchyard gate` takes between two 156k checkpoints, and how soon it starts behind a backlog."""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from itertools import combinations
from pathlib import Path

from matchyard.client import Client
from matchyard.client.entrants import Upload
from matchyard.stats.ratings import score_to_elo
from matchyard.stats.sprt import match_score
from matchyard.wire.entrants import Challenge, EntrantDraft
from matchyard.wire.gates import GateDraft
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueSettings
from matchyard.wire.matches import MatchQuery

from benchmarks.placing import cpu_s, network
from benchmarks.report import report
from tests.support import MATCHYARD, wait_until
from tests.yard import Yard

GAP_ELO = 30
FIRST_MATCH_GATES = 11
ROUGHLY = LeagueSettings(placed_elo=25, exploit_cpu_s=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--gates", type=int, default=5, help="in each direction")
    parser.add_argument("--backlog", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Yard(Path(folder), workers=arguments.workers) as yard:
        stronger, weaker, gap = find_pair(yard.client)
        print(f"Two 156k Seabed networks {gap:.0f} Elo apart, with {arguments.workers} workers")
        for label, candidate, rival in (("stronger", stronger, weaker), ("weaker", weaker, stronger)):
            time_gates(yard, label, candidate, rival, arguments.gates)
        time_first_matches(yard.client, weaker, arguments.backlog)


def find_pair(client: Client) -> tuple[Upload, Upload, float]:
    """Of some networks, the two whose games with each other come nearest to the gap."""
    client.create_league(LeagueDraft(name="field", game="seabed", sparring=False, settings=ROUGHLY))
    uploads = {client.submit("field", upload).id: upload for upload in map(network, range(10))}
    client.wait_until_settled("field")
    pairs = sorted(
        combinations(client.leaderboard("field"), 2), key=lambda two: abs(two[0].elo - two[1].elo - GAP_ELO)
    )
    gaps = {}
    for one, other in pairs[:3]:
        goal = client.league("field").matches + 3000
        client.challenge(one.id, Challenge(opponent=other.name, rounds=1500))
        wait_until(lambda: client.league("field").matches >= goal, timeout=600, interval=0.2)  # noqa: B023
        matches = client.matches("field", MatchQuery(entrant=one.id, opponent=other.id))
        score = statistics.fmean(match_score(match.ranks, match.entrants.index(one.id)) for match in matches)
        gaps[(one.id, other.id) if score > 0.5 else (other.id, one.id)] = abs(score_to_elo(score))
    (stronger, weaker), gap = min(gaps.items(), key=lambda item: abs(item[1] - GAP_ELO))
    return uploads[stronger], uploads[weaker], gap


def time_gates(yard: Yard, label: str, candidate: Upload, rival: Upload, count: int) -> None:
    """Each in a new league, since the same bytes would get the same gate."""
    path = yard.log.with_name(candidate.filename)
    path.write_bytes(candidate.content)
    seconds, games, cpu_before = [], [], cpu_s(yard.family())
    for league in (f"{label}{number}" for number in range(count)):
        yard.client.create_league(LeagueDraft(name=league, game="seabed", sparring=False, settings=ROUGHLY))
        yard.client.wait_until_placed(league, yard.client.submit(league, rival).id)
        started = time.perf_counter()
        command = [*MATCHYARD, "gate", path, "--league", league, "--json"]
        done = subprocess.run(command, env=os.environ | yard.env, capture_output=True)
        seconds.append(time.perf_counter() - started)
        games.append(json.loads(done.stdout)["games"])
        yard.client.change_league(league, LeagueChange(paused=True))
    report(f"Gating the {label}: the whole command, median", statistics.median(seconds), "s", at_most=8)
    report(f"Gating the {label}: slowest", max(seconds), "s")
    report(f"Gating the {label}: games, mean", statistics.mean(games))
    report(f"Gating the {label}: CPU time, mean", (cpu_s(yard.family()) - cpu_before) / count, "s")


def time_first_matches(client: Client, rival: Upload, backlog: int) -> None:
    """A gate waits for a worker to build it and again to play it, so one time is mostly luck."""
    league = client.create_league(
        LeagueDraft(name="busy", game="seabed", settings=LeagueSettings(exploit_cpu_s=0))
    ).name
    client.wait_until_placed(league, client.submit(league, rival).id)
    for step in range(backlog):
        client.submit(league, network(100 + step), EntrantDraft(run="ppo", step=step))
    seconds = []
    for candidate in map(network, range(10, 10 + FIRST_MATCH_GATES)):
        started = time.perf_counter()
        entrant = client.submit(league, candidate, EntrantDraft(candidate=True))
        gate = client.open_gate(league, GateDraft(entrant_id=entrant.id))
        wait_until(lambda: client.gate(gate.id).games, interval=0.02)  # noqa: B023
        seconds.append(time.perf_counter() - started)
        client.cancel_gate(gate.id)
        time.sleep(random.random())
    waiting = sum(entrant.status != "placed" for entrant in client.entrants(league, run="ppo"))
    label = f"From upload to the first counted match, with {waiting} checkpoints waiting"
    report(f"{label}: median", statistics.median(seconds), "s")
    report(f"{label}: slowest", max(seconds), "s", at_most=3)


if __name__ == "__main__":
    main()
