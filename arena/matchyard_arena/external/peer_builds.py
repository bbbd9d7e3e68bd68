"""Builds a bot with psyleague's `cmd_bot_setup` or CG Arena's `cmd_build`."""

import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from matchyard.errors import UnplayableBotError
from matchyard.wire.bots import Artifact, BotKind
from matchyard.wire.referees import RefereeCommand
from matchyard_arena.archives import plain_name, unpack
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.builds import build_folder
from matchyard_arena.languages import load_languages, toolchain
from matchyard_arena.preparation import Fetch

# The names that CG Arena's own examples use, where they differ from ours.
CGARENA_LANGUAGES: Final = {"cpp": "c++", "csharp": "c#"}
SOURCE_WORD: Final = re.compile(r"[\w./%-]*%SRC%[\w./-]*")


@dataclass(frozen=True)
class PeerBot(Bot):
    """Its `folder` holds what its build added to the referee's folder."""

    peer_name: str = ""  # What the referee's commands call it


def build_as_the_peer_does(
    arena: Arena, spec: RefereeCommand, referee_folder: Path, name: str, upload: Artifact, fetch: Fetch
) -> PeerBot:
    # Users' names are pasted into commands without quoting, so only harmless characters are kept.
    stem = re.sub(r"[^A-Za-z0-9_]", "_", plain_name(upload.filename).partition(".")[0])[:32]
    peer_name, language = f"{stem}_{upload.sha256[:8]}", _language_of(upload.filename)
    build, run = (
        expand_bot_words(template or "", spec, peer_name, language)
        for template in (spec.bot_build, spec.bot_run)
    )
    if spec.bot_run:  # CG Arena's way
        build, places = shlex.join(build.split()), [f"{spec.bots_folder}/{peer_name}/source.txt"]
    else:
        words = SOURCE_WORD.findall(spec.bot_build or "")
        places = [expand_bot_words(word, spec, peer_name, language) for word in words]
    places = sorted(set(places), key=len)

    def make(entry: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(shutil.copytree(referee_folder, Path(scratch, "work")))
            (source / spec.bots_folder).mkdir(parents=True, exist_ok=True)
            _place_source(unpack(fetch(upload), upload.filename, Path(scratch, "bot")), source, places)
            (entry / "log").write_text(build_folder(arena.sandbox, source, build, entry / "files"))
        run_scripts = [entry / "files" / word for word in run.split()]
        for file in referee_folder.rglob("*"):
            copy = entry / "files" / file.relative_to(referee_folder)
            if file.is_file() and copy.is_file() and copy not in run_scripts:
                copy.unlink()

    entry = arena.cache.entry(f"peer build {referee_folder} {build} {run} {places} {upload.sha256}", make)
    folder, log = entry / "files", (entry / "log").read_text()
    command, tools = tuple(run.split()), toolchain(None)
    return PeerBot(
        name,
        BotKind.PROGRAM,
        folder=folder,
        command=command,
        readable=(folder, *tools.readable),
        variables=tuple(tools.environment.items()),
        log=log,
        peer_name=peer_name,
    )


def expand_bot_words(template: str, spec: RefereeCommand, peer_name: str, language: str) -> str:
    values = {
        "%DIR%": spec.bots_folder,
        "%NAME%": peer_name,
        "%SRC%": f"{peer_name}_source",
        "{DIR}": f"{spec.bots_folder}/{peer_name}",
        "{LANG}": language,
    }
    for placeholder, value in values.items():
        template = template.replace(placeholder, value)
    return template


def _place_source(upload: Path, folder: Path, places: list[str]) -> None:
    """Put the upload wherever the build command looks for it: one file as a file, several as a folder."""
    files = [path for path in upload.rglob("*") if not path.is_dir()]
    for place in (folder / place for place in places):
        if not place.resolve().is_relative_to(folder.resolve()):
            raise UnplayableBotError(
                "The league's build command reads the source from outside its own folder."
            )
        place.parent.mkdir(parents=True, exist_ok=True)
        if len(files) == 1:
            shutil.copyfile(files[0], place)
        elif place.suffix:
            raise UnplayableBotError(
                f"This league builds a bot from one file, and the upload has {len(files)}."
            )
        else:
            shutil.copytree(upload, place, symlinks=True, dirs_exist_ok=True)


def _language_of(filename: str) -> str:
    suffix = Path(filename).suffix.lower()
    for name, language in load_languages().items():
        if suffix in language.suffixes:
            return CGARENA_LANGUAGES.get(name, name)
    return re.sub(r"[^a-z0-9]", "", suffix) or "unknown"
