"""Zips that Stable-Baselines3 and sb3-contrib have saved, on PettingZoo's Connect Four."""

from unittest.mock import Mock

import numpy as np
import pytest

from matchyard.errors import UnplayableBotError
from matchyard.wire.bots import BotKind

from tests.arena.networks import assert_plays_as

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")
connect_four = pytest.importorskip("pettingzoo.classic.connect_four_v3")

import gymnasium  # noqa: E402
import torch  # noqa: E402
from gymnasium import spaces  # noqa: E402
from stable_baselines3.common.callbacks import CheckpointCallback  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402

# What users' wrappers make of PettingZoo's dictionary
FORMS = {
    "board": lambda board, _: board,
    "flat": lambda board, _: board.ravel(),
    "whole": lambda board, mask: {"observation": board, "action_mask": mask},
    "channels first": lambda board, _: board.transpose(2, 0, 1),
}
BRIEFLY = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}


class SelfPlay(gymnasium.Env):
    def __init__(self, form):
        self.game, self.form = connect_four.raw_env(), FORMS[form]
        self.action_space = spaces.Discrete(7)
        seen = self.reset()[0]
        if form == "whole":
            self.observation_space = self.game.observation_space("player_0")
        else:
            self.observation_space = spaces.Box(0, 1, seen.shape, np.int8)

    def reset(self, seed=None, options=None):
        self.game.reset()
        return self.seen(), {}

    def step(self, action):
        legal = np.flatnonzero(self.action_masks())
        self.game.step(action if action in legal else legal[0])
        over = any(self.game.terminations.values())
        return self.seen(), float(over), over, False, {}

    def seen(self):
        return self.form(self.game.observe(self.game.agent_selection)["observation"], self.action_masks())

    def action_masks(self):
        return self.game.observe(self.game.agent_selection)["action_mask"]


@pytest.fixture(scope="module")
def setup(arena):
    return arena.setup("pettingzoo:pettingzoo.classic.connect_four_v3", {})


def best_legal(model, form, normalise=lambda seen: seen):
    def choose(board, mask):
        seen = normalise(FORMS[form](board, mask.astype(np.int8)))
        if isinstance(model, contrib.MaskablePPO):
            return model.predict(seen, action_masks=mask, deterministic=True)[0]
        if mask[best := model.predict(seen, deterministic=True)[0]]:
            return best
        tensor = model.policy.obs_to_tensor(seen)[0]
        values = (
            model.q_net(tensor)
            if hasattr(model, "q_net")
            else model.policy.get_distribution(tensor).distribution.logits
        )
        return np.where(mask, values.detach()[0], -np.inf).argmax()

    return choose


@pytest.mark.parametrize(
    ("algorithm", "form", "settings"),
    [
        (sb3.PPO, "flat", BRIEFLY | {"learning_rate": lambda left: left * 1e-3}),
        (contrib.MaskablePPO, "board", BRIEFLY | {"policy_kwargs": {"activation_fn": torch.nn.GELU}}),
        (sb3.A2C, "whole", {}),
        (sb3.DQN, "board", {"buffer_size": 100, "learning_starts": 8}),
    ],
)
def test_a_zip_plays_as_onnx_the_moves_that_it_predicts(arena, setup, tmp_path, algorithm, form, settings):
    policy = "MultiInputPolicy" if form == "whole" else "MlpPolicy"
    model = algorithm(policy, SelfPlay(form), seed=1, **settings).learn(16)
    for weights in model.policy.parameters():  # So little training would leave it one favourite column.
        weights.data.normal_(0, 0.5)
    model.save(tmp_path / "model")

    bot = arena.resolve(str(tmp_path / "model.zip"), setup)

    assert bot.kind == BotKind.ONNX_POLICY, bot.log
    assert_plays_as(arena, setup, bot, best_legal(model, form))


def test_a_normaliser_is_used_and_a_zip_that_lost_its_own_is_refused(arena, setup, tmp_path):
    env = VecNormalize(DummyVecEnv([lambda: SelfPlay("flat")]), clip_obs=3)
    model = sb3.PPO("MlpPolicy", env, seed=1, **BRIEFLY)
    model.learn(64, CheckpointCallback(64, tmp_path, save_vecnormalize=True))
    path = tmp_path / "rl_model_64_steps.zip"
    normaliser = tmp_path / "rl_model_vecnormalize_64_steps.pkl"
    saved = VecNormalize.load(normaliser, env.venv)

    bot = arena.resolve(str(path), setup)

    assert bot.kind == BotKind.ONNX_POLICY, bot.log
    assert_plays_as(arena, setup, bot, best_legal(sb3.PPO.load(path), "flat", saved.normalize_obs))
    normaliser.unlink()
    with pytest.raises(UnplayableBotError, match="trained under VecNormalize"):
        arena.resolve(str(path), setup)


