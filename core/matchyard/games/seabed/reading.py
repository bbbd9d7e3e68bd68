"""Reads views back out of the protocol's text, as a bot must. Packed bots run this."""

from collections.abc import Callable, Iterator

import numpy as np

from matchyard.games.interface import Records
from matchyard.games.seabed.fish_lists import add_fish
from matchyard.games.seabed.layout import DRONES_EACH, FIRST_CREATURE_ID, FISH, SEATS, VIEW


def read_views(read_line: Callable[[], str]) -> Iterator[Records]:
    """An array of one view for each turn of a match."""
    creature_count, turn = len(_block(read_line)), 0
    while True:
        views = np.zeros(1, VIEW)
        view = views[0]
        view["turn"], view["creature_count"] = turn, creature_count
        view["scores"] = [int(read_line()) for _ in range(SEATS)]
        for side in range(SEATS):
            for (fish,) in _numbers(read_line):
                add_fish(view["saved"][side], fish - FIRST_CREATURE_ID)
        _read_drones(view, read_line)
        _read_creatures(view, read_line)
        yield views
        turn += 1


def _read_drones(view: np.void, read_line: Callable[[], str]) -> None:
    drones = {}
    for index, numbers in enumerate(_numbers(read_line) + _numbers(read_line)):
        drone = view["drones"][index]
        drone["id"], drone["x"], drone["y"], drone["emergency"], drone["battery"] = numbers
        drones[numbers[0]] = drone
    view["seat"] = view["drones"][0]["id"] % SEATS
    for owner, fish in _numbers(read_line):
        add_fish(drones[owner]["scans"], fish - FIRST_CREATURE_ID)


def _read_creatures(view: np.void, read_line: Callable[[], str]) -> None:
    for creature, *motion in _numbers(read_line):
        index = creature - FIRST_CREATURE_ID
        view["creatures"][index] = tuple(motion)
        view["visible"] |= 1 << index
        if index < FISH:
            add_fish(view["seen"], index)
    for owner, blip, quadrant in _block(read_line):
        bit, drone = 1 << int(blip) - FIRST_CREATURE_ID, int(owner) // DRONES_EACH
        view["present"] |= bit
        view["right"][drone] |= bit * ("R" in quadrant)
        view["below"][drone] |= bit * ("B" in quadrant)


def _numbers(read_line: Callable[[], str]) -> list[list[int]]:
    return [list(map(int, words)) for words in _block(read_line)]


def _block(read_line: Callable[[], str]) -> list[list[str]]:
    """A count, and then that many lines."""
    return [read_line().split() for _ in range(int(read_line()))]
