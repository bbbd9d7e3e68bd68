"""`matchyard gate` with real bots, and the CI recipes that call it."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml
from junitparser import JUnitXml

from matchyard.client.entrants import Upload
from matchyard.errors import InvalidInputError
from matchyard.wire.entrants import EntrantDraft
from matchyard_arena.languages import toolchain
from matchyard_cli.gating.reports import markdown_verdict
from matchyard_cli.gating.settings import read_gate_settings
from matchyard_cli.gating.uploads import Bot, read_baseline, read_bot

from tests.support import MATCHYARD, ROOT, free_port, install, need_program, run_matchyard
from tests.workers.conftest import NEVER_JUMPS, QUICK_START, small_league
from tests.yard import Yard

# In Flappy, this falls and jumps in turn, so it outlives a bot that only falls.
FLUTTERS = b"#!/bin/sh\nwhile :; do echo 1; echo 0; done\n"
FALLS = NEVER_JUMPS.content


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    with Yard(tmp_path_factory.mktemp("yard"), env=QUICK_START) as running:
        yield running


@pytest.fixture
def league(yard):
    name = small_league(yard.client, f"league{len(yard.client.leagues())}")
    yard.client.wait_until_placed(
        name, yard.client.submit(name, "builtin:hover", EntrantDraft(name="old")).id
    )
    return name


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_a_worse_bot_exits_1_with_every_report(yard, league, tmp_path):
    bot = write(tmp_path / "stone.sh", FALLS)
    junit, markdown = tmp_path / "out/gate.xml", write(tmp_path / "summary.md", b"Earlier\n")

    done = yard.run("gate", bot, "--league", league, "--junit", junit, "--markdown", markdown, expect=1)

    assert "Rule: no worse than old (logistic Elo [-20, 0], alpha 0.05, beta 0.01)" in done.stdout
    assert (
        "(-4.55, 2.99) [-20.00, 0.00]\nGames | N: 40 W: 0 L: 40 D: 0\nPenta | [20, 0, 0, 0, 0]" in done.stdout
    )
    assert "\x1b" not in done.stderr
    report = JUnitXml.fromfile(str(junit))
    assert (report.tests, report.failures) == (2, 2)
    summary = markdown.read_text()
    assert summary.startswith("Earlier\n## Gate failed: stone")
    links = re.findall(rf"\]\(({yard.url}/\S+)\)", summary)
    assert len(links) == 6
    assert all(httpx.get(link, trust_env=False).is_success for link in links[:2])
    assert [row.name for row in yard.client.leaderboard(league)] == ["old"]


def test_a_path_as_baseline_stays_off_the_leaderboard_and_the_winner_joins_it(yard, league, tmp_path):
    new, baseline = write(tmp_path / "new.sh", FLUTTERS), write(tmp_path / "base.sh", FALLS)

    done = yard.run("gate", new, "--league", league, "--against", baseline, "--better", "--json")

    gate = json.loads(done.stdout)
    assert (gate["passed"], [check["kind"] for check in gate["checks"]]) == (True, ["better"])
    assert {row.name for row in yard.client.leaderboard(league)} == {"old", "new"}


def test_a_baseline_that_cannot_start_exits_2_and_its_crash_is_named(yard, league, tmp_path):
    write(tmp_path / "old/run.sh", b"#!/bin/sh\nexec no-such-interpreter bot.rb\n")

    done = yard.run(
        "gate", "builtin:hover", "--league", league, "--against", tmp_path / "old", "--better", expect=2
    )

    assert re.search(r"Gate UNDECIDED\. old .* faulted in 40 of 40 games.*by opponents \(crash", done.stdout)


def test_bots_that_always_play_the_same_round_under_an_external_referee_exit_2(yard, tmp_path):
    write(tmp_path / "referee.sh", b'echo | sh -c "$2"\necho | sh -c "$4"\n')
    write(tmp_path / "low.sh", b"echo 1\n")
    write(tmp_path / "high.sh", b"echo 2\n")
    yard.run("league", "create", "fixed", "--referee", "sh referee.sh", cwd=tmp_path)

    done = yard.run(
        "gate", "high.sh", "--league=fixed", "--against=low.sh", "--better", cwd=tmp_path, expect=2
    )

    assert "played the very same round on 32 seeds" in done.stdout


def test_a_plug_in_that_leaves_nothing_to_chance_exits_2(tmp_path):
    env = {"PYTHONPATH": str(install(ROOT / "examples/goofspiel", tmp_path))}
    game = ["--game=goofspiel", "--option=cards=1", "--seats=2", "--workers=1"]

    done = run_matchyard("gate", "builtin:matcher", *game, "--against=builtin:random", env=env, expect=2)

    assert "played the very same round on 32 seeds" in done.stdout


def test_every_against_gets_a_check(yard, league, tmp_path):
    new, weak = write(tmp_path / "new.sh", FLUTTERS), write(tmp_path / "weak.sh", FALLS)

    done = yard.run("gate", new, "--league", league, "--against", "old", "--against", weak, expect=1)

    assert "FAILED: no worse than old." in done.stdout
    assert "no worse than weak.sh" in done.stdout


def test_a_bot_that_does_not_build_exits_1_with_the_log(yard, league, tmp_path):
    bot = write(tmp_path / "bot.py", b"def broken(:\n")

    remote = yard.run("gate", bot, "--league", league, expect=1)
    local = yard.run("gate", bot, "--league", league, "--build", "false", "--json", expect=1)

    assert "SyntaxError" in remote.stderr
    assert json.loads(local.stdout)["state"] == "failed"


def test_rules_come_from_the_bots_manifest_and_a_spent_budget_exits_2(yard, league, tmp_path):
    write(tmp_path / "bot/run.sh", FALLS)
    write(tmp_path / "bot/matchyard.toml", f"[gate]\nleague = '{league}'\nmax_games = 10\n".encode())

    done = yard.run("gate", tmp_path / "bot", expect=2)

    assert "Gate UNDECIDED. 10 games did not decide" in done.stdout


def test_a_server_that_is_down_exits_2_and_still_reports(tmp_path):
    env = {"MATCHYARD_URL": f"http://127.0.0.1:{free_port()}", "MATCHYARD_TOKEN": "token"}

    done = run_matchyard(
        "gate", "builtin:hover", "--league", "x", "--json", "--junit", tmp_path / "x.xml", env=env, expect=2
    )

    assert json.loads(done.stdout)["state"] == "undecided"
    assert JUnitXml.fromfile(str(tmp_path / "x.xml")).errors == 1


def test_a_malformed_option_exits_2_with_every_report_and_every_field(tmp_path):
    reports = ["--json", "--junit", tmp_path / "x.xml", "--markdown", tmp_path / "x.md"]

    done = run_matchyard("gate", "builtin:hover", "--game", "flappy", "--option", "foo", *reports, expect=2)

    gate = json.loads(done.stdout)
    assert "'foo'" in gate["reason"]
    assert [gate[field] for field in ("rule", "games", "checks", "losses", "url")] == [None, 0, [], [], None]
    assert JUnitXml.fromfile(str(tmp_path / "x.xml")).errors == 1
    assert (tmp_path / "x.md").read_text().startswith("## Gate undecided")


def test_a_league_of_another_game_is_refused_before_anything_is_uploaded(yard, league):
    done = yard.run("gate", "builtin:random", "--league", league, "--game", "seabed", expect=2)

    assert f"The league {league} plays flappy, not seabed." in done.stderr
    assert [one.name for one in yard.client.entrants(league)] == ["old"]
    yard.run("gate", "builtin:hover", "--league", league, "--game", "Flappy", "--seats", 2)


@pytest.mark.parametrize("flag", ["--seats=3", "--option=setting=hard"])
def test_a_league_that_plays_otherwise_than_asked_is_refused(yard, league, flag):
    done = yard.run("gate", "builtin:hover", "--league", league, flag, expect=2)

    assert f"does not play with {flag.removeprefix('--option=').lstrip('-')}" in done.stderr


def test_a_league_with_no_server_exits_2_though_a_game_is_named(tmp_path):
    nowhere = {"MATCHYARD_URL": "", "XDG_STATE_HOME": str(tmp_path)}

    done = run_matchyard("gate", "builtin:hover", "--league=spring", "--game=flappy", env=nowhere, expect=2)

    assert "No server is running" in done.stderr
    assert "pass --game and no --league" in done.stderr


def test_stopping_the_command_cancels_its_gate(yard, league):
    command = [*MATCHYARD, "gate", "builtin:hover:margin=41", "--league", league, "--elo", "-0.1", "0"]
    with subprocess.Popen(command, env=os.environ | yard.env, stderr=subprocess.PIPE, text=True) as process:
        lines = [process.stderr.readline() for _ in range(2)]

        process.send_signal(signal.SIGTERM)

        assert process.wait() == 2
    assert lines[0].startswith("Gate ")
    assert "cancelled" in yard.run("gates", "list", "--league", league).stdout


def test_flags_go_over_the_file_and_a_misspelt_rule_is_refused(tmp_path):
    manifest = write(
        tmp_path / "matchyard.toml", b"\xef\xbb\xbf[gate]\r\npromote = true\r\nmax-fault-rate = 0.1\r\n"
    )

    settings = read_gate_settings(tmp_path, None, {"promote": False, "against": None})

    assert (settings.promote, settings.max_fault_rate, settings.rivals) == (False, 0.1, ["pool"])
    write(manifest, b"[gate]\nmin_ratign = 30\n")
    with pytest.raises(InvalidInputError, match=r"matchyard\.toml: 'min_ratign' is unknown"):
        read_gate_settings(tmp_path, None, {})


def test_a_name_stays_text_in_markdown():
    summary = markdown_verdict("![x](y) <b> @all|", "failed", "line\n# two")

    assert summary == "## Gate failed: \\!\\[x\\](y) \\<b\\> \\@all\\|\n\nline \\# two\n\n"


class Repository:
    """A clone whose bot/ is worse in its last commit than on its origin's main branch."""

    def __init__(self, folder):
        self.path = folder / "clone"
        identity = {
            f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
        }
        self.env = os.environ | identity | {"GIT_CONFIG_GLOBAL": os.devnull, "GAME": "flappy"}
        self.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        write(self.path / "bot/run.sh", FLUTTERS)
        write(self.path / "matchyard.toml", b"[gate]\nseats = 2\n")
        need_program("git")
        self.shell("git init --bare ../origin && git init -b main && git remote add origin ../origin")
        self.shell("git add . && git commit -m Good && git push origin main")
        write(self.path / "bot/run.sh", FALLS)
        self.shell("git commit -am Worse")

    def shell(self, script, expect=0, **env):
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=self.path, env=self.env | env, capture_output=True, text=True)
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout + done.stderr


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def test_the_action_passes_actionlint_as_an_action_and_as_steps(tmp_path):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    example = (ROOT / "examples/ci/github.yml").read_text()
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    inlined = {"on": {"workflow_call": {"inputs": inputs}}}
    inlined["jobs"] = {"gate": {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}}
    write(tmp_path / ".matchyard/action.yml", (ROOT / "action.yml").read_bytes())
    write(tmp_path / ".github/workflows/example.yml", example.encode())
    write(tmp_path / ".github/workflows/inlined.yml", yaml.safe_dump(inlined).encode())
    (tmp_path / ".git").mkdir()

    done = subprocess.run([need_program("actionlint")], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


def test_the_actions_script_gates_on_a_temporary_server_and_leaves_nothing(repository, tmp_path):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    script = next(step["run"] for step in steps if step.get("id") == "gate")
    (tmp_path / "matchyard").mkdir()
    (tmp_path / "matchyard/venv").symlink_to(Path(sys.executable).parents[1])
    (tmp_path / "tmp").mkdir()
    runner = {
        "RUNNER_TEMP": tmp_path,
        "GITHUB_OUTPUT": tmp_path / "output",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
    }
    inputs = {
        "BOT": "bot",
        "AGAINST": "git:origin/main",
        "ARGS": "--workers 1 --name 'my $(bot)'",
        "LEAGUE": "",
        "PYTHON": sys.executable,
    }
    real_server = {
        "MATCHYARD_DATABASE_URL": f"postgresql://127.0.0.1:{free_port()}/untouched",
        "MATCHYARD_URL": "",
    }

    repository.shell(script, expect=1, TMPDIR=tmp_path / "tmp", **runner, **inputs, **real_server)

    outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())
    assert outputs["state"] == "failed"
    assert json.loads(Path(outputs["json"]).read_text())["name"] == "my $(bot)"
    assert "### Worst losses" in (tmp_path / "summary").read_text()
    assert not list((tmp_path / "tmp").iterdir())
    assert repository.shell("git status --porcelain") == ""


