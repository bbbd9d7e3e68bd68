"""Lets a bot's own uid reach chosen paths under folders that it may not enter, such as a Python in /root.

In the launcher's private mount namespace such a folder is covered by an empty one, and only the chosen
paths are mounted back. So a bot needs no capability, and cannot even see that the rest exists.
"""

import os
import stat
from pathlib import Path
from typing import Final

from matchyard_arena.sandbox import libc

CLONE_NEWNS: Final = 0x20000
MS_BIND: Final = 0x1000
MS_REC: Final = 0x4000
MS_SLAVE: Final = 0x80000


class Mounts:
    def __init__(self) -> None:
        """Move this process into a mount namespace of its own. Raises OSError where that is not allowed."""
        libc.call("unshare", CLONE_NEWNS)
        libc.call("mount", None, b"/", None, MS_REC | MS_SLAVE, None)
        self._covered: dict[Path, int] = {}  # A descriptor of what lies under each cover
        self._mounted: dict[Path, int] = {}  # The inode that each path was given

    def reveal(self, path: Path) -> None:
        """Make an absolute path reachable by any uid, if it exists."""
        cover = None
        for ancestor in reversed(path.parents):
            if ancestor in self._mounted:
                cover = None
            if cover is None and ancestor not in self._covered and _is_closed(ancestor):
                self._covered[ancestor] = os.open(ancestor, os.O_PATH)
                libc.call("mount", b"tmpfs", bytes(ancestor), b"tmpfs", 0, b"mode=755")
            if ancestor in self._covered:
                cover = ancestor
        if cover is not None:
            self._mount(Path(f"/proc/self/fd/{self._covered[cover]}") / path.relative_to(cover), path)

    def _mount(self, source: Path, path: Path) -> None:
        if not source.exists() or self._mounted.get(path) == (inode := source.stat().st_ino):
            return
        if path in self._mounted:
            libc.call("umount", bytes(path))  # It has been replaced since.
        path.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            path.mkdir(exist_ok=True)
        else:
            path.touch()
        libc.call("mount", bytes(source), bytes(path), None, MS_BIND | MS_REC, None)
        self._mounted[path] = inode


def _is_closed(folder: Path) -> bool:
    return folder.is_dir() and not folder.stat().st_mode & stat.S_IXOTH
