"""`token ...`, `quota`, `status`, `void`, `backup`, `restore` and `doctor`."""

from pathlib import Path
from typing import Annotated, Final

import typer

from matchyard_cli.options import (
    Broker,
    Data,
    Database,
    Json,
)
from matchyard_cli.terminal import remark, say, say_json, say_table

PANEL: Final = "Administer"

app = typer.Typer()
token_app = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True)
app.add_typer(token_app, name="token", rich_help_panel=PANEL)


@token_app.command("create")
def create_token(
    user: str, role: Annotated[str | None, typer.Option(help="Of a new user: user, admin or worker.")] = None
) -> None:
    """Print a new token for a user, who is created if need be."""
    from matchyard.client import Client

    with Client() as client:
        token = client.create_token(user, role)
    remark(f"Token {token.id}, for the {token.role} {token.user}. It is shown only this once:")
    say(token.secret)


@token_app.command("list")
def list_tokens() -> None:
    """List your tokens, or everyone's for an admin."""
    from matchyard.client import Client

    with Client() as client:
        tokens = client.tokens()
    rows = [
        (str(one.id), one.user, one.role, f"{one.created_at:%Y-%m-%d}", "revoked" if one.revoked_at else "")
        for one in tokens
    ]
    say_table(("Id", "User", "Role", "Created", ""), rows)


@token_app.command("revoke")
def revoke_token(token_id: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Make a token stop working at once."""
    from matchyard.client import Client

    with Client() as client:
        say(f"Revoked token {token_id} of {client.revoke_token(token_id).user}.")


@app.command(rich_help_panel=PANEL)
def quota(
    user: str,
    uploads_per_day: Annotated[int | None, typer.Option(min=0, max=10**9)] = None,
    disk_mb: Annotated[int | None, typer.Option(min=0, max=10**9)] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Use the server's quotas, but for any given.")
    ] = False,
) -> None:
    """Show or set how much one user may upload."""
    from matchyard.client import Client
    from matchyard.wire.accounts import Quotas

    given = {"uploads_per_day": uploads_per_day, "disk_mb": disk_mb}
    changes = {name: limit for name, limit in given.items() if reset or limit is not None}
    with Client() as client:
        usage = client.set_quotas(user, Quotas(**changes))
    if usage.disk_mb is None:
        return say(f"{usage.name} is an admin, so no quota applies.")
    return say(
        f"{usage.name} has used {usage.uploads_today} of {usage.uploads_per_day} uploads a day, "
        f"and {usage.disk_used_mb:,.1f} of {usage.disk_mb:,} MB."
    )


@app.command(rich_help_panel=PANEL)
def status(as_json: Json = False) -> None:
    """Show the workers, the queue and the disk."""
    from matchyard.client import Client

    with Client() as client:
        now = client.status()
    if as_json:
        return say_json(now)
    rows = [
        (
            str(one.id),
            f"{one.machine}/{one.name}",
            "gone" if not one.alive else "busy" if one.job_id else "idle",
            f"{one.matches:,}",
            f"{one.timeouts:,}",
            f"unusually many time-outs; see `matchyard void {one.id}`" if one.suspect else "",
        )
        for one in now.workers
    ]
    say_table(("Id", "Worker", "State", "Matches", "Time-outs", ""), rows)
    say(f"\nJobs: {now.running_jobs} running, {now.queued_jobs} queued, {now.parked_jobs} parked")
    for problem in now.parked_problems:
        say(f"  Parked, {problem}")
    return say(
        f"Disk: {now.uploads_mb:,.0f} MB of uploads, {now.replays_mb:,.0f} of {now.replay_budget_mb:,.0f} MB "
        f"of replays, {now.free_disk_mb:,.0f} MB free"
    )


@app.command(rich_help_panel=PANEL)
def void(
    worker_id: Annotated[int, typer.Argument(metavar="WORKER", help="Its id in `matchyard status`.")],
) -> None:
    """Take a worker's matches out of the ratings, and have others played in their place."""
    from matchyard.client import Client

    with Client() as client:
        voided = client.void_worker(worker_id)
    say(f"Voided {voided.matches:,} matches. Their entrants are being placed again.")


@app.command(rich_help_panel=PANEL)
def backup(out: Annotated[Path, typer.Argument(metavar="FILE.tar")]) -> None:
    """Save a running server's database and uploads as one file."""
    from matchyard.client import Client

    with Client() as client:
        client.download_backup(out)
    say(f"Wrote {out} ({out.stat().st_size / 2**20:,.1f} MB).")


@app.command(rich_help_panel=PANEL)
def restore(
    archive: Annotated[Path, typer.Argument(metavar="FILE.tar")], data: Data = None, database: Database = None
) -> None:
    """Fill a new data folder, on SQLite or PostgreSQL, from a backup."""
    from matchyard_cli.supervisor.claims import claim_data_folder
    from matchyard_server.operations.backups import restore_backup
    from matchyard_server.settings import read_settings

    settings = read_settings(data=data, database_url=database)
    with claim_data_folder(settings.data):
        restore_backup(archive, settings)
    database = "the given database" if settings.database_url else "SQLite"
    say(f"Restored into {settings.data}, on {database}. The tokens of the old server work there.")


@app.command(rich_help_panel=PANEL)
def doctor(
    data: Data = None,
    database: Database = None,
    broker: Broker = None,
) -> None:
    """Check this machine's sandbox, compilers, broker, database and disk."""
    from matchyard_cli.doctor import examine
    from matchyard_server.settings import read_settings

    examine(read_settings(data=data, database_url=database, broker_url=broker))
