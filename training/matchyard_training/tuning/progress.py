"""The file from which a stopped tuning resumes."""

import secrets
from pathlib import Path
from typing import Final

from pydantic import BaseModel, JsonValue, ValidationError

from matchyard.errors import ConflictError, InvalidInputError
from matchyard_bots.search.race import Race, Trial
from matchyard_bots.search.spaces import Values
from matchyard_bots.search.tallies import Tally

FAMILY: Final = "subject"  # Tuning searches one space.
GENERATIONS: Final = 40


class Progress(BaseModel):
    task: dict[str, JsonValue]  # All that must stay the same for earlier results to count
    race: Race
    matches: int = 0
    champion: int = 0  # The trial that the others play against
    over_champion: dict[int, Tally] = {}  # By trial
    confirmation: dict[str, tuple[Tally, Tally]] = {}  # By opponent: the winner's, and the start's

    def save(self, path: Path) -> None:
        partial = path.with_name(f".{path.name}.part")
        partial.write_text(self.model_dump_json(), encoding="utf-8")
        partial.replace(path)


def load_progress(path: Path, task: dict[str, JsonValue], start: Values, seed: int | None) -> Progress:
    """What `path` holds, or a fresh start if there is no such file."""
    if not path.exists():
        seed = secrets.randbits(53) if seed is None else seed
        return Progress(
            task=task, race=Race.starting_from([Trial(family=FAMILY, values=start)], seed, GENERATIONS)
        )
    try:
        progress = Progress.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InvalidInputError(
            f"{path} is not the state of a tuning. Name another file with --state."
        ) from error
    if changed := [name for name, value in progress.task.items() if task.get(name) != value]:
        raise ConflictError(
            f"{path} holds a tuning that differs in its {' and '.join(changed)}. "
            "Name another file with --state, or delete that one to start again."
        )
    progress.task = task  # What the file did not record is held fixed from now on.
    return progress
