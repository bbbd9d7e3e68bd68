"""The trained network that Seabed's benchmarks play: the best of those that `matchyard demo` shows."""

from pathlib import Path

import matchyard_bots.seabed

TRAINED = Path(matchyard_bots.seabed.__file__).parent / "checkpoints" / "step_1060864.onnx"
