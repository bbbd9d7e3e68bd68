"""Turns a bot's description into a bot that is ready to play, building it at most once on this machine."""

import dataclasses
import json
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Final, TypeAlias

from matchyard.errors import UnplayableBotError
from matchyard.formats.bundles import MAX_UNPACKED_BYTES
from matchyard.wire.bots import Artifact, BotKind
from matchyard_arena.archives import plain_name
from matchyard_arena.bots import SHELL, WEIGHTS_VARIABLE, Bot
from matchyard_arena.builds import build_upload
from matchyard_arena.cache import BotCache
from matchyard_arena.languages import load_languages, toolchain
from matchyard_arena.recipes import LOCAL_VALUES, Recipe, fill
from matchyard_arena.sandbox.client import Sandbox

Fetch: TypeAlias = Callable[[Artifact], Path]

BUILD_FORMAT: Final = 2  # Raise it when the same upload would now be built differently.
NEEDS_SHELL: Final = re.compile(r"[|&;<>()$`\\*?\[#~{\n]|^\s*(\w+=|(exec|cd|ulimit|command|eval|\.)\s)")


def is_onnx(upload: Artifact) -> bool:
    return upload.filename.lower().endswith(".onnx")


def prepare_upload(
    name: str, upload: Artifact, runtime: Artifact | None, fetch: Fetch, cache: BotCache, sandbox: Sandbox
) -> Bot:
    weights = _stored(upload, fetch, cache) if runtime or is_onnx(upload) else None
    if runtime is None and weights:
        return Bot(name, BotKind.ONNX_POLICY, weights=weights)
    folder, recipe, log = _built(runtime or upload, fetch, cache, sandbox)
    tools = toolchain(recipe.language)
    readable, variables = [folder, *tools.readable], tools.environment
    if "{codingame_js}" in recipe.run:
        readable.append(Path(LOCAL_VALUES["codingame_js"]))
    if weights:
        readable.append(weights)
        variables[WEIGHTS_VARIABLE] = str(weights)
    if recipe.policy:
        kind = BotKind.PYTHON_POLICY
        command: tuple[str, ...] = (
            sys.executable,
            "-Ps",
            "-m",
            "matchyard_arena.hosts.policy_host",
            recipe.policy,
        )
    else:
        kind = BotKind.PROGRAM_WITH_WEIGHTS if weights else BotKind.PROGRAM
        command = as_command(fill(recipe.run, **LOCAL_VALUES, weights=str(weights or "")))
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


def as_command(line: str) -> tuple[str, ...]:
    """The words of a shell command, with a shell in front only if it needs one."""
    try:
        words = tuple(shlex.split(line))
    except ValueError:
        words = ()
    return words if words and not NEEDS_SHELL.search(line) else (*SHELL, line)


def _stored(upload: Artifact, fetch: Fetch, cache: BotCache) -> Path:
    """A copy that sandboxed processes can be allowed to read. Only its suffix is kept of its name."""
    name = "weights" + re.sub(r"[^\w.]", "", "".join(Path(plain_name(upload.filename)).suffixes[-2:]))

    def store(entry: Path) -> None:
        source = fetch(upload)
        if source.stat().st_size > MAX_UNPACKED_BYTES:
            raise UnplayableBotError(
                f"The weights are over {MAX_UNPACKED_BYTES >> 20} MiB, the limit for a bot."
            )
        shutil.copyfile(source, entry / name)
        (entry / name).chmod(0o644)

    return cache.entry(f"weights {upload.sha256} {name}", store) / name


def _built(upload: Artifact, fetch: Fetch, cache: BotCache, sandbox: Sandbox) -> tuple[Path, Recipe, str]:
    def build(entry: Path) -> None:
        recipe, log = build_upload(sandbox, fetch(upload), upload.filename, entry / "files")
        (entry / "build.json").write_text(json.dumps({"recipe": dataclasses.asdict(recipe), "log": log}))

    entry = cache.entry(f"build {BUILD_FORMAT} {upload.sha256} {upload.filename} {load_languages()}", build)
    built = json.loads((entry / "build.json").read_text())
    return entry / "files", Recipe(**built["recipe"]), built["log"]
