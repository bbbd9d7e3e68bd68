"""The SHA1PRNG generator of Java's security library, from which the official referee draws its maps.

SHA-1 is written out because calling hashlib for a map would cost more than playing the match.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.jit import kernel

DIGEST_BYTES: Final = 20
WORD_MASK: Final = 0xFFFFFFFF
SHA1_START: Final = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0)

GENERATOR: Final = np.dtype(
    [
        ("state", np.uint8, DIGEST_BYTES),
        ("block", np.uint8, DIGEST_BYTES),
        ("used", np.int64),  # Bytes of the block
        ("schedule", np.int64, 80),  # SHA-1's working space
    ]
)


@kernel
def seed_generator(generator: np.void, seed: int) -> None:
    state = generator["state"]
    for i in range(8):
        state[i] = (seed >> 8 * i) & 0xFF
    _sha1(state, 8, state, generator["schedule"])
    generator["used"] = DIGEST_BYTES


@kernel
def draw_word(generator: np.void) -> int:
    if generator["used"] == DIGEST_BYTES:
        _next_block(generator)
    word = 0
    for _ in range(4):
        word = word << 8 | generator["block"][generator["used"]]
        generator["used"] += 1
    return word


@kernel
def draw_below(generator: np.void, limit: int) -> int:
    """Java's `nextInt(limit)`, for a limit that is not a power of two."""
    while True:
        bits = draw_word(generator) >> 1
        if bits - bits % limit + limit - 1 < 1 << 31:
            return bits % limit


@kernel
def _next_block(generator: np.void) -> None:
    state, block = generator["state"], generator["block"]
    _sha1(state, DIGEST_BYTES, block, generator["schedule"])
    carry, changed = 1, False
    for i in range(DIGEST_BYTES):
        total = carry + int(np.int8(state[i])) + int(np.int8(block[i]))  # Java's bytes are signed
        changed = changed or state[i] != total & 0xFF
        state[i], carry = total & 0xFF, total >> 8
    if not changed:
        state[0] += 1
    generator["used"] = 0


@kernel
def _sha1(
    message: NDArray[np.uint8], length: int, digest: NDArray[np.uint8], words: NDArray[np.int64]
) -> None:
    """FIPS 180-4, for a message of whole words that fits one block."""
    for i in range(16):
        words[i] = 0
    for i in range(length):
        words[i // 4] = words[i // 4] << 8 | message[i]
    words[length // 4], words[15] = 1 << 31, 8 * length
    for i in range(16, 80):
        words[i] = _rotate(words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16], 1)
    a, b, c, d, e = SHA1_START
    for i in range(80):
        if i < 20:
            mixed = ((b & c) | (~b & d)) + 0x5A827999
        elif i < 40:
            mixed = (b ^ c ^ d) + 0x6ED9EBA1
        elif i < 60:
            mixed = ((b & c) | (b & d) | (c & d)) + 0x8F1BBCDC
        else:
            mixed = (b ^ c ^ d) + 0xCA62C1D6
        a, b, c, d, e = (_rotate(a, 5) + mixed + e + words[i]) & WORD_MASK, a, _rotate(b, 30), c, d
    final = (a, b, c, d, e)
    for i in range(DIGEST_BYTES):
        digest[i] = ((SHA1_START[i // 4] + final[i // 4]) >> (24 - 8 * (i % 4))) & 0xFF


@kernel
def _rotate(word: int, bits: int) -> int:
    return (word << bits | word >> (32 - bits)) & WORD_MASK
