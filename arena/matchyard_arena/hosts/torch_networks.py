"""A torch network in a host: it maps the game's features to logits, and can export itself as ONNX."""

import inspect
import io
import math
import mmap
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Final, TypeAlias

import torch
from torch import Tensor, nn

from matchyard_arena.hosts.channel import tensors_in
from matchyard_arena.hosts.torch_files import load_network
from matchyard_arena.hosts.workspaces import RefusalError

Shapes: TypeAlias = Mapping[str, Sequence[int]]

MASK: Final = "mask"
TRIAL_ROWS: Final = 3
MAX_REASON_CHARACTERS: Final = 300


class TorchNetwork:
    def __init__(self, request: dict[str, Any], target: str, weights_key: str) -> None:
        """The request's `shapes` list the inputs, then a mask for each output, then the `outputs`."""
        torch.set_grad_enabled(False)
        torch.distributions.Distribution.set_default_validate_args(False)  # Its checks cannot be traced.
        torch.backends.mha.set_fastpath_enabled(False)  # Nor can its fused attention.
        self._shapes: Shapes = request["shapes"]
        self._outputs = {name: self._shapes[name] for name in request["outputs"]}
        self._inputs = {name: shape for name, shape in self._shapes.items() if name not in self._outputs}
        # A network has one mask, with those of all outputs in a row.
        choices = sum(map(math.prod, self._outputs.values()))
        inputs = dict(list(self._inputs.items())[: -len(self._outputs)]) | {MASK: [choices]}
        weights = Path(request["weights"])
        if request["format"] == "sb3":
            from matchyard_arena.hosts.sb3_policies import Sb3Logits

            logits: nn.Module = Sb3Logits(weights, inputs, self._outputs)
        else:
            network = load_network(weights, request["format"], target, weights_key)
            logits = _fitted(network.eval(), inputs, self._outputs)
        self._logits = _JoinedMasks(logits, len(self._outputs)).eval()

    def handle(self, request: dict[str, Any], shared: mmap.mmap) -> dict[str, Any]:
        if request.get("export"):
            return self._export(shared)
        tensors = tensors_in(shared, self._shapes, request["rows"])
        inputs = (torch.tensor(tensors[name]) for name in self._inputs)
        # TorchScript would pause to optimise, in mid-match.
        with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            outputs = self._logits(*inputs)
        for name, logits in zip(self._outputs, outputs, strict=True):
            if logits.shape != tensors[name].shape:
                raise RefusalError(
                    f"its output has the shape {tuple(logits.shape)}, not {tensors[name].shape}"
                )
            tensors[name][...] = logits.numpy()
        return {}

    def _export(self, shared: mmap.mmap) -> dict[str, Any]:
        """Leaves the model in shared memory, or says why there is none."""
        model, inputs = io.BytesIO(), _trial_inputs(self._inputs)
        with warnings.catch_warnings(record=True) as caught, _without_onnx_package():
            warnings.simplefilter("always")
            try:
                network = self._logits
                if any(isinstance(part, torch.jit.ScriptModule) for part in network.modules()):
                    network = torch.jit.trace(network, inputs, check_trace=False)  # type: ignore[no-untyped-call]
                # For a small network, tracing takes 4 ms where torch's default exporter takes 400.
                torch.onnx.export(
                    network,
                    inputs,
                    model,  # type: ignore[arg-type]
                    dynamo=False,
                    input_names=list(self._inputs),
                    output_names=list(self._outputs),
                    dynamic_axes={name: {0: "batch"} for name in self._shapes},
                )
            except Exception as error:
                return {"reason": f"{type(error).__name__}: {error}".splitlines()[0][:MAX_REASON_CHARACTERS]}
            finally:
                self._logits.eval()
        for warning in caught:
            # A trace follows one branch of an `if`, and no sample need ever take the other.
            file = Path(warning.filename)
            if warning.category.__name__ == "TracerWarning" and not file.is_relative_to(torch.__path__[0]):
                return {"reason": f"line {warning.lineno} of {file.name} takes a value out of a tensor"}
        shared[: model.tell()] = model.getbuffer()
        return {"size": model.tell()}


@contextmanager
def _without_onnx_package() -> Iterator[None]:
    """A trainer's environment may lack it, and the exporter uses it only to look for custom operations."""
    empty = SimpleNamespace(graph=SimpleNamespace(node=[]))
    stand_in: Any = SimpleNamespace(load_model_from_string=lambda _: empty)
    sys.modules.setdefault("onnx", stand_in)
    try:
        yield
    finally:
        if sys.modules["onnx"] is stand_in:
            del sys.modules["onnx"]


