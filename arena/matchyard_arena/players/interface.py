"""What the match loop asks of a player, and where a player notes what happened."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

from matchyard.games.interface import Game, Indices, Matches, Records, Tensors
from matchyard.replays import Transcript
from matchyard_arena.bots import Bot
from matchyard_arena.conversation import Failure
from matchyard_arena.tags import Tags

MAX_BATCH_WAIT_MS: Final = 10_000


@dataclass
class MatchRecord:
    """What is kept of a match for its replay."""

    seats: list[Transcript]
    tags: Tags
    starvation: float = 0.0  # The worst of its seats'


class Ledger:
    """The faults and records of the matches in one loop."""

    def __init__(self, matches: Matches) -> None:
        self.seats: int = matches.faults.shape[1]
        self.records: dict[int, MatchRecord] = {}  # By slot
        self.failures: dict[int, Failure] = {}  # By lane: the first that its player noted
        self.reasons: dict[int, str] = {}  # By lane, once the step is over: illegal actions too
        self.doubtful: set[int] = set()  # Slots that a whole batch's failure has touched
        self.on_logits: Callable[[Tensors, Tensors], None] | None = None  # Shown ONNX outputs and their masks
        self.matches = matches

    def open(self, slot: int) -> MatchRecord:
        if slot not in self.records:
            self.records[slot] = MatchRecord([Transcript() for _ in range(self.seats)], Tags(self.seats))
        return self.records[slot]

    def clear(self, slots: Indices) -> None:
        if self.records or self.reasons or self.failures:
            noted = {*self.records, *(lane // self.seats for lane in (*self.reasons, *self.failures))}
            for slot in noted.intersection(slots.tolist()):
                self.records.pop(slot, None)
                self.doubtful.discard(slot)
                for lane in range(slot * self.seats, (slot + 1) * self.seats):
                    self.reasons.pop(lane, None)
                    self.failures.pop(lane, None)

    def fail(self, lanes: Sequence[int], views: Records, failure: Failure) -> None:
        """Note a failure of the lanes that were asked together."""
        for lane in lanes:
            slot, seat = divmod(lane, self.seats)
            self.matches.faults[slot, seat] = failure.fault
            self.failures.setdefault(lane, failure)
            if len(lanes) > 1:
                self.doubtful.add(slot)


class Player(ABC):
    """Plays the lanes of one loop that it is given. It may stand for several bots."""

    def begin(self, lanes: Indices, bots: Sequence[Bot], seeds: Indices) -> None:  # noqa: B027
        """A new match starts in each lane, to be played by that lane's bot."""

    def arrange(self, lanes: Indices) -> Indices:
        """The order in which it wants to be asked."""
        return lanes

    @abstractmethod
    def act(self, views: Records, lanes: Indices) -> Records:
        """One action for each view. A failure goes in the ledger."""

    def end(self, lanes: Indices) -> None:  # noqa: B027
        """These lanes' matches are over."""

    def close(self) -> None:  # noqa: B027
        """The loop is over."""


def batch_limit_s(game: Game[Any], views: Records) -> float:
    """A batch has the time of all its replies, up to a bound on what a hang may cost."""
    longest_ms = max(game.first_reply_ms, game.reply_ms) if not views["turn"].all() else game.reply_ms
    return (longest_ms + min(game.reply_ms * (len(views) - 1), MAX_BATCH_WAIT_MS)) / 1000
