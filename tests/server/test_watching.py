"""What `watch` enters, against a real server with a simulated worker."""

import itertools
import os
import re
import shlex
import threading
import time
from contextlib import contextmanager, suppress

import pytest
from typer.main import get_command

from matchyard.client.connection import Connection, UnreachableError
from matchyard.client.entrants import Upload
from matchyard.errors import ConflictError, InvalidInputError, MatchyardError
from matchyard.runs import uploader
from matchyard.wire.accounts import Quotas
from matchyard.wire.leagues import LeagueChange
from matchyard_cli.commands import runs
from matchyard_cli.watching import arrivals, files, watcher

from tests.arena.bots import write_files
from tests.server.conftest import sqlite_only
from tests.support import MATCHYARD, run_matchyard, wait_until
from tests.yard import Supervised

pytestmark = sqlite_only
BROKEN_BUILD = {"failures": [{"cause": "bot", "message": "It does not load."}]}


class Scene:
    """A folder, a league with the runtime `net`, and `watch` in this process."""

    def __init__(self, site, folder):
        self.site, self.folder, self.league = site, folder, site.league()
        self.worker, self.stopping = site.worker(), threading.Event()
        self.clock = itertools.count(int(time.time()) - 1000)
        site.admin.add_runtime("net", Upload("net.py", b"pass"))
        folder.mkdir()

    def save(self, *steps, content="weights"):
        """A second apart, in this order. Each appears whole and dated, since a watcher may be looking."""
        for step in steps:
            (draft := self.folder.with_name("draft")).write_text(f"{content} {step}")
            os.utime(draft, (moment := next(self.clock), moment))
            draft.replace(self.folder / f"ckpt_{step}.pt")

    def watch(self, *flags):
        words = ["watch", self.folder, "--league", self.league, "--runtime", "net", *flags]
        words += ["--run", "ppo"] * ("--run" not in flags)
        get_command(runs.app).main(list(map(str, words)), standalone_mode=False)

    def once(self, *flags):
        with self.beside(lambda: self.worker.work_until(self.stopping.is_set)):
            self.watch("--once", *flags)
        return self.names()

    def following(self, *flags):
        return self.beside(lambda: self.watch(*flags))

    @contextmanager
    def beside(self, job):
        (thread := threading.Thread(target=job)).start()
        try:
            yield
        finally:
            self.stopping.set()
            thread.join()
            self.stopping.clear()

    def entrants(self):
        return self.site.http.get(f"/leagues/{self.league}/entrants").json()["items"]

    def names(self):
        return [one["name"] for one in self.entrants() if not one["retired"]]


@pytest.fixture
def scene(site, tmp_path, monkeypatch):
    scene = Scene(site, tmp_path / "run")
    look = arrivals.Arrivals.look

    def look_until_stopped(self):
        if scene.stopping.is_set():
            raise KeyboardInterrupt
        look(self)

    monkeypatch.setattr(arrivals.Arrivals, "look", look_until_stopped)
    for module, name in [(files, "QUIET_S"), (uploader, "FIRST_PAUSE_S"), (watcher, "IDLE_S")]:
        monkeypatch.setattr(module, name, 0.0)
    monkeypatch.setattr(watcher, "TICK_S", 0.02)
    monkeypatch.setattr(watcher, "SERVER_SHARE", 0.5)
    for name, value in (site.env | {"XDG_STATE_HOME": str(tmp_path / "state")}).items():
        monkeypatch.setenv(name, value)
    return scene


@pytest.fixture
def outage(monkeypatch):
    """While it is set, no client gets an answer."""
    down, send = threading.Event(), Connection.send

    def send_unless_down(*arguments, **options):
        if down.is_set():
            raise UnreachableError("No answer.")
        return send(*arguments, **options)

    monkeypatch.setattr(Connection, "send", send_unless_down)
    return down


def held(tmp_path):
    state = tmp_path.glob("state/matchyard/outbox/*/*/ckpt_*")
    return sorted(path.read_text() for path in state)


def test_it_says_how_it_read_the_folder_and_enters_the_newest_of_a_backlog_first(scene, capsys):
    scene.save(2, 4, 5, 10, 30)
    (scene.folder / "optimizer_30.pt").write_text("more than the weights")

    assert scene.once() == ["ppo@30", "ppo@2", "ppo@4", "ppo@5", "ppo@10"]
    assert capsys.readouterr().err.splitlines() == [
        f"Reading {scene.folder} as ckpt_{{step}}.pt: 5 checkpoints, steps 2 to 30.",
        "Passing over optimizer_30.pt (the trainer's own state).",
    ]
    assert len(scene.once()) == 5
    assert capsys.readouterr().out == ""


