"""The temporary folder of one command. If the command is killed outright, a later one removes the folder."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_PREFIX = "shadertrial-"
_LOCK = ".shadertrial-lock"

if sys.platform != "win32":
    import fcntl


class WorkFolder:
    """Its owner holds a file in it, which the system lets go of however the owner ends."""

    def __init__(self) -> None:
        remove_abandoned()
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        if sys.platform == "win32":
            self._lock = (self.path / _LOCK).open("wb")
        else:
            # The file gets its name once it is locked, so that nobody sees it free. Without locks it never does.
            draft = self.path / f"{_LOCK}.new"
            self._lock = draft.open("wb")
            with suppress(OSError):
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                draft.rename(self.path / _LOCK)

    def close(self) -> None:
        self._lock.close()
        shutil.rmtree(self.path, ignore_errors=True)


def remove_abandoned() -> None:
    with suppress(OSError):
        for name in os.listdir(tempfile.gettempdir()):  # noqa: PTH208 (a Path for every entry would slow each start)
            if name.startswith(_PREFIX) and _is_abandoned(folder := Path(tempfile.gettempdir(), name)):
                shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(folder: Path) -> bool:
    with suppress(OSError):
        if sys.platform == "win32":
            (folder / _LOCK).unlink()  # Windows refuses while the file is open.
            return True
        elif folder.lstat().st_uid == os.getuid():  # noqa: RET505 (mypy skips a branch by its platform)
            with (folder / _LOCK).open("r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
    return False
