"""The memory that `matchyard submit` takes for 400 MB of weights."""

import os
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from matchyard.client.entrants import Upload
from matchyard.wire.leagues import LeagueDraft

from benchmarks.report import report
from benchmarks.table import Table
from tests.yard import Yard

SIZE = 400 << 20


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Yard(folder := Path(scratch), command="server") as yard:
        yard.client.create_league(LeagueDraft(name="large", game="flappy", sparring=False))
        yard.client.add_runtime("net", Upload("net.py", b"pass"))
        (run := folder / "run").mkdir()
        weights = numpy_helper.from_array(np.random.default_rng(0).random(SIZE // 4, "f"), "weights")
        model = helper.make_model(helper.make_graph([], "net", [], [], [weights]))
        onnx.save(model, run / "net.onnx", save_as_external_data=True, location="net.onnx.data")
        for label, words in {
            "A file": [run / "net.onnx.data", "--runtime", "net"],
            "A folder": [run, "--runtime", "net"],
            "An ONNX model with external data": [run / "net.onnx"],
        }.items():
            (table := Table()).command("submit", *words, "--league", "large", env=os.environ | yard.env)
            report(label, table.command_mb, "MB", at_most=200)


if __name__ == "__main__":
    main()
