"""Bots that are ready to play, and what plays them."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final, Protocol

from matchyard.errors import InvalidInputError
from matchyard.results import Fixture, MatchResult
from matchyard.wire.bots import BotKind
from matchyard_arena.progress import Progress

SHELL: Final = ("/bin/sh", "-c")
NO_LIMIT_S: Final = 86_400
WEIGHTS_VARIABLE: Final = "MATCHYARD_WEIGHTS"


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
    language: str | None = None
    log: str = ""  # Of its build
    variables: tuple[tuple[str, str], ...] = ()
    files: tuple[tuple[str, bytes], ...] = ()  # Written over its own in each match's folder
    timed: bool = True  # False for a program that is being debugged
    keeps_input: bool = False  # Whether its input is kept even where that slows a match
    temperature: float | None = None  # Of a network's choices; None for the game's default
    owner: int | None = None  # Only one owner's checkpoints share a process.
    network: bool = False  # A Python policy that is a torch network, which is given the game's features
    features: int | None = None  # The version of those that an ONNX policy takes; None for the first

    @property
    def environment(self) -> dict[str, str]:
        return dict(self.variables)

    @property
    def batched_weights_bytes(self) -> int:
        """The size of a policy's weights, which stay in memory while it plays."""
        return self.weights.stat().st_size if self.weights and self.kind.batched else 0

    def varied(
        self,
        *,
        arguments: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> "Bot":
        """The same build, started with more arguments, variables or files."""
        for name in files or {}:
            if not self.confined or Path(name).is_absolute() or ".." in Path(name).parts:
                raise InvalidInputError(f"{name!r} is not within a private folder of {self.name}.")
        command = (*self.command, *arguments)
        if self.command[:-1] == SHELL:
            command = (*SHELL, f"{self.command[-1].rstrip()} {shlex.join(arguments)}".rstrip())
        return replace(
            self,
            command=command,
            variables=(*self.variables, *(environment or {}).items()),
            files=(*self.files, *(files or {}).items()),
        )


class Referee(Protocol):
    def play(
        self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress | None = None
    ) -> list[MatchResult]:
        """Play the fixtures, and return their results in the same order.

        A bot's own failure is in its result. MachineError and RefereeError mean that nothing is scored.
        However this ends, no program that it started is left running.
        """
