import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from matchyard.errors import MachineError
from matchyard_arena.cache import IN_USE_S, BotCache

MEGABYTE = bytes(1_000_000)


def fill(folder):
    (folder / "file").write_bytes(MEGABYTE)


def test_the_entries_used_longest_ago_are_evicted_but_never_one_in_use(tmp_path):
    cache = BotCache(tmp_path, max_bytes=3_500_000)
    kept, oldest, older = (cache.entry(key, fill) for key in "abc")
    for age, entry in enumerate((older, oldest, kept), start=2):
        os.utime(entry, (0, time.time() - age * IN_USE_S))
    cache.keep(kept / "file")

    fourth = cache.entry("d", fill)
    assert set(cache.entries.iterdir()) == {kept, older, fourth}

    newest = [cache.entry(key, fill) for key in "ef"]
    assert set(cache.entries.iterdir()) == {kept, fourth, *newest}


def test_workers_that_want_the_same_entry_make_it_once(tmp_path):
    made = []

    def slowly(folder):
        made.append(folder)
        time.sleep(0.2)
        fill(folder)

    with ThreadPoolExecutor(4) as workers:
        sizes = workers.map(
            lambda _: (BotCache(tmp_path).entry("a", slowly) / "file").stat().st_size, range(4)
        )

    assert (list(sizes), len(made)) == ([len(MEGABYTE)] * 4, 1)


def test_a_full_disk_is_the_machines_problem_and_leaves_no_half_entry(tmp_path):
    def fail(folder):
        fill(folder)
        raise OSError("No space left on device")

    cache = BotCache(tmp_path)
    with pytest.raises(MachineError, match="No space left"):
        cache.entry("a", fail)

    assert not list(cache.entries.iterdir())
