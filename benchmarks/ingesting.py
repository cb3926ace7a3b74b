"""`ingest`, on the corpus's lit logs repeated as nightly runs repeat. No peer does this job."""

import gzip
import itertools
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.timing import Case, Command, shadertrial

_BUILD_STEPS = 6000  # About what ninja prints for DXC and for LLVM with Clang.


def cases(inputs: Inputs) -> Iterator[Case]:
    def case(name: str, shape: str, megabytes: int, *, files: bool = True) -> Case:
        def ours(folder: Path) -> list[Command]:
            source = inputs.generated(nights, inputs.corpus / "logs", shape, megabytes, files)
            return [Command(shadertrial("ingest", source, "--configuration=nightly"))]

        name = f"ingest: {megabytes} MB, {name}"
        return Case(name, ours, target="100 MB/s", remark=lambda timing, _: f"{megabytes / timing.wall:.0f} MB/s")

    report = min((inputs.corpus / "reports").glob("*.txt"))
    yield Case("ingest: one pasted report", lambda folder: [Command(shadertrial("ingest", report))])
    yield case("Actions job logs", "job", 300)
    yield case("lit logs", "bare", 30)
    yield case("lit logs", "bare", 300)
    yield case("lit logs in one file", "bare", 300, files=False)
    yield case("lit logs where no failure's text repeats", "unique", 100)


def nights(folder: Path, logs: Path, shape: str, megabytes: int, files: bool) -> None:
    texts = [gzip.decompress(path.read_bytes()).decode(errors="replace") for path in sorted(logs.glob("*.log.gz"))]
    # With one suite, every run is a night of one configuration.
    texts = [re.sub(r"OffloadTest-[\w-]+", "OffloadTest-vk", text) for text in texts]
    folder.mkdir()
    left = megabytes * 10**6
    for night, text in enumerate(itertools.cycle(texts)):
        with (folder / f"night-{night * files:05}.log").open("ab") as file:
            left -= file.write(_SHAPES[shape](text, night).encode())
        if left <= 0:
            return


def _bare(log: str, night: int) -> str:
    return re.sub(r"Testing Time: [\d.]+", f"Testing Time: {night}.00", log)


def _unique(log: str, night: int) -> str:
    """No failure's text has been seen before, so that nothing can be remembered."""
    return _bare(log, night).replace("/Output/", f"/Output{night}/")


def _job(log: str, night: int) -> str:
    """With the runner's heading, the build's output, and a timestamp on every line."""
    target = r"tools\clang\lib\Sema\CMakeFiles\obj.clangSema.dir"
    build = [f"[{n}/{_BUILD_STEPS}] Building CXX object {target}\\Source{n}.cpp.obj" for n in range(_BUILD_STEPS)]
    stamp = f"{(datetime(2026, 1, 1) + timedelta(hours=night)).isoformat()}.1234567Z "
    return "".join(f"{stamp}{line}\r\n" for line in ["Complete job name: nightly", *build, *log.splitlines()])


_SHAPES = {"bare": _bare, "unique": _unique, "job": _job}
