"""Pipelines that have been loaded before. Reading one's YAML costs a worker more than setting it up on the device."""

import hashlib
from functools import cache
from os import PathLike
from pathlib import Path

import msgspec

from shadertrial.compilers.disk import DiskCache
from shadertrial.compilers.stamps import stamp
from shadertrial.pipeline import load
from shadertrial.pipeline.model import Pipeline
from shadertrial.toolchain.directories import cache_directory

_LIMIT = 64 << 20
_MAX_BUFFER_BYTES = 64 << 10  # A large buffer is nearly always a fill, which is quicker made than read.


def load_pipeline(data: bytes, path: str | PathLike[str]) -> Pipeline:
    """Load a pipeline through the disk cache. One that fails to load is never cached."""
    disk, key = _disk(), hashlib.sha256(_reader() + data).hexdigest()
    if pipeline := disk.get(key, Pipeline):
        return pipeline
    pipeline = load.load_pipeline(data, path)
    if sum(len(block) for buffer in pipeline.buffers for block in buffer.data) <= _MAX_BUFFER_BYTES:
        disk.put(key, pipeline)
    return pipeline


def prepare() -> None:
    """Do the work of a first load that does not depend on the pipeline."""
    _reader()
    msgspec.msgpack.Decoder(Pipeline)


@cache
def _disk() -> DiskCache:
    return DiskCache(cache_directory() / "pipelines", _LIMIT)


@cache
def _reader() -> bytes:
    """A digest that changes with the code that reads pipelines, even where the version does not."""
    return DiskCache.key(*map(stamp, sorted(Path(load.__file__).parent.glob("*.py")))).encode()
