"""Plays on this machine under a league's rules, with its entrants."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from matchyard.client import Client
from matchyard.errors import InvalidInputError, NotFoundError
from matchyard.wire.bots import Artifact
from matchyard.wire.entrants import EntrantView
from matchyard_arena.archives import plain_name
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.debugging import is_debugged
from matchyard_arena.resolving import COMMAND_PREFIX, WEIGHTS_PREFIX
from matchyard_arena.rulebooks import Rulebook, Rulebooks
from matchyard_bots.registry import PREFIX as BUILTIN_PREFIX

PREFIXES: Final = (BUILTIN_PREFIX, COMMAND_PREFIX, WEIGHTS_PREFIX)


@dataclass(frozen=True)
class LocalLeague:
    client: Client
    name: str
    rulebook: Rulebook
    seats: int
    folder: Path  # For downloads
    fetched: dict[str, EntrantView] = field(default_factory=dict)  # By the path of each download

    def locate(self, texts: Sequence[str]) -> list[str]:
        """The bots as `play` takes them. What names nothing on this machine is an entrant, and is fetched."""
        if len(texts) != self.seats:
            raise InvalidInputError(f"A match of {self.name} has {self.seats} bots, not {len(texts)}.")
        return list(map(self._locate, texts))

    def as_entered(self, text: str, bot: Bot, has_runtime: bool) -> Bot:
        """An entrant plays at its own temperature, and never as another kind of bot than in its league."""
        if (entrant := self.fetched.get(text)) is None:
            return bot
        if entrant.kind not in (None, bot.kind) and not has_runtime:
            raise InvalidInputError(
                f"A runtime plays {entrant.name} in its league. Give that with --runtime."
            )
        return replace(bot, temperature=entrant.temperature)

    def _locate(self, text: str) -> str:
        if text.startswith(PREFIXES) or is_debugged(text):
            return text
        if Path(text).exists():
            self._require_no_entrant(text)
            return text
        try:
            return self.fetch(text)
        except NotFoundError as error:
            raise NotFoundError(f"{error} Nor is there a file of that name.") from error

    def _require_no_entrant(self, path: str) -> None:
        """An entrant is named after its folder, which may have been edited since."""
        if os.sep not in path and not path.startswith("."):
            with suppress(NotFoundError):
                version = self.client.entrant(self.name, path).version
                raise InvalidInputError(
                    f"{path} is both an entrant and a path here. Say {path}:v{version} or ./{path}."
                )

    def fetch(self, name: str) -> str:
        entrant = self.client.entrant(self.name, name)
        if entrant.builtin:
            return entrant.builtin
        if not entrant.filename:
            raise InvalidInputError(f"{name} was imported with its results alone, so it cannot play.")
        target = self.folder / str(entrant.id) / plain_name(entrant.filename)
        self.fetched[str(target)] = entrant
        self.client.download_entrant(entrant.id, target)
        return str(target)


@contextmanager
def local_league(arena: Arena, name: str) -> Iterator[LocalLeague]:
    with Client() as client, TemporaryDirectory() as folder:
        rules = client.league_rules(name)

        def fetch(artifact: Artifact) -> Path:
            return client.download_artifact(artifact.sha256, Path(folder, artifact.sha256))

        with closing(Rulebooks(arena, fetch).open(rules)) as rulebook:
            yield LocalLeague(client, name, rulebook, rules.seats or 2, Path(folder))
