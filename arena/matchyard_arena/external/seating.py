"""Lays out the folder in which a referee's command runs, with a script that starts each seat's bot."""

import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Final

from matchyard.wire.referees import RefereeCommand, RefereeStyle
from matchyard_arena.bots import Bot
from matchyard_arena.external.peer_builds import PeerBot
from matchyard_arena.languages import toolchain
from matchyard_arena.sandbox.scratch import MAX_COPIED_NAMES, MAX_SCRATCH_FILES, show_files

ENCLOSURE: Final = Path(__file__).with_name("enclosure.py")
LOG_NAME: Final = "matchyard-game.json"
REPLAY_PATH: Final = "{REPLAY_PATH}"  # Where a CG Arena command writes its replay
SEATS_FOLDER: Final = "seats"
MAX_SHEBANG_BYTES: Final = 256
PSYLEAGUE_WORD: Final = re.compile(r"""[^\s"'=;&|<>]*%(?:P(\d)|ALL_PLAYERS)%[^\s"';&|<>]*""")

PYTHON_STAND_IN: Final = """\
#!/usr/bin/env python3
import os, sys
if __name__ == "__main__":
    os.execv({script!r}, ["sh", sys.executable, "-u", {path!r}, *sys.argv[1:]])
{when_imported}
"""
IMPORT: Final = 'exec(open({file!r}, "rb").read())'
NO_IMPORT: Final = (
    'raise ImportError("An imported bot could read its rivals. Start it as a process, or use --trust-bots.")'
)
# It takes an interpreter's place on the PATH. A call is a bot's if its folder or first operand names the bot.
INTERPRETER_STAND_IN: Final = """\
#!/bin/sh
for word; do case $word in -* | run) ;; *) break ;; esac; done
case ${{PWD#{scratch}}}/$word in
*" "*) exec {interpreter} "$@" ;;
{bots}*) exec {interpreter} "$@" ;;
esac
for word; do
    shift
    case $word in {scratch}/*) word=$seat/home${{word#{scratch}}} ;; esac
    set -- "$@" "$word"
done
exec "$seat.sh" sh -c 'cd "./$0" && exec "$@"' "${{PWD#{scratch}}}" {interpreter} "$@"
"""
INTERPRETERS: Final = (
    "sh bash python python3 pypy pypy3 java kotlin scala groovy node nodejs deno bun ruby perl php lua "
    "luajit lua5.1 lua5.3 lua5.4 mono dotnet go dart julia Rscript ocaml ocamlrun runghc racket guile "
    "tclsh awk"
)
# Of all that a build makes, the referee itself is shown only these.
DATA_SUFFIXES: Final = {".cfg", ".csv", ".ini", ".json", ".toml", ".txt", ".yaml", ".yml"}


class _Form(Enum):
    EXECUTABLE = auto()
    PYTHON = auto()
    SHELL = auto()
    OTHER = auto()


