"""A search or an ablation, from its opponents to its result."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

from matchyard.client import Client
from matchyard.errors import InvalidInputError
from matchyard_arena.bots import Bot
from matchyard_arena.rulebooks import Rulebook
from matchyard_bots.search.spaces import start_of
from matchyard_cli.terminal import progress_bar, remark
from matchyard_cli.tuning.leaders import LeaderReporter
from matchyard_cli.tuning.results import print_verdict_json, show_verdict, show_worths
from matchyard_training.tuning.ablation import ablate
from matchyard_training.tuning.declarations import read_value
from matchyard_training.tuning.heats import Budget, HeatRunner
from matchyard_training.tuning.pools import default_opponents
from matchyard_training.tuning.progress import Progress, load_progress
from matchyard_training.tuning.subjects import Subject
from matchyard_training.tuning.tuner import tune

OVER_BUDGET: Final = 1.25


@dataclass(frozen=True)
class Session:
    rulebook: Rulebook
    runner: HeatRunner
    bot: Bot
    subject: Subject
    budget: Budget
    seed: int | None
    as_json: bool

    def resolve(self, texts: Sequence[str]) -> list[Bot]:
        return [self.rulebook.resolve(text) for text in dict.fromkeys(texts)]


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
    opponents = ", ".join(["its start", *(bot.name for bot in pool)])
    remark(f"Tuning {len(start)} parameter{'s' * (len(start) != 1)} against {opponents}.")

    with ExitStack() as stack:
        reporter = LeaderReporter(
            subject, stack.enter_context(Client()) if league else None, league or "", run or label
        )
        reporter.check_league()
        reporter.upload(start, 0)
        reporter.declare_opponents([session.bot, *pool])
        bar = stack.enter_context(progress_bar())
        line = bar.add_task("Tuning", total=round(session.budget.amount), completed=int(progress.race.spent))

        def after_heat(progress: Progress) -> None:
            progress.save(state)
            bar.update(line, completed=int(progress.race.spent), description=progress.race.phase.title())
            reporter.note(progress)

        verdict = tune(session.runner, subject, pool, judges, session.budget, progress, after_heat)
        if progress.race.spent > OVER_BUDGET * session.budget.amount:
            remark(f"That took {progress.matches:,} matches, over the budget: fewer could confirm nothing.")
        (print_verdict_json if session.as_json else show_verdict)(subject, verdict, progress)
        reporter.upload(verdict.values, progress.matches)  # A run's last checkpoint is its winner.


def run_ablation(session: Session, against: Sequence[str], off: Mapping[str, str]) -> None:
    values = {name: read_value(text) for name, text in off.items()}
    with progress_bar() as bar:
        line = bar.add_task("Ablating", total=round(session.budget.amount))
        worths = ablate(
            session.runner,
            session.subject,
            values,
            session.resolve(against),
            session.budget,
            session.seed,
            lambda spent: bar.update(line, completed=int(spent)),
        )
    show_worths(worths, as_json=session.as_json)


def _opponents(
    session: Session, against: Sequence[str] | None, held_out: Sequence[str] | None
) -> tuple[list[Bot], list[Bot]]:
    """Those to tune on and those to confirm on. A named bot is left out of the other side's defaults."""
    named = [session.resolve(texts or []) for texts in (against, held_out)]
    taken = [{_identity(bot) for bot in bots} for bots in named]
    if taken[0] & taken[1]:
        raise InvalidInputError("A bot that is held out cannot also be tuned against.")
    excluded = taken[0] | taken[1] | {_identity(session.bot)}

    def defaults(*, held_out: bool) -> list[Bot]:
        bots = session.resolve(default_opponents(session.rulebook.setup, held_out=held_out))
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
