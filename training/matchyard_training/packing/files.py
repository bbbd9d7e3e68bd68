"""Packs from files to files."""

from pathlib import Path
from typing import Final

import onnx
from onnx import helper

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.formats.bundles import Bundle, bundle
from matchyard.formats.packed import PACKED_FROM, packed_source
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
    whole = bundle(checkpoint)  # As a league would have it: with its external data inside
    note = PACKED_FROM + (packed_source(whole.rewound()) or whole.artifact.sha256)
    if into:
        source = embed(checkpoint.read_bytes(), _read_source(into), into.suffix)
        comment = "//" if into.suffix.lower() in CPP_SUFFIXES else "#"
        source = check_length(source.removesuffix("\n") + f"\n{comment} {note}\n", limit)
    elif out.suffix.lower() in CPP_SUFFIXES:
        raise InvalidInputError(
            "A packed policy is Python, so name it *.py. For C++, give your source as --into."
        )
    else:
        model = _read_whole(checkpoint, whole)
        source = check_length(f"{pack_policy(model)}# {note}\n", limit)
        if quantised:
            cut = quantised_model(model)
            helper.set_model_props(
                cut, {one.key: one.value for one in cut.metadata_props} | {"matchyard": note}
            )
            _write(quantised, cut.SerializeToString())
    _write(out, source.encode())
    return source_length(source)


def _read_whole(checkpoint: Path, whole: Bundle) -> onnx.ModelProto:
    if whole.size > MAX_INPUT_BYTES:
        raise TooLargeError(
            f"With its external data, {checkpoint} has {whole.size:,} bytes, which cannot fit."
        )
    if whole.size == checkpoint.stat().st_size:
        return read_model(checkpoint)
    return onnx.load_model_from_string(whole.content)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _read_source(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
