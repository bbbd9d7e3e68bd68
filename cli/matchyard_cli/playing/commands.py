"""A league's match in a line of text."""

import shlex
from collections.abc import Sequence

from matchyard.wire.matches import MatchView


def score_line(match: MatchView) -> str:
    figures: Sequence[float] = match.scores or match.ranks
    return ("" if match.scores else "ranks ") + " : ".join(f"{figure:.12g}" for figure in figures)


def play_command(match: MatchView, seats: int, entrant_id: int, path: str | None = None) -> str:
    """`path` takes the entrant's place. In a league of one seat, the entrant has played alone."""
    bots = [
        name if one != entrant_id or path is None else "./" * (path == name) + path
        for one, name in zip(match.entrants, match.players, strict=True)
        if seats > 1 or one == entrant_id
    ]
    seed = [f"--seed={match.seed}"] * (match.seed is not None)
    return shlex.join(["matchyard", "play", "--league", match.league, *bots, *seed])
