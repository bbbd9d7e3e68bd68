"""Turns a bot's description into a bot that is ready to play, building it at most once on this machine."""

import dataclasses
import json
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, TypeAlias

from matchyard.errors import InvalidInputError, UnplayableBotError
from matchyard.formats.bundles import CHECKPOINT_SUFFIX, MAX_UNPACKED_BYTES
from matchyard.formats.checkpoints import holds_its_network, packages_to_load
from matchyard.formats.manifest import Manifest
from matchyard.wire.attacks import TORCH
from matchyard.wire.bots import Artifact, BotKind
from matchyard_arena.archives import extract, plain_name, unpack
from matchyard_arena.bots import SHELL, WEIGHTS_VARIABLE, Bot
from matchyard_arena.builds import build_folder, build_upload
from matchyard_arena.cache import BotCache
from matchyard_arena.interpreters import interpreter
from matchyard_arena.languages import load_languages, toolchain
from matchyard_arena.recipes import LOCAL_VALUES, Recipe, fill
from matchyard_arena.sandbox.client import Sandbox
from matchyard_arena.weights import network_file, network_settings

Fetch: TypeAlias = Callable[[Artifact], Path]

BUILD_FORMAT: Final = 3  # Raise it when the same upload would now be built differently.
NEEDS_SHELL: Final = re.compile(r"[|&;<>()$`\\*?\[#~{\n]|^\s*(\w+=|(exec|cd|ulimit|command|eval|\.)\s)")
POLICY_HOST: Final = "matchyard_arena.hosts.policy_host"
CPU_INFO: Final = Path("/proc/cpuinfo")  # Without it, torch fails at half precision and quantised layers.


def is_onnx(upload: Artifact) -> bool:
    return upload.filename.lower().endswith(".onnx")


def prepare_upload(
    name: str,
    upload: Artifact,
    runtime: Artifact | None,
    fetch: Fetch,
    cache: BotCache,
    sandbox: Sandbox,
    python: str | None = None,
) -> Bot:
    """A torch network comes back as a Python policy, which `conversion` may yet turn into an ONNX one."""
    if runtime is None and is_onnx(upload):
        return Bot(name, BotKind.ONNX_POLICY, weights=_stored(upload, fetch, cache))
    if runtime is None and upload.filename.lower().endswith(".pth.tar"):  # No tar, for all its name
        raise UnplayableBotError("This looks like weights. Name the runtime that plays them with --runtime.")
    folder, built = _built(runtime or upload, runtime is not None, fetch, cache, sandbox)
    if "network" not in built:
        weights = _stored(upload, fetch, cache) if runtime else None
        return _from_recipe(name, folder, Recipe(**built["recipe"]), weights, python, built["log"])
    weights = _stored(upload, fetch, cache)
    if is_onnx(upload):
        return Bot(name, BotKind.ONNX_POLICY, weights=weights)
    return _network(name, folder if runtime else None, Manifest(**built["network"]), weights, python)


def as_command(line: str) -> tuple[str, ...]:
    """The words of a shell command, with a shell in front only if it needs one."""
    try:
        words = tuple(shlex.split(line))
    except ValueError:
        words = ()
    return words if words and not NEEDS_SHELL.search(line) else (*SHELL, line)


def _from_recipe(
    name: str, folder: Path, recipe: Recipe, weights: Path | None, python: str | None, log: str
) -> Bot:
    found = interpreter(python, ["numpy"] if recipe.policy else [])
    tools = toolchain(recipe.language)
    if python:
        tools = found.tools if recipe.language == "python" else found.tools + tools
    readable, variables = (
        [folder, *tools.readable, *[CPU_INFO] * bool(weights or recipe.policy)],
        tools.environment,
    )
    if recipe.policy:
        kind, command = BotKind.PYTHON_POLICY, (*found.run_module, POLICY_HOST, recipe.policy)
    else:
        kind = BotKind.PROGRAM_WITH_WEIGHTS if weights else BotKind.PROGRAM
        values = LOCAL_VALUES | {"python": found.executable, "weights": str(weights or "")}
        command = as_command(fill(recipe.run, **values))
        if "{codingame_js}" in recipe.run:
            readable.append(Path(LOCAL_VALUES["codingame_js"]))
        if weights:
            readable.append(weights)
            variables[WEIGHTS_VARIABLE] = str(weights)
    return Bot(
        name,
        kind,
        folder=folder,
        command=command,
        weights=weights,
        readable=tuple(readable),
        language=recipe.language,
        log=log,
        variables=tuple(variables.items()),
    ).varied(arguments=recipe.arguments, environment=recipe.environment)


