"""Programs that misbehave lose their own match, and nothing else."""

import uuid

import pytest

from matchyard.replays import decode_replay, simulate
from matchyard.results import Fixture

from tests.arena.bots import (
    DUEL,
    PYTHON,
    SEABED,
    SHELL,
    SOLO,
    assert_flies_as_written,
    make_bot,
    play_one,
    running_with,
    transcript,
)

MISBEHAVIOUR = {
    "exits": ("echo 0; exit 3", "crash: exited with status 3 (turn 2)"),
    "is killed": ("kill -SEGV $$", "crash: was killed by signal 11 (turn 1)"),
    "closes its output": ("exec >&-; sleep 60", "crash: closed its output (turn 1)"),
    "names no command": ("no-such-command", "crash: exited with status 127 (turn 1)"),
    "hangs": ("echo 0; sleep 60", "timeout: no reply within 100 ms (turn 2)"),
    "spins": ("echo 0; while :; do :; done", "timeout: no reply within 100 ms (turn 2)"),
    "floods its stderr": ("echo 0; yes >&2", "timeout: no reply within 100 ms (turn 2)"),
    "floods its output": (
        "head -c 50000000 /dev/zero",
        "invalid: wrote over 1 MiB without a whole reply (turn 1)",
    ),
    "talks nonsense": ("echo jump; sleep 60", "invalid: replied 'jump\\n' (turn 1)"),
}


@pytest.mark.parametrize("misbehaviour", MISBEHAVIOUR)
def test_it_faults_with_the_reason_and_its_opponent_plays_on(arena, tmp_path, misbehaviour):
    script, reason = MISBEHAVIOUR[misbehaviour]
    bots = [
        make_bot(arena, tmp_path, {name: text}) for name, text in (("bad.sh", script), ("good.sh", SHELL))
    ]

    result = play_one(arena, *bots, setup=DUEL)

    assert result.faults[0] == reason
    assert_flies_as_written(result, seat=1)
    assert len(result.replay) < 100_000
    assert simulate(decode_replay(result.replay)).frames[-1]["scores"] == result.scores


def test_a_bot_that_never_reads_cannot_stall_the_match(arena, tmp_path):
    bot = make_bot(arena, tmp_path, {"deaf.sh": "yes 'WAIT 0'"}, SEABED)

    result = play_one(arena, bot, bot, setup=SEABED)

    assert (result.faults, result.turns) == ([None, None], 200)


@pytest.mark.parametrize("then", [SHELL, "exit 1"], ids=["plays", "crashes"])
def test_no_child_and_no_file_outlives_the_match(arena, tmp_path, then):
    marker = f"60.{uuid.uuid4().int}"
    script = f"pwd >&2; (sleep {marker} &); setsid sleep {marker} 2>&- & nohup sleep {marker} 2>&- &\n{then}"

    result = play_one(arena, make_bot(arena, tmp_path, {"parent.sh": script}))

    assert not running_with(marker)
    assert not (tmp_path / transcript(result).stderr[0].split()[0]).exists()


def test_each_match_starts_from_the_uploaded_files(arena, tmp_path):
    files = {"run.sh": "cat count >&2; echo 2 > count; bash fly", "count": "1", "fly": SHELL}
    bot = make_bot(arena, tmp_path, files)

    assert [transcript(play_one(arena, bot)).stderr[0] for _ in range(2)] == ["1", "1"]


def test_cancelling_leaves_nothing_running(arena, tmp_path):
    marker = f"60.{uuid.uuid4().int}"
    bot = make_bot(arena, tmp_path, {"parent.sh": f"sleep {marker} &\n{SHELL}"})

    def cancel(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        arena.referee(SOLO).play([bot], [Fixture(seed, (0,)) for seed in range(1000)], cancel)

    assert not running_with(marker)


def test_stderr_is_kept_by_turn_and_its_tags_become_facts(arena, tmp_path):
    tagged = "    print(f'[PDATA+] turns = 1\\n[PDATA] last = {turn}', file=sys.stderr)\n    print("
    source = "import sys\nprint('[TDATA] sky = blue', file=sys.stderr)\n" + PYTHON.replace(
        "    print(", tagged
    )

    result = play_one(arena, make_bot(arena, tmp_path, {"tagged.py": source}))

    assert result.facts == {"sky": "blue"}
    assert result.seat_facts == [{"turns": result.turns, "last": result.turns}]
    assert transcript(result).stderr[4] == "[PDATA+] turns = 1\n[PDATA] last = 5\n"


def test_a_chatty_bot_is_not_slowed_and_its_last_words_are_kept(arena, tmp_path):
    chatter = "    print('x' * 200_000, turn, file=sys.stderr)\n    assert turn < 8, 'last words'\n    print("
    source = "import sys\n" + PYTHON.replace("    print(", chatter)

    result = play_one(arena, make_bot(arena, tmp_path, {"chatty.py": source}))

    assert result.faults == ["crash: exited with status 1 (turn 8)"]
    assert "last words" in transcript(result).stderr[-1]
    assert max(map(len, transcript(result).stderr)) < 20_000


def test_a_match_keeps_a_bounded_part_of_a_bots_stderr(arena, tmp_path):
    source = """
        import os
        for turn in range(200):
            os.read(0, 1 << 16)
            os.write(2, b"%6000d" % turn)
            print("WAIT 0\\nWAIT 0")
    """
    bot = make_bot(arena, tmp_path, {"verbose.py": source}, SEABED)

    stderr = "".join(transcript(play_one(arena, bot, bot, setup=SEABED)).stderr)

    assert 500_000 < len(stderr) < 550_000
    assert stderr.endswith(" 199")


def test_an_own_command_runs_unconfined_in_the_current_folder(arena, tmp_path, monkeypatch):
    (tmp_path / "fly").write_text(SHELL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GREETING", "hello")

    result = play_one(arena, arena.resolve("cmd:echo $GREETING > out; sh fly", SOLO))

    assert_flies_as_written(result)
    assert (tmp_path / "out").read_text() == "hello\n"
