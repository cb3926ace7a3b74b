"""Sleeping until files may have changed."""

import os
import time
from collections.abc import Generator, Iterable
from pathlib import Path

import watchfiles

from shadertrial.compilers.stamps import stamp

_QUIET_MILLISECONDS = 8
"""The steps of one save come closer together than this."""
_LONGEST_BURST_MILLISECONDS = 50


class Notifier:
    """It only wakes its caller, who compares the files. So an event that the system loses only delays a rerun."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._folders: set[Path] = set()
        self._relevant: set[Path] = set()
        self._listed: set[Path] = set()
        self._watched: dict[Path, str] = {}
        """The inode of each folder, since one that was deleted and made again has to be watched afresh."""
        self._events: Generator[set[tuple[watchfiles.Change, str]], None, None] | None = None

    def add(self, paths: Iterable[str]) -> None:
        """Watch for these files. Neither they nor their folders need exist."""
        for path in set(paths) - self._paths:
            self._paths.add(path)
            for each in (Path(path), Path(os.path.realpath(path))):
                self._relevant.update((each, *each.parents))
                self._folders.add(next(filter(os.path.isdir, each.parents), each))

    def add_folders(self, folders: Iterable[Path]) -> None:
        """Watch for any entry of these folders."""
        for folder in set(folders) - self._listed:
            self._listed.update((folder, folder.resolve()))
            self._folders.add(folder)

    def wait(self, seconds: float) -> None:
        """Return after an event, after `seconds`, or as soon as more folders are being watched."""
        present = {folder: inode for folder in self._folders if (inode := stamp(folder).inode)}
        deadline = time.monotonic() + seconds
        if present != self._watched:
            self.close()
            self._watched, deadline = present, 0
            self._events = watchfiles.watch(
                *present,
                watch_filter=None,
                step=_QUIET_MILLISECONDS,
                debounce=_LONGEST_BURST_MILLISECONDS,
                rust_timeout=_LONGEST_BURST_MILLISECONDS,
                yield_on_timeout=True,
                recursive=False,
                ignore_permission_denied=True,
            )
        try:
            for changes in self._events or ():
                paths = (Path(path) for _, path in changes)
                matters = any(path in self._relevant or path.parent in self._listed for path in paths)
                if matters or time.monotonic() > deadline:
                    return
        except (OSError, RuntimeError):  # A folder has just gone, or the system allows no more watches.
            self._events = None
        time.sleep(seconds)

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events, self._watched = None, {}
