"""ONNX and Python policies, which play many matches in one call."""

from unittest.mock import Mock

import numpy as np
import pytest

from matchyard.errors import UnplayableBotError
from matchyard.games.registry import find_game
from matchyard.replays import decode_replay, simulate
from matchyard.results import Fixture, rotations
from matchyard.wire.bots import BotKind
from matchyard_arena import pool
from matchyard_arena.bots import Bot
from matchyard_arena.players import onnx_sessions, policy_processes

from tests.arena.bots import (
    DUEL,
    POLICY,
    PYTHON,
    SEABED,
    SOLO,
    assert_flies_as_written,
    make_bot,
    play_one,
    transcript,
    write_files,
    write_linear_onnx,
    write_onnx,
)

ONES = np.ones((4, 2), np.float32)
LINEAR = [("MatMul", ["bird", "weights"], "jump")]


def outcomes(results):
    return [(result.scores, result.turns, result.behaviour, result.faults) for result in results]


def write_counting_onnx(path, width, nodes, constants):
    """A recurrent policy in which `count` is the number of turns that it has played before."""
    counting = [
        ("Add", ["state", "one"], "next_state"),
        ("ReduceMean", ["state"], "count", {"axes": [1]}),
    ]
    return write_onnx(
        path,
        counting + nodes,
        inputs={"state": ["batch", width]},
        outputs={"jump": ["batch", 2], "next_state": ["batch", width]},
        constants={"one": np.float32(1), **constants},
    )


def write_rhythm_onnx(path, width, period):
    nodes = [
        ("Mod", ["count", "period"], "beat", {"fmod": 1}),
        ("Sub", ["one", "beat"], "urge"),
        ("Concat", ["beat", "urge"], "jump", {"axis": 1}),
    ]
    return write_counting_onnx(path, width, nodes, {"period": np.float32(period)})


def test_all_five_kinds_meet_and_their_replays_simulate(arena, tmp_path):
    setup = find_game("flappy").setup(seats=4)
    write_files(tmp_path, {"weights.bin": "", "runtime.py": PYTHON})
    bots = [
        make_bot(arena, tmp_path, {"program.py": PYTHON}),
        arena.resolve(str(tmp_path / "weights.bin"), setup, tmp_path / "runtime.py"),
        arena.resolve(write_linear_onnx(tmp_path / "net.onnx", 1), setup),
        make_bot(arena, tmp_path, {"policy.py": POLICY}),
        arena.resolve("builtin:hover", setup),
    ]
    fixtures = [
        Fixture(7, (0, 2, 3, 4)),
        Fixture(7, (1, 4, 3, 2)),
        Fixture(7, (3, 3, 2, 4), keep_replay=True),
    ]

    results = arena.referee(setup).play(bots, fixtures)

    assert [bot.kind for bot in bots] == list(BotKind)
    for result in results:
        assert_flies_as_written(result, seat=0)
        assert result.faults == [None] * 4
        assert simulate(decode_replay(result.replay)).frames[-1]["scores"] == result.scores


