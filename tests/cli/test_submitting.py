"""The commands that enter and list bots, against a real server and worker."""

import json
import time
import zipfile

import pytest

from matchyard.games.registry import find_game
from matchyard.networks.initial import initial_policy

from tests.support import MATCHYARD, ROOT, need_program, run_matchyard, wait_until
from tests.yard import Supervised, yard  # noqa: F401

STARTERS = ROOT / "bots/matchyard_bots/flappy/starters"


@pytest.fixture
def league(yard, request):  # noqa: F811
    name = request.node.originalname[5:60]
    quick = ["--set", "placing_games=16", "--set", "exploit_cpu_s=0"]
    yard.run("league", "create", name, "--game", "flappy", "--no-sparring", *quick)
    yard.client.submit(name, "builtin:random")
    return name


def network(seed, game="flappy"):
    return initial_policy(find_game(game), seed).SerializeToString()


def test_a_zipped_bot_is_placed_and_leads_the_leaderboard(yard, league, tmp_path):  # noqa: F811
    with zipfile.ZipFile(tmp_path / "glider.zip", "w") as archive:
        archive.write(STARTERS / "main.py", "bot/bot/main.py")
        archive.writestr("__MACOSX/bot/._main.py", b"\0")

    done = yard.run("submit", tmp_path / "glider.zip", "--league", league, "--wait")

    assert done.stdout.startswith("glider is placed at ")
    rows = json.loads(yard.run("leaderboard", "--league", league, "--json").stdout)
    assert [row["name"] for row in rows] == ["glider", "builtin:random"]
    assert {"name", "mu", "sigma", "games", "faults"} <= rows[0].keys()
    assert yard.run("leaderboard", "--league", league).stdout.splitlines()[1].startswith("1  glider ")


def test_an_upload_that_cannot_play_fails_with_the_cause_and_moves_no_rating(yard, league, tmp_path):  # noqa: F811
    need_program("gcc")
    uploads = {
        "typo.c": (b"int main() { return missing; }", "undeclared"),
        "cut.zip": (b"PK\x03\x04 and no more", "archive is damaged"),
        "other_game.onnx": (network(1, "seabed"), "seabed"),
    }

    for filename, (content, cause) in uploads.items():
        (tmp_path / filename).write_bytes(content)
        done = yard.run("submit", tmp_path / filename, "--league", league, "--wait", expect=2)
        assert "cannot be placed" in done.stderr
        assert cause in done.stderr

    assert yard.client.league(league).matches == 0
    assert yard.run("entrant", "list", "--league", league).stdout.count(" failed ") == len(uploads)
    assert "seabed" in yard.run("entrant", "log", "other_game", "--league", league).stdout


def test_a_bot_that_always_crashes_is_benched_and_shows_its_stderr(yard, league, tmp_path):  # noqa: F811
    (tmp_path / "quitter.sh").write_text("echo 'no config found' >&2; exit 3\n")

    done = yard.run("submit", tmp_path / "quitter.sh", "--league", league, "--wait", expect=2)

    assert "faulted in all" in done.stderr
    assert "no config found" in done.stderr


def test_weights_are_played_by_their_runtime(yard, league, tmp_path):  # noqa: F811
    (tmp_path / "loader.py").write_text("import os\nexec(open(os.environ['MATCHYARD_WEIGHTS']).read())\n")
    (tmp_path / "weights.bin").write_bytes((STARTERS / "main.py").read_bytes())
    yard.run("runtime", "add", "loader", tmp_path / "loader.py")

    checkpoint = ["--run", "ppo", "--step", 5, "--runtime", "loader"]
    done = yard.run("submit", tmp_path / "weights.bin", "--league", league, *checkpoint, "--wait", "--json")

    entrant = json.loads(done.stdout)
    assert (entrant["name"], entrant["status"], entrant["faults"]) == ("ppo@5", "placed", 0)


def test_watch_uploads_each_checkpoint_once_and_only_when_it_is_whole(yard, league, tmp_path):  # noqa: F811
    folder, whole = tmp_path / "run", network(3)
    folder.mkdir()
    (folder / "step_100.onnx").write_bytes(network(1))
    (folder / "latest.onnx").write_bytes(network(1))
    arguments = ["watch", folder, "--league", league, "--run", "ppo"]

    def names():
        return [entrant.name for entrant in yard.client.entrants(league, "ppo")]

    with Supervised([*MATCHYARD, *arguments], tmp_path / "watch.log", yard.env) as watch:
        wait_until(names)
        (folder / "step_300.onnx").write_bytes(whole[: len(whole) // 2])
        (folder / "step_200.onnx.tmp").write_bytes(network(2))
        (folder / "step_200.onnx.tmp").rename(folder / "step_200.onnx")
        wait_until(lambda: "ppo@200" in names())
        assert names() == ["ppo@100", "ppo@200"]
        (folder / "step_300.onnx").write_bytes(whole)
        wait_until(lambda: "ppo@300 is placed" in watch.log.read_text())

    assert "Passing over latest.onnx" in watch.log.read_text()
    assert yard.run(*arguments, "--once").stdout == ""
    assert names() == ["ppo@100", "ppo@200", "ppo@300"]


def test_watch_waits_for_a_file_of_any_format_that_is_still_open(yard, league, tmp_path):  # noqa: F811
    folder = tmp_path / "run"
    folder.mkdir()
    yard.client.add_runtime("ignorer", STARTERS / "main.py")
    command = [*MATCHYARD, "watch", folder, "--league", league, "--run", "ppo", "--runtime", "ignorer"]

    with (
        Supervised(command, tmp_path / "watch.log", yard.env),
        (folder / "w_1.bin").open("wb", buffering=0) as slow,
    ):
        slow.write(b"first half")
        time.sleep(0.1)
        (folder / "w_2.bin").write_bytes(b"whole")
        assert [one.name for one in wait_until(lambda: yard.client.entrants(league, "ppo"))] == ["ppo@2"]
        slow.write(b", second half")
        slow.close()
        entrants = wait_until(lambda: yard.client.entrants(league, "ppo")[1:])

    assert [(one.name, one.size) for one in entrants] == [("ppo@1", len("first half, second half"))]


def test_an_admin_gives_out_and_revokes_a_token(yard, league):  # noqa: F811
    as_ann = {"MATCHYARD_TOKEN": yard.run("token", "create", "ann").stdout.strip()}

    assert (
        "Entered builtin:hover" in yard.run("submit", "builtin:hover", "--league", league, env=as_ann).stdout
    )
    yard.run("token", "revoke", yard.client.tokens()[-1].id)

    assert "revoked" in yard.run("status", env=as_ann, expect=2).stderr


def test_a_backup_restores_into_a_new_folder_but_not_under_a_running_server(yard, league, tmp_path):  # noqa: F811
    yard.run("backup", tmp_path / "yard.tar")

    assert "is using" in run_matchyard("restore", tmp_path / "yard.tar", "--data", yard.data, expect=2).stderr
    run_matchyard("restore", tmp_path / "yard.tar", "--data", tmp_path / "new")

    report = run_matchyard("doctor", "--data", tmp_path / "new").stdout
    assert [line.split()[:2] for line in report.splitlines() if line[0] != " "] == [
        ["ok", name] for name in ("sandbox", "compilers", "broker", "database", "disk")
    ]


def test_doctor_names_a_damaged_database(tmp_path):
    (tmp_path / "matchyard.db").write_text("not a database" * 100)

    done = run_matchyard("doctor", "--data", tmp_path, expect=2)

    assert "FAILED  database" in done.stdout
