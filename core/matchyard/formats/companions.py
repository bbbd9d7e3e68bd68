"""Joins a model to the files that it cannot play without, so that a checkpoint is one file."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Final

from matchyard.errors import InvalidInputError

if TYPE_CHECKING:
    from google.protobuf.message import Message
    from onnx import ModelProto, TensorProto

CHUNK_BYTES: Final = 1 << 20
NORMALISER_MEMBER: Final = "vecnormalize.pkl"
SB3_MEMBERS: Final = frozenset({"data", "policy.pth"})
EXTERNAL_MARK: Final = b"\x0a\x08location"  # The key under which an ONNX tensor names its file
LARGEST_GRAPH_BYTES: Final = 32 << 20  # A larger model holds its own weights.
GRAPH_FIELD, INITIALIZER_FIELD, RAW_DATA_FIELD = 7, 5, 9  # From onnx.proto


class MissingCompanionError(InvalidInputError):
    """A file that a model needs is not there, or not all of it. A trainer may be about to write it."""


def companions_of(model: Path) -> list[Path]:
    """An ONNX model's external data, or the normaliser of a Stable-Baselines3 zip."""
    if graph := _graph_with_external_data(model):
        return sorted({_extent(model, tensor)[0] for tensor in _external_tensors(graph)})
    if is_sb3_zip(model) and (normaliser := _normaliser_of(model)):
        return [normaliser]
    return []


def write_joined(model: Path, companions: list[Path], target: IO[bytes]) -> None:
    """Write a file of the model's own format, which its own library still loads."""
    if graph := _graph_with_external_data(model):
        return _write_onnx(model, graph, target)
    with model.open("rb") as file:
        shutil.copyfileobj(file, target, CHUNK_BYTES)
    with zipfile.ZipFile(target, "a") as archive:
        return archive.writestr(zipfile.ZipInfo(NORMALISER_MEMBER), companions[0].read_bytes())


def is_sb3_zip(path: Path) -> bool:
    return SB3_MEMBERS.issubset(_zip_members(path))


def is_normaliser(path: Path) -> bool:
    """A pickle starts with the name of its class, so it need not be loaded."""
    if path.suffix != ".pkl" or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"VecNormalize" in file.read(128)


def _zip_members(path: Path) -> list[str]:
    if path.suffix.lower() != ".zip":
        return []
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except zipfile.BadZipFile:
        return []


def _normaliser_of(model: Path) -> Path | None:
    """The one named after it, or else the only one with its number, or else the only one with none."""
    if NORMALISER_MEMBER in _zip_members(model):
        return None
    as_callback_saves = re.sub(r"(\d+_steps)$", r"vecnormalize_\1", model.stem)
    own = model.with_name(f"{model.stem}_{NORMALISER_MEMBER}")
    as_zoo_saves = model.with_suffix("") / NORMALISER_MEMBER
    for path in (model.with_name(f"{as_callback_saves}.pkl"), own, as_zoo_saves):
        if is_normaliser(path):
            return _whole_pickle(path)
    found = sorted(filter(is_normaliser, model.parent.glob("*.pkl")))
    for number in (_last_number(model), []):
        if len(fitting := [path for path in found if _last_number(path) == number]) == 1:
            return _whole_pickle(fitting[0])
    if found:
        raise MissingCompanionError(
            f"{model.name} lies beside normalisers, such as {found[0].name}, and none is clearly its own. "
            f"Copy its own to {own.name}, or move the model to another folder if it has none."
        )
    return None


def _last_number(path: Path) -> list[str]:
    return re.findall(r"\d+", path.stem)[-1:]


def _whole_pickle(path: Path) -> Path:
    if not path.read_bytes().endswith(b"."):
        raise MissingCompanionError(f"The normaliser {path.name} is cut short.")
    return path


def _graph_with_external_data(model: Path) -> "ModelProto | None":
    if model.suffix.lower() != ".onnx" or model.stat().st_size > LARGEST_GRAPH_BYTES:
        return None
    if EXTERNAL_MARK not in (content := model.read_bytes()):
        return None
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return onnx.load_model_from_string(content)
    except DecodeError:
        return None  # The league says what is wrong with it.


def _external_tensors(message: "Message") -> Iterator["TensorProto"]:
    from google.protobuf.message import Message
    from onnx import TensorProto

    if isinstance(message, TensorProto):
        if message.data_location == TensorProto.EXTERNAL:
            yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _external_tensors(inner)


def _extent(model: Path, tensor: "TensorProto") -> tuple[Path, int, int]:
    """The file that holds a tensor's data, with the offset and the length."""
    told = {entry.key: entry.value for entry in tensor.external_data}
    name = told.get("location", "")
    path = model.parent / name
    # Or somebody else's model could have any file of ours uploaded.
    if not name.isprintable() or Path(name).is_absolute() or any(part[0] == "." for part in Path(name).parts):
        raise InvalidInputError(f"{model.name} keeps weights in {name!r}, which is hidden or not beside it.")
    if not path.is_file():
        raise MissingCompanionError(f"{model.name} keeps its weights in {name}, which is not beside it.")
    if not all(told.get(key, "0").isdecimal() for key in ("offset", "length")):
        raise InvalidInputError(f"{model.name} is damaged: it does not say where in {name} its weights are.")
    size, offset = path.stat().st_size, int(told.get("offset", 0))
    length = int(told.get("length", max(size - offset, 0)))
    if offset + length > size:
        raise MissingCompanionError(f"{name}, which holds the weights of {model.name}, is cut short.")
    return path, offset, length


def _write_onnx(model: Path, proto: "ModelProto", target: IO[bytes]) -> None:
    """Protobuf merges messages that follow each other, so each weight is streamed as a model of its own."""
    streamed = []
    for index in reversed(range(len(proto.graph.initializer))):
        if any(_external_tensors(tensor := proto.graph.initializer[index])):
            extent = _take_extent(model, tensor)
            streamed.append((tensor.SerializeToString(), extent))
            del proto.graph.initializer[index]
    for tensor in list(_external_tensors(proto)):  # In attributes and inner graphs
        tensor.raw_data = b"".join(_chunks(*_take_extent(model, tensor)))
    target.write(proto.SerializeToString())
    for head, (path, offset, length) in reversed(streamed):
        head += _field_head(RAW_DATA_FIELD, length)
        for field in (INITIALIZER_FIELD, GRAPH_FIELD):
            head = _field_head(field, len(head) + length) + head
        target.write(head)
        for chunk in _chunks(path, offset, length):
            target.write(chunk)


def _take_extent(model: Path, tensor: "TensorProto") -> tuple[Path, int, int]:
    extent = _extent(model, tensor)
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    return extent


def _chunks(path: Path, offset: int, length: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(offset)
        for start in range(0, length, CHUNK_BYTES):
            yield file.read(min(CHUNK_BYTES, length - start))


def _field_head(field: int, length: int) -> bytes:
    """The tag of a length-delimited field, and its length as a varint."""
    head = [field << 3 | 2]
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length])
