"""Who is still in a match, when it ends, and how the players rank."""

import numpy as np

from matchyard.games.halite.layout import SHIP_COST
from matchyard.games.halite.tables import END, after, front
from matchyard.games.interface import Records
from matchyard.jit import kernel


@kernel
def close_turn(match: np.void) -> bool:
    """Record the turn just played, go on to the next, and say whether the match is over."""
    _record(match)
    over = _mark_broke(match) < 2 if match["halite_left"] else not _any_cargo(match)
    over |= match["turn"] == match["last_turn"]
    match["turn"] += 1
    if over:
        _record(match)
    return bool(over)


def ranks_of(players: Records) -> list[int]:
    """By seat. Lasting longer counts first, then the latest difference in the banks; there are no draws."""
    merits = [
        (last_turn, history[last_turn::-1].tolist(), tie_break)
        for last_turn, history, tie_break in zip(
            players["last_turn"], players["history"], players["tie_break"], strict=True
        )
    ]
    return [1 + sum(bool(other > own) for other in merits) for own in merits]


@kernel
def has_means(match: np.void, seat: int) -> bool:
    return bool(match["fleets"][seat]["count"] > 0 or match["players"][seat]["bank"] >= SHIP_COST)


@kernel
def _record(match: np.void) -> None:
    for seat in range(match["seats"]):
        player = match["players"][seat]
        if not (player["removed"] or player["broke"]):
            player["history"][match["turn"]] = player["bank"]
            if has_means(match, seat):
                player["last_turn"] = match["turn"]


@kernel
def _mark_broke(match: np.void) -> int:
    """Mark for good those without means. Return how many have means, marked or not."""
    with_means = 0
    for seat in range(match["seats"]):
        player = match["players"][seat]
        if player["removed"]:
            continue
        if has_means(match, seat):
            with_means += 1
        elif not player["broke"]:
            player["broke"], player["last_turn"] = True, match["turn"]
    return with_means


@kernel
def _any_cargo(match: np.void) -> bool:
    ship_id = front(match["afloat"])
    while ship_id != END and not match["ships"][ship_id]["cargo"]:
        ship_id = after(match["afloat"], ship_id)
    return ship_id != END
