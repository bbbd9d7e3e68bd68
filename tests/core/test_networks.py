import numpy as np
import onnx
import pytest

from matchyard.errors import InvalidInputError
from matchyard.games.registry import find_game
from matchyard.networks.graph import count_parameters, random_layers, read_model
from matchyard.networks.initial import initial_policy, network_of
from matchyard_arena.hosts.onnx_host import onnxruntime

from tests.support import run_matchyard


@pytest.mark.parametrize("name", ["seabed", "halite", "flappy"])
def test_an_untrained_policy_follows_its_games_contract(name):
    contract, model = find_game(name).contract, initial_policy(find_game(name))
    session = onnxruntime.InferenceSession(model.SerializeToString())

    inputs = {one.name: np.ones((3, *one.shape[1:]), np.float32) for one in session.get_inputs()}
    outputs = session.run(list(contract.outputs), inputs)

    onnx.checker.check_model(model, full_check=True)
    assert inputs.keys() - {"state"} == contract.inputs.keys()
    assert [one.shape[1:] for one in outputs] == list(contract.outputs.values())
    assert all(np.isfinite(one).all() and one.std() > 0 for one in outputs)


def test_policy_init_writes_the_156k_network_that_its_seed_chooses(tmp_path):
    run_matchyard("policy", "init", "seabed", tmp_path / "new" / "net.onnx", "--seed", 7)

    model = read_model(tmp_path / "new" / "net.onnx")
    assert round(count_parameters(model), -3) == 156_000
    assert model == initial_policy(find_game("seabed"), 7) != initial_policy(find_game("seabed"), 8)


@pytest.mark.parametrize(
    ("name", "other"), [("seabed", "flappy"), ("flappy", "halite"), ("halite", "seabed")]
)
def test_layers_are_read_back_from_our_network_and_from_no_other(name, other):
    network = network_of(find_game(name))
    model = network.model(random_layers(network.sizes, 3))

    assert network.model(network.layers_in(model)) == model
    assert network.layers_in(initial_policy(find_game(other))) is None


@pytest.mark.parametrize("length", [0, 5000])
def test_a_file_cut_short_is_named(tmp_path, length):
    (tmp_path / "cut.onnx").write_bytes(initial_policy(find_game("seabed")).SerializeToString()[:length])

    with pytest.raises(InvalidInputError, match=r"cut\.onnx"):
        read_model(tmp_path / "cut.onnx")
