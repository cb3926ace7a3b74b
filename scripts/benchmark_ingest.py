"""Measure `shadertrial ingest`, start-up and store included: python scripts/benchmark_ingest.py LOG.gz...

Each log is the gzipped output of `lit -v`. They are repeated, as nightly runs repeat, until there are `--megabytes`.
"""

import argparse
import gzip
import itertools
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import psutil

BUILD_STEPS = 6000  # About what ninja prints for DXC and for LLVM with Clang.


def bare(log: str, night: int) -> str:
    return re.sub(r"Testing Time: [\d.]+", f"Testing Time: {night}.00", log)


def unique(log: str, night: int) -> str:
    """No failure's text has been seen before, so that nothing can be remembered."""
    return bare(log, night).replace("/Output/", f"/Output{night}/")


def stamped(log: str, night: int) -> str:
    stamp = f"{(datetime(2026, 1, 1) + timedelta(hours=night)).isoformat()}.1234567Z "
    return "".join(f"{stamp}{line}\r\n" for line in log.splitlines())


def whole_job(log: str, night: int) -> str:
    target = r"tools\clang\lib\Sema\CMakeFiles\obj.clangSema.dir"
    build = "".join(
        f"[{n}/{BUILD_STEPS}] Building CXX object {target}\\Source{n}.cpp.obj\n" for n in range(BUILD_STEPS)
    )
    return stamped(build + log, night)


def healthy_job(log: str, night: int) -> str:
    """As upstream's CI is on most days: all but a few failures are marked XFAIL, and lit prints no body for those."""
    counter = itertools.count()
    failure = r"(?ms)^(?:FAIL|TIMEOUT)(: [^\n]*\n)\*{20} TEST.*?^\*{20}\n"
    return whole_job(re.sub(failure, lambda found: found[0] if next(counter) < 5 else f"XFAIL{found[1]}", log), night)


SHAPES = (healthy_job, whole_job, stamped, bare, unique)


def nights(logs: list[str], shape, size: int) -> Iterator[bytes]:
    for night, log in enumerate(itertools.cycle(logs)):
        text = shape(log, night).encode()
        yield text
        if (size := size - len(text)) <= 0:
            return


def measure(path: Path, store: Path) -> tuple[float, float, int]:
    """Seconds by the clock and of CPU, and the peak of memory."""
    command = [sys.executable, "-m", "shadertrial", "ingest", path, "--store", store, "--configuration", "benchmark"]
    start, cpu, peak = time.perf_counter(), 0.0, 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        cpu, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        sys.exit(f"ingest ended with status {process.returncode}")
    return time.perf_counter() - start, cpu, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--megabytes", type=int, default=300)
    args = parser.parse_args()
    logs = [gzip.decompress(path.read_bytes()).decode(errors="replace") for path in args.logs]
    # With one suite, every run is a night of one configuration.
    logs = [re.sub(r"OffloadTest-[\w-]+", "OffloadTest-vk", log) for log in logs]
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "nights.log")
            with path.open("wb") as file:
                file.writelines(nights(logs, shape, args.megabytes * 10**6))
            megabytes = path.stat().st_size / 1e6
            wall, cpu, peak = measure(path, Path(folder, "results.db"))
        print(f"{shape.__name__:12} {megabytes / wall:5.0f} MB/s {megabytes / cpu:5.0f} MB/CPU-s {peak / 1e6:5.0f} MB")


if __name__ == "__main__":
    main()
