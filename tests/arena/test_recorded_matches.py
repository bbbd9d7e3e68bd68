"""The official engines' matches, played by a real program that checks every byte that it reads."""

import json

import pytest

from matchyard.games.registry import find_game
from matchyard.replays import decode_replay, simulate
from matchyard_arena.series import series

from tests.support import need_program, own_recordings, recorded_matches, run_matchyard

REPLAYER = r"""
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    FILE *script = fopen(getenv("MATCHYARD_WEIGHTS"), "rb");
    long to_read, to_write;
    while (fscanf(script, "%ld %ld:", &to_read, &to_write) == 2) {
        while (to_read--) if (getchar_unlocked() != getc_unlocked(script)) return 1;
        fputs("[PDATA+] matched = 1\n", stderr);
        while (to_write--) putchar_unlocked(getc_unlocked(script));
        fflush(stdout);
    }
}
"""
GAMES = ["flappy", "halite", "seabed"]


@pytest.fixture
def replayer(tmp_path):
    need_program("gcc")
    (tmp_path / "replayer.c").write_text(REPLAYER)
    return str(tmp_path / "replayer.c")


def write_scripts(folder, recording):
    paths = []
    for seat, player in enumerate(recording["players"]):
        pairs = [(turn["in"].encode(), (turn["out"] or "").encode()) for turn in player["exchanges"]]
        path = folder / f"seat{seat}.script"
        path.write_bytes(b"".join(b"%d %d:%s%s" % (len(read), len(said), read, said) for read, said in pairs))
        paths.append(str(path))
    return paths


def assert_same_match(recording, scores, ranks, seat_facts, name):
    assert (scores, ranks) == (recording["scores"], recording["ranks"]), name
    matched = [facts.get("matched", 0) for facts in seat_facts or [{}] * len(scores)]
    assert matched == [len(player["exchanges"]) for player in recording["players"]], name


@pytest.mark.parametrize("game", GAMES)
def test_every_recorded_match_has_the_same_inputs_and_scores(arena, replayer, tmp_path, game):
    for name, recording in recorded_matches(game).items():
        setup = find_game(game).setup(recording["options"], len(recording["players"]))
        bots = [arena.resolve(script, setup, replayer) for script in write_scripts(tmp_path, recording)]

        [result] = arena.referee(setup).play(
            bots, series(setup.game.seeds, recording["seed"], setup.seats, 1)
        )

        assert_same_match(recording, result.scores, result.ranks, result.seat_facts, name)
        playback = simulate(decode_replay(result.replay))
        for player, exchanges in zip(recording["players"], playback.exchanges, strict=True):
            recorded = [turn["in"] for turn in player["exchanges"]]
            assert [exchange.input for exchange in exchanges[: len(recorded)]] == recorded, name


@pytest.mark.parametrize("game", GAMES)
def test_the_command_reproduces_a_recorded_match(replayer, tmp_path, game):
    name, recording = next(iter(own_recordings(game).items()))
    scripts = write_scripts(tmp_path, recording)
    options = [f"--option={key}={value}" for key, value in recording["options"].items()]

    done = run_matchyard(
        "play", game, *scripts, "--runtime", replayer, "--seed", recording["seed"], *options, "--json"
    )

    match = json.loads(done.stdout)
    assert (match["seed"], match["players"]) == (recording["seed"], scripts)
    assert_same_match(recording, match["scores"], match["ranks"], match["seat_facts"], name)
