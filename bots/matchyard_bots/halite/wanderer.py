"""`builtin:random`, which has the behaviour of the contest's starter bot."""

from typing import Final

from matchyard.games.chance import below, turn_stream
from matchyard.games.halite.layout import FULL_CARGO, MOVES, NORTH, SHIP_COST, SPAWN
from matchyard.games.interface import Records
from matchyard.jit import kernel
from matchyard_bots.halite.navigation import add_command

POOR_CELL: Final = 100
LAST_SPAWN_TURN: Final = 200


@kernel
def wander(views: Records, actions: Records) -> None:
    for row in range(len(views)):
        view, action = views[row], actions[row]
        stream = turn_stream(view["match_id"], view["turn"])
        shipyard, shipyard_free = view["structures"][view["seat"]], True
        for i in range(view["ship_count"]):
            ship = view["ships"][i]
            if ship["x"] == shipyard["x"] and ship["y"] == shipyard["y"]:
                shipyard_free = False
            restless = view["halite"][ship["y"], ship["x"]] < POOR_CELL or ship["cargo"] == FULL_CARGO
            if ship["owner"] == view["seat"] and restless:
                add_command(action, ship["id"], NORTH + below(stream, i, MOVES - NORTH))
        if view["turn"] <= LAST_SPAWN_TURN and view["banks"][view["seat"]] >= SHIP_COST and shipyard_free:
            add_command(action, 0, SPAWN)
