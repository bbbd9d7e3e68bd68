import io
import shlex
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from matchyard.errors import InvalidInputError
from matchyard.formats.peer_configs import read_referee
from matchyard.formats.referee_files import program_not_installed
from matchyard.formats.sdk_games import ENGINE_CLASS

from tests.arena.bots import write_files

PSYLEAGUE = 'n_players = 3\ncmd_play_game = "python play.py %DIR%/%ALL_PLAYERS%.exe"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def packed(source):
    with tarfile.open(fileobj=io.BytesIO(source.archive)) as archive:
        return sorted(archive.getnames())


def test_only_the_files_that_the_referee_names_are_packed():
    script = "import maps.cave\nrun('java -jar lib/referee.jar')\nopen('.env'); open('bots/old.exe')"
    others = ["lib/referee.jar", "maps/cave.py", "my_bot.cpp", ".env", "bots/old.exe", "test/notes.txt"]
    write({"play.py": script} | dict.fromkeys(others, ""))

    source = read_referee("python play.py test {SEED} {PLAYERS}", None, {})

    assert packed(source) == ["lib/referee.jar", "maps/cave.py", "play.py"]
    assert source.spec.command == "python play.py test {SEED} {PLAYERS}"


def test_a_referee_kept_elsewhere_is_called_at_its_copy():
    write({"../tools/ref.py": "import rules", "../tools/rules.py": ""})

    source = read_referee(f"{sys.executable} {Path('../tools/ref.py').resolve()}", None, {})

    interpreter, script = source.spec.command.split()
    assert interpreter == "python3"
    assert packed(source) == [
        script.removeprefix("./"),
        script.removeprefix("./").replace("ref.py", "rules.py"),
    ]


def test_a_config_saved_on_windows_reads_as_a_clean_one():
    write({"play.py": "", "psyleague.cfg": PSYLEAGUE})
    Path("saved.cfg").write_bytes(("\n" + PSYLEAGUE).replace("\n", "\r\n").encode("utf-8-sig"))

    clean = read_referee(None, Path(), {})

    assert read_referee(None, Path("saved.cfg"), {}) == clean
    assert (clean.seats, clean.spec.style, clean.spec.takes_seed) == (3, "psyleague", False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title = 1", "neither psyleague's cmd_play_game"),
        ("[[workers]]\nthreads = 1", "does not set cmd_play_match"),
        ("workers = 1", "wrong kind"),
        (PSYLEAGUE.replace("3", "8"), "8 players"),
        ("cmd_play_game = ", "not valid TOML"),
    ],
)
def test_a_config_that_cannot_be_used_says_why(text, cause):
    write({"config.toml": text, "play.py": ""})

    with pytest.raises(InvalidInputError, match=cause):
        read_referee(None, Path("config.toml"), {})


def test_a_jar_without_the_sdk_in_it_says_what_to_add():
    with zipfile.ZipFile("game.jar", "w") as jar:
        jar.writestr("com/codingame/game/Referee.class", "")

    with pytest.raises(InvalidInputError, match="with its dependencies"):
        read_referee("game.jar", None, {})


def test_a_misspelt_option_is_refused():
    with pytest.raises(InvalidInputError, match="'time_limit' is unknown"):
        read_referee("java -jar referee.jar", None, {"time_limit": "5"})


@pytest.mark.parametrize(
    "command",
    ["python '{}' x", 'python "{}" x', "python {escaped} x", "{}", "python '{}' {{SEED}} {{PLAYERS}}"],
)
def test_a_path_with_spaces_is_packed_with_what_it_names(command):
    script = Path("../My Contest/referee (1).py").resolve()
    write({script: "open('map one.txt')", script.with_name("map one.txt"): ""})
    escaped = str(script).replace(" ", "\\ ").replace("(", "\\(").replace(")", "\\)")

    source = read_referee(command.format(script, escaped=escaped), None, {})

    assert packed(source) == [f"outside{script.with_name('map one.txt')}", f"outside{script}"]
    assert f"./outside{script}" in shlex.split(source.spec.command)


def test_files_within_a_quoted_command_are_packed():
    write({"ref.py": "", "my classes/Main.class": "", "lib.jar": ""})
    command = "sh -c 'python ref.py %P1% %P2%' && java -cp 'my classes:lib.jar' Main"

    source = read_referee(command, None, {})

    assert (packed(source), source.spec.command) == (["lib.jar", "my classes/Main.class", "ref.py"], command)


@pytest.mark.parametrize(
    "command", ["./toy %P1% %P2%", "java -Xmx1g -jar toy.jar", "python3 toy.py {PLAYERS}"]
)
def test_a_referee_that_is_not_there_is_refused(command):
    with pytest.raises(InvalidInputError, match=r"names \S*toy\S*, which is not found"):
        read_referee(command, None, {})


@pytest.mark.parametrize(("member", "opened"), [(ENGINE_CLASS, True), ("Referee.class", False)])
def test_only_a_jar_made_with_the_sdk_has_java_opened_to_it(member, opened):
    with zipfile.ZipFile("referee.jar", "w") as jar:
        jar.writestr(member, "")

    words = read_referee("java -jar referee.jar", None, {}).spec.command.split()

    assert ("--add-opens=java.base/java.lang=ALL-UNNAMED" in words) == opened
    assert (words[0], words[-2:]) == ("java", ["-jar", "referee.jar"])


def test_a_script_saved_on_windows_is_packed_as_a_clean_one():
    write({"play": "#!/bin/sh\ncat rules.txt\n", "rules.txt": ""})
    clean = read_referee("./play", None, {})

    Path("play").write_bytes("#!/bin/sh\r\ncat rules.txt\r\n".encode("utf-8-sig"))

    assert read_referee("./play", None, {}) == clean


@pytest.mark.parametrize("command", ["/no/such/referee", "tools/referee -v", "LEVEL=2 /no/such/referee"])
def test_a_missing_path_to_a_program_is_refused(command):
    with pytest.raises(InvalidInputError, match="referee, which is not found"):
        read_referee(command, None, {})


@pytest.mark.parametrize(
    "command",
    [
        "MAPS=a/b sh ref.sh",
        "cd x && bin/ref",
        "(bin/ref -v)",
        "exec sh ref.sh",
        "ulimit -s 9; sh ref.sh",
        "bin/ref",
    ],
)
def test_a_valid_command_is_neither_refused_nor_doubted(command):
    write({"ref.sh": "", "bin/ref": ""})

    assert program_not_installed(read_referee(command, None, {}).spec.command) is None


def test_a_referees_folder_leaves_its_git_ignored_files_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {".gitignore": "keys.txt", "maps/keys.txt": "secret", "maps/one.txt": "map"})
    subprocess.run(["git", "init", "-q"], check=True)

    archive = read_referee("true", None, {}, [tmp_path / "maps"]).archive

    with tarfile.open(fileobj=io.BytesIO(archive)) as packed:
        assert packed.getnames() == ["maps/one.txt"]
