"""Builds a bot of the user's own to run under gdb or AddressSanitizer, with no sandbox and no time limit."""

import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, MachineError
from matchyard.formats.bundles import bundle
from matchyard.wire.bots import BotKind
from matchyard_arena.archives import unpack
from matchyard_arena.arena import Arena
from matchyard_arena.bots import SHELL, Bot
from matchyard_arena.builds import build_folder
from matchyard_arena.recipes import choose_recipe

# By a bot's prefix: what replaces -O2 in its build, and the command that starts it.
TOOLS: Final = {
    "asan:": (
        "-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer",
        "ASAN_OPTIONS=detect_leaks=0 exec {bot}",
    ),
    # The bot gets the real stdout, and gdb's own words go to stderr.
    "gdb:": ("-Og -g", "exec gdb -nx -q -batch -ex 'run >&3' -ex 'backtrace 30' {bot} 3>&1 >&2"),
}


def is_debugged(text: str) -> bool:
    return text.startswith(tuple(TOOLS))


def debugged_bot(arena: Arena, text: str) -> Bot:
    """From a name such as `asan:bot.cpp`."""
    tool, _, path = text.partition(":")
    flags, start = TOOLS[f"{tool}:"]
    if tool == "gdb" and not shutil.which("gdb"):
        raise MachineError("gdb must be installed and on the PATH.")
    upload = bundle(Path(path))

    def build(entry: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "upload")).write_bytes(upload.content)
            source = unpack(file, upload.artifact.filename, Path(folder, "bot"))
            recipe = choose_recipe(source)
            if recipe.language not in ("c", "cpp") or " -O2 " not in recipe.build:
                raise InvalidInputError(
                    f"{tool}: is for C and C++ sources. Build {path} yourself, and name it as cmd:COMMAND."
                )
            command = recipe.build.replace(" -O2 ", f" {flags} ", 1)
            build_folder(arena.sandbox, source, command, entry / "files", recipe.language)

    folder = arena.cache.entry(f"debug {flags} {upload.artifact.sha256}", build) / "files"
    command = f"cd {shlex.quote(str(folder))} && {start.format(bot='./bot')}"
    return Bot(text, BotKind.PROGRAM, command=(*SHELL, command), confined=False, timed=False)
