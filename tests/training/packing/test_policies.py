import ast
from itertools import islice

import numpy as np
import pytest
from onnx import helper

from matchyard.errors import InvalidInputError, TooLargeError, UnplayableBotError
from matchyard.games.registry import find_game
from matchyard.games.seabed.game import GAME
from matchyard.networks.graph import Graph, dense_layers, read_model
from matchyard.networks.initial import initial_policy
from matchyard_arena.arena import Arena
from matchyard_arena.hosts.onnx_host import onnxruntime
from matchyard_arena.series import series
from matchyard_bots.seabed.catalog import NETWORK
from matchyard_training.packing.bundler import bundle_source
from matchyard_training.packing.files import pack_file
from matchyard_training.packing.policies import pack_policy
from matchyard_training.packing.quantising import quantise, quantised_model
from matchyard_training.packing.translating import translate

from tests.core.games.seabed.playing import SETUP, recorded_lines, recorded_views
from tests.support import recorded_matches, run_matchyard

LANE = np.array([0])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    (folder / "net.onnx").write_bytes(initial_policy(GAME).SerializeToString())
    run_matchyard("pack", "net.onnx", "--out", "bot.py", "--quantised", "cut/quantised.onnx", cwd=folder)
    run_matchyard("pack", NETWORK, "--out", "2/bot.py", "--quantised", "2/cut/quantised.onnx", cwd=folder)
    return folder


@pytest.mark.parametrize(("version", "more"), [("", set()), ("2", {"partial"})])
def test_each_network_fits_and_needs_only_numpy(folder, version, more):
    source = (folder / version / "bot.py").read_text("utf-8")

    nodes = ast.walk(ast.parse(source, feature_version=(3, 9)))
    imported = {
        alias.name for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for alias in node.names
    }
    assert len(source.encode("utf-16-le")) // 2 < 100_000
    assert imported == {"math", "numpy", "os", "zlib", *more}


@pytest.mark.parametrize("version", ["", "2"])
def test_as_a_program_it_scores_what_its_quantised_network_scores(folder, version):
    with Arena() as arena:
        packed, quantised = (
            arena.referee(SETUP).play(
                [arena.resolve(str(folder / version / name), SETUP), arena.resolve("builtin:banker", SETUP)],
                series(GAME.seeds, 1, 2, 2),
            )
            for name in ("bot.py", "cut/quantised.onnx")
        )

    assert [(one.scores, one.faults, one.behaviour) for one in packed] == [
        (one.scores, [None, None], one.behaviour) for one in quantised
    ]


def test_its_features_from_the_official_text_equal_the_compiled_ones():
    plain = {}
    exec(bundle_source("matchyard_training.packing.packed_bot", "read_views", "encode", "TRACKS"), plain)

    for index, recording in enumerate(recorded_matches("seabed").values()):
        seat, memory, features = index % 2, np.zeros(1, plain["TRACKS"]), SETUP.features(1)
        views = recorded_views(recording)[seat]
        reader = plain["read_views"](iter(recorded_lines(recording, seat)).__next__)
        for turn, read in enumerate(islice(reader, len(views))):
            ours, theirs = plain["encode"](memory, read, LANE), features.encode(views[turn : turn + 1], LANE)

            assert all(np.array_equal(ours[name], theirs[name]) for name in theirs), (recording["seed"], turn)


def test_its_second_features_equal_the_compiled_ones_too():
    plain = {}
    exec(bundle_source("matchyard_training.packing.packed_bot", "SECOND_PILOT", "TRACKS"), plain)

    for index, recording in enumerate(islice(recorded_matches("seabed").values(), 8)):
        memory, features = np.zeros(1, plain["TRACKS"]), SETUP.with_features(2).features(1)
        for view in recorded_views(recording)[index % 2, :60, None]:
            ours, theirs = plain["SECOND_PILOT"][0](memory, view, LANE), features.encode(view, LANE)

            assert np.array_equal(ours["drones"], theirs["drones"]), (recording["seed"], view["turn"])


