"""A run's files: checkpoints/, pool/ (past selves and downloads), logs/ and state.pt."""

import fcntl
import io
import pickle
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from matchyard.errors import ConflictError, InvalidInputError
from matchyard.games.interface import Setup
from matchyard.networks.graph import Layer, read_model
from matchyard.networks.initial import network_of
from matchyard_training.ppo.network import Policy


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.pool, self.logs, self.state = self.path / "pool", self.path / "logs", self.path / "state.pt"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / ".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise ConflictError(f"Another trainer is running in {self.path}.") from error
            yield

    def checkpoint(self, step: int) -> Path:
        return self.path / "checkpoints" / f"step_{step}.onnx"

    def steps(self) -> list[int]:
        numbers = (path.stem.removeprefix("step_") for path in self.path.glob("checkpoints/step_*.onnx"))
        return sorted(int(number) for number in numbers if number.isdecimal())

    def save_state(self, state: dict[str, Any]) -> None:
        content = io.BytesIO()
        torch.save(state, content)
        _write_whole(self.state, content.getvalue())

    def load_state(self) -> dict[str, Any]:
        try:
            state: dict[str, Any] = torch.load(self.state, "cpu", weights_only=True)
        except FileNotFoundError as error:
            raise InvalidInputError(f"There is no run to resume in {self.path}.") from error
        except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
            raise InvalidInputError(
                f"{self.state} is damaged. Start a new run with --from a checkpoint."
            ) from error
        return state

    def prune_pool(self, kept: Collection[str]) -> None:
        for path in self.pool.glob("step_*.onnx"):
            if self.name_of(path) not in kept:
                path.unlink()

    def name_of(self, path: Path) -> str:
        """Opponents' files go by their path within the run, so that its folder can be moved."""
        return str(path.relative_to(self.path))


def export(policy: Policy, path: Path) -> Path:
    _write_whole(path, policy.model().SerializeToString())
    return path


def read_layers(setup: Setup, checkpoint: Path) -> tuple[Setup, dict[str, Layer]]:
    """The setup with the checkpoint's version of the features, and its weights."""
    model = read_model(checkpoint)
    for game in setup.game.editions():
        if layers := network_of(game).layers_in(model):
            return replace(setup, game=game), layers
    raise InvalidInputError(
        f"{checkpoint} is not the network of `matchyard train` or `policy init` for {setup.game.name}."
    )


def _write_whole(path: Path, content: bytes) -> None:
    """Whoever watches the folder, or resumes after a kill, never finds half a file."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content)
    draft.replace(path)
