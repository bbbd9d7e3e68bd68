import numpy as np
import pytest

torch = pytest.importorskip("torch")

from matchyard.games.seabed.game import GAME  # noqa: E402
from matchyard.networks.seabed import STATE_SIZE, seabed_layers, seabed_policy  # noqa: E402
from matchyard_arena.hosts.onnx_host import onnxruntime  # noqa: E402
from matchyard_training.envs.batched import BatchedEnv  # noqa: E402
from matchyard_training.ppo.learner import Learner, advantages  # noqa: E402
from matchyard_training.ppo.network import Policy  # noqa: E402
from matchyard_training.ppo.settings import Hyperparameters  # noqa: E402


@pytest.fixture
def env():
    with BatchedEnv(GAME.setup(), 16, seed=0) as env:
        yield env


def random_policy(seed):
    generator = torch.Generator().manual_seed(seed)
    policy = Policy(generator).requires_grad_(False)
    for parameter in policy.parameters():
        parameter += 0.05 * torch.randn(parameter.shape, generator=generator)
    return policy


def test_the_exported_network_computes_what_torch_does_and_loads_back(env):
    policy, loaded, inputs = random_policy(0), random_policy(1), env.reset().inputs
    state = np.random.default_rng(0).uniform(-1, 1, (32, STATE_SIZE)).astype(np.float32)
    model = seabed_policy(policy.layers())
    loaded.load_layers(seabed_layers(model))

    exported = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs | {"state": state})

    for network in (policy, loaded):
        one_turn = {name: torch.tensor(tensor)[None] for name, tensor in inputs.items()}
        logits, values, next_state = network(one_turn, torch.tensor(state), torch.zeros(1, 32, dtype=bool))
        for theirs, ours in zip(
            exported, (logits["move"][0], logits["light"][0], values.T, next_state), strict=True
        ):
            np.testing.assert_allclose(theirs, ours, atol=1e-3)


def test_advantages_are_discounted_and_stop_at_the_end_of_a_match():
    rewards, values, ended = (
        torch.tensor([0.0, 1, 5]),
        torch.tensor([0.5, 0.25, 2, 4]),
        torch.tensor([0, 1, 0]) > 0,
    )

    gains = advantages(rewards, values, ended, Hyperparameters(discount=0.5, gae_lambda=0.5))

    assert gains.tolist() == [(0.125 - 0.5) + 0.25 * 0.75, 1 - 0.25, 5 + 2 - 2]


def test_a_rollout_obeys_the_masks_and_is_replayed_with_the_chances_it_was_played_with(env):
    learner = Learner(env, Hyperparameters(turns=110, float32=True))
    learner.policy.load_layers(random_policy(0).layers())
    learner.collect()

    rollout, _ = learner.collect()

    assert rollout.fresh[1:].any()
    assert all(rollout.masks[name].gather(-1, one[..., None]).all() for name, one in rollout.choices.items())
    assert learner.learn(rollout.of(torch.arange(0, 32, 4)))["kl"] == pytest.approx(0, abs=1e-6)


def test_it_learns_what_is_rewarded(env, monkeypatch):
    real_step = env.step

    def reward_darkness(choices):
        step = real_step(choices)
        step.rewards[:] = 0.5 - choices["light"].mean(axis=1)
        return step

    monkeypatch.setattr(env, "step", reward_darkness)
    learner = Learner(env, Hyperparameters(turns=4, discount=0.01))
    before = learner.collect()[0].choices["light"].float().mean()

    for _ in range(12):
        learner.update()

    rollout = learner.collect()[0]
    assert before > 0.4
    assert rollout.choices["light"][rollout.masks["light"][..., 1]].float().mean() < 0.1


@pytest.mark.parametrize(
    ("inwards", "updates", "is_charged"), [(1, 0, True), (-1, 0, False), (1, 10**6, False)]
)
def test_only_a_novice_pays_for_drones_that_swap_sides(env, inwards, updates, is_charged):
    returns = []
    for penalty in (0, 1):
        env.reset(seed=0)
        learner = Learner(env, Hyperparameters(crossing_penalty=penalty, float32=True))
        learner.updates = updates
        # The first Fourier coefficient after the constant is the pull towards +x.
        learner.policy.biases["move"].data.view(2, -1)[:, 1] = 50 * inwards * torch.tensor([1, -1])
        returns.append(learner.collect()[0].returns)

    assert (returns[1] < returns[0]).any() == is_charged
    assert (returns[1] <= returns[0]).all()