def test_input_layers_keep_16_bits_and_the_rest_8(folder):
    model = read_model(folder / "net.onnx")

    precise = [
        one.levels.shape[1]
        for one in quantise(model).values()
        if one.levels.ndim > 1 and one.levels.itemsize == 2
    ]

    assert precise == [shape[-1] for shape in GAME.contract.inputs.values()]
    for original, cut in zip(
        dense_layers(model), dense_layers(read_model(folder / "cut/quantised.onnx")), strict=True
    ):
        assert np.abs(original.weight - cut.weight).max() <= np.abs(original.weight).max() / 250


def test_what_does_not_fit_is_refused_with_the_excess(folder):
    length = len((folder / "bot.py").read_text("utf-8"))

    with pytest.raises(TooLargeError, match=f"{length - 50_000:,} over"):
        pack_file(folder / "net.onnx", folder / "small.py", limit=50_000)

    assert not (folder / "small.py").exists()


def test_another_games_policy_and_weights_that_are_nan_are_refused():
    broken = initial_policy(GAME)
    weights = broken.graph.initializer[1]
    weights.raw_data = np.full(weights.dims, np.nan, np.float32).tobytes()

    with pytest.raises(UnplayableBotError, match="made for 'flappy'"):
        pack_policy(initial_policy(find_game("flappy")))
    with pytest.raises(InvalidInputError, match="NaN"):
        pack_policy(broken)


def test_other_networks_translate_to_what_onnxruntime_computes():
    graph, random = Graph(), np.random.default_rng(0)
    fish = graph.apply("MatMul", "fish", graph.constant(random.normal(size=(20, 6)).astype(np.float32)))
    fish = graph.apply("Transpose", graph.apply("LeakyRelu", fish, alpha=0.2), perm=[0, 2, 1])
    mean = graph.apply("Squeeze", graph.apply("ReduceMean", fish, axes=[2]), graph.constant(np.array([2])))
    total = graph.apply("ReduceSum", graph.apply("Relu", fish), graph.constant(np.array([-1])), keepdims=0)
    two = graph.apply("Constant", value=helper.make_tensor("two", 1, [], [2.0]))
    rows = graph.apply("Gather", graph.apply("Shape", mean), graph.constant(np.array([0])))
    mean = graph.apply("Reshape", mean, graph.apply("Concat", rows, graph.constant(np.array([0])), axis=0))
    both = graph.apply(
        "Unsqueeze", graph.apply("Div", graph.apply("Sub", mean, total), two), graph.constant(np.array([1]))
    )
    graph.apply("Identity", graph.apply("Flatten", both), name="out")
    model = quantised_model(graph.model("seabed", GAME.contract, {"fish": (12, 20)}, {"out": (6,)}))
    weights, inputs = quantise(model), {"fish": random.normal(size=(1, 12, 20)).astype(np.float32)}
    scope = {"np": np, "WEIGHTS": [one.restored() for one in weights.values()]}

    exec(translate(model.graph, list(weights), {"fish": "inputs['fish']"}, {"out": "out"}), scope)

    expected = onnxruntime.InferenceSession(quantised_model(model).SerializeToString()).run(None, inputs)[0]
    np.testing.assert_allclose(scope["network"](inputs)["out"], expected, rtol=1e-4)


def test_an_operation_that_cannot_be_packed_is_named():
    graph = Graph()
    graph.apply("Hardmax", "fish", name="out")

    with pytest.raises(InvalidInputError, match=r"Hardmax.*--into"):
        translate(graph.model("seabed", GAME.contract, {}, {}).graph, [], {"fish": "fish"}, {"out": "out"})


def test_a_network_that_would_play_otherwise_once_packed_is_refused():
    graph = Graph()
    half = graph.apply("Div", graph.constant(np.array([5])), graph.constant(np.array([2])))  # Whole: 2
    one_row = graph.apply("Gather", graph.apply("Flatten", "fish"), half, axis=1)
    for name, shape in GAME.contract.outputs.items():
        graph.apply("Add", one_row, graph.constant(np.zeros((1, *shape), np.float32)), name=name)

    with pytest.raises(InvalidInputError, match=r"would not compute.*--into"):
        pack_policy(graph.model("seabed", GAME.contract, GAME.contract.inputs, GAME.contract.outputs))
