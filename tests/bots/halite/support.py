import numpy as np

from matchyard.games.halite.game import GAME
from matchyard_bots.registry import parse_builtin


def brain_of(text, setup, lanes=1):
    builtin, parameters = parse_builtin("halite", text)
    return builtin.create(setup, parameters, lanes)


def play(bots, seeds, size=32):
    """Play the named built-ins on each seed. Returns the outcomes, and the players' final records."""
    setup, slots = GAME.setup({"size": size}, len(bots)), np.arange(len(seeds))
    matches, brains = setup.matches(len(seeds)), [brain_of(bot, setup, len(seeds)) for bot in bots]
    matches.reset(slots, np.array(seeds))
    actions = np.zeros(matches.asked.shape, GAME.action_dtype)
    while matches.asked.any():
        for seat, brain in enumerate(brains):
            lanes = np.flatnonzero(matches.asked[:, seat])
            actions[lanes, seat] = brain.act(matches.views(lanes, np.full_like(lanes, seat)), lanes)
        matches.step(actions)
    assert not matches.faults.any()
    return matches.outcomes(slots), matches.states["players"][:, : len(bots)]
