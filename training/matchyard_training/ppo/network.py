"""The networks of `matchyard.networks` in torch. That package gives their sizes and writes them as ONNX."""

import math
from collections.abc import Mapping
from typing import Final, NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear, relu, silu

from matchyard.networks.feedforward import DILATIONS, HIDDEN, FeedforwardNetwork
from matchyard.networks.graph import KERNEL, Layer
from matchyard.networks.interface import VALUE, Network
from matchyard.networks.recurrent import RecurrentNetwork
from matchyard.networks.steering import PULLS, SteeringNetwork

HEAD_GAIN: Final = 0.01  # Training starts from nearly even choices


class Memory(NamedTuple):
    """What a recurrent network needs beside its inputs, whose rows are then `fresh` flattened."""

    state: Tensor  # (seats, size), before the first turn
    fresh: Tensor  # (turns, seats): true on a seat's first turn of a match
    acting: Tensor | None = None  # (turns, seats), if some rows are only padding


class Outputs(NamedTuple):
    logits: dict[str, Tensor]  # Each (rows, ...) as in the contract
    values: Tensor  # (rows,)
    state: Tensor | None  # After the last turn


class Policy(nn.Module):
    def __init__(self, network: Network, generator: torch.Generator, precision: torch.dtype) -> None:
        """`precision` is that of the arithmetic before the heads. The weights stay float32."""
        super().__init__()
        self.network, self.precision = network, precision
        self.weights, self.biases = nn.ParameterDict(), nn.ParameterDict()
        for name, (outputs, inputs) in network.sizes.items():
            gain = (
                HEAD_GAIN
                if name in (*network.heads, PULLS)
                else 1.0
                if name.startswith("gru")
                else math.sqrt(2)
            )
            key = _key(name)
            self.weights[key] = torch.randn(outputs, inputs, generator=generator) * gain / math.sqrt(inputs)
            self.biases[key] = torch.zeros(outputs)
        self._layers = {name: (self.weights[_key(name)], self.biases[_key(name)]) for name in network.sizes}
        self._circular: set[str] = set()

    def model(self) -> onnx.ModelProto:
        return self.network.model(self.layers())

    def layers(self) -> dict[str, Layer]:
        return {
            name: Layer(*(part.detach().cpu().numpy().copy() for part in self._layer(name)))
            for name in self._layers
        }

    @torch.no_grad()
    def load_layers(self, layers: Mapping[str, Layer]) -> None:
        for name, parameters in self._layers.items():
            for parameter, values in zip(parameters, layers[name], strict=True):
                parameter.copy_(self._as_learnt(name, torch.tensor(values, device=parameter.device)))

    def _learn_as_waves(self, name: str, shape: tuple[int, ...]) -> None:
        """For a head whose choices lie on a circle."""
        self.register_buffer(f"{name}_waves", _waves(shape), persistent=False)
        self._circular.add(name)

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        weight, bias = self._layers[name]
        if name not in self._circular:
            return weight, bias
        waves = self.get_buffer(f"{name}_waves")
        return waves @ weight, waves @ bias

    def _as_learnt(self, name: str, values: Tensor) -> Tensor:
        if name in self._circular:
            values = torch.linalg.solve(self.get_buffer(f"{name}_waves"), values)
        return values

    def _hidden_layer(self, name: str) -> tuple[Tensor, Tensor]:
        weight, bias = self._layers[name]
        return weight.to(self.precision), bias.to(self.precision)

    def _outputs(self, sources: Mapping[str, Tensor], state: Tensor | None) -> Outputs:
        heads = {
            name: linear(sources[name], *self._layer(name)).view(-1, *shape)
            for name, shape in self.network.heads.items()
        }
        values = heads.pop(VALUE).squeeze(-1)
        return Outputs(heads, values, state)


