"""The trainer's hyperparameters."""

import math
from collections.abc import Collection, Mapping
from typing import Any, Final, Self

from pydantic import Field, create_model, model_validator

from matchyard.games.interface import Setup
from matchyard.networks.feedforward import FeedforwardNetwork
from matchyard.networks.initial import network_of
from matchyard.validation import Settings, validate
from matchyard_training.envs.batched import SHAPING
from matchyard_training.envs.survey import seats_at_once, survey

SUBJECT: Final = "Hyperparameters"
# Where a fixed choice can be exploited. Self-play needs much entropy to keep from going round in circles.
# An exploiter does that job at less cost, if the learner moves slowly and without momentum.
# What circling is left cancels out in the mean of its weights.
FOR_SELF_PLAY: Final[dict[str, float]] = {"entropy_weight": 0.2}
FOR_AN_EXPLOITER: Final = {"entropy_weight": 0.05, "learning_rate": 7e-4, "momentum": 0, "averaging": 0.3}
LEAGUE_SHARE_BESIDE_AN_EXPLOITER: Final = 0.1
SHORT_MATCH: Final = 4  # Decisions of a seat


class Hyperparameters(Settings):
    seed: int = Field(0, ge=0, lt=2**63)
    matches: int = Field(2**17, ge=2, le=2**17, description="Played side by side")
    turns: int = Field(16, ge=1, le=200, description="Of every match, between two updates")
    epochs: int = Field(1, ge=1, le=32, description="Passes over those turns")
    minibatches: int = Field(4, ge=1, description="In each pass")
    learning_rate: float = Field(2e-3, gt=0, le=1)
    momentum: float = Field(0.9, ge=0, lt=1, description="Adam's first beta")
    discount: float = Field(0.99, gt=0, le=1)
    gae_lambda: float = Field(0.95, ge=0, le=1)
    clip: float = Field(0.2, gt=0, le=1)
    entropy_weight: float = Field(0.01, ge=-1, le=1)
    advantage_floor: float = Field(1e-8, gt=0, description="The least spread that advantages are divided by")
    value_weight: float = Field(0.5, ge=0)
    max_gradient_norm: float = Field(0.5, gt=0)
    shaping: float = Field(SHAPING, ge=0, description="The reward for a point of lead gained")
    draw_reward: float = Field(0, ge=-1, le=1)
    float32: bool = Field(False, description="Never compute in bfloat16, even where that is faster")
    averaging: float = Field(
        0, ge=0, le=1, description="The share of the run that a checkpoint averages over"
    )
    overlap: bool = Field(False, description="Play the next turns while learning from the last")
    league_share: float = Field(0.65, ge=0, le=1, description="Of the matches that are not self-play")
    exploiter_share: float = Field(0, ge=0, le=1, description="Of the matches, against a learning exploiter")
    opponents_at_once: int = Field(4, ge=1, le=64, description="Few, so that each plays a large batch")
    redraw_every: int = Field(25, ge=1, description="Updates between two draws of opponents")
    snapshot_every: int = Field(200, ge=1, description="Updates between two past selves joining the pool")

    @model_validator(mode="after")
    def _there_are_matches_enough(self) -> Self:
        if self.minibatches > self.matches:
            raise ValueError("there must be at least as many matches as minibatches")
        if self.league_share + self.exploiter_share > 1 + 1e-9:
            raise ValueError("league_share and exploiter_share may add up to 1 at most")
        return self


def settings_for(setup: Setup, changes: Mapping[str, object]) -> Hyperparameters:
    """The game's defaults with some changes. Each of its penalties is one more hyperparameter."""
    game = setup.game
    penalties: dict[str, Any] = {
        name: (float, Field(penalty.weight, ge=0)) for name, penalty in game.training.penalties.items()
    }
    model = create_model("Hyperparameters", __base__=Hyperparameters, **penalties)
    given = {
        name: value for name, value in {**game.training.settings, **changes}.items() if value is not None
    }
    # bfloat16 does not pay in two plain layers, which may need all their inputs' precision.
    network = network_of(game)
    values: dict[str, object] = {"float32": isinstance(network, FeedforwardNetwork) and not network.map}
    values |= {"shaping": 1 / survey(setup).stake} if game.amounts else {}
    if setup.seats == 1:
        values["league_share"] = 0
    elif game.default_temperature:
        shares = {"league_share": 0, "exploiter_share": 0, **given}
        values |= _for_mixed_play(setup, validate(model, shares, SUBJECT), given.keys())
    settings = validate(model, values | given, SUBJECT)
    if "matches" in given:
        return settings
    # The learner has every seat in self-play, and one in the rest.
    matches = seats_at_once(setup) / (setup.seats - settings.league_share * (setup.seats - 1))
    return settings.model_copy(update={"matches": max(round(matches), settings.minibatches, 2)})


def _for_mixed_play(setup: Setup, given: Hyperparameters, chosen: Collection[str]) -> dict[str, float]:
    """Unless its share is chosen, an exploiter has all the matches that the league has not."""
    league = given.league_share if "league_share" in chosen else LEAGUE_SHARE_BESIDE_AN_EXPLOITER
    exploiter = given.exploiter_share if "exploiter_share" in chosen else 1 - league
    values, length = dict(FOR_AN_EXPLOITER if exploiter else FOR_SELF_PLAY), survey(setup).length
    if exploiter:
        values |= {"exploiter_share": exploiter, "league_share": min(league, 1 - exploiter)}
    values["entropy_weight"] *= entropy_share(length)
    values["turns"] = min(max(round(length), SHORT_MATCH), given.turns)
    # Where every match is drawn, scaling up the advantages would drown the entropy bonus for good.
    values["advantage_floor"] = 1
    return values


def entropy_share(length: float) -> float:
    """The share of an entropy bonus that suits a longer match, in which each decision matters less."""
    return min(math.pow(SHORT_MATCH / length, 1.5), 1)
