import numpy as np
import pytest

torch = pytest.importorskip("torch")

from matchyard.games.registry import find_game  # noqa: E402
from matchyard.networks.initial import network_of  # noqa: E402
from matchyard.wire.attacks import Attack  # noqa: E402
from matchyard_arena.arena import Arena  # noqa: E402
from matchyard_arena.hosts.onnx_host import onnxruntime  # noqa: E402
from matchyard_training.attack import attack  # noqa: E402
from matchyard_training.envs.batched import BatchedEnv  # noqa: E402
from matchyard_training.ppo.agent import METRICS  # noqa: E402
from matchyard_training.ppo.learner import Learner  # noqa: E402
from matchyard_training.ppo.network import Memory, make_policy  # noqa: E402
from matchyard_training.ppo.rollouts import advantages  # noqa: E402
from matchyard_training.ppo.settings import Hyperparameters, settings_for  # noqa: E402

SEABED = find_game("seabed").setup()
SETUPS = {
    "seabed": SEABED,
    "seabed 2": SEABED.with_features(2),
    "flappy": find_game("flappy").setup(),
    "halite": find_game("halite").setup({"size": 8}),
}


@pytest.fixture
def env():
    with BatchedEnv(SEABED, 16, seed=0) as env:
        yield env


def random_policy(setup, seed):
    generator = torch.Generator().manual_seed(seed)
    policy = make_policy(network_of(setup.game), seed).requires_grad_(False)
    for parameter in policy.parameters():
        parameter += 0.05 * torch.randn(parameter.shape, generator=generator)
    return policy


@pytest.mark.parametrize("game", SETUPS)
def test_the_exported_network_computes_what_torch_does_and_loads_back(game):
    policy, loaded = random_policy(SETUPS[game], 0), random_policy(SETUPS[game], 1)
    with BatchedEnv(SETUPS[game], 2, seed=0) as env:
        inputs = env.reset().inputs
    state = np.random.default_rng(0).uniform(-1, 1, (4, policy.network.state_size)).astype(np.float32)
    memory = Memory(torch.tensor(state), torch.zeros(1, 4, dtype=bool)) if state.size else None
    loaded.load_layers(policy.network.layers_in(policy.model()))

    session = onnxruntime.InferenceSession(policy.model().SerializeToString())
    exported = session.run(None, inputs | ({"state": state} if memory else {}))

    for network in (policy, loaded):
        logits, values, after = network({name: torch.tensor(one) for name, one in inputs.items()}, memory)
        computed = [*logits.values(), values[:, None], *([after] if memory else [])]
        for theirs, ours in zip(exported, computed, strict=True):
            np.testing.assert_allclose(theirs, ours, atol=1e-3)


def gains_of(rewards, values, next_value, acting, ended):
    rewards, values, acting, ended = (
        np.array(one, float)[:, None] for one in (rewards, values, acting, ended)
    )
    settings = Hyperparameters(discount=0.5, gae_lambda=0.5)
    return advantages(rewards, values, np.array([next_value]), acting > 0, ended > 0, settings)[0][:, 0]


def test_advantages_are_discounted_and_stop_at_the_end_of_a_match():
    gains = gains_of([0, 1, 5], [0.5, 0.25, 2], 4.0, acting=[1, 1, 1], ended=[0, 1, 0])

    assert gains.tolist() == [(0.125 - 0.5) + 0.25 * 0.75, 1 - 0.25, 5 + 2 - 2]


def test_a_decision_earns_what_comes_while_its_seat_waits():
    gains = gains_of([0, 1, 2, 0, 0], [0.5, 0, 0, 0.25, 0], np.nan, [1, 0, 0, 1, 0], ended=[0, 0, 1, 0, 0])

    np.testing.assert_equal(gains, [3 - 0.5, 0, 0, np.nan, 0])


def test_a_bird_learns_of_its_crash_however_long_its_rival_flies_on():
    with BatchedEnv(SETUPS["flappy"], 4, seed=0, opponents={"builtin:glider": 1}, restarts=False) as env:
        learner, settled = Learner(env, settings_for(env.setup, {"turns": 1, "shaping": 0})), 0
        learner.begin(env.reset(), 0)
        while env.is_running():
            settled += learner.collect()[0].settled.sum()

    assert settled == learner.steps


