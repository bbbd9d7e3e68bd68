"""Real Seabed matches: a run rises steadily, then a rival arrives that beats only its late checkpoints."""

import tempfile
import time
from pathlib import Path
from typing import Final

from matchyard.client import Client
from matchyard.client.entrants import Upload
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.guard import FindingView, GuardReport
from matchyard.wire.leagues import LeagueDraft, LeagueSettings

from benchmarks.report import report
from tests.support import wait_until
from tests.yard import Yard

LEAGUE: Final = "late-rival"
WEAK_FROM: Final = 0.7  # Of the way through the run


def main() -> None:
    checkpoints = 12
    print(f"A rival is uploaded to a settled league with {checkpoints} checkpoints, on two workers")
    with tempfile.TemporaryDirectory() as folder, Yard(Path(folder), workers=2) as yard:
        report(
            "Findings before it",
            len(grow_run(yard.client, checkpoints, LeagueSettings()).findings),
            at_most=0,
        )
        started = time.perf_counter()
        finding = bring_rival(yard.client)
        report("From its upload to the warning", time.perf_counter() - started, "s", at_most=60)
        yard.client.wait_until_settled(LEAGUE)
        picked = yard.client.pick(LEAGUE, "ppo")
        report(
            "The pick by worst case", picked.by_worst_case.step, "step", at_most=int(WEAK_FROM * checkpoints)
        )
        print(f"  {finding.message}")


def grow_run(client: Client, checkpoints: int, settings: LeagueSettings) -> GuardReport:
    """Each checkpoint wastes fewer turns than the last. The late ones also wait on their rival."""
    client.create_league(LeagueDraft(name=LEAGUE, game="seabed", sparring=False, settings=settings))
    client.add_runtime("sweeper", Path(__file__).with_name("sweeper.c"))
    for name, dawdle in (("brisk", 0.1), ("idle", 0.3)):
        enter(client, EntrantDraft(name=name), dawdle)
    for step in range(1, checkpoints + 1):
        draft = EntrantDraft(run="ppo", step=step)
        enter(client, draft, 0.45 * (1 - step / checkpoints), watchful=step > WEAK_FROM * checkpoints)
    return client.wait_until_settled(LEAGUE)


def bring_rival(client: Client) -> FindingView:
    enter(client, EntrantDraft(name="rival"), 0.4, slow_start=True)
    return wait_until(
        lambda: next((one for one in client.guard(LEAGUE).findings if one.kind == "exploited"), None),
        600,
        0.25,
    )


def enter(
    client: Client, draft: EntrantDraft, dawdle: float, slow_start: bool = False, watchful: bool = False
) -> None:
    weights = Upload("weights.txt", f"{dawdle} {slow_start:d} {watchful:d}".encode())
    client.submit(LEAGUE, weights, draft.model_copy(update={"runtime": "sweeper"}))


if __name__ == "__main__":
    main()
