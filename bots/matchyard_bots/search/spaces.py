"""The parameters that a search may vary, and the values that each may take."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, Final, Literal, Self, TypeAlias, get_args, get_origin

from pydantic import model_validator
from pydantic.fields import FieldInfo

from matchyard.validation import Settings

Value: TypeAlias = bool | int | float | str
Values: TypeAlias = dict[str, Value]

SIGNIFICANT_DIGITS: Final = 3  # Of a range's width. Matches cannot tell finer values apart.
LARGEST: Final = 1e15


class Number(Settings):
    """It is an integer if `start`, `low` and `high` all are."""

    start: int | float
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if not (self.low <= self.start <= self.high and self.low < self.high):
            raise ValueError("low must be less than high, with the start between them")
        if max(-self.low, self.high) > LARGEST:
            raise ValueError(f"the range must lie within ±{LARGEST:g}")
        if self.log and self.low <= 0:
            raise ValueError("a log scale needs a low above 0")
        return self

    @property
    def is_integer(self) -> bool:
        return all(isinstance(value, int) for value in (self.start, self.low, self.high))

    def position_of(self, value: float) -> float:
        """From 0 at `low` to 1 at `high`."""
        low, value, high = (math.log(x) if self.log else x for x in (self.low, value, self.high))
        return (value - low) / (high - low)

    def value_at(self, position: float) -> int | float:
        position = min(max(position, 0), 1)
        if self.log:
            return self.rounded(self.low * (self.high / self.low) ** position)
        return self.rounded(self.low + (self.high - self.low) * position)

    def rounded(self, value: float) -> int | float:
        if self.is_integer:
            return round(value)
        scale = value if self.log else self.high - self.low
        digits = SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(scale))
        return float(min(max(round(value, digits), self.low), self.high))


class Choice(Settings):
    start: Value
    choices: tuple[Value, ...]

    @model_validator(mode="after")
    def _has_a_choice(self) -> Self:
        if len(set(self.choices)) < 2 or self.start not in self.choices:
            raise ValueError("there must be two or more different choices, with the start among them")
        return self

    @property
    def is_switch(self) -> bool:
        return all(isinstance(choice, bool) for choice in self.choices)


Parameter: TypeAlias = Number | Choice
Space: TypeAlias = Mapping[str, Parameter]


def space_of(settings: Settings) -> Space:
    """A built-in's bounded numbers, switches and choices, starting from the values in `settings`."""
    values = settings.model_dump(mode="json")
    found = {name: _parameter(field, values[name]) for name, field in type(settings).model_fields.items()}
    return {name: parameter for name, parameter in found.items() if parameter}


def start_of(space: Space) -> Values:
    return {name: parameter.start for name, parameter in space.items()}


def _parameter(field: FieldInfo, start: Any) -> Parameter | None:
    kind: Any = field.annotation
    if kind in (int, float):
        low, high = (
            [getattr(rule, end) for rule in field.metadata if hasattr(rule, end)] for end in ("ge", "le")
        )
        bounded = low and high and low[0] < high[0]
        return Number(start=kind(start), low=kind(low[0]), high=kind(high[0])) if bounded else None
    choices: tuple[Value, ...] = ()
    if kind is bool:
        choices = (False, True)
    elif get_origin(kind) is Literal:
        choices = get_args(kind)
    elif isinstance(kind, type) and issubclass(kind, Enum):
        choices = tuple(member.value for member in kind)
    return Choice(start=start, choices=choices) if len(choices) > 1 else None
