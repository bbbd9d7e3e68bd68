"""An attack trains an exploiter against one entrant, in slices, and then tests it on fresh matches."""

from typing import Final

from pydantic import ConfigDict, Field

from matchyard.wire.common import Draft, Id, View

TORCH: Final = "torch"  # Listed among the languages of a worker that can attack


class Attack(View):
    """The outcome follows from the target and these, however the attack is cut into slices."""

    seed: Id = Field(description="The same for every checkpoint of a run")
    budget: int = Field(ge=0, description="Matches to train on")
    warm: bool = Field(False, description="Start from the target's weights")
    tests: int = Field(4000, ge=2, description="The most fresh matches to score the exploiter on")


class AttackScore(Draft):
    """Scores are the target's, from 0 to 1. Its true worst case is no higher."""

    score: float = Field(ge=0, le=1)
    margin: float = Field(ge=0, description="Half a 95% interval")
    games: Id
    before: float = Field(ge=0, le=1, description="Against the exploiter before it was trained")
    learnt: bool = Field(description="Training clearly helped, so the score is evidence")
    entropy: float | None = Field(
        ge=0,
        le=1,
        description="Of a network's own choices against itself, as a share of that of even choices",
    )


class AttackResult(Draft):
    """One slice's. It has a `state`, or an `exploiter` and its `test`, or a `problem`."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    done: Id = Field(0, description="Matches of the budget trained on so far")
    can_warm: bool = Field(False, description="The target's weights could be started from")
    state: bytes | None = Field(None, description="For the next slice")
    exploiter: bytes | None = Field(None, description="An ONNX policy, tested at temperature 0")
    test: AttackScore | None = None
    problem: str | None = Field(None, description="Why the target cannot be attacked, and what would help")
