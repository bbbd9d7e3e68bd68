"""Bots as people really keep them."""

import os
import subprocess

import pytest

from matchyard.errors import MachineError, UnplayableBotError
from matchyard.formats.bundles import bundle
from matchyard.wire.bots import BotKind, BotSpec
from matchyard_arena import builds
from matchyard_arena.describe import codingame_characters, describe_bundle

from tests.arena.bots import (
    JAVA,
    JAVASCRIPT,
    PYTHON,
    RUST,
    SHELL,
    SOLO,
    C,
    assert_flies_as_written,
    make_bot,
    play_one,
    write_files,
)
from tests.support import need_program

CMAKE = "cmake_minimum_required(VERSION 3.10)\nproject(bot C)\nadd_executable(Glider src/glider.c)\n"
CARGO = '[package]\nname = "glider"\nversion = "0.1.0"\nedition = "2021"\n'
LAYOUTS = {
    "c": ("gcc", {"bot.c": C}),
    "c++ with a space in its name": ("g++", {"my bot.CPP": C}),
    "rust": ("rustc", {"my-bot.v2.rs": RUST}),
    "java in a file that is not named after its class": ("javac", {"v7.java": "\ufeff" + JAVA}),
    "javascript with CodinGame's globals": ("node", {"bot.js": JAVASCRIPT}),
    "python with a BOM and CRLF": ("sh", {"bot.py": "\ufeff" + PYTHON.replace("\n", "\r\n")}),
    "python that needs NumPy and SciPy": ("sh", {"bot.py": "import numpy, scipy.special\n" + PYTHON}),
    "shell": ("bash", {"bot.sh": SHELL}),
    "a script with no suffix": ("sh", {"bot": "#!/bin/sh\r\n" + SHELL.replace("\n", "\r\n")}),
    "a CRLF run.sh": (
        "bash",
        {"run.sh": "#!/bin/bash\r\ncd $(dirname $0)\r\npython3 a.py\r\n", "a.py": PYTHON},
    ),
    "run.sh with build.sh": ("gcc", {"run.sh": "./a.out", "build.sh": "gcc x.c", "x.c": C}),
    "a manifest": (
        "gcc",
        {"matchyard.toml": 'build = "gcc -o x y.c"\nrun = "./x | cat"', "y.c": C, "z.c": "?"},
    ),
    "a manifest with only a build": ("gcc", {"matchyard.toml": 'build = "gcc y.c"', "y.c": C, "z.c": C}),
    "a manifest that names the main file": (
        "sh",
        {"matchyard.toml": 'main = "b.py"', "a.py": "?", "b.py": PYTHON},
    ),
    "a manifest with arguments and variables": (
        "sh",
        {
            "matchyard.toml": 'arguments = ["a b", 300]\nenvironment = {LOW = 100}',
            "a.py": "import os, sys\n" + PYTHON.replace("400", "int(sys.argv[2]) + int(os.environ['LOW'])"),
        },
    ),
    "MyBot among other programs": (
        "sh",
        {"MyBot.py": "import hlt.fly", "hlt/fly.py": PYTHON, "main.py": "?"},
    ),
    "the only source with an entry point": ("sh", {"glider.py": "import tools\n" + PYTHON, "tools.py": ""}),
    "c in several files, with tests": (
        "gcc",
        {
            "main.c": '#include "one.c"\nint fly(void);\nint main(void) { return fly() + one; }',
            "one.c": "int one = 1;",
            "lib/fly.c": C.replace("main", "fly"),
            "test.c": "int main(void) { return 1; }",
        },
    ),
    "java packages with no build file": (
        "javac",
        {
            "src/org/bot/Player.java": "package org.bot;\n" + JAVA.replace("400", "org.tools.Low.Y"),
            "src/org/tools/Low.java": "package org.tools;\npublic class Low { public static int Y = 400; }",
            "src/org/test/LowTest.java": "import org.junit.Test;",
        },
    ),
    "cmake": ("cmake", {"CMakeLists.txt": CMAKE, "src/glider.c": C}),
    "cargo": ("cargo", {"Cargo.toml": CARGO, "src/main.rs": RUST, "build.rs": "fn main() {}"}),
    "one that prints CRLF": ("sh", {"bot.py": PYTHON.replace("400))", "400), end='\\r\\n')")}),
    "one that keeps files beside itself": (
        "sh",
        {
            "bot.py": "open('log', 'a').write(open('./config.json').read())\n" + PYTHON,
            "config.json": "{}",
            "log": "",
        },
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_builds_and_plays(arena, tmp_path, layout):
    tool, files = LAYOUTS[layout]
    need_program(tool)

    bot = make_bot(arena, tmp_path, files)

    assert bot.kind == BotKind.PROGRAM
    assert_flies_as_written(play_one(arena, bot))


def test_a_packed_unicode_source_of_99000_characters_plays(arena, tmp_path):
    packed = "".join(chr(0x4E00 + index % 20_000) for index in range(98_000))
    source = f'DATA = "{packed}"\nassert len(DATA) == 98000\n{PYTHON}'.ljust(99_000, "#")

    assert_flies_as_written(play_one(arena, make_bot(arena, tmp_path, {"packed.py": source})))
    assert "99,000 characters" in describe_bundle(bundle(tmp_path / "packed.py"))[-1]


def test_characters_are_counted_in_utf16_units():
    assert codingame_characters("\ufeffé一😀\r\n".encode()) == 5


def test_an_executable_plays_without_its_execute_bit(arena, tmp_path):
    subprocess.run([need_program("gcc"), "-xc", "-o", tmp_path / "bot", "-"], input=C.encode(), check=True)
    (tmp_path / "bot").chmod(0o600)

    assert_flies_as_written(play_one(arena, arena.resolve(str(tmp_path / "bot"), SOLO)))


@pytest.mark.parametrize(
    "extra", [{}, {"run.sh": "exec out/glider"}, {"matchyard.toml": 'run = "out/glider"'}]
)
def test_a_bot_built_on_its_authors_machine_is_not_built_again(arena, tmp_path, extra):
    need_program("gcc")
    files = {"CMakeLists.txt": "would not build", "glider.c": C, "out/CMakeCache.txt": "", **extra}
    built = bundle(write_files(tmp_path / "bot", files), build="gcc -o out/glider glider.c")
    (tmp_path / "upload").write_bytes(built.content)

    bot = arena.prepare(BotSpec(upload=built.artifact), SOLO, lambda _: tmp_path / "upload")

    assert bot.log == ""
    assert_flies_as_written(play_one(arena, bot))


def test_a_runtime_is_given_its_weights_in_a_variable_and_in_its_command(arena, tmp_path):
    source = "import os, sys\nassert sys.argv[1] == os.environ['MATCHYARD_WEIGHTS']\n"
    source += PYTHON.replace("400", "int(open(sys.argv[1]).read())")
    write_files(tmp_path, {"net/matchyard.toml": 'run = "python net.py {weights}"', "net/net.py": source})
    write_files(tmp_path, {"step 1; x.zip": "400"})

    bot = arena.resolve(str(tmp_path / "step 1; x.zip"), SOLO, runtime=tmp_path / "net")

    assert bot.kind == BotKind.PROGRAM_WITH_WEIGHTS
    assert_flies_as_written(play_one(arena, bot))


def test_a_varied_bot_gets_its_arguments_variables_and_files_without_changing_the_build(arena, tmp_path):
    source = "import os, sys\nLOW = int(sys.argv[1]) + int(os.environ['B']) + int(open('many/0').read())\n"
    many = {f"many/{number}": "1000" for number in range(100)}
    bot = make_bot(arena, tmp_path, {"bot.py": source + PYTHON.replace("400", "LOW"), **many})

    varied = bot.varied(arguments=["100"], environment={"B": "100"}, files={"many/0": b"200"})

    assert_flies_as_written(play_one(arena, varied))
    assert (bot.folder / "many/0").read_text() == "1000"


def test_a_bot_is_fetched_and_built_once(arena, tmp_path):
    path = write_files(tmp_path, {"once.py": PYTHON}) / "once.py"
    spec, fetched = BotSpec(upload=bundle(path).artifact), []

    bots = [arena.prepare(spec, SOLO, lambda artifact: fetched.append(artifact) or path) for _ in range(2)]

    assert fetched == [spec.upload]
    assert bots[0] == bots[1]


@pytest.mark.parametrize(
    ("files", "cause", "logged"),
    [
        ({"bot.c": "int main() { oops }"}, "The build exited with status 1", "oops"),
        ({"bot.c": "#include <rare.h>"}, "submit --build CMD", "rare.h"),
        ({"bot.py": "def oops(:"}, "The build exited with status 1", "SyntaxError"),
        ({"a.py": PYTHON, "b.py": PYTHON}, "Which file starts the bot: a.py, b.py", ""),
        ({"MyBot.py": PYTHON, "MyBot.c": C}, "Which file starts the bot: MyBot.c, MyBot.py", ""),
        ({"notes.txt": "hello"}, "There is no program in notes.txt", ""),
        ({"step100.pt": "weights"}, "--runtime", ""),
        ({"matchyard.toml": "run = ", "a.py": ""}, "not valid TOML", ""),
        ({"matchyard.toml": 'rnu = "x"', "a.py": ""}, "'rnu' is unknown", ""),
        ({"matchyard.toml": 'main = "../a.py"', "a.py": ""}, "not one of the bot's files", ""),
        ({"matchyard.toml": 'language = "cobol"', "a.py": ""}, "names the language 'cobol'", ""),
        ({"matchyard.toml": 'build = "echo done"', "a.txt": ""}, "left no Linux executable", "done"),
        ({"matchyard.toml": 'build = "ln -s /usr x"\nrun = "x"', "a": ""}, "outside the bot's folder", ""),
    ],
)
def test_a_bot_that_cannot_be_built_is_refused_with_the_cause(arena, tmp_path, files, cause, logged):
    need_program("gcc")

    with pytest.raises(UnplayableBotError, match=cause) as refusal:
        make_bot(arena, tmp_path, files)

    assert logged in refusal.value.log


def test_a_build_that_never_ends_is_stopped_and_its_log_is_bounded(arena, tmp_path, monkeypatch):
    monkeypatch.setattr(builds, "BUILD_TIME_LIMIT_S", 2)
    files = {"run.sh": "", "build.sh": "echo first; yes | head -c 5000000; sleep 60"}

    with pytest.raises(UnplayableBotError, match="took more than 2 s") as refusal:
        make_bot(arena, tmp_path, files)

    assert "first" in refusal.value.log
    assert len(refusal.value.log) < 65_000


def test_a_missing_compiler_is_the_machines_problem(arena, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)

    with pytest.raises(MachineError, match=r"g\+\+ must be installed"):
        make_bot(arena, tmp_path, {"uncached.cpp": C})

    assert "cpp" not in arena.languages()


def test_a_tool_that_a_build_script_lacks_is_the_machines_problem(arena, tmp_path, monkeypatch):
    write_files(tmp_path, {"more.toml": '[rare]\ntools = ["rare-compiler"]'})
    monkeypatch.setenv("MATCHYARD_LANGUAGES", str(tmp_path / "more.toml"))

    with pytest.raises(MachineError, match="needs rare-compiler"):
        make_bot(arena, tmp_path / "bot", {"run.sh": "./bot", "build.sh": "rare-compiler bot.rare"})


def test_an_admin_can_add_a_language(arena, tmp_path, monkeypatch):
    table = '[dash]\nsuffixes = [".dash"]\ntools = ["sh"]\nrun = "sh {main}"'
    monkeypatch.setenv("MATCHYARD_LANGUAGES", str(write_files(tmp_path, {"more.toml": table}) / "more.toml"))

    bot = make_bot(arena, tmp_path, {"bot.dash": SHELL})

    assert bot.language == "dash"
    assert_flies_as_written(play_one(arena, bot))


def test_the_description_names_the_commands(tmp_path):
    lines = describe_bundle(bundle(write_files(tmp_path, {"main.cpp": C, "lib/a.cpp": ""})))

    assert lines[0] == "Program, from main.cpp"
    assert "g++" in lines[1]
    assert "main.cpp lib/a.cpp" in lines[1]


@pytest.mark.parametrize("others", [{}, {"notes.txt": ""}])
def test_a_lone_file_that_lacks_a_header_is_told_to_give_its_folder(arena, tmp_path, others):
    need_program("g++")

    with pytest.raises(UnplayableBotError, match="no network") as refusal:
        make_bot(arena, tmp_path, {"bot.cpp": '#include "beside.h"\n' + C} | others)

    assert ("Only bot.cpp was taken" in str(refusal.value)) == (not others)
