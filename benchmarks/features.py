"""Every feature through each of its interfaces, on small, usual and tenfold inputs.

A cell holds the time of the first call, in brackets that of a repeat, and the peak memory of the largest
process at work. Growth is the tenfold time over the usual.
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import onnx

from matchyard.games.registry import find_game
from matchyard.networks.initial import initial_policy
from matchyard.runs.tables import checkpoint_rows, run_rows
from matchyard.wire.entrants import Challenge, EntrantDraft
from matchyard.wire.guard import OpponentQuery
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueSettings
from matchyard.wire.runs import RunDraft

from benchmarks.heavy_bots import THINKER
from benchmarks.importing import write_history
from benchmarks.pages import OUTSIDERS, write_past
from benchmarks.placing import settle
from benchmarks.programs import BOT
from benchmarks.seabed_checkpoints import TRAINED
from benchmarks.table import SIZES, Table
from tests.support import run_matchyard, wait_until
from tests.yard import Yard

CHECKPOINTS = (30, 500, 5000)  # One a minute, with 1,200 matches each
RUNS = 8
SCALES = (1, 10, 100)
QUIET = LeagueSettings(exploit_cpu_s=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, choices=(1, 2, 3), default=3, help="stop after this many")
    parser.add_argument("--only", default="", metavar="PATTERN", help="time just the features that match")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--leagues", type=Path, help="keep the grown leagues here, and use them again")
    arguments = parser.parse_args()
    table = Table(arguments.only)
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.groups:
            for size in range(arguments.sizes):
                print(f"{name}: {SIZES[size].lower()}", flush=True)
                with tempfile.TemporaryDirectory() as folder:
                    table.watched = ()
                    GROUPS[name](table, size, Path(folder), arguments.leagues or Path(scratch))
    print(f"\n{table.markdown()}")


class Desk:
    """A server's interfaces, with each call timed."""

    def __init__(self, table: Table, yard: Yard) -> None:
        self._table, self._env, self.wants = table, os.environ | yard.env, table.wants
        headers = {"Authorization": f"Bearer {yard.token}", "Origin": yard.url}
        self._http = httpx.Client(base_url=yard.url, timeout=600, headers=headers)
        table.watched = yard.children("matchyard_server")

    def cli(self, feature: str, *arguments: object, repeats: int = 0, expect: int = 0) -> None:
        self._table.time(
            feature, "CLI", partial(self._table.command, *arguments, env=self._env, expect=expect), repeats
        )

    def client(self, feature: str, call: Callable[[], object], repeats: int = 0) -> None:
        self._table.time(feature, "client", call, repeats)

    def api(self, feature: str, path: str) -> None:
        self._table.time(feature, "API", lambda: self._http.get(f"/api/v1{path}").raise_for_status(), 2)

    def page(self, feature: str, path: str) -> None:
        self._table.time(feature, "page", lambda: self._http.get(path).raise_for_status(), 2)

    def change(self, feature: str, method: str, path: str, **request: object) -> None:
        send = partial(self._http.request, method, f"/api/v1{path}", **request)
        self._table.time(feature, "API", lambda: send().raise_for_status())

    def form(self, feature: str, path: str, **fields: object) -> None:
        """With the page that it leads to."""
        post = partial(self._http.post, path, data=fields, follow_redirects=True)
        self._table.time(feature, "page", lambda: post().raise_for_status())


