"""Puts any file into a user's own C++ or Python source, with a decoder that needs no library."""

import ast
import re
from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import InvalidInputError
from matchyard.jit import kernel
from matchyard_training.packing.characters import (
    BITS,
    ENCODING_LINE,
    FIRST,
    GAP,
    GAP_START,
    compress,
    to_characters,
)

CPP_SUFFIXES: Final = (".cpp", ".cc", ".cxx", ".c++")
# Not indented: inside a class or a function, the rest of the bot would not see the weights.
MARKER: Final = re.compile(r"^(?://|#)\s*matchyard:\s*weights[ \t]*$", re.MULTILINE | re.IGNORECASE)

PYTHON_DECODER: Final = (
    "import zlib\n"
    "matchyard_weights=''.join(format(c-{first}-{gap}*(c>={gap_start}),'0{bits}b')"
    "for c in map(ord,'{text}'))\n"
    "matchyard_weights=zlib.decompress(int(matchyard_weights[:{size}*8],2).to_bytes({size},'big'))\n"
)
# CodinGame's C++ links no zlib, so this undoes `_range_code`. It includes no header, so that the
# bot's own pragmas may follow it.
CPP_DECODER: Final = (
    "constexpr int matchyard_weights_size={size};"
    "alignas(64) static unsigned char matchyard_weights[{size}+1];"
    'const int matchyard_unpacked=[]{{const char16_t*t=u"{text}";unsigned l=0,h=~0u,x=0,w=0,n=0,p[1024];'
    "for(auto&q:p)q=32768;auto r=[&]{{if(n<8)"
    "w=w<<{bits}|(*t?*t-{first}-{gap}*(*t>={gap_start}):0),t+=!!*t,n+={bits};"
    "x=x<<8|(w>>(n-=8)&255);}};r();r();r();r();for(int i=0;i<{size};i++){{unsigned c=1;while(c<256){{"
    "auto&q=p[i%4*256+c];unsigned m=l+((h-l)*1ull*q>>16),b=x<=m;if(b)h=m,q+=(65535-q)>>7;else l=m+1,q-=q>>7;"
    "c+=c+b;while(!((l^h)>>24))l<<=8,h=h<<8|255,r();}}matchyard_weights[i]=c;}}return 0;}}();\n"
)
CONTEXTS: Final = 4  # A byte's place in a float32
ADAPTATION_SHIFT: Final = 7
WORD_MASK: Final = 0xFFFFFFFF


def embed(content: bytes, source: str, suffix: str) -> str:
    """`source`, given `matchyard_weights` at its marker comment or else at its top."""
    if suffix.lower() in CPP_SUFFIXES:
        coded = np.zeros(2 * len(content) + 8, np.uint8)
        length = _range_code(np.frombuffer(content, np.uint8), coded, np.full(CONTEXTS * 256, 1 << 15))
        decoder, packed, size, top = CPP_DECODER, coded[:length].tobytes(), len(content), 0
    elif suffix.lower() == ".py":
        packed = compress(content)
        decoder, size, top = PYTHON_DECODER, len(packed), _python_header_length(source)
    else:
        raise InvalidInputError(f"Weights go into C++ (.cpp) or Python (.py) source, not {suffix or 'that'}.")
    block = decoder.format(
        text=to_characters(packed), size=size, bits=BITS, first=FIRST, gap=GAP, gap_start=GAP_START
    )
    if marker := MARKER.search(source):
        source = source[: marker.start()] + block + source[marker.end() :]
    else:
        source = source[:top] + block + source[top:]
    return _declared_utf8(source) if decoder is PYTHON_DECODER else source


def _declared_utf8(source: str) -> str:
    """Python heeds the first declaration that it finds in the first two lines."""
    shebang, _, rest = source.partition("\n")
    return f"{shebang}\n{ENCODING_LINE}\n{rest}" if source.startswith("#!") else f"{ENCODING_LINE}\n{source}"


def _python_header_length(source: str) -> int:
    """Of what must stay first: a shebang, the docstring and imports from __future__."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise InvalidInputError(f"The source is not valid Python: {error}") from error
    lines = int(source.startswith("#!"))
    for index, node in enumerate(module.body):
        is_docstring = index == 0 and ast.get_docstring(module) is not None
        if is_docstring or (isinstance(node, ast.ImportFrom) and node.module == "__future__"):
            lines = node.end_lineno or lines
    return sum(len(line) + 1 for line in source.split("\n")[:lines])


@kernel
def _range_code(content: NDArray[np.uint8], coded: NDArray[np.uint8], chances: NDArray[np.int64]) -> int:
    """Adaptive binary arithmetic coding, as in Matt Mahoney's fpaq0. Returns the length written."""
    low, high, length = 0, WORD_MASK, 0
    for i in range(len(content)):
        prefix = 1
        for place in range(7, -1, -1):
            bit, context = content[i] >> place & 1, i % CONTEXTS * 256 + prefix
            middle = low + ((high - low) * chances[context] >> 16)
            if bit:
                high = middle
                chances[context] += (0xFFFF - chances[context]) >> ADAPTATION_SHIFT
            else:
                low = middle + 1
                chances[context] -= chances[context] >> ADAPTATION_SHIFT
            prefix += prefix + bit
            while low >> 24 == high >> 24:
                coded[length] = low >> 24
                low, high, length = low << 8 & WORD_MASK, (high << 8 | 0xFF) & WORD_MASK, length + 1
    coded[length] = high >> 24  # With the zeros that the decoder reads after it, this lies in the range
    return length + 1
