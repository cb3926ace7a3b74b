"""The commands that work from recorded results, on invented histories. No peer does these jobs."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.invented import crashing_test, invent, result_files, test_files
from benchmarks.timing import Case, Command, shadertrial

# Tests and days, on 29 configurations.
_USUAL, _LONG, _WIDE = (1000, 90), (1000, 345), (10_000, 10)
_SIZES = {_USUAL: "1,000 tests for 90 days", _LONG: "ten million results", _WIDE: "10,000 tests for 10 days"}


def cases(inputs: Inputs) -> Iterator[Case]:
    def case(command: str, size: tuple[int, int], target: str = "") -> Case:
        operands = {"TEST": crashing_test, "SUITE": lambda: inputs.generated(test_files, size[0])}

        def ours(folder: Path) -> list[Command]:
            words = [operands[word]() if word in operands else word for word in command.split()]
            return [Command(shadertrial(*words, "--store", inputs.generated(invent, *size)), may_fail=True)]

        return Case(f"{command}: {_SIZES[size]}", ours, target=target)

    def merge(tests: int) -> Case:
        def ours(folder: Path) -> list[Command]:
            return [Command(shadertrial("merge", inputs.generated(result_files, tests)), may_fail=True)]

        return Case(f"merge: {tests:,} tests on 29 configurations, in 116 files", ours)

    yield case("matrix TEST", _LONG, "0.3 s")
    yield case("history TEST", _LONG, "0.3 s")
    yield case("report TEST", _LONG)
    yield case("matrix --run latest", _LONG)
    for command in ("matrix", "xfail SUITE", "triage"):
        yield from (case(command, size) for size in (_USUAL, _WIDE))
    yield case("dashboard", _USUAL, "10 s")
    yield case("dashboard", _WIDE)
    yield from map(merge, (1000, 10_000))
