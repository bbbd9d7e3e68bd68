"""Shows an external referee's match with that referee's own viewer.

Its scripts are someone else's. They run in a sandboxed frame, from one page that holds every file.
"""

import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from matchyard.replays import ExternalReplay
from matchyard.viewer import kaggle, sdk
from matchyard.viewer.page import STATIC, Recording


def has_frames(replay: ExternalReplay) -> bool:
    is_sdk = replay.file_name == "game.json" and "KEY_FRAME" in (replay.file_text or "")
    return is_sdk or replay.file_name == kaggle.EPISODE_NAME


def record_external(
    replay: ExternalReplay, names: Sequence[str], faults: Sequence[str | None], seed: int | None
) -> Recording:
    is_kaggle = replay.file_name == kaggle.EPISODE_NAME
    frames, seats = (kaggle.read_episode if is_kaggle else sdk.read_game)(replay, names)
    title, exchanges = "Kaggle" if is_kaggle else "CodinGame", list(zip(*seats, strict=True))
    return Recording(title, STATIC / "sdk-view.js", {}, seed, names, frames, exchanges, faults)


def board_page(referee: Path) -> str:
    """The page for the frame, from the archive or the folder of a referee's files."""
    files = dict(_files(referee))
    return (
        kaggle.board_page(files[kaggle.VIEWER_NAME]) if kaggle.VIEWER_NAME in files else sdk.board_page(files)
    )


def _files(referee: Path) -> Iterator[tuple[str, bytes]]:
    if referee.is_dir():
        for path in filter(Path.is_file, sorted(referee.rglob("*"))):
            yield str(path.relative_to(referee)), path.read_bytes()
        return
    with tarfile.open(referee) as tar:
        for member in tar:
            if member.isfile() and (file := tar.extractfile(member)):
                yield member.name, file.read()