@pytest.mark.parametrize("step", ["install", "gate"])
def test_the_action_lets_its_python_find_libpython(repository, tmp_path, step):
    """In a container job, the tool cache is not where Python was built to look."""
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    script, env = next((one["run"], one["env"]) for one in steps if one.get("id") == step)
    for program in ("tools/bin/python", "matchyard/venv/bin/pip", "matchyard/venv/bin/matchyard"):
        write(tmp_path / program, b'#!/bin/sh\necho "$LD_LIBRARY_PATH" >&2\n').chmod(0o755)
    runner = {"RUNNER_TEMP": tmp_path, "GITHUB_OUTPUT": os.devnull, "PYTHON": tmp_path / "tools/bin/python"}

    output = repository.shell(script, LD_LIBRARY_PATH="/earlier", **runner)

    assert env["PYTHON"] == "${{ steps.python.outputs.python-path }}"
    assert set(output.split()) == {f"{tmp_path}/tools/lib:/earlier"}


def test_a_python_that_needs_its_library_named_passes_that_on_to_python_bots(monkeypatch):
    own = f"{sys.base_prefix}/lib"
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{own}:/earlier")

    assert toolchain("python").environment["LD_LIBRARY_PATH"] == own


def test_the_gitlab_example_passes_an_unchanged_bot_though_the_target_has_moved_on(repository):
    job = yaml.safe_load((ROOT / "examples/ci/gitlab-ci.yml").read_text())["gate"]
    repository.shell("git branch docs && git revert --no-edit HEAD && git push origin main")
    repository.shell("git switch docs && git commit --allow-empty -m Docs")

    output = repository.shell("\n".join(job["script"]), CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main")

    assert "It is the same bot." in output
    assert "entrant placed" not in output  # The temporary server's own log
    assert JUnitXml.fromfile(str(repository.path / job["artifacts"]["reports"]["junit"])).failures == 0


def test_the_pre_push_hook_judges_the_commit_and_not_the_working_tree(repository):
    repository.shell(f"cp '{ROOT}/examples/ci/pre-push' .git/hooks/")
    write(repository.path / "bot/run.sh", FLUTTERS)

    assert "Gate FAILED" in repository.shell("git push origin main", expect=1)
    repository.shell("git commit -am Mended && git push origin main && git push origin main:new-branch")


def test_the_pre_push_hook_refuses_what_it_cannot_judge_but_lets_a_branch_be_deleted(repository):
    repository.shell(f"git push origin main:spare && cp '{ROOT}/examples/ci/pre-push' .git/hooks/")
    unfetched = f"echo main $(git rev-parse HEAD) main {'1' * 40} | .git/hooks/pre-push"

    assert "'typo', which names nothing" in repository.shell("git push origin main", expect=1, BOT="typo")
    assert "Fetch it first" in repository.shell(unfetched, expect=1)
    repository.shell("git push origin :spare", BOT="typo")


def test_the_pre_push_hook_passes_a_branch_that_never_had_the_bot(repository):
    repository.shell(f"cp '{ROOT}/examples/ci/pre-push' .git/hooks/ && git switch --orphan pages")

    assert "pre-push" not in repository.shell("git commit --allow-empty -m Pages && git push origin pages")


@pytest.mark.parametrize("bot", ["latest/run.sh", "./bot", "bot/"])
def test_the_pre_push_hook_finds_a_bot_however_its_path_is_written(repository, bot):
    repository.shell("ln -s bot latest && git add . && git commit -m Linked && git push origin main")
    repository.shell(f"cp '{ROOT}/examples/ci/pre-push' .git/hooks/ && git commit --allow-empty -m Same")

    assert "pre-push" not in repository.shell("git push origin main", BOT=bot)


def test_the_pre_push_hook_says_that_a_new_bot_is_not_gated(repository):
    repository.shell(f"cp '{ROOT}/examples/ci/pre-push' .git/hooks/ && git mv bot new && git commit -m New")

    assert "'new' is new in this push" in repository.shell("git push origin main", BOT="new")


def test_the_pre_push_hook_gates_a_change_in_code_that_the_bot_links_to(repository):
    write(repository.path / "shared.sh", FLUTTERS)
    repository.shell(
        "ln -sf ../shared.sh bot/run.sh && git add . && git commit -m Link && git push origin main"
    )
    write(repository.path / "shared.sh", FALLS)
    repository.shell(f"cp '{ROOT}/examples/ci/pre-push' .git/hooks/ && git commit -am Worse")

    assert "Gate FAILED" in repository.shell("git push origin main", expect=1)


def test_a_baseline_from_git_is_played_by_the_runtime_of_its_commit(yard, league, repository):
    write(repository.path / "w.bin", b"weights")
    repository.shell(
        "git add . && git commit -m Weights && git checkout origin/main bot && git commit -m Good"
    )
    write(repository.path / "bot/run.sh", FALLS)
    command = ["gate", "w.bin", "--league", league, "--against", "git:HEAD", "--runtime"]

    assert "W: 0 L: 40" in yard.run(*command, "bot/", cwd=repository.path, expect=1).stdout

    for content in (FLUTTERS, FALLS):
        yard.client.add_runtime("net", Upload("run.sh", content))
    assert "net has 2 versions" in yard.run(*command, "net", cwd=repository.path, expect=2).stderr


def test_a_baseline_that_is_a_program_plays_itself_and_not_as_weights(yard, league, tmp_path):
    for name, content in {"w.bin": b"weights", "net.sh": FALLS, "a.sh": FLUTTERS}.items():
        write(tmp_path / name, content)

    yard.run(
        "gate", "w.bin", "--league", league, "--runtime=net.sh", "--against=a.sh", cwd=tmp_path, expect=1
    )


def test_an_unknown_commit_is_named(yard, league, repository):
    arguments = ("gate", "bot", "--league", league, "--against", "git:nowhere")

    assert "no commit 'nowhere'" in yard.run(*arguments, cwd=repository.path, expect=2).stderr


@pytest.mark.parametrize("path", ["current.sh", "latest/run.sh", "../shortcut/current.sh", "../alias.sh"])
def test_links_mean_what_they_did_in_the_commit(repository, monkeypatch, path):
    write(repository.path / "good/run.sh", FLUTTERS)
    repository.shell("ln -s clone ../shortcut && ln -s clone/current.sh ../alias.sh")
    for target in ("good", "bot"):
        repository.shell(f"ln -sfn {target}/run.sh current.sh && ln -sfn {target} latest")
        repository.shell("git add . && git commit -m Linked")
    monkeypatch.chdir(repository.path)

    assert read_baseline("git:HEAD~", Bot(path, ""), None).upload.content == FLUTTERS
    assert read_bot(f"git:HEAD~:{path}", None).upload.content == FLUTTERS
    assert read_bot(f"git:HEAD:{path}", None).upload.content == FALLS


@pytest.mark.parametrize(
    ("link", "target", "path"),
    [
        ("current.sh", "$PWD/bot/run.sh", "current.sh"),
        ("latest", "$PWD/bot", "latest/run.sh"),
        ("bot/weights", "../../weights", "bot"),
    ],
)
def test_a_link_that_leaves_the_commit_is_refused(repository, monkeypatch, link, target, path):
    repository.shell(f'touch ../weights && ln -s "{target}" {link} && git add . && git commit -m Linked')
    monkeypatch.chdir(repository.path)

    with pytest.raises(InvalidInputError, match=f"At HEAD, a link takes {link}.* out of the commit"):
        read_baseline("git:HEAD", Bot(path, ""), None)
