import time

from matchyard_server.ratings.fitting import current_snapshot
from matchyard_server.web.digests import CHEAP_S, digest

from tests.server.conftest import sqlite_only
from tests.support import wait_until

pytestmark = sqlite_only

LEAGUE_ID = 1


def count_entrants(_server, snapshot, cpu_s):
    done = time.thread_time() + cpu_s
    while time.thread_time() < done:
        pass
    return len(snapshot.entrants)


def test_a_cheap_digest_is_always_current_and_a_dear_one_catches_up_in_the_background(site):
    league = site.league()

    def look(cpu_s):
        return digest(site.server, LEAGUE_ID, count_entrants, cpu_s)

    assert (look(0), look(2 * CHEAP_S)) == (0, 0)
    site.enter(league, "newcomer")
    current_snapshot(site.server, LEAGUE_ID)

    assert (look(0), look(2 * CHEAP_S)) == (1, 0)
    assert wait_until(lambda: look(2 * CHEAP_S)) == 1
