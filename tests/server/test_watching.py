"""What `watch` takes from a folder, and what it leaves."""

import re
import time
from contextlib import nullcontext
from unittest.mock import Mock

import pytest

from matchyard.client.connection import UnreachableError
from matchyard.client.discovery import NoServerError
from matchyard.client.entrants import Upload
from matchyard.errors import InvalidInputError
from matchyard.wire.entrants import EntrantDraft
from matchyard_cli.watching import watcher

from tests.server.conftest import sqlite_only
from tests.support import MATCHYARD, run_matchyard, wait_until
from tests.yard import Supervised


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


@pytest.fixture
def watch(site, folder, monkeypatch):
    """Uploads what is in the folder, and returns the league's entrants."""
    monkeypatch.setitem(watcher.QUIET_S, None, 0.0)
    league, draft = site.league(), EntrantDraft(run="ppo", step=0, runtime="net")
    site.admin.add_runtime("net", Upload("net.py", b"pass"))

    def once(pattern="*"):
        watcher.Watcher(league, draft, folder, pattern).run(lambda: nullcontext(site.admin), once=True)
        return site.admin.entrants(league)

    return once


def test_logs_and_notes_beside_the_weights_are_left(watch, folder):
    (folder / "ckpt_100.pt").write_bytes(b"many, many weights")
    for name in ("ckpt_100.json", "rank0.log", "events.out.tfevents.1798761600.desk.4242.0"):
        (folder / name).write_bytes(b"{}")

    assert [(one.name, one.filename) for one in watch()] == [("ppo@100", "ckpt_100.pt")]


@pytest.mark.parametrize(
    ("name", "remedy"), [("ckpt_100.pt", "--runtime"), ("step_100/model.onnx", "--glob '**/*.onnx'")]
)
def test_checkpoints_that_the_pattern_misses_are_named_with_the_remedy(site, folder, name, remedy):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(b"weights")
    onnx_only = watcher.Watcher(site.league(), EntrantDraft(run="ppo", step=0), folder, "*.onnx")

    with pytest.raises(InvalidInputError, match=f"{name}.*{re.escape(remedy)}"):
        onnx_only.run(lambda: nullcontext(site.admin), once=True)


def test_a_changed_file_retires_its_earlier_version_only_once_it_has_built(site, watch, folder, capsys):
    for content in (b"half", b"half and the rest"):
        (folder / "ckpt_100.pt").write_bytes(content)
        entrants = watch()
    assert [one.retired for one in entrants] == [False, False]
    assert "Watch again later" in capsys.readouterr().err

    site.worker().work_until(lambda: all(one.kind for one in site.admin.entrants("spring")))

    assert [(one.version, one.retired) for one in watch()] == [(1, True), (2, False)]
    assert "Retired ppo@100:v1, now that version 2 has built." in capsys.readouterr().out


@sqlite_only
def test_an_overwrite_that_does_not_build_leaves_the_earlier_version_in_play(
    site, watch, folder, monkeypatch, capsys
):
    worker = site.worker()
    (folder / "ckpt_100.pt").write_bytes(b"weights")
    watch()
    worker.run(worker.next_job())
    worker.built_as = {"failures": [{"cause": "bot", "message": "It does not load."}]}
    monkeypatch.setattr(watcher, "time", Mock(wraps=time, sleep=lambda _: worker.run(worker.next_job())))
    (folder / "ckpt_100.pt").write_bytes(b"rubbish!")

    first, second = watch()

    assert (first.name, first.retired, second.status) == ("ppo@100", False, "failed")
    assert "ppo@100:v2 cannot play, so no earlier version of it is retired." in capsys.readouterr().err


def test_the_trainer_may_change_and_delete_files_while_others_are_sent(
    site, watch, folder, monkeypatch, capsys
):
    for step in (1, 2, 3):
        (folder / f"ckpt_{step}.pt").write_bytes(b"weights")
    submit = site.admin.submit

    def submit_while_training(league, upload, draft):
        if draft.step == 1:
            (folder / "ckpt_2.pt").write_bytes(b"more weights")
            (folder / "ckpt_3.pt").unlink()
        return submit(league, upload, draft)

    monkeypatch.setattr(site.admin, "submit", submit_while_training)

    assert [(one.name, one.size) for one in watch()] == [("ppo@1", 7), ("ppo@2", 12)]
    assert capsys.readouterr().err == "ckpt_3.pt was deleted before it could be uploaded.\n"


def test_the_newest_of_a_backlog_goes_first_and_the_rest_in_order(watch, folder):
    for step in (10, 2, 30, 4, 5):
        (folder / f"ckpt_{step}.pt").write_bytes(b"weights %d" % step)

    assert [one.step for one in watch()] == [30, 2, 4, 5, 10]


