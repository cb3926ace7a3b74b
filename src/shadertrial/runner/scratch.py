"""The temporary folders of tests."""

import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class ScratchFolders:
    """Lends temporary folders. They are emptied and reused, since making and removing one is slow."""

    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self._numbers = itertools.count()
        self._spare: list[Path] = []

    @contextmanager
    def lend(self) -> Iterator[Path]:
        """An empty folder that nothing else uses meanwhile."""
        try:
            folder = self._spare.pop()
        except IndexError:
            folder = self._parent / str(next(self._numbers))
            folder.mkdir()
        mode = folder.lstat().st_mode
        try:
            yield folder
        finally:
            try:
                _empty(folder, mode)
            except OSError:
                shutil.rmtree(folder, ignore_errors=True)
            else:
                self._spare.append(folder)


def _empty(folder: Path, mode: int) -> None:
    if folder.lstat().st_mode != mode:
        raise OSError("the test changed the folder's permissions, or put a link in its place")
    with os.scandir(folder) as entries:
        for entry in list(entries):
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry)
            else:
                os.unlink(entry)  # noqa: PTH108
