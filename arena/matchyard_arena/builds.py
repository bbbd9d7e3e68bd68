"""Builds an upload in the sandbox, and keeps what it made."""

import re
import shlex
import shutil
import stat
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, MachineError, UnplayableBotError
from matchyard.formats.executables import INTERMEDIATE_PATTERNS, built_executable, executables
from matchyard.formats.scripts import mend_script
from matchyard_arena.archives import MAX_DEPTH, check_links, is_archive, unpack
from matchyard_arena.languages import load_languages, toolchain
from matchyard_arena.recipes import LOCAL_VALUES, Recipe, choose_recipe, fill
from matchyard_arena.sandbox.client import Sandbox
from matchyard_arena.sandbox.messages import MEBIBYTE, Limits
from matchyard_arena.sandbox.scratch import folder_bytes, remove

BUILD_TIME_LIMIT_S: Final = 600
BUILD_LIMITS: Final = Limits(memory_mb=4096, processes=256, disk_mb=2048)
MAX_LOG_CHARACTERS: Final = 64_000
MIN_FREE_BYTES: Final = 16 * MEBIBYTE
MAX_SCRIPT_BYTES: Final = MEBIBYTE
MISSING_LIBRARY: Final = re.compile(
    r"no matching package|unresolved import|package \S+ does not exist"
    r"|fatal error: \S+ No such file|cannot find -l"
)
LIBRARY_HINT: Final = (
    " A build has no network: if it needs a library, build it yourself with `submit --build CMD`."
)
# What a build's log says, a trial that then fails too, and why.
KERNEL_LIMITS: Final = (
    ("cross-device link", "mkdir b && ln a b", "before Linux 5.19 the sandbox lets no file change folders"),
    ("ermission denied", "chmod +x a && test -x a", "chmod has no effect in its sandbox"),
)
ONE_FILE_HINT: Final = " Only {} was taken: if it needs files beside it, give its folder."


def build_upload(sandbox: Sandbox, upload: Path, filename: str, destination: Path) -> tuple[Recipe, str]:
    """Build into the new folder `destination`. Returns a recipe that says what to run, and the log."""
    with tempfile.TemporaryDirectory() as unpacked:
        source = unpack(upload, filename, Path(unpacked, "bot"))
        _mend_scripts(source)
        try:
            recipe = choose_recipe(source)
            before = executables(source)
            hint = "" if is_archive(upload, filename) else ONE_FILE_HINT.format(filename)
            log = build_folder(sandbox, source, recipe.build, destination, recipe.language, hint)
        except InvalidInputError as error:
            raise UnplayableBotError(str(error)) from error
    if not (recipe.run or recipe.policy):
        try:
            recipe = replace(recipe, run=f"./{shlex.quote(str(built_executable(destination, before)))}")
        except InvalidInputError as error:
            raise UnplayableBotError(str(error), log) from error
    return recipe, log


def build_folder(
    sandbox: Sandbox,
    source: Path,
    command: str,
    destination: Path,
    language: str | None = None,
    missing_hint: str = "",
) -> str:
    """Run a shell command on a copy of `source`, and keep the result as `destination`. Returns the log."""
    tools = toolchain(language)
    if not command:
        _copy(source, destination)
        return ""
    with sandbox.scratch() as scratch:
        _copy(source, scratch)
        finished = sandbox.run(
            ["/bin/sh", "-c", f"exec 2>&1\n{fill(command, **LOCAL_VALUES)}"],
            scratch,
            timeout_s=BUILD_TIME_LIMIT_S,
            readable=tools.readable,
            environment=tools.environment,
            limits=BUILD_LIMITS,
        )
        log = _shorten(
            f"$ {fill(command, python='python', hosts='hosts')}\n{finished.stdout.decode(errors='replace')}"
        )
        if finished.code or finished.reason:
            _check_machine(sandbox, scratch, log)
            hint = missing_hint + LIBRARY_HINT if MISSING_LIBRARY.search(log) else ""
            raise UnplayableBotError(f"The build {finished.ending}.{hint}", log)
        _check_output(scratch, source, log)
        for intermediate in [path for pattern in INTERMEDIATE_PATTERNS for path in scratch.glob(pattern)]:
            remove(intermediate)
        _copy(scratch, destination)
    return log


def _mend_scripts(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_SCRIPT_BYTES:
            content = path.read_bytes()
            if (mended := mend_script(path.name, content)) != content:
                path.write_bytes(mended)


def _check_machine(sandbox: Sandbox, scratch: Path, log: str) -> None:
    """Raise MachineError if a build has failed for want of something that this machine should have."""
    if shutil.disk_usage(scratch).free < MIN_FREE_BYTES:
        raise MachineError(f"A build failed, and the disk of {tempfile.gettempdir()} is full.")
    for language in load_languages().values():
        for tool in language.tools:
            if re.search(rf" {re.escape(tool)}: (command )?not found", log) and not shutil.which(tool):
                raise MachineError(f"This bot's build needs {tool}, which must be installed and on the PATH.")
    for symptom, trial, cause in KERNEL_LIMITS:
        if symptom in log:
            with sandbox.scratch() as empty:
                if sandbox.run(["/bin/sh", "-c", f"touch a && {trial}"], empty, timeout_s=60).code:
                    raise MachineError(
                        f"This machine cannot build this bot, because {cause}. "
                        "Build it yourself with `submit --build CMD`, or use --trust-bots."
                    )


def _check_output(folder: Path, source: Path, log: str) -> None:
    """The build is gone by now, so what we see here is what we will copy."""
    allowed = folder_bytes(source) + BUILD_LIMITS.disk_mb * MEBIBYTE
    if folder_bytes(folder) > allowed:
        raise UnplayableBotError(f"The build left more than {BUILD_LIMITS.disk_mb} MiB of files.", log)
    paths, level = [], [folder]
    for _ in range(2 * MAX_DEPTH):
        level = [
            child for path in level if path.is_dir() and not path.is_symlink() for child in path.iterdir()
        ]
        paths += level
    if level or sum(path.lstat().st_size for path in paths) > allowed:
        raise UnplayableBotError("The build left folders too deep, or sparse files too large.", log)
    for path in paths:
        if path.is_symlink():
            if path.readlink().is_relative_to(folder):  # It would dangle once the folder has moved.
                target = (
                    "../" * (len(path.relative_to(folder).parts) - 1) / path.readlink().relative_to(folder)
                )
                path.unlink()
                path.symlink_to(target)
        elif stat.S_ISFIFO(path.lstat().st_mode):
            path.unlink()
        else:
            path.chmod(0o755)
    check_links(folder)


def _copy(source: Path, destination: Path) -> None:
    """Any uid may read and run the copy, whatever an archive, a build or our umask made of its modes."""
    shutil.copytree(source, destination, symlinks=True, dirs_exist_ok=True)
    for path in (destination, *destination.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755)


def _shorten(log: str) -> str:
    if len(log) <= MAX_LOG_CHARACTERS:
        return log
    return f"{log[: MAX_LOG_CHARACTERS // 2]}\n[...]\n{log[-MAX_LOG_CHARACTERS // 2 :]}"
