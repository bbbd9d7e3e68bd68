"""Packs from files to files."""

from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.networks.graph import read_model
from matchyard_training.packing.characters import SOURCE_LIMIT, check_length, source_length
from matchyard_training.packing.embedding import CPP_SUFFIXES, embed
from matchyard_training.packing.policies import pack_policy
from matchyard_training.packing.quantising import quantised_model

MAX_INPUT_BYTES: Final = 16 * 2**20  # About 90 times what fits


def pack_file(
    checkpoint: Path,
    out: Path,
    *,
    into: Path | None = None,
    quantised: Path | None = None,
    limit: int = SOURCE_LIMIT,
) -> int:
    """Returns the source's length. Nothing is written unless it fits."""
    paths = [path.resolve() for path in (checkpoint, out, into, quantised) if path]
    if len(set(paths)) < len(paths):
        raise InvalidInputError("One file is named twice, so it would be overwritten. Choose another --out.")
    for path in filter(None, (checkpoint, into)):
        if (size := path.stat().st_size) > MAX_INPUT_BYTES:
            raise TooLargeError(
                f"{path} has {size:,} bytes. About {limit * 15 // 8:,} fit, after compression."
            )
    if into and quantised:
        raise InvalidInputError("--into keeps the weights as they are, so there is no --quantised network.")
    if into:
        source = check_length(embed(checkpoint.read_bytes(), _read_source(into), into.suffix), limit)
    elif out.suffix.lower() in CPP_SUFFIXES:
        raise InvalidInputError(
            "A packed policy is Python, so name it *.py. For C++, give your source as --into."
        )
    else:
        model = read_model(checkpoint)
        source = check_length(pack_policy(model), limit)
        if quantised:
            _write(quantised, quantised_model(model).SerializeToString())
    _write(out, source.encode())
    return source_length(source)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _read_source(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
