"""A game that an external referee plays: its files, its bots, and the way to its referee."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from matchyard.errors import InvalidInputError, RefereeError, UnplayableBotError
from matchyard.formats.bundles import Bundle
from matchyard.formats.peer_configs import require_each_bot_its_own
from matchyard.wire.bots import Artifact, BotSpec
from matchyard.wire.referees import RefereeCommand, RefereeStyle
from matchyard_arena.archives import extract
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.external.commands import CommandReferee
from matchyard_arena.external.kaggle import KaggleReferee
from matchyard_arena.external.kaggle_rules import prepare_agent
from matchyard_arena.external.peer_builds import build_as_the_peer_does
from matchyard_arena.external.referee import ExternalReferee
from matchyard_arena.external.sdk import SdkReferee
from matchyard_arena.preparation import Fetch, prepare_upload

REFEREES: dict[RefereeStyle, type[ExternalReferee]] = {
    RefereeStyle.SDK: SdkReferee,
    RefereeStyle.KAGGLE: KaggleReferee,
}
ONLY_PROGRAMS = "Only programs can play under an external referee, which starts them by a command."


@dataclass(frozen=True)
class ExternalGame:
    """Plain data, so that it can be sent to another process."""

    spec: RefereeCommand
    folder: Path  # The referee's files, in the arena's cache

    @classmethod
    def from_archive(cls, arena: Arena, spec: RefereeCommand, archive: bytes) -> Self:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(archive)
            sha256 = Bundle("", archive).artifact.sha256
            return cls(spec, referee_folder(arena, sha256, lambda _: Path(file.name)))

    def prepare(self, arena: Arena, spec: BotSpec, fetch: Fetch, name: str = "") -> Bot:
        """Build a bot as the referee's own settings say, or else as for any other game."""
        if self.spec.style is RefereeStyle.KAGGLE:
            return prepare_agent(arena, self.spec, spec, fetch, name)
        if spec.upload is None:
            raise InvalidInputError(ONLY_PROGRAMS)
        name = name or spec.upload.filename
        try:
            require_each_bot_its_own(self.spec)  # A league may be older than this check.
        except InvalidInputError as error:
            raise RefereeError(str(error)) from error
        if self.spec.bot_build and not spec.runtime:
            return build_as_the_peer_does(arena, self.spec, self.folder, name, spec.upload, fetch)
        bot = prepare_upload(name, spec.upload, spec.runtime, fetch, arena.cache, arena.sandbox, spec.python)
        if bot.kind.batched:
            raise UnplayableBotError(ONLY_PROGRAMS)
        return bot

    def referee(self, arena: Arena) -> ExternalReferee:
        """Keep it for as long as there are matches to play: an SDK game's JVM stays warm in it."""
        return REFEREES.get(self.spec.style, CommandReferee)(arena, self.spec, self.folder)


def referee_folder(arena: Arena, files_sha256: str, fetch: Fetch) -> Path:
    """A referee's archive, unpacked in the arena's cache."""

    def unpack(entry: Path) -> None:
        try:
            extract(fetch(Artifact(sha256=files_sha256, filename="referee.tar.gz")), entry / "files")
        except UnplayableBotError as error:
            raise RefereeError(f"The referee's files cannot be used. {error}") from error
        for path in entry.rglob("*"):
            if not path.is_symlink():
                path.chmod(0o755)

    return arena.cache.entry(f"referee {files_sha256}", unpack) / "files"
