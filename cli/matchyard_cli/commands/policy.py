"""`matchyard policy`: ONNX policies."""

from pathlib import Path
from typing import Annotated

import typer

from matchyard_cli.options import GameOptions
from matchyard_cli.terminal import say

app = typer.Typer()
policy = typer.Typer(help="Make ONNX policies.", no_args_is_help=True)
app.add_typer(policy, name="policy", rich_help_panel="Improve")


@policy.command()
def init(
    game: Annotated[str, typer.Argument(help="Any game that has tensors.")],
    out: Annotated[Path, typer.Argument(help="The .onnx file to write.", dir_okay=False)],
    seed: Annotated[int, typer.Option(help="Chooses the weights.", min=0)] = 0,
    option: GameOptions = None,
    features: Annotated[
        int | None, typer.Option(min=1, help="The version of the game's features. By default, the first.")
    ] = None,
) -> None:
    """Write an untrained network that follows the game's ONNX contract."""
    from matchyard.games.registry import find_game
    from matchyard.networks.graph import count_parameters
    from matchyard.networks.initial import initial_policy
    from matchyard.validation import parse_assignments

    setup = find_game(game).setup(parse_assignments(option or []))
    model = initial_policy(setup.with_features(features).game, seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(model.SerializeToString())
    say(f"Wrote {out}: {count_parameters(model):,} parameters.")
