"""The files and leagues that the docs' examples take for granted."""

import re
import runpy
import shutil
import subprocess

import numpy as np
import pytest

from matchyard.client.entrants import Upload
from matchyard.games.registry import find_game
from matchyard.networks.initial import initial_policy
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.leagues import LeagueDraft

from tests.arena.external import toys
from tests.docs.pages import blocks
from tests.docs.rehearsal import QUICK_LEAGUE
from tests.libraries.environments import sticks, write_constant
from tests.support import ROOT, install, need_program

STARTERS = ROOT / "bots/matchyard_bots"
FALLS = "read -r _; while read -r _ _ _ _ n; do for _ in $(seq $n); do read -r _; done; echo 0; done\n"
SAYS = '#include <cstdio>\nint main() { puts("%d"); }\n'  # For the toy referee, in which the highest wins
HISTORY = "v12 v11 0 1\nv11 v12 1 0\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def network(game="flappy"):
    return initial_policy(find_game(game), 0).SerializeToString()


def furnish(folder, page):
    """A code block whose first comment is a file's name is that file."""
    for _, text in blocks(page, "python"):
        if named := re.match(r"# (\S+\.py)", text):
            write(folder / named[1], text)
    if own := SCENES.get(page.stem):
        own(folder, page)


def start_league(client, name):
    """A league that a page uses without creating it, with a training run in it."""
    client.create_league(LeagueDraft(name=name, game="flappy", settings=QUICK_LEAGUE))
    checkpoint = client.submit(name, Upload("ppo.onnx", network()), EntrantDraft(run="ppo", step=1200))
    client.wait_until_placed(name, checkpoint.id)


def _bots(folder, page):
    write(folder / "my-bot/Cargo.toml", '[package]\nname = "bot"\nversion = "0.1.0"\nedition = "2021"\n')
    write(folder / "my-bot/src/main.rs", "fn main() {}\n")
    need_program("cargo")
    for step in (100, 200):
        np.save(folder / f"step_{step}.npy", [1, 4, 300 + step])
    pytest.importorskip("torch").save(
        runpy.run_path(folder / "net.py")["Net"]().state_dict(), folder / "step_100.pt"
    )


def _contest(folder, page):
    need_program("g++")
    toys.build_sdk_game(toys.furnish(folder))
    shutil.copy(folder / "game.jar", folder / "referee.jar")
    shutil.copytree(folder / "out", folder / "target/classes")
    write(folder / "target/dependency/sdk.jar", (folder / "game.jar").read_bytes())
    write(folder / "old.cpp", SAYS % 1)
    write(folder / "new.cpp", SAYS % 2)
    write(folder / "edit.cpp", SAYS % 3)
    write(folder / "psyleague.cfg", 'cmd_play_game = "python3 psy.py %P1% %P2%"\n')
    write(folder / "psyleague.games", HISTORY)


def _gates(folder, page):
    write(folder / "bot/run.sh", FALLS)
    write(folder / "new.onnx", network())
    git = [need_program("git"), "-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
    for command in (["init", "-b", "main"], ["add", "bot"], ["commit", "--no-gpg-sign", "-m", "A bot"]):
        subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)


def _importing(folder, page):
    write(folder / "home/contest/psyleague.games", HISTORY)
    write(folder / "results.jsonl", blocks(page, "json")[0][1])
    write(folder / "table.csv", blocks(page, "csv")[1][1])


def _own_trainer(folder, page):
    for name in ("checkpoints/step_1200.onnx", "tuned/step_1300.onnx", "latest.onnx"):
        write(folder / name, network())
    write(folder / "rival.py", 'class Policy:\n    def act(self, views):\n        return views["y"] < 500\n')


def _libraries(folder, page):
    pytest.importorskip("pyspiel", reason="needs the extra `openspiel`")
    sticks(folder, name="my_game.py")
    (folder / "checkpoints").mkdir()
    for step in (1, 2):
        write_constant(folder / f"checkpoints/step_{step}.onnx", 41, np.arange(3) == step)


def _packing(folder, page):
    write(folder / "weights.bin", bytes(range(256)))
    write(folder / "bot.cpp", SAYS % 1)


def _plugins(folder, page):
    install(ROOT / "examples/goofspiel", folder / "site")


def _tuning(folder, page):
    need_program("g++")
    write(folder / "bot.cpp", (STARTERS / "flappy/starters/main.cpp").read_bytes())


def _machines(folder, page):
    write(folder / "yard.tar", b"")  # Only Docker reads it, and that is not run.


SCENES = {
    "bots": _bots,
    "contest": _contest,
    "gates": _gates,
    "importing": _importing,
    "libraries": _libraries,
    "README": _libraries,
    "machines": _machines,
    "own-trainer": _own_trainer,
    "packing": _packing,
    "plugins": _plugins,
    "referees": _contest,
    "tuning": _tuning,
}
