"""`matchyard starter`: a small bot to begin from."""

from pathlib import Path
from typing import Annotated

import typer

from matchyard_cli.terminal import say

app = typer.Typer()


@app.command(rich_help_panel="Improve")
def starter(
    game: Annotated[str, typer.Argument(help="seabed, halite or flappy.")],
    out: Annotated[Path, typer.Argument(help="A new .cpp or .py file.", dir_okay=False)],
) -> None:
    """Write a small bot that speaks the game's protocol, to begin from."""
    from matchyard.errors import ConflictError
    from matchyard_cli.starters import starter_source

    source = starter_source(game, out.suffix)
    if out.exists():
        raise ConflictError(f"{out} exists. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(source)
    say(f"Wrote {out}.")
