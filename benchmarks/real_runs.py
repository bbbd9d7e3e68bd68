"""Puts real training runs before the guard, and prints its findings beside each checkpoint's scores.

python -m benchmarks.real_runs RUN_FOLDER...

Without folders it judges the checkpoints of `matchyard demo`. Each run gets a league of its own. The
built-ins that a run has trained against are not its outsiders.
"""

import argparse
import tempfile
from pathlib import Path

from matchyard.client import Client
from matchyard.games.registry import find_game
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.leagues import LeagueDraft
from matchyard_training.ppo.folder import RunFolder
from matchyard_training.ppo.pool import sparring_builtins

from benchmarks.seabed_checkpoints import TRAINED
from tests.yard import Yard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="*", default=[TRAINED.parent.parent])
    parser.add_argument("--folder", type=Path, help="keep the leagues here, and use them again")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--minutes", type=float, default=2, help="of attacks on each run")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Yard(arguments.folder or Path(scratch), workers=arguments.workers) as yard,
    ):
        for path in arguments.runs:
            if path.name not in [league.name for league in yard.client.leagues()]:
                enter(yard.client, path.name, RunFolder(path))
            judge(yard.client, path.name, arguments.minutes)


def enter(client: Client, name: str, run: RunFolder) -> None:
    client.create_league(LeagueDraft(name=name, game="seabed"))
    if not run.state.exists() or run.load_state()["settings"]["league_share"]:
        partners = [
            client.entrant(name, builtin).id for builtin in sparring_builtins(find_game("seabed").setup())
        ]
        client.note_trained_against(name, name, partners)
    for step in run.steps():
        client.submit(name, run.checkpoint(step), EntrantDraft(run=name, step=step))


def judge(client: Client, name: str, minutes: float) -> None:
    report, curves = client.wait_for_verdicts(name, name, 60 * minutes), client.curves(name, name)
    rows = {
        "million steps": [step / 1e6 for step in curves.steps],
        "Elo on its own past": curves.own_elo,
        **{one.name: [score and 100 * score for score in one.scores] for one in curves.outsiders},
    }
    print(f"{name}: {report.runs[0].verdict.title}. {report.runs[0].verdict.reason}")
    for label, values in rows.items():
        print(f"  {label:<20}", *("    -" if value is None else f"{value:5.0f}" for value in values))
    for finding in report.findings:
        print(f"  {finding.kind}: {finding.message}")
    print(f"  pick: {client.pick(name, name).reasons[0]}", flush=True)


if __name__ == "__main__":
    main()