class _JoinedMasks(nn.Module):
    def __init__(self, network: nn.Module, masks: int) -> None:
        super().__init__()
        self.network, self._masks = network, masks

    def forward(self, *inputs: Tensor) -> Any:
        masks = [mask.flatten(1) for mask in inputs[-self._masks :]]
        return self.network(*inputs[: -self._masks], torch.cat(masks, 1))


class _Call(nn.Module):
    """One way to hand the game's tensors to a network's `forward`."""

    def __init__(self, network: nn.Module, prepare: list[tuple[int, Callable[[Tensor], Tensor]]]) -> None:
        super().__init__()
        self.network, self._prepare = network, prepare
        self.outputs: Shapes = {}
        self.gives_probabilities = False

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        arguments = [prepare(inputs[index]) for index, prepare in self._prepare]
        returned = self.network(*arguments)
        if isinstance(returned, Mapping):
            named = self.outputs.keys() <= returned.keys()
            returned = [returned[name] for name in (self.outputs if named else returned)]
        elif not isinstance(returned, tuple | list):
            returned = [returned]
        found = (getattr(one, "logits", one).float() for one in returned[: len(self.outputs)])
        return tuple(one.log() if self.gives_probabilities else one for one in found)


def _fitted(network: nn.Module, inputs: Shapes, outputs: Shapes) -> nn.Module:
    """The first way of calling the network that gives logits of the right shapes."""
    wanted = [(TRIAL_ROWS, *shape) for shape in outputs.values()]
    found, cause = None, None
    for prepare in _ways_to_call(network, inputs):
        call = _Call(network, prepare).eval()
        call.outputs = outputs
        try:
            returned = call(*_trial_inputs(inputs))
        except Exception as error:
            cause = cause or error
        else:
            if (found := [tuple(one.shape) for one in returned]) == wanted:
                sums = (one.sum(-1) if one.min() >= 0 else torch.zeros(1) for one in returned)
                call.gives_probabilities = all(((one - 1).abs() < 1e-4).all() for one in sums)
                return call
    raise RefusalError(
        f"Its forward must take {_spell(inputs)} and return {_spell(outputs)}. "
        f"For a batch of {TRIAL_ROWS} it "
        + (f"returned {', '.join(map(str, found))}." if found else f"raised {type(cause).__name__}.")
    ) from cause


def _trial_inputs(inputs: Shapes) -> tuple[Tensor, ...]:
    """Zeros and ones, with every choice legal."""
    generator = torch.Generator().manual_seed(0)
    return tuple(
        torch.randint(int(name.startswith(MASK)), 2, (TRIAL_ROWS, *shape), generator=generator).float()
        for name, shape in inputs.items()
    )


def _ways_to_call(
    network: nn.Module, inputs: Shapes
) -> Iterator[list[tuple[int, Callable[[Tensor], Tensor]]]]:
    """Inputs go by name if `forward` uses the game's names, or else in order."""
    names, parameters = list(inputs), _parameters(network)
    if not (parameters and set(parameters) <= set(names)):
        parameters = names[: len(parameters) or len(names) - (MASK in names)]

    def forms(name: str) -> list[Callable[[Tensor], Tensor]]:
        if name == MASK:
            return [lambda mask: mask > 0, lambda mask: mask]
        flat = [lambda tensor: tensor.reshape(-1, math.prod(inputs[name]))]
        return [lambda tensor: tensor, *(flat if len(set(names) - {MASK}) == 1 else [])]

    for chosen in product(*map(forms, parameters)):
        yield list(zip(map(names.index, parameters), chosen, strict=True))


def _parameters(network: nn.Module) -> list[str]:
    """Those that `forward` needs, and an optional mask that follows them."""
    if isinstance(network, torch.jit.ScriptModule):
        method: Any = network.forward
        listed = [(one.name, one.has_default_value()) for one in method.schema.arguments[1:]]
    else:
        parameters = inspect.signature(network.forward).parameters.values()
        positional = (one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD)
        listed = [(one.name, one.default is not one.empty) for one in positional]
    needed = [name for name, optional in listed if not optional]
    return needed + [name for name, _ in listed[len(needed) :][:1] if MASK in name or "legal" in name]


def _spell(shapes: Shapes) -> str:
    spelt = (f"{name} ({', '.join(map(str, ['batch', *shape]))})" for name, shape in shapes.items())
    return ", ".join(f"perhaps {one}" if one.startswith(MASK) else one for one in spelt)