def test_a_zip_with_no_normaliser_plays_only_if_its_observations_were_clearly_raw(arena, setup, tmp_path):
    def unbounded():
        space = spaces.Box(-np.inf, np.inf, (84,))
        return gymnasium.wrappers.TransformObservation(SelfPlay("flat"), lambda board: board + 0.5, space)

    envs = {
        "fractions": VecNormalize(DummyVecEnv([unbounded])),
        "rewards": VecNormalize(DummyVecEnv([lambda: SelfPlay("flat")]), norm_obs=False),
    }
    for name, env in envs.items():
        sb3.PPO("MlpPolicy", env, seed=1, **BRIEFLY).learn(16).save(tmp_path / name)

    assert arena.resolve(str(tmp_path / "rewards.zip"), setup).kind == BotKind.ONNX_POLICY
    with pytest.raises(UnplayableBotError, match="trained under VecNormalize"):
        arena.resolve(str(tmp_path / "fractions.zip"), setup)


def test_a_dqn_of_fractions_plays_unless_it_has_lost_a_normaliser(arena, setup, tmp_path):
    def dimmed():
        space = spaces.Box(0, 1, (84,))
        return gymnasium.wrappers.TransformObservation(SelfPlay("flat"), lambda board: board / 2, space)

    for name, env in {"raw": dimmed(), "scaled": VecNormalize(DummyVecEnv([dimmed]))}.items():
        sb3.DQN("MlpPolicy", env, buffer_size=100, seed=1).learn(4).save(tmp_path / name)

    assert arena.resolve(str(tmp_path / "raw.zip"), setup).kind == BotKind.ONNX_POLICY
    with pytest.raises(UnplayableBotError, match="trained under VecNormalize"):
        arena.resolve(str(tmp_path / "scaled.zip"), setup)


def test_a_zip_that_trained_with_no_normaliser_ignores_one_that_lies_beside_it(arena, setup, tmp_path):
    earlier = VecNormalize(DummyVecEnv([lambda: SelfPlay("flat")]))
    earlier.obs_rms.mean[:], earlier.obs_rms.var[:] = np.linspace(-1, 1, 84), 0.01
    earlier.save(tmp_path / "vecnormalize.pkl")
    model = sb3.PPO("MlpPolicy", SelfPlay("flat"), seed=1, **BRIEFLY).learn(16)
    model.save(tmp_path / "model")

    bot = arena.resolve(str(tmp_path / "model.zip"), setup)

    assert_plays_as(arena, setup, bot, best_legal(model, "flat"))


def test_one_warm_process_converts_every_zip_and_outlives_those_that_it_refuses(
    arena, setup, tmp_path, monkeypatch
):
    for seed in range(3):
        sb3.A2C("MlpPolicy", SelfPlay("flat"), seed=seed).save(tmp_path / f"{seed}.zip")
    sb3.A2C("MlpPolicy", SelfPlay("channels first")).save(tmp_path / "turned.zip")
    sb3.A2C("MlpPolicy", "CartPole-v1").save(tmp_path / "pole.zip")
    contrib.RecurrentPPO("MlpLstmPolicy", SelfPlay("flat")).save(tmp_path / "lstm.zip")
    arena.resolve(str(tmp_path / "0.zip"), setup)
    monkeypatch.setattr(arena.sandbox, "start", start := Mock(wraps=arena.sandbox.start))

    for name, cause in [
        ("turned", r"shape \(2, 6, 7\), and this game gives \(6, 7, 2\)"),
        ("pole", r"Discrete\(2\), and this game has Discrete\(7\)"),
        ("lstm", "It is recurrent"),
    ]:
        with pytest.raises(UnplayableBotError, match=cause):
            arena.resolve(str(tmp_path / f"{name}.zip"), setup)
    bots = [arena.resolve(str(tmp_path / f"{seed}.zip"), setup) for seed in (1, 2)]

    assert [bot.kind for bot in bots] == [BotKind.ONNX_POLICY] * 2
    assert not [call for call in start.call_args_list if "policy_host" in str(call.args[0])]
