import runpy
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("torch")
pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import policy as spiel_policy  # noqa: E402
from open_spiel.python.algorithms.exploitability import exploitability  # noqa: E402

from matchyard.games.libraries.openspiel import OpenSpiel  # noqa: E402
from matchyard.games.registry import find_game  # noqa: E402
from matchyard.networks.graph import Layer, random_layers  # noqa: E402
from matchyard.networks.initial import initial_policy, network_of  # noqa: E402
from matchyard.wire.attacks import Attack  # noqa: E402
from matchyard_arena.arena import Arena  # noqa: E402
from matchyard_arena.hosts.onnx_host import onnxruntime  # noqa: E402
from matchyard_training.attack import attack, policy_entropy  # noqa: E402
from matchyard_training.envs.batched import BatchedEnv  # noqa: E402

from benchmarks.solved_games import SolvedGame  # noqa: E402
from tests.support import ROOT  # noqa: E402

OPTIONS = {"dice_sides": 3}
DICE = find_game("openspiel:liars_dice").setup(OPTIONS)
ROSHAMBO = find_game("openspiel:matrix_rps").setup()


@pytest.fixture(scope="module")
def arena():
    with Arena() as arena:
        yield arena


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    path = tmp_path_factory.mktemp("dice") / "net.onnx"
    path.write_bytes(initial_policy(DICE.game).SerializeToString())
    return path


def thrower(arena, folder, chances):
    network = network_of(ROSHAMBO.game)
    layers = random_layers(network.sizes, 0)
    layers["action"] = Layer(0 * layers["action"].weight, np.log(np.float32(chances)))
    (folder / "thrower.onnx").write_bytes(network.model(layers).SerializeToString())
    return arena.resolve(str(folder / "thrower.onnx"), ROSHAMBO)


def test_the_exact_worst_case_is_openspiels(untrained):
    spiel, session = OpenSpiel("liars_dice", OPTIONS), onnxruntime.InferenceSession(untrained)
    table = spiel_policy.TabularPolicy(spiel.game)
    seen = np.array([spiel.observe(state, state.current_player()) for state in table.states])
    chances = np.exp(session.run(None, {"observation": seen})[0]) * table.legal_actions_mask
    table.action_probability_array = chances / chances.sum(axis=1, keepdims=True)

    worst = SolvedGame("liars_dice", OPTIONS).worst_case(untrained)

    assert worst == pytest.approx(0.5 - exploitability(spiel.game, table) / 2, abs=1e-5)


def test_an_attack_comes_close_to_the_exact_worst_case_and_shows_lost_matches(arena, untrained):
    result, lost = attack(arena, DICE, arena.resolve(str(untrained), DICE), Attack(seed=1, budget=12_000))

    worst = SolvedGame("liars_dice", OPTIONS).worst_case(untrained)
    assert worst - result.test.margin < result.test.score < worst + 0.05
    assert result.test.learnt
    assert lost
    assert all(one.replay and one.ranks[one.players.index(0)] == 2 for one in lost)


def test_slices_end_as_one_piece_does_after_exactly_the_budget(arena, monkeypatch):
    target, order, ended = arena.resolve("builtin:random", DICE), Attack(seed=2, budget=2001), []
    whole, _ = attack(arena, DICE, target, order)
    real_step = BatchedEnv.step
    monkeypatch.setattr(BatchedEnv, "step", lambda *given: ended.append(step := real_step(*given)) or step)

    slices = [attack(arena, DICE, target, order, seconds=0)[0]]
    while slices[-1].state:
        slices.append(attack(arena, DICE, target, order, slices[-1].state, seconds=0)[0])

    assert len(slices) > 2
    assert slices[-1] == whole
    assert sum(step.ended.sum() for step in ended) == whole.done == 2001
    assert whole.test.entropy is None


def test_it_learns_nothing_against_a_bot_that_has_no_weakness(arena, tmp_path):
    result, _ = attack(arena, ROSHAMBO, thrower(arena, tmp_path, [1, 1, 1]), Attack(seed=1, budget=4000))

    assert not result.test.learnt
    assert result.test.entropy == pytest.approx(1)


def test_entropy_is_that_of_the_networks_own_chances(arena, tmp_path):
    entropy = policy_entropy(arena, ROSHAMBO, thrower(arena, tmp_path, [0.5, 0.25, 0.25]))

    assert entropy == pytest.approx(1.5 / np.log2(3))


def test_in_poker_the_exploiter_plays_for_chips(arena):
    poker = find_game("openspiel:kuhn_poker").setup()

    result, _ = attack(arena, poker, arena.resolve("builtin:random", poker), Attack(seed=1, budget=8000))

    assert result.test.score < 0.15
    assert result.test.games == 8000 // poker.game.hands


def test_a_warm_start_takes_our_own_network_and_no_other(arena, tmp_path):
    seabed, order = find_game("seabed").setup(), Attack(seed=1, budget=0, warm=True, tests=2)
    (path := tmp_path / "net.onnx").write_bytes(initial_policy(seabed.game).SerializeToString())

    ours, _ = attack(arena, seabed, arena.resolve(str(path), seabed), order)
    other, _ = attack(arena, seabed, arena.resolve("builtin:diver", seabed), order)

    assert ours.can_warm
    assert not ours.test.learnt
    given, copied = (onnxruntime.InferenceSession(one) for one in (path, ours.exploiter))
    inputs = {one.name: np.ones((1, *one.shape[1:]), np.float32) for one in given.get_inputs()}
    np.testing.assert_allclose(given.run(None, inputs)[0], copied.run(None, inputs)[0], atol=1e-3)
    assert "cannot start from the weights" in other.problem


def test_a_program_can_be_attacked_and_progress_is_shown_within_a_wave(arena):
    flappy, ticks = find_game("flappy").setup(), []
    target = arena.resolve(str(ROOT / "bots/matchyard_bots/flappy/starters/main.py"), flappy)

    result, _ = attack(arena, flappy, target, Attack(seed=1, budget=2), seconds=0, progress=ticks.append)

    assert (result.done, result.can_warm) == (2, False)
    assert ticks


def test_a_plain_plug_in_with_observations_can_be_attacked(arena, tmp_path):
    setup = runpy.run_path(str(ROOT / "examples/goofspiel/goofspiel.py"))["GAME"].setup()
    (path := tmp_path / "net.onnx").write_bytes(initial_policy(setup.game).SerializeToString())

    result, _ = attack(arena, setup, arena.resolve(str(path), setup), Attack(seed=1, budget=20))

    assert (result.done, result.test.games) == (20, 8)
    assert 0 < result.test.entropy < 1


def test_a_game_without_a_second_seat_cannot_be_attacked(arena):
    solo = find_game("flappy").setup(seats=1)

    result, _ = attack(arena, solo, arena.resolve("builtin:random", solo), Attack(seed=1, budget=10))

    assert "one seat" in result.problem


def test_a_worker_loads_torch_only_for_an_attack():
    code = "import sys, matchyard_workers.worker; sys.exit('torch' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
