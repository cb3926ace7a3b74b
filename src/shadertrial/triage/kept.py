"""The modules that failed, kept in the user's cache: by the time of a triage their compiler may have been rebuilt."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from shadertrial.compilers.disk import DiskCache
from shadertrial.devices.protocol import Layers
from shadertrial.records import Result
from shadertrial.runner.trial import Offload, Trial

_CACHE = "failures"


class _Kept(Struct, frozen=True, array_like=True):
    line: int
    pipeline: bytes
    modules: tuple[bytes, ...]
    printed: bool
    negated: bool


def keep_modules(trial: Trial) -> None:
    """Keep the modules of a test that failed on a device. Nothing is kept for any other test."""
    if trial.result.test_digest and trial.attempt and (offloads := trial.attempt.offloads):
        kept = [_Kept(each.line, each.pipeline, each.modules, each.printed, each.negated) for each in offloads]
        cache, key = DiskCache.named(_CACHE), _key(trial.result)
        if cache.get(key, list[_Kept]) != kept:  # Most failures are the last run's too.
            cache.put(key, kept)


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
        for each in DiskCache.named(_CACHE).get(_key(result), list[_Kept]) or ()
    )
    return offloads if are_those_of(offloads, result) else ()


def are_those_of(offloads: Sequence[Offload], result: Result) -> bool:
    """Whether these begin with the very modules of the result. A run stops at its failure, and a build does not."""
    digests = [hashlib.sha256(module).hexdigest() for each in offloads for module in each.modules]
    return bool(result.modules) and tuple(digests[: len(result.modules)]) == result.modules


def _key(result: Result) -> str:
    return DiskCache.key(result.test_digest, result.modules, result.fingerprint)
