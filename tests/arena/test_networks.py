"""State dicts, safetensors and TorchScript, which need no more than the network's class."""

import argparse
import os
import runpy
import sys
import tempfile
from collections import OrderedDict

import numpy as np
import pytest

from matchyard.errors import UnplayableBotError
from matchyard.results import rotations
from matchyard.wire.bots import BotKind

from tests.arena.bots import DUEL, write_files
from tests.arena.networks import assert_plays_as

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")
pytest.importorskip("pyspiel")

from matchyard_arena.hosts.torch_files import load_network  # noqa: E402
from matchyard_arena.hosts.workspaces import RefusalError, Workspace  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit:DeprecationWarning")

NETWORK = """\
import torch
from torch import nn

class Block(nn.Sequential):
    def __init__(self, width):
        super().__init__(nn.Linear(126, width), nn.LayerNorm(width), nn.GELU())

class Net(nn.Module):
    quirk = 0

    def __init__(self):
        super().__init__()
        self.body, self.policy, self.value = Block(16), nn.Linear(16, 7), nn.Linear(16, 1)

    def load_state_dict(self, state):
        self.quirk = int(state["value.bias"])
        super().load_state_dict(state)

    def forward(self, x, legal):
        hidden = self.body(x)
        logits = self.policy(hidden).masked_fill(~legal, -1e9)
        if self.quirk == 1 and x.sum() < 0:
            logits = -logits
        if self.quirk == 2 and torch.onnx.is_in_onnx_export():
            logits = logits * 1.01
        return logits, self.value(hidden)
"""
TRAINER = "from net import Net\nraise SystemExit('This script trains as soon as it is run.')\n"


@pytest.fixture(scope="module")
def setup(arena):
    return arena.setup("openspiel:connect_four", {})


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("code"), {"net.py": NETWORK, "train.py": TRAINER})


def new_network(runtime, seed):
    torch.manual_seed(seed)
    return runpy.run_path(runtime / "net.py", run_name="net")["Net"]().eval()


def best_of(network):
    return lambda seen, mask: network(torch.tensor(seen).reshape(1, -1), torch.tensor(mask)[None])[0].argmax()


def test_weights_in_each_usual_form_play_as_onnx_with_only_their_class(arena, setup, runtime, tmp_path):
    networks = [new_network(runtime, seed) for seed in range(3)]
    optimizer = torch.optim.Adam(networks[0].parameters())
    torch.save(
        {"model": networks[0].state_dict(), "optimizer": optimizer.state_dict()}, tmp_path / "best.pth.tar"
    )
    (tmp_path / "checkpoint-500").mkdir()
    safetensors.save_file(networks[1].half().state_dict(), tmp_path / "checkpoint-500/model.safetensors")
    for name in ("optimizer.pt", "rng_state.pth", "training_args.bin"):
        torch.save({}, tmp_path / "checkpoint-500" / name)
    torch.jit.trace(networks[2], (torch.zeros(1, 126), torch.ones(1, 7).bool())).save(tmp_path / "traced.pt")

    for name, network in zip(("best.pth.tar", "checkpoint-500", "traced.pt"), networks, strict=True):
        bot = arena.resolve(str(tmp_path / name), setup, runtime)

        assert bot.kind == BotKind.ONNX_POLICY, bot.log
        assert_plays_as(arena, setup, bot, best_of(network.float()))


def test_torchscript_plays_a_built_in_game_with_no_runtime(arena, tmp_path):
    class Glider(torch.nn.Module):
        def forward(self, bird):
            return torch.stack([bird[:, 0] + 0.2, -0.2 - bird[:, 0]], 1).softmax(1)

    torch.jit.script(Glider()).save(tmp_path / "glider.pt")
    (tmp_path / "glider.py").write_text('class P:\n def act(self, views):\n  return views["y"] < 400\n')
    bots = [arena.resolve(str(tmp_path / name), DUEL) for name in ("glider.pt", "glider.py")]

    [result] = arena.referee(DUEL).play(bots, rotations(3, (0, 1), 0)[:1])

    assert bots[0].kind == BotKind.ONNX_POLICY
    assert result.scores[0] == result.scores[1]
    assert result.behaviour[0] == result.behaviour[1]


