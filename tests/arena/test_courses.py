"""A match repeats wherever it is played, its digest follows its moves, and a fault names its turn."""

import numpy as np
import pytest

from matchyard.games.registry import find_game
from matchyard.replays import decode_replay, simulate
from matchyard.results import Fixture
from matchyard_arena.arena import Arena
from matchyard_arena.loop import match_ids

from tests.arena.bots import DUEL, POLICY, SEABED, SHELL, make_bot, play_one

HALITE = find_game("halite").setup({"size": 8})
FIXTURES = [Fixture(seed, (0, 0)) for seed in range(1, 7)]


@pytest.mark.parametrize("setup", [DUEL, SEABED, HALITE], ids=lambda setup: setup.game.name)
def test_a_random_built_in_plays_the_same_match_on_any_worker_and_in_any_batch(arena, tmp_path, setup):
    bots = [arena.resolve("builtin:random", setup)]
    with Arena(match_key=b"a worker's secret", cache=tmp_path) as worker:
        together = worker.referee(setup).play(bots, FIXTURES)

    alone = [arena.referee(setup).play(bots, [fixture])[0] for fixture in FIXTURES]

    assert together == alone
    assert len({result.digest for result in together}) == len(FIXTURES)


def test_a_python_policy_is_not_shown_the_id_that_follows_from_the_seed(tmp_path):
    telling = POLICY.replace("return", "assert not views['turn'].any(), views['match_id']; return")
    with Arena(match_key=b"secret", cache=tmp_path / "cache") as worker:
        policy = make_bot(worker, tmp_path, {"policy.py": telling})
        result = play_one(worker, policy, seed=7)

    told = "".join(decode_replay(result.replay).seats[0].stderr)
    assert str(match_ids(b"secret", np.array([7]), 1)[0]) in told
    assert str(match_ids(b"", np.array([7]), 1)[0]) not in told


def test_the_digest_follows_the_moves_and_not_the_slot_or_the_kind_of_bot(arena, tmp_path):
    program, policy = (
        make_bot(arena, tmp_path, files) for files in ({"bot.sh": SHELL}, {"policy.py": POLICY})
    )
    falls = make_bot(arena, tmp_path, {"falls.sh": "yes 0"})
    chancy = arena.resolve("builtin:random", DUEL)
    many = [Fixture(seed, (0, 0)) for seed in range(DUEL.game.batch_size + 40)]

    def digest(*bots, seed=7):
        return play_one(arena, *bots, setup=DUEL, seed=seed).digest

    assert digest(program, falls) == digest(policy, falls) != digest(falls, program)
    assert arena.referee(DUEL).play([chancy], many)[-1].digest == digest(chancy, chancy, seed=many[-1].seed)


@pytest.mark.parametrize(
    ("script", "fault", "turn"),
    [
        ("exit 3", "crash: exited with status 3", 0),
        ("printf 'name\\n\\n\\n'; exit 3", "crash: exited with status 3", 3),
        ("printf 'name\\n\\ng g\\n'; cat >/dev/null", "invalid: it spawned twice in one turn", 2),
    ],
)
def test_a_halite_fault_names_the_last_turn_in_which_the_bot_was_asked(arena, tmp_path, script, fault, turn):
    bot = make_bot(arena, tmp_path, {"bot.sh": script}, HALITE)

    result = play_one(arena, bot, arena.resolve("builtin:random", HALITE), setup=HALITE)

    assert result.faults[0] == f"{fault} (turn {turn})"
    names_and_turns = simulate(decode_replay(result.replay)).exchanges[0]
    assert names_and_turns[turn] is not None
    assert not any(names_and_turns[turn + 1 :])


def test_the_same_moves_on_another_map_make_another_match(arena, tmp_path):
    waits = make_bot(arena, tmp_path, {"waits.sh": "echo name; exit"}, HALITE)

    first, again, other = (play_one(arena, waits, waits, setup=HALITE, seed=seed) for seed in (1, 1, 2))

    assert (first.scores, first.turns) == (other.scores, other.turns)
    assert first.digest == again.digest != other.digest
