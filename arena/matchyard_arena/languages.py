"""The table of languages, and where their tools are on this machine."""

import os
import shlex
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Final

from pydantic import BeforeValidator

from matchyard.errors import MachineError
from matchyard.formats.manifest import read_toml
from matchyard.validation import Settings, validate
from matchyard_arena.sandbox.client import SYSTEM_PATH

EXTRA_TABLE_VARIABLE: Final = "MATCHYARD_LANGUAGES"
# The parts of an installation that a tool needs. Not all of it: its root may be someone's home.
INSTALLATION_PARTS: Final = ("bin", "lib*", "include", "conf", "share/cmake*", "*-linux-gnu", "pyvenv.cfg")
HOSTS: Final = Path(__file__).parent / "hosts"
PACKAGES_FOR_BOTS: Final = ("matchyard", "matchyard_arena", "matchyard_bots", "numpy")


def _pairs(table: object) -> object:
    return tuple(table.items()) if isinstance(table, dict) else table


class Language(Settings):
    suffixes: tuple[str, ...] = ()
    project: str | None = None  # The file that marks a project of this build system
    tools: tuple[str, ...] = ()  # The commands that must be installed
    files: tuple[str, ...] = ()  # Patterns of other paths that must be
    install: str = ""  # How to get them
    home: str | None = None  # A command that prints where they really are, if PATH has only a proxy
    parts: tuple[str, ...] = ()  # What they read in their installation, beyond the usual
    readable: tuple[Path, ...] = ()  # What else they read
    environment: Annotated[tuple[tuple[str, str], ...], BeforeValidator(_pairs)] = ()
    entry: str = ""  # A regular expression that finds a program's entry point in its source
    build: str = ""
    run: str = ""

    def missing(self) -> list[str]:
        """What this machine lacks."""
        files = [pattern for pattern in self.files if not any(Path("/").glob(pattern.lstrip("/")))]
        return [tool for tool in self.tools if not shutil.which(tool)] + files


@dataclass(frozen=True)
class Toolchain:
    """What a sandboxed command needs, beyond the system's runtimes, to use some languages."""

    readable: tuple[Path, ...] = ()
    path: tuple[str, ...] = ()
    python_path: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()

    @property
    def environment(self) -> dict[str, str]:
        variables = {**dict(self.variables), "PATH": os.pathsep.join((*self.path, SYSTEM_PATH))}
        # A Python that was moved since it was built, as in CI, finds libpython only by this.
        own = Path(sys.base_prefix, "lib")
        if own in self.readable and str(own) in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
            variables["LD_LIBRARY_PATH"] = str(own)
        return variables | ({"PYTHONPATH": os.pathsep.join(self.python_path)} if self.python_path else {})

    def __add__(self, other: "Toolchain") -> "Toolchain":
        return Toolchain(
            tuple(dict.fromkeys(self.readable + other.readable)),
            tuple(dict.fromkeys(self.path + other.path)),
            self.python_path + other.python_path,
            self.variables + other.variables,
        )


def load_languages() -> dict[str, Language]:
    """The shipped rows, and over them those of the file that MATCHYARD_LANGUAGES names."""
    return _load(os.environ.get(EXTRA_TABLE_VARIABLE))


def installed_languages() -> list[str]:
    return [name for name, language in load_languages().items() if not language.missing()]


def toolchain(name: str | None) -> Toolchain:
    """The tools of one language, or of every installed one for a command that might call any of them."""
    languages = load_languages()
    if name is None:
        names: Iterable[str] = installed_languages()
        return sum((_locate(languages[name]) for name in names), python_toolchain())
    if missing := languages[name].missing():
        remedy = f" Try: {languages[name].install}." if languages[name].install else ""
        raise MachineError(
            f"This machine cannot run {name} bots: {' and '.join(missing)} must be installed and on the PATH."
            + remedy
        )
    return _locate(languages[name]) + python_toolchain() if name == "python" else _locate(languages[name])


@cache
def python_toolchain() -> Toolchain:
    """Matchyard's own environment."""
    specs = (find_spec(package) for package in PACKAGES_FOR_BOTS)
    roots = dict.fromkeys(Path(spec.origin).parents[1] for spec in specs if spec and spec.origin)
    outside = [root for root in roots if not root.is_relative_to(sys.prefix)]
    readable = (*_installation(Path(sys.base_prefix)), *_installation(Path(sys.prefix)), *outside)
    # `pip install --user` puts packages under a HOME that bots do not have.
    user_site = tuple(str(root) for root in outside if root == Path(site.getusersitepackages()))
    return Toolchain(tuple(dict.fromkeys(readable)), (str(Path(sys.executable).parent),), user_site)


@cache
def _load(extra_table: str | None) -> dict[str, Language]:
    paths = [Path(__file__).with_suffix(".toml"), *([Path(extra_table)] if extra_table else [])]
    return {
        name.lower(): validate(Language, row, f"[{name}] in {path.name}")
        for path in paths
        for name, row in read_toml(path).items()
    }


@cache
def _locate(language: Language) -> Toolchain:
    folders = [Path(found).resolve().parent for tool in language.tools if (found := shutil.which(tool))]
    if language.home:
        asked = subprocess.run(
            shlex.split(language.home), capture_output=True, text=True, cwd="/", check=False
        )
        proxies = Path(shutil.which(language.tools[0]) or "").resolve().parent
        if asked.returncode == 0:
            folders = [
                Path(asked.stdout.strip(), "bin"),
                *(folder for folder in folders if folder != proxies),
            ]
    # Those under /usr are readable already, and the system's PATH has a link to them.
    folders = [folder for folder in dict.fromkeys(folders) if not folder.is_relative_to("/usr")]
    parts = (part for folder in folders for part in (folder, *_installation(folder.parent, language.parts)))
    own = (HOSTS,) if "{hosts}" in language.build else ()
    readable = tuple(dict.fromkeys((*parts, *own, *language.readable)))
    return Toolchain(readable, tuple(map(str, folders)), variables=language.environment)


def _installation(root: Path, more: Iterable[str] = ()) -> list[Path]:
    return [part for pattern in (*INSTALLATION_PARTS, *more) for part in sorted(root.glob(pattern))]
