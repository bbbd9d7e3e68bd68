from functools import partial

import numpy as np
import pytest

from matchyard.errors import ConflictError, InvalidInputError
from matchyard.replays import ExternalReplay, decode_replay, encode_replay, simulate
from matchyard.results import Fixture
from matchyard_arena.arena import Arena
from matchyard_arena.loop import OPEN, match_ids
from matchyard_arena.pool import RefereePool
from matchyard_arena.series import series

from tests.arena.bots import DUEL, POLICY, SHELL, make_bot, play_one


def test_an_open_seat_is_played_from_outside_and_its_slot_refilled(arena, tmp_path):
    opponent = arena.resolve("builtin:random", DUEL)
    expected = play_one(arena, make_bot(arena, tmp_path, {"policy.py": POLICY}), opponent, setup=DUEL)
    ended = []
    with arena.loop(DUEL, [], 3) as loop:
        players, free = np.array([[OPEN, loop.add(opponent)]] * 3), np.arange(3)
        while len(ended) < 6:
            loop.start(free, np.full(len(free), 7), players[free])
            views, lanes = loop.ask()
            assert not (lanes % 2).any()
            free = loop.step((views["y"] < 400).astype(DUEL.game.action_dtype))
            outcomes = loop.matches.outcomes(free)
            ended += zip(outcomes.scores.tolist(), outcomes.turns.tolist(), strict=True)

    assert ended == [(expected.scores, expected.turns)] * 6


def test_match_ids_repeat_with_the_seed_and_differ_by_seat_and_key():
    seeds = np.array([-(2**63), 0, 0, 1])

    ids = match_ids(b"", seeds, 4).reshape(4, 4)

    assert (ids[1] == ids[2]).all()
    assert len(np.unique(ids)) == 12
    assert not np.isin(match_ids(b"secret", seeds, 4), ids).any()


def test_progress_counts_up_to_every_match(arena):
    reports = []

    arena.referee(DUEL).play(
        [arena.resolve("builtin:random", DUEL)], [Fixture(1, (0, 0))] * 9, reports.append
    )

    assert reports == sorted(reports)
    assert (reports[0], reports[-1]) == (0, 9)


@pytest.mark.parametrize("fixture", [Fixture(-1, (0, 0)), Fixture(1, (0,)), Fixture(1, (0, 1))])
def test_a_fixture_that_does_not_fit_is_refused(arena, fixture):
    with pytest.raises(InvalidInputError):
        arena.referee(DUEL).play([arena.resolve("builtin:random", DUEL)], [fixture])


def test_a_series_rotates_the_seats_and_then_moves_to_the_next_seed():
    fixtures = series(range(10), 9, 3, 5)

    assert [(fixture.seed, fixture.players) for fixture in fixtures] == [
        *((9, (0, 1, 2)), (9, (1, 2, 0)), (9, (2, 0, 1))),
        *((0, (0, 1, 2)), (0, (1, 2, 0))),
    ]


def test_several_cores_give_the_results_of_one_in_the_same_order(arena, tmp_path):
    program, builtin = make_bot(arena, tmp_path, {"bot.sh": SHELL}), arena.resolve("builtin:random", DUEL)
    fixtures = series(DUEL.game.seeds, 1, 2, 21)
    with RefereePool(arena, partial(Arena.referee, setup=DUEL), jobs=2) as pool:
        for bots in ([program, builtin], [builtin, builtin]):
            spread, alone = pool.play(bots, fixtures), arena.referee(DUEL).play(bots, fixtures)

            assert [(one.seed, one.players, one.behaviour) for one in spread] == [
                (one.seed, one.players, one.behaviour) for one in alone
            ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"scores": [99, 0]}, "now ends with the scores"), ({"rules_version": 0}, "version 0")],
)
def test_a_replay_that_no_longer_comes_out_the_same_is_refused(arena, change, cause):
    bot = arena.resolve("builtin:hover", DUEL)
    replay = decode_replay(play_one(arena, bot, bot, setup=DUEL).replay)

    with pytest.raises(ConflictError, match=cause):
        simulate(replay.model_copy(update=change))


def test_an_external_replay_survives_encoding_and_a_damaged_one_is_refused():
    replay = ExternalReplay(log="é\x00", stderr=["a", "b"])

    assert decode_replay(encode_replay(replay)) == replay
    with pytest.raises(InvalidInputError, match="damaged"):
        decode_replay(encode_replay(replay)[:-8])