def _network(name: str, folder: Path | None, manifest: Manifest, weights: Path, python: str | None) -> Bot:
    weights = network_file(weights, manifest.weights_file)
    found = interpreter(python, packages_to_load(weights))
    return Bot(
        name,
        BotKind.PYTHON_POLICY,
        folder=folder,
        command=(*found.run_module, POLICY_HOST, manifest.network or "", manifest.weights_key or ""),
        weights=weights,
        readable=(*filter(None, [folder]), *found.tools.readable, CPU_INFO),
        language="python" if python else TORCH,
        variables=(*found.tools.environment.items(), *manifest.environment.items()),
        network=True,
    )


def _stored(upload: Artifact, fetch: Fetch, cache: BotCache) -> Path:
    """A copy that sandboxed processes can be allowed to read. Only its suffix is kept of its name."""
    name, is_folder = _stored_name(upload), upload.filename.endswith(CHECKPOINT_SUFFIX)
    name = "weights" if is_folder else name

    def store(entry: Path) -> None:
        source = fetch(upload)
        if source.stat().st_size > MAX_UNPACKED_BYTES:
            raise UnplayableBotError(
                f"The weights are over {MAX_UNPACKED_BYTES >> 20} MiB, the limit for a bot."
            )
        (extract if is_folder else shutil.copyfile)(source, entry / name)
        for path in entry.rglob("*"):
            if not path.is_symlink():
                path.chmod(0o755 if path.is_dir() else 0o644)

    return cache.entry(f"weights {upload.sha256} {name} {is_folder}", store) / name


def _stored_name(upload: Artifact) -> str:
    return "weights" + re.sub(r"[^\w.]", "", "".join(Path(plain_name(upload.filename)).suffixes[-2:]))


def _built(
    upload: Artifact, is_runtime: bool, fetch: Fetch, cache: BotCache, sandbox: Sandbox
) -> tuple[Path, dict[str, Any]]:
    """Its files, and either a `recipe` and a `log`, or the manifest of a `network`."""

    def build(entry: Path) -> None:
        source, files = fetch(upload), entry / "files"
        built: dict[str, Any]
        with tempfile.TemporaryDirectory() as temporary:
            if is_runtime:
                folder = unpack(source, upload.filename, Path(temporary, "runtime"))
                if manifest := _network_settings(folder):
                    build_folder(sandbox, folder, manifest.build or "", files, "python")
            else:
                (named := Path(temporary, _stored_name(upload))).symlink_to(source.absolute())
                manifest = Manifest() if holds_its_network(named) else None
        if manifest:
            built = {"network": manifest.model_dump(exclude={"gate"}, exclude_defaults=True)}
        else:
            recipe, log = build_upload(sandbox, source, upload.filename, files)
            built = {"recipe": dataclasses.asdict(recipe), "log": log}
        (entry / "build.json").write_text(json.dumps(built))

    key = f"build {BUILD_FORMAT} {upload.sha256} {upload.filename} {is_runtime} {load_languages()}"
    entry = cache.entry(key, build)
    return entry / "files", json.loads((entry / "build.json").read_text())


def _network_settings(folder: Path) -> Manifest | None:
    try:
        return network_settings(folder)
    except InvalidInputError as error:
        raise UnplayableBotError(str(error)) from error
