"""The files that one test reads and writes.

Often only built-in tools and DXC's library ever see a test's temporary files, and making and removing them would
be a third of the main process's work. So they are held in memory until something else needs them.
"""

import os
import re
from pathlib import Path

# A file system may refuse any other name, or take it for another: one that is overlong, or ends in a dot on Windows.
_PLAIN_NAME = re.compile(r"[\w .+,=@-]{0,200}\w", re.ASCII)


class Files:
    """Holds temporary files in memory. Call `flush` before starting a program or otherwise using the disk."""

    def __init__(self, empty_folder: Path | None = None) -> None:
        """Only files in `empty_folder` and its direct subfolders are held. Without that folder, all go to disk."""
        self._root = str(empty_folder) if empty_folder else None
        self._folders: set[str] = set()
        self._held: dict[str, tuple[str, bytes]] = {}
        """Each path and its contents, under a name that every spelling of the path has in common."""
        self._stand_ins: dict[str, bytes] = {}

    def stand_in(self, path: Path, data: bytes) -> None:
        """Make `read` give this data for a file, whatever is on disk. It is never written."""
        self._stand_ins[str(path)] = data

    def held(self, path: str) -> bytes | None:
        """The contents of a file that is held in memory, or None if it has to be read from disk."""
        if ".." in path and self._root and os.path.normcase(path).startswith(os.path.normcase(self._root)):
            self.flush()  # The path may pass through a folder that is not on disk yet.
        if not (found := self._held and self._held.get(_common_name(path))):
            return None
        if found[0] == path:
            return found[1]
        self.flush()  # Only the file system knows whether both names mean one file.
        return None

    def read(self, path: str) -> bytes:
        if self._stand_ins and (edited := self._stand_ins.get(str(Path(path)))) is not None:
            return edited
        if (data := self.held(path)) is not None:
            return data
        if self._root and path.startswith(self._root):
            self.flush()
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path and a buffer cost more than the read)
            return file.read()

    def make_folder(self, path: str) -> None:
        """Make a folder and its parents, unless it exists."""
        if not self._held and not self._folders and self.can_hold(path):
            self._folders.add(path)
        elif path not in self._folders:
            self.flush()
            Path(path).mkdir(parents=True, exist_ok=True)

    def write(self, path: str, data: bytes) -> None:
        self.held(path)  # That flushes if the file may be held under another spelling.
        if self.can_hold(path):
            self._held[_common_name(path)] = path, data
        else:
            self.flush()
            Path(path).write_bytes(data)

    def flush(self) -> None:
        """Write the files that are held in memory to disk."""
        folders, held = self._folders, self._held
        self._root, self._folders, self._held = None, set(), {}
        for folder in folders:
            Path(folder).mkdir()
        for path, data in held.values():
            Path(path).write_bytes(data)

    def can_hold(self, path: str) -> bool:
        """Whether `write` would keep this file in memory."""
        folder, name = os.path.split(path)
        within = folder == self._root or folder in self._folders
        return within and path not in self._folders and bool(_PLAIN_NAME.fullmatch(name))


def _common_name(path: str) -> str:
    return os.path.normpath(path).casefold()
