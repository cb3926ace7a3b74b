"""The files of a compiler and a driver, and waiting until a build has finished writing them."""

import os
import re
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from shadertrial.compilers.model import Compiler
from shadertrial.compilers.native import ANY_LIBRARY, is_native
from shadertrial.compilers.stamps import stamp
from shadertrial.devices.protocol import DeviceSpec
from shadertrial.devices.specs import LOADER_VARIABLES
from shadertrial.runner.session import Session

_QUIET_SECONDS = 0.3
_SECONDS_TO_REAPPEAR = 3
_WORD = re.compile(r"""[^\s"'=:;()]+""")
_ELF_64 = b"\x7fELF\x02\x01"
_ELF_SECTIONS = struct.Struct("<40xQ10xHH2x")
"""From an ELF header: where the table of sections starts, the size of an entry, and their number."""


def compiler_files(compiler: Compiler) -> Iterator[str]:
    """For a wrapper script, these include the programs and libraries that it names by their whole paths."""
    yield compiler.path
    yield from (file.path for file in compiler.files)
    with suppress(OSError):
        if not compiler.identity and not is_native(Path(compiler.path)):
            for word in _WORD.findall(Path(compiler.path).read_text("utf-8", "replace")):
                is_code = ANY_LIBRARY.fullmatch(word) or os.access(word, os.X_OK)
                if is_code and Path(word).is_absolute() and Path(word).is_file():
                    yield word


def driver_files(session: Session, device: DeviceSpec) -> Iterator[str]:
    """The libraries that the device's worker has loaded, and the files by which the user chose them."""
    yield from session.call_on_device(device, loaded_libraries)
    if os.path.isfile(device.argument):  # noqa: PTH113 (never raises)
        yield device.argument
    variables = {**os.environ, **dict(device.environment)}
    manifests = {each for name in LOADER_VARIABLES for each in variables.get(name, "").split(os.pathsep) if each}
    for manifest in (Path(each).absolute() for each in manifests):
        yield str(manifest)
        with suppress(OSError, ValueError, LookupError, TypeError):
            yield str(manifest.parent / msgspec.json.decode(manifest.read_bytes())["ICD"]["library_path"])


def loaded_libraries() -> list[str]:
    """This runs in a worker. macOS does not tell."""
    if sys.platform == "darwin":
        return []
    return [each.path for each in psutil.Process().memory_maps() if ANY_LIBRARY.fullmatch(each.path)]


def wait_until_written(paths: Sequence[str]) -> None:
    """Return once the files have stopped changing and look whole. One that is missing gets a while to come back."""
    began, before = time.monotonic(), None
    while True:
        now = [stamp(path) for path in paths]
        may_reappear = time.monotonic() - began < _SECONDS_TO_REAPPEAR and not all(file.size for file in now)
        if now == before and not may_reappear and not any(map(_is_cut_short, paths)) and not _have_writer(paths):
            return
        before = now
        time.sleep(_QUIET_SECONDS)


def _is_cut_short(path: str) -> bool:
    """Whether it is an ELF file that ends before its table of sections does, which linkers put last."""
    with suppress(OSError, struct.error), Path(path).open("rb") as file:
        if (header := file.read(_ELF_SECTIONS.size)).startswith(_ELF_64):
            start, size, number = _ELF_SECTIONS.unpack(header)
            return bool(file.seek(0, os.SEEK_END) < start + size * number)
    return False


def _have_writer(paths: Sequence[str]) -> bool:
    """Whether one of the user's programs has one of the files open for writing. Only Linux tells."""
    if sys.platform != "linux":
        return False
    wanted = set(map(os.path.realpath, paths))
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            is_own = process.uids().real == os.getuid()
            if is_own and any(file.path in wanted and file.mode != "r" for file in process.open_files()):
                return True
    return False
