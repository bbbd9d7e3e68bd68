"""How quickly each page answers in a large league while a worker plays, and how soon a Halite replay opens.

The league's past is simulated and written straight into the database. The matches of the present are real.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx
import numpy as np

from matchyard.wire.entrants import Challenge, EntrantDraft
from matchyard.wire.gates import GateDraft, GateRules
from matchyard.wire.leagues import LeagueDraft, LeagueSettings
from matchyard_server.accounts.service import find_user, provide_first_tokens
from matchyard_server.context import Server
from matchyard_server.db import migrate
from matchyard_server.entrants.models import Entrant
from matchyard_server.histories.entrants import import_entrants
from matchyard_server.leagues.games import setup_of_draft
from matchyard_server.leagues.service import add_league
from matchyard_server.matches.blocks import write_blocks
from matchyard_server.matches.columns import MatchColumns
from matchyard_server.matches.storage import store_matches
from matchyard_server.settings import ServerSettings

from benchmarks.report import report
from tests.browser import chromium
from tests.support import wait_until
from tests.yard import Yard

MATCHES_AN_ENTRANT = 1200
OUTSIDERS = 6
JOBS_AN_ENTRANT = 3
PAUSE_S = 0.03
AT_ONCE = LeagueSettings(placed_elo=1000, placing_games=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entrants", type=int, default=1000, help="10000 makes 12 million matches")
    parser.add_argument("--visits", type=int, default=40, help="To each page")
    parser.add_argument("--folder", type=Path, help="Keep the league here, and use it again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        if not (folder / "data").exists():
            write_past(folder / "data", options.entrants)
        with Yard(folder) as yard:
            time_replays(yard)
            time_pages(yard, options.visits)


def write_past(data: Path, entrants: int, runs: int = 1) -> None:
    """Runs in a row. Each checkpoint met the outsiders, and those 1, 2, 4, ... checkpoints before it."""
    rng = np.random.default_rng(0)
    checkpoints = entrants - OUTSIDERS
    names = [f"ppo{step * runs // checkpoints or ''}@{step}" for step in range(checkpoints)]
    names += [f"rival{number}" for number in range(OUTSIDERS)]
    strengths = np.concatenate([3 * np.linspace(0, 1, checkpoints) ** 0.5, np.linspace(0, 3, OUTSIDERS)])
    data.mkdir(parents=True)
    server = Server(ServerSettings(data=data))
    migrate(server.engine)
    provide_first_tokens(server)
    with server.writing() as db:
        admin = find_user(db, "admin")
        draft = LeagueDraft(name="week", game="seabed", settings=AT_ONCE)
        league = add_league(server, db, draft, setup_of_draft(server, draft, admin), admin)
        ids = np.array(list(import_entrants(server, db, league, admin, names).values()))
        for place, entrant in enumerate(ids.tolist()):
            db.get_one(Entrant, entrant).tags = [f"lr{place % 4}"]
        for place in range(entrants):
            past = [place - 2**power for power in range(14) if 0 <= place - 2**power < checkpoints]
            opponents = [other for other in (*past, *range(checkpoints, entrants)) if other != place]
            against = np.sort(np.resize(opponents, MATCHES_AN_ENTRANT))
            for job in np.split(against, JOBS_AN_ENTRANT):
                store_matches(server, db, league, simulate(place, job, ids, strengths, rng), "import")
            db.flush()
    while write_blocks(server) is not None:  # As a server would have, while they were played
        pass
    server.engine.dispose()


def simulate(
    place: int, against: np.ndarray, ids: np.ndarray, strengths: np.ndarray, rng: np.random.Generator
) -> MatchColumns:
    size = len(against)
    seats = np.column_stack([np.full(size, place), against])
    seats[::2] = seats[::2, ::-1]
    lost = strengths[seats[:, 0]] - strengths[seats[:, 1]] + rng.logistic(size=size) < 0
    ranks = np.column_stack([1 + lost, 2 - lost])
    return MatchColumns(
        ids[seats],
        ranks,
        seeds=rng.integers(2**53, size=size).tolist(),
        scores=(90.0 - 30 * ranks).tolist(),
        turns=rng.integers(30, 200, size=size).tolist(),
        facts=[{"monsters": monsters} for monsters in (2 * rng.integers(1, 4, size=size)).tolist()],
    )


def time_pages(yard: Yard, visits: int) -> None:
    client = yard.client
    one, other = (client.submit("week", f"builtin:{name}") for name in ("banker", "diver"))
    gate = client.open_gate("week", GateDraft(entrant_id=other.id, rules=GateRules(against=one.name)))
    client.challenge(one.id, Challenge(opponent=other.name, rounds=100_000))
    start = client.league("week").matches
    wait_until(lambda: client.league("week").matches > start + 1000, timeout=600, interval=0.5)
    ids = [entrant.id for entrant in client.entrants("week", run="ppo")]
    rival = client.entrant("week", "rival3").id
    pages: dict[str, Callable[[], str]] = {
        "the health check, as a baseline": lambda: "/healthz",
        "leagues": lambda: "/",
        "leaderboard": lambda: "/leagues/week?open=ppo",
        "leaderboard of a run's checkpoints, sorted": lambda: "/leagues/week?run=ppo&sort=outsiders&page=3",
        "leaderboard, searched": lambda: f"/leagues/week?q={random.randrange(1000)}",
        "leaderboard, filtered by a fact": lambda: "/leagues/week?where=monsters>2",
        "run": lambda: "/leagues/week/run?name=ppo",
        "head to head": lambda: "/leagues/week/head-to-head",
        "comparison": lambda: f"/compare?a={random.choice(ids)}&b={rival}",
        "a checkpoint": lambda: f"/entrants/{random.choice(ids)}",
        "an outsider that met every checkpoint": lambda: f"/entrants/{rival}",
        "matches": lambda: "/leagues/week/matches",
        "matches of a pair": lambda: f"/leagues/week/matches?entrant={rival}&opponent={random.choice(ids)}",
        "match": lambda: f"/matches/{1000 * random.randrange(1, len(ids))}",
        "tags": lambda: "/leagues/week/tags",
        "gates": lambda: "/leagues/week/gates",
        "gate": lambda: f"/gates/{gate.id}",
        "status": lambda: "/status",
    }
    times: dict[str, list[float]] = {label: [] for label in pages}
    before, began = client.league("week").matches, time.monotonic()
    with httpx.Client(
        base_url=yard.url, headers={"Authorization": f"Bearer {yard.token}"}, timeout=600
    ) as http:
        for _ in range(1 + visits):
            for label, path in pages.items():
                times[label].append(1000 * http.get(path()).raise_for_status().elapsed.total_seconds())
                time.sleep(PAUSE_S)
    played = client.league("week").matches
    print(f"  {len(ids) + OUTSIDERS:,} entrants, {played:,} matches; 95th percentile (median, first visit)")
    for label, (first, *later) in times.items():
        summary = f"{label} ({np.median(later):.0f}, {first:,.0f})"
        report(summary, float(np.percentile(later, 95)), "ms", at_most=100)
    report("matches played meanwhile", (played - before) / (time.monotonic() - began), "a second", at_least=1)


def time_replays(yard: Yard) -> None:
    """From asking for a match's page to its first drawing, for matches that the server has not simulated.

    The server loads the game's rules while the list of matches is shown, by simulating its newest replay.
    """
    name = f"halite-{time.time_ns()}"
    settings = LeagueSettings(placed_elo=1, placing_games=12, placing_cpu_s=3600)
    draft = LeagueDraft(
        name=name, game="halite", seats=4, options={"size": 64}, sparring=False, settings=settings
    )
    yard.client.add_league(draft)
    rivals = [yard.client.submit(name, "builtin:pheromone", EntrantDraft(name=bot)) for bot in "abc"]
    for rival in rivals:
        yard.client.wait_until_placed(name, rival.id)
    matches = httpx.get(f"{yard.url}/api/v1/leagues/{name}/matches").json()["items"]
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{yard.url}/leagues/{name}/matches")
        time.sleep(3)  # As a person looks through the list
        for number, match in enumerate([match for match in matches if match["has_replay"]][1:4], 1):
            page.goto(f"{yard.url}/matches/{match['id']}", wait_until="commit")
            ready = "document.querySelector('.viewer[data-ready]') && performance.now()"
            opened_ms = page.wait_for_function(f"() => {ready}", timeout=120_000).json_value()
            report(
                f"opening 64x64 four-seat Halite replay {number}, of {match['turns']} turns",
                opened_ms,
                "ms",
                at_most=1000,
            )


if __name__ == "__main__":
    main()
