"""What owners say of their runs, and what follows from it."""

import pytest

from matchyard.errors import ForbiddenError, InvalidInputError, NotFoundError
from matchyard.wire.runs import RunDraft, differing_hyperparameters

from tests.server.conftest import sqlite_only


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
