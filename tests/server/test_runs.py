"""What owners say of their runs, and what follows from it."""

import numpy as np
import pytest

from matchyard.errors import ForbiddenError, InvalidInputError, NotFoundError
from matchyard.runs.details import run_draft
from matchyard.wire.runs import RunDraft, differing_hyperparameters

from tests.server.conftest import sqlite_only
from tests.support import run_matchyard


def test_a_run_keeps_what_is_said_of_it_and_shows_hyperparameters_only_to_its_owner(site):
    league, ann, bob = site.league(), site.user("ann"), site.user("bob")
    ann.describe_run(league, RunDraft(name="a", hyperparameters={"lr": 0.1, "layers": 2, "norm": True}))
    site.enter(league, "a@5", ann)
    ann.describe_run(league, RunDraft(name="a", trained_against=["builtin:hover"]))
    ann.describe_run(league, RunDraft(name="b", parent="a@5", hyperparameters={"lr": 0.2, "layers": 2}))

    first, second = ann.runs(league)

    assert first.hyperparameters == {"lr": 0.1, "layers": 2, "norm": True}
    assert (first.owner, first.checkpoints, first.last_step, first.trained_against) == (
        "ann",
        1,
        5,
        ["builtin:hover"],
    )
    assert (second.parent, second.checkpoints, second.trained_against) == ("a@5", 0, [])
    assert differing_hyperparameters([first, second]) == ["lr", "norm"]
    assert [(run.name, run.hyperparameters) for run in bob.runs(league)] == [("a", {})]
    with pytest.raises(ForbiddenError):
        bob.describe_run(league, RunDraft(name="a", trained_against=["builtin:random"]))


def test_what_a_run_or_its_parent_trained_against_is_no_outsider_even_if_entered_later(site, tmp_path):
    league, rival = site.league(), tmp_path / "sparring.onnx"
    rival.write_bytes(b"rival")
    for name in ("a@1", "start", "fresh"):
        site.enter(league, name)
    site.admin.describe_run(league, run_draft("a", {}, "start", ["builtin:hover", rival]))
    site.admin.describe_run(league, RunDraft(name="b", parent="a@1"))
    for name in ("b@1", "c@1", "rival"):
        site.enter(league, name)
    site.admin.submit(league, "builtin:hover")
    site.worker().work_until(lambda: all(one.kind for one in site.admin.entrants(league)))

    outsiders = {run.name: set(run.outsiders) - set("abc") for run in site.admin.guard(league).runs}

    assert outsiders == {"a": {"fresh"}, "b": {"fresh"}, "c": {"fresh", "start", "rival", "builtin:hover"}}


def test_hyperparameters_of_any_kind_become_flat_values_that_compare_between_runs():
    given = {
        "net": {"arch": [64, 64], "act": np.tanh},
        "lr": np.float32(0.5),
        "kl": float("inf"),
        "f": lambda: 0,
    }

    flat = run_draft("a", given, None, []).hyperparameters

    assert flat == {"net.arch": "[64, 64]", "net.act": "tanh", "lr": 0.5, "kl": "inf", "f": "<lambda>"}


@sqlite_only
def test_a_misspelt_parent_or_opponent_is_refused(site):
    league = site.league()
    site.enter(league, "a@5")

    for told, error in [
        ({"parent": "a@6"}, NotFoundError),
        ({"parent": "b@5"}, InvalidInputError),
        ({"trained_against": ["rivl"]}, NotFoundError),
        ({"trained_against": ["builtin:hovr"]}, InvalidInputError),
    ]:
        with pytest.raises(error):
            site.admin.describe_run(league, RunDraft(name="b", **told))
    assert [run.name for run in site.admin.runs(league)] == ["a"]


@sqlite_only
def test_compare_says_why_a_run_has_no_verdict(site):
    site.enter(site.league(), "waiting@1")

    assert "nothing rated" in run_matchyard("compare", "--league", "spring", env=site.env).stdout
