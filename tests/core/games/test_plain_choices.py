"""A plain game that offers observations."""

import numpy as np
import pytest

from matchyard.games.conformance import check_game
from matchyard.games.plain import ObservedMatch, PlainGame
from matchyard_arena.series import series
from matchyard_bots.partners import partners_of

from tests.arena.bots import write_onnx
from tests.arena.conftest import arena  # noqa: F401
from tests.libraries.environments import write_constant


class Sticks(ObservedMatch):
    """Whoever takes the last wins. A reply is one less than the number taken."""

    def __init__(self, options, seats, seed):
        self.sticks, self.mover = 30, 0

    def asked(self):
        return [self.mover] if self.sticks else []

    def prompt(self, seat):
        return str(self.sticks)

    def observe(self, seat):
        return [self.sticks]

    def legal(self, seat):
        return [taken < self.sticks for taken in range(3)]

    def read(self, seat, reply):
        if reply not in "012"[: self.sticks] or len(reply) != 1:
            raise ValueError("too many")
        return int(reply) + 1

    def play(self, moves):
        self.sticks -= moves[self.mover]
        self.mover = 1 - self.mover

    def scores(self):
        return [int(not self.sticks and seat != self.mover) for seat in range(2)]


class DealtSticks(Sticks):
    def __init__(self, options, seats, seed):
        self.sticks, self.mover = 20 + seed % 11, 0

    def observe(self, seat):
        return [self.sticks * (seat == 0)]


@pytest.mark.parametrize(
    ("game", "temperature", "opening_moves"),
    [
        (PlainGame("sticks", "Sticks", Sticks), 0, 5),
        (PlainGame("sticks", "Sticks", Sticks, opening_moves=0, hands=3), 0, 0),
        (PlainGame("dealt", "Dealt", DealtSticks), 1, 0),
    ],
)
def test_it_keeps_the_contract_and_gets_defaults_that_suit_it(game, temperature, opening_moves):
    [random] = partners_of(game)

    check_game(game, random)

    bound = game.setup().game
    assert (bound.default_temperature, bound.opening_moves) == (temperature, opening_moves)


def test_a_network_a_policy_and_a_program_play_it_alike(arena, tmp_path):  # noqa: F811
    setup = PlainGame("sticks", "Sticks", Sticks).setup()
    (tmp_path / "most.py").write_text(
        "class Policy:\n    def act(self, views):\n        return views['mask'].sum(axis=1) - 1\n"
    )
    network = write_constant(tmp_path / "most.onnx", 1, [0, 1, 2])
    texts = network, str(tmp_path / "most.py"), "cmd:while read n; do echo $((n < 3 ? n - 1 : 2)); done"
    bots = [arena.resolve(text, setup) for text in texts]

    played = [arena.referee(setup).play([bot, bots[0]], series(setup.game.seeds, 1, 2, 8)) for bot in bots]

    first, *others = ([(one.scores, one.turns, one.faults) for one in results] for results in played)
    assert others == [first, first]
    assert len({turns for _, turns, _ in first}) > 1
    assert all(faults == [None, None] for *_, faults in first)


def test_hands_are_summed_and_a_networks_state_starts_afresh_in_each(arena, tmp_path):  # noqa: F811
    setup = PlainGame("sticks", "Sticks", Sticks, opening_moves=0, hands=4).setup()
    # It takes one stick on its first move, and then as many as it can: 2 + 10 turns a hand.
    nodes = [("Gemm", ["state", "weights", "bias"], "y"), ("Add", ["state", "one"], "next_state")]
    path = write_onnx(
        tmp_path / "opener.onnx",
        nodes,
        inputs={"x": ["batch", 1], "state": ["batch", 1]},
        outputs={"next_state": ["batch", 1], "y": ["batch", 3]},
        constants={"weights": np.float32([[0, 2, 4]]), "bias": np.float32([1, 0, 0]), "one": np.float32(1)},
    )

    [result] = arena.referee(setup).play([arena.resolve(path, setup)] * 2, series(setup.game.seeds, 1, 2, 1))

    assert (result.scores, result.turns) == ([0, 4], 48)
