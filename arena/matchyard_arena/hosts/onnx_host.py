"""Holds many ONNX sessions and runs them on request. It keeps nothing about a match."""

import mmap
import os
import sys
from typing import Any, Final

import numpy as np

from matchyard_arena.hosts.channel import NEXT_STATE, STATE, serve, tensors_in

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

MAX_ROWS_PER_RUN: Final = 256
MAX_ERROR_CHARACTERS: Final = 1000
LARGE_MODEL_BYTES: Final = 16 * 1024 * 1024
FATAL_ONLY: Final = 4


class Model:
    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = FATAL_ONLY
        options.add_session_config_entry("session.use_env_allocators", "1")
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._session.disable_fallback()
        self._session._model_bytes = None  # It keeps the file only for that fallback, which doubles its size.
        self._inputs = {tensor.name: tensor.shape for tensor in self._session.get_inputs()}

    def describe(self) -> dict[str, Any]:
        session = self._session
        return {
            "inputs": {tensor.name: [tensor.type, tensor.shape] for tensor in session.get_inputs()},
            "outputs": {tensor.name: [tensor.type, tensor.shape] for tensor in session.get_outputs()},
            "metadata": {
                name: value[:MAX_ERROR_CHARACTERS]
                for name, value in session.get_modelmeta().custom_metadata_map.items()
                if name in ("matchyard_game", "matchyard_features")
            },
        }

    def run(self, tensors: dict[str, Any], outputs: list[str], rows: slice) -> None:
        feed = {name: tensors[name][rows] for name in self._inputs}
        targets = {name: tensors[name][rows] for name in outputs}
        if STATE in feed:  # The shared state is as wide as the widest of the batch's models needs.
            width = self._inputs[STATE][1]
            feed[STATE] = np.ascontiguousarray(feed[STATE][:, :width])
            targets[NEXT_STATE] = tensors[STATE][rows, :width]
        for (name, target), result in zip(
            targets.items(), self._session.run(list(targets), feed), strict=True
        ):
            if result.shape != target.shape:
                raise ValueError(f"its output {name!r} has the shape {result.shape}, not {target.shape}")
            target[...] = result


def handle(request: dict[str, Any], shared: mmap.mmap) -> object:
    if "load" in request:
        for name in request["drop"]:
            del _models[name]
        try:
            _models[request["load"]] = model = Model(_take_bytes(shared, request["size"]))
        except Exception as error:  # onnxruntime's errors share no base class.
            return {"error": str(error)[:MAX_ERROR_CHARACTERS]}
        return model.describe()
    tensors = tensors_in(shared, request["shapes"], request["rows"])
    errors = {}
    for name, start, stop in request["runs"]:
        try:
            for first in range(start, stop, MAX_ROWS_PER_RUN):
                _models[name].run(
                    tensors, request["outputs"], slice(first, min(first + MAX_ROWS_PER_RUN, stop))
                )
        except Exception as error:
            errors[name] = str(error)[:MAX_ERROR_CHARACTERS]
    return errors


def _take_bytes(shared: mmap.mmap, size: int) -> bytes:
    content = shared[:size]
    if sys.platform == "linux" and size > LARGE_MODEL_BYTES:
        shared.madvise(mmap.MADV_REMOVE)  # Loading needs three more copies, within the same limit.
    return content


def _share_one_allocator() -> None:
    """Otherwise each session keeps the memory of its largest batch."""
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))


_models: dict[str, Model] = {}

if __name__ == "__main__":
    _share_one_allocator()
    serve(handle)
