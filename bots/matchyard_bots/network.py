"""A built-in bot that is one of our own trained networks, and so needs no sandbox."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from matchyard.games.interface import Indices, Records, Setup

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


class Network:
    """It has no memory but that of its features, and takes its likeliest actions."""

    def __init__(self, setup: Setup, path: Path, lanes: int) -> None:
        assert setup.game.contract
        self._session, self._features = _session(path), setup.features(lanes)
        self._outputs = list(setup.game.contract.outputs)

    def act(self, views: Records, lanes: Indices) -> Records:
        logits = self._session.run(self._outputs, self._features.encode(views, lanes))
        return self._features.best_actions(views, lanes, dict(zip(self._outputs, logits, strict=True)))


@cache
def _session(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
