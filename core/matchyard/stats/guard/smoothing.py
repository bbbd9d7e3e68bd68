"""Separates a trend along a run from sampling noise, and from real differences between neighbours."""

from typing import Final

import numpy as np

from matchyard.stats.pairs import Floats, Integers

_WIDTHS: Final = (1, 2, 4, 8, 16, 32, 64, 128)
_FEWEST_FOR_ROUGHNESS: Final = 12  # With fewer, a turn in the trend looks just the same
_MEDIAN_SQUARED_NORMAL: Final = 0.455
_OUTLIER_Z: Final = 2.5


def smooth(values: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """A local straight line with Gaussian weights, and its variance. Leave-one-out error sets the width."""
    if len(values) < 4:
        return values, variances
    weights = 1 / (variances + roughness(values, variances))
    best_error, best = float("inf"), (values, variances)
    for width in (width for width in _WIDTHS if width <= len(values)):
        offsets = np.arange(-3 * width, 3 * width + 1) / width
        kernel = np.exp(-(offsets**2) / 2)
        mass, lean, reach = (_slide(weights, kernel * offsets**power) for power in range(3))
        total, tilt = (_slide(weights * values, kernel * offsets**power) for power in range(2))
        reach += 0.02 * mass  # Keeps the slope tame at the ends of the run
        determinant = mass * reach - lean**2
        fitted, variance = (reach * total - lean * tilt) / determinant, reach / determinant
        left_out = (values - fitted) / np.maximum(1 - weights * variance, 1e-3)
        if (error := float(weights @ left_out**2)) < best_error:
            best_error, best = error, (fitted, variance)
    return best


def real_share(residuals: Floats, variances: Floats) -> Floats:
    """The part of each residual that is more than sampling noise, so that real spikes survive smoothing."""
    if not len(residuals):
        return residuals
    weights = 1 / variances**2
    real = max(float(weights @ (residuals**2 - variances) / weights.sum()), 0.0)
    # A lone spike hardly moves that average, yet it is plainly not noise.
    spike = np.maximum(residuals**2 - 9 * (variances + real), 0)
    return residuals * (real + spike) / (real + spike + variances)


def denoise(values: Floats, variances: Floats) -> Floats:
    trend = smooth(values, variances)[0]
    return trend + real_share(values - trend, variances)


def roughness(values: Floats, variances: Floats, series: Integers | None = None) -> float:
    """The variance of real differences between neighbours, as far as it is evident. A few jumps don't count.

    Several series may be laid end to end, with `series` telling them apart.
    """
    if len(values) < _FEWEST_FOR_ROUGHNESS:
        return 0.0
    inside = slice(None) if series is None else series[2:] == series[:-2]
    bends = np.diff(values, 2)[inside] ** 2 / 6
    noise = np.convolve(variances, np.array([1, 4, 1]) / 6, "valid")[inside]
    if not len(bends):
        return 0.0
    scale = max(float(np.median(bends / noise)) / _MEDIAN_SQUARED_NORMAL, 1.0)
    inflation = np.minimum(bends / noise, _OUTLIER_Z**2 * scale).mean()
    return max(float((inflation - 1 - 2 / np.sqrt(len(bends))) / np.mean(1 / noise)), 0.0)


def _slide(values: Floats, kernel: Floats) -> Floats:
    margin = len(kernel) // 2
    return np.asarray(np.correlate(values, kernel, "full")[margin : margin + len(values)], dtype=np.float64)
