"""The modules that failed, packed into their result: by the time of a triage their compiler may be out of reach."""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.protocol import Layers
from shadertrial.records import Result
from shadertrial.runner.trial import Offload, Trial

_MOST_BYTES = 16 << 20
"""The most that one result keeps, before it is compressed."""


class _Kept(Struct, frozen=True, array_like=True):
    line: int
    pipeline: bytes
    modules: tuple[bytes, ...]
    printed: bool
    negated: bool


def with_modules(trial: Trial) -> Result:
    """The trial's result, which carries its modules if it failed on a device."""
    if not (trial.result.test_digest and trial.attempt and (offloads := trial.attempt.offloads)):
        return trial.result
    kept = [_Kept(each.line, each.pipeline, each.modules, each.printed, each.negated) for each in offloads]
    data = msgspec.msgpack.encode(kept)
    return replace(trial.result, offloads=zlib.compress(data)) if len(data) <= _MOST_BYTES else trial.result


def kept_offloads(result: Result) -> tuple[Offload, ...]:
    """What the offloader was given when this result failed, or nothing."""
    offloads = tuple(
        Offload(
            line=each.line,
            pipeline_path=Path(),
            pipeline=each.pipeline,
            modules=each.modules,
            layers=Layers(),
            printed=each.printed,
            negated=each.negated,
        )
        for each in _unpack(result.offloads)
    )
    return offloads if are_those_of(offloads, result) else ()


def are_those_of(offloads: Sequence[Offload], result: Result) -> bool:
    """Whether these begin with the very modules of the result. A run stops at its failure, and a build does not."""
    digests = [hashlib.sha256(module).hexdigest() for each in offloads for module in each.modules]
    return bool(result.modules) and tuple(digests[: len(result.modules)]) == result.modules


def _unpack(packed: bytes) -> list[_Kept]:
    """What is missing, damaged or too large counts as not kept."""
    try:
        return msgspec.msgpack.decode(zlib.decompressobj().decompress(packed, _MOST_BYTES), type=list[_Kept])
    except (zlib.error, msgspec.DecodeError):
        return []
