"""Taking named files out of a release's archive.

A member is only ever copied to a name that the caller chose, so no path or link in an archive can reach the disk.
"""

import gzip
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO

from msgspec import Struct

from shadertrial.errors import Error

MAX_FILE = 2 << 30
_CHUNK = 1 << 20
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, KeyError, RuntimeError)
"""`KeyError` is for a link to nothing, and `RuntimeError` for a circle of links, a password or an unknown method."""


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
            with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
                members = tar.getnames()
                stream.seek(0, os.SEEK_END)  # The checksum is verified at the end, which `tarfile` never reads.
                # `extractfile` follows a link to another member, as `bin/dxc` may be.
                _copy(members, tar.extractfile, files, folder, origin)
    except _DAMAGE as error:
        raise Error(f"{origin} is damaged, so nothing was installed: {str(error) or 'it ends too soon'}") from None
    except OSError as error:
        raise Error(f"could not unpack {origin}, so nothing was installed: {error}") from None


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
                while chunk := stream.read(_CHUNK):
                    copy.write(chunk)
                    if copy.tell() > MAX_FILE:
                        raise Error(f"{file.source} in {origin} is larger than {MAX_FILE >> 20} MiB")
            path.chmod(0o755)  # Several of DXC's Linux archives have lost the executable bit.
        elif file.required:
            raise Error(f"{origin} has no {file.source}, so nothing was installed")
