"""Shows a match of a CodinGame SDK game with the game's own drawing, which its jar holds under view/."""

import base64
import io
import mimetypes
import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Final

import orjson
from pydantic import BaseModel, Field, ValidationError

from matchyard.errors import NotFoundError
from matchyard.replays import Exchange, ExternalReplay
from matchyard.viewer.page import BOARD_POLICY, STATIC, Steps, render

DRAWER: Final = "core/Drawer.js"
MAX_VIEW_BYTES: Final = 64 * 2**20
IMPORT: Final = re.compile(r"""(\b(?:from|import)\s*\(?\s*)(["'])(\.{0,2}/[^"'\n]+)\2""")
NEEDED_PIXI: Final = re.compile(rb"""PIXI:\s*["'](PIXI\d+)""")
COLOUR_MARK: Final = re.compile(r"¤[A-Z]+¤|§[A-Z]+§")
PLAYER_MARK: Final = re.compile(r"\$(\d)")


class _Game(BaseModel):
    """A seat's lists have an entry in front, for the time before the first frame."""

    views: list[str | None]
    scores: dict[str, float]
    summaries: list[str | None] = Field(default_factory=list)
    inputs: dict[str, list[str | None]] = Field(default_factory=dict)
    outputs: dict[str, list[str | None]] = Field(default_factory=dict)
    errors: dict[str, list[str | None]] = Field(default_factory=dict)
    error_lengths: dict[str, list[int | None]] = Field(default_factory=dict, alias="errorLengths")


def read_game(replay: ExternalReplay, names: Sequence[str]) -> Steps:
    """Each key frame is a turn. The bots were asked in it, and in the frames up to the next."""
    try:
        game = _Game.model_validate_json(replay.file_text or "")
    except ValidationError as error:
        raise NotFoundError("This match's referee left no frames to draw.") from error
    keys = [number for number, view in enumerate(game.views) if view and view.startswith("KEY_FRAME")]
    if not keys:
        raise NotFoundError("This match's referee left no frames to draw.")
    scores = [game.scores.get(str(seat), 0) for seat in range(len(names))]
    frames = [
        {"scores": scores, "view": game.views[key], "summary": _summary(game.summaries[key : key + 1], names)}
        for key in keys
    ]
    seats = [
        _exchanges(game, str(seat), "".join(replay.stderr[seat : seat + 1]), keys)
        for seat in range(len(names))
    ]
    return frames, seats


def board_page(referee_files: dict[str, bytes]) -> str:
    files = _view_files(referee_files)
    needed = NEEDED_PIXI.search(files.get(DRAWER, b""))
    # Before version 3 of the SDK, PIXI came inside its player.
    libraries = [f"lib/{needed[1].decode().lower()}.js", "lib/player.js"] if needed else []
    pixi = next((files[name] for name in libraries if name in files), None)
    if pixi is None or "config.js" not in files:
        return render("sdk-board.html", policy=BOARD_POLICY, pixi=None)
    assets = {name: content for name, content in files.items() if name.startswith("assets/")}
    scripts = {name: files[name].decode(errors="replace") for name in files if name.endswith(".js")}
    scripts["assets.js"] = f"export const assets = {orjson.dumps(_asset_list(assets)).decode()}"
    scripts["demo.js"] = "export const demo = null"  # It shows avatars from codingame.com.
    modules = {f"view/{name}": _address(name, text.encode()) for name, text in _imported(scripts)}
    return render(
        "sdk-board.html",
        policy=BOARD_POLICY,
        imports={"imports": modules},
        assets={name: _address(name, content) for name, content in assets.items()},
        pixi=_address("pixi.js", pixi),
        board=_address("board.js", (STATIC / "sdk-board.js").read_bytes()),
    )


def _summary(texts: Sequence[str | None], names: Sequence[str]) -> str:
    text = COLOUR_MARK.sub("", "".join(filter(None, texts)))
    return PLAYER_MARK.sub(lambda mark: "".join(names[int(mark[1]) :][:1]) or mark[0], text)


def _exchanges(game: _Game, seat: str, stderr: str, keys: list[int]) -> list[Exchange | None]:
    inputs, outputs, errors = (stream.get(seat, []) for stream in (game.inputs, game.outputs, game.errors))
    if lengths := game.error_lengths.get(seat):
        ends = [0, *accumulate(length or 0 for length in lengths)]
        errors = [stderr[start:end] for start, end in pairwise(ends)]
    exchanges: list[Exchange | None] = []
    for start, end in pairwise(keys):
        own = slice(start + 1, end + 1)
        texts = ["".join(filter(None, stream[own])) for stream in (inputs, outputs, errors)]
        if not inputs:
            texts[0] = "(not in the referee's log)"
        asked = any(output is not None for output in outputs[own])
        exchanges.append(Exchange(*texts) if asked else None)
    return exchanges


def _view_files(referee_files: dict[str, bytes]) -> dict[str, bytes]:
    """By their paths under view/, from jars and from folders of classes."""
    files: dict[str, bytes] = {}
    for path, content in referee_files.items():
        if path.lower().endswith(".jar"):
            with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as jar:
                inside = [
                    one for one in jar.infolist() if one.filename.startswith("view/") and not one.is_dir()
                ]
                if sum(one.file_size for one in inside) <= MAX_VIEW_BYTES:
                    files |= {one.filename.removeprefix("view/"): jar.read(one) for one in inside}
        elif name := f"/{path}".partition("/view/")[2]:
            files[name] = content
    return files


def _asset_list(assets: dict[str, bytes]) -> dict[str, object]:
    """What the SDK's own server would list. A sprite sheet loads its image by itself."""
    sheets = {}
    for name in (name for name in assets if name.endswith(".json")):
        with suppress(orjson.JSONDecodeError, KeyError, TypeError):
            sheets[name] = f"assets/{orjson.loads(assets[name])['meta']['image']}"
    fonts = [name for name in assets if name.endswith(".fnt")]
    images = [name for name in assets if not name.endswith((".json", ".fnt")) and name not in sheets.values()]
    return {
        "images": {name.removeprefix("assets/"): name for name in images},
        "sprites": [*sheets],
        "fonts": fonts,
    }


def _imported(scripts: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The drawer and all that it imports. A module in a data: address can import only by a bare name."""
    reached = [DRAWER]
    for name in reached:

        def rename(found: re.Match[str], folder: str = posixpath.dirname(name)) -> str:
            target = posixpath.normpath(posixpath.join(folder, found[3])).lstrip("/")
            if target not in scripts:
                return found[0]
            if target not in reached:
                reached.append(target)
            return f"{found[1]}{found[2]}view/{target}{found[2]}"

        yield name, IMPORT.sub(rename, scripts[name])


def _address(name: str, content: bytes) -> str:
    kind = "text/javascript" if name.endswith(".js") else mimetypes.guess_type(name)[0] or "text/xml"
    return f"data:{kind};charset=utf-8;base64,{base64.b64encode(content).decode()}"
