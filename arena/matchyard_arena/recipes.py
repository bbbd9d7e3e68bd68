"""Works out from a bot's files how it is built and run."""

import re
import shlex
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final

from matchyard.errors import UnplayableBotError
from matchyard.formats.bundles import RUN_SCRIPT
from matchyard.formats.executables import MAIN_NAMES, executables, preferred
from matchyard.formats.manifest import MANIFEST_NAME, Manifest, read_manifest
from matchyard_arena.languages import HOSTS, Language, load_languages

BUILD_SCRIPT: Final = "build.sh"
# No bot starts from these, and nothing in them is compiled with it.
SIDE_FOLDERS: Final = frozenset({"test", "tests", "__tests__", "node_modules", "obj"})
OTHER_LANGUAGES: Final = re.compile(r"\.(clj|dart|fs|groovy|hs|lua|ml|pas|php|pl|rb|scala|swift|vb|zig)")
CRATE: Final = re.compile(
    r"(?<![:\w])(chrono|itertools|libc|rand|regex)::"
    r"|(?:extern crate|use) (chrono|itertools|libc|rand|regex|time)\b"
)
SCRIPT_SUFFIXES: Final = (".py", ".js", ".mjs", ".cjs", ".ts")
IMPORTING_LINE: Final = re.compile(r"^.*\b(?:import|from|require)\b.*$", re.MULTILINE)
MAX_SCANNED_BYTES: Final = 4 * 1024 * 1024
POLICY_METHOD: Final = re.compile(r"^[ \t]+def act\(\s*self,\s*views\b", re.MULTILINE)
INCLUDE: Final = re.compile(r'#[ \t]*include[ \t]*"([^"\n]{1,200})"')
JAVA_PACKAGE: Final = re.compile(r"^[ \t]*package\s+([\w.]+)\s*;", re.MULTILINE)
JAVA_CLASS: Final = re.compile(
    r"^(public )?(?:(?:final|abstract) )*(?:class|enum|record) (\w{1,100})", re.MULTILINE
)
# Filled in when the bot runs, because they differ from machine to machine.
LOCAL_VALUES: Final = {
    "python": sys.executable,
    "codingame_js": str(HOSTS / "codingame.cjs"),
    "hosts": str(HOSTS),
}
WEIGHTS_SUFFIXES: Final = (".pt", ".pth", ".ckpt", ".safetensors", ".npz", ".npy", ".pkl", ".bin", ".h5")


@dataclass(frozen=True)
class Recipe:
    reason: str  # What it follows from
    language: str | None = None  # None if its commands might call any tool
    build: str = ""
    run: str = ""  # Empty if it is the executable that the build makes
    policy: str | None = None  # FILE.py or FILE.py:CLASS, in place of `run`
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


def choose_recipe(folder: Path) -> Recipe:
    """Raises InvalidInputError for a bad manifest, and UnplayableBotError where the files do not tell."""
    manifest = read_manifest(folder)
    languages = load_languages()
    if manifest.language and manifest.language.lower() not in languages:
        raise UnplayableBotError(
            f"{MANIFEST_NAME} names the language {manifest.language!r}. Known: {', '.join(languages)}."
        )
    recipe = _from_files(folder, manifest, languages)
    if manifest.build is not None:
        recipe = replace(recipe, build=manifest.build, language=manifest.language and recipe.language)
    return replace(recipe, arguments=manifest.arguments, environment=manifest.environment)


def fill(command: str, **values: str) -> str:
    """Replace each {name} in a shell command by its value, quoted. Other braces are the shell's own."""
    return _substitute(command, {name: shlex.quote(value) for name, value in values.items()})


