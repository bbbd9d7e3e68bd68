"""Puts the matches of a plain-Python game behind the batched interface."""

from collections import Counter
from copy import deepcopy
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import RefereeError
from matchyard.games.behaviour import action_spread, ranks_from
from matchyard.games.interface import Dialogue, Fault, Indices, Matches, Outcomes, Records, Reply
from matchyard.games.plain import PlainGame, PlainMatch
from matchyard.games.plain_choices import Hands
from matchyard.validation import Settings

NEVER: Final = np.iinfo(np.int64).max
LONGEST_OFFENCE: Final = 200


class PlainMatches(Matches):
    def __init__(self, game: PlainGame, options: Settings, seats: int, size: int) -> None:
        super().__init__(size, seats)
        self._game, self._options, self._seats = game, options, seats
        self._slots: dict[int, _Slot] = {}

    def reset(self, slots: Indices, seeds: Indices) -> None:
        self.faults[slots] = Fault.NONE
        for slot, seed in zip(slots.tolist(), seeds.tolist(), strict=True):
            self._slots[slot] = _Slot(self._game.start(self._options, self._seats, seed), self._seats)
            self._ask(slot)

    def views(self, slots: Indices, seats: Indices) -> Records:
        rows = []
        for slot, seat in zip(slots.tolist(), seats.tolist(), strict=True):
            match, turn = self._slots[slot].match, self._slots[slot].replies[seat].total()
            text = match.prompt(seat).encode().removesuffix(b"\n") + b"\n"
            if len(text) > self._game.view_dtype["text"].itemsize:
                raise RefereeError(
                    f"{self._game.title} made a prompt of {len(text)} bytes: raise its `longest_prompt`."
                )
            tensors: tuple[Any, ...] = ()
            if isinstance(match, Hands):
                tensors = match.hand, match.hand_turns[seat], match.observe(seat), match.legal(seat)
            rows.append((0, turn, seat, *tensors, match.reply_lines(seat), text))
        return np.array(rows, self._game.view_dtype)

    def step(self, actions: Records) -> None:
        for slot in np.flatnonzero(self.asked.any(axis=1)).tolist():
            state, moves, goes_on = self._slots[slot], {}, True
            asked = np.flatnonzero(self.asked[slot]).tolist()
            for seat in asked:
                if not self.faults[slot, seat]:
                    try:
                        moves[seat] = state.read(seat, actions["text"][slot, seat])
                    except ValueError as error:
                        self.faults[slot, seat], state.offences[seat] = (
                            Fault.INVALID,
                            str(error)[:LONGEST_OFFENCE],
                        )
            for seat in asked:
                if seat not in moves:
                    state.faulted_in[seat] = state.turns
                    goes_on &= state.match.goes_on_without(seat)
            state.turns += 1
            if goes_on:
                state.match.play(moves)
                self._ask(slot)
            else:
                self.asked[slot] = False

    def outcomes(self, slots: Indices) -> Outcomes:
        states = [self._slots[slot] for slot in slots.tolist()]
        shape = len(states), self._seats
        scores = np.array([state.match.scores() for state in states], np.int64).reshape(shape)
        facts = [state.match.facts() for state in states]
        spreads = [action_spread(np.array(list(seat.values()))) for state in states for seat in state.replies]
        return Outcomes(
            scores=scores,
            ranks=ranks_from(np.array([state.faulted_in for state in states]).reshape(shape), scores),
            turns=np.array([state.turns for state in states], np.int64),
            facts={
                name: np.array([own[name] for own in facts], np.int64)
                for first in facts[:1]
                for name in first
            },
            behaviour=np.array(spreads).reshape(*shape, 1),
        )

    def potentials(self) -> NDArray[np.float64]:
        """A slot that has held no match yet has none."""
        scores = np.zeros(self.asked.shape)
        for slot, state in self._slots.items():
            scores[slot] = state.match.scores()
        return scores

    def offence(self, slot: int, seat: int) -> str | None:
        return self._slots[slot].offences.get(seat)

    def frame(self, slot: int) -> dict[str, Any]:
        match = self._slots[slot].match
        # A game may hand out its own lists, which later turns would change.
        return {**deepcopy(match.frame()), "scores": list(map(int, match.scores()))}

    def _ask(self, slot: int) -> None:
        state = self._slots[slot]
        self.asked[slot] = False
        self.asked[slot, list(state.match.asked())] = True
        if self.faults[slot, self.asked[slot]].any():
            raise RefereeError(f"{self._game.title} asked a seat that it had agreed to go on without.")
        if state.turns >= self._game.most_turns and self.asked[slot].any():
            raise RefereeError(f"A match of {self._game.title} did not end within {state.turns:,} turns.")


class _Slot:
    def __init__(self, match: PlainMatch[Any], seats: int) -> None:
        self.match = match
        self.turns = 0
        self.replies = [Counter[str]() for _ in range(seats)]
        self.faulted_in = [NEVER] * seats
        self.offences: dict[int, str] = {}

    def read(self, seat: int, written: bytes) -> Any:
        reply = _reply_in(written, self.match.reply_lines(seat))
        self.replies[seat][reply] += 1
        return self.match.read(seat, reply)


class PlainDialogue(Dialogue):
    def prompt(self, view: Records) -> bytes:
        return bytes(view["text"][0])

    def parse(self, view: Records, pending: bytearray, action: Records) -> Reply:
        *lines, rest = pending.split(b"\n", view["reply_lines"][0])
        if len(lines) < view["reply_lines"][0]:
            return Reply.INCOMPLETE
        written = b"\n".join(line.removesuffix(b"\r") for line in lines)
        del pending[: len(pending) - len(rest)]
        if len(written) > action.itemsize or b"\0" in written:  # The record could not hold it as it is.
            return Reply.INVALID
        action["text"] = written
        return Reply.COMPLETE

    def phrase(self, view: Records, action: Records) -> bytes:
        lines = int(view["reply_lines"][0])
        try:
            return f"{_reply_in(action['text'][0], lines)}\n".encode()
        except ValueError:
            return b"\0\n" * lines


def _reply_in(written: bytes, line_count: int) -> str:
    """The reply as the game reads it: each line stripped, and no line feed at the end."""
    lines = written.decode().split("\n")
    if len(lines) == line_count + 1 and not lines[-1]:
        lines.pop()
    if len(lines) != line_count or b"\0" in written:
        raise ValueError(f"expected {line_count} line{'s' * (line_count > 1)} of text")
    return "\n".join(line.strip() for line in lines)
