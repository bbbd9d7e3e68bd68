"""Plays a checkpoint, and holds its moves to those of the trainer's own code."""

import numpy as np

from matchyard.results import rotations

FIRST = np.zeros(1, np.int64)


def assert_plays_as(arena, setup, bot, choose, rounds=3):
    """`choose` takes one observation and its mask, as the user's own loop would."""
    bots = [bot, arena.resolve("builtin:random", setup)]
    fixtures = [one for seed in range(rounds) for one in rotations(next(_seeds), (0, 1), seed)]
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


_seeds = iter(range(1000, 10**9))
