import shutil

from matchyard.folders import cache_folder
from matchyard.jit import kernel
from matchyard.wire.entrants import EntrantDraft

from tests.support import wait_until
from tests.workers.conftest import NEVER_JUMPS, QUICK_START, SLOW_BOT, bots_of, small_league
from tests.yard import Yard


def test_a_cache_that_is_deleted_during_a_match_is_made_again_and_no_bot_is_blamed(tmp_path):
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "kernels").symlink_to(cache_folder() / "kernels")  # Compiling them again would take long.
    with Yard(tmp_path, env=QUICK_START | {"MATCHYARD_CACHE": str(cache)}) as yard:
        client, league = yard.client, small_league(yard.client, placing_games=2)
        client.submit(league, "builtin:hover")
        slow = client.submit(league, SLOW_BOT)
        wait_until(lambda: bots_of(yard))

        shutil.rmtree(cache / "bots")
        late = client.submit(league, NEVER_JUMPS, EntrantDraft(name="late"))

        assert [client.wait_until_placed(league, one.id).entrant.faults for one in (slow, late)] == [0, 0]
        assert client.status().parked_jobs == 0


def test_a_kernel_compiles_after_its_cache_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("MATCHYARD_CACHE", str(tmp_path / "cache"))

    @kernel
    def double(number):
        return 2 * number

    shutil.rmtree(tmp_path / "cache")

    assert double(4) == 8
