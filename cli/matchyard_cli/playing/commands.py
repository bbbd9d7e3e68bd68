"""A league's match in a line of text."""

import shlex
from collections.abc import Sequence

from matchyard.wire.matches import MatchView


def score_line(match: MatchView) -> str:
    figures: Sequence[float] = match.scores or match.ranks
    return ("" if match.scores else "ranks ") + " : ".join(f"{figure:.12g}" for figure in figures)


def play_command(league: str, bots: Sequence[str], seed: int | None) -> str:
    return shlex.join(
        ["matchyard", "play", "--league", league, *bots, *[f"--seed={seed}"] * (seed is not None)]
    )
