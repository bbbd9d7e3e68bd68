"""What a game may tell the trainer. By default its network follows from its contract."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class RecurrentDesign:
    """An encoder for each input, whose rows are entities, and then a GRU."""

    widths: Mapping[str, int]  # Of each input's encoder
    depth: int  # Of each encoder
    state_size: int
    pooled: tuple[str, ...] = ()  # Inputs whose entities have no order
    circular: tuple[str, ...] = ()  # Outputs whose choices lie on a circle, as headings do


@dataclass(frozen=True)
class SteeringDesign:
    """For one input with a row for each unit. The same dense layers steer every unit, from its own row."""

    widths: tuple[int, ...]
    headings: str  # The output whose choices are directions, evenly spaced from +x towards +y
    bearings: int  # A row starts with the x of so many directions worth heading in, and then their y


@dataclass(frozen=True)
class Penalty:
    """Steers a novice away from a bad habit."""

    weight: float  # The default of the hyperparameter that is named after it
    steps: int  # It is charged in this many of a run's first steps
    cost: Callable[[Mapping[str, NDArray[Any]]], NDArray[Any]]  # From the inputs, for each row


@dataclass(frozen=True)
class Training:
    network: RecurrentDesign | SteeringDesign | None = None
    settings: Mapping[str, float] = field(default_factory=dict)  # Other defaults for hyperparameters
    penalties: Mapping[str, Penalty] = field(default_factory=dict)