class FeedforwardPolicy(Policy):
    network: FeedforwardNetwork

    def forward(self, inputs: Mapping[str, Tensor], memory: None = None) -> Outputs:
        parts, network = {name: inputs[name] for name in self.network.contract.inputs}, self.network
        if network.map:
            cells = parts[network.map].contiguous(memory_format=torch.channels_last)
            for name, dilation in DILATIONS.items():
                weight, bias = self._hidden_layer(name)
                filters = weight.view(len(weight), -1, KERNEL, KERNEL)
                cells = relu(
                    conv2d(cells, filters, bias, padding=dilation * (KERNEL // 2), dilation=dilation)
                )
            parts[network.map] = cells.mean((2, 3))
        hidden = torch.cat([part.reshape(len(part), -1) for part in parts.values()], dim=1)
        for name in HIDDEN:
            hidden = linear(hidden, *self._hidden_layer(name)).relu_()
        sources = dict.fromkeys(network.heads, hidden.float())
        if network.map:
            context = linear(hidden, *self._hidden_layer("context"))
            cells = relu(cells.permute(0, 2, 3, 1) + context[:, None, None])
            sources |= dict.fromkeys(network.cell_heads, cells.float())
        return self._outputs(sources, None)


class RecurrentPolicy(Policy):
    network: RecurrentNetwork

    def __init__(self, network: RecurrentNetwork, generator: torch.Generator, precision: torch.dtype) -> None:
        super().__init__(network, generator, precision)
        for name in network.design.circular:
            self._learn_as_waves(name, network.heads[name])

    def forward(self, inputs: Mapping[str, Tensor], memory: Memory) -> Outputs:
        joined = torch.cat([self._encode(name, inputs[name]) for name in self.network.design.widths], dim=-1)
        of_inputs = linear(joined, *self._hidden_layer("gru_input")).view(*memory.fresh.shape, -1)
        recurrent, states, state = self._hidden_layer("gru_state"), [], memory.state.to(self.precision)
        kept_states = (~memory.fresh).unsqueeze(-1).to(self.precision)
        for turn, (of_input, kept) in enumerate(zip(of_inputs, kept_states, strict=True)):
            before = state * kept
            after = _gru_step(of_input, linear(before, *recurrent), before)
            state = (
                after if memory.acting is None else torch.where(memory.acting[turn, :, None], after, state)
            )
            states.append(state)
        return self._outputs(dict.fromkeys(self.network.heads, torch.cat(states).float()), state.float())

    def _encode(self, name: str, rows: Tensor) -> Tensor:
        for depth in range(self.network.design.depth):
            rows = linear(silu(rows) if depth else rows, *self._hidden_layer(f"{name}_{depth}"))
        return silu(rows.amax(dim=1) if name in self.network.design.pooled else rows.flatten(1))


class SteeringPolicy(Policy):
    network: SteeringNetwork

    def __init__(self, network: SteeringNetwork, generator: torch.Generator, precision: torch.dtype) -> None:
        super().__init__(network, generator, precision)
        self._learn_as_waves(network.design.headings, network.heads[network.design.headings][-1:])
        self.register_buffer("compass", torch.tensor(network.compass), persistent=False)

    def forward(self, inputs: Mapping[str, Tensor], memory: None = None) -> Outputs:
        network, design = self.network, self.network.design
        hidden = rows = inputs[network.input].flatten(0, 1)
        for name in network.hidden:
            hidden = linear(hidden, *self._hidden_layer(name)).relu_()
        names = [PULLS, *network.heads]
        weight, bias = map(torch.cat, zip(*map(self._layer, names), strict=True))
        parts = linear(hidden, weight.to(self.precision)).float().add_(bias)
        heads = dict(
            zip(names, torch.split(parts, [network.sizes[name][0] for name in names], 1), strict=True)
        )
        pulled = heads.pop(PULLS).repeat(1, 2) * rows[:, : 2 * design.bearings]
        heads[design.headings] = torch.addmm(heads[design.headings], pulled, self.get_buffer("compass"))
        values = heads.pop(VALUE).reshape(-1, network.units).mean(1)
        return Outputs(
            {name: one.reshape(-1, *network.heads[name]) for name, one in heads.items()}, values, None
        )


def make_policy(network: Network, seed: int, precision: torch.dtype = torch.float32) -> Policy:
    generator = torch.Generator().manual_seed(seed)
    if isinstance(network, RecurrentNetwork):
        return RecurrentPolicy(network, generator, precision)
    if isinstance(network, SteeringNetwork):
        return SteeringPolicy(network, generator, precision)
    return FeedforwardPolicy(network, generator, precision)


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it: there it multiplies several times faster."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def _key(name: str) -> str:
    """A game may name an output as torch names a method."""
    return f"{name}_" if hasattr(nn.ParameterDict, name) else name


def _gru_step(of_input: Tensor, of_state: Tensor, state: Tensor) -> Tensor:
    sizes = [2 * state.shape[-1], state.shape[-1]]
    (input_gates, input_candidate), (state_gates, recalled) = (
        torch.split(one, sizes, -1) for one in (of_input, of_state)
    )
    reset, update = (input_gates + state_gates).sigmoid().chunk(2, -1)
    return torch.addcmul(input_candidate, reset, recalled).tanh().lerp(state, update)


def _waves(shape: tuple[int, ...]) -> Tensor:
    """From Fourier coefficients to the logits of choices that lie on a circle.

    The head is still linear, but learns in this basis with the slow waves weighted most, so that
    what is learnt of one heading carries over to its neighbours.
    """
    count = shape[-1]
    angles = np.arange(count)[:, np.newaxis] * math.tau / count
    cosines, sines = np.arange(count // 2 + 1), np.arange(1, (count + 1) // 2)
    basis = np.hstack([np.cos(angles * cosines) / np.maximum(cosines, 1), np.sin(angles * sines) / sines])
    return torch.tensor(np.kron(np.eye(math.prod(shape[:-1])), basis), dtype=torch.float32)
