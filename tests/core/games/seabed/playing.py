"""Drives Seabed matches for tests."""

import numpy as np

from matchyard.games.seabed.game import GAME

SETUP = GAME.setup()


def started(*seeds):
    matches = SETUP.matches(len(seeds))
    matches.reset(np.arange(len(seeds)), np.array(seeds))
    return matches


def live_views(matches):
    lanes = np.flatnonzero(matches.asked)
    return matches.views(*np.divmod(lanes, 2)), lanes


def step(matches, lanes, actions):
    everyone = np.zeros(matches.asked.size, GAME.action_dtype)
    everyone[lanes] = actions
    matches.step(everyone.reshape(-1, 2))


def recorded_views(recording):
    """By seat, the referee's view for each turn of a recorded match."""
    matches, dialogue, views = started(recording["seed"]), SETUP.dialogue(), []
    pending = [bytearray(), bytearray()]
    for exchanges in zip(*(player["exchanges"] for player in recording["players"]), strict=True):
        views.append(live_views(matches)[0])
        actions = np.zeros(2, GAME.action_dtype)
        for seat, exchange in enumerate(exchanges):
            pending[seat] += (exchange["out"] or "").encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            dialogue.parse(views[-1][seat : seat + 1], pending[seat], actions[seat : seat + 1])
        step(matches, [0, 1], actions)
    return np.ascontiguousarray(np.stack(views).T)


def recorded_lines(recording, seat):
    return "".join(exchange["in"] for exchange in recording["players"][seat]["exchanges"]).splitlines()
