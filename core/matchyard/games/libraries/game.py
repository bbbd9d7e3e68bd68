"""A library's game behind the interface of all games."""

import copy
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Final, TypeAlias

import numpy as np
from pydantic import ConfigDict, Field

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.games.choices import ACTION, ChoiceFeatures, choice_contract
from matchyard.games.interface import Dialogue, Features, Game, Matches, Setup
from matchyard.games.libraries.environment import LIBRARIES, Source
from matchyard.games.libraries.episodes import Episodes, LocalEpisodes
from matchyard.games.libraries.matches import LibraryDialogue, LibraryMatches
from matchyard.games.libraries.survey import Survey, examine
from matchyard.validation import Settings, validate

OWN_PREFIX: Final = "match."  # No parameter of a library has a dot in its name.
BATCH_BYTES: Final = 2 << 20  # Of its views, so that they stay in the CPU's cache
BATCH_SIZES: Final = (16, 1024)
VERSION_BASE: Final = 1000

Examine: TypeAlias = Callable[[Source], tuple[Source, Survey]]


class MatchOptions(Settings):
    """Matchyard's own options. Those that are not given follow from the game."""

    hands: int | None = Field(None, ge=1, le=10_000)
    opening_moves: int | None = Field(None, ge=0, le=1000)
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

    def __init__(self, library: str, target: str) -> None:
        self.name, self.rules_version = f"{library}:{target}", rules_version_of(library)
        self.title = (
            f"{Path(target).name.removesuffix('.py').rpartition('.')[2]} ({LIBRARIES[library].title})"
        )
        self.source = Source(
            library, str(Path(target).expanduser().absolute()) if target.endswith(".py") else target
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LibraryGame) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.name)

    def setup(
        self,
        options: Mapping[str, object] | None = None,
        seats: int | None = None,
        examiner: Examine | None = None,
    ) -> Setup:
        """This opens the environment: in this process, unless `examiner` does so elsewhere."""
        given = dict(options or {})
        own = {
            key.removeprefix(OWN_PREFIX): given.pop(key) for key in list(given) if key.startswith(OWN_PREFIX)
        }
        match = validate(MatchOptions, own, f"Options of {self.name} that start with {OWN_PREFIX!r}")
        try:
            source, survey = (examiner or examine)(replace(self.source, parameters=given, seats=seats))
        except InvalidInputError as error:
            raise InvalidInputError(f"{self.name}: {error}") from error
        except RefereeError as error:
            raise RefereeError(f"{self.name}: {error}", error.log) from error
        if seats not in (None, survey.layout.seats):
            raise InvalidInputError(
                f"{self.name} is for {survey.layout.seats} bots with these options, not {seats}."
            )
        if not (survey.competitive if match.competitive is None else match.competitive):
            raise InvalidInputError(
                f"{self.name} is cooperative: all seats get the same return, so there is no winner to rate. "
                f"If good play can set them apart, say --option {OWN_PREFIX}competitive=true."
            )
        game = copy.copy(self)
        game._settle(source, survey, match)
        settled = match.model_dump(exclude_none=True) | {
            "hands": game.hands,
            "opening_moves": game.opening_moves,
        }
        values = source.parameters | {OWN_PREFIX + key: value for key, value in settled.items()}
        return Setup(game, LibraryOptions.model_validate(values), survey.layout.seats)

    def matches(self, options: LibraryOptions, seats: int, size: int) -> Matches:
        environment = self.source.open()
        environment.reseeds = self.survey.reseeds
        return self.matches_of(LocalEpisodes(environment, size))

    def matches_of(self, episodes: Episodes) -> Matches:
        return LibraryMatches(self, episodes, len(episodes.slots))

    def dialogue(self, options: LibraryOptions) -> Dialogue:
        return LibraryDialogue()

    def features(self, options: LibraryOptions, lanes: int) -> Features:
        return ChoiceFeatures(self.action_dtype) if self.contract else super().features(options, lanes)

    def _settle(self, source: Source, survey: Survey, match: MatchOptions) -> None:
        layout, self.source, self.survey = survey.layout, source, survey
        self.seat_counts, self.default_seats, self.view_dtype = (
            (layout.seats,),
            layout.seats,
            layout.view_dtype,
        )
        self.contract = None if layout.shape is None else choice_contract(layout.shape, layout.actions)
        self.batch_size = int(np.clip(BATCH_BYTES // self.view_dtype.itemsize, *BATCH_SIZES))
        self.hidden = survey.hidden if match.hidden is None else match.hidden
        self.simultaneous, self.amounts = survey.simultaneous, survey.amounts
        self.searchable = survey.searchable
        self.default_temperature = float(self.hidden or self.simultaneous)
        repeats = not (survey.chance or self.default_temperature)
        self.hands = match.hands or survey.hands
        self.opening_moves = (
            survey.varying_moves * repeats if match.opening_moves is None else match.opening_moves
        )


@cache
def rules_version_of(library: str) -> int:
    """The library's version as one number: 2.0.12 is 2000012."""
    if library not in LIBRARIES:
        raise InvalidInputError(f"There is no library named {library!r}. Known: {', '.join(LIBRARIES)}.")
    title, distribution, _ = LIBRARIES[library]
    try:
        parts = [*map(int, re.findall(r"\d+", version(distribution))), 0, 0]
    except PackageNotFoundError:
        raise InvalidInputError(
            f"{title} is not installed. Run: pip install 'matchyard[{library}]'"
        ) from None
    return (parts[0] * VERSION_BASE + parts[1]) * VERSION_BASE + parts[2]