class Seating:
    """Some bots, installed for a referee that runs in `scratch`. They can then be seated in any order."""

    def __init__(
        self, spec: RefereeCommand, bots: Sequence[Bot], scratch: Path, *, enclose: bool, copy_output: bool
    ) -> None:
        self._spec, self._scratch, self._enclose, self._copy_output = spec, scratch, enclose, copy_output
        self.bots = list(bots)
        self._installed: set[str] = set()
        (scratch / SEATS_FOLDER).mkdir(exist_ok=True)
        peers = {
            bot.folder: index for index, bot in enumerate(bots) if isinstance(bot, PeerBot) and bot.folder
        }
        needs_stand_ins = spec.style is RefereeStyle.PSYLEAGUE
        for folder in peers:  # A linked folder could hold no stand-in.
            show_files(folder, scratch, MAX_SCRATCH_FILES if needs_stand_ins else MAX_COPIED_NAMES)
        for folder, index in peers.items() if needs_stand_ins else ():
            self._stand_in_for_programs(index, folder)
        self._opening = ""
        if needs_stand_ins and peers and enclose:
            self._opening = (
                f"PATH={shlex.quote(str(self._stand_in_for_interpreters(peers.values())))}:$PATH; "
            )

    def copy_of(self, index: int) -> Path:
        """With the suffix .0, .1 or .2, the copy of a bot's stdin, stdout or stderr."""
        return self._scratch / SEATS_FOLDER / str(index)

    def command(self, order: Sequence[int], seed: int) -> str:
        """The shell command for one match; `order` gives each seat's index in `bots`."""
        template = self._spec.command.replace("{SEED}", str(seed)).replace(REPLAY_PATH, LOG_NAME)
        if self._spec.style is RefereeStyle.PSYLEAGUE:
            template = template.replace("%DIR%", self._spec.bots_folder)
            line = PSYLEAGUE_WORD.sub(lambda word: self._psyleague_words(word, order), template)
            # A syntax error must not end the shell that runs it.
            return f"({self._opening}eval {shlex.quote(line)})"
        players, words = [self._player(index) for index in order], shlex.split(template)
        if self._spec.style is RefereeStyle.CGARENA:
            values = {"{PLAYERS}": players} | {f"{{P{seat}}}": [one] for seat, one in enumerate(players, 1)}
            return shlex.join(value for word in words for value in values.get(word, [word]))
        for seat, player in enumerate(players, 1):
            words += [f"-p{seat}", player]
        if "{SEED}" not in self._spec.command:
            words += ["-d", f"seed={seed}"]
        return shlex.join([*words, "-l", LOG_NAME] if self._spec.log else words)

    def _player(self, index: int) -> str:
        """A command that survives being split on spaces. A peer's own run command stays readable in it."""
        bot = self.bots[index]
        script = f"./{SEATS_FOLDER}/{index}.sh"
        own_words = bot.command if isinstance(bot, PeerBot) else ()
        self._install(index, script, () if own_words else bot.command)
        return " ".join([script, *own_words])

    def _psyleague_words(self, word: re.Match[str], order: Sequence[int]) -> str:
        seated = order[int(word[1]) - 1 : int(word[1])] if word[1] else order
        return " ".join(self._psyleague_word(word[0], index) for index in seated)

    def _psyleague_word(self, word: str, index: int) -> str:
        bot = self.bots[index]
        before, _, after = re.split(r"%(P\d|ALL_PLAYERS)%", word, maxsplit=1)
        if isinstance(bot, PeerBot):
            return f"{before}{bot.peer_name}{after}"
        path = f"{before}bot{index}{after}"
        if not (before and self._inside(path)):
            path = f"./{SEATS_FOLDER}/bot{index}{after}"
        self._install(index, path, bot.command)
        return path

    def _stand_in_for_programs(self, index: int, folder: Path) -> None:
        """A psyleague script starts what a build has made as it likes, so each program encloses itself."""
        for file in folder.rglob("*"):
            path = str(file.relative_to(folder))
            if not (file.is_file() and (stand_in := self._inside(path))):
                continue
            form = _form_of(file)
            if form is _Form.PYTHON:
                script = f"{SEATS_FOLDER}/{index}.sh"
                self._install(index, script, ())
                imported = NO_IMPORT if self._enclose else IMPORT.format(file=str(file))
                _write_script(
                    stand_in,
                    PYTHON_STAND_IN.format(
                        script=str(self._scratch / script), path=path, when_imported=imported
                    ),
                )
            elif form is _Form.SHELL:
                self._install(index, path, ["bash", path])
            elif form is _Form.EXECUTABLE or (form is _Form.OTHER and self._enclose):
                self._install(index, path, [f"./{path}"])

    def _stand_in_for_interpreters(self, indices: Iterable[int]) -> Path:
        """A jar or a Ruby script cannot enclose itself, so the interpreter that is called on it does."""
        folder, cases = self._scratch / SEATS_FOLDER / "bin", ""
        for index in indices:
            self._install(index, f"{SEATS_FOLDER}/{index}.sh", ())
            if isinstance(bot := self.bots[index], PeerBot):
                cases += f"*{bot.peer_name}*) seat={shlex.quote(str(self.copy_of(index)))} ;;\n"
        scratch = shlex.quote(str(self._scratch))
        for name, path in _interpreters(toolchain(None).environment["PATH"]).items():
            text = INTERPRETER_STAND_IN.format(scratch=scratch, interpreter=shlex.quote(path), bots=cases)
            _write_script(folder / name, text)
        return folder

    def _install(self, index: int, path: str, command: Sequence[str]) -> None:
        """Write the script that starts a bot in a folder of its own."""
        if path in self._installed:
            return
        self._installed.add(path)
        bot, home = self.bots[index], self._scratch / SEATS_FOLDER / str(index) / "home"
        variables = {"HOME": str(home), "TMPDIR": str(home), **bot.environment}
        if not bot.confined:
            home, variables = Path.cwd(), bot.environment
        elif bot.folder and not home.exists():
            show_files(bot.folder, home)
        paths = (*_system_paths(), *map(str, bot.readable)) if self._enclose else ()
        streams = "0" * bot.keeps_input + "21" * self._copy_output
        if paths or streams:
            command = [
                sys.executable,
                "-IS",
                str(ENCLOSURE),
                str(self.copy_of(index)),
                streams,
                *paths,
                "--",
                *command,
            ]
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        _write_script(
            self._scratch / path,
            f'#!/bin/sh\ncd {shlex.quote(str(home))} || exit\n{exports}exec {shlex.join(command)} "$@"\n',
        )

    def _inside(self, path: str) -> Path | None:
        """The file at `path`, if no link or `..` on the way leads out of the referee's folder."""
        file = self._scratch / path
        return file if file.parent.resolve().is_relative_to(self._scratch) else None


def _write_script(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def _form_of(path: Path) -> _Form | None:
    """None for data."""
    with path.open("rb") as file:
        head = file.readline(MAX_SHEBANG_BYTES)
    if head.startswith(b"\x7fELF"):
        return _Form.OTHER if path.suffix in (".so", ".o") else _Form.EXECUTABLE
    if path.suffix in DATA_SUFFIXES and not head.startswith(b"#!"):
        return None
    if not (head.startswith(b"#!") and path.suffix in ("", ".exe", ".sh")):
        return {".py": _Form.PYTHON, ".sh": _Form.SHELL}.get(path.suffix, _Form.OTHER)
    if b"python" in head:
        return _Form.PYTHON
    return _Form.SHELL if re.search(rb"\b(ba|da)?sh\b", head) else _Form.OTHER


@cache
def _interpreters(search_path: str) -> dict[str, str]:
    return {name: path for name in INTERPRETERS.split() if (path := shutil.which(name, path=search_path))}


@cache
def _system_paths() -> list[str]:
    from matchyard_arena.sandbox.confinement import SYSTEM_PATTERNS

    return [str(path) for pattern in SYSTEM_PATTERNS for path in Path("/").glob(pattern)]