def test_a_match_is_the_same_in_any_batch(arena, tmp_path, monkeypatch):
    monkeypatch.setattr(DUEL.game, "batch_size", 7)  # So that slots are refilled
    paths = [write_linear_onnx(tmp_path / f"{seed}.onnx", seed) for seed in range(2)]
    paths += [write_rhythm_onnx(tmp_path / f"rhythm{width}.onnx", width, width) for width in (2, 3)]
    bots = [arena.resolve(text, DUEL) for text in (*paths, "builtin:random")]
    fixtures = [one for seed in range(20) for one in rotations(seed, (seed % 5, seed // 5), seed)]
    referee = arena.referee(DUEL)

    together = referee.play(bots, fixtures)

    assert outcomes(together) == outcomes(referee.play(bots, [fixture])[0] for fixture in fixtures)
    assert [(result.seed, result.players) for result in together] == [
        (one.seed, one.players) for one in fixtures
    ]
    assert not any(result.replay for result in together)


def test_recurrent_state_starts_at_zero_and_is_carried(arena, tmp_path):
    bot = arena.resolve(write_rhythm_onnx(tmp_path / "rhythm.onnx", 8, 3), SOLO)

    assert "".join(transcript(play_one(arena, bot)).outputs).split()[:7] == list("1001001")


def test_loops_that_take_turns_at_one_host_play_as_they_do_alone(arena, tmp_path):
    bots = [arena.resolve(write_rhythm_onnx(tmp_path / f"{n}.onnx", 8, n), SOLO) for n in (3, 4)]
    slot = np.zeros(1, np.int64)
    with arena.loop(SOLO, bots, 1) as first, arena.loop(SOLO, bots, 1) as second:
        for number, loop in enumerate((first, second)):
            loop.start(slot, slot + 7, slot[:, None] + number, recorded=[0])
        for loop in (first, first, second, first, second, second, second, first, second):
            loop.step()
        arena._onnx_sessions.describe(str(write_rhythm_onnx(tmp_path / "late.onnx", 2, 2)))
        second.step()

        played = ["".join(loop.ledger.records[0].seats[0].outputs).split() for loop in (first, second)]
    assert played == [list("1001"), list("100010")]


def test_more_models_than_the_host_keeps_still_play(arena, tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_sessions, "MAX_SESSIONS", 2)
    bots = [arena.resolve(write_rhythm_onnx(tmp_path / f"{n}.onnx", 1, n), SOLO) for n in range(2, 7)]
    fixtures = [Fixture(1, (index,), keep_replay=True) for index in range(len(bots))]

    results = arena.referee(SOLO).play(bots, fixtures)

    assert [transcript(result).outputs.index("1\n", 1) for result in results[:4]] == [2, 3, 4, 5]


def test_models_too_large_to_share_the_host_take_turns(arena, tmp_path, monkeypatch):
    bots = [arena.resolve(write_linear_onnx(tmp_path / f"{n}.onnx", 10 + n), DUEL) for n in range(6)]
    fixtures = [one for rival in range(1, 6) for one in rotations(rival, (0, rival), rival)]
    expected = outcomes(arena.referee(DUEL).play(bots, fixtures))
    monkeypatch.setattr(onnx_sessions, "MAX_SESSION_BYTES", 3 * bots[0].weights.stat().st_size)
    sessions, held = arena._onnx_sessions, []
    sessions.close()

    results = arena.referee(DUEL).play(bots, fixtures, lambda _: held.append(len(sessions._sessions)))

    assert outcomes(results) == expected
    assert max(held) == 3


def test_a_few_matches_of_large_networks_are_worth_every_core(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "usable_cores", lambda: 4)
    jobs = []
    for size in (600_000, 100_000_000):
        with (path := tmp_path / f"{size}.onnx").open("wb") as file:
            file.truncate(size)
        jobs.append(pool.sensible_jobs([Bot("net", BotKind.ONNX_POLICY, weights=path)], 100, 512))

    assert jobs == [1, 4]


def test_two_matches_of_programs_are_worth_two_cores(monkeypatch):
    monkeypatch.setattr(pool, "usable_cores", lambda: 4)

    assert pool.sensible_jobs([Bot("bot", BotKind.PROGRAM)], 2, 512) == 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"inputs": {"bird": ["batch", 5]}, "constants": {"weights": np.ones((5, 2), "f")}},
            r"\(batch, 5\), not \(batch, 4\)",
        ),
        (
            {"outputs": {"jump": ["batch", 3]}, "constants": {"weights": np.ones((4, 3), "f")}},
            r"output 'jump' has the shape",
        ),
        (
            {"inputs": {"bird": ["batch", 4], "secret": ["batch", 1]}},
            "'secret', taken as the corridor, has the shape",
        ),
        ({"inputs": {"bird": ["batch", 4], "state": ["batch", 1]}}, "lacks the output 'next_state'"),
        ({"metadata": {"matchyard_game": "seabed"}}, "made for 'seabed', not for flappy"),
        ({"metadata": {"matchyard_features": "0"}}, "version '0' of the features"),
        ({"constants": {"weights": ONES * np.nan}}, "its output holds NaN"),
    ],
)
def test_an_onnx_file_that_breaks_the_contract_is_refused(arena, tmp_path, changes, cause):
    path = write_onnx(tmp_path / "bad.onnx", LINEAR, **{"constants": {"weights": ONES}, **changes})

    with pytest.raises(UnplayableBotError, match=cause):
        arena.resolve(path, SOLO)


