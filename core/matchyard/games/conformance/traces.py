"""Plays matches straight on a game's rules, checking each step and noting all that it shows."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Final, TypeAlias

import numpy as np

from matchyard.games.conformance.complaints import require
from matchyard.games.interface import Fault, Indices, Matches, Records, Reply, Setup

Act: TypeAlias = Callable[[Records, Indices], Records]
Trace: TypeAlias = list[tuple[str, object]]  # What was seen, and its value or a digest of it

MOST_STEPS: Final = 100_000
SURPLUS: Final = b"next"


@dataclass(frozen=True)
class Mishaps:
    """What goes wrong for seat 0 of every match, by the turn of its view."""

    faults: Mapping[int, Fault] = field(default_factory=dict)
    actions: Mapping[int, bytes] = field(default_factory=dict)


def play_out(
    setup: Setup,
    matches: Matches,
    seeds: Mapping[int, int],
    act: Act,
    mishaps: Mishaps,
    *,
    as_text: bool = False,
) -> dict[int, Trace]:
    """Play a seed in each of some slots, to the end. With `as_text`, actions pass through the protocol."""
    started = np.array(list(seeds), np.int64)
    matches.reset(started, np.array(list(seeds.values()), np.int64))
    require(not matches.faults[started].any(), "A reset must clear the slot's faults.")
    traces: dict[int, Trace] = {slot: [("the first frame", _frame(matches, slot))] for slot in seeds}
    replies = np.zeros_like(matches.asked, np.int64)
    speakers = {(slot, seat): _Speaker(setup) for slot in seeds for seat in range(setup.seats) if as_text}

    for step in range(MOST_STEPS):
        slots, seats = np.nonzero(matches.asked)
        if not len(slots):
            return {slot: [*trace, *_ending(setup, matches, slot)] for slot, trace in traces.items()}
        require(
            set(slots.tolist()) <= set(seeds), "A slot that is finished, or was never reset, asks a seat."
        )
        views = _views(setup, matches, slots, seats, replies)
        seen = [_digest(view.tobytes()) for view in views]
        views["match_id"] = [
            seeds[slot] % 2**60 * 16 + seat for slot, seat in zip(slots.tolist(), seats.tolist(), strict=True)
        ]
        actions = np.zeros(matches.asked.shape, setup.game.action_dtype)
        actions[slots, seats] = act(views, slots * setup.seats + seats)
        for row, (slot, seat) in enumerate(zip(slots.tolist(), seats.tolist(), strict=True)):
            traces[slot].append((f"seat {seat}'s view in step {step}", seen[row]))
            turn, action = int(replies[slot, seat]) if seat == 0 else -1, actions[slot, seat : seat + 1]
            if turn in mishaps.actions:
                action.view(np.uint8)[:] = np.frombuffer(mishaps.actions[turn], np.uint8)
            if turn in mishaps.faults:
                matches.faults[slot, seat], action.view(np.uint8)[:] = mishaps.faults[turn], 0
            elif as_text and speakers[slot, seat].say(views[row : row + 1], action) == Reply.INVALID:
                matches.faults[slot, seat] = Fault.INVALID
        replies[slots, seats] += 1
        matches.step(actions)
        for slot in set(slots.tolist()):
            traces[slot].append((f"the frame after step {step}", _frame(matches, slot)))
    raise AssertionError(f"A match has not ended after {MOST_STEPS:,} steps.")


def require_same(trace: Trace, other: Trace, circumstance: str) -> None:
    for (what, value), (_, other_value) in zip(trace, other, strict=False):
        require(value == other_value, f"A match goes differently {circumstance}, first in {what}.")


def _views(setup: Setup, matches: Matches, slots: Indices, seats: Indices, replies: Indices) -> Records:
    views = matches.views(slots, seats)
    require(
        views.dtype == setup.game.view_dtype and views.shape == slots.shape,
        "`views` must give one view a row.",
    )
    require((views["seat"] == seats).all(), "A view's `seat` must be the seat that was asked for.")
    require((views["turn"] == replies[slots, seats]).all(), "A view's `turn` must count the seat's replies.")
    require(
        views.tobytes() == matches.views(slots, seats).tobytes(), "Asking for a view must change nothing."
    )
    return views


def _frame(matches: Matches, slot: int) -> bytes:
    frame = matches.frame(slot)
    require(len(frame.get("scores", ())) == matches.asked.shape[1], "Every frame needs `scores`, by seat.")
    try:
        return _digest(json.dumps(frame, allow_nan=False).encode())
    except (TypeError, ValueError) as error:
        raise AssertionError(f"A frame must be plain JSON: {error}.") from error


def _ending(setup: Setup, matches: Matches, slot: int) -> Trace:
    outcomes = matches.outcomes(np.array([slot]))
    shape = 1, setup.seats
    require(
        outcomes.scores.shape == outcomes.ranks.shape == shape, "Scores and ranks must be (matches, seats)."
    )
    ranks, behaviour = outcomes.ranks[0].tolist(), outcomes.behaviour
    require(
        all(rank == 1 + sum(other < rank for other in ranks) for rank in ranks),
        f"A rank must be 1 plus the number of better seats, unlike {ranks}.",
    )
    require(behaviour.shape == (*shape, len(setup.game.behaviour_names)), "`behaviour` must fit its names.")
    require(np.isfinite(behaviour).all(), "Behaviour must be finite, however short the match.")
    require(all(fact.shape == (1,) for fact in outcomes.facts.values()), "A fact needs one value a match.")
    return [
        ("its faults", matches.faults[slot].tolist()),
        ("its scores and ranks", (outcomes.scores.tolist(), ranks)),
        (
            "its turns and facts",
            (outcomes.turns.tolist(), {name: fact[0] for name, fact in outcomes.facts.items()}),
        ),
    ]


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=8).digest()


class _Speaker:
    """Phrases an action as a replay records it, and parses that as the replay is played back."""

    def __init__(self, setup: Setup) -> None:
        self._writer, self._reader = setup.dialogue(), setup.dialogue()

    def say(self, view: Records, action: Records) -> Reply:
        """Replace `action` by what its text is read as."""
        text = self._writer.phrase(view, action)
        require(self._reader.prompt(view).endswith(b"\n"), "A prompt must end with a line feed.")
        action.view(np.uint8)[:] = 0
        pending = bytearray(text[:-1])
        unfinished = self._reader.parse(view, pending, action)
        if unfinished == Reply.INVALID:  # A game may refuse a reply before its last line.
            return unfinished
        untouched = pending == text[:-1] and not action.view(np.uint8).any()
        require(unfinished == Reply.INCOMPLETE and untouched, f"Part of {text!r} must be left as it is.")
        pending += text[-1:] + SURPLUS
        reply = self._reader.parse(view, pending, action)
        require(reply != Reply.INCOMPLETE, f"`phrase` gave {text!r}, which `parse` finds incomplete.")
        require(pending == SURPLUS, f"Parsing {text!r} must remove it, and keep what follows.")
        return reply
