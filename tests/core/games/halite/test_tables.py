import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from matchyard.games.halite.layout import MOST_SHIPS
from matchyard.games.halite.tables import END, after, cell_key, clear, front, insert, new_table, remove

BUCKET_COUNTS = [13, 29, 59, 127, 257, 541, 1109, 2357]


def keys_of(table):
    keys = [front(table)]
    while keys[-1] != END:
        keys.append(after(table, keys[-1]))
    return keys[:-1]


def table_of(keys, of_cells=False):
    table = new_table(of_cells=of_cells)
    for key in keys:
        insert(table, key)
    return table


class PlainTable:
    """The same order, kept in a list."""

    def __init__(self):
        self.keys, self.buckets = [], 13

    def insert(self, key):
        if len(self.keys) == self.buckets:
            old, self.keys = self.keys, []
            self.buckets = BUCKET_COUNTS[BUCKET_COUNTS.index(self.buckets) + 1]
            for moved in old:
                self.insert(moved)
        mates = (i for i, other in enumerate(self.keys) if (other - key) % self.buckets == 0)
        self.keys.insert(next(mates, 0), key)


def test_keys_lie_as_they_do_in_gccs_library():
    cells = [cell_key(*cell) for cell in [(8, 16), (23, 16), (9, 16), (8, 3)]]

    assert keys_of(table_of([0, 1, 2, 13, 14])) == [2, 14, 1, 13, 0]
    assert keys_of(table_of(range(14))) == [13, *range(13)]
    assert keys_of(table_of(cells, of_cells=True)) == [cells[2], cells[1], cells[3], cells[0]]


def test_clearing_keeps_the_buckets():
    table = table_of(range(14))

    clear(table)
    for key in (0, 1, 13):
        insert(table, key)

    assert keys_of(table) == [13, 1, 0]


def test_a_table_holds_as_many_ships_as_a_match_can_make():
    keys, plain = np.random.default_rng(0).permutation(MOST_SHIPS).tolist(), PlainTable()
    for key in keys:
        plain.insert(key)

    assert keys_of(table_of(keys)) == plain.keys


@given(st.lists(st.integers(0, 90), min_size=40, max_size=200))
def test_any_history_gives_the_order_of_a_plain_list(toggled):
    table, plain = new_table(of_cells=False), PlainTable()
    for key in toggled:
        if key in plain.keys:
            remove(table, key)
            plain.keys.remove(key)
        else:
            insert(table, key)
            plain.insert(key)

    assert keys_of(table) == plain.keys
