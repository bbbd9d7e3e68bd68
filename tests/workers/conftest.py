from contextlib import suppress

import psutil
import pytest

from matchyard.client.entrants import Upload
from matchyard.wire.leagues import LeagueDraft, LeagueSettings

from tests.redis_server import Redis

# These tests play Flappy, so workers need not load Seabed.
QUICK_START = {"MATCHYARD_WARM_GAMES": "[]"}
NEVER_JUMPS = Upload("run.sh", b"#!/bin/sh\nwhile :; do echo 0; done\n")
# It takes over half a second to fall to the ground.
SLOW_BOT = Upload("slow.sh", b"#!/bin/sh\nsleep 0.6\nwhile :; do echo 0; done\n")


@pytest.fixture(scope="module", params=["embedded", "redis"])
def broker_flags(request):
    """All that differs between the two brokers."""
    if request.param == "embedded":
        yield []
        return
    with Redis() as redis:
        yield ["--broker", redis.url]


def small_league(client, name="spring", **settings):
    settings = LeagueSettings(**{"placing_games": 20, "exploit_cpu_s": 0} | settings)
    return client.create_league(
        LeagueDraft(name=name, game="flappy", seats=2, sparring=False, settings=settings)
    ).name


def bots_of(yard):
    """The running processes of `SLOW_BOT`."""
    found = []
    for process in yard.family():
        with suppress(psutil.Error):
            if process.name() == "sleep":
                found.append(process)
    return found
