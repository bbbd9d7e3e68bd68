"""The trainer's hyperparameters."""

import math
from collections.abc import Mapping
from typing import Any, Final, Self

from pydantic import Field, create_model, model_validator

from matchyard.games.interface import Setup
from matchyard.validation import Settings, validate
from matchyard_training.envs.batched import SHAPING
from matchyard_training.envs.survey import seats_at_once, survey

ENTROPY_WEIGHT: Final = 0.01
MIXING_ENTROPY_WEIGHT: Final = 0.2  # Where a fixed choice can be exploited
SHORT_MATCH: Final = 4  # Decisions of a seat


class Hyperparameters(Settings):
    seed: int = Field(0, ge=0, lt=2**63)
    matches: int = Field(2**17, ge=2, le=2**17, description="Played side by side")
    turns: int = Field(16, ge=1, le=200, description="Of every match, between two updates")
    epochs: int = Field(1, ge=1, le=32, description="Passes over those turns")
    minibatches: int = Field(4, ge=1, description="In each pass")
    learning_rate: float = Field(2e-3, gt=0, le=1)
    discount: float = Field(0.99, gt=0, le=1)
    gae_lambda: float = Field(0.95, ge=0, le=1)
    clip: float = Field(0.2, gt=0, le=1)
    entropy_weight: float = Field(ENTROPY_WEIGHT, ge=-1, le=1)
    advantage_floor: float = Field(1e-8, gt=0, description="The least spread that advantages are divided by")
    value_weight: float = Field(0.5, ge=0)
    max_gradient_norm: float = Field(0.5, gt=0)
    shaping: float = Field(SHAPING, ge=0, description="The reward for a point of lead gained")
    draw_reward: float = Field(0, ge=-1, le=1)
    float32: bool = Field(False, description="Never compute in bfloat16, even where that is faster")
    league_share: float = Field(0.65, ge=0, le=1, description="Of the matches that are not self-play")
    opponents_at_once: int = Field(4, ge=1, le=64, description="Few, so that each plays a large batch")
    redraw_every: int = Field(25, ge=1, description="Updates between two draws of opponents")
    snapshot_every: int = Field(200, ge=1, description="Updates between two past selves joining the pool")

    @model_validator(mode="after")
    def _minibatches_are_not_empty(self) -> Self:
        if self.minibatches > self.matches:
            raise ValueError("there must be at least as many matches as minibatches")
        return self


def settings_for(setup: Setup, changes: Mapping[str, object]) -> Hyperparameters:
    """The game's defaults with some changes. Each of its penalties is one more hyperparameter."""
    game = setup.game
    # bfloat16 only pays where the network is large, and a plain one may need its inputs' precision.
    defaults: dict[str, object] = {"float32": game.training.network is None}
    if game.default_temperature or game.amounts:
        length, stake = survey(setup)
        defaults["entropy_weight"] = MIXING_ENTROPY_WEIGHT * entropy_share(length)
        # Where every match is drawn, scaling up the advantages would drown the entropy bonus for good.
        defaults["advantage_floor"] = 1
        defaults |= {"shaping": 1 / stake} if game.amounts else {}
    if setup.seats == 1:
        defaults["league_share"] = 0
    penalties: dict[str, Any] = {
        name: (float, Field(penalty.weight, ge=0)) for name, penalty in game.training.penalties.items()
    }
    model = create_model("Hyperparameters", __base__=Hyperparameters, **penalties)
    values = {**defaults, **game.training.settings, **changes}
    if values.get("matches") is None:
        values.pop("matches", None)
        # The learner has every seat in self-play, and one in the rest.
        share = validate(model, values, "Hyperparameters").league_share
        values["matches"] = max(round(seats_at_once(setup) / (setup.seats - share * (setup.seats - 1))), 4)
    return validate(model, values, "Hyperparameters")


def entropy_share(length: float) -> float:
    """The share of an entropy bonus that suits a longer match, in which each decision matters less."""
    return min(math.pow(SHORT_MATCH / length, 1.5), 1)
