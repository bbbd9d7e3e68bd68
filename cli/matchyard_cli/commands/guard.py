"""`guard`, `pick` and `head-to-head`."""

from typing import TYPE_CHECKING, Annotated

import typer

from matchyard_cli.options import (
    Json,
    League,
)
from matchyard_cli.terminal import progress_bar, remark, say, say_json, say_table

if TYPE_CHECKING:
    from matchyard.wire.guard import Candidate, FindingView, GuardReport, PickView, PlayoffView

app = typer.Typer()


@app.command(rich_help_panel="Judge")
def guard(
    league: League,
    run: Annotated[str | None, typer.Option(help="Show only this run's findings.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="First wait until all the evidence is in.")] = False,
    as_json: Json = False,
) -> None:
    """Warn of overfitting, exploits, cycles, collapse and plateaus, or say that they could not be seen."""
    from matchyard.client import Client

    with Client() as client:
        report = client.guard(league, run)
        if wait and not report.settled:
            remark(f"Waiting for the evidence. `matchyard status` shows what is being played in {league}.")
            report = client.wait_until_settled(league, run)
    if as_json:
        say_json(report.model_dump(mode="json"))
    else:
        _show_report(report, client.url)


@app.command(rich_help_panel="Judge")
def pick(
    league: League,
    run: Annotated[str, typer.Option()],
    budget: Annotated[
        int,
        typer.Option(min=0, metavar="MATCHES", help="Settle it on up to this many fresh matches. Try 18000."),
    ] = 0,
    as_json: Json = False,
) -> None:
    """Name the checkpoint of a run to submit, by mean score against outsiders and by worst case."""
    from matchyard.client import Client

    with Client() as client, progress_bar() as bar:
        task = bar.add_task("Playing fresh matches", visible=False)

        def show(playoff: "PlayoffView") -> None:
            bar.update(task, completed=playoff.played, total=playoff.planned, visible=True)

        picked = client.pick(league, run, budget, show)
    if as_json:
        say_json(picked.model_dump(mode="json"))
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
        return say_json(table.model_dump(mode="json"))
    numbers = [str(number + 1) for number in range(len(table.names))]
    rows = [
        (number, name, *("" if score is None else f"{score:.0%}" for score in scores))
        for number, name, scores in zip(numbers, table.names, table.scores, strict=True)
    ]
    return say_table(("#", "Score against", *numbers), rows)


def _show_report(report: "GuardReport", url: str) -> None:
    for finding in report.findings:
        _show_finding(finding.kind.upper(), finding, url)
    for suspicion in report.suspicions:
        _show_finding(f"{suspicion.kind}? Not certain yet", suspicion, url)
    if not report.findings:
        say("No findings." if report.settled else "No findings so far.")
    for run in report.runs:
        owed = f", {run.games_owed:,} games of evidence to come" if run.games_owed else ""
        size = f"{_count(run.checkpoints, 'checkpoint')}, {_count(len(run.outsiders), 'outsider')}"
        say(f"{run.name}: {size}{owed}.")
    if report.settled and not report.runs:
        say("The league has no runs, so only cycles were looked for.")


def _show_finding(title: str, finding: "FindingView", url: str) -> None:
    import shutil
    import textwrap

    width = min(shutil.get_terminal_size().columns, 110)
    lines = textwrap.wrap(finding.message, width - 2, break_long_words=False, break_on_hyphens=False)
    lines += [f"{url}{match.path}  {' vs '.join(match.players)}" for match in finding.matches]
    say("\n  ".join([title, *lines]) + "\n")


def _show_pick(picked: "PickView") -> None:
    say(f"Submit {picked.name}.")
    for reason in picked.reasons:
        say(f"  {reason}")
    shown = {one.id: one for one in (picked.by_mean, *picked.runners_up, picked.by_worst_case)}
    say("")
    say_table(("Checkpoint", "Score", "Worst", "Against", "Elo", "Fresh games"), map(_row, shown.values()))


def _row(one: "Candidate") -> tuple[str, ...]:
    score = f"{one.score:.1%} ± {100 * one.margin:.1f}"
    return (
        one.name,
        score,
        f"{one.worst_score:.0%}",
        one.worst_opponent,
        f"{round(one.elo):+}",
        f"{one.fresh_games:,}",
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
