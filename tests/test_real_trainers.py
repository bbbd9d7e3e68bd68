"""Files that torch and Stable-Baselines3 write go from `watch` to `pick` with no glue."""

import json
import runpy
import zipfile

import pytest

from matchyard.runs.live import LiveRun
from matchyard.runs.restarts import RestartError
from matchyard.wire.guard import Advice, Verdict
from matchyard.wire.leagues import LeagueChange, LeagueDraft

from tests.arena.test_sb3 import BRIEFLY, SelfPlay, contrib, sb3, torch

safetensors = pytest.importorskip("safetensors.torch")
pytest.importorskip("onnxscript")

from stable_baselines3.common.callbacks import CheckpointCallback  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402

from matchyard_training.sb3 import LeagueCallback  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

NETWORK = """\
from torch import nn

class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Flatten(), nn.Linear(84, 32), nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 7))
"""
BOARD = torch.zeros(1, 6, 7, 2)


@pytest.fixture
def league(yard, tmp_path):
    quick = {"placed_elo": 35, "exploit_cpu_s": 0}  # Enough games that chance cannot decide the pick
    game = "pettingzoo:pettingzoo.classic.connect_four_v3"
    yard.client.create_league(LeagueDraft(name=tmp_path.name, game=game, sparring=False, settings=quick))
    yard.client.submit(tmp_path.name, "builtin:random")
    yield tmp_path.name
    yard.client.change_league(tmp_path.name, LeagueChange(paused=True))


def watch_and_pick(yard, league, folder, *flags):
    """The steps that were entered, the one that was picked, and what `watch` remarked."""
    watched = yard.run("watch", folder, "--league", league, "--run", "mine", "--once", *flags)
    yard.client.wait_until_settled(league)
    picked = json.loads(yard.run("pick", "--league", league, "--run", "mine", "--json").stdout)
    entrants = yard.client.entrants(league, "mine")
    assert {(entrant.status, entrant.faults) for entrant in entrants} == {("placed", 0)}
    return [entrant.step for entrant in entrants], picked["by_mean"]["step"], watched.stderr


def two_networks(code):
    """One that samples at random, and then one that stacks the middle column, which beats it."""
    code.write_text(NETWORK)
    for step, bias in [(100, [0] * 7), (200, [0, 0, 10, 20, 5, 0, 0])]:
        network = runpy.run_path(code, run_name="net")["Net"]().eval()
        network[-1].weight.data *= 0.01
        network[-1].bias.data = torch.tensor(bias).float()
        yield step, network


def as_onnx(network, folder, step):
    torch.onnx.export(network, (BOARD,), folder / f"step_{step}.onnx")
    assert (folder / f"step_{step}.onnx.data").stat().st_size


def as_state_dict(network, folder, step):
    torch.save(network.state_dict(), folder / f"model_{step}.pt")
    torch.save(torch.optim.Adam(network.parameters()).state_dict(), folder / f"optimizer_{step}.pt")


def as_safetensors(network, folder, step):
    (place := folder / f"checkpoint-{step}").mkdir()
    safetensors.save_file(network.state_dict(), place / "model.safetensors")
    torch.save({"cpu": torch.get_rng_state()}, place / "rng_state.pth")


def as_torchscript(network, folder, step):
    torch.jit.trace(network, BOARD).save(folder / f"policy_epoch{step}_acc95.pt")


@pytest.mark.parametrize(
    ("save", "needs_class"),
    [(as_onnx, False), (as_state_dict, True), (as_safetensors, True), (as_torchscript, False)],
)
def test_torchs_files_reach_a_pick(yard, league, tmp_path, save, needs_class):
    (folder := tmp_path / "run").mkdir()
    for step, network in two_networks(tmp_path / "net.py"):
        save(network, folder, step)
    yard.client.add_runtime("net", tmp_path / "net.py")

    steps, picked, _ = watch_and_pick(
        yard, league, folder, "--temperature", 1, *["--runtime", "net"] * needs_class
    )

    assert (steps, picked) == ([100, 200], 200)


def normalised():
    return VecNormalize(DummyVecEnv([lambda: SelfPlay("flat")]))


def test_what_stable_baselines_saves_reaches_a_pick_and_its_restart_is_noticed(yard, league, tmp_path):
    folder = tmp_path / "run"
    model = sb3.DQN("MlpPolicy", normalised(), buffer_size=1000, learning_starts=8, seed=1)
    saving = CheckpointCallback(16, folder, save_replay_buffer=True, save_vecnormalize=True)
    model.learn(32, saving)

    steps, picked, remarks = watch_and_pick(yard, league, folder)

    assert steps == [16, 32]
    assert "as rl_model_{step}_steps.zip" in remarks
    assert "goes with rl_model_vecnormalize_16_steps.pkl" in remarks
    yard.run("entrant", "download", f"mine@{picked}", "--league", league, "--out", tmp_path / "best.zip")
    assert "vecnormalize.pkl" in zipfile.ZipFile(tmp_path / "best.zip").namelist()
    assert sb3.DQN.load(tmp_path / "best.zip").num_timesteps == picked

    model.learn(16, saving)
    assert (
        "started again"
        in yard.run("watch", folder, "--league", league, "--run", "mine", "--once", expect=2).stderr
    )


@pytest.fixture
def connected(yard, monkeypatch):
    for name, value in yard.env.items():
        monkeypatch.setenv(name, value)


def test_the_callback_enters_checkpoints_and_hyperparameters(yard, league, connected):
    model = contrib.MaskablePPO("MlpPolicy", normalised(), seed=1, **BRIEFLY)
    callback = LeagueCallback(league, "mine", every_steps=32, hyperparameters={"form": "flat"})

    model.learn(48, callback).learn(16, callback, reset_num_timesteps=False)

    entrants = yard.client.entrants(league, "mine")
    assert [entrant.step for entrant in entrants] == [32, 48, 64]
    assert yard.client.wait_until_placed(league, entrants[-1].id).entrant.games
    told = yard.client.runs(league)[0].hyperparameters
    assert {"algorithm": "MaskablePPO", "n_steps": 16, "form": "flat"}.items() <= told.items()
    with pytest.raises(RestartError):
        model.learn(16, callback)


@pytest.mark.parametrize("reaction", ["warn", "stop", "rollback"])
def test_the_callback_heeds_a_verdict(yard, league, connected, monkeypatch, reaction):
    yard.client.change_league(league, LeagueChange(paused=True))
    model = sb3.PPO("MlpPolicy", SelfPlay("flat"), seed=1, **BRIEFLY)
    callback = LeagueCallback(league, "mine", every_steps=16, on_go_back=reaction)
    good = model.learn(16, callback).policy.parameters_to_vector()
    model.learn(16, callback, reset_num_timesteps=False)
    verdict = Verdict(advice=Advice.GO_BACK, step=16, reason="It fell.")
    monkeypatch.setattr(LiveRun, "_after_uploads", lambda run, _: setattr(run, "verdict", verdict))
    model.lr_schedule = lambda _: 0.0

    model.learn(16, callback, reset_num_timesteps=False)

    assert (model.num_timesteps == 48) == (reaction != "stop")
    assert (model.policy.parameters_to_vector() == good).all() == (reaction == "rollback")
    assert [one.step for one in yard.client.entrants(league, "mine") if one.retired] == [32] * (
        reaction == "rollback"
    )
