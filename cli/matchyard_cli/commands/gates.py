"""`gate`, `gates ...` and `webhook ...`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from matchyard_cli.options import (
    Build,
    Json,
    League,
    Run,
    Step,
)
from matchyard_cli.terminal import remark, say, say_json, say_table

app = typer.Typer()
gates_app = typer.Typer(help="List and cancel gates, and list champions.", no_args_is_help=True)
webhook_app = typer.Typer(help="Have the server tell other services what happens.", no_args_is_help=True)
app.add_typer(gates_app, name="gates", rich_help_panel="Judge")
app.add_typer(webhook_app, name="webhook", rich_help_panel="Administer")


def _rule(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Rules, which matchyard.toml can also hold", **details)


def _temporary(*names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel="On a temporary server", **details)


@app.command(rich_help_panel="Judge")
def gate(
    bot: Annotated[str, typer.Argument(help="A file, a folder, an archive, builtin:NAME or git:REF:PATH.")],
    league: Annotated[str | None, typer.Option(help="A league of the running server.")] = None,
    name: Annotated[str | None, typer.Option(help="Its name on the leaderboard, if it passes.")] = None,
    run: Run = None,
    step: Step = None,
    runtime: Annotated[
        str | None, typer.Option(help="Plays the file as weights: a path, or a registered name.")
    ] = None,
    build: Build = None,
    against: Annotated[
        list[str] | None,
        _rule(
            help="An entrant, a path, git:REF, champion, best or pool. Repeat it for more.",
            show_default="pool",
        ),
    ] = None,
    better: Annotated[bool | None, _rule("--better/--no-worse", help="Whether it must prove better.")] = None,
    elo: Annotated[
        tuple[float, float] | None,
        _rule(metavar="LOW HIGH", help="The Elo that should fail, and should pass."),
    ] = None,
    alpha: Annotated[float | None, _rule(help="The chance that LOW passes.", show_default="0.05")] = None,
    beta: Annotated[float | None, _rule(help="The chance that HIGH fails.", show_default="0.01")] = None,
    pool: Annotated[list[str] | None, _rule(help="An opponent for the pool. Repeat it for more.")] = None,
    pool_loss: Annotated[
        float | None, _rule(help="The Elo it may not lose to one.", show_default="60")
    ] = None,
    min_rating: Annotated[float | None, _rule(help="Its mu must be surely above this.")] = None,
    max_fault_rate: Annotated[float | None, _rule(help="A share of its games, from 0 to 1.")] = None,
    no_new_findings: Annotated[bool | None, _rule("--no-new-findings", help="Ask the guard too.")] = None,
    promote: Annotated[bool | None, _rule(help="Make it champion if it proves better.")] = None,
    max_games: Annotated[int | None, _rule(help="For each check.", show_default="30000")] = None,
    timeout: Annotated[float | None, _rule(metavar="SECONDS", help="Give up after this long.")] = None,
    config: Annotated[Path | None, _rule(help="Read the rules from this file instead.")] = None,
    game: Annotated[str | None, _temporary(help="Start a server just for this gate.")] = None,
    options: Annotated[list[str] | None, _temporary("--option", metavar="K=V")] = None,
    seats: Annotated[int | None, _temporary()] = None,
    python: Annotated[
        Path | None, _temporary(metavar="PATH", help="The Python that has a Kaggle game.")
    ] = None,
    workers: Annotated[int | None, _temporary(min=1, show_default="one for each core")] = None,
    trust_bots: Annotated[bool, _temporary("--trust-bots", help="Use no sandbox.")] = False,
    as_json: Json = False,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML to this file.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Append a Markdown summary to this file.")] = None,
) -> None:
    """Play a bot until it is known to pass (exit 0) or fail (1). Exit 2 if that could not be decided."""
    from matchyard_cli.gating.command import Request, gate_and_report
    from matchyard_cli.gating.reports import Outputs

    flags = {
        "league": league,
        "game": game,
        "seats": seats,
        "python": python,
        "against": against or None,
        "better": better,
        "elo": elo,
        "alpha": alpha,
        "beta": beta,
        "pool": pool or None,
        "pool_loss": pool_loss,
        "min_rating": min_rating,
        "max_fault_rate": max_fault_rate,
        "no_new_findings": no_new_findings,
        "promote": promote,
        "max_games": max_games,
        "timeout_s": timeout,
    }
    entrant = {"name": name, "run": run, "step": step}
    request = Request(bot, entrant, flags, options or [], runtime, config, build, workers, trust_bots)
    raise typer.Exit(gate_and_report(request, Outputs(as_json, junit, markdown)))


@gates_app.command("list")
def list_gates(league: League, as_json: Json = False) -> None:
    """List a league's gates, oldest first."""
    from matchyard.client import Client

    with Client() as client:
        gates = list(client.gates(league))
    if as_json:
        return say_json(gates)
    rows = [(str(one.id), one.name, one.state, f"{one.games:,}", one.reason) for one in gates]
    return say_table(("Gate", "Candidate", "State", "Games", "Reason"), rows)


@gates_app.command()
def cancel(gate_id: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Stop a gate. Running it again goes on from where it stopped."""
    from matchyard.client import Client

    with Client() as client:
        say(f"Gate {gate_id} is {client.cancel_gate(gate_id).state}.")


@gates_app.command()
def champions(league: League, as_json: Json = False) -> None:
    """List a league's champions. A star marks the present one."""
    from matchyard.client import Client

    with Client() as client:
        reigns = client.champions(league)
    if as_json:
        return say_json(reigns)
    rows = [
        (one.name, f"{one.since.astimezone():%Y-%m-%d %H:%M}", str(one.gate_id or ""), "★" * one.current)
        for one in reigns
    ]
    return say_table(("Champion", "Since", "Gate", "Now"), rows)


@webhook_app.command("add")
def add_webhook(
    url: str,
    league: Annotated[str | None, typer.Option(show_default="all")] = None,
    events: Annotated[
        list[str] | None,
        typer.Option("--event", help="gate.ended, entrant.placed or finding.raised.", show_default="all"),
    ] = None,
) -> None:
    """Add a webhook, and print the secret that signs its messages."""
    from matchyard.client import Client
    from matchyard.validation import validate
    from matchyard.wire.webhooks import WebhookDraft

    fields = {"url": url, "league": league, **({"events": events} if events else {})}
    with Client() as client:
        webhook = client.add_webhook(validate(WebhookDraft, fields, "The webhook"))
    remark(f"Added webhook {webhook.id}. Its secret is shown only now:")
    say(webhook.secret)


@webhook_app.command("list")
def list_webhooks() -> None:
    """List webhooks, with their undelivered messages."""
    from matchyard.client import Client

    with Client() as client:
        rows = [
            (str(one.id), one.url, one.league or "all", str(one.waiting), str(one.dropped), one.problem or "")
            for one in client.webhooks()
        ]
    say_table(("Id", "URL", "League", "Waiting", "Dropped", "Problem"), rows)


@webhook_app.command("remove")
def remove_webhook(webhook_id: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Remove a webhook and its undelivered messages."""
    from matchyard.client import Client

    with Client() as client:
        client.remove_webhook(webhook_id)
    say(f"Removed webhook {webhook_id}.")