@pytest.mark.parametrize("kept", [0, 40])
def test_a_half_written_onnx_file_is_refused(arena, tmp_path, kept):
    path = tmp_path / "half.onnx"
    write_linear_onnx(path, 1)
    path.write_bytes(path.read_bytes()[:kept])

    with pytest.raises(UnplayableBotError, match="cannot load this file"):
        arena.resolve(str(path), SOLO)


def test_an_onnx_policy_that_fails_in_play_loses_alone(arena, tmp_path, monkeypatch):
    monkeypatch.setattr(arena, "verify", lambda *_: None)
    nodes = [
        ("Sub", ["one", "count"], "left"),
        ("Sqrt", ["left"], "root"),
        ("Concat", ["root", "root"], "jump", {"axis": 1}),
    ]
    failing = arena.resolve(write_counting_onnx(tmp_path / "nan.onnx", 1, nodes, {}), DUEL)
    sound = arena.resolve(write_rhythm_onnx(tmp_path / "sound.onnx", 1, 2), DUEL)

    results = arena.referee(DUEL).play([failing, sound], [Fixture(1, (0, 1)), Fixture(2, (1, 1))])

    assert [result.faults for result in results] == [
        ["invalid: its output holds NaN (turn 3)", None],
        [None, None],
    ]
    assert simulate(decode_replay(results[0].replay)).frames[-1]["scores"] == results[0].scores


def test_losing_the_onnx_host_in_mid_match_costs_nobody_anything(arena, tmp_path):
    bot = arena.resolve(write_rhythm_onnx(tmp_path / "rhythm.onnx", 4, 2), SOLO)
    expected = play_one(arena, bot)
    with arena.loop(SOLO, [bot], 1) as loop:
        slot = np.zeros(1, np.int64)
        loop.start(slot, slot + 7, slot[:, None], recorded=[0])
        loop.step()
        arena._onnx_sessions.host()._conversation.process.kill()
        while not len(loop.step()):
            pass

        assert loop.ledger.records[0].seats[0].outputs == transcript(expected).outputs


@pytest.mark.parametrize(
    "returned",
    [
        "{'jump': low}",
        "[(int(one),) for one in low]",
        "low.tolist()",
        "np.rec.fromarrays([low], dtype=self.action_dtype)",
    ],
)
def test_a_python_policy_may_return_its_actions_in_any_usual_form(arena, tmp_path, returned):
    source = f"""
        import numpy as np
        class Glider:
            def __init__(self, action_dtype, options):
                self.action_dtype = action_dtype
                assert options == dict(setting="classic")
            def act(self, views):
                print("Printing does no harm.")
                low = views["y"] < 400
                return {returned}
    """

    assert_flies_as_written(play_one(arena, make_bot(arena, tmp_path, {"glider.py": source})))


def test_a_python_policy_is_a_runtime_too(arena, tmp_path):
    source = """
        import numpy as np
        class Policy:
            def __init__(self, weights):
                self.low = np.load(weights)
            def act(self, views):
                return views["y"] < self.low
    """
    np.save(tmp_path / "step9.npy", 400)

    bot = arena.resolve(str(tmp_path / "step9.npy"), SOLO, write_files(tmp_path / "net", {"net.py": source}))

    assert bot.kind == BotKind.PYTHON_POLICY
    assert_flies_as_written(play_one(arena, bot))