def grown_league(table: Table, size: int, folder: Path, leagues: Path) -> None:
    """A run of 30, 500 or 5,000 checkpoints. Each feature's first row pays for what the server then keeps."""
    _copy_past(size, 1, folder, leagues)
    yard, week, at = Yard(folder, workers=2), ("--league", "week"), "/leagues/week"

    def start() -> None:
        yard.start()
        table.watched = yard.children("matchyard_server")

    table.time("Start the server", "CLI", start)
    if yard.process is None:
        start()
    try:
        desk, client = Desk(table, yard), yard.client
        checkpoint, rival = (client.entrant("week", name).id for name in ("ppo@20", "rival3"))
        desk.api("Leaderboard", f"{at}/leaderboard")
        desk.client("Leaderboard", partial(client.leaderboard, "week"), 2)
        desk.cli("Leaderboard", "leaderboard", *week, repeats=1)
        desk.page("Leaderboard", f"{at}?open=ppo")
        desk.page("Leaderboard of a run, sorted", f"{at}?run=ppo&sort=outsiders")
        desk.api("Leaderboard by a fact", f"{at}/leaderboard?where=monsters>2")
        desk.page("Leaderboard by a fact", f"{at}?where=turns<100")
        desk.api("Guard", f"{at}/guard")
        desk.client("Guard", partial(client.guard, "week"), 2)
        desk.cli("Guard", "guard", *week, repeats=1)
        desk.page("Guard", f"{at}/run?name=ppo")
        desk.api("Pick", f"{at}/pick?run=ppo")
        desk.client("Pick", partial(client.pick, "week", "ppo"), 2)
        desk.cli("Pick", "pick", *week, "--run", "ppo", repeats=1)
        desk.api("Head to head", f"{at}/head-to-head")
        desk.cli("Head to head", "head-to-head", *week, repeats=1)
        desk.page("Head to head", f"{at}/head-to-head")
        desk.page("Compare two", f"/compare?a={checkpoint}&b={rival}")
        desk.page("Compare tags", f"{at}/tags")
        desk.client("List entrants", partial(client.entrants, "week"), 2)
        desk.cli("List entrants", "entrant", "list", *week, repeats=1)
        desk.page("A checkpoint", f"/entrants/{checkpoint}")
        desk.page("An outsider that met them all", f"/entrants/{rival}")
        desk.api("Matches", f"{at}/matches")
        desk.page("Matches", f"{at}/matches")
        desk.api("Matches that are rare", f"{at}/matches?outcome=drawn&entrant={rival}")
        desk.cli("Status", "status", repeats=1)
        desk.page("Status", "/status")
        desk.cli("Export", "export", folder / "export.jsonl", *week)
        desk.cli("Back up", "backup", folder / "backup.tar")
        if (folder / "backup.tar").exists():
            desk.cli("Back up: restore", "restore", folder / "backup.tar", "--data", folder / "restored")
        if any(map(table.wants, ("Upload to placed", "Gate", "Sample opponents"))):
            _play_in(desk, yard, folder)
    finally:
        yard.stop()


def _copy_past(size: int, runs: int, folder: Path, leagues: Path) -> None:
    past = leagues / f"{CHECKPOINTS[size]}-in-{runs}"
    if not past.exists():
        write_past(past, CHECKPOINTS[size] + OUTSIDERS, runs)
    shutil.copytree(past, folder / "data")


def _play_in(desk: Desk, yard: Yard, folder: Path) -> None:
    client, week = yard.client, ("--league", "week")
    client.change_league("week", LeagueChange(settings=QUIET.model_dump()))
    for name in ("banker", "cautious", "diver", "pusher", "racer"):
        client.submit("week", f"builtin:{name}")
    first, second, third = sorted(TRAINED.parent.glob("*.onnx"))[:3]
    client.wait_until_placed("week", client.submit("week", first, EntrantDraft(run="live", step=1)).id)
    settle(client)

    def place() -> None:
        client.wait_until_placed("week", client.submit("week", second, EntrantDraft(run="live", step=2)).id)

    desk.client("Upload to placed", place)
    settle(client)
    desk.cli("Upload to placed", "submit", third, *week, "--run", "live", "--step", 3, "--wait")
    settle(client)
    desk.cli("Gate, 130 Elo short", "gate", TRAINED, *week, "--against", "live@2", expect=1)
    desk.client("Sample opponents", partial(client.sample_opponents, "week", OpponentQuery(run="live")), 2)


