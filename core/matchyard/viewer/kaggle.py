"""Shows an episode of a Kaggle game with the game's own viewer, which is one page."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Final

import orjson
from markupsafe import escape

from matchyard.errors import NotFoundError
from matchyard.replays import Exchange, ExternalReplay
from matchyard.viewer.page import BOARD_POLICY, Steps

VIEWER_NAME: Final = "kaggle-viewer.html"
EPISODE_NAME: Final = "episode.json"


def read_episode(replay: ExternalReplay, names: Sequence[str]) -> Steps:
    try:
        episode = orjson.loads(replay.file_text or "")
    except orjson.JSONDecodeError as error:  # Such as for a NaN
        raise NotFoundError("This episode cannot be drawn.") from error
    steps, lengths = episode["steps"], episode.pop("errorLengths")
    episode["info"]["TeamNames"] = list(names)
    frames: list[dict[str, Any]] = [{"scores": [state["reward"] or 0 for state in step]} for step in steps]
    frames[0] |= {"episode": episode}
    seats = []
    for seat, (stderr, by_turn) in enumerate(zip(replay.stderr, lengths, strict=True)):
        exchanges: list[Exchange | None] = [None] * (len(steps) - 1)
        for turn, (start, end) in zip(
            map(int, by_turn), pairwise([0, *accumulate(by_turn.values())]), strict=True
        ):
            seen = _observation(episode, steps[turn - 1], seat)
            action = orjson.dumps(steps[turn][seat]["action"]).decode()
            exchanges[turn - 1] = Exchange(orjson.dumps(seen).decode(), action, stderr[start:end])
        seats.append(exchanges)
    return frames, seats


def board_page(viewer: bytes) -> str:
    text = viewer.decode(errors="replace") or "<p>This game's viewer does not work offline.</p>"
    return (
        f'<!doctype html><meta http-equiv="Content-Security-Policy" content="{escape(BOARD_POLICY)}">{text}'
    )


def _observation(episode: dict[str, Any], step: list[dict[str, Any]], seat: int) -> dict[str, Any]:
    """An episode holds what all seats share only for the first."""
    described = episode["specification"]["observation"]
    shared = {
        key: value for key, value in step[0]["observation"].items() if described.get(key, {}).get("shared")
    }
    seen = shared | step[seat]["observation"]
    return {key: value for key, value in seen.items() if not described.get(key, {}).get("hidden")}
