"""What is known of a training run besides its checkpoints."""

from collections.abc import Sequence
from typing import Annotated, Final, TypeAlias

from pydantic import ConfigDict, Field, StringConstraints

from matchyard.errors import NotFoundError
from matchyard.wire.common import Draft, Name, View

MAX_TEXT_LENGTH: Final = 1000

Hyperparameter: TypeAlias = (
    bool | int | float | Annotated[str, StringConstraints(max_length=MAX_TEXT_LENGTH)] | None
)


class RunDraft(Draft):
    """What is left out stays as it was. The run need not have a checkpoint yet."""

    model_config = ConfigDict(str_strip_whitespace=True)

    name: Name
    hyperparameters: dict[Name, Hyperparameter] = Field(
        default_factory=dict, max_length=500, description="Added to those that it has"
    )
    parent: Name | None = Field(None, description="The run, checkpoint or entrant that it started from")
    trained_against: list[Name] = Field(
        default_factory=list,
        max_length=1000,
        description="Entrants or runs by name, builtin:NAME, or a file as sha256:HEX. None of them is an "
        "outsider to the run or its children, and the last two may be entered later",
    )


class RunRecord(View):
    name: str
    owner: str | None
    checkpoints: int
    last_step: int | None
    parent: str | None
    hyperparameters: dict[str, Hyperparameter] = Field(description="Shown only to its owner and admins")
    trained_against: list[str] = Field(description="Those that were named, not those that were sampled")


def differing_hyperparameters(runs: Sequence[RunRecord]) -> list[str]:
    """The names of those that are not the same in all of `runs`."""
    names = {name for run in runs for name in run.hyperparameters}
    return sorted(name for name in names if len({run.hyperparameters.get(name) for run in runs}) > 1)


def choose_runs(runs: Sequence[RunRecord], names: Sequence[str]) -> list[RunRecord]:
    """Those with these names, or all."""
    by_name = {run.name: run for run in runs}
    if unknown := [name for name in names if name not in by_name]:
        raise NotFoundError(f"The league has no run named {unknown[0]!r}.")
    return [by_name[name] for name in dict.fromkeys(names or by_name)]
