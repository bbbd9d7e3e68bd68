import pytest

from matchyard.errors import ConflictError
from matchyard.formats.histories.overlap import fingerprint, known_matches
from matchyard.formats.histories.renames import refuse_renamed

from tests.core.formats.histories.test_overlap import duel, history

pytestmark = pytest.mark.parametrize("seeds", [None, range(1000)])


def renamed(matches, **names):
    return [one._replace(players=tuple(names.get(name, name) for name in one.players)) for one in matches]


def check(matches, *earlier):
    new, imports = fingerprint(matches), list(map(fingerprint, earlier))
    names = {name for file in earlier for match in file for name in match.players}
    gone = names - {name for match in matches for name in match.players}
    refuse_renamed(new, known_matches(new, imports), imports, lambda row: matches[row].players, names, gone)


@pytest.mark.parametrize("size", [30, 100, 300])
@pytest.mark.parametrize("names", [{"b": "mid"}, {"a": "top", "b": "mid"}, {"a": "b", "b": "mid"}])
def test_a_file_with_new_names_is_refused_whether_cut_or_grown(seeds, size, names):
    matches = history(300, 1, seeds)

    with pytest.raises(ConflictError, match="'b' is now called 'mid'"):
        check(renamed(matches[:size], **names), matches[:100])


def test_so_is_one_in_which_every_name_changed(seeds):
    matches = history(100, 1, seeds)

    with pytest.raises(ConflictError, match="had other names"):
        check(renamed(matches, a="A", b="B", c="C", d="D"), matches)


@pytest.mark.parametrize("removed", [None, "d"])
def test_so_is_one_whose_renamed_bot_came_late_even_if_another_was_removed(seeds, removed):
    matches = history(700, 1, seeds)
    old = matches[:500] + renamed(matches[500:], b="late")

    with pytest.raises(ConflictError, match="'late' is now called 'mid'"):
        check([one for one in renamed(old, late="mid") if removed not in one.players], old[:600])


def test_other_games_of_another_bot_pass(seeds):
    for seed in range(1, 50):
        check(renamed(history(40, seed, seeds), b="next"), history(40, 0, seeds))


def test_two_bots_that_each_win_every_game_pass(seeds):
    sweep = [match._replace(seed=seeds and seeds[row]) for row, match in enumerate(duel("w" * 100))]

    check(renamed(sweep, a="next"), sweep)


def test_a_lookalike_that_was_imported_as_separate_may_grow(seeds):
    matches = history(200, 1, seeds)
    twin = renamed(matches, b="twin")

    check(twin, matches[:100], twin[:100])
