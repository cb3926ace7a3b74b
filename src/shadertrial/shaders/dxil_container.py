"""The container around DXIL: its parts, and the hash that tells the runtime that a validator has seen it."""

import math
import struct

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.records import ModuleFormat

MAGIC = ModuleFormat.DXIL.magic

_HEADER = struct.Struct("<4s16sHHII")
_PART_HEADER = struct.Struct("<4sI")
_HASH = slice(4, 20)


class ContainerError(Error):
    """The bytes are not a well-formed DXIL container."""


class Part(Struct, frozen=True):
    name: str
    """Four characters, such as `DXIL`, `PSV0` or `RTS0`."""
    offset: int
    data: bytes


class Container(Struct, frozen=True, kw_only=True):
    hash: bytes
    version: tuple[int, int]
    size: int
    parts: tuple[Part, ...]

    @property
    def signed(self) -> bool:
        return any(self.hash)

    @property
    def shader_model(self) -> tuple[int, int] | None:
        """The major and minor version, which are the two halves of the first byte of the program's header."""
        program = self.part("DXIL")
        return divmod(program[0], 0x10) if program else None

    @property
    def feature_flags(self) -> int:
        """The optional features that the shader needs, as Direct3D's `D3D_SHADER_FEATURE_` bits."""
        return int.from_bytes(self.part("SFI0") or b"", "little")

    def part(self, name: str) -> bytes | None:
        return next((part.data for part in self.parts if part.name == name), None)


def read_container(data: bytes) -> Container:
    if not data.startswith(MAGIC):
        raise ContainerError("not a DXIL container: it does not start with DXBC")
    try:
        _, digest, major, minor, size, count = _HEADER.unpack_from(data)
        parts = tuple(_read_part(data, offset) for offset in struct.unpack_from(f"<{count}I", data, _HEADER.size))
    except struct.error:
        raise ContainerError("the DXIL container is cut short") from None
    return Container(hash=digest, version=(major, minor), size=size, parts=parts)


def _read_part(data: bytes, offset: int) -> Part:
    name, size = _PART_HEADER.unpack_from(data, offset)
    (content,) = struct.unpack_from(f"{size}s", data, offset + _PART_HEADER.size)
    return Part(name.decode("latin-1"), offset, content)


def with_hash(data: bytes) -> bytes:
    """The container with its hash filled in. Nothing is validated."""
    return data[: _HASH.start] + container_hash(data) + data[_HASH.stop :]


def container_hash(data: bytes) -> bytes:
    """MD5 of all that follows the hash, with a padding of its own (hlsl-specs, INF-0004, "Validator Hashing")."""
    body = data[_HASH.stop :]
    whole = len(body) // 64 * 64
    bits = struct.pack("<I", len(body) * 8 & 0xFFFFFFFF)
    rest = body[whole:] + b"\x80"
    padded = bits + rest.ljust(56, b"\0") if len(rest) <= 56 else rest.ljust(64, b"\0") + bits + bytes(56)
    return _md5_blocks(body[:whole] + padded + struct.pack("<I", (len(body) * 2 | 1) & 0xFFFFFFFF))


# RFC 1321, section 3.4: for each of the 64 steps, its round, word, constant and rotation.
_ROTATIONS = ((7, 12, 17, 22), (5, 9, 14, 20), (4, 11, 16, 23), (6, 10, 15, 21))
_STEPS = tuple(
    (
        step // 16,
        (step, 5 * step + 1, 3 * step + 5, 7 * step)[step // 16] % 16,
        int(abs(math.sin(step + 1)) * 2**32),
        _ROTATIONS[step // 16][step % 4],
    )
    for step in range(64)
)


def _md5_blocks(blocks: bytes) -> bytes:
    """MD5's state after these blocks. `hashlib` cannot give it, since it always appends the standard padding."""
    state = [0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476]
    for words in struct.iter_unpack("<16I", blocks):
        a, b, c, d = state
        for stage, word, constant, rotation in _STEPS:
            if stage == 0:
                mixed = d ^ (b & (c ^ d))
            elif stage == 1:
                mixed = c ^ (d & (b ^ c))
            elif stage == 2:
                mixed = b ^ c ^ d
            else:
                mixed = c ^ (b | ~d)
            total = (a + mixed + constant + words[word]) & 0xFFFFFFFF
            a, d, c, b = d, c, b, (b + (total << rotation | total >> 32 - rotation)) & 0xFFFFFFFF
        state = [(old + new) & 0xFFFFFFFF for old, new in zip(state, (a, b, c, d), strict=True)]
    return struct.pack("<4I", *state)
