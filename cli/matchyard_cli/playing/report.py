"""What `matchyard play` prints."""

import json
from collections.abc import Callable, Sequence
from typing import Final

from matchyard.excerpts import crash_excerpt
from matchyard.replays import Replay, decode_replay
from matchyard.results import MatchResult
from matchyard_arena.series import Tally
from matchyard_cli.terminal import remark, say, say_table

MAX_LISTED_MATCHES: Final = 20


class PlayReport:
    def __init__(
        self, names: Sequence[str], games: int, command: Callable[[MatchResult], str], *, as_json: bool
    ) -> None:
        self._names, self._games, self._as_json = names, games, as_json
        self._command = command  # What plays a match again
        self._tallies = [Tally() for _ in names]
        self._scored, self._starved = True, 0

    def add(self, results: Sequence[MatchResult]) -> None:
        if self._as_json:
            print("\n".join(json.dumps(self._record(result)) for result in results), flush=True)
        for result in results:
            if not self._as_json and self._games <= MAX_LISTED_MATCHES:
                say(self._line(result))
            self._scored &= result.scores is not None
            self._starved += result.facts.get("starved") == 1
            for seat, player in enumerate(result.players):
                if result.faults[seat] and not self._tallies[player].faults:
                    _explain_fault(self._names[player], result, seat)
                    remark(f"  To play it again: {self._command(result)}")
                self._tallies[player].add(result, seat)

    def finish(self) -> None:
        if self._starved:
            remark(
                f"This machine was too busy in {self._starved} of {self._games} matches: a bot that uses its "
                "time waited for a core for over a quarter of it, and so played weaker. "
                "Stop other work, or lower --jobs."
            )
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
    remark(f"{name} failed on seed {result.seed}, in seat {seat + 1}: {result.faults[seat]}")
    if result.replay:
        replay = decode_replay(result.replay)
        stderr = replay.seats[seat].stderr if isinstance(replay, Replay) else replay.stderr[seat : seat + 1]
        for line in crash_excerpt("".join(stderr)):
            remark(f"  | {line[:300]}")
