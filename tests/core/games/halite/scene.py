"""A match whose state a test sets by hand, and then plays through the text protocol."""

import numpy as np

from matchyard.games.halite.game import GAME
from matchyard.games.halite.tables import insert
from matchyard.games.interface import Fault, Reply, Step

ONLY = np.zeros(1, np.int64)


class Scene:
    """On the default map the shipyards are at (8, 16) and (23, 16); with four, at 8 and 23 both ways."""

    def __init__(self, seats=2, size=32, seed=1, halite=None, nameless=()):
        self.setup = GAME.setup({"size": size}, seats)
        self.matches, self.dialogue, self.steps = self.setup.matches(1), self.setup.dialogue(), []
        self.matches.reset(ONLY, ONLY + seed)
        self.state = self.matches.states[0]
        if halite is not None:
            self.state["halite"][:size, :size] = halite * (self.state["structure_at"][:size, :size] < 0)
            self.state["halite_left"] = self.state["halite"].sum()
        self.opening_views = [self.view(seat) for seat in range(seats)]
        self.play(*(None if seat in nameless else "name" for seat in range(seats)))

    def put_halite(self, x, y, amount):
        self.state["halite_left"] += amount - self.state["halite"][y, x]
        self.state["halite"][y, x] = amount

    def put_ship(self, seat, x, y, cargo=0):
        ship_id = int(self.state["ships_made"])
        self.state["ships_made"] += 1
        ship = self.state["ships"][ship_id]
        ship["owner"], ship["x"], ship["y"], ship["cargo"] = seat, x, y, cargo
        self.state["ship_at"][y, x] = ship_id
        insert(self.state["fleets"][seat], ship_id)
        insert(self.state["afloat"], ship_id)
        return ship_id

    def put_bank(self, seat, amount):
        self.state["players"][seat]["bank"] = amount

    def play(self, *lines):
        """One line for each seat: None is a crash, an array is an action, and those left out are empty."""
        actions = np.zeros((1, self.setup.seats), GAME.action_dtype)
        for seat in np.flatnonzero(self.matches.asked[0]):
            line, action = lines[seat] if seat < len(lines) else "", actions[0, seat : seat + 1]
            if line is None:
                self.matches.faults[0, seat] = Fault.CRASH
            elif not isinstance(line, str):
                action[:] = line
            elif (
                self.dialogue.parse(self.view(seat), bytearray(f"{line}\n".encode()), action) == Reply.INVALID
            ):
                self.matches.faults[0, seat] = Fault.INVALID
        self.steps.append(Step(actions[0], self.matches.faults[0].copy()))
        self.matches.step(actions)

    def view(self, seat=0):
        return self.matches.views(ONLY, ONLY + seat)

    @property
    def ships(self):
        """By id: x, y and cargo."""
        view = self.view()[0]
        return {ship[0]: ship[1:4] for ship in view["ships"][: view["ship_count"]].tolist()}

    @property
    def banks(self):
        return self.view()[0]["banks"][: self.setup.seats].tolist()

    @property
    def over(self):
        return not self.matches.asked.any()

    @property
    def result(self):
        outcomes = self.matches.outcomes(ONLY)
        return outcomes.scores[0].tolist(), outcomes.ranks[0].tolist(), int(outcomes.turns[0])
