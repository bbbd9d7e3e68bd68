"""Prints how a search or an ablation ended."""

from collections.abc import Sequence
from dataclasses import asdict

from matchyard_bots.search.spaces import start_of
from matchyard_bots.search.tallies import Elo
from matchyard_cli.terminal import say, say_json, say_table
from matchyard_training.tuning.ablation import Worth
from matchyard_training.tuning.configs import as_text
from matchyard_training.tuning.progress import Progress
from matchyard_training.tuning.subjects import Subject
from matchyard_training.tuning.tuner import Verdict


def show_worths(worths: Sequence[Worth], *, as_json: bool) -> None:
    if as_json:
        say_json([asdict(worth) | {"elo": worth.elo._asdict()} for worth in worths])
    else:
        rows = (
            [one.feature, f"{round(one.elo.value):+}", _interval(one.elo), f"{one.matches:,}"]
            for one in worths
        )
        say_table(["Feature", "Elo", "95% interval", "Matches"], rows)


def print_verdict_json(subject: Subject, verdict: Verdict, progress: Progress) -> None:
    scores = {
        name: {"tuned": new.score, "start": old.score} for name, (new, old) in verdict.by_opponent.items()
    }
    say_json(
        {
            "bot": subject.describe(verdict.values),
            "parameters": verdict.values,
            "confirmed": verdict.confirmed,
            "elo_over_start": verdict.over_start._asdict(),
            "elo_on_held_out": verdict.on_held_out and verdict.on_held_out._asdict(),
            "scores": scores,
            "trials": len(progress.race.trials),
            "matches": progress.matches,
        }
    )


def show_verdict(subject: Subject, verdict: Verdict, progress: Progress) -> None:
    start, gain = start_of(subject.space), verdict.on_held_out
    say(f"{len(progress.race.trials):,} trials, {progress.matches:,} matches.")
    if verdict.values == start:
        say("Nothing beat the values that it started with.")
        return
    changed = [name for name in start if verdict.values[name] != start[name]]
    say_table(
        ["Parameter", "Start", "Tuned"], ([n, as_text(start[n]), as_text(verdict.values[n])] for n in changed)
    )
    say("")
    rows = (
        [name, f"{old.score:.1%}", f"{new.score:.1%}", f"{new.matches:,}"]
        for name, (new, old) in verdict.by_opponent.items()
    )
    say_table(["On fresh seeds against", "Start", "Tuned", "Matches"], rows)
    say(f"\nAgainst its start: {round(verdict.over_start.value):+} Elo ({_interval(verdict.over_start)}).")
    if gain:
        say(
            f"Gain against opponents that it was not tuned on: {round(gain.value):+} Elo ({_interval(gain)})."
        )
    else:
        say("No opponent was held out, so the gain may not carry over to others. Name one with --held-out.")
    judgement = "Confirmed" if verdict.confirmed else "Not confirmed as better"
    say(f"{judgement}: {subject.describe(verdict.values)}")


def _interval(elo: Elo) -> str:
    return f"{round(elo.low):+} to {round(elo.high):+}"