def _from_files(folder: Path, manifest: Manifest, languages: dict[str, Language]) -> Recipe:
    if manifest.policy:
        return _policy_recipe(_named_file(folder, manifest.policy.partition(":")[0]), manifest.policy)
    named = manifest.language and manifest.language.lower()
    projects = [name for name, row in languages.items() if row.project and (folder / row.project).is_file()]
    project_build = languages[projects[0]].build if projects else ""
    if manifest.run:
        return Recipe(MANIFEST_NAME, named, project_build, manifest.run)
    if manifest.main is None:
        if (folder / RUN_SCRIPT).is_file():
            build = (
                _script_command(folder, BUILD_SCRIPT) if (folder / BUILD_SCRIPT).is_file() else project_build
            )
            return Recipe(RUN_SCRIPT, named, build, _script_command(folder, RUN_SCRIPT))
        if projects and named in (None, projects[0]):
            return Recipe(languages[projects[0]].project or "", projects[0], project_build)
    rows = {named: languages[named]} if named else languages
    by_suffix = {suffix: name for name, row in rows.items() for suffix in row.suffixes}
    files = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    sources = {path: by_suffix[path.suffix.lower()] for path in files if path.suffix.lower() in by_suffix}
    if manifest.build and not any(languages[name].run for name in sources.values()):
        return Recipe(MANIFEST_NAME, named)
    main = (
        _named_file(folder, manifest.main) if manifest.main else _main_file(folder, files, sources, languages)
    )
    name = named or sources.get(main)
    if name is None:
        return Recipe(str(main), run=f"./{shlex.quote(str(main))}")
    if name == "python" and POLICY_METHOD.search(text := _text(folder / main)) and not _reads_stdin(text):
        return _policy_recipe(main, str(main))
    siblings = [path for path, language in sources.items() if language == name and path != main]
    if name == "rust" and (crates := _crates("".join(_text(folder / path) for path in (main, *siblings)))):
        values = {"main": _argument(main), "crates": " ".join(crates)}
        return Recipe(str(main), "rust-crates", _substitute(languages["rust-crates"].build, values), "./bot")
    return _source_recipe(folder, main, siblings, name, languages[name])


def _main_file(
    folder: Path, files: list[Path], sources: dict[Path, str], languages: dict[str, Language]
) -> Path:
    sources = {path: name for path, name in sources.items() if not _is_aside(path) or len(files) == 1}
    candidates = preferred(sources) if sources else preferred(executables(folder))
    if sources and not any(path.stem.lower() in MAIN_NAMES for path in candidates):
        candidates = _entry_points(folder, {path: languages[name] for path, name in sources.items()})
        # A lone script may only be the tool of a bot whose language we do not know.
        if all(sources[path] == "shell" for path in candidates):
            candidates += [path for path in files if OTHER_LANGUAGES.fullmatch(path.suffix.lower())][:1]
    if not candidates and len(files) == 1 and _text(folder / files[0]).startswith("#!"):
        return files[0]
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise UnplayableBotError(
            f"Which file starts the bot: {_some(candidates)}? "
            f'Name it MyBot or main, or put main = "{candidates[0]}" in {MANIFEST_NAME}.'
        )
    if any(path.suffix.lower() == ".onnx" for path in files):
        raise UnplayableBotError(
            "An ONNX policy is uploaded as one .onnx file, not in a folder or an archive."
        )
    if len(files) == 1 and files[0].suffix.lower() in WEIGHTS_SUFFIXES:
        raise UnplayableBotError(
            f"{files[0]} looks like weights. Name the runtime that plays them with --runtime."
        )
    suffixes = " ".join(suffix for row in languages.values() for suffix in row.suffixes)
    raise UnplayableBotError(
        f"There is no program in {_some(files)}. Expected {RUN_SCRIPT}, {MANIFEST_NAME}, a CMake or cargo "
        f"project, a Linux executable, or a source file ({suffixes})."
    )


