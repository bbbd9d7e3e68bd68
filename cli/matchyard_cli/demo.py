"""The example leagues of `matchyard demo`. Staging them again changes nothing."""

from contextlib import suppress
from importlib.resources import files
from typing import Final

from matchyard.client import Client
from matchyard.client.entrants import Upload
from matchyard.errors import ConflictError, MatchyardError
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.leagues import LeagueDraft, LeagueSettings
from matchyard_cli.starters import starter_source
from matchyard_cli.supervisor.yard import Yard
from matchyard_cli.terminal import remark

POLL_S: Final = 0.5
LEAGUE_OF_RUN: Final = "seabed"
RUN: Final = "example"
EXAMPLES: Final = (
    LeagueDraft(name=LEAGUE_OF_RUN, game="seabed"),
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
        client.submit("flappy", Upload("starter.py", starter_source("flappy", ".py")))
        _enter_run(client)
        remark(f"A real training run that went wrong is being placed in {LEAGUE_OF_RUN}, as {RUN}@STEP.")
        with suppress(MatchyardError):  # Its user may pause the league, or retire the run.
            _report_on_run(client)


def _enter_run(client: Client) -> None:
    checkpoints = {
        int(file.name.removeprefix("step_").removesuffix(".onnx")): file
        for file in (files("matchyard_bots.seabed") / "checkpoints").iterdir()
        if file.name.endswith(".onnx")
    }
    for step, file in sorted(checkpoints.items()):
        client.submit(LEAGUE_OF_RUN, Upload(file.name, file.read_bytes()), EntrantDraft(run=RUN, step=step))


def _report_on_run(client: Client) -> None:
    verdict = client.wait_until_settled(LEAGUE_OF_RUN, RUN).runs[0].verdict
    remark(f"The guard says: {verdict.title}. {verdict.reason}")
    remark(f"The checkpoint to submit is {client.pick(LEAGUE_OF_RUN, RUN).name}.")
    remark(f"For every finding: matchyard guard --league {LEAGUE_OF_RUN} --run {RUN}")
