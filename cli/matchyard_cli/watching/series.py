"""Reads a folder as one series of checkpoints, and asks where it holds none or several."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from itertools import islice, takewhile
from pathlib import Path
from typing import Final, TypeAlias

from matchyard.errors import InvalidInputError
from matchyard.formats.bundles import NOTE_SUFFIXES, is_model, only_model
from matchyard.formats.companions import is_normaliser
from matchyard.runs.outbox import files_of
from matchyard_cli.watching.names import COPY_MARK, NUMBER, STEP, Name, choices_across, read_name, step_by

# What writers call a file or folder before they rename it, and what trainers log to
NEVER: Final = re.compile(
    r"(^|/)(\.|tmp|temp[-_.][^\d])|[-_.](tmp([^a-z]|$)|temp(\.[a-z]+)?$)|~$"
    r"|\.(part|partial|incomplete|crdownload|swp|lock|log|onnx[._]data)$|\.tfevents\.",
    re.IGNORECASE,
)
TRAINER_STATE: Final = re.compile(
    r"(?<![a-z])(buffer|optim|optimi[sz]er|rng|scheduler)(?![a-z])", re.IGNORECASE
)
COPY: Final = re.compile(r"(?<![a-z])(best|last|latest)(?![a-z])", re.IGNORECASE)
MOST_SHOWN: Final = 6
MOST_FOLDERS_SEARCHED: Final = 200

Members: TypeAlias = list[tuple[Path, Name]]


class Standing(Enum):
    """Only series of the first of these that a folder has can be its checkpoints."""

    CLEAR = "another series"
    COPIES = "a copy of a checkpoint"
    WEAK = "its number may be part of a word"
    NOTES = "notes"
    STATE = "the trainer's own state"
    NO_RUNTIME = "it needs a --runtime"
    NO_STEP = "no step in its name"


@dataclass(frozen=True)
class Entry:
    """A checkpoint on disk: a file, a folder, or several files."""

    step: int
    paths: tuple[Path, ...]


@dataclass(frozen=True)
class Reading:
    pattern: str | None
    entries: list[Entry]
    passed: dict[str, str]  # By pattern: what it is called, and why it is passed over
    is_notes: bool = False  # Weights may yet follow.


class Folder:
    def __init__(self, path: Path, glob: str | None = None, has_runtime: bool = False) -> None:
        if not path.is_dir():
            raise InvalidInputError(f"There is no folder at {path}.")
        if glob is not None and (Path(glob).is_absolute() or not Path(glob).name or ".." in Path(glob).parts):
            raise InvalidInputError(f"The pattern must name files within the folder, not {glob!r}.")
        self.path, self._glob, self._has_runtime = path, Path(glob).as_posix() if glob else "", has_runtime
        self.settled_on: str | None = None  # The pattern of the checkpoints that have been taken

    def read(self) -> Reading:
        """Raises if it cannot tell which files are the checkpoints, or which number is the step."""
        groups = self._groups()
        standings = {pattern: self._standing(pattern, members) for pattern, members in groups.items()}
        allowed = [Standing.CLEAR, Standing.COPIES, Standing.WEAK]
        if self._glob:
            allowed += [Standing.NOTES, Standing.STATE]
        elif self._has_runtime and all(pattern.lower().endswith(NOTE_SUFFIXES) for pattern in groups):
            allowed += [Standing.NOTES]
        best = next((one for one in allowed if one in standings.values()), None)
        rivals = {pattern: members for pattern, members in groups.items() if standings[pattern] is best}
        if self.settled_on:
            taken = {self.settled_on: groups.get(self.settled_on, [])}
            # One name cannot show what varies in a series, and copies were taken only for want of others.
            in_doubt = len(taken[self.settled_on]) == 1 or COPY.search(self.settled_on)
            rivals = rivals if in_doubt and self.settled_on in rivals else taken
        unsure = any(all(name.choices for _, name in members) for members in rivals.values())
        if len(rivals) > 1 or (unsure and not self.settled_on):
            raise InvalidInputError(self._question(rivals))
        passed = {
            pattern: f"{self._shown(pattern, members)} ({standings[pattern].value})"
            for pattern, members in groups.items()
            if pattern not in rivals
        }
        pattern, members = next(iter(rivals.items()), (None, []))
        return Reading(pattern, self._entries(members), passed, best is Standing.NOTES and not self._glob)

    def advice(self) -> str | None:
        """For a folder in which no series was found. None if it has no files at all."""
        if not any(path.is_file() for path in self.path.rglob("*")):
            return None
        matching = f" that matches {self._glob}" if self._glob else ""
        problem = f"{self.path} has no series of checkpoints{matching}."
        unfiltered = Folder(self.path, has_runtime=self._has_runtime)
        groups = unfiltered._groups()
        standings = {unfiltered._standing(pattern, members): pattern for pattern, members in groups.items()}
        if pattern := standings.get(Standing.CLEAR):
            return f"{problem} It has {pattern}."
        if pattern := standings.get(Standing.NO_RUNTIME):
            return f"{problem} To take {pattern}, name the --runtime that plays it."
        if inner := list(islice(filter(_has_series, self._subfolders()), MOST_SHOWN)):
            return f"{problem} Watch a folder within it that has one: {', '.join(map(str, inner))}"
        choices = [one for pattern, members in groups.items() for one in _choices(pattern, members)]
        if choices := unfiltered._choices_across(groups) or choices:
            return f"{problem} If one of these is it, say so:{_options(choices)}"
        return (
            f"{problem} Put the step in each one's name, or use `matchyard submit FILE --run RUN --step N`."
        )

    def _groups(self) -> dict[str, Members]:
        groups = defaultdict(list)
        try:
            paths = sorted(self.path.glob(re.sub(r"\*?\{step\}\*?", "*", self._glob or "*")))
        except ValueError as error:
            raise InvalidInputError(f"{self._glob!r} is not a pattern: {error}.") from error
        for path in paths:
            relative, is_folder = path.relative_to(self.path).as_posix(), path.is_dir()
            with suppress(FileNotFoundError):
                if NEVER.search(relative) or not (is_folder or path.is_file()) or is_normaliser(path):
                    continue
                if STEP not in self._glob:
                    name = read_name(relative, is_folder)
                    groups[name.pattern].append((path, name))
                elif (step := step_by(self._glob, relative)) is not None:
                    groups[self._glob].append((path, Name(self._glob, step)))
        return groups

    def _standing(self, pattern: str, members: Members) -> Standing:
        path, name = members[0]
        if STEP in self._glob or pattern == self.settled_on:
            return Standing.CLEAR
        if (name.weak and (name.step is None or len(members) == 1)) or _holds_other_steps(path, name):
            return Standing.NO_STEP
        if TRAINER_STATE.search(pattern):
            return Standing.STATE
        if pattern.lower().endswith(NOTE_SUFFIXES):
            return Standing.NOTES
        if not (self._has_runtime or self._glob or any(_plays_alone(path) for path, _ in members)):
            return Standing.NO_RUNTIME
        return Standing.WEAK if name.weak else Standing.COPIES if COPY.search(pattern) else Standing.CLEAR

    def _entries(self, members: Members) -> list[Entry]:
        """A step's files go together if one pattern takes them, and they differ in more than numbers."""
        by_step = defaultdict(list)
        for path, name in members:
            by_step[name.step or 0].append(path)
        entries = []
        for step, paths in sorted(by_step.items()):
            kinds = {NUMBER.sub("", COPY_MARK.sub("", path.name)) for path in paths}
            beside = len({path.parent for path in paths}) == 1 and not any(map(Path.is_dir, paths[1:]))
            together = self._has_runtime and len(kinds) == len(paths) and beside
            entries += [Entry(step, tuple(paths))] if together else [Entry(step, (path,)) for path in paths]
        return entries

    def _question(self, rivals: dict[str, Members]) -> str:
        choices = [one for pattern, members in rivals.items() for one in _choices(pattern, members)]
        across = self._choices_across(rivals)
        if len(rivals) == 1 or across:
            example = next(iter(rivals.values()))[0][0].relative_to(self.path)
            return f"Which number in {example} is the step? Say so with one of:{_options(across or choices)}"
        question = f"Which of the {len(rivals)} series in {self.path} are the checkpoints?"
        question += f" Say so with one of:{_options(choices)}"
        if all(STEP in pattern for pattern in rivals):
            before, after = zip(*(pattern.split(STEP) for pattern in rivals), strict=True)
            question += f"\nOr take them all:{_options([_covering(before) + STEP + _covering(after)])}"
            question += "\nA step's files are then one checkpoint, as a folder." * self._has_runtime
        return question

    def _choices_across(self, groups: dict[str, Members]) -> list[str]:
        """Where each name was read as a series of its own, a number that stayed in the pattern varies."""
        members = [member for one in groups.values() for member in one]
        steps = [name.step for _, name in members if name.counted]
        if len(members) > len(groups) or len(set(steps)) < len(steps):  # A step twice means two runs.
            return []
        paths = (path.relative_to(self.path).as_posix() for path, _ in members)
        return choices_across([path for path in paths if NUMBER.search(path)])

    def _shown(self, pattern: str, members: Members) -> str:
        first = members[0][0]
        return (pattern if members[1:] else first.relative_to(self.path).as_posix()) + "/" * first.is_dir()

    def _subfolders(self) -> list[Path]:
        found = [self.path]
        for folder in found:
            inner = (one for one in folder.glob("*") if one.is_dir() and not NEVER.search(one.name))
            found += sorted(inner)[: MOST_FOLDERS_SEARCHED - len(found)]
        return found[1:]


