"""A case, and how it is timed."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)


Side = Callable[[Path], Sequence[Command]]
"""Given a folder for its caches and output, the commands that do the work, one after another."""


@dataclass(frozen=True)
class Case:
    name: str
    ours: Side
    peer: Side | None = None
    warm: bool = False
    """Whether each side keeps its folder, and fills it once before it is timed."""
    target: str = ""


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    memory: int
    """The peak of the largest process, in bytes."""


def measure(case: Case, repeats: int) -> list[Timing]:
    """The median for our side and then the peer's. The two take turns, so that noise falls on both."""
    sides = [side for side in (case.ours, case.peer) if side]
    with tempfile.TemporaryDirectory() as scratch:

        def once(index: int, turn: int) -> Timing:
            folder = Path(scratch, f"{index}-{0 if case.warm else turn}")
            folder.mkdir(exist_ok=True)
            return _time(sides[index](folder), folder)

        rounds = [[once(index, turn) for index in range(len(sides))] for turn in range(repeats + case.warm)]
    return [_median(timings) for timings in zip(*rounds[case.warm :], strict=True)]


def shadertrial(*arguments: str | Path) -> list[str | Path]:
    return [sys.executable, "-m", "shadertrial", *arguments]


def _time(commands: Sequence[Command], folder: Path) -> Timing:
    began, cpu, memory = time.perf_counter(), 0.0, 0
    for command in commands:
        with (folder / "output.txt").open("w+", encoding="utf-8", errors="replace") as output:
            environment = {**os.environ, **command.environment}
            process = subprocess.Popen(command.words, cwd=folder, env=environment, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in (0, 1):  # Failing tests are part of the work; a command that gave up is not.
                output.seek(0)
                raise SystemExit(f"{' '.join(map(str, command.words))} failed:\n{output.read()[-2000:]}")
        cpu += usage.ru_utime + usage.ru_stime
        memory = max(memory, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return Timing(time.perf_counter() - began, cpu, memory)


def _median(timings: Sequence[Timing]) -> Timing:
    return Timing(
        wall=statistics.median(timing.wall for timing in timings),
        cpu=statistics.median(timing.cpu for timing in timings),
        memory=max(timing.memory for timing in timings),
    )
