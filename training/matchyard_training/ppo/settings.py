"""The trainer's hyperparameters."""

from typing import Final, Self

from pydantic import Field, model_validator

from matchyard.validation import Settings
from matchyard_training.envs.batched import SHAPING

SEATS: Final = 768


class Hyperparameters(Settings):
    seed: int = Field(0, ge=0, lt=2**63)
    matches: int | None = Field(None, ge=2, le=2**17, description="Played side by side")
    turns: int = Field(16, ge=1, le=200, description="Of every match, between two updates")
    epochs: int = Field(1, ge=1, le=32, description="Passes over those turns")
    minibatches: int = Field(4, ge=1, description="In each pass")
    learning_rate: float = Field(2e-3, gt=0, le=1)
    discount: float = Field(0.99, gt=0, le=1)
    gae_lambda: float = Field(0.95, ge=0, le=1)
    clip: float = Field(0.2, gt=0, le=1)
    entropy_weight: float = Field(0.01, ge=-1, le=1)
    value_weight: float = Field(0.5, ge=0)
    max_gradient_norm: float = Field(0.5, gt=0)
    shaping: float = Field(
        SHAPING, ge=0, description="The reward for a point's lead in the best possible score"
    )
    draw_reward: float = Field(0.1, ge=-1, le=1)
    crossing_penalty: float = Field(0.02, ge=0, description="Early on, for drones that have changed sides")
    float32: bool = Field(False, description="Never compute in bfloat16, even where that is faster")
    league_share: float = Field(0.65, ge=0, le=1, description="Of the matches that are not self-play")
    opponents_at_once: int = Field(4, ge=1, le=64, description="Few, so that each plays a large batch")
    redraw_every: int = Field(25, ge=1, description="Updates between two draws of opponents")
    snapshot_every: int = Field(200, ge=1, description="Updates between two past selves joining the pool")

    @property
    def match_count(self) -> int:
        """By default as many as give the learner `SEATS`: it has two in self-play, and one in the rest."""
        return self.matches or round(SEATS / (2 - self.league_share))

    @model_validator(mode="after")
    def _minibatches_are_not_empty(self) -> Self:
        if self.minibatches > self.match_count:
            raise ValueError("there must be at least as many matches as minibatches")
        return self
