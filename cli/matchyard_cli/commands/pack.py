"""`matchyard pack`: one source file for CodinGame."""

from pathlib import Path
from typing import Annotated

import typer

from matchyard_cli.terminal import say

app = typer.Typer()


@app.command(rich_help_panel="Submit")
def pack(
    checkpoint: Annotated[
        Path, typer.Argument(help="A Seabed ONNX policy or, with --into, any file of weights.")
    ],
    out: Annotated[Path, typer.Option(help="The source file to write.", dir_okay=False)],
    into: Annotated[
        Path | None, typer.Option(help="Your own C++ or Python source, which gets `matchyard_weights`.")
    ] = None,
    quantised: Annotated[
        Path | None, typer.Option(help="Also write the packed network as ONNX, to rate it fast.")
    ] = None,
    limit: Annotated[int, typer.Option(help="The most characters allowed.", min=1)] = 100_000,
) -> None:
    """Pack a checkpoint into one source file that runs on CodinGame."""
    from matchyard_training.packing.files import pack_file

    length = pack_file(checkpoint, out, into=into, quantised=quantised, limit=limit)
    say(f"Wrote {out}: {length:,} of {limit:,} characters.")
