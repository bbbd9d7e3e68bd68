"""`guard`, `pick` and `head-to-head`."""

from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Annotated, Final

import typer

from matchyard_cli.options import (
    Json,
    League,
)
from matchyard_cli.terminal import progress_bar, remark, say, say_json, say_table

if TYPE_CHECKING:
    from matchyard.client import Client
    from matchyard.wire.guard import (
        AttackedCheckpoint,
        Candidate,
        FindingView,
        GuardReport,
        PickView,
        PlayoffView,
    )

LOG_EVERY_S: Final = 15.0  # Where there is no terminal for a progress bar
USABLE_GAMES: Final = 30  # Of one checkpoint, before `pick` answers

app = typer.Typer()


@app.command(rich_help_panel="Judge")
def guard(
    league: League,
    run: Annotated[str | None, typer.Option(help="Show only this run.")] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="First attack at full speed, and wait for the ladder's games.")
    ] = False,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, max=1440, help="Wait, and attack for up to this long, not 2.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Give each run a verdict: sound, watch it, or go back to a step. Then show the findings behind it."""
    from matchyard.client import Client

    with Client() as client:
        report = _wait(client, league, run, minutes) if wait or minutes else client.guard(league, run)
    if as_json:
        say_json(report)
    else:
        _show_report(report, client.url)


@app.command(rich_help_panel="Judge")
def pick(
    league: League,
    run: Annotated[str | None, typer.Option(help="By default, pick across all of your runs.")] = None,
    budget: Annotated[
        int,
        typer.Option(min=0, metavar="MATCHES", help="Settle it on up to this many fresh matches. Try 18000."),
    ] = 0,
    as_json: Json = False,
) -> None:
    """Name the checkpoint to submit: the best against outsiders, of those that are as safe as any."""
    from matchyard.client import Client

    with Client() as client, progress_bar() as bar:
        task = bar.add_task("Playing fresh matches", visible=False)

        def show(playoff: "PlayoffView") -> None:
            bar.update(task, completed=playoff.played, total=playoff.planned, visible=True)

        _wait_for_evidence(client, league, run)
        picked = client.pick(league, run, budget, show)
    if as_json:
        say_json(picked)
    else:
        _show_pick(picked)


@app.command("head-to-head", rich_help_panel="Judge")
def head_to_head(
    league: League,
    entrants: Annotated[
        list[str] | None, typer.Argument(help="By default, the best and a spread of each run.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many to show by default.")] = 12,
    as_json: Json = False,
) -> None:
    """Show each entrant's score against each other."""
    from matchyard.client import Client

    with Client() as client:
        table = client.head_to_head(league, entrants or (), top)
    if as_json:
        return say_json(table)
    numbers = [str(number + 1) for number in range(len(table.names))]
    rows = [
        (number, name, *("" if score is None else f"{score:.0%}" for score in scores))
        for number, name, scores in zip(numbers, table.names, table.scores, strict=True)
    ]
    return say_table(("#", "Score against", *numbers), rows)


def _wait(client: "Client", league: str, run: str | None, minutes: float | None) -> "GuardReport":
    import sys
    import time

    from matchyard.wire.guard import WAIT_S

    seconds, began, said_at = 60 * minutes if minutes else WAIT_S, time.monotonic(), -LOG_EVERY_S
    with progress_bar() as bar:
        task = bar.add_task("Attacking", total=round(seconds))

        def show(report: "GuardReport") -> None:
            nonlocal said_at
            spent, scored = time.monotonic() - began, sum(len(one.attack.checkpoints) for one in report.runs)
            budget = max((one.attack.budget for one in report.runs), default=0)
            owed = sum(one.games_owed for one in report.runs)
            found = (
                f"{scored} checkpoints tested at {budget:,} matches" if scored else "No exploiter counts yet"
            )
            cpu_s = sum(one.attack.cpu_s for one in report.runs)
            line = f"{found}, {cpu_s:,.0f} CPU s spent" + f", {owed:,} ladder games to come" * bool(owed)
            bar.update(task, completed=int(spent), description=line)
            if not sys.stderr.isatty() and spent >= said_at + LOG_EVERY_S:
                said_at = spent
                remark(f"{spent:.0f} s: {line}.")

        return client.wait_for_verdicts(league, run, seconds, show)


