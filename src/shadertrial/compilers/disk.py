"""A folder of records that any number of processes share, and that may fail at any time without harm."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from shadertrial import __version__
from shadertrial.toolchain.directories import cache_directory

T = TypeVar("T")

DEFAULT_LIMIT = 512 << 20
_SHARDS = 16
"""The cache's folders, one for each first hex digit of a key. Each is trimmed to an equal share of the limit."""
_TRIMS_PER_FILL = 16
_BLOCK = 4096
_CHECKSUM = 4


class DiskCache:
    """A cache of files without locks. A record starts with its checksum, so a damaged one reads as absent."""

    def __init__(self, directory: Path, limit: int = DEFAULT_LIMIT) -> None:
        self._directory = directory
        self._shard_limit = limit // _SHARDS
        self._made: set[str] = set()

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(cache_directory() / name)

    @staticmethod
    def key(*parts: object) -> str:
        """A digest of plain data and Structs. Another version of shadertrial has other keys."""
        return hashlib.sha256(ascii((__version__, parts)).encode()).hexdigest()

    def get(self, key: str, kind: type[T]) -> T | None:
        path = f"{self._directory}/{key[0]}/{key}"
        try:
            with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 (a Path costs more than the read)
                data = stream.read()
            if data[:_CHECKSUM] != _checksum(key, data[_CHECKSUM:]):
                return None
            record = msgspec.msgpack.decode(data[_CHECKSUM:], type=kind)
        except (OSError, msgspec.DecodeError):
            return None
        with suppress(OSError):
            os.utime(path)
        return record

    def put(self, key: str, record: object) -> None:
        shard = self._directory / key[0]
        # A path that is not valid Unicode cannot be encoded.
        with suppress(OSError, UnicodeError):
            data = msgspec.msgpack.encode(record)
            if len(data) > self._shard_limit // 2:
                return
            if key[0] not in self._made:
                shard.mkdir(parents=True, exist_ok=True)
                self._made.add(key[0])
            with open(f"{shard}/{key}", "wb", buffering=0) as stream:  # noqa: PTH123
                stream.write(_checksum(key, data) + data)
            # Listing the shard costs more than a write, so trim only now and then, using the key as a random number.
            if int(key[-8:], 16) / 16**8 < _TRIMS_PER_FILL * max(len(data), _BLOCK) / self._shard_limit:
                self._trim(shard)

    def _trim(self, shard: Path) -> None:
        """Keep the most recently used records that fit."""
        files = [(path.stat(), path) for path in shard.iterdir()]
        used = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
            used += max(status.st_size, _BLOCK)
            if used > self._shard_limit:
                path.unlink(missing_ok=True)


def _checksum(key: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(_CHECKSUM, "little")
