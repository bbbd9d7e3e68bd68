"""Plays a checkpoint, and holds its moves to those of the trainer's own code."""

import numpy as np

from matchyard.results import Fixture

FIRST = np.zeros(1, np.int64)


def assert_plays_as(arena, setup, bot, choose, first_seed=1000):
    """`choose` takes one observation and its mask, as the user's own loop would."""
    bots = [bot, arena.resolve("builtin:random", setup)]
    fixtures = [Fixture(first_seed + match, (match % 2, 1 - match % 2)) for match in range(6)]
    moves = set()
    for fixture in fixtures:
        with arena.loop(setup, bots, 1) as loop:
            loop.start(FIRST, FIRST + fixture.seed, np.array([fixture.players]), recorded=[0])
            seat, expected = fixture.players.index(0), []
            while loop.matches.asked.any():
                if loop.matches.asked[0, seat]:
                    [view] = loop.matches.views(FIRST, FIRST + seat)
                    expected.append(int(choose(view["observation"], view["mask"])))
                loop.step()
            assert not loop.ledger.reasons, loop.ledger.failures
            assert [int(text.split()[0]) for text in loop.ledger.records[0].seats[seat].outputs] == expected
            moves.update(expected)
    assert len(moves) > 1
