"""`run --watch`: from saving a test to its result on the screen."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.inputs import Inputs, caches, device_flags
from benchmarks.kernels import distinct_tests
from benchmarks.timing import Case, Command, Side, Timing, shadertrial

_SAVES = 15
_FIGURE = "figure.txt"
_BEFORE_ENTRY = "\n[numthreads("


def cases(inputs: Inputs) -> Iterator[Case]:
    def watching(suite: Callable[[], Path], test: str) -> Side:
        def ours(folder: Path) -> list[Command]:
            words = [sys.executable, "-m", "benchmarks.watching", suite(), test, *device_flags(inputs.drivers[0])]
            return [Command(words, caches(folder) | {"PYTHONPATH": str(Path(__file__).parents[1])})]

        return ours

    def remark(timing: Timing, folder: Path) -> str:
        return (folder / _FIGURE).read_text(encoding="utf-8")

    for name, ours in (
        ("of the suite", watching(lambda: inputs.tests, "Feature/HLSLLib/dot.32.test")),
        ("of 6,000", watching(lambda: inputs.generated(distinct_tests, 6000), "0/0.test")),
    ):
        yield Case(f"watch: saving one test {name}", ours, target="100 ms beyond the tools", remark=remark)


def main(suite: Path, name: str, flags: list[str]) -> None:
    """Each save makes a source that the compile cache has not seen. The test's own time is what its result records."""
    shutil.copytree(suite, "test")
    test = Path("test", name)
    text, waits, own = test.read_text(encoding="utf-8"), [], []
    command = shadertrial("run", "--watch", "test", "--json", "-", *flags)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8") as process:
        try:
            _next_round(process)
            for save in range(_SAVES):
                time.sleep(0.3)
                began = time.perf_counter()
                test.write_text(text.replace(_BEFORE_ENTRY, f"\n// {save}{_BEFORE_ENTRY}"), encoding="utf-8")
                own.append(_next_round(process))
                waits.append(time.perf_counter() - began)
        finally:
            process.terminate()
    beyond = statistics.median(wait - each for wait, each in zip(waits, own, strict=True))
    figure = f"{statistics.median(waits) * 1000:.0f} ms, of which {beyond * 1000:.0f} ms outside the test"
    Path(_FIGURE).write_text(figure, encoding="utf-8")


def _next_round(process: subprocess.Popen[str]) -> float:
    """Wait for the end of a round, and return the seconds that its last test took."""
    assert process.stdout
    seconds = 0.0
    for line in process.stdout:
        if line.startswith("{"):
            seconds = json.loads(line).get("seconds", 0.0)
        elif line.startswith("watching"):
            return seconds
    raise SystemExit("the watch has ended")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