def upkeep(table: Table, size: int, folder: Path, leagues: Path) -> None:
    """As many checkpoints in 8 runs, which are described, compared and at last deleted."""
    _copy_past(size, RUNS, folder, leagues)
    week, at = ("--league", "week"), "/leagues/week"
    with Yard(folder, workers=2) as yard:
        desk, client = Desk(table, yard), yard.client
        client.change_league("week", LeagueChange(settings=QUIET.model_dump()))
        client.guard("week")
        notes = {f"setting{number}": number for number in range(50)}
        desk.client(
            "Describe a run",
            partial(client.describe_run, "week", RunDraft(name="ppo1", hyperparameters=notes)),
        )
        desk.change("Describe a run", "PATCH", f"{at}/runs", json={"name": "ppo2", "parent": "ppo1"})
        desk.api("Compare runs", f"{at}/runs")
        desk.client("Compare runs", partial(run_rows, client, "week"), 1)
        desk.cli("Compare runs", "compare", *week, repeats=1)
        desk.page("Compare runs", f"{at}/runs")
        desk.client("Compare runs by step", partial(checkpoint_rows, client, "week"), 1)
        desk.cli("Compare runs by step", "compare", *week, "--by-step")
        desk.page("Manage", f"{at}/manage")
        if any(map(table.wants, ("Challenge", "Try an edit"))):
            _edit_in(desk, yard, folder)
        _delete_from(desk, yard, folder, 10_000 * SCALES[size])


def _edit_in(desk: Desk, yard: Yard, folder: Path) -> None:
    client, week, bot = yard.client, ("--league", "week"), folder / "bot.c"
    one, other = (client.submit("week", f"builtin:{name}") for name in ("banker", "diver"))
    bot.write_text(BOT)
    client.wait_until_placed("week", client.submit("week", bot).id)
    settle(client)
    bot.write_text(f"{BOT}// Tidied\n")
    desk.cli("Try an edit that changes nothing", "try", bot, *week, expect=1)
    desk.cli("Try an edit on 40 games", "try", bot, *week, "--anyway", "--max-games", 40, expect=2)
    settle(client)
    rounds = {"opponent": other.name, "rounds": 100}

    def play_challenge() -> None:
        client.challenge(one.id, Challenge(**rounds))
        wait_until(lambda: not client.challenges("week"), interval=0.01)

    desk.client("Challenge, until 100 rounds are played", play_challenge)
    desk.change("Challenge", "POST", f"/entrants/{one.id}/challenges", json=rounds)
    desk.cli("Challenge", "entrant", "challenge", one.name, other.name, *week)
    desk.form("Challenge", f"/entrants/{one.id}/challenges", **rounds)
    settle(client)


