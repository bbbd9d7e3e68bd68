"""Replays a match that another engine recorded, through a game's rules and protocol."""

from collections import deque
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import numpy as np

from matchyard.games.conformance.complaints import require
from matchyard.games.interface import Fault, Game, Matches, Reply


def check_recording(game: Game[Any], recording: Mapping[str, Any]) -> Matches:
    """Check that every bot is sent what it read then, and that the scores and ranks come out the same.

    A recording has `seed`, `options`, `scores`, `ranks` and `players`. Each player has `exchanges`: a
    list of the text that it read (`in`) and then wrote (`out`). A bot that exited has a last `out` of
    None, or no entry for that turn. Returns the finished batch of one match.
    """
    scripts = [deque(player["exchanges"]) for player in recording["players"]]
    setup = game.setup(recording["options"], len(scripts))
    matches, only_slot = setup.matches(1), np.zeros(1, np.int64)
    matches.reset(only_slot, np.array([recording["seed"]], np.int64))
    dialogues = [setup.dialogue() for _ in scripts]
    pending = [bytearray() for _ in scripts]

    while matches.asked.any():
        actions = np.zeros((1, setup.seats), game.action_dtype)
        for seat in np.flatnonzero(matches.asked[0]).tolist():
            view = matches.views(only_slot, np.array([seat]))
            prompt = dialogues[seat].prompt(view)
            if scripts[seat]:
                exchange = scripts[seat].popleft()
                _require_same_text(prompt, exchange["in"].encode(), f"Seat {seat}, turn {view['turn'][0]}")
                pending[seat] += (exchange["out"] or "").encode()
            reply = dialogues[seat].parse(view, pending[seat], actions[0, seat : seat + 1])
            if reply != Reply.COMPLETE:
                matches.faults[0, seat] = Fault.INVALID if reply == Reply.INVALID else Fault.CRASH
        matches.step(actions)

    for seat, script in enumerate(scripts):
        require(not script, f"Seat {seat} was never asked for its last {len(script)} recorded replies.")
    outcomes = matches.outcomes(only_slot)
    for name, ours in (("scores", outcomes.scores[0].tolist()), ("ranks", outcomes.ranks[0].tolist())):
        require(ours == recording[name], f"The {name} are {ours}, but {recording[name]} were recorded.")
    return matches


def _require_same_text(sent: bytes, expected: bytes, where: str) -> None:
    if sent != expected:
        pairs = zip_longest(sent.splitlines(keepends=True), expected.splitlines(keepends=True))
        number, (ours, theirs) = next((n, pair) for n, pair in enumerate(pairs, 1) if pair[0] != pair[1])
        raise AssertionError(f"{where}, line {number}: sent {ours!r}, expected {theirs!r}.")
