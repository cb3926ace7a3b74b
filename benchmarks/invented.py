"""An invented history of a suite on the 29 built-in workflows: python -m benchmarks.invented STORE [TESTS [DAYS]].

It has long-standing XFAILs, regressions that span several tests, stale XFAILs, flakes and a failure that changes kind.
"""

import itertools
import random
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from shadertrial.records import Configuration, Element, Kind, Mismatch, Outcome, Result, Run, Status, Step, status_of
from shadertrial.results.exchange import to_lines
from shadertrial.results.store import Store
from shadertrial.results.timeline import Column
from shadertrial.results.workflows import Workflows
from shadertrial.suite.expressions import holds

_TOPICS = {
    "Math": "lerp smoothstep rsqrt frexp reflect saturate atan2 exp2 fmod normalize",
    "Waves": "prefix-sum ballot read-lane active-min quad-swap match",
    "Buffers": "append counter stride byte-address nested-struct matrix-layout",
    "Textures": "gather sample-bias mip-chain load-array",
}
_WIDTHS = ("16", "32", "64", "vec2", "vec4")
_CONDITIONS = (
    *("Clang", "Clang && Vulkan", "Metal", "DXC && Vulkan", "QC && DirectX", "NV && DirectX && Clang", "WARP"),
    *("Clang && !Vulkan", "AMD && Vulkan && DXC", "Intel && DirectX", "Metal && DXC || QC && Vulkan"),
)
_SEED = 3
_EPOCH = datetime(2026, 3, 1)
_PASSED = Outcome(kind=Kind.PASSED)

_CRASH = Outcome(
    kind=Kind.CRASH,
    step=Step.EXECUTE,
    line=58,
    signature="crash in gpucompiler64.dll: STATUS_ACCESS_VIOLATION",
    message="STATUS_ACCESS_VIOLATION in gpucompiler64.dll",
    exit_code=0xC0000005,
    exit_name="STATUS_ACCESS_VIOLATION",
    module="gpucompiler64.dll",
    excerpt="$ offloader pipeline.yaml a.o\nException Code: 0xC0000005\n#0 0x7ff810203040 (gpucompiler64.dll+0x3040)",
)
_REFUSAL = Outcome(
    kind=Kind.CRASH,
    step=Step.COMPILE,
    line=57,
    signature="crash in compiler: Assertion failed: isa<VectorType>(Ty)",
    message="Assertion failed: isa<VectorType>(Ty)",
    exit_code=1,
    excerpt="$ clang-dxc -spirv -T cs_6_5 -Fo a.o source.hlsl\nAssertion failed: isa<VectorType>(Ty)",
)


@dataclass
class _Bug:
    condition: str
    outcome: Outcome
    days: range
    xfail: bool = False
    rate: float = 1


def invent(path: Path, tests: int = 1000, days: int = 90) -> None:
    with Store(path) as store:
        store.record_all(_columns(tests, days))


