"""The replays that `matchyard play` writes."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Setup
from matchyard.replays import Replay, decode_replay, official_replay
from matchyard.results import MatchResult
from matchyard_cli.terminal import remark

PAGE_SUFFIX: Final = ".html"


class ReplayFiles:
    """Writes one match to the path given, or several to numbered files beside it."""

    def __init__(
        self, path: Path, setup: Setup, games: int, words: Sequence[str], temperatures: Sequence[float]
    ) -> None:
        """`words` are the game as it was typed, and the flags that the command needs again."""
        game, self._setup, self._words, self._temperatures = setup.game, setup, words, temperatures
        suffixes = [PAGE_SUFFIX, *filter(None, [game.replay_suffix])]
        if path.suffix.lower() not in suffixes:
            raise InvalidInputError(
                f"The name of a replay of {game.title} must end in {' or '.join(suffixes)}."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._games, self._written = path, games, 0

    def write(self, results: Sequence[MatchResult], bots: Sequence[str]) -> None:
        from matchyard.viewer.page import record, write_page

        for result in results:
            self._written += 1
            path = (
                self._path if self._games == 1 else self._path.with_stem(f"{self._path.stem}-{self._written}")
            )
            replay, names = decode_replay(result.replay or ""), [bots[player] for player in result.players]
            if not isinstance(replay, Replay):
                raise InvalidInputError("An external referee's matches cannot be written as replays.")
            if path.suffix.lower() == PAGE_SUFFIX:
                write_page(
                    record(replay, names, self._command(replay, names, result.players), self._setup), path
                )
            else:
                path.write_bytes(official_replay(replay, names))
        if self._written == self._games:
            remark(f"Wrote {path}" + (f" and {self._games - 1} more" if self._games > 1 else ""))

    def _command(self, replay: Replay, names: Sequence[str], players: Sequence[int]) -> str:
        game, *flags = self._words
        flags += [f"--option={name}={value}" for name, value in replay.options.items() if value is not None]
        flags += [f"--temperature={self._temperatures[player]:g}" for player in players if self._temperatures]
        return shlex.join(["matchyard", "play", game, *names, f"--seed={replay.seed}", *flags])