def test_notes_wait_for_the_weights_that_follow_them(watch, folder, monkeypatch):
    (folder / "ckpt_1.yaml").write_bytes(b"learning_rate: 0.002")
    monkeypatch.setattr(watcher.time, "sleep", lambda _: (folder / "ckpt_1.pt").write_bytes(b"weights"))
    monkeypatch.setattr(watcher, "NOTES_WAIT_S", 600.0)
    assert [one.filename for one in watch()] == ["ckpt_1.pt"]

    (folder / "ckpt_2.yaml").write_bytes(b"learning_rate: 0.001")
    assert [one.filename for one in watch()] == ["ckpt_1.pt"]


def test_small_text_alone_is_taken_for_weights_until_others_come(site, watch, folder, monkeypatch):
    monkeypatch.setattr(watcher, "NOTES_WAIT_S", 0.0)
    (folder / "ckpt_1.json").write_bytes(b"[0.25, 0.5, 0.75]")
    (folder / "ckpt_2.json").write_bytes(b"[0.5, 0.75, 0.25]")
    submit = site.admin.submit

    def submit_while_training(league, upload, draft):
        if upload.filename == "ckpt_1.json":
            (folder / "ckpt_1.pt").write_bytes(b"weights")
            (folder / "ckpt_2.json").write_bytes(b"[]")
        return submit(league, upload, draft)

    monkeypatch.setattr(site.admin, "submit", submit_while_training)

    watch()
    site.worker().work_until(lambda: all(one.kind for one in site.admin.entrants("spring")))

    assert [(one.filename, one.retired) for one in watch()] == [("ckpt_1.json", True), ("ckpt_1.pt", False)]


def test_files_with_one_step_are_told_apart_by_their_paths(watch, folder, capsys):
    for name in ("a", "b"):
        (folder / name).mkdir()
        (folder / name / "step_7.pt").write_bytes(b"weights")

    watch("**/*.pt")

    assert "Skipping b/step_7.pt. a/step_7.pt has the same step, 7." in capsys.readouterr().err


@pytest.fixture
def follow(site, watch, folder, monkeypatch):
    """Watches without --once, for one look at the folder."""
    monkeypatch.setattr(watcher, "RESCAN_S", 0.0)
    monkeypatch.setattr(watcher.watchfiles, "watch", lambda *_, **__: [set()])

    def run(connect):
        watcher.Watcher("spring", EntrantDraft(run="ppo", step=0, runtime="net"), folder, "*").run(connect)
        return site.admin.entrants("spring")

    return run


@sqlite_only
def test_a_server_that_is_down_at_the_start_is_waited_for(site, follow, folder, capsys):
    (folder / "ckpt_1.pt").write_bytes(b"weights")
    failures = [UnreachableError("No answer."), NoServerError("None is running.")]

    def connect():
        if failures:
            raise failures.pop()
        return nullcontext(site.admin)

    assert [one.name for one in follow(connect)] == ["ppo@1"]
    assert capsys.readouterr().err.count("Waiting for the server.") == 1


@sqlite_only
def test_the_command_waits_for_a_server_but_not_with_once_or_a_wrong_league_or_token(site, folder, tmp_path):
    command = ["watch", folder, "--run", "ppo", "--league"]
    league, nowhere = site.league(), {"MATCHYARD_URL": "", "XDG_STATE_HOME": str(tmp_path / "state")}

    with Supervised([*MATCHYARD, *command, league], tmp_path / "watch.log", nowhere) as waiting:
        assert wait_until(waiting.log.read_text).startswith("Waiting for the server.")

    run_matchyard(*command, league, "--once", env=nowhere, expect=2)
    assert "autumn" in run_matchyard(*command, "autumn", env=site.env, expect=2).stderr
    assert (
        "token" in run_matchyard(*command, league, env=site.env | {"MATCHYARD_TOKEN": "x"}, expect=2).stderr
    )


@sqlite_only
def test_a_checkpoint_deleted_while_the_server_is_down_is_named(site, watch, follow, folder, capsys):
    (folder / "ckpt_1.pt").write_bytes(b"weights 1")
    watch()
    for step in (2, 3):
        (folder / f"ckpt_{step}.pt").write_bytes(b"weights %d" % step)

    def connect():
        if (folder / "ckpt_1.pt").exists():
            (folder / "ckpt_1.pt").unlink()
            (folder / "ckpt_2.pt").unlink()
            (folder / "ckpt_3.pt").rename(folder / "best_3.pt")
            raise UnreachableError("No answer.")
        return nullcontext(site.admin)

    assert [one.step for one in follow(connect)] == [1, 3]
    assert re.findall(r"(\S+) was deleted", capsys.readouterr().err) == ["ckpt_2.pt"]
