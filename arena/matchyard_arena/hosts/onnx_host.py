"""Holds many ONNX sessions and runs them on request. It keeps nothing about a match."""

import mmap
import os
import sys
from contextlib import suppress
from typing import Any, Final

import numpy as np

from matchyard_arena.hosts.channel import NEXT_STATE, STATE, serve, tensors_in

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

MAX_ROWS_PER_RUN: Final = 256
MAX_ERROR_CHARACTERS: Final = 1000
LARGE_MODEL_BYTES: Final = 16 * 1024 * 1024
MOST_INSPECTED_BYTES: Final = 64 * 1024 * 1024  # Reading a graph takes more copies of it.
TRIAL_BATCHES: Final = 5
FATAL_ONLY: Final = 4
REALS: Final = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}


class Model:
    def __init__(self, content: bytes) -> None:
        self._session = session = _open(content)
        self.description = {
            "inputs": {tensor.name: [tensor.type, tensor.shape] for tensor in session.get_inputs()},
            "outputs": {tensor.name: [tensor.type, tensor.shape] for tensor in session.get_outputs()},
            "metadata": {
                name: value[:MAX_ERROR_CHARACTERS]
                for name, value in session.get_modelmeta().custom_metadata_map.items()
                if name in ("matchyard_game", "matchyard_features")
            },
            "probabilities": [],
        }
        self._types = {tensor.name: _numpy_type(tensor.type) for tensor in session.get_inputs()}
        firsts = (tensor.shape[0] for tensor in session.get_inputs() if tensor.shape)
        self._fixed_rows = next((size for size in firsts if isinstance(size, int)), 0)
        if len(content) <= MOST_INSPECTED_BYTES and (self._fixed_rows or b"Softmax" in content):
            from matchyard_arena.hosts import onnx_graphs

            self.description["probabilities"] = onnx_graphs.softmax_outputs(content)
            with suppress(Exception):  # It then plays as it was exported.
                if 0 < self._fixed_rows <= MAX_ROWS_PER_RUN:
                    self._adopt(_open(onnx_graphs.with_free_batch(content, self._fixed_rows)))

    def run(self, tensors: dict[str, Any], wiring: list[Any], start: int, stop: int) -> None:
        """`wiring` is a `Wiring` as JSON has it."""
        inputs, outputs, width, batched = wiring
        if width:  # The shared state is as wide as the widest of the batch's models needs.
            tensors = tensors | {STATE: tensors[STATE][:, :width]}
            inputs, outputs = [*inputs, (STATE, STATE, [width])], [*outputs, (NEXT_STATE, STATE, [width])]
        names, step = [port[0] for port in outputs], (self._fixed_rows or MAX_ROWS_PER_RUN) if batched else 1
        for first in range(start, stop, step):
            last = min(first + step, stop)
            rows, batch = slice(first, last), [last - first] * batched
            if batched and self._fixed_rows > last - first:  # The last row fills the batch.
                rows, batch = np.arange(first, first + step).clip(max=last - 1), [step]  # type: ignore[assignment]
            feed = {
                name: np.ascontiguousarray(tensors[role][rows], self._types[name]).reshape(batch + shape)
                for name, role, shape in inputs
            }
            for (name, role, shape), result in zip(outputs, self._session.run(names, feed), strict=True):
                if result.shape != (expected := (*batch, *shape)):
                    raise ValueError(f"its output {name!r} has the shape {result.shape}, not {expected}")
                tensors[role][rows] = result.reshape(-1, *tensors[role].shape[1:])

    def _adopt(self, freed: Any) -> None:
        """Use a session that takes any batch, if it gives what ours does: row by row is far slower."""
        random, size = np.random.default_rng(0), self._fixed_rows
        for batches in (1, TRIAL_BATCHES):
            feed = {}
            for tensor in self._session.get_inputs():
                values = random.random((batches * size, *tensor.shape[1:]))
                feed[tensor.name] = (values if tensor.type in REALS else values > 0.3).astype(
                    self._types[tensor.name]
                )
            parts = [
                self._session.run(None, {name: values[first : first + size] for name, values in feed.items()})
                for first in range(0, batches * size, size)
            ]
            for together, *apart in zip(freed.run(None, feed), *parts, strict=True):
                expected = np.concatenate(apart)
                if together.shape != expected.shape or not np.allclose(together, expected, 1e-4, 1e-5):
                    return
        self._session, self._fixed_rows = freed, 0


def _open(content: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    options.add_session_config_entry("session.use_env_allocators", "1")
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    session.disable_fallback()
    session._model_bytes = None  # It keeps the file only for that fallback, which doubles its size.
    return session


def _numpy_type(kind: str) -> str:
    return REALS.get(kind) or kind.removeprefix("tensor(").removesuffix(")")


def handle(request: dict[str, Any], shared: mmap.mmap) -> object:
    if "load" in request:
        for name in request["drop"]:
            del _models[name]
        try:
            _models[request["load"]] = model = Model(_take_bytes(shared, request["size"]))
        except Exception as error:  # onnxruntime's errors share no base class.
            return {"error": str(error)[:MAX_ERROR_CHARACTERS]}
        return model.description
    tensors = tensors_in(shared, request["shapes"], request["rows"])
    errors = {}
    for name, wiring, start, stop in request["runs"]:
        try:
            _models[name].run(tensors, request["wirings"][wiring], start, stop)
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