def test_a_folder_with_files_but_no_series_fails(scene):
    (scene.folder / "last-v2.ckpt").write_text("weights")

    with pytest.raises(InvalidInputError, match="no series"):
        scene.once()


@pytest.mark.parametrize(
    ("entered", "first", "second"),
    [
        pytest.param(True, [100, 200, 300], [100], id="overwritten"),
        pytest.param(True, [100], [100], id="the only step"),
        pytest.param(True, [100, 200], [100, 200, 300, 400, 500, 600], id="overtaken"),
        pytest.param(True, [100, 200], [150, 250], id="other steps"),
        pytest.param(False, [300, 400], [100, 200], id="before any watch"),
    ],
)
def test_a_restarted_run_is_not_mixed_with_the_old_one(scene, entered, first, second):
    scene.save(*first)
    before = scene.once() if entered else []
    scene.save(*second, content="new")

    with pytest.raises(ConflictError, match="started again") as question:
        scene.once()

    assert scene.names() == before
    new_run, old_run = map(shlex.split, re.findall(r"  (--run .*)", str(question.value)))
    scene.once(*new_run)
    with suppress(InvalidInputError):  # All of its files may have been overwritten.
        scene.once(*old_run)
    assert set(scene.names()) == {f"ppo@{step}" for step in first} | {f"ppo-2@{step}" for step in second}


def test_a_restart_in_an_emptied_folder_is_noticed(scene):
    scene.save(300)
    scene.once()
    (scene.folder / "ckpt_300.pt").unlink()
    (scene.folder / "ckpt_50.pt").write_text("new")
    os.utime(scene.folder / "ckpt_50.pt", (time.time() + 1, time.time() + 1))

    with pytest.raises(ConflictError, match="Step 50 of the run ppo was saved after step 300"):
        scene.once()


def test_a_copy_of_the_folder_is_no_restart_and_a_resumed_run_goes_on(scene):
    scene.save(100, 200)
    scene.once()
    scene.save(200, 100, 300)

    assert scene.once() == ["ppo@100", "ppo@200", "ppo@300"]


@pytest.mark.parametrize(("step", "flags"), [(200, []), (100, ["--same-run"])])
def test_a_step_saved_again_replaces_the_old_one_only_once_it_has_built(scene, capsys, step, flags):
    scene.save(100, 200)
    scene.once()
    built, scene.worker.built_as = scene.worker.built_as, BROKEN_BUILD
    scene.save(step, content="rubbish")

    with pytest.raises(MatchyardError, match=f"Cannot play: step {step}"):
        scene.once(*flags)
    assert scene.names() == ["ppo@100", "ppo@200", f"ppo@{step}:v2"]
    assert "It does not load. Its earlier version stays in play." in capsys.readouterr().err

    scene.worker.built_as = built
    scene.save(step, content="mended")
    assert sorted(scene.once()) == ["ppo@100", "ppo@200"]
    assert f"Retired ppo@{step}:v1, now that version 3 has built." in capsys.readouterr().out


def test_a_run_keeps_to_one_temperature(scene):
    scene.save(1)
    scene.once("--temperature", 0.5)

    with pytest.raises(ConflictError, match=r"another temperature, 0\.5"):
        scene.once()
    assert [one["temperature"] for one in scene.entrants()] == [0.5]


def test_once_fails_if_nobody_can_build(scene):
    scene.site.admin.change_league(scene.league, LeagueChange(paused=True))
    scene.save(1)

    with pytest.raises(MatchyardError, match=r"Not built yet: step 1\. The league is paused"):
        scene.once()


def test_failed_checkpoints_are_sent_again_when_the_runtime_is_repaired_even_if_deleted(scene, capsys):
    built, scene.worker.built_as = scene.worker.built_as, BROKEN_BUILD
    scene.save(1, 2)
    with scene.following():
        scene.worker.work_until(lambda: [one["status"] for one in scene.entrants()] == ["failed"] * 2)
        (scene.folder / "ckpt_1.pt").unlink()
        scene.worker.built_as = built
        scene.site.admin.add_runtime("net", Upload("net.py", b"mended"))
        scene.worker.work_until(lambda: sorted(scene.names()) == ["ppo@1", "ppo@2"] and scene.entrants()[3:])

    assert [(one["version"], one["size"]) for one in scene.entrants()[2:]] == [(2, len("weights 1"))] * 2
    assert "Sent ppo@1:v2 again" in capsys.readouterr().out


