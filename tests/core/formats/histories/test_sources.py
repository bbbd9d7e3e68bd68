import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from matchyard.errors import InvalidInputError
from matchyard.formats.histories.reading import read_history
from matchyard.formats.histories.sources import open_history

from tests.support import outside_data


def read(path):
    with open_history(path) as file:
        return list(read_history(file))


@pytest.fixture
def arena(tmp_path):
    path = shutil.copyfile(outside_data("samples/cgarena/cgarena.db"), tmp_path / "cgarena.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        yield db


@pytest.mark.parametrize("league", ["toy-0.1.1", "toy-0.2.0", "toy-0.4.1", "toy-0.4.1-3p", "real-2p"])
def test_each_bot_has_as_many_games_as_psyleague_counted(league):
    folder = outside_data(f"samples/psyleague/{league}")
    bots = [line.split(" : ") for line in (folder / "psyleague.db").read_text().splitlines()]

    games = Counter(player for match in read(folder) for player in match.players)

    assert games == {bot[0]: int(bot[4]) for bot in bots if int(bot[4])}
    assert read(folder / "psyleague.db") == read(folder / "psyleague.games")


def test_psyleagues_settings_may_move_its_games(tmp_path):
    (tmp_path / "psyleague.cfg").write_text('file_games = "moved.txt"\n')
    (tmp_path / "moved.txt").write_text("a b 0 1\n")

    assert [match.players for match in read(tmp_path)] == [("a", "b")]


def test_a_folder_without_results_says_what_it_lacks(tmp_path):
    with pytest.raises(InvalidInputError, match=r"no psyleague\.games or cgarena\.db"):
        read(tmp_path)


def test_cg_arena_gives_its_results_faults_seeds_and_attributes(arena, tmp_path):
    matches = read(tmp_path)

    ranks = [dict(zip(match.players, match.ranks, strict=True)) for match in matches]
    results = Counter(each["paper"] - each["rock"] for each in ranks if each.keys() == {"paper", "rock"})
    assert len(matches) == 300
    assert results == {-1: 38, 0: 2, 1: 10}
    assert sum(bool(fault) for match in matches for fault in match.faults or ()) == 16
    assert matches[0].seed == 8261657684473197624
    assert list(matches[0].facts) == ["map_kind"]


def test_a_running_arena_is_read_with_its_write_ahead_log(arena, tmp_path):
    arena.execute("PRAGMA journal_mode=WAL")
    arena.execute("DELETE FROM participations WHERE match_id = 1 AND bot_id = 1")
    arena.execute("DROP TABLE match_attributes")

    matches = read(tmp_path / "cgarena.db")

    assert len(matches) == 299
    assert not any(match.facts for match in matches)


def test_another_database_is_refused(arena, tmp_path):
    arena.execute("DROP TABLE participations")

    with pytest.raises(InvalidInputError, match="CG Arena database: no such table"):
        read(tmp_path)
