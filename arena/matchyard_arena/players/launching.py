"""Starts a prepared bot's process."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from matchyard_arena.bots import Bot
from matchyard_arena.sandbox.client import DEFAULT_LIMITS, Sandbox
from matchyard_arena.sandbox.messages import Limits
from matchyard_arena.sandbox.process import Process


@dataclass(frozen=True)
class Sandboxes:
    confined: Sandbox
    unconfined: Sandbox  # For the user's own commands

    @contextmanager
    def running(
        self, bot: Bot, limits: Limits = DEFAULT_LIMITS, shared_fds: Sequence[int] = ()
    ) -> Iterator[Process]:
        """On leaving, the process, its children and its folder are gone."""
        if not bot.confined:
            environment = {"TMPDIR": tempfile.gettempdir(), **os.environ, **bot.environment}
            with self.unconfined.start(bot.command, Path.cwd(), environment=environment) as process:
                yield process
            return
        with self.confined.scratch(bot.folder) as scratch:
            for name, content in bot.files:
                _replace_file(scratch, Path(name), content)
            with self.confined.start(
                bot.command,
                scratch,
                readable=bot.readable,
                environment=bot.environment,
                limits=limits,
                shared_fds=shared_fds,
            ) as process:
                yield process


def _replace_file(scratch: Path, name: Path, content: bytes) -> None:
    """Write a file without following the links that lead into the bot's shared build."""
    for folder in (scratch / parent for parent in reversed(name.parents)):
        if folder.is_symlink():
            children = list(folder.resolve().iterdir())
            folder.unlink()
            folder.mkdir()
            for child in children:
                (folder / child.name).symlink_to(child)
        folder.mkdir(exist_ok=True)
    (scratch / name).unlink(missing_ok=True)
    (scratch / name).write_bytes(content)
