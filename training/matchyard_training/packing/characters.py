"""Writes bytes in few characters, since those are what CodinGame's limit counts."""

import zlib
from typing import Final

import numpy as np

from matchyard.errors import TooLargeError

SOURCE_LIMIT: Final = 100_000
BITS: Final = 15
# Chinese characters and then Hangul syllables: one UTF-16 unit each, and safe from an editor's NFC.
FIRST: Final = 0x3400
GAP_START: Final = 0xA000
GAP: Final = 0xC00
ENCODING_LINE: Final = "# coding: utf-8"  # Without it, Python before 3.10 misreads a very long line


def compress(content: bytes) -> bytes:
    """Weights seldom repeat, so Huffman codes alone often beat deflate's usual search."""
    compressors = (
        zlib.compressobj(9, memLevel=8, strategy=one)
        for one in (zlib.Z_DEFAULT_STRATEGY, zlib.Z_HUFFMAN_ONLY)
    )
    return min((one.compress(content) + one.flush() for one in compressors), key=len)


def to_characters(content: bytes) -> str:
    bits = np.unpackbits(np.frombuffer(content, np.uint8))
    codes = np.pad(bits, (0, -len(bits) % BITS)).reshape(-1, BITS) @ (1 << np.arange(BITS)[::-1]) + FIRST
    return np.where(codes < GAP_START, codes, codes + GAP).astype("<u2").tobytes().decode("utf-16-le")


def from_characters(text: str) -> bytes:
    """What `to_characters` was given, and up to two zeros after it."""
    codes = np.frombuffer(text.encode("utf-16-le"), "<u2").astype(int)
    values = codes - FIRST - GAP * (codes >= GAP_START)
    return np.packbits(values[:, None] >> np.arange(BITS)[::-1] & 1).tobytes()


def source_length(source: str) -> int:
    """As CodinGame counts: in UTF-16 units."""
    return len(source.encode("utf-16-le")) // 2


def check_length(source: str, limit: int) -> str:
    if (length := source_length(source)) > limit:
        raise TooLargeError(
            f"The packed source has {length:,} characters: {length - limit:,} over the limit of {limit:,}."
        )
    return source
