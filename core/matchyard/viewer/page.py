"""Writes a match and its viewer as one HTML file. The server's match page shows the same viewer."""

import base64
import gzip
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, TypeAlias

import orjson
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from matchyard.games.interface import Game, Setup
from matchyard.replays import Exchange, Replay, simulate

TEMPLATES: Final = Path(__file__).parent / "templates"
STATIC: Final = Path(__file__).parent / "static"
# For a frame in which a referee's own viewer runs. PIXI writes code as it runs. Nothing may be fetched.
BOARD_POLICY: Final = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' data:; style-src 'unsafe-inline' data:; "
    "img-src data: blob:; font-src data:; connect-src data:; base-uri 'none'; form-action 'none'"
)

Steps: TypeAlias = tuple[
    list[dict[str, Any]], list[list[Exchange | None]]
]  # Frames, and each seat's exchanges


@dataclass(frozen=True)
class Recording:
    """A match, frame by frame."""

    title: str
    module: Path  # That draws it
    options: Mapping[str, object]
    seed: int | None
    names: Sequence[str]
    frames: Sequence[Mapping[str, Any]]  # After the reset, then after each step
    # By step, then by seat; None where a seat was not asked. Step t leads from frame t to frame t + 1.
    exchanges: Sequence[Sequence[Exchange | None]] = ()
    faults: Sequence[str | None] = ()
    command: str = ""  # Plays the match again
    # Where a referee's own viewer draws it: the `src` or `srcdoc` of that frame
    board: Mapping[str, str] | None = None


def record(replay: Replay, names: Sequence[str], command: str = "", setup: Setup | None = None) -> Recording:
    playback = simulate(replay, setup)
    return Recording(
        title=playback.setup.game.title,
        module=viewer_module(playback.setup.game),
        options=replay.options,
        seed=replay.seed,
        names=names,
        frames=playback.frames,
        exchanges=list(zip(*playback.exchanges, strict=True)),
        faults=[seat.fault for seat in replay.seats],
        command=command,
    )


def write_page(recording: Recording, path: Path) -> None:
    path.write_text(page_text(recording), encoding="utf-8")


def page_text(recording: Recording) -> str:
    """A page that needs no server and no network."""
    return render(
        "replay.html",
        board_policy=BOARD_POLICY,
        recording=recording,
        nonce=secrets.token_urlsafe(),
        styles=_base64((STATIC / "theme.css").read_bytes() + (STATIC / "viewer.css").read_bytes()),
        shell=_base64((STATIC / "viewer.js").read_bytes()),
        view=_base64(recording.module.read_bytes()),
        match=_base64(gzip.compress(match_json(recording), compresslevel=3)),
        exchanges=_base64(gzip.compress(orjson.dumps(recording.exchanges), compresslevel=3)),
    )


def render(template: str, **values: object) -> str:
    templates = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)
    return templates.get_template(template).render(**values)


def match_json(recording: Recording) -> bytes:
    """What the viewer needs before it can draw. Exchanges are far larger, and are loaded when wanted."""
    match = {
        "options": recording.options,
        "names": recording.names,
        "frames": recording.frames,
        "faults": recording.faults,
        "board": recording.board,
        "lastAsked": [_last_asked(recording, seat) for seat in range(len(recording.names))],
    }
    return orjson.dumps(match, option=orjson.OPT_SERIALIZE_NUMPY)


def viewer_module(game: Game[Any]) -> Path:
    """The module that draws the game, or one that shows its frames as text."""
    return game.viewer or STATIC / "plain-view.js"


def _last_asked(recording: Recording, seat: int) -> int:
    """The frame that a seat's last exchange led to, which for one that faulted shows why."""
    return max((frame for frame, step in enumerate(recording.exchanges, 1) if step[seat]), default=0)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
