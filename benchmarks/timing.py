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

_TAIL = 8000


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    may_fail: bool = False
    """Whether exit status 1, for failing tests or findings, is part of the work."""
    prints: str = ""
    """What the end of its output has if it did any work: failing every test is quick."""


class CommandError(Exception):
    """A command did not do its work, so its time would mean nothing."""


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    memory: int
    """The peak of the largest process, in bytes."""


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
    remark: Callable[[Timing, Path], str] | None = None
    """Works out another figure, from our timing and the folder of our last turn."""


@dataclass(frozen=True)
class Measurement:
    ours: Timing
    peer: Timing | None
    remark: str


def measure(case: Case, repeats: int) -> Measurement:
    """The median of each side. The two take turns, so that noise falls on both."""
    sides = {name: side for name, side in (("ours", case.ours), ("peer", case.peer)) if side}
    timings: dict[str, list[Timing]] = {name: [] for name in sides}
    folders = {}
    with tempfile.TemporaryDirectory() as scratch:
        for turn in range(repeats + case.warm):
            for name, side in sides.items():
                folder = folders[name] = Path(scratch, f"{name}-{0 if case.warm else turn}")
                folder.mkdir(exist_ok=True)
                timings[name].append(execute(side(folder), folder))
        medians = {name: _median(each[case.warm :]) for name, each in timings.items()}
        remark = case.remark(medians["ours"], folders["ours"]) if case.remark else ""
    return Measurement(medians["ours"], medians.get("peer"), remark)


def shadertrial(*arguments: str | Path) -> list[str | Path]:
    return [sys.executable, "-m", "shadertrial", *arguments]


def execute(commands: Sequence[Command], folder: Path) -> Timing:
    began, cpu, memory = time.perf_counter(), 0.0, 0
    for command in commands:
        with (folder / "output.txt").open("w+", encoding="utf-8", errors="replace") as output:
            environment = {**os.environ, **command.environment}
            process = subprocess.Popen(command.words, cwd=folder, env=environment, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(max(output.seek(0, os.SEEK_END) - _TAIL, 0))
            tail = output.read()
        gave_up = "Traceback (most recent call last)" in tail or command.prints not in tail
        if gave_up or process.returncode not in (0, command.may_fail):
            raise CommandError(f"{' '.join(map(str, command.words))[:_TAIL]} failed:\n{tail}")
        cpu += usage.ru_utime + usage.ru_stime
        memory = max(memory, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    return Timing(time.perf_counter() - began, cpu, memory)


def _median(timings: Sequence[Timing]) -> Timing:
    return Timing(
        wall=statistics.median(timing.wall for timing in timings),
        cpu=statistics.median(timing.cpu for timing in timings),
        memory=max(timing.memory for timing in timings),
    )