def test_at_a_quota_once_fails_and_watching_keeps_trying(scene, monkeypatch, tmp_path):
    monkeypatch.setenv("MATCHYARD_TOKEN", scene.site.admin.create_token("ann").secret)
    scene.site.admin.set_quotas("ann", Quotas(uploads_per_day=1))
    scene.save(1, 2, 3, content="quota")
    with pytest.raises(MatchyardError, match="Not entered: steps 2, 3"):
        scene.once()

    with scene.following():
        wait_until(lambda: held(tmp_path) == ["quota 2", "quota 3"])
        (scene.folder / "ckpt_2.pt").unlink()
        scene.site.admin.set_quotas("ann", Quotas(uploads_per_day=9))
        wait_until(lambda: len(scene.names()) == 3)

    assert held(tmp_path) == []


def test_what_is_deleted_while_the_server_is_down_is_held_within_the_budget(scene, outage, tmp_path, capsys):
    outage.set()
    with scene.following("--hold-mb", 20 / 2**20):
        for step in (1, 2, 3):
            scene.save(step)
            wait_until(lambda step=step: f"weights {step}" in held(tmp_path))
            (scene.folder / f"ckpt_{step}.pt").unlink()
    outage.clear()

    assert capsys.readouterr().err.count("Waiting for the server.") == 1
    assert scene.once() == ["ppo@2", "ppo@3"]
    assert held(tmp_path) == []


def test_a_copy_that_is_dated_back_once_written_is_no_restart(scene, monkeypatch):
    scene.save(2)
    (copying := scene.folder / "ckpt_1.pt").write_text("half")
    quiet_needed_s = files.quiet_needed_s

    def finish_the_copy(*told):
        if copying.read_text() != "half":
            return quiet_needed_s(*told)
        scene.save(1, 2)
        return 1

    monkeypatch.setattr(files, "quiet_needed_s", finish_the_copy)

    assert scene.once() == ["ppo@1", "ppo@2"]


def test_the_trainer_may_change_and_delete_files_while_others_are_sent(scene, monkeypatch, capsys):
    scene.save(1, 2, 3)
    send = Connection.send

    def send_while_training(*arguments, **options):
        if options.get("data", {}).get("step") == 1:
            (scene.folder / "ckpt_3.pt").unlink()
        return send(*arguments, **options)

    monkeypatch.setattr(Connection, "send", send_while_training)

    with pytest.raises(MatchyardError, match="Not entered: step 3"):
        scene.once()
    assert scene.names() == ["ppo@1", "ppo@2"]
    assert "Step 3 is not entered. It was deleted" in capsys.readouterr().err


def test_a_folder_waits_for_the_files_that_the_one_before_had(scene, monkeypatch):
    looks, quiet_needed_s = [], files.quiet_needed_s
    monkeypatch.setattr(
        files, "quiet_needed_s", lambda *told: looks.append(told[0].step) or quiet_needed_s(*told)
    )
    for name in ("checkpoint-1/config.json", "checkpoint-1/model.safetensors", "checkpoint-2/config.json"):
        write_files(scene.folder, {name: name})

    with scene.following():
        wait_until(lambda: looks.count(2) > 3)
        assert scene.names() == ["ppo@1"]
        write_files(scene.folder, {"checkpoint-2/model.safetensors": "weights"})
        wait_until(lambda: scene.names()[1:])

    assert [one["filename"] for one in scene.entrants()] == [f"checkpoint-{n}.checkpoint.tar" for n in (1, 2)]


def test_notes_wait_for_the_weights_that_follow_them(scene, monkeypatch):
    (scene.folder / "ckpt_1.yaml").write_text("learning_rate: 0.002")
    monkeypatch.setattr(arrivals, "NOTES_WAIT_S", 600.0)

    with scene.following("--hyperparameter", "lr=2e-3"):
        wait_until(lambda: scene.site.admin.runs(scene.league))
        scene.save(1)
        wait_until(scene.names)

    assert [one["filename"] for one in scene.entrants()] == ["ckpt_1.pt"]


def test_the_command_waits_for_a_server_but_not_with_once_or_a_wrong_league_or_token(site, tmp_path):
    (tmp_path / "run").mkdir()
    command = ["watch", tmp_path / "run", "--run", "ppo", "--league"]
    league, nowhere = site.league(), {"MATCHYARD_URL": "", "XDG_STATE_HOME": str(tmp_path / "state")}

    with Supervised([*MATCHYARD, *command, league], tmp_path / "watch.log", nowhere) as waiting:
        wait_until(lambda: "Waiting for the server." in waiting.log.read_text())

    run_matchyard(*command, league, "--once", env=nowhere, expect=2)
    assert "autumn" in run_matchyard(*command, "autumn", env=site.env, expect=2).stderr
    assert (
        "token" in run_matchyard(*command, league, env=site.env | {"MATCHYARD_TOKEN": "x"}, expect=2).stderr
    )
