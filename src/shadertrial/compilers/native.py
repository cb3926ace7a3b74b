"""What each system calls DXC's libraries, and where it looks for them."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

COMPILER_LIBRARY = re.compile(r"(lib)?dxcompiler.*\.(so[\d.]*|dylib|dll)", re.IGNORECASE)
ANY_LIBRARY = re.compile(r".*\.(so(\.\d+)*|dylib|dll)", re.IGNORECASE)
VALIDATOR_LIBRARY = {"win32": "dxil.dll", "darwin": "libdxil.dylib"}.get(sys.platform, "libdxil.so")

_SEARCH_VARIABLE = {"win32": "PATH", "darwin": "DYLD_LIBRARY_PATH"}.get(sys.platform, "LD_LIBRARY_PATH")
_LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "DYLD_INSERT_LIBRARIES")
_MAGIC_NUMBERS = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def is_native(path: Path) -> bool:
    """Whether a program is machine code, not a script."""
    with path.open("rb") as stream:
        return stream.read(4).startswith(_MAGIC_NUMBERS)


def loader_settings(environment: Mapping[str, str]) -> tuple[str, ...]:
    """The values of the variables that decide which libraries a program gets."""
    return tuple(environment.get(name, "") for name in _LOADER_VARIABLES)


def validator_for(library: Path) -> str:
    """The signing validator that a compiler library would load, or an empty string."""
    folders = [str(library.parent), *filter(None, os.environ.get(_SEARCH_VARIABLE, "").split(os.pathsep))]
    candidates = (Path(folder, VALIDATOR_LIBRARY).absolute() for folder in folders)
    return next((str(path) for path in candidates if os.path.isfile(path)), "")  # noqa: PTH113 (never raises)
