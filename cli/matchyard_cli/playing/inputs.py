"""Saves all that each bot read in a match, to feed it again under a debugger."""

from pathlib import Path

from matchyard.games.interface import Setup
from matchyard.replays import ExternalReplay, decode_replay, simulate
from matchyard.results import MatchResult
from matchyard_cli.terminal import remark


def save_inputs(folder: Path, result: MatchResult, setup: Setup | None) -> None:
    replay = decode_replay(result.replay or "")
    if isinstance(replay, ExternalReplay):
        inputs = replay.inputs
    else:
        inputs = ["".join(one.input for one in seat if one) for seat in simulate(replay, setup).exchanges]
    folder.mkdir(parents=True, exist_ok=True)
    for seat, text in enumerate(inputs, 1):
        (folder / f"seat-{seat}.txt").write_text(text, newline="")
    remark(f"Wrote each seat's input to {folder / 'seat-1.txt'} and on")
