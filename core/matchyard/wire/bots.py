"""What a job carries for a bot: all that a worker needs to make it ready."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Temperature = Annotated[
    float, Field(ge=0, le=100, description="At 0 a network plays its best action, and at 1 it samples")
]


class BotKind(StrEnum):
    """How a bot runs. Preparing it tells: an archive may hold a program or a Python policy."""

    PROGRAM = "program"
    PROGRAM_WITH_WEIGHTS = "program_with_weights"
    ONNX_POLICY = "onnx_policy"
    PYTHON_POLICY = "python_policy"  # Alone, or as the runtime of some weights
    BUILTIN = "builtin"

    @property
    def batched(self) -> bool:
        """Whether it plays many matches at once."""
        return self not in (BotKind.PROGRAM, BotKind.PROGRAM_WITH_WEIGHTS)


class Artifact(BaseModel):
    """A stored file. Its name matters, because the suffix tells the language or the format."""

    model_config = ConfigDict(frozen=True)

    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    filename: str


class BotSpec(BaseModel):
    """A built-in, an upload, or an upload of weights with the runtime that plays them."""

    model_config = ConfigDict(frozen=True)

    builtin: str | None = None  # Such as "builtin:diver:depth=3"
    upload: Artifact | None = None
    runtime: Artifact | None = None
    python: str | None = None  # The runtime's own interpreter, as a path on the worker's machine
    temperature: Temperature | None = None  # Of a network's choices; None for the game's default
    owner: int | None = None  # In a job: only one owner's checkpoints share a process.

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.builtin is None) == (self.upload is None):
            raise ValueError("a bot is either a built-in or an upload")
        if self.runtime and not self.upload:
            raise ValueError("a runtime plays uploaded weights, not a built-in")
        return self
