"""The replays that `matchyard play` writes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError
from matchyard.replays import Replay, decode_replay, official_replay
from matchyard.results import MatchResult
from matchyard_arena.rulebooks import Rulebook
from matchyard_cli.terminal import remark

PAGE_SUFFIX: Final = ".html"


class ReplayFiles:
    """Writes one match to the path given, or several to numbered files beside it."""

    def __init__(
        self, path: Path, rulebook: Rulebook, games: int, command: Callable[[MatchResult], str]
    ) -> None:
        """`command` gives what plays a match again."""
        game = rulebook.setup and rulebook.setup.game
        suffixes = [PAGE_SUFFIX, *filter(None, [game.replay_suffix if game else ".json"])]
        if path.suffix.lower() not in suffixes:
            title = game.title if game else "a referee's match"
            raise InvalidInputError(f"The name of a replay of {title} must end in {' or '.join(suffixes)}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._rulebook, self._games, self._command = path, rulebook, games, command
        self._written = 0

    def write(self, results: Sequence[MatchResult], bots: Sequence[str]) -> None:
        for result in results:
            self._written += 1
            path = (
                self._path if self._games == 1 else self._path.with_stem(f"{self._path.stem}-{self._written}")
            )
            path.write_bytes(self._content(result, [bots[player] for player in result.players]))
        if self._written == self._games:
            remark(f"Wrote {path}" + (f" and {self._games - 1} more" if self._games > 1 else ""))

    def _content(self, result: MatchResult, names: Sequence[str]) -> bytes:
        from matchyard.viewer.page import page_text, record
        from matchyard.viewer.referees import record_external

        replay, as_page = decode_replay(result.replay or ""), self._path.suffix.lower() == PAGE_SUFFIX
        if isinstance(replay, Replay):
            if not as_page:
                return official_replay(replay, names)
            recording = record(replay, names, setup=self._rulebook.setup)
        elif replay.file_text is None:
            raise InvalidInputError("This referee has left no replay of the match.")
        elif not as_page:
            return replay.file_text.encode()
        else:
            recording = replace(
                record_external(replay, names, result.faults, result.seed), board={"srcdoc": self._board}
            )
        return page_text(replace(recording, command=self._command(result))).encode()

    @cached_property
    def _board(self) -> str:
        from matchyard.viewer.referees import board_page

        assert self._rulebook.referee_folder
        return board_page(self._rulebook.referee_folder)
