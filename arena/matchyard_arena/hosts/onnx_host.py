"""Holds many ONNX sessions and runs them on request. It keeps nothing about a match."""

import math
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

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

Rows: TypeAlias = dict[str, tuple[NDArray[np.float32], tuple[int, ...]]]


class Call:
    """One run of a session. Each input and output is some shared rows, and the model's shape for them."""

    def __init__(self, session: Any, types: dict[str, str], inputs: Rows, outputs: Rows) -> None:
        self._session, self._outputs, self._names = session, outputs, list(outputs)
        self._feed, self._copies = {}, []
        for name, (rows, shape) in inputs.items():
            if rows.dtype == types[name] and rows.flags.c_contiguous and rows.size == math.prod(shape):
                self._feed[name] = rows.reshape(shape)
            else:
                self._feed[name] = np.empty(shape, types[name])
                self._copies.append((self._feed[name].reshape(-1, *rows.shape[1:]), rows))

    def run(self) -> None:
        for copy, rows in self._copies:
            copy[: len(rows)], copy[len(rows) :] = rows, rows[-1]  # The last row fills a fixed batch.
        for name, result in zip(self._names, self._session.run(self._names, self._feed), strict=True):
            rows, expected = self._outputs[name]
            if result.shape != expected:
                raise ValueError(f"its output {name!r} has the shape {result.shape}, not {expected}")
            rows[...] = result.reshape(-1, *rows.shape[1:])[: len(rows)]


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

    def calls(self, tensors: dict[str, Any], wiring: list[Any], start: int, stop: int) -> Iterator[Call]:
        """What plays these rows, whatever they hold by then. `wiring` is a `Wiring` as JSON has it."""
        inputs, outputs, width, batched = wiring
        if width:  # The shared state is as wide as the widest of the batch's models needs.
            tensors = tensors | {STATE: tensors[STATE][:, :width]}
            inputs, outputs = [*inputs, (STATE, STATE, [width])], [*outputs, (NEXT_STATE, STATE, [width])]
        step = (self._fixed_rows or MAX_ROWS_PER_RUN) if batched else 1
        for first in range(start, stop, step):
            last = min(first + step, stop)
            batch = [self._fixed_rows or last - first] * batched
            sources, targets = (
                {name: (tensors[role][first:last], (*batch, *shape)) for name, role, shape in ports}
                for ports in (inputs, outputs)
            )
            yield Call(self._session, self._types, sources, targets)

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
    """A request loads a model, or runs a batch. An empty one runs the last batch again."""
    if request:
        _calls.clear()
    if "load" in request:
        for name in request["drop"]:
            del _models[name]
        try:
            _models[request["load"]] = model = Model(_take_bytes(shared, request["size"]))
        except Exception as error:  # onnxruntime's errors share no base class.
            return {"error": str(error)[:MAX_ERROR_CHARACTERS]}
        return model.description
    if request:
        tensors = tensors_in(shared, request["shapes"], request["rows"])
        for name, wiring, start, stop in request["runs"]:
            _calls[name] = list(_models[name].calls(tensors, request["wirings"][wiring], start, stop))
    errors = {}
    for name, calls in _calls.items():
        try:
            for call in calls:
                call.run()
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
_calls: dict[str, list[Call]] = {}  # Of the last batch, by model

if __name__ == "__main__":
    _share_one_allocator()
    serve(handle)
