"""Bots that are ready to play, and what plays them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

from matchyard.results import Fixture, MatchResult
from matchyard.wire.bots import BotKind

# Is told how many matches are done, several times a second while turns advance. To cancel, raise from it.
Progress: TypeAlias = Callable[[int], None]


@dataclass(frozen=True)
class Bot:
    """A prepared bot. It is plain data, so it can be kept, compared and sent to another process."""

    name: str
    kind: BotKind
    builtin: str | None = None  # Such as "builtin:diver:depth=3"
    folder: Path | None = None  # The built files of a program or Python policy
    command: tuple[str, ...] = ()  # Starts it, in a scratch folder that shows `folder`
    weights: Path | None = None  # An ONNX policy's file, or what a runtime plays
    readable: tuple[Path, ...] = ()  # All that it reads beyond the system's runtimes
    confined: bool = True  # False for `cmd:`, the user's own command
    log: str = ""  # Of its build

    @property
    def environment(self) -> dict[str, str]:
        return {"MATCHYARD_WEIGHTS": str(self.weights)} if self.weights else {}


class Referee(Protocol):
    def play(
        self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress | None = None
    ) -> list[MatchResult]:
        """Play the fixtures, and return their results in the same order.

        A bot's own failure is in its result. MachineError and RefereeError mean that nothing is scored.
        However this ends, no program that it started is left running.
        """
