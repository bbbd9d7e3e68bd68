"""The Seabed network in torch. `matchyard.networks.seabed` gives its sizes and writes it as ONNX."""

import math
from collections.abc import Mapping
from typing import Final, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, silu

from matchyard.games.seabed.tensors import CONTRACT, HEADINGS
from matchyard.networks.graph import Layer
from matchyard.networks.seabed import ENCODER_DEPTH, HEADS, LAYER_SIZES, POOLED, STATE_SIZE, WIDTHS

HEAD_GAIN: Final = 0.01  # Training starts from nearly even choices


class Outputs(NamedTuple):
    logits: dict[str, Tensor]  # (turns, seats, drones, choices)
    values: Tensor  # (turns, seats)
    state: Tensor  # After the last turn


class Policy(nn.Module):
    waves: Tensor

    def __init__(self, generator: torch.Generator, precision: torch.dtype = torch.float32) -> None:
        """`precision` is that of the arithmetic before the heads. The weights stay float32."""
        super().__init__()
        self.precision = precision
        self.weights, self.biases = nn.ParameterDict(), nn.ParameterDict()
        for name, (outputs, inputs) in LAYER_SIZES.items():
            gain = HEAD_GAIN if name in HEADS else 1.0 if name.startswith("gru") else math.sqrt(2)
            self.weights[name] = torch.randn(outputs, inputs, generator=generator) * gain / math.sqrt(inputs)
            self.biases[name] = torch.zeros(outputs)
        self.register_buffer("waves", _waves(), persistent=False)

    def forward(self, inputs: Mapping[str, Tensor], state: Tensor, fresh: Tensor) -> Outputs:
        """Inputs are (turns, seats, ...). `fresh` is (turns, seats), and true on a match's first turn."""
        joined = torch.cat([self._encode(name, inputs[name]) for name in WIDTHS], dim=-1)
        recurrent, states = self._hidden_layer("gru_state"), []
        kept_states = (~fresh).unsqueeze(-1).to(self.precision)
        for of_input, kept in zip(linear(joined, *self._hidden_layer("gru_input")), kept_states, strict=True):
            state = state.to(self.precision) * kept
            state = _gru_step(of_input, linear(state, *recurrent), state)
            states.append(state)
        memory = torch.stack(states).float()
        heads = {
            name: linear(memory, *self._layer(name)).view(*fresh.shape, *shape)
            for name, shape in HEADS.items()
        }
        values = heads.pop("value").squeeze(-1)
        return Outputs(heads, values, state)

    def layers(self) -> dict[str, Layer]:
        return {
            name: Layer(*(part.detach().cpu().numpy().copy() for part in self._layer(name)))
            for name in LAYER_SIZES
        }

    @torch.no_grad()
    def load_layers(self, layers: Mapping[str, Layer]) -> None:
        for name in LAYER_SIZES:
            for parameter, values in zip((self.weights[name], self.biases[name]), layers[name], strict=True):
                loaded = torch.tensor(values, device=parameter.device)
                parameter.copy_(torch.linalg.solve(self.waves, loaded) if name == "move" else loaded)

    def _encode(self, name: str, rows: Tensor) -> Tensor:
        rows = rows.to(self.precision)
        for depth in range(ENCODER_DEPTH):
            rows = linear(silu(rows) if depth else rows, *self._hidden_layer(f"{name}_{depth}"))
        return silu(rows.amax(dim=2) if name in POOLED else rows.flatten(2))

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        weight, bias = self.weights[name], self.biases[name]
        return (self.waves @ weight, self.waves @ bias) if name == "move" else (weight, bias)

    def _hidden_layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[name].to(self.precision), self.biases[name].to(self.precision)


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it: there it multiplies several times faster."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def _gru_step(of_input: Tensor, of_state: Tensor, state: Tensor) -> Tensor:
    sizes = (2 * STATE_SIZE, STATE_SIZE)
    (input_gates, input_candidate), (state_gates, recalled) = (
        torch.split(one, list(sizes), -1) for one in (of_input, of_state)
    )
    reset, update = (input_gates + state_gates).sigmoid().chunk(2, -1)
    return torch.addcmul(input_candidate, reset, recalled).tanh().lerp(state, update)


def _waves() -> Tensor:
    """From Fourier coefficients to the logits of each drone's headings.

    The move head is still linear, but learns in this basis with the slow waves weighted most, so
    that what is learnt of one heading carries over to its neighbours.
    """
    angles = np.arange(HEADINGS)[:, np.newaxis] * math.tau / HEADINGS
    cosines, sines = np.arange(HEADINGS // 2 + 1), np.arange(1, HEADINGS // 2)
    basis = np.hstack([np.cos(angles * cosines) / np.maximum(cosines, 1), np.sin(angles * sines) / sines])
    return torch.tensor(np.kron(np.eye(CONTRACT.outputs["move"][0]), basis), dtype=torch.float32)
