import io
import pickle
import zipfile

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from matchyard.errors import InvalidInputError
from matchyard.formats.bundles import bundle

from tests.arena.bots import write_files


class VecNormalize(str):
    """Pickled under the name of Stable-Baselines3's class."""


def save_split(path, sizes=(300,), **options):
    weights = [numpy_helper.from_array(np.arange(size, dtype="f"), f"w{i}") for i, size in enumerate(sizes)]
    constant = helper.make_node("Constant", [], ["c"], value=numpy_helper.from_array(np.ones(40, "f"), "c"))
    model = helper.make_model(helper.make_graph([constant], "net", [], [], weights))
    whole = onnx.load_model_from_string(model.SerializeToString())
    options = {"location": f"{path.name}.data", "size_threshold": 100, "convert_attribute": True} | options
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, save_as_external_data=True, **options)
    return whole


def save_sb3(folder, model, *normalisers):
    with zipfile.ZipFile(folder / model, "w") as archive:
        archive.writestr("data", "{}")
        archive.writestr("policy.pth", "weights")
    for name in normalisers:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(pickle.dumps(VecNormalize(name)))
    return folder / model


@given(st.lists(st.sampled_from([0, 1, 31, 32, 4095, 4096, 300_000]), max_size=4), st.booleans())
def test_external_data_is_joined_to_its_model(tmp_path_factory, sizes, in_one_file):
    path = tmp_path_factory.mktemp("run") / "step_1.onnx"
    whole = save_split(path, sizes, all_tensors_to_one_file=in_one_file)

    joined = onnx.load_model_from_string(bundle(path).content)

    joined.graph.initializer.sort(key=lambda tensor: tensor.name)
    assert joined == whole


def test_a_folder_that_holds_one_model_is_that_model(tmp_path):
    save_split(tmp_path / "step_5/model.onnx")
    write_files(tmp_path / "step_5", {"config.json": "{}", "optimizer.pt": ""})

    packed = bundle(tmp_path / "step_5")

    assert (packed.filename, packed.content) == (
        "step_5.onnx",
        bundle(tmp_path / "step_5/model.onnx").content,
    )
    assert bundle(write_files(tmp_path / "step_5", {"main.py": ""})).filename == "step_5.tar.gz"


def test_external_data_that_is_short_missing_or_elsewhere_is_refused(tmp_path):
    save_split(path := tmp_path / "run/net.onnx")
    (tmp_path / "run/net.onnx.data").write_bytes(b"half")
    with pytest.raises(InvalidInputError, match="cut short"):
        bundle(path)
    (tmp_path / "run/net.onnx.data").rename(tmp_path / "secret.key")
    with pytest.raises(InvalidInputError, match=r"net\.onnx\.data, which is not beside it"):
        bundle(path)
    path.write_bytes(path.read_bytes().replace(b"net.onnx.data", b"../secret.key"))
    with pytest.raises(InvalidInputError, match="hidden or not beside it"):
        bundle(path)


@pytest.mark.parametrize(
    ("model", "own", "others"),
    [
        ("ppo_64_steps.zip", "ppo_vecnormalize_64_steps.pkl", ["a2c_vecnormalize_64_steps.pkl"]),
        ("ppo2_64.zip", "norm_64.pkl", ["norm_128.pkl", "norm.pkl"]),
        ("ppo_64.zip", "vec_normalize.pkl", []),
        ("Pong-v1.zip", "Pong-v1/vecnormalize.pkl", []),
        ("best.zip", "best_vecnormalize.pkl", ["norm_64.pkl"]),
    ],
)
def test_a_zip_takes_its_own_normaliser(tmp_path, model, own, others):
    packed = bundle(save_sb3(tmp_path, model, own, *others))

    with zipfile.ZipFile(io.BytesIO(packed.content)) as archive:
        assert pickle.loads(archive.read("vecnormalize.pkl")) == own
    assert bundle(packed.save(tmp_path / "downloaded.zip")).content == packed.content


def test_a_zip_does_not_go_without_a_normaliser_where_others_have_one(tmp_path):
    with pytest.raises(InvalidInputError, match=r"Copy its own to best_vecnormalize\.pkl"):
        bundle(save_sb3(tmp_path, "best.zip", "ppo_vecnormalize_64_steps.pkl"))
