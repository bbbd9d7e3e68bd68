"""Networks as people write them, exported to ONNX."""

import numpy as np
import pytest

from tests.arena.bots import write_onnx
from tests.libraries.environments import write_constant
from tests.libraries.test_playing import courses, play

LOGITS = np.log(np.float32([4, 1]))


@pytest.fixture(scope="module")
def pennies(arena):
    return arena.setup("openspiel:matrix_mp", {"match.hands": 2})


def write(path, nodes, observation="x"):
    return write_onnx(
        path,
        [("Gemm", [observation, "zeros", "logits"], "raw"), *nodes],
        inputs={observation: ["batch", 1], "legal": ["batch", 2]},
        outputs={"y": ["batch", 2]},
        constants={"zeros": np.zeros((1, 2), "f"), "logits": LOGITS},
    )


@pytest.mark.parametrize(
    ("observation", "nodes"),
    [
        pytest.param("state", [("Identity", ["raw"], "y")], id="an observation named state"),
        pytest.param(
            "x",
            [
                ("Softmax", ["raw"], "all"),
                ("Mul", ["all", "legal"], "kept"),
                ("ReduceL1", ["kept"], "sum", {"axes": [1]}),
                ("Div", ["kept", "sum"], "y"),
            ],
            id="masked probabilities",
        ),
        pytest.param("x", [("Softmax", ["raw"], "all"), ("Log", ["all"], "y")], id="their logarithm"),
    ],
)
def test_it_plays_as_its_logits_do(arena, pennies, tmp_path, observation, nodes):
    heads = write_constant(tmp_path / "heads.onnx", 1, [99, 0])
    bots = write(tmp_path / "own.onnx", nodes, observation), write_constant(tmp_path / "l.onnx", 1, LOGITS)

    own, plain = (courses(play(arena, pennies, [bot, heads], 50)) for bot in bots)

    assert own == plain