@pytest.mark.parametrize(("game", "turns"), [("seabed", 110), ("flappy", 30), ("halite", 3)])
def test_a_rollout_obeys_the_masks_and_is_replayed_with_the_chances_it_was_played_with(game, turns):
    with BatchedEnv(SETUPS[game], 4, seed=0, restarts=game != "seabed") as env:
        learner = Learner(env, settings_for(env.setup, {"turns": turns, "minibatches": 2, "float32": True}))
        learner.start_from(random_policy(env.setup, 0).layers())
        if game == "seabed":  # Its matches end at different turns, and so leave padding.
            learner.settings, settings = learner.settings.model_copy(update={"turns": 5}), learner.settings
            learner.collect()
            learner.settings = settings

        rollout, _ = learner.collect()

    _, masks, choices, *_ = rollout.decisions
    assert all(masks[name].gather(-1, one[..., None]).all() for name, one in choices.items())
    assert learner.learn(next(learner.batches(rollout, torch.Generator())))[
        METRICS.index("kl")
    ] == pytest.approx(0, abs=1e-6)


def test_a_recurrent_network_forgets_the_match_before(env):
    learner = Learner(env, settings_for(SEABED, {"turns": 110, "float32": True}))
    learner.policy.load_layers(random_policy(SEABED, 0).layers())
    learner.collect()

    rollout, _ = learner.collect()

    assert rollout.fresh[1:].any()
    assert learner.learn(next(learner.batches(rollout, torch.Generator())))[
        METRICS.index("kl")
    ] == pytest.approx(0, abs=1e-6)


def test_a_checkpoint_is_the_mean_of_the_latest_weights():
    setup, seen = SETUPS["seabed 2"], []
    with BatchedEnv(setup, 4, seed=0) as env:
        learner = Learner(env, settings_for(setup, {"turns": 2, "averaging": 1, "overlap": False}))
        for _ in range(4):
            seen.append(learner.policy.layers()["light"].bias)
            learner.update()

    seen.append(learner.policy.layers()["light"].bias)
    np.testing.assert_allclose(learner.average.layers()["light"].bias, np.mean(seen, axis=0), atol=1e-7)
    assert not np.allclose(seen[-1], np.mean(seen, axis=0), atol=1e-5)


def test_it_learns_what_is_rewarded(env, monkeypatch):
    real_step = env.step

    def reward_darkness(choices):
        step = real_step(choices)
        step.rewards[:] = 0.5 - choices["light"].mean(axis=1)
        return step

    monkeypatch.setattr(env, "step", reward_darkness)
    learner = Learner(env, settings_for(SEABED, {"turns": 4, "discount": 0.01}))
    before = learner.collect()[0].decisions.choices["light"].float().mean()

    for _ in range(12):
        learner.update()

    rollout = learner.collect()[0].decisions
    assert before > 0.4
    assert rollout.choices["light"][rollout.masks["light"][..., 1]].float().mean() < 0.1


@pytest.mark.parametrize(
    ("inwards", "steps", "is_charged"), [(1, 0, True), (-1, 0, False), (1, 2 * 10**6, False)]
)
def test_only_a_novice_pays_for_drones_that_swap_sides(env, inwards, steps, is_charged):
    returns = []
    for penalty in (0, 1):
        env.reset(seed=0)
        learner = Learner(env, settings_for(SEABED, {"crossing_penalty": penalty, "float32": True}))
        learner.steps = steps
        # The first Fourier coefficient after the constant is the pull towards +x.
        learner.policy.biases["move"].data.view(2, -1)[:, 1] = 50 * inwards * torch.tensor([1, -1])
        returns.append(learner.collect()[0].gains)

    assert (returns[1] < returns[0]).any() == is_charged
    assert (returns[1] <= returns[0]).all()


def test_where_all_seats_see_the_same_an_exploiter_learns_a_reply_for_each(tmp_path):
    """In matching pennies, one seat must copy a bot that always shows heads, and the other must not."""
    pytest.importorskip("pyspiel")
    setup = find_game("openspiel:matrix_mp").setup()
    network = network_of(setup.game)
    layers = make_policy(network, 0).layers()
    layers["action"].bias[0] = 20
    (tmp_path / "heads.onnx").write_bytes(network.model(layers).SerializeToString())

    with Arena() as arena:
        target = arena.resolve(str(tmp_path / "heads.onnx"), setup)
        result, _ = attack(arena, setup, target, Attack(seed=1, budget=3000, tests=100))

    assert result.test.score < 0.05
    assert len(find_game("openspiel:goofspiel").setup().game.editions()) == 1
