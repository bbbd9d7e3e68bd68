"""The example leagues of `matchyard demo`. Staging them again changes nothing."""

from contextlib import suppress
from typing import Final

from matchyard.client import Client
from matchyard.errors import ConflictError
from matchyard.wire.leagues import LeagueDraft, LeagueSettings
from matchyard_cli.supervisor.yard import Yard
from matchyard_cli.terminal import remark

POLL_S: Final = 0.5
EXAMPLES: Final = (
    LeagueDraft(name="seabed", game="seabed"),
    LeagueDraft(name="flappy", game="flappy", settings=LeagueSettings(placed_elo=40, placing_cpu_s=10)),
    LeagueDraft(name="halite", game="halite", settings=LeagueSettings(placed_elo=80, placing_cpu_s=20)),
)


def stage_examples(yard: Yard) -> None:
    """Each league waits for the one before it to play, so that compiling its rules delays no other."""
    with Client(yard.settings.url, yard.admin_token, patience_s=60) as client:
        for draft in EXAMPLES:
            with suppress(ConflictError):
                client.create_league(draft)
            while not client.league(draft.name).matches:
                yard.supervisor.wait(POLL_S)
            remark(f"The league {draft.name} is playing: {yard.settings.url}/leagues/{draft.name}")
