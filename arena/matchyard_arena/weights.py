"""Tells weights from programs, and a network's class from a runtime that plays by itself."""

import re
import tempfile
from pathlib import Path
from typing import Final

from matchyard.errors import UnplayableBotError
from matchyard.formats.bundles import RUN_SCRIPT
from matchyard.formats.checkpoints import holds_its_network
from matchyard.formats.executables import is_executable
from matchyard.formats.manifest import MANIFEST_NAME, Manifest, read_manifest
from matchyard_arena.archives import is_archive, unpack
from matchyard_arena.bots import WEIGHTS_VARIABLE
from matchyard_arena.languages import load_languages
from matchyard_arena.recipes import POLICY_METHOD

IMPORTS_TORCH: Final = re.compile(r"^\s*(import|from) +(torch|stable_baselines3|sb3_contrib)\b", re.MULTILINE)
TORCH_SUFFIXES: Final = (".pt", ".pth", ".pth.tar", ".ckpt", ".bin", ".safetensors")
# What Hugging Face's Trainer and Accelerate save beside a model
TRAINING_STATE: Final = re.compile(
    r"(optimizer|scheduler|scaler|rng_state|random_states|training_args)(_\d+)?\."
)


def is_program(path: Path) -> bool:
    """Whether a file, a folder or an archive has something to run, and so is no weights for a runtime."""
    if holds_its_network(path) or not path.exists():
        return False
    if path.is_dir() or not is_archive(path, path.name):
        return bool(_code_in(path))
    with tempfile.TemporaryDirectory() as folder:
        try:
            return bool(_code_in(unpack(path, path.name, Path(folder, "files"))))
        except UnplayableBotError:
            return False  # Such as best.pth.tar, which is a pickle


def network_settings(runtime: Path) -> Manifest | None:
    """The manifest of a runtime that only has a network's classes. None if the runtime plays by itself."""
    manifest = read_manifest(runtime)
    if manifest.network is not None:
        return manifest
    code = [path for path in _code_in(runtime) if path.name != MANIFEST_NAME]
    if manifest.run or manifest.policy or manifest.main or any(path.name == RUN_SCRIPT for path in code):
        return None
    sources = [path.read_text(errors="replace") for path in code]
    if any(WEIGHTS_VARIABLE in source or POLICY_METHOD.search(source) for source in sources):
        return None
    return manifest if any(map(IMPORTS_TORCH.search, sources)) else None


def network_file(weights: Path, named: str | None) -> Path:
    """The file that holds the network, if the checkpoint is a folder."""
    if not weights.is_dir():
        return weights
    files = {str(path.relative_to(weights)): path for path in sorted(weights.rglob("*")) if path.is_file()}
    if named:
        if named not in files:
            raise UnplayableBotError(f"{MANIFEST_NAME} names {named!r}, which is not in this checkpoint.")
        return files[named]
    found = [
        name
        for name, path in files.items()
        if (name.lower().endswith(TORCH_SUFFIXES) and not TRAINING_STATE.match(path.name))
        or holds_its_network(path)
    ]
    if not found:
        raise UnplayableBotError(f"This checkpoint has no file of weights ({' '.join(TORCH_SUFFIXES)} .zip).")
    if len(found) > 1:
        raise UnplayableBotError(
            f"Which file holds the network: {', '.join(found[:6])}? "
            f'Put weights_file = "{found[0]}" in the runtime\'s {MANIFEST_NAME}.'
        )
    return files[found[0]]


def _code_in(path: Path) -> list[Path]:
    rows = load_languages().values()
    suffixes = {suffix for row in rows for suffix in row.suffixes}
    names = {MANIFEST_NAME, *(row.project for row in rows)}
    files = (file for file in (path, *path.rglob("*")) if file.is_file())
    return [
        file for file in files if file.suffix.lower() in suffixes or file.name in names or is_executable(file)
    ]
