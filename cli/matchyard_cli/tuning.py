"""Runs `matchyard tune`, and tells its user how it is going and how it ended."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Final

from matchyard.client import Client
from matchyard.errors import InvalidInputError, MatchyardError
from matchyard.formats.bundles import bundle
from matchyard.wire.entrants import EntrantDraft
from matchyard_arena.bots import Bot
from matchyard_bots.search.spaces import Values, start_of
from matchyard_bots.search.tallies import Elo
from matchyard_cli.play_venues import Venue
from matchyard_cli.terminal import progress_bar, remark, say, say_json, say_table
from matchyard_training.tuning.ablation import ablate
from matchyard_training.tuning.configs import as_text
from matchyard_training.tuning.court import Budget, Court
from matchyard_training.tuning.declarations import read_value
from matchyard_training.tuning.pools import default_opponents
from matchyard_training.tuning.progress import Progress, load_progress
from matchyard_training.tuning.subjects import Subject
from matchyard_training.tuning.tuner import Verdict, tune

REPORTS: Final = 20  # At most this many leaders are announced and uploaded along the way.


@dataclass(frozen=True)
class Session:
    venue: Venue
    court: Court
    bot: Bot
    subject: Subject
    budget: Budget
    seed: int | None
    as_json: bool

    def resolve(self, texts: Sequence[str]) -> list[Bot]:
        return [self.venue.resolve(text, None) for text in dict.fromkeys(texts)]


def run_tuning(
    session: Session,
    rules: Mapping[str, Any],
    against: Sequence[str] | None,
    held_out: Sequence[str] | None,
    state: Path | None,
    league: str | None,
    run: str | None,
) -> None:
    pool, judges = _opponents(session, against, held_out)
    subject, start, label = session.subject, start_of(session.subject.space), _label(session.bot)
    task = {
        **rules,
        "bot": [_identity(session.bot), subject.describe(start)],
        "parameters": {name: parameter.model_dump() for name, parameter in subject.space.items()},
        "opponents": [list(map(_identity, bots)) for bots in (pool, judges)],
        "unit of budget": "time" if session.budget.clock else "games",
    }
    state = state or _default_state(session.bot, label)
    progress = load_progress(state, json.loads(json.dumps(task)), start, session.seed)
    if progress.matches:
        remark(f"Resuming from {state}, after {progress.matches:,} matches.")
    remark(f"Tuning {len(start)} parameters against {', '.join(['its start', *(bot.name for bot in pool)])}.")

    with ExitStack() as stack:
        reporter = _Reporter(
            subject, stack.enter_context(Client()) if league else None, league or "", run or label
        )
        reporter.upload(start, 0)
        reporter.declare_opponents([session.bot, *pool])
        bar = stack.enter_context(progress_bar())
        line = bar.add_task("Tuning", total=round(session.budget.amount), completed=int(progress.race.spent))

        def after_heat(progress: Progress) -> None:
            progress.save(state)
            bar.update(line, completed=int(progress.race.spent), description=progress.race.phase.title())
            reporter.note(progress)

        verdict = tune(session.court, subject, pool, judges, session.budget, progress, after_heat)
        (_print_json if session.as_json else _show_verdict)(subject, verdict, progress)
        reporter.upload(verdict.values, progress.matches)  # A run's last checkpoint is its winner.


def run_ablation(session: Session, against: Sequence[str], off: Mapping[str, str]) -> None:
    values = {name: read_value(text) for name, text in off.items()}
    with progress_bar() as bar:
        line = bar.add_task("Ablating", total=round(session.budget.amount))
        worths = ablate(
            session.court,
            session.subject,
            values,
            session.resolve(against),
            session.budget,
            session.seed,
            lambda spent: bar.update(line, completed=int(spent)),
        )
    if session.as_json:
        say_json([asdict(worth) | {"elo": worth.elo._asdict()} for worth in worths])
    else:
        rows = (
            [one.feature, f"{round(one.elo.value):+}", _interval(one.elo), f"{one.matches:,}"]
            for one in worths
        )
        say_table(["Feature", "Elo", "95% interval", "Matches"], rows)


def _opponents(
    session: Session, against: Sequence[str] | None, held_out: Sequence[str] | None
) -> tuple[list[Bot], list[Bot]]:
    """Those to tune on and those to confirm on. A named bot is left out of the other side's defaults."""
    game = session.venue.game.name if session.venue.game else None
    named = [session.resolve(texts or []) for texts in (against, held_out)]
    taken = [{_identity(bot) for bot in bots} for bots in named]
    if taken[0] & taken[1]:
        raise InvalidInputError("A bot that is held out cannot also be tuned against.")
    excluded = taken[0] | taken[1] | {_identity(session.bot)}

    def defaults(*, held_out: bool) -> list[Bot]:
        bots = session.resolve(default_opponents(game, held_out=held_out))
        return [bot for bot in bots if _identity(bot) not in excluded]

    return named[0] or defaults(held_out=False), named[1] or defaults(held_out=True)


def _identity(bot: Bot) -> str:
    """Builds and weights are kept under a hash of their content."""
    return bot.builtin or str(bot.weights or bot.folder or bot.name)


def _label(bot: Bot) -> str:
    name = bot.builtin.split(":")[1] if bot.builtin else Path(bot.name.split()[-1]).resolve().stem
    return "tune-" + re.sub(r"[^\w-]+", "-", name)[:40]


def _default_state(bot: Bot, label: str) -> Path:
    """Never among the bot's own files: that would change the bot, which could then not be resumed."""
    folder = Path(bot.name).resolve() if bot.confined and not bot.builtin else None
    return (folder.parent if folder and Path.cwd().is_relative_to(folder) else Path()) / f"{label}.json"


class _Reporter:
    def __init__(self, subject: Subject, client: Client | None, league: str, run: str) -> None:
        self._subject, self._client, self._league, self._run = subject, client, league, run
        self.announced = start_of(subject.space)
        self._next_share = 0.0

    def note(self, progress: Progress) -> None:
        race = progress.race
        share = race.spent / race.budget
        if not race.between_generations or share < self._next_share or race.leader.values == self.announced:
            return
        self.announced, self._next_share = race.leader.values, share + 1 / REPORTS
        remark(f"{min(share, 1):4.0%}  {len(race.trials)} trials, leader at {race.leader.tally.score:.0%}")
        try:
            self.upload(self.announced, progress.matches)
        except MatchyardError as error:
            remark(f"That leader was not uploaded: {error}")

    def declare_opponents(self, bots: Sequence[Bot]) -> None:
        """Those of them that the league has are no outsiders to this run."""
        if self._client:
            uploads = [bot.name for bot in bots if bot.confined and not bot.builtin]
            known = {bot.builtin for bot in bots} | {bundle(Path(name)).artifact.sha256 for name in uploads}
            entrants = self._client.entrants(self._league)
            if met := [one.id for one in entrants if {one.builtin, one.sha256} & known - {None}]:
                self._client.note_trained_against(self._league, self._run, met)

    def upload(self, values: Values, step: int) -> None:
        if self._client:
            self._client.submit(
                self._league, self._subject.entry(values), EntrantDraft(run=self._run, step=step)
            )


def _print_json(subject: Subject, verdict: Verdict, progress: Progress) -> None:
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


def _show_verdict(subject: Subject, verdict: Verdict, progress: Progress) -> None:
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
