"""The object that a training loop holds, and what is made of a run's results."""

import json

import httpx
import pytest

from matchyard.errors import NotFoundError
from matchyard.runs import live
from matchyard.runs.live import LiveRun
from matchyard.runs.restarts import RestartError
from matchyard.runs.scalars import ScalarWriter
from matchyard.runs.tables import checkpoint_rows, run_rows
from matchyard.wire.runs import RunDraft

from tests.server.conftest import sqlite_only
from tests.support import free_port, run_matchyard

pytestmark = sqlite_only


@pytest.fixture
def league(site, monkeypatch, tmp_path):
    for name, value in (site.env | {"XDG_STATE_HOME": str(tmp_path / "state")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(live, "EXCHANGE_EVERY_S", 0.2)
    return site.league()


def add(run, folder, name, step):
    """As a loop does that keeps only its latest. A simulated worker knows the bot by `name`."""
    (path := folder / f"{name}.onnx").write_text(f"{name} {step}")
    run.add(path, step)
    path.unlink()


def test_a_loop_is_told_to_go_back_gets_those_weights_and_goes_on(site, league, tmp_path):
    for rival in ("one", "two", "three"):
        site.enter(league, rival)
    worker = site.worker({"good": 300, "bad": -300})

    with LiveRun(league, "ppo") as run:
        for step in range(1, 9):
            add(run, tmp_path, "good" if step <= 4 else "bad", step)
        step = worker.work_until(lambda: run.go_back_to)

        assert step <= 4
        assert run.roll_back(tmp_path / "back.onnx").read_text() == f"good {step}"
        assert run.go_back_to is None
        add(run, tmp_path, "good", 9)
        worker.work_until(
            lambda: site.admin.entrants(league, "ppo")[8:] and run.verdict and run.verdict.step is None
        )

    assert {one.step for one in site.admin.entrants(league, "ppo") if one.retired} == set(range(step + 1, 9))


def test_training_goes_on_without_a_server_and_the_next_opening_sends_all(
    site, league, tmp_path, monkeypatch
):
    notes, nowhere = [], f"http://127.0.0.1:{free_port()}"
    with monkeypatch.context() as outage:
        outage.setattr("matchyard.client.connection.find_server", lambda *_: (nowhere, None))
        with LiveRun(league, "ppo", note=notes.append) as run:
            add(run, tmp_path, "net", 1)
            add(run, tmp_path, "net", 2)
    assert "Training goes on" in notes[0]
    assert "not uploaded: 2" in notes[-1]

    with LiveRun(league, "ppo"):
        assert [one.step for one in site.admin.entrants(league, "ppo")] == [1, 2]


def test_a_wrong_league_and_a_name_that_an_earlier_start_has_are_refused(site, league, tmp_path):
    with pytest.raises(NotFoundError):
        LiveRun("misspelt", "ppo").open()
    site.enter(league, "ppo@1")
    site.enter(league, "ppo@2")
    with pytest.raises(RestartError, match="has reached step 2, and this starts from 0"):
        LiveRun(league, "ppo").open(from_step=0)

    with pytest.raises(RestartError, match="another name"), LiveRun(league, "ppo") as run:
        add(run, tmp_path, "net", 1)

    with LiveRun(league, "ppo") as run:
        add(run, tmp_path, "net", 3)
    assert [one.name for one in site.admin.entrants(league)] == ["ppo@1", "ppo@2", "ppo@3"]


@pytest.fixture
def two_runs(site, league):
    site.enter(league, "rival")
    for run, steps, lr in [("fast", (10, 20), 0.125), ("<i>slow", (20, 30), 0.25)]:
        site.admin.describe_run(league, RunDraft(name=run, hyperparameters={"lr": lr, "gamma": 0.875}))
        for step in steps:
            site.enter(league, f"{run}@{step}")
    site.worker({"fast@20": 400}).place(league)


def test_runs_are_compared_by_the_command_the_page_and_pandas(site, league, two_runs):
    table = run_matchyard("compare", "--league", league).stdout.splitlines()
    by_step = json.loads(run_matchyard("compare", "fast", "--league", league, "--by-step", "--json").stdout)
    address = table[-1].removeprefix("Curves: ")
    own, public = (httpx.get(address, cookies=one, trust_env=False) for one in (site.cookies(site.token), {}))

    assert (table[0].split()[-1], table[2].split()[:4], table[2].split()[-1]) == (
        "lr",
        ["fast", "2", "20", "20"],
        "0.125",
    )
    assert [row["step"] for row in by_step] == [10, 20]
    assert (">0.125<" in own.text, "gamma" in own.text, "<i>" in own.text) == (True, False, False)
    assert ">0.125<" not in public.raise_for_status().text
    assert "[10,20,30]" in own.text
    assert "slw" in run_matchyard("compare", "slw", "--league", league, expect=2).stderr

    pandas = pytest.importorskip("pandas")
    checkpoints = pandas.DataFrame(checkpoint_rows(site.admin, league))
    joined = checkpoints.merge(pandas.DataFrame(run_rows(site.admin, league)), on="run")
    assert list(joined.loc[joined.elo.idxmax(), ["run", "step", "hyperparameters/lr"]]) == ["fast", 20, 0.125]


def test_tensorboard_shows_each_steps_latest_rating_once(site, league, two_runs, tmp_path):
    reading = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    board = ScalarWriter(tmp_path, league, "fast")
    board.write(site.admin)
    folder = str(tmp_path / "matchyard" / f"{league}-fast")
    open_board = reading.EventAccumulator(folder).Reload()
    site.enter(league, "fast@30")
    site.worker().place(league)

    board.write(site.admin)
    ScalarWriter(tmp_path, league, "<i>slow").write(site.admin)

    curves = site.admin.curves(league, "fast")
    for shown in (open_board.Reload(), reading.EventAccumulator(folder).Reload()):
        assert [one.step for one in shown.Scalars("league/elo")] == [10, 20, 30]
        assert [one.value for one in shown.Scalars("league/elo")] == pytest.approx(curves.elo)
        assert {"league/go_back", "league/score/rival"} <= set(shown.Tags()["scalars"])
