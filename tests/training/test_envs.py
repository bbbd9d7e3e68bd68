from contextlib import closing

import numpy as np
import pytest

from matchyard.errors import InvalidInputError
from matchyard.games.registry import find_game
from matchyard_training.envs.batched import BatchedEnv

SEABED = find_game("seabed").setup()
SETUPS = {
    "seabed": SEABED,
    "flappy": find_game("flappy").setup(seats=3),
    "halite": find_game("halite").setup({"size": 8}),
}


def sample(step, random):
    return {
        name: (random.random(mask.shape, np.float32) * mask).argmax(-1) for name, mask in step.masks.items()
    }


def play(env, step, turns, seed=0):
    random, steps = np.random.default_rng(seed), []
    for _ in range(turns):
        steps.append(step := env.step(sample(step, random)))
    return steps


@pytest.mark.parametrize("game", SETUPS)
def test_matches_restart_as_they_end_and_self_play_sums_to_nothing(game):
    with BatchedEnv(SETUPS[game], 1, seed=1) as env:
        step, random, ended = env.reset(), np.random.default_rng(0), 0
        while ended < 2 * SETUPS[game].seats:
            step = env.step(sample(step, random))
            ended += step.ended.sum()

            assert step.acting[step.ended].all()
            assert step.rewards.sum() == pytest.approx(0, abs=1e-3)
            assert {name: one.shape[1:] for name, one in step.inputs.items()} == env.contract.inputs


def test_contested_matches_leave_the_learner_one_seat_and_name_the_opponent():
    with BatchedEnv(
        SEABED, 4, seed=1, opponents={"builtin:diver": 1, "builtin:random": 0}, contested=2
    ) as env:
        steps = play(env, env.reset(), 80)

    results = [pair for step in steps for pair in zip(step.opponents, step.results[step.ended], strict=True)]
    assert env.lanes.tolist() == [0, 1, 2, 3, 4, 7]
    assert {pair for pair in results if pair[0]} == {("builtin:diver", -1)}
    assert sum(step.rewards[4] - step.results[4] for step in steps) < 0  # Its best possible score fell


@pytest.mark.parametrize("game", ["seabed", "flappy"])
def test_a_restored_environment_goes_on_as_the_original_does(game):
    rival = {"builtin:banker" if game == "seabed" else "builtin:random": 1}
    with (
        BatchedEnv(SETUPS[game], 6, seed=1, opponents=rival, contested=3, resumable=True) as original,
        BatchedEnv(SETUPS[game], 6, seed=2, contested=3, resumable=True) as restored,
    ):
        last = play(original, original.reset(), 50)[-1]
        copies = play(restored, restored.restore(original.snapshot()), 50)

        for step, copy in zip(play(original, last, 50), copies, strict=True):
            np.testing.assert_equal(vars(copy), vars(step))


@pytest.mark.parametrize("choice", [-1, 2, 0.5])
def test_a_choice_that_is_no_index_is_refused_and_not_scored(choice):
    with BatchedEnv(SETUPS["flappy"], 1) as env:
        env.reset()

        with pytest.raises(InvalidInputError, match="'jump' are whole numbers from 0 to 1"):
            env.step({"jump": np.full(3, choice)})


def test_choices_of_the_wrong_shape_are_refused_before_a_kernel_reads_them():
    with BatchedEnv(SEABED, 2) as env:
        env.reset()

        with pytest.raises(InvalidInputError, match=r"'move', with the shape \(4, 2\)"):
            env.step({"move": np.zeros((1, 2), int), "light": np.zeros((4, 2), int)})


@pytest.mark.parametrize("game", SETUPS)
def test_the_pettingzoo_view_passes_pettingzoos_checks(game):
    checks = pytest.importorskip("pettingzoo.test")
    from matchyard_training.envs.views import MultiAgentEnv

    with closing(MultiAgentEnv(SETUPS[game])) as env:
        checks.parallel_api_test(env, num_cycles=3 if game == "halite" else 250)
    checks.parallel_seed_test(lambda: MultiAgentEnv(SETUPS[game]), num_cycles=3)


@pytest.mark.parametrize("game", SETUPS)
def test_the_gymnasium_view_passes_gymnasiums_checks(game):
    checks = pytest.importorskip("gymnasium.utils.env_checker")
    from matchyard_training.envs.views import SingleAgentEnv

    with closing(SingleAgentEnv(SETUPS[game])) as env:
        checks.check_env(env, skip_render_check=True)


def test_the_gymnasium_view_waits_for_the_learners_turn():
    pytest.importorskip("pyspiel")
    pytest.importorskip("pettingzoo")
    from matchyard_training.envs.views import SingleAgentEnv

    with closing(SingleAgentEnv(find_game("openspiel:nim").setup(), shaping=0)) as env:
        for seed in range(10):
            (seen, _), over = env.reset(seed=seed), False
            while not over:
                assert not seen["masks"].all()  # As they would be for a seat that waits
                seen, reward, over, *_ = env.step(seen["masks"].argmax()[None])

            assert abs(reward) == 1
