"""Taking named files out of a release's archive.

A member is only ever copied to a name that the caller chose, so no path or link in an archive can reach the disk.
"""

import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO

from msgspec import Struct

from shadertrial.errors import Error


class Wanted(Struct, frozen=True):
    name: str
    """Where the file goes, below the release's folder."""
    source: str
    """Its path in the archive, in any case and below any top folder."""
    required: bool = True


def unpack(archive: Path, files: Sequence[Wanted], folder: Path, origin: str) -> None:
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                _copy(zipped.namelist(), zipped.open, files, folder, origin)
        else:
            with tarfile.open(archive) as tar:  # `extractfile` follows a link to another member, as `bin/dxc` may be.
                _copy(tar.getnames(), tar.extractfile, files, folder, origin)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, KeyError) as error:
        raise Error(f"{origin} is damaged, so nothing was installed: {str(error).splitlines()[0]}") from None


def _copy(
    members: Iterable[str], read: Callable[[str], IO[bytes] | None], files: Sequence[Wanted], folder: Path, origin: str
) -> None:
    shortest_first = sorted(members, key=len)
    for file in files:
        # Archives that were packed on Windows may have backslashes.
        pattern = re.compile(rf"(.*/)?{re.escape(file.source)}", re.IGNORECASE)
        member = next((name for name in shortest_first if pattern.fullmatch(name.replace("\\", "/"))), None)
        if stream := member and read(member):
            path = folder / file.name
            path.parent.mkdir(parents=True, exist_ok=True)
            with stream, path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            path.chmod(0o755)  # Several of DXC's Linux archives have lost the executable bit.
        elif file.required:
            raise Error(f"{origin} has no {file.source}, so nothing was installed")
