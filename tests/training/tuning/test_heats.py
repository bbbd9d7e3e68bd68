import random

import pytest

from matchyard.errors import RefereeError
from matchyard.formats.peer_configs import read_referee
from matchyard_arena.arena import Arena
from matchyard_arena.external.game import ExternalGame
from matchyard_arena.resolving import resolve_bot
from matchyard_training.tuning.heats import HeatRunner


def play_under(script, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "referee.sh").write_text(script)
    source = read_referee("sh referee.sh {SEED}", None, {})
    with Arena() as arena:
        game, bot = (
            ExternalGame.from_archive(arena, source.spec, source.archive),
            resolve_bot("cmd:true", None, None),
        )
        return HeatRunner(game.referee(arena), 2, range(1000)).play([bot, bot], [bot], 6, random.Random(1))


def test_a_seed_that_the_referee_fails_on_is_replaced_for_every_candidate(tmp_path, monkeypatch):
    first, second = play_under("[ $(($1 % 3)) = 0 ] || echo 1 0\n", tmp_path, monkeypatch)

    assert [result.round for result in first] == sorted([*range(6)] * 2)
    assert [result.seed for result in first] == [result.seed for result in second]
    assert all(result.seed % 3 for result in first)


def test_a_referee_that_always_fails_stops_the_play_with_its_reason(tmp_path, monkeypatch):
    with pytest.raises(RefereeError, match="exited with status 3"):
        play_under("exit 3\n", tmp_path, monkeypatch)
