"""Tells how a file of weights was saved, without loading it."""

import zipfile
import zlib
from enum import StrEnum
from pathlib import Path

from matchyard.formats.companions import is_sb3_zip


class WeightsFormat(StrEnum):
    SB3 = "sb3"
    TORCHSCRIPT = "torchscript"
    SAFETENSORS = "safetensors"
    PICKLE = "pickle"  # Anything else is left to `torch.load`.


def weights_format(path: Path) -> WeightsFormat:
    if is_sb3_zip(path):
        return WeightsFormat.SB3
    if path.suffix.lower() == ".safetensors":
        return WeightsFormat.SAFETENSORS
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.partition("/")[2] for name in archive.namelist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return WeightsFormat.PICKLE
    return WeightsFormat.TORCHSCRIPT if {"constants.pkl", "data.pkl"} <= members else WeightsFormat.PICKLE


def holds_its_network(path: Path) -> bool:
    """Whether torch can play it with no code of its owner's."""
    return path.is_file() and weights_format(path) in (WeightsFormat.SB3, WeightsFormat.TORCHSCRIPT)


def packages_to_load(path: Path) -> list[str]:
    match weights_format(path):
        case WeightsFormat.SAFETENSORS:
            return ["numpy", "torch", "safetensors"]
        case WeightsFormat.SB3:
            return ["stable_baselines3", *["sb3_contrib"] * (b'"sb3_contrib.' in _sb3_head(path))]
        case _:
            return ["numpy", "torch"]


def _sb3_head(path: Path) -> bytes:
    """The start of its settings, where it names its policy's module."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("data") as settings:
            return settings.read(4096)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        return b""  # Loading it tells what is wrong.
