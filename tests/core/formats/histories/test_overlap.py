import random
from itertools import combinations, cycle, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.errors import ConflictError
from matchyard.formats.histories.overlap import fingerprint, known_matches
from matchyard.formats.histories.records import PastMatch


def history(size, seed, seeds=None):
    rng = random.Random(seed)
    return [
        PastMatch(tuple(rng.sample("abcd", 2)), rng.choice([(1, 2), (2, 1)]), seeds and seeds[index])
        for index in range(size)
    ]


def duel(results):
    return [PastMatch(("a", "b"), (1, 2) if result == "w" else (2, 1)) for result in results]


def count_new(matches, *earlier, revised=False):
    known = known_matches(fingerprint(matches), [fingerprint(each) for each in earlier], revised=revised)
    return int((~known).sum())


@given(st.integers(1, 300), st.integers(1, 300), st.booleans())
def test_a_file_that_grew_adds_only_its_new_lines(before, after, seeded):
    matches = history(300, 1, range(300) if seeded else None)

    assert count_new(matches[:after], matches[:before]) == max(0, after - before)


def test_identical_lines_are_separate_games():
    line = [PastMatch(("a", "b"), (1, 2), seed=7)]

    assert count_new(line * 5) == 5
    assert count_new(line * 8, line * 5) == 3


@pytest.mark.parametrize("seeds", [None, range(500)])
def test_another_file_of_the_same_bots_counts_whole(seeds):
    assert count_new(history(500, 2, seeds), history(500, 1, seeds)) == 500


@pytest.mark.parametrize("seeds", [None, range(500)])
def test_a_reordered_file_adds_nothing(seeds):
    matches = history(500, 1, seeds)

    assert count_new(sorted(matches), matches) == 0


@pytest.mark.parametrize("seeds", [None, range(500)])
def test_a_file_that_lost_a_bot_and_then_grew_adds_only_its_new_lines(seeds):
    matches = history(500, 1, seeds)
    old, new = (
        [match for match in part if "d" not in match.players] for part in (matches[:400], matches[400:])
    )

    assert count_new(old + new, matches[:400]) == len(new)


@pytest.mark.parametrize("seeds", [None, range(500)])
def test_files_may_overlap_or_be_joined(seeds):
    matches = history(500, 1, seeds)

    assert count_new(matches[100:], matches[:200], matches[300:400]) == 200


@given(st.integers(0, 149), st.integers(0, 50))
def test_a_file_with_a_line_added_changed_or_removed_adds_only_what_is_new(line, grown):
    matches, other = history(150 + grown, 1), [PastMatch(("a", "e"), (1, 2))]
    above, below = matches[:line], matches[line + 1 :]

    assert count_new(above + other + matches[line:], matches[:150]) == grown + 1
    assert count_new(above + other + below[: 149 - line], matches[:150]) == 1
    assert count_new(above + below[: 149 - line], matches[:150]) == 0


@pytest.mark.parametrize("win_rate", [0.5, 0.9, 0.95])
@pytest.mark.parametrize(("bots", "size"), [(2, 100), (2, 5000), (5, 400), (15, 210)])
def test_round_robins_in_one_order_are_separate_however_lopsided(bots, size, win_rate):
    def round_robin(seed, size):
        rng, pairs = random.Random(seed), cycle(combinations(map(str, range(bots)), 2))
        return [
            PastMatch(pair, (1, 2) if rng.random() < win_rate else (2, 1)) for pair in islice(pairs, size)
        ]

    counts = [count_new(round_robin(seed, size + 1), round_robin(seed + 1, size)) for seed in range(10)]

    assert counts == [size + 1] * 10


def test_equal_totals_in_another_order_are_a_doubt_where_chance_explains_them():
    monday, tuesday = duel("wwlwl" * 20), duel("lwwwl" * 10 + "wlwlw" * 10)

    with pytest.raises(ConflictError, match=r"100 of the file's 100 matches .* --revised .* --separate"):
        count_new(tuesday, monday)
    assert count_new(tuesday, monday, revised=True) == 0
    assert count_new(tuesday, monday, tuesday) == 0


@pytest.mark.parametrize("results", ["wwlwl", "w" * 30, "wwwl" * 4, "w" * 150 + "l" + "w" * 150])
def test_an_early_edit_to_a_file_that_tells_little_is_a_doubt(results):
    corrected = duel("wl" + results[2:] + "www")

    with pytest.raises(ConflictError, match="--revised"):
        count_new(corrected, duel(results))
    assert count_new(corrected, duel(results), revised=True) == 1 + 3


@pytest.mark.parametrize("seed", range(10))
def test_a_short_file_is_known_after_an_edit_a_join_or_the_loss_of_its_top(seed):
    rng = random.Random(seed)
    old, new = (duel(rng.choices("wl", k=size)) for size in (90, 40))

    assert count_new(old[:2] + old[3:45], old[:45]) == 0
    assert count_new(new + old[:45], old[:45]) == 40
    assert count_new(old[30:] + new, old) == 40