def _show_report(report: "GuardReport", url: str) -> None:
    for run in report.runs:
        _show_paragraph(f"{run.name}: {run.verdict.title}", run.verdict.reason)
    for finding in report.findings:
        _show_finding(finding.kind.upper(), finding, url)
    for suspicion in report.suspicions:
        _show_finding(f"{suspicion.kind}?", suspicion, url)
    for run in report.runs:
        owed = f", {run.games_owed:,} ladder games to come" if run.games_owed else ""
        size = f"{_count(run.checkpoints, 'checkpoint')}, {_count(len(run.outsiders), 'outsider')}"
        summary = run.attack.summary * (run.attack.summary != run.verdict.reason)
        _show_paragraph(f"{run.name}: {size}{owed}.", summary)
        if run.attack.checkpoints:
            say_table(("Step", "Against its exploiter", "Entropy"), map(_attack_row, run.attack.checkpoints))
            say("")
    if not report.runs:
        say(
            "The league has no runs, so only cycles were looked for." if report.settled else "No verdict yet."
        )


def _attack_row(one: "AttackedCheckpoint") -> tuple[str, ...]:
    entropy = "" if one.entropy is None else f"{one.entropy:.2f}"
    return str(one.step), f"{one.score:.1%} ± {100 * one.margin:.1f}", entropy


def _show_finding(title: str, finding: "FindingView", url: str) -> None:
    links = (f"{url}{match.path}  {' vs '.join(match.players)}" for match in finding.matches)
    _show_paragraph(title, finding.message, *links)


def _show_paragraph(title: str, text: str, *more: str) -> None:
    import shutil
    import textwrap

    width = min(shutil.get_terminal_size().columns, 110)
    lines = textwrap.wrap(text, width - 2, break_long_words=False, break_on_hyphens=False)
    say("\n  ".join([title, *lines, *more]) + "\n")


def _wait_for_evidence(client: "Client", league: str, run: str | None) -> None:
    """Only while every checkpoint is new, and for as long as one of them can get games."""
    from matchyard.client.entrants import PROGRESS_EVERY_S
    from matchyard.errors import UnauthorizedError
    from matchyard.wire.entrants import Status

    me = None
    with suppress(UnauthorizedError):
        me = None if run else client.me().name
    for look in count():
        kept = [one for one in client.entrants(league, run) if one.run and not (one.retired or one.candidate)]
        kept = [one for one in kept if one.owner == me] or kept
        new = [one.id for one in kept if one.status in (Status.BUILDING, Status.PLACING)]
        if not new or any(one.games >= USABLE_GAMES or one.status == Status.PLACED for one in kept):
            return
        if not look:
            remark("Waiting for the first checkpoint to play.")
        progress = client.progress(league, new[-1], PROGRESS_EVERY_S)
        if cause := progress.blocked or (progress.waiting_for and f"Waiting for {progress.waiting_for}."):
            remark(f"It cannot play now. {cause}")
        if cause or progress.alone:
            return


def _show_pick(picked: "PickView") -> None:
    say(f"Submit {picked.name}.")
    for reason in picked.reasons:
        say(f"  {reason}")
    shown = {one.id: one for one in (picked.by_mean, *picked.runners_up, picked.by_worst_case)}
    say("")
    score = "Score" if picked.by_mean.fresh_games else "Estimated score"
    header = ("Checkpoint", score, "Exploited to", "Worst record", "Against", "Elo", "Fresh games")
    say_table(header, map(_row, shown.values()))


def _row(one: "Candidate") -> tuple[str, ...]:
    score = f"{one.score:.1%} ± {100 * one.margin:.1f}"
    return (
        one.name,
        score,
        *("" if share is None else f"{share:.0%}" for share in (one.exploiter_score, one.worst_score)),
        one.worst_opponent or "",
        f"{round(one.elo):+}",
        f"{one.fresh_games:,}",
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