def _plays_alone(path: Path) -> bool:
    try:
        return bool(only_model(files_of([path]))) if path.is_dir() else is_model(path)
    except FileNotFoundError:
        return False


def _has_series(folder: Path) -> bool:
    try:
        reading = Folder(folder, has_runtime=True).read()
    except InvalidInputError:
        return True
    return bool(reading.entries) and not reading.is_notes


def _holds_other_steps(folder: Path, name: Name) -> bool:
    """Then it is a run, whose number is a seed or a trial."""
    inner = (read_name(path.name, path.is_dir()) for path in folder.glob("*"))
    return not name.counted and any(one.counted and one.step != name.step for one in inner)


def _choices(pattern: str, members: Members) -> tuple[str, ...]:
    return members[0][1].choices or ((pattern,) if STEP in pattern else ())


def _covering(texts: Sequence[str]) -> str:
    """A pattern for all of them, from the words that they start and end with."""
    if len(set(texts)) == 1:
        return texts[0]
    words = [re.findall(r"[^\W_]+|.", text) for text in texts]
    start = _shared_start(words)
    end = _shared_start([one[len(start) :][::-1] for one in words])[::-1]
    return re.sub(r"\*+", "*", "".join([*start, "*", *end]))


def _shared_start(lists: list[list[str]]) -> list[str]:
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))]


def _options(patterns: Sequence[str]) -> str:
    return "".join(
        f"\n  --glob {shlex.quote(pattern)}" for pattern in list(dict.fromkeys(patterns))[:MOST_SHOWN]
    )