def _entry_points(folder: Path, sources: dict[Path, Language]) -> list[Path]:
    """The sources that a bot could start from."""
    entries = [path for path, language in sources.items() if _has_entry(folder / path, language)]
    scripts = {path: _text(folder / path) for path in sources if path.suffix.lower() in SCRIPT_SUFFIXES}
    imports = {
        path: re.findall(r"[\w-]+", " ".join(IMPORTING_LINE.findall(text))) for path, text in scripts.items()
    }
    for path in entries:  # A script that reads the input may only do so for one that imports it.
        if path in scripts and "__main__" not in scripts[path]:
            entries += [other for other in scripts if other not in entries and path.stem in imports[other]]
    candidates = entries or list(sources)
    return [path for path in candidates if path.stem == "index"] or candidates


def _is_aside(path: Path) -> bool:
    return path.name == BUILD_SCRIPT or not SIDE_FOLDERS.isdisjoint(part.lower() for part in path.parts[:-1])


def _crates(source: str) -> list[str]:
    named = {found[1] or found[2] for found in CRATE.finditer(source)}
    return sorted(name for name in named if not re.search(rf"\bmod {name}\b", source))


def _source_recipe(folder: Path, main: Path, siblings: list[Path], name: str, language: Language) -> Recipe:
    values = {"main": _argument(main), "main_js": shlex.quote(str(main.with_suffix(".js")))}
    build = language.build
    if "{main_class}" in language.run:
        public_name, main_class = _java_names(_text(folder / main), main.stem, language)
        values["main_class"] = shlex.quote(main_class)
        values["source_root"] = _argument(main.parents[min(main_class.count("."), len(main.parents) - 1)])
        if public_name != main.stem:  # javac insists on it, and CodinGame's editor has no file names.
            main = main.with_stem(public_name)
            build = f"cp {values['main']} {_argument(main)} && {build}"
    elif "{sources}" in build:
        included = {
            Path(path).name for file in (main, *siblings) for path in INCLUDE.findall(_text(folder / file))
        }
        siblings = [path for path in siblings if path.name not in included]
    if "{sources}" in build:
        libraries = [
            path for path in siblings if not _is_aside(path) and not _has_entry(folder / path, language)
        ]
        values["sources"] = " ".join(map(_argument, (main, *libraries)))
    return Recipe(str(main), name, _substitute(build, values), _substitute(language.run, values))


def _policy_recipe(file: Path, policy: str) -> Recipe:
    build = _substitute(load_languages()["python"].build, {"main": _argument(file)})
    return Recipe(str(file), "python", build, policy=policy)


def _java_names(source: str, stem: str, language: Language) -> tuple[str, str]:
    """The name that the file must have, and the full name of the class that holds `main`."""
    classes = list(JAVA_CLASS.finditer(source))
    entry = re.search(language.entry, source)
    holder = [found[2] for found in classes if entry and found.start() < entry.start()] or [stem]
    package = JAVA_PACKAGE.search(source)
    public_name = next((found[2] for found in classes if found[1]), stem)
    return public_name, f"{package[1]}.{holder[-1]}" if package else holder[-1]


def _script_command(folder: Path, name: str) -> str:
    return f"./{name}" if _text(folder / name).startswith("#!") else f"bash {name}"


def _named_file(folder: Path, name: str) -> Path:
    path = Path(name)
    if path.is_absolute() or ".." in path.parts or not (folder / path).is_file():
        raise UnplayableBotError(f"{MANIFEST_NAME} names {name!r}, which is not one of the bot's files.")
    return path


def _has_entry(path: Path, language: Language) -> bool:
    text = _text(path)
    return bool(language.entry and (re.search(language.entry, text) or POLICY_METHOD.search(text)))


def _reads_stdin(source: str) -> bool:
    return re.search(r"(?<![\w.])input\(\)|\bsys\.stdin\b", source) is not None


def _substitute(command: str, words: dict[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda found: words.get(found[1], found[0]), command)


def _argument(path: Path) -> str:
    return shlex.quote(f"./{path}" if str(path).startswith(("-", "@")) else str(path))


def _text(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(MAX_SCANNED_BYTES).decode("utf-8-sig", errors="replace")


def _some(paths: list[Path]) -> str:
    return ", ".join(map(str, paths[:6])) + (f" and {len(paths) - 6} more" if len(paths) > 6 else "")
