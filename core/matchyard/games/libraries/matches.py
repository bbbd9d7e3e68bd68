"""Makes matches of a library's episodes: hands, openings, faults, and the text that programs read."""

import re
from typing import TYPE_CHECKING, Any, Final

import numpy as np
import orjson
from numpy.typing import NDArray

from matchyard.errors import RefereeError
from matchyard.games.behaviour import action_spread, ranks_from
from matchyard.games.choices import ACTION, MASK, OBSERVATION
from matchyard.games.draws import split
from matchyard.games.interface import Dialogue, Fault, Indices, Matches, Outcomes, Records, Reply
from matchyard.games.libraries.episodes import Episodes
from matchyard.games.libraries.survey import MOST_TURNS

if TYPE_CHECKING:
    from matchyard.games.libraries.game import LibraryGame

COUNTED_ACTIONS: Final = 512  # For the spread of a seat's actions. Higher numbers share these counts.
SCORE_DECIMALS: Final = 9  # So that sums of fractions tie where they should
MOST_PICTURES: Final = 200  # Of one replay
NUMBER: Final = re.compile(rb"\s*(-?\d{1,10})\s*")


class LibraryMatches(Matches):
    def __init__(self, game: "LibraryGame", episodes: Episodes, size: int) -> None:
        seats = episodes.layout.seats
        super().__init__(size, seats)
        self._game, self._episodes, self._seats = game, episodes, seats
        self._opaque_views = episodes.views.view((np.void, episodes.views.itemsize))
        self._masks = episodes.views[MASK]
        self._seeds = np.zeros(size, np.uint64)
        self._hands, self._turns, self._turns_before = np.zeros((3, size), np.int64)
        self._banked, self._scores = np.zeros((2, size, seats))  # Of finished hands, and with this one
        self._replies, self._replies_before = np.zeros((2, size * seats), np.int32)
        self._counts = np.zeros((size * seats, min(episodes.layout.actions, COUNTED_ACTIONS)), np.int32)
        self._offences: dict[int, int] = {}
        self._film: _Film | None = None

    def reset(self, slots: Indices, seeds: Indices) -> None:
        self.faults[slots], self._seeds[slots] = Fault.NONE, split(seeds, 0)
        self._hands[slots] = self._turns[slots] = self._banked[slots] = 0
        lanes = self._lanes_of(slots)
        self._replies[lanes] = self._counts[lanes] = 0
        self._deal(slots)

    def views(self, slots: Indices, seats: Indices) -> Records:
        lanes = slots * self._seats + seats
        views: Records = self._opaque_views[lanes].view(self._game.view_dtype)
        views["turn"] = replies = self._replies[lanes]
        views["seat"], views["hand"] = seats, self._hands[slots]
        views["hand_turn"] = replies - self._replies_before[lanes]
        return views

    def step(self, actions: Records) -> None:
        episodes, lanes = self._episodes, np.flatnonzero(self.asked)
        chosen = actions[ACTION].reshape(-1)[lanes]
        known = chosen.clip(0, episodes.layout.actions - 1)
        self._replies[lanes] += 1
        self._counts[lanes, known % COUNTED_ACTIONS] += 1
        slots = lanes // self._seats
        self._turns[slots] += 1
        if self._film:
            self._film.moves, self._film.ending = [None] * self._seats, None
        legal = self._masks[lanes, known] & (known == chosen)
        if not legal.all() or self.faults.reshape(-1)[lanes].any():
            self._end_faulted(lanes[~legal], chosen[~legal])
            slots = np.flatnonzero(self.asked.any(axis=1))
        elif self._game.simultaneous:
            slots = np.unique(slots)
        if not len(slots):
            return
        if self._film:
            for seat in np.flatnonzero(self.asked[0]).tolist():
                self._film.moves[seat] = episodes.action_name(0, seat, int(actions[ACTION][0, seat]))
        episodes.slots[: len(slots)], episodes.actions[: len(slots)] = slots, actions[ACTION][slots]
        episodes.advance(len(slots))
        self._read(slots)
        if self._turns.max() > MOST_TURNS and (self._turns - self._turns_before)[slots].max() > MOST_TURNS:
            raise RefereeError(f"An episode of {self._game.title} did not end within {MOST_TURNS:,} turns.")
        if self._game.hands > 1:
            over = slots[~self.asked[slots].any(axis=1) & (self._hands[slots] < self._game.hands - 1)]
            if len(over):
                if self._film:
                    self._film.ending = self._drawing()
                self._hands[over] += 1
                self._banked[over] = self._scores[over]
                self._deal(over)

    def outcomes(self, slots: Indices) -> Outcomes:
        scores = self._scores[slots].round(SCORE_DECIMALS) + 0.0  # Which makes -0.0 plain zero
        counts = self._counts.reshape(len(self.asked), self._seats, -1)[slots]
        return Outcomes(
            scores=scores,
            ranks=ranks_from(self.faults[slots] == Fault.NONE, scores),
            turns=self._turns[slots],
            facts={},
            behaviour=action_spread(counts)[..., np.newaxis],
        )

    def potentials(self) -> NDArray[np.float64]:
        return np.asarray(self._scores * (self._game.amounts / self._game.survey.largest_return))

    def offence(self, slot: int, seat: int) -> str | None:
        action = self._offences.get(slot * self._seats + seat)
        return None if action is None else f"action {action} is not legal here"

    def search(self, lanes: Indices, simulations: int, streams: NDArray[np.uint64]) -> Indices:
        episodes, found = self._episodes, []
        # Singly, so that each has a time limit
        for lane, stream in zip(lanes.tolist(), streams, strict=True):
            episodes.slots[0], episodes.seeds[0] = lane // self._seats, stream
            episodes.search(1, simulations)
            found.append(int(episodes.actions[0, 0]))
        return np.array(found, np.int64)

    def film(self) -> None:
        self._film = _Film(self._seats)
        self._episodes.film()

    def frame(self, slot: int) -> dict[str, Any]:
        frame: dict[str, Any] = {"scores": self.outcomes(np.array([slot])).scores[0].tolist()}
        if self._film:
            frame |= {"hand": int(self._hands[slot]), "moves": self._film.moves, **self._drawing()}
            if self._film.ending:
                frame["last_hand"] = self._film.ending
        return frame

    def close(self) -> None:
        self._episodes.close()

    def _drawing(self) -> dict[str, str]:
        assert self._film is not None
        if self._film.pictures == MOST_PICTURES:
            return {"text": f"A replay draws its first {MOST_PICTURES} pictures."}
        drawing = self._episodes.render(0)
        self._film.pictures += "picture" in drawing
        return drawing

    def _deal(self, slots: Indices) -> None:
        """Each hand's chance follows from the seed and its number, so every seating gets the same cards."""
        episodes, lanes = self._episodes, self._lanes_of(slots)
        episodes.slots[: len(slots)] = slots
        episodes.seeds[: len(slots)] = split(self._seeds[slots], self._hands[slots])
        episodes.begin(len(slots), self._game.opening_moves)
        self._turns_before[slots], self._replies_before[lanes] = self._turns[slots], self._replies[lanes]
        self._read(slots)

    def _read(self, slots: Indices) -> None:
        self.asked[slots] = self._episodes.asked[slots]
        self._scores[slots] = self._banked[slots] + self._episodes.returns[slots]

    def _end_faulted(self, offenders: Indices, actions: NDArray[np.int32]) -> None:
        faults = self.faults.reshape(-1)
        for lane, action in zip(offenders.tolist(), actions.tolist(), strict=True):
            if not faults[lane]:
                faults[lane], self._offences[lane] = Fault.INVALID, action
        self.asked[self.faults.any(axis=1)] = False

    def _lanes_of(self, slots: Indices) -> Indices:
        return (slots[:, np.newaxis] * self._seats + np.arange(self._seats)).ravel()


