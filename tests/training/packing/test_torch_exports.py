"""What torch's default exporter writes: its own names, a batch of 1, and weights in a second file."""

from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchyard.formats.bundles import bundle
from matchyard.formats.packed import packed_source
from matchyard.games.seabed.game import GAME
from matchyard.networks.graph import read_model
from matchyard_arena.arena import Arena
from matchyard_arena.series import series
from matchyard_training.packing.files import pack_file
from matchyard_training.packing.operations import convolve
from matchyard_training.packing.quantising import quantise
from matchyard_training.packing.translating import translate

from tests.core.games.seabed.playing import SETUP

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")
nn = torch.nn


class Ordinary(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(25, 48), nn.LayerNorm(48), nn.GELU(), nn.Linear(48, 34))

    def forward(self, drones):
        return self.body(drones).split([32, 2], -1)


class Varied(nn.Module):
    def __init__(self):
        super().__init__()
        activations = nn.GELU("tanh"), nn.SiLU(), nn.ELU(), nn.Mish(), nn.ReLU6(), nn.Softplus(), nn.PReLU()
        self.embed = nn.Sequential(nn.Linear(20, 8), *activations, nn.RMSNorm(8))
        self.attend = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
        self.look = nn.Sequential(nn.Conv2d(1, 2, 3, stride=2, padding=1), nn.Flatten(), nn.Linear(48, 8))
        self.norm, self.memory = nn.BatchNorm1d(8), nn.GRUCell(8, 8)
        self.norm.running_mean.normal_()

    def forward(self, fish):
        rows = self.attend(self.embed(fish))
        pooled = rows.masked_fill(fish[..., 5:6] < 0.5, -5).amax(1) + rows.std(1) + self.look(rows[:, None])
        hidden = self.memory(self.norm(pooled), nn.functional.normalize(pooled).clamp(min=-0.2))
        return hidden.view(fish.shape[0], 2, 4)[:, :, 1:].repeat(1, 1, 2).log_softmax(-1)


def test_a_default_export_packs_plays_as_its_quantised_network_and_names_its_source(tmp_path):
    torch.manual_seed(0)
    torch.onnx.export(Ordinary().eval(), (torch.zeros(1, 2, 25),), tmp_path / "step_1.onnx", verbose=False)
    assert (tmp_path / "step_1.onnx.data").stat().st_size

    pack_file(tmp_path / "step_1.onnx", tmp_path / "bot.py", quantised=tmp_path / "cut.onnx")

    with Arena() as arena:
        banker = arena.resolve("builtin:banker", SETUP)
        packed, quantised = (
            arena.referee(SETUP).play([arena.resolve(str(path), SETUP), banker], series(GAME.seeds, 1, 2, 1))[
                0
            ]
            for path in (tmp_path / "bot.py", tmp_path / "cut.onnx")
        )
    assert (packed.scores, packed.faults, packed.behaviour) == (
        quantised.scores,
        [None, None],
        quantised.behaviour,
    )
    sources = {packed_source(BytesIO((tmp_path / name).read_bytes())) for name in ("bot.py", "cut.onnx")}
    assert sources == {bundle(tmp_path / "step_1.onnx").artifact.sha256}


def test_the_usual_layers_translate_to_what_torch_computes(tmp_path):
    torch.manual_seed(0)
    network, fish, path = Varied().eval(), torch.rand(2, 12, 20), tmp_path / "varied.onnx"
    torch.onnx.export(
        network, (fish,), path, dynamic_shapes=({0: "batch"},), external_data=False, verbose=False
    )
    model = read_model(path)
    weights = quantise(model)
    scope = {"np": np, "WEIGHTS": [one.restored() for one in weights.values()]}

    exec(
        translate(model.graph, list(weights), {"fish": "inputs"}, {"out": model.graph.output[0].name}), scope
    )

    assert "Shape" in {node.op_type for node in model.graph.node}
    np.testing.assert_allclose(
        scope["network"](fish[:1].numpy())["out"], network(fish[:1]).detach(), atol=0.01
    )


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(3, 6), st.integers(1, 3), st.integers(0, 2), st.integers(1, 3)),
        min_size=1,
        max_size=2,
    )
)
def test_a_convolution_of_any_size_padding_and_stride_is_torchs(axes):
    sizes, kernel, pads, strides = zip(*axes, strict=True)
    layer = (nn.Conv1d, nn.Conv2d)[len(axes) - 1](2, 3, kernel, strides, pads).requires_grad_(False)
    values = torch.rand(1, 2, *sizes)

    ours = convolve(values.numpy(), pads * 2, strides, layer.weight.numpy(), layer.bias.numpy())

    np.testing.assert_allclose(ours, layer(values), atol=1e-5)
