"""What `matchyard play` prints and writes."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Game
from matchyard.replays import Replay, decode_replay, official_replay
from matchyard.results import MatchResult
from matchyard_arena.series import Tally
from matchyard_cli.terminal import remark, say, say_table

MAX_LISTED_MATCHES: Final = 20
SHOWN_STDERR_LINES: Final = 12
PAGE_SUFFIX: Final = ".html"


class PlayReport:
    def __init__(self, names: Sequence[str], games: int, *, as_json: bool) -> None:
        self._names, self._games, self._as_json = names, games, as_json
        self._tallies = [Tally() for _ in names]
        self._scored = True

    def add(self, results: Sequence[MatchResult]) -> None:
        if self._as_json:
            print("\n".join(json.dumps(self._record(result)) for result in results), flush=True)
        for result in results:
            if not self._as_json and self._games <= MAX_LISTED_MATCHES:
                say(self._line(result))
            self._scored &= result.scores is not None
            for seat, player in enumerate(result.players):
                if result.faults[seat] and not self._tallies[player].faults:
                    _explain_fault(self._names[player], result, seat)
                self._tallies[player].add(result, seat)

    def finish(self) -> None:
        if self._as_json or self._games == 1:
            return
        rows = [
            [
                name,
                *map(str, (tally.wins, tally.draws, tally.games - tally.wins - tally.draws)),
                f"{tally.wins / tally.games:.1%}",
                f"{tally.rank_sum / tally.games:.2f}",
                f"{tally.score_sum / tally.games:.1f}" if self._scored else "",
                str(tally.faults),
            ]
            for name, tally in zip(self._names, self._tallies, strict=True)
        ]
        say_table(["Bot", "Wins", "Draws", "Losses", "Won", "Mean rank", "Mean score", "Faults"], rows)

    def _record(self, result: MatchResult) -> dict[str, object]:
        return {
            "seed": result.seed,
            "players": [self._names[player] for player in result.players],
            "scores": result.scores,
            "ranks": result.ranks,
            "turns": result.turns,
            "faults": result.faults,
            "facts": result.facts,
            "seat_facts": result.seat_facts,
        }

    def _line(self, result: MatchResult) -> str:
        seats = []
        for seat, player in enumerate(result.players):
            score = f" {result.scores[seat]:.12g}" if result.scores else ""
            fault = f", {reason.partition(':')[0]}" if (reason := result.faults[seat]) else ""
            seats.append(f"{self._names[player]}{score} (rank {result.ranks[seat]}{fault})")
        turns = "" if result.turns is None else f", {result.turns} turn{'s' * (result.turns != 1)}"
        return f"Seed {result.seed}{turns}: {', '.join(seats)}"


def _explain_fault(name: str, result: MatchResult, seat: int) -> None:
    remark(f"{name} failed on seed {result.seed}, in seat {seat}: {result.faults[seat]}")
    if result.replay:
        replay = decode_replay(result.replay)
        stderr = replay.seats[seat].stderr if isinstance(replay, Replay) else replay.stderr[seat : seat + 1]
        for line in "".join(stderr).splitlines()[-SHOWN_STDERR_LINES:]:
            remark(f"  | {line[:300]}")


class ReplayFiles:
    """Writes one match to the path given, or several to numbered files beside it."""

    def __init__(self, path: Path, game: Game[Any], games: int) -> None:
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
                write_page(record(replay, names, _command(replay, names)), path)
            else:
                path.write_bytes(official_replay(replay, names))
        if self._written == self._games:
            remark(f"Wrote {path}" + (f" and {self._games - 1} more" if self._games > 1 else ""))


def _command(replay: Replay, names: Sequence[str]) -> str:
    options = [f"--option={name}={value}" for name, value in replay.options.items() if value is not None]
    return shlex.join(["matchyard", "play", replay.game, *names, f"--seed={replay.seed}", *options])