class _Film:
    """What the frames of a replay need to remember. A replay has one slot."""

    def __init__(self, seats: int) -> None:
        self.moves: list[str | None] = [None] * seats  # Those of the last step, by name
        self.ending: dict[str, str] | None = None  # Of a hand that the last step finished
        self.pictures = 0


class LibraryDialogue(Dialogue):
    """A line of JSON to the program, and a line with the action's number back."""

    def prompt(self, view: Records) -> bytes:
        line: dict[str, Any] = {name: int(view[name][0]) for name in ("seat", "hand")}
        line["legal"] = np.flatnonzero(view[MASK][0])
        if OBSERVATION in (view.dtype.names or ()):
            line[OBSERVATION] = view[OBSERVATION][0].flatten()
        else:
            line["text"] = view["text"][0].decode()
        return orjson.dumps(line, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)

    def parse(self, view: Records, pending: bytearray, action: Records) -> Reply:
        if (end := pending.find(b"\n")) < 0:
            return Reply.INCOMPLETE
        number = NUMBER.fullmatch(bytes(pending[:end]))
        del pending[: end + 1]
        if not number or not -(2**31) <= int(number[1]) < 2**31:
            return Reply.INVALID
        action[ACTION] = int(number[1])
        return Reply.COMPLETE

    def phrase(self, view: Records, action: Records) -> bytes:
        return b"%d\n" % action[ACTION][0]
