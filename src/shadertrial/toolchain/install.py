"""Changing the toolchain's folder without leaving anything half-made, and fetching the pinned packages into it."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock

from shadertrial.errors import Error
from shadertrial.toolchain.directories import TOOLCHAIN_VARIABLE, toolchain_directory

CHANNEL = "conda-forge"
_PARTIAL = "partial-"


def install(pins: Mapping[str, str], prefix: Path, libraries: Path) -> None:
    """Install the packages in `prefix`. `libraries` is the folder below it where shared libraries go."""
    with building(prefix) as work:
        if not work:
            return
        print(
            f"Fetching lavapipe {pins['mesa-lavapipe']}, the Vulkan loader, the validation layer and SPIRV-Tools "
            f"from {CHANNEL} into {prefix.parent}. This happens once.",
            file=sys.stderr,
        )
        _download(pins, work, prefix)
        _anchor_layers(work / "prefix", prefix, libraries)


@contextmanager
def building(prefix: Path) -> Iterator[Path | None]:
    """Give a temporary folder, whose subfolder `prefix` is renamed into place if all goes well.

    Gives None if another process has installed the prefix meanwhile.
    """
    with _locked(prefix.parent):
        if prefix.is_dir():
            yield None
        else:
            work = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=prefix.parent))
            yield work
            (work / "prefix").rename(prefix)


def remove(prefixes: Sequence[Path]) -> None:
    """Delete folders of the toolchain. Each is renamed first, so that no half of one is ever taken as installed."""
    directory = toolchain_directory()
    if directory.is_dir():
        with _locked(directory):
            for prefix in filter(Path.is_dir, prefixes):
                prefix.rename(Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=directory), "prefix"))


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    """Hold the folder's lock, and on leaving clear away unfinished work, a killed process's included."""
    lock = filelock.FileLock(directory / "lock")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        print(f"Waiting for another shadertrial that is working in {directory}.", file=sys.stderr)
        lock.acquire()
    except OSError as error:
        raise Error(f"cannot write to {directory} ({error.strerror}): set {TOOLCHAIN_VARIABLE} to a folder") from None
    try:
        yield
    finally:
        for partial in directory.glob(f"{_PARTIAL}*"):
            shutil.rmtree(partial, ignore_errors=True)
        lock.release()


def _download(pins: Mapping[str, str], work: Path, prefix: Path) -> None:
    """After a failure rattler's threads go on writing, and only the end of their process stops them."""
    packages = [f"{name} =={version}" for name, version in pins.items()]
    command = [sys.executable, "-m", "shadertrial.toolchain.download", CHANNEL, str(work), str(prefix), *packages]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, errors="replace")
    if done.returncode:
        raise Error(_advice(done.stdout.strip() or f"the download ended with status {done.returncode}", prefix))


def _anchor_layers(built: Path, prefix: Path, libraries: Path) -> None:
    """Write full library paths into the layers' manifests, so that any Vulkan loader can find the layers."""
    for manifest in built.glob("**/explicit_layer.d/*.json"):
        document = json.loads(manifest.read_bytes())
        name = document["layer"]["library_path"]
        if (built / libraries.relative_to(prefix) / name).is_file():
            document["layer"]["library_path"] = str(libraries / name)
            manifest.write_text(json.dumps(document, indent=4), encoding="utf-8")


def _advice(cause: str, prefix: Path) -> str:
    return "\n".join(
        [
            f"could not fetch the pinned toolchain from {CHANNEL}: {cause}",
            "With a network (set HTTPS_PROXY behind a proxy), run `shadertrial toolchain install`.",
            f"Without one, run that on a machine of the same kind with {TOOLCHAIN_VARIABLE}={prefix.parent}, "
            "and copy the folder to the same place here.",
            "Or install a Vulkan driver and the Vulkan SDK, which shadertrial then uses.",
        ]
    )
