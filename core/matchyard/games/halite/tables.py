"""Sets that keep their keys in the order of GCC's `std::unordered_map`.

The official engine lists ships and changed cells as they lie in its hash tables, and bots that
take their ships in the order read play differently under any other. A table is one doubly linked
list in which the keys of a bucket are adjacent. Keys are ship ids, or cells from `cell_key`.
"""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import LARGEST_SIDE
from matchyard.jit import kernel

BUCKET_COUNTS: Final = np.array([13, 29, 59, 127, 257, 541, 1109, 2357])  # Enough for MOST_SHIPS keys
GOLDEN_RATIO_32: Final = 2654435769
CELLS: Final = LARGEST_SIDE**2
END: Final = CELLS  # Past every key. It closes the list into a ring.

TABLE: Final = np.dtype(
    [
        ("count", np.int64),
        ("growths", np.int64),
        ("of_cells", np.bool_),
        ("holds", np.uint8, (END + 1,)),
        ("next", np.int16, (END + 1,)),
        ("previous", np.int16, (END + 1,)),
        ("bucket", np.int16, (END + 1,)),
        ("first", np.int16, (int(BUCKET_COUNTS[-1]),)),  # By bucket: its first key, or END
    ],
    align=True,
)


def new_table(*, of_cells: bool) -> np.void:
    table: np.void = np.zeros(1, TABLE)[0]
    table["of_cells"] = of_cells
    table["next"][END] = table["previous"][END] = table["first"][:] = END
    table["bucket"][END] = -1
    return table


@kernel
def cell_key(x: int, y: int) -> int:
    return y * LARGEST_SIDE + x


@kernel
def key_cell(key: int) -> tuple[int, int]:
    return key % LARGEST_SIDE, key // LARGEST_SIDE


@kernel
def front(table: np.void) -> int:
    """The first key, or END. With `after`, it walks a table in order."""
    return after(table, END)


@kernel
def after(table: np.void, key: int) -> int:
    return int(np.int64(table["next"][key]))


@kernel
def insert(table: np.void, key: int) -> None:
    if table["holds"][key]:
        return
    if table["count"] == BUCKET_COUNTS[table["growths"]]:
        _grow(table)
    _place(table, key)


@kernel
def remove(table: np.void, key: int) -> None:
    """Take out a key that is there. `after` still works on it, so a walk may remove as it goes."""
    earlier, later, bucket = table["previous"][key], table["next"][key], table["bucket"][key]
    table["next"][earlier], table["previous"][later] = later, earlier
    if table["first"][bucket] == key:
        table["first"][bucket] = later if table["bucket"][later] == bucket else END
    table["holds"][key] = False
    table["count"] -= 1


@kernel
def clear(table: np.void) -> None:
    """Remove every key, and keep the number of buckets."""
    while table["count"]:
        remove(table, front(table))


@kernel
def _place(table: np.void, key: int) -> None:
    hashed = key
    if table["of_cells"]:
        x, y = key_cell(key)
        hashed = x ^ (y + GOLDEN_RATIO_32 + (x << 6) + (x >> 2))
    bucket = np.uint32(hashed) % np.uint32(BUCKET_COUNTS[table["growths"]])
    later = table["next"][END] if table["first"][bucket] == END else table["first"][bucket]
    earlier = table["previous"][later]
    table["next"][earlier] = table["previous"][later] = table["first"][bucket] = key
    table["previous"][key], table["next"][key], table["bucket"][key] = earlier, later, bucket
    table["holds"][key] = True
    table["count"] += 1


@kernel
def _grow(table: np.void) -> None:
    key = front(table)
    clear(table)
    table["growths"] += 1
    while key != END:
        later = after(table, key)  # Placing a key rewrites the links of placed keys only
        _place(table, key)
        key = later
