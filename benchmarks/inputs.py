"""What the cases are given."""

import hashlib
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peer import Peer
from shadertrial.toolchain.directories import CACHE_VARIABLE, TOOLCHAIN_VARIABLE, toolchain_directory


@dataclass(frozen=True)
class Inputs:
    corpus: Path
    peer: Peer | None
    drivers: list[Path | None]
    """Vulkan manifests; None is the machine's default device. A case on one driver takes the first."""
    workers: int
    sample: int
    """How many tests the case for a GPU takes."""
    scratch: Path

    @property
    def tests(self) -> Path:
        return self.corpus / "offload-suite" / "test"

    @property
    def golden_images(self) -> Path:
        return self.corpus / "golden-images"

    def generated(self, make: Callable[..., None], *arguments: object) -> Path:
        """The file or folder that `make(path, *arguments)` writes, made when it is first asked for."""
        path = self.scratch / f"{make.__name__}-{hashlib.sha256(repr(arguments).encode()).hexdigest()[:8]}"
        finished = path.with_suffix(".finished")
        if not finished.exists():
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)  # What an interrupted command left.
            # A command's peak memory starts from that of the process that spawns it, so this one has to stay small.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(make, path, *arguments).result()
            finished.touch()
        return path


def caches(folder: Path, *, warm: bool = False) -> dict[str, str]:
    """Every cache is in the folder, so a new folder is a cold start. Cold also turns the drivers' caches off."""
    return {
        CACHE_VARIABLE: str(folder / "cache"),
        TOOLCHAIN_VARIABLE: str(toolchain_directory()),
        "MESA_SHADER_CACHE_DIR": str(folder / "mesa"),
        "MESA_SHADER_CACHE_DISABLE": "false" if warm else "true",
        "__GL_SHADER_DISK_CACHE": "1" if warm else "0",
        "__GL_SHADER_DISK_CACHE_PATH": str(folder),
    }


def device_flags(*drivers: Path | None) -> list[str]:
    return [f"--device=icd:{driver}" for driver in drivers if driver]


def loader_variables(driver: Path | None) -> dict[str, str]:
    return {"VK_DRIVER_FILES": str(driver)} if driver else {}
