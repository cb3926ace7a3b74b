"""Where shadertrial keeps what it can fetch or compute again."""

import os
from pathlib import Path

CACHE_VARIABLE = "SHADERTRIAL_CACHE_DIR"
TOOLCHAIN_VARIABLE = "SHADERTRIAL_TOOLCHAIN_DIR"


def cache_directory() -> Path:
    """The user's cache folder. It need not exist, nor be writable."""
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).absolute()
    import platformdirs

    return platformdirs.user_cache_path("shadertrial", appauthor=False)


def toolchain_directory() -> Path:
    """The folder of the pinned toolchain, by default inside the cache."""
    chosen = os.environ.get(TOOLCHAIN_VARIABLE)
    return Path(chosen).absolute() if chosen else cache_directory() / "toolchain"