def test_a_python_policy_gets_the_nested_views_of_seabed(arena, tmp_path):
    source = f"""
        import numpy as np
        class Policy:
            def __init__(self, action_dtype):
                self.action_dtype = action_dtype
            def act(self, views):
                assert views.dtype.names == {SEABED.game.view_dtype.names}
                return np.zeros(len(views), self.action_dtype)
    """
    bot = make_bot(arena, tmp_path, {"sinker.py": source}, SEABED)

    assert play_one(arena, bot, bot, setup=SEABED).faults == [None, None]


def test_no_process_of_a_python_policy_sees_a_seed_twice(arena, tmp_path):
    source = """
        class Policy:
            seen = set()
            def act(self, views):
                for view in views[views["turn"] == 5]:
                    assert (course := view["bars"].tobytes()) not in self.seen
                    self.seen.add(course)
                return views["y"] < 400
    """
    bots = [make_bot(arena, tmp_path, {"memory.py": source}), arena.resolve("builtin:random", DUEL)]
    fixtures = [*rotations(50, (0, 1), 0), Fixture(50, (0, 0)), *rotations(51, (0, 1), 1)]

    results = [*arena.referee(DUEL).play(bots, fixtures), *arena.referee(DUEL).play(bots, fixtures[:1])]

    assert [result.faults for result in results] == [[None, None]] * 6


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ("raise KeyError('private')", "crash: raised KeyError (turn 3)"),
        ("__import__('os')._exit(9)", "crash: exited with status 9 (turn 3)"),
        ("__import__('time').sleep(60)", "timeout: no reply within 100 ms (turn 3)"),
        ("return views['y'][:0]", "invalid: act must return one action for each view"),
    ],
)
def test_when_a_batch_fails_only_the_match_that_fails_alone_is_lost(arena, tmp_path, failure, reason):
    source = f"""
        class Policy:
            def act(self, views):
                if ((views["seat"] == 1) & (views["turn"] == 2)).any():
                    {failure}
                return views["y"] < 400
    """
    bots = [make_bot(arena, tmp_path, {"fragile.py": source}), arena.resolve("builtin:hover", DUEL)]
    fixtures = [Fixture(seed, (1, 0) if seed == 103 else (0, 1)) for seed in range(100, 106)]

    results = arena.referee(DUEL).play(bots, fixtures)

    assert [result.seed for result in results if any(result.faults)] == [103]
    assert results[3].faults[1].startswith(reason)
    assert ("private" in transcript(results[3], 1).stderr[-1]) == ("private" in failure)
    assert simulate(decode_replay(results[3].replay)).frames[-1]["scores"] == results[3].scores


@pytest.mark.parametrize(("idle_bytes", "restarts"), [(1 << 30, 0), (0, 3)])
def test_python_policies_stay_warm_between_jobs_within_a_memory_budget(
    arena, tmp_path, monkeypatch, idle_bytes, restarts
):
    monkeypatch.setattr(policy_processes, "MIN_IDLE_PROCESSES", 1)
    monkeypatch.setattr(policy_processes, "MAX_IDLE_BYTES", idle_bytes)
    bots = [make_bot(arena, tmp_path, {f"warm{number}.py": POLICY}) for number in range(3)]
    monkeypatch.setattr(arena.sandbox, "start", start := Mock(wraps=arena.sandbox.start))

    for bot in bots:
        assert_flies_as_written(play_one(arena, bot))

    assert start.call_count == restarts


def test_a_python_policy_that_cannot_load_is_refused_with_its_traceback(arena, tmp_path):
    with pytest.raises(UnplayableBotError, match="raised ModuleNotFoundError") as refusal:
        make_bot(arena, tmp_path, {"needy.py": "import no_such_module\n" + POLICY})

    assert "no_such_module" in refusal.value.log