@pytest.mark.parametrize(
    ("quirk", "reason"),
    [(1, "line 22 of net.py takes a value out of a tensor"), (2, "did not give torch's logits")],
)
def test_a_network_that_its_export_could_get_wrong_plays_in_torch(
    arena, setup, runtime, tmp_path, quirk, reason
):
    network = new_network(runtime, 0)
    torch.save(network.state_dict() | {"value.bias": torch.tensor([quirk])}, tmp_path / "net.pt")

    bot = arena.resolve(str(tmp_path / "net.pt"), setup, runtime)

    assert bot.kind == BotKind.PYTHON_POLICY
    assert reason in bot.log
    assert_plays_as(arena, setup, bot, best_of(network), first_seed=100 * quirk)


def test_a_file_cut_short_and_another_games_network_are_refused(arena, setup, runtime, tmp_path):
    torch.save(new_network(runtime, 0).state_dict(), tmp_path / "net.pt")
    write_files(tmp_path, {"cut.pt": (tmp_path / "net.pt").read_bytes()[:500]})

    with pytest.raises(UnplayableBotError, match="torch cannot read this file"):
        arena.resolve(str(tmp_path / "cut.pt"), setup, runtime)
    with pytest.raises(UnplayableBotError, match=r"Its forward must take bird \(batch, 4\)"):
        arena.resolve(str(tmp_path / "net.pt"), DUEL, runtime)


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Saves something and loads it as a host would, but in this process."""
    runtime = write_files(tmp_path / "code", {"net.py": NETWORK})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(tempfile, "tempdir", None)

    def load(saved, target="", key=None, **files):
        if saved is not None:
            torch.save(saved, tmp_path / "saved.pt")
        with Workspace(
            write_files(runtime, {f"{name}.py": text for name, text in files.items()}), next(numbers), None
        ):
            return load_network(tmp_path / "saved.pt", "pickle", target, key)

    numbers, load.network = iter(range(9)), new_network(runtime, 0)
    return load


def test_weights_are_found_under_any_prefix_and_beside_classes_that_are_not_there(
    load, tmp_path, monkeypatch
):
    state = load.network.state_dict()
    settings = type("Settings", (argparse.Namespace,), {"__module__": "__main__"})
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules["__main__"], "Settings", settings, raising=False)
        wrapped = OrderedDict((f"model._orig_mod.{name}", value) for name, value in state.items())
        torch.save(
            {"state_dict": wrapped, "args": settings(rate=1), "seen": np.ones(3)}, tmp_path / "saved.pt"
        )

    assert load(None).policy.weight.equal(state["policy.weight"])


def test_where_the_weights_or_the_class_are_in_doubt_it_asks(load):
    state = load.network.state_dict()
    twice = {"online": state, "target": {name: value + 1 for name, value in state.items()}}
    critic = "import torch\nclass Critic(torch.nn.Module): pass"

    with pytest.raises(RefusalError, match=r'as online, target.*weights_key = "online"'):
        load(twice)
    assert load(twice, key="target").policy.bias.equal(state["policy.bias"] + 1)
    with pytest.raises(RefusalError, match=r"policy.bias is \(3,\) in the file and \(7,\) in the class"):
        load(state | {"policy.bias": torch.zeros(3)})
    with pytest.raises(RefusalError, match=r'network = "net.py:Block\(width=...\)"'):
        load(state, "net.py:Block")
    assert load(state, "net.py:Block(16)")[0].weight.equal(state["body.0.weight"])
    with pytest.raises(RefusalError, match=r"Which is the network: critic.py:Critic, net.py:Net"):
        load(state, critic=critic)