def _delete_from(desk: Desk, yard: Yard, folder: Path, imported: int) -> None:
    client, week, at = yard.client, ("--league", "week", "--yes"), "/leagues/week"
    first, second, third, fourth = (client.entrants("week", f"ppo{run}")[1] for run in range(1, 5))
    desk.client("Delete a checkpoint", partial(client.delete_entrant, first.id))
    desk.change("Delete a checkpoint", "DELETE", f"/entrants/{second.id}")
    desk.cli("Delete a checkpoint", "entrant", "delete", third.name, *week)
    desk.form("Delete a checkpoint", f"/entrants/{fourth.id}/delete", confirmation=fourth.name)
    desk.client("Delete a run", partial(client.delete_run, "week", "ppo1"))
    desk.change("Delete a run", "DELETE", f"{at}/checkpoints?run=ppo2")
    desk.cli("Delete a run", "run", "delete", "ppo3", *week)
    desk.form("Delete a run", f"{at}/run/delete", run="ppo4", confirmation="ppo4")
    desk.cli("Prune a run", "run", "prune", "ppo5", *week)
    desk.cli("Delete an outsider that met them all", "entrant", "delete", "rival3", *week)
    desk.cli("Delete the league", "league", "delete", "week", "--yes")
    if desk.wants(undoing := "Undo an import of 10,000, 100,000, 1,000,000 matches"):
        write_history(folder / "psyleague.games", imported, imported // 500)
        client.import_history("imported", folder / "psyleague.games")
        desk.cli(
            undoing, "imports", "undo", client.imports("imported")[0].id, "--league", "imported", "--yes"
        )


def uploads(table: Table, size: int, folder: Path, _leagues: Path) -> None:
    scale = SCALES[size]
    with Yard(folder, workers=2) as yard:
        desk, client = Desk(table, yard), yard.client
        history = folder / "psyleague.games"
        write_history(history, 10_000 * scale, 20 * scale)
        importing = "Import 10,000, 100,000, 1,000,000 matches"
        desk.cli(importing, "import", history, "--league", "imported")
        if table.wants(importing):
            desk.client(f"{importing}: their first findings", partial(client.guard, "imported"))

        desk.cli("Create a league", "league", "create", "spring", "--set", "exploit_cpu_s=0")
        if not table.wants("Create a league"):
            client.create_league(LeagueDraft(name="spring", game="seabed", settings=QUIET))
        settle(client)
        table.watched = yard.family()
        submit = ("--league", "spring", "--wait")
        desk.cli("Place 1, 10, 100 MB of weights", "submit", heavy_network(folder, scale), *submit)
        desk.cli(
            "Exploit, with 1, 10, 100 s of play",
            "exploit",
            "builtin:diver",
            "--league",
            "spring",
            "--minutes",
            scale / 60,
        )

        watching = "Watch 6, 60, 600 waiting checkpoints"
        if table.wants(watching):
            (folder / "run").mkdir()
            for step in range(6 * scale):
                onnx.save(initial_policy(find_game("seabed"), step), folder / "run" / f"step_{step}.onnx")
            desk.cli(watching, "watch", folder / "run", "--league", "spring", "--run", "ppo", "--once")
            newest = client.entrant("spring", f"ppo@{6 * scale - 1}").id
            desk.client(
                f"{watching}: then the newest placed", partial(client.wait_until_placed, "spring", newest)
            )
            desk.cli(f"{watching}: fork the league", "league", "fork", "spring", "autumn")


def heavy_network(folder: Path, megabytes: int) -> Path:
    """The trained network with ballast, so that only the handling of its bytes differs."""
    model = onnx.load(TRAINED)
    ballast = np.random.default_rng(0).random(max(megabytes * 2**20 - model.ByteSize(), 4) // 4, np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(ballast, "ballast"))
    onnx.save(model, folder / "heavy.onnx")
    return folder / "heavy.onnx"


def serverless(table: Table, size: int, folder: Path, _leagues: Path) -> None:
    scale = SCALES[size]

    def cli(feature: str, *arguments: object, **env: str) -> None:
        table.time(feature, "CLI", partial(table.command, *arguments, env=os.environ | env, cwd=folder))

    for warming in (
        ("seabed", TRAINED, "builtin:diver"),
        ("halite", "builtin:pheromone", "builtin:harvester"),
    ):
        run_matchyard("play", *warming)  # Compiling has a row of its own.
    quick, thinking = folder / "quick.c", folder / "thinking.c"
    quick.write_text(BOT)
    thinking.write_text(THINKER)
    cli("Play 40, 400, 4,000 matches of networks", "play", "seabed", TRAINED, TRAINED, "--games", 40 * scale)
    cli("Play 4, 40, 400 of programs", "play", "seabed", quick, quick, "--games", 4 * scale)
    fleets = ["builtin:pheromone", "builtin:harvester"] * 2
    cli("Play 1, 10, 100 of Halite, four seats", "play", "halite", *fleets, "--games", scale)
    cli("Tune on 100, 1,000, 10,000 matches", "tune", "seabed", "builtin:diver", "--games", 100 * scale)
    cli("Train 10,000, 100,000, 1,000,000 steps", "train", "seabed", "--steps", 10_000 * scale)
    (folder / "weights").write_bytes(np.random.default_rng(0).bytes(10_000 * scale))
    embed = (
        "pack",
        "weights",
        "--into",
        quick.rename(folder / "own.cpp"),
        "--out",
        "packed.cpp",
        "--limit",
        10**7,
    )
    cli("Pack 10, 100, 1,000 kB into a source", *embed)
    if not size:
        cli(
            "Play 2 matches at 40 ms a turn, with 16 s of thinking in each",
            "play",
            "seabed",
            thinking,
            thinking,
            "--games",
            2,
        )
        cli(
            "Play a first match, while numba compiles",
            "play",
            "seabed",
            TRAINED,
            "builtin:diver",
            MATCHYARD_CACHE=str(folder / "cache"),
        )
        cli("Make a policy", "policy", "init", "seabed", "new.onnx")
        cli("Pack a checkpoint", "pack", TRAINED, "--out", "packed.py")
        cli("Doctor", "doctor", "--data", folder / "data")
        cli("Help", "--help")


GROUPS = {"league": grown_league, "upkeep": upkeep, "uploads": uploads, "serverless": serverless}

if __name__ == "__main__":
    main()
