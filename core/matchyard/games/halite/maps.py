"""What a seed decides: the map's side, its halite, the shipyards and the tie-break numbers."""

from functools import lru_cache
from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.halite.layout import CONTEST_SIDES, MOST_SEATS

PERSISTENCE: Final = 0.7
LEAST_PEAK: Final = 900
MOST_PEAK: Final = 1000


def generate_map(seed: int, size: int, seats: int) -> tuple[NDArray[np.int32], list[tuple[int, int]]]:
    """The halite as [y, x], and each seat's shipyard as (x, y)."""
    width, height = size // 2, size // 2 if seats == MOST_SEATS else size
    halite = _tile(seed, width, height)
    halite = np.hstack([halite, halite[:, ::-1]])
    if seats == MOST_SEATS:
        halite = np.vstack([halite, halite[::-1]])

    x, y = width // 2, height // 2
    if 16 <= width <= 40 and 16 <= height <= 40:
        x = _shipyard_offset(width)
        if seats == MOST_SEATS:
            y = _shipyard_offset(height)
    shipyards = [(x, y), (size - 1 - x, y), (x, size - 1 - y), (size - 1 - x, size - 1 - y)][:seats]
    for x, y in shipyards:
        halite[y, x] = 0
    return halite, shipyards


def default_side(seed: int) -> int:
    return CONTEST_SIDES[tie_breaks(seed)[0] % len(CONTEST_SIDES)]


@lru_cache(maxsize=64)  # Seeding is slow, and each seat's opening text needs the default side
def tie_breaks(seed: int) -> tuple[int, ...]:
    """By seat. Of two players that nothing else separates, the larger number wins."""
    return tuple(_words(seed, MOST_SEATS).tolist())


def _words(seed: int, count: int) -> NDArray[np.uint64]:
    """The first outputs of MT19937. NumPy's legacy generator seeds itself as C++ does."""
    return np.random.RandomState(seed).randint(2**32, size=count, dtype=np.uint32).astype(np.uint64)


def _tile(seed: int, width: int, height: int) -> NDArray[np.int32]:
    """Fractal value noise. The order of the floating-point operations is the engine's."""
    words = _words(seed, 2 * width * height + 1)
    units = ((words[1::2] << np.uint64(32)) | words[:-1:2]).astype(np.float64) / 2.0**64
    units = np.minimum(units, np.nextafter(1.0, 0.0)).reshape(height, width)
    noise = units * units

    relief, amplitude = np.zeros_like(noise), 1.0
    for octave in reversed(range(min(width, height).bit_length() - 1)):
        relief += amplitude * _smooth(noise, 2**octave)
        amplitude *= PERSISTENCE
    relief += amplitude * noise
    relief *= relief

    peak = LEAST_PEAK + int(words[-1]) % (MOST_PEAK - LEAST_PEAK + 1)
    fractions, wholes = np.modf(relief * (peak / relief.max()))
    return np.asarray(wholes + (fractions >= 0.5), np.int32)


def _smooth(noise: NDArray[np.float64], wavelength: int) -> NDArray[np.float64]:
    """Interpolate between every `wavelength`-th value, first along x and then along y."""
    for _ in range(2):
        length = noise.shape[1]
        offsets = np.arange(length) % wavelength
        before = np.arange(length) - offsets
        after = np.where(before + wavelength < length, before + wavelength, 0)
        share = offsets / wavelength
        noise = ((1 - share) * noise[:, before] + share * noise[:, after]).T
    return noise


def _shipyard_offset(tile_side: int) -> int:
    return int(8 + (tile_side - 16) / 24 * 20)