def result_files(folder: Path, tests: int) -> None:
    """One night's `run --json` files: four shards for each configuration."""
    folder.mkdir()
    for (number, column), shard in itertools.product(enumerate(_columns(tests, 1)), range(4)):
        part = Column(msgspec.structs.replace(column.run, shard=(shard + 1, 4)), column.results[shard::4])
        (folder / f"{number}-{shard}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(to_lines([part])))


def test_files(folder: Path, tests: int) -> None:
    """The suite, as far as its directives go, with the XFAIL lines that the history shows."""
    for name, bugs in _suite(random.Random(_SEED), tests, 1).items():
        xfails = (f"# Bug https://example.com/{name}\n# XFAIL: {bug.condition}\n\n" for bug in bugs if bug.xfail)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{''.join(xfails)}# RUN: %offloader %s\n", encoding="utf-8")


def crashing_test() -> str:
    """One that began to crash in the last days, whatever the size of the history."""
    suite = _suite(random.Random(_SEED), 1000, 1)
    return next(name for name, bugs in suite.items() if [bug.outcome for bug in bugs] == [_CRASH])


def _suite(chance: random.Random, tests: int, days: int) -> dict[str, list[_Bug]]:
    return {name: _bugs(chance, days) for name in names(tests)}


def names(count: int) -> list[str]:
    stems = [f"{folder}/{topic}" for folder, topics in _TOPICS.items() for topic in topics.split()]
    plain = [f"{stem}.{width}" for width in _WIDTHS for stem in stems]
    return [f"{plain[n % len(plain)]}{f'-{n // len(plain)}' * (n >= len(plain))}.test" for n in range(count)]


def _wrong_value(chance: random.Random) -> Outcome:
    def bits(value: float) -> int:
        return int.from_bytes(struct.pack("<f", value), "little")

    elements = tuple(Element(index, bits(index / 3 + 1), bits(0)) for index in sorted(chance.sample(range(16), 4)))
    mismatch = Mismatch(buffer="Out", rule="BufferExact", format="Float32", elements=elements, differing=4, length=16)
    return Outcome(
        kind=Kind.WRONG_VALUE,
        step=Step.EXECUTE,
        line=58,
        signature="wrong value in Out (Float32): zero",
        message=f"Out[{elements[0].index}] is 0 (4 of 16 elements differ)",
        exit_code=1,
        mismatches=(mismatch,),
        excerpt="$ offloader pipeline.yaml a.o\nTest failed: Result\nComparison Rule: BufferExact",
    )


def _bugs(chance: random.Random, days: int) -> list[_Bug]:
    """One test's. Half the tests carry an XFAIL, as upstream's do."""
    always, condition, luck = range(days), chance.choice(_CONDITIONS), chance.random()
    if luck < 0.03:
        return [_Bug("QC && Vulkan && Clang", _CRASH, range(days - 2, days))]
    if luck < 0.05:
        return [_Bug("Clang && Vulkan", _REFUSAL, range(days - 1, days))]
    if luck < 0.06:
        return [_Bug("AMD && DirectX", _wrong_value(chance), range(days - 6, days))]
    if luck < 0.08:
        return [_Bug("Intel && Vulkan && DXC", _wrong_value(chance), always, rate=0.25)]
    if luck < 0.10:
        return [_Bug(condition, _wrong_value(chance), range(days - 9), xfail=True)]
    if luck < 0.11:
        return [_Bug("QC && Vulkan && Clang", _CRASH, range(days - 2, days), xfail=True),
                _Bug("Clang && Vulkan", _wrong_value(chance), always, xfail=True)]  # fmt: skip
    conditions = chance.sample(_CONDITIONS, chance.choice((0, 0, 0, 1, 1, 2)))
    return [_Bug(each, _wrong_value(chance), always, xfail=True) for each in conditions]


def _columns(tests: int, days: int) -> Iterator[Column]:
    chance = random.Random(_SEED)
    bugs = _suite(chance, tests, days)
    for number, configuration in enumerate(Workflows().configurations):
        passes = {test: Result(test=test, configuration=configuration.name, status=Status.PASS) for test in bugs}
        here = {test: [bug for bug in bugs[test] if holds(bug.condition, configuration.features)] for test in bugs}
        for day in range(days):
            results = [_result(passes[test], here[test], day, chance) if here[test] else passes[test] for test in bugs]
            yield Column(_run(configuration, number, day), results)


def _result(passing: Result, bugs: list[_Bug], day: int, chance: random.Random) -> Result:
    outcome = next((bug.outcome for bug in bugs if day in bug.days and chance.random() < bug.rate), _PASSED)
    status = status_of(outcome, expected_to_fail=any(bug.xfail for bug in bugs))
    return Result(test=passing.test, configuration=passing.configuration, status=status, outcome=outcome)


def _run(configuration: Configuration, number: int, day: int) -> Run:
    commits = random.Random(day)
    return Run(
        id=str(7_000_000 + 100 * day + number),
        configuration=configuration,
        started=f"{_EPOCH + timedelta(days=day, hours=3, minutes=number):%Y-%m-%dT%H:%M:%SZ}",
        origin="github",
        branch="main",
        event="schedule",
        compiler_commit=commits.randbytes(5).hex(),
        suite_commit=commits.randbytes(5).hex(),
    )


if __name__ == "__main__":
    invent(Path(sys.argv[1]), *map(int, sys.argv[2:]))
