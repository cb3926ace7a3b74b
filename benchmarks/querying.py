"""The commands that read the store, on invented histories. No peer does these jobs."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.invented import invent, names
from benchmarks.timing import Case, Command, shadertrial

_USUAL, _TEN_MILLION = (1000, 90), (1000, 345)


def cases(inputs: Inputs) -> Iterator[Case]:
    def case(name: str, size: tuple[int, int], *arguments: str, target: str = "") -> Case:
        def ours(folder: Path) -> list[Command]:
            store = inputs.scratch / "invented-{}-{}.db".format(*size)
            if not store.exists():
                invent(store, *size)
            return [Command(shadertrial(*arguments, "--store", store))]

        return Case(name, ours, target=target)

    test = names(1000)[-1]
    yield case("matrix TEST: ten million results", _TEN_MILLION, "matrix", test, target="0.3 s")
    yield case("history TEST: ten million results", _TEN_MILLION, "history", test, target="0.3 s")
    yield case("matrix: ten million results", _TEN_MILLION, "matrix")
    yield case("matrix --run latest: ten million results", _TEN_MILLION, "matrix", "--run", "latest")
    yield case("dashboard: 1,000 tests, 29 configurations, 90 days", _USUAL, "dashboard", target="10 s")
    yield case("dashboard: ten million results", _TEN_MILLION, "dashboard")
