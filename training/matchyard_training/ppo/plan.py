"""What a training run is asked to do, and how it says what it is doing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path

from matchyard.errors import MachineError
from matchyard.extras import install_command
from matchyard.games.interface import Setup


class OnFinding(StrEnum):
    WARN = "warn"
    STOP = "stop"
    ROLLBACK = "rollback"  # To the checkpoint that the league would pick


@dataclass(frozen=True)
class Progress:
    steps: int
    steps_per_s: float
    wall_s: float  # Since this process began to train
    cpu_s: float
    scores: Mapping[str, float]  # Of late, against each opponent, with sampled moves


@dataclass(frozen=True)
class Plan:
    setup: Setup
    folder: Path
    run: str
    settings: Mapping[str, object] = field(default_factory=dict)  # Hyperparameters other than the defaults
    resume: bool = False
    initial: Path | None = None  # A checkpoint whose weights it starts from
    features: int | None = None  # Their version. By default, that of `initial`, or else the newest
    # It ends at the first of these. Minutes count from this start, and steps from the run's first.
    minutes: float | None = None
    cpu_minutes: float | None = None
    steps: int | None = None
    export_every_s: float = 60
    league: str | None = None
    own_past_only: bool = False  # Use up none of the league's outsiders, and no built-in
    opponents: Sequence[str] = ()  # If any, these alone are played
    on_finding: OnFinding = OnFinding.WARN
    device: str = "auto"
    threads: int | None = None
    trust_bots: bool = False
    on_progress: Callable[[Progress], object] = lambda progress: None
    on_export: Callable[[Path, Progress], object] = lambda path, progress: None
    on_note: Callable[[str], object] = lambda note: None


def require_packages(*names: str) -> None:
    if missing := [name for name in names if find_spec(name) is None]:
        raise MachineError(f"Training needs {' and '.join(missing)}. Run: {install_command('train')}")
