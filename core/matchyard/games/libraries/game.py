"""A library's game behind the interface of all games."""

import copy
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Final

import numpy as np
from pydantic import ConfigDict, Field

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.extras import install_command
from matchyard.games.choices import (
    ACTION,
    SEAT,
    ChoiceFeatures,
    SeatedFeatures,
    choice_contract,
    seated_contract,
)
from matchyard.games.interface import Dialogue, Features, Game, Matches, Setup
from matchyard.games.libraries.environment import LIBRARIES, Source
from matchyard.games.libraries.episodes import Episodes, LocalEpisodes, guarded
from matchyard.games.libraries.matches import LibraryDialogue, LibraryMatches
from matchyard.games.libraries.survey import COOPERATIVE, Survey, survey
from matchyard.validation import Settings, validate

OWN_PREFIX: Final = "match."  # No parameter of a library has a dot in its name.
BATCH_BYTES: Final = 4 << 20  # Of one seat's views
SMALLEST_BATCH: Final = 32
TREE_MOVES: Final = 10  # What a simulation costs beyond its rollout of half an episode
DRAWING_FACTOR: Final = 4  # For drawing the hidden state again and again
VERSION_BASE: Final = 1000


class MatchOptions(Settings):
    """Matchyard's own options. Those that are not given follow from the game."""

    hands: int | None = Field(None, ge=1, le=10_000)
    opening_moves: int | None = Field(None, ge=0, le=1000)
    temperature: float | None = Field(None, ge=0, le=100)
    hidden: bool | None = None
    competitive: bool | None = None


class LibraryOptions(Settings):
    """The library's parameters, and `MatchOptions` under their prefix."""

    model_config = ConfigDict(extra="allow")


class LibraryGame(Game[LibraryOptions]):
    """Most traits depend on the options, so only the copy in a `Setup` has them."""

    options_model = LibraryOptions
    seeds = range(2**63)
    first_reply_ms = 10_000
    reply_ms = 1000
    action_dtype = np.dtype([(ACTION, np.int32)])
    behaviour_names = ("action_spread",)
    default_seats = 2
    viewer = Path(__file__).with_name("viewer.js")
    survey: Survey

    def __init__(self, name: str) -> None:
        library, _, target = name.partition(":")
        library = library.lower()
        self.name, self.rules_version = f"{library}:{target}", rules_version_of(library)
        self.is_file = target.endswith(".py")
        self.is_users_code = self.is_file or (
            LIBRARIES[library].imports and not target.startswith(f"{library}.")
        )
        short_name = Path(target).stem if self.is_file else target.rpartition(".")[2]
        self.title = f"{short_name} ({LIBRARIES[library].title})"
        self.source = Source(library, str(Path(target).expanduser().absolute()) if self.is_file else target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LibraryGame) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.name)

    def setup(self, options: Mapping[str, object] | None = None, seats: int | None = None) -> Setup:
        """This runs the library's code, in this process. `Arena.setup` runs it in a sandbox."""
        given = dict(options or {})
        own = {
            key.removeprefix(OWN_PREFIX): given.pop(key) for key in list(given) if key.startswith(OWN_PREFIX)
        }
        match = validate(MatchOptions, own, f"Options of {self.name} that start with {OWN_PREFIX!r}")
        try:
            source, found = self.examine(replace(self.source, parameters=given, seats=seats))
        except InvalidInputError as error:
            raise InvalidInputError(f"{self.name}: {error}") from error
        except RefereeError as error:
            raise RefereeError(f"{self.name}: {error}", error.log) from error
        if seats not in (None, found.layout.seats):
            raise InvalidInputError(
                f"{self.name} is for {found.layout.seats} bots with these options, not {seats}."
            )
        if not (found.competitive if match.competitive is None else match.competitive):
            raise InvalidInputError(
                f"{self.name} {COOPERATIVE} "
                f"If good play can set them apart, say --option {OWN_PREFIX}competitive=true."
            )
        game = copy.copy(self)
        game._settle(source, found, match)
        settled = match.model_dump(exclude_none=True) | {
            "hands": game.hands,
            "opening_moves": game.opening_moves,
            "temperature": game.default_temperature,
        }
        values = source.parameters | {OWN_PREFIX + key: value for key, value in settled.items()}
        return Setup(game, LibraryOptions.model_validate(values), found.layout.seats)

    def examine(self, source: Source) -> tuple[Source, Survey]:
        """The source with its parameters in the library's own types, and what its game is like."""
        with guarded():
            environment = source.open()
        return replace(source, parameters=environment.parameters, seats=None), survey(environment)

    def matches(self, options: LibraryOptions, seats: int, size: int) -> Matches:
        environment = self.source.open()
        environment.reseeds = self.survey.reseeds
        return self.matches_of(LocalEpisodes(environment, size))

    def matches_of(self, episodes: Episodes) -> Matches:
        return LibraryMatches(self, episodes, len(episodes.slots))

    def dialogue(self, options: LibraryOptions) -> Dialogue:
        return LibraryDialogue()

    def features(self, options: LibraryOptions, lanes: int) -> Features:
        if self.contract and SEAT in self.contract.inputs:
            return SeatedFeatures(self.action_dtype, self.default_seats)
        return ChoiceFeatures(self.action_dtype) if self.contract else super().features(options, lanes)

    def editions(self) -> tuple["LibraryGame", ...]:
        if not (self.contract and self.survey.seats_see_alike):
            return (self,)
        layout, plain, seated = self.survey.layout, copy.copy(self), copy.copy(self)
        plain.contract = choice_contract(layout.shape or (), layout.actions)
        seated.contract = seated_contract(layout.shape or (), layout.actions, layout.seats)
        return plain, seated

    def has_choices(self) -> bool:
        return True

    def search_moves(self) -> float | None:
        if "survey" not in vars(self):
            return 0.0 if self.source.can_search() else None
        found = self.survey
        simulation = (found.turns / 2 + TREE_MOVES) * (DRAWING_FACTOR if found.hidden else 1)
        return self.hands * found.turns / found.layout.seats * simulation if found.searchable else None

    def _identity(self) -> tuple[object, ...]:
        return (
            self.source,
            vars(self).get("survey"),
            self.hands,
            self.opening_moves,
            self.hidden,
            self.default_temperature,
            self.contract,
        )

    def _settle(self, source: Source, survey: Survey, match: MatchOptions) -> None:
        layout, self.source, self.survey = survey.layout, source, survey
        self.seat_counts, self.default_seats = (layout.seats,), layout.seats
        self.view_dtype = layout.view_dtype
        self.contract = None if layout.shape is None else choice_contract(layout.shape, layout.actions)
        self.batch_size = min(
            max(BATCH_BYTES // self.view_dtype.itemsize, SMALLEST_BATCH), survey.most_episodes
        )
        self.amounts, self.hands = survey.amounts, match.hands or survey.hands
        survey.give_traits(self, match.hidden, match.opening_moves)
        if match.temperature is not None:
            self.default_temperature = match.temperature


@cache
def rules_version_of(library: str) -> int:
    """The library's version as one number: 2.0.12 is 2000012."""
    if library not in LIBRARIES:
        raise InvalidInputError(f"There is no library named {library!r}. Known: {', '.join(LIBRARIES)}.")
    title, distribution = LIBRARIES[library].title, LIBRARIES[library].distribution
    try:
        parts = [*map(int, re.findall(r"\d+", version(distribution))), 0, 0]
    except PackageNotFoundError:
        raise InvalidInputError(f"{title} is not installed. Run: {install_command(library)}") from None
    return (parts[0] * VERSION_BASE + parts[1]) * VERSION_BASE + parts[2]
