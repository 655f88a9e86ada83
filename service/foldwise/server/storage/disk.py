"""Keeping a disk from filling so far that nothing can be deleted from it.

Deleting a record takes space, since SQLite logs a change before making it. So blobs leave a margin
free; and in case another program takes that, a reserve of files is held, to be given up in need.
"""

import os
from contextlib import suppress
from pathlib import Path

from foldwise.errors import UnavailableError

_MARGIN_BYTES = 64 * 2**20
_MARGIN_FILES = 32
_PIECES = 16
_PIECE_BYTES = 2**19


class FullError(UnavailableError):
    def __init__(self, *_: object) -> None:
        detail = "The server's disk is too full. Delete datasets, models or jobs to make room."
        super().__init__("storage_full", detail)


def room(folder: Path) -> int | None:
    """The free bytes beyond the margin, or None on a filesystem that does not say."""
    disk = _statistics(folder)
    if disk.f_files and disk.f_favail < _MARGIN_FILES:
        return 0
    return max(0, disk.f_bavail * disk.f_frsize - _margin(disk)) if disk.f_blocks else None


def check_room(folder: Path, size: int = 0) -> None:
    """The last write may reach into the margin, so that a disk that refuses small ones is full."""
    left = room(folder)
    if left is not None and (not left or size > left + _margin(_statistics(folder)) * 3 // 4):
        raise FullError


def is_exhausted(folder: Path) -> bool:
    """Whether not even a few small files would fit."""
    disk = _statistics(folder)
    return disk.f_bavail < 16 < disk.f_blocks or disk.f_favail < 4 < disk.f_files


class Reserve:
    """Several files, so that it is spent a little at a time, and frees inodes too."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pieces = [folder / str(number) for number in range(_PIECES)]

    def refill(self) -> None:
        """As far as there is room."""
        with suppress(OSError):
            for piece in self._pieces:
                if not piece.exists() and room(self._folder) != 0:
                    self._folder.mkdir(exist_ok=True)
                    size = min(_PIECE_BYTES, _margin(_statistics(self._folder)) // 32)
                    piece.write_bytes(os.urandom(size))  # Zeros might be compressed away.

    def spend(self) -> bool:
        """Free a piece, if any is left."""
        for piece in self._pieces:
            with suppress(OSError):
                piece.unlink()
                return True
        return False


def _statistics(folder: Path) -> os.statvfs_result:
    return os.statvfs(next(place for place in (folder, *folder.parents) if place.exists()))


def _margin(disk: os.statvfs_result) -> int:
    return min(_MARGIN_BYTES, disk.f_blocks * disk.f_frsize // 8)
