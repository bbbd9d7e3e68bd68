import os
from collections import namedtuple

import pytest

from matchyard.client.entrants import Upload
from matchyard.errors import ConflictError, ForbiddenError, MachineError, NotFoundError
from matchyard.wire.entrants import EntrantChange, EntrantDraft
from matchyard.wire.work import Failure, Report


def built(site, league):
    site.worker().work_until(lambda: all(one.status != "building" for one in site.admin.entrants(league)))


def test_a_plain_multipart_upload_is_stored_once_and_can_be_fetched_again(site, tmp_path):
    league = site.league()
    form = {
        "data": {"name": "", "run": "ppo", "step": "0"},
        "files": {"file": ("../../net.onnx", b"weights")},
    }

    first, again = (site.http.post(f"/leagues/{league}/entrants", **form) for _ in range(2))

    assert first.status_code == 201
    assert first.json() == again.json()
    assert (first.json()["name"], first.json()["step"], first.json()["filename"]) == ("ppo@0", 0, "net.onnx")
    assert site.admin.download_entrant(first.json()["id"], tmp_path / "copy").read_bytes() == b"weights"
    assert [path.name for path in (site.settings.data / "artifacts").iterdir()] == [first.json()["sha256"]]


def test_a_new_version_takes_over_the_name_once_it_can_play(site):
    league = site.league()
    old = site.enter(league, "bot", content=b"one")
    built(site, league)

    new = site.enter(league, "bot", content=b"two")
    assert (new.name, site.admin.entrant(league, "bot").id) == ("bot:v2", old.id)
    built(site, league)

    assert {row.name: row.id for row in site.admin.leaderboard(league)} == {"bot": new.id, "bot:v1": old.id}
    assert site.admin.entrant(league, "bot:v2").id == new.id


def test_a_new_version_stays_held_out_until_that_is_changed(site):
    league = site.league()
    site.enter(league, "bot", content=b"one", held_out=True)

    second = site.enter(league, "bot", content=b"two")
    site.admin.change_entrant(second.id, EntrantChange(held_out=False))

    assert second.held_out
    assert not site.enter(league, "bot", content=b"three").held_out


def test_names_are_any_printable_text(site):
    league = site.league()

    for name in ("<script>alert(1)</script>", "a/b?c#d", "..", "weak v2 \N{SNOWMAN}", "100%25"):
        entrant = site.admin.submit(league, Upload("bot.py", name.encode()), EntrantDraft(name=name))
        assert site.admin.entrant(league, name).id == entrant.id

    assert site.admin.submit(league, Upload("my.bot.tar.gz", b"x")).name == "my.bot"


def test_a_bad_upload_is_refused_with_its_cause_and_leaves_nothing(site):
    league, file = site.league(), {"file": ("bot.py", b"pass")}
    attempts = [
        ({}, {"file": ("bot.py", b"")}, "empty"),
        ({"name": "bot"}, None, "`file`"),
        ({"run": "ppo"}, file, "both a run and a step"),
        ({"run": "ppo", "step": "late"}, file, "step"),
        ({"run": "ppo", "step": "-1"}, file, "step"),
        ({"name": "bot:v3"}, file, "version"),
        ({"name": "a\x1b[2J"}, file, "name"),
        ({"nmae": "bot"}, file, "nmae"),
        ({"runtime": "absent"}, file, "runtime add"),
        ({"builtin": "builtin:absent"}, None, "hover"),
        ({"builtin": "builtin:hover:margin=wide"}, None, "margin"),
    ]

    for data, files, cause in attempts:
        refusal = site.http.post(f"/leagues/{league}/entrants", data=data, files=files)
        assert refusal.is_client_error
        assert cause in refusal.json()["detail"]

    assert site.admin.entrants(league) == []
    assert not any((site.settings.data / "artifacts").iterdir())


def test_a_checkpoint_keeps_the_version_of_the_runtime_that_it_came_with(site):
    league = site.league()
    first = site.admin.add_runtime("net", Upload("net.py", b"one"))
    site.enter(league, "ppo@1", runtime="net")
    assert site.admin.add_runtime("net", Upload("net.py", b"one")).version == 1
    second = site.admin.add_runtime("net", Upload("net.py", b"two"))
    site.enter(league, "ppo@2", runtime="net")
    worker = site.worker()

    worker.work_until(lambda: len(worker.jobs) == 2)

    runtimes = {job.bot.upload.filename: job.bot.runtime.sha256 for job in worker.jobs}
    assert runtimes == {"ppo@1.onnx": first.sha256, "ppo@2.onnx": second.sha256}


def test_names_runs_and_runtimes_belong_to_whoever_used_them_first(site):
    league, ann, bob = site.league(), site.user("ann"), site.user("bob")
    (
        site.enter(league, "bot", ann),
        site.enter(league, "ppo@1", ann),
        ann.add_runtime("net", Upload("a.py", b"a")),
    )

    for name in ("bot", "ppo@2"):
        with pytest.raises(ConflictError, match="belongs to someone else"):
            site.enter(league, name, bob)
    with pytest.raises(ConflictError, match="belongs to ann"):
        bob.add_runtime("net", Upload("b.py", b"b"))
    with pytest.raises(ForbiddenError, match="belongs to ann"):
        site.enter(league, "weights", bob, runtime="net")


def test_a_full_disk_refuses_the_upload_and_keeps_no_entrant(site, monkeypatch):
    league = site.league()

    def run_out_of_space(_descriptor):
        raise OSError(28, os.strerror(28))

    with monkeypatch.context() as patch:
        patch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(1000))
        with pytest.raises(MachineError, match="disk is full"):
            site.enter(league, "bot")
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", run_out_of_space)
        with pytest.raises(MachineError, match="disk is full"):
            site.enter(league, "bot")

    with pytest.raises(NotFoundError):
        site.admin.entrant(league, "bot")
    assert not any((site.settings.data / "artifacts").iterdir())
    assert site.enter(league, "bot").version == 1


def test_results_imported_under_the_name_of_an_upload_that_is_not_rated_still_count(site, tmp_path):
    league, worker = site.league(), site.worker()
    site.enter(league, "rival")
    failure = Failure(cause="bot", message="It does not compile.")
    site.admin.report_job(worker.next_job().id, Report(worker_id=worker.id, seconds=0.1, failures=[failure]))
    site.enter(league, "hopeful", candidate=True)
    (tmp_path / "past.jsonl").write_text('{"players": ["rival", "hopeful"], "ranks": [1, 2]}\n')

    site.admin.import_history(league, tmp_path / "past.jsonl")

    assert [(row.name, row.games) for row in site.admin.leaderboard(league)] == [("rival", 1), ("hopeful", 1)]
    assert site.admin.entrant(league, "rival:v1").status == "failed"
