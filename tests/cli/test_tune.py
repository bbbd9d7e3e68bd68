import json

import pytest

from tests.server.conftest import database_url, site, sqlite_only, start_site  # noqa: F401
from tests.support import run_matchyard

POOR = "builtin:hover:braking=0,margin=0"
TUNE = ["tune", "flappy", POOR, "--against", "builtin:random", "--held-out", "builtin:hover", "--jobs", 1]


@sqlite_only
def test_it_gains_from_poor_parameters_uploads_its_leaders_and_repeats_its_verdict(site, tmp_path):  # noqa: F811
    league = site.league()
    sparring = [site.admin.submit(league, f"builtin:{name}") for name in ("random", "hover")]
    command = [*TUNE, "--games", 1500, "--seed", 1, "--league", league]

    result = json.loads(run_matchyard(*command, "--json", cwd=tmp_path, env=site.env).stdout)
    checkpoints = site.admin.entrants(league, run="tune-hover")
    again = run_matchyard(*command, cwd=tmp_path, env=site.env)

    assert result["confirmed"]
    assert result["elo_on_held_out"]["value"] > 100
    assert (checkpoints[0].name, checkpoints[-1].builtin) == ("tune-hover@0", result["bot"])
    assert "Resuming from tune-hover.json" in again.stderr
    assert again.stdout.endswith(f"Confirmed: {result['bot']}\n")
    assert len(site.admin.entrants(league)) == len(checkpoints) + len(sparring)
    site.worker().place(league)
    assert site.admin.guard(league).runs[0].outsiders == [sparring[1].name]


def test_ablation_prints_a_row_for_what_is_switched_off(tmp_path):
    done = run_matchyard(
        "tune",
        "flappy",
        "builtin:hover",
        "--ablate",
        "--off",
        "braking=0",
        "--games",
        60,
        "--jobs",
        1,
        cwd=tmp_path,
    )

    header, (feature, elo, *_) = map(str.split, done.stdout.splitlines())
    assert (header[:2], feature) == (["Feature", "Elo"], "braking")
    assert int(elo) > 100


def test_a_bot_cannot_be_both_tuned_on_and_held_out(tmp_path):
    done = run_matchyard(*TUNE, "--held-out", "builtin:RANDOM", cwd=tmp_path, expect=2)

    assert "cannot also be tuned against" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_program_is_tuned_through_its_environment_under_an_external_referee(tmp_path):
    (tmp_path / "referee.sh").write_text(
        'echo | sh -c "$2"\necho | sh -c "$4"\n'
    )  # A bot says its own score.
    (tmp_path / "bot.sh").write_text("echo $claim\n")

    done = run_matchyard(
        *("tune", "bot.sh", "--referee", "sh referee.sh", "--param", "claim=1|9", "--env"),
        *("--games", 40, "--jobs", 1, "--json"),
        cwd=tmp_path,
    )

    result = json.loads(done.stdout)
    assert (result["bot"], result["confirmed"], result["elo_on_held_out"]) == ("claim=9 bot.sh", True, None)


def test_a_bot_that_is_the_current_folder_resumes(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "run.sh").write_text("echo $claim\n")
    (tmp_path / "referee.sh").write_text('echo | sh -c "$2"\necho | sh -c "$4"\n')
    command = ["tune", ".", "--referee", "sh ../referee.sh", "--param", "claim=1|9", "--env", "--games", 4]

    _, again = (run_matchyard(*command, "--jobs", 1, cwd=folder) for _ in range(2))

    assert f"Resuming from {tmp_path / 'tune-mine.json'}" in again.stderr


CLAIMING = ["tune", "bot.sh", "--referee", "sh referee.sh", "--param", "claim=1|9", "--env", "--games", 4]


def write_claiming_game(folder):
    (folder / "referee.sh").write_text('echo | sh -c "$2"\necho | sh -c "$4"\n')
    (folder / "bot.sh").write_text("echo $claim\n")


@sqlite_only
def test_a_league_with_its_own_build_is_refused_before_the_search(site, tmp_path):  # noqa: F811
    write_claiming_game(tmp_path)
    (tmp_path / "psyleague.cfg").write_text(
        'cmd_play_game = "sh referee.sh %P1% %P2%"\ncmd_bot_setup = "cp %SRC%.sh %DIR%/%NAME%"\n'
    )
    run_matchyard("league", "create", "psy", "--from", "psyleague.cfg", cwd=tmp_path, env=site.env)

    done = run_matchyard(*CLAIMING, "--league", "psy", cwd=tmp_path, env=site.env, expect=2)

    assert "builds bots with its own command" in done.stderr
    assert site.admin.entrants("psy") == []


def test_a_state_is_not_resumed_under_an_edited_referee(tmp_path):
    write_claiming_game(tmp_path)
    run_matchyard(*CLAIMING, "--jobs", 1, cwd=tmp_path)
    (tmp_path / "referee.sh").write_text("echo 1; echo 2\n")

    done = run_matchyard(*CLAIMING, "--jobs", 1, cwd=tmp_path, expect=2)

    assert "differs in its referee's files" in done.stderr


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--ablate --off boost=flase", "takes true or false"),
        ("--ablate --off x=abc", "takes an integer"),
        ("--ablate --only x --off boost=false", "Add --only boost"),
        ("--state nodir/s.json", "nodir, which is not a folder"),
    ],
)
def test_a_mistaken_flag_is_refused_before_any_match(tmp_path, flags, complaint):
    write_claiming_game(tmp_path)
    declared = ["--param", "boost=true", "--param", "x=3:1..9", "--jobs", 1]

    done = run_matchyard(*CLAIMING, *declared, *flags.split(), cwd=tmp_path, expect=2)

    assert complaint in done.stderr
