"""Writes a match as the official engine's replay file, which the contest's viewers and tools read."""

from collections.abc import Sequence
from typing import Any, Final, TypeAlias

import numpy as np
import orjson
import zstandard

from matchyard.games.halite.hlt_statistics import Statistics, location
from matchyard.games.halite.layout import BUILD, DIRECTION_LETTERS, SPAWN, STARTING_BANK
from matchyard.games.halite.matches import HaliteMatches
from matchyard.games.halite.prompts import game_constants
from matchyard.games.interface import Records, Step

Json: TypeAlias = dict[Any, Any]

FILE_VERSION: Final = 3
ENGINE_VERSION: Final = "1.2.2.finals"
NAMELESS: Final = "(failed to initialize)"
ONLY: Final = np.zeros(1, np.int64)


def write_hlt(side: int | None, seed: int, names: Sequence[str], steps: Sequence[Step]) -> bytes:
    """Play the steps again, the exchange of names first, and describe each as the engine would."""
    matches = HaliteMatches(side, len(names), 1)
    matches.reset(ONLY, ONLY + seed)
    match, statistics = matches.states[0], Statistics(len(names))
    size, nameless = int(match["size"]), steps[0].faults > 0
    grid = [[{"energy": cell} for cell in row] for row in match["halite"][:size, :size].tolist()]

    frames = _frames(matches, steps, statistics)
    replay = {
        "ENGINE_VERSION": ENGINE_VERSION,
        "GAME_CONSTANTS": game_constants(seed, int(match["last_turn"])),
        "REPLAY_FILE_VERSION": FILE_VERSION,
        "full_frames": frames,
        "game_statistics": statistics.describe(match, matches.outcomes(ONLY)),
        "map_generator_seed": seed,
        "number_of_players": len(names),
        "players": [
            {
                "energy": 0 if nameless[seat] else STARTING_BANK,
                "entities": [],
                "factory_location": location(match["structures"][seat]),
                "name": NAMELESS if nameless[seat] else name.encode(errors="replace").decode(),
                "player_id": seat,
            }
            for seat, name in enumerate(names)
        ],
        "production_map": {"grid": grid, "height": size, "width": size},
    }
    return zstandard.compress(orjson.dumps(replay, option=orjson.OPT_NON_STR_KEYS))


def _frames(matches: HaliteMatches, steps: Sequence[Step], statistics: Statistics) -> list[Json]:
    """A turn's frame has the ships as they were before it, and everything else as it is after it."""
    match = matches.states[0]
    frames = [_still_frame(match, {})]
    statistics.record(match, matches.views(ONLY, ONLY)[0], {})
    view = _play(matches, steps[0])
    if not matches.asked.any():  # Nobody gave a name, and so turn 1 has been played too
        frames.append(_still_frame(match, _entities(view)))
    for step in steps[1:]:
        before, first_new_ship = view, int(match["ships_made"])
        view = _play(matches, step)
        obeyed = np.flatnonzero(matches.faults[0] == 0).tolist()
        commands = {seat: step.actions[seat]["commands"][: step.actions[seat]["count"]] for seat in obeyed}
        happenings = {
            # The engine forgets the last turn's cells only once some player has given a well-formed line.
            "cells": _cells(before if step.faults.all() else view),
            "moves": {seat: [_move(*one) for one in given.tolist()] for seat, given in commands.items()},
            "events": _events(match, commands, first_new_ship),
        }
        frames.append(_still_frame(match, _entities(before)) | happenings)
        statistics.record(match, view, commands)
    statistics.record(match, view, {})
    return [*frames, _still_frame(match, _entities(view))]


def _play(matches: HaliteMatches, step: Step) -> np.void:
    matches.faults[0] = step.faults
    matches.step(step.actions[np.newaxis])
    view: np.void = matches.views(ONLY, ONLY)[0]
    return view


def _still_frame(match: np.void, entities: Json) -> Json:
    seats, structures = match["seats"], match["structures"][: match["structure_count"]]
    deposited = np.bincount(structures["owner"], structures["received"], seats).astype(np.int64)
    return {
        "cells": [],
        "deposited": dict(enumerate(deposited.tolist())),
        "energy": dict(enumerate(match["players"]["bank"][:seats].tolist())),
        "entities": entities,
        "events": [],
        "moves": {},
    }


def _entities(view: np.void) -> Json:
    fleets: Json = {seat: {} for seat in range(view["seats"])}
    for ship_id, x, y, cargo, owner, inspired in view["ships"][: view["ship_count"]].tolist():
        fleets[owner][ship_id] = {"energy": cargo, "is_inspired": inspired, "x": x, "y": y}
    return fleets


def _cells(view: np.void) -> list[Json]:
    changed = view["changed"][: view["changed_count"]]
    amounts = view["halite"][changed["y"], changed["x"]].tolist()
    return [
        {"production": amount, "x": x, "y": y}
        for (x, y), amount in zip(changed.tolist(), amounts, strict=True)
    ]


def _move(ship_id: int, order: int) -> Json:
    if order == SPAWN:
        return {"type": "g"}
    if order == BUILD:
        return {"id": ship_id, "type": "c"}
    return {"direction": DIRECTION_LETTERS[order], "id": ship_id, "type": "m"}


def _events(match: np.void, commands: dict[int, Records], first_new_ship: int) -> list[Json]:
    """The dropoffs built, then the collisions, then each spawn with the collision that it caused."""
    ships = match["ships"]

    def event(kind: str, ship_id: int, **details: object) -> Json:
        return {"location": location(ships[ship_id]), "type": kind} | details

    collisions: dict[tuple[int, int], list[int]] = {}
    for ship_id in match["wrecks"][: match["wreck_count"]].tolist():
        collisions.setdefault((ships[ship_id]["x"], ships[ship_id]["y"]), []).append(ship_id)
    by_last_ship = {sunk[-1]: event("shipwreck", sunk[0], ships=sunk) for sunk in collisions.values()}

    events = [
        event("construct", ship_id, id=ship_id, owner_id=seat)
        for seat, given in reversed(commands.items())
        for ship_id in given["ship"][given["order"] == BUILD].tolist()
    ]
    events += [wreck for ship_id, wreck in by_last_ship.items() if ship_id < first_new_ship]
    for ship_id in range(first_new_ship, match["ships_made"]):
        events.append(event("spawn", ship_id, energy=0, id=ship_id, owner_id=int(ships[ship_id]["owner"])))
        if ship_id in by_last_ship:
            events.append(by_last_ship[ship_id])
    return events
