"""Reduces real failures from the corpus, and races a general reducer: `python -m benchmarks.reducing --help`.

In the race both sides ask the same warm oracle, so the general reducer pays only for a small client a question.
The clock of each starts when the oracle is ready, and stops when it has HLSL of as few tokens as ours ends with.
"""

import argparse
import os
import re
import shlex
import socketserver
import statistics
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL

import psutil
from msgspec.structs import replace

from shadertrial.api import reduce
from shadertrial.reduce.candidate import Candidate, Source
from shadertrial.reduce.candidate_runner import CandidateRunner
from shadertrial.reduce.reduction import choose_oracle, find_failure
from shadertrial.reduce.search import Search
from shadertrial.reduce.template import take_apart
from shadertrial.runner.choices import choose_compilers, choose_devices, choose_one_test
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.toolchain.settings import Settings

FAILURES = (
    ("Feature/HLSLLib/asdouble.32.test", "dxc", "lavapipe26"),
    ("UseCase/particle-life.test", "clang", "lavapipe26"),
    ("Feature/ResourceArrays/array-global.test", "dxc", "lavapipe26"),
    ("Feature/HLSLLib/mul.fp16.test", "clang", "lavapipe26"),
    ("Basic/Matrix/matrix_bool_and_operator.test", "dxc", "lavapipe26"),
    ("WaveOps/WaveReadLaneAt.Bool.test", "dxc", "lavapipe26"),
    ("Feature/HLSLLib/reversebits.16.test", "clang", "lavapipe22"),
    ("WaveOps/WaveReadLaneAt.index.test", "clang", "swiftshader"),
    ("WaveOps/WavePrefixSum.int64.test", "dxc", "lavapipe26"),
    ("Feature/HLSLLib/abs.int64.test", "dxc", "lavapipe26"),
    ("Feature/HLSLLib/log10.16.test", "clang", "lavapipe26"),
    ("Feature/CBuffer/vectors-16bit.test", "clang", "lavapipe26"),
    ("WaveOps/QuadReadAcrossY.32.test", "dxc", "lavapipe22"),
    ("Feature/HLSLLib/degrees.32.test", "dxc", "lavapipe22"),
)

_CLIENT = """\
import _socket, sys
connection = _socket.socket(_socket.AF_UNIX)
connection.connect({address!r})
connection.sendall(open("source.hlsl", "rb").read())
connection.shutdown(_socket.SHUT_WR)
sys.exit(connection.recv(1) != b"y")
"""


@dataclass(frozen=True)
class Lap:
    tokens: int
    questions: int
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.tokens} | {self.questions} | {self.wall:.1f} s | {self.cpu:.1f} s"


class Clock:
    """Passes questions to the oracle, and notes when the fewest tokens were first reached."""

    def __init__(self, judge, start: Candidate) -> None:
        self._judge, self._began, self._cpu, self._questions = judge, time.monotonic(), cpu_seconds(), 0
        self.best = Lap(start.tokens, 0, 0, 0)

    def judge(self, case: Candidate) -> Candidate | None:
        self._questions += 1
        if (accepted := self._judge(case)) and case.tokens < self.best.tokens:
            self.best = self.lap(case.tokens)
        return accepted

    def lap(self, tokens: int) -> Lap:
        return Lap(tokens, self._questions, time.monotonic() - self._began, cpu_seconds() - self._cpu)


def cpu_seconds() -> float:
    """Of this process and all below it, living or waited for."""
    total = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def race(test: Path, compiler: str, device: str, peer: str, limit: float) -> str:
    file, settings = choose_one_test(test), Settings()
    suspect, helper = choose_compilers([compiler, "clang" if compiler == "dxc" else "dxc"], settings)
    laps = []
    for side in ("ours", "peer"):
        with Session(Options(cache=False, timeout=20)) as session:
            failure = find_failure(session, file, session.targets([suspect], choose_devices([device], settings)))
            template, start = take_apart(file, failure.attempt, failure.target.configuration.features)
            oracle = choose_oracle(CandidateRunner(session, template), start, failure, [helper])
            clock = Clock(oracle.judge, start)
            if side == "ours":
                Search(oracle.start, session.workers.count, float("inf"), lambda _: None).run(
                    oracle.passes, clock.judge
                )
                laps.append(clock.best)
            else:
                laps.append(_run_peer(session, peer, clock, start, laps[0].tokens, limit))
    ours, theirs = laps
    at_least = "> " * (theirs.tokens > ours.tokens)
    return f"{start.tokens} | {ours} | {theirs} | {at_least}{theirs.cpu / ours.cpu:.1f}x"


def _run_peer(session: Session, command: str, clock: Clock, start: Candidate, goal: int, limit: float) -> Lap:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with suppress(Exception):  # The peer drops questions, and asks about text that is not UTF-8.
                case = replace(start, sources=(Source(start.sources[0].name, self.rfile.read()),))
                self.wfile.write(b"y" if clock.judge(case) else b"n")

    folder = session.workers.directory
    (folder / "source.hlsl").write_bytes(start.sources[0].text)
    (folder / "ask").write_text(f"#!{sys.executable} -IS\n{_CLIENT.format(address=str(folder / 'oracle'))}", "utf-8")
    (folder / "ask").chmod(0o755)
    with socketserver.ThreadingUnixStreamServer(str(folder / "oracle"), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        words = [*shlex.split(command), str(folder / "ask"), "source.hlsl"]
        process = session.workers.supervisor.start(words, (DEVNULL, DEVNULL, DEVNULL), folder)
        while clock.best.tokens > goal and process.poll() is None and clock.lap(0).cpu < limit:
            time.sleep(1)
        lap = clock.best if clock.best.tokens <= goal else clock.lap(clock.best.tokens)
        for each in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
            with suppress(psutil.Error):
                each.kill()
        session.workers.supervisor.stop(process)
        server.shutdown()
    return lap


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reducing", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="take only the tests whose name matches")
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--driver", action="append", default=[], metavar="NAME=MANIFEST", help="as in FAILURES")
    parser.add_argument("--peer", metavar="COMMAND", help="race this reducer, such as 'cvise --n 2'")
    parser.add_argument("--limit", type=float, default=120, help="the peer's CPU seconds for each test")
    parser.add_argument("-o", "--output", type=Path, help="keep the bundles in this folder")
    args = parser.parse_args()
    drivers, reductions = dict(each.split("=", 1) for each in args.driver), []
    with tempfile.TemporaryDirectory() as temporary:
        for name, compiler, driver in FAILURES:
            if driver not in drivers or not re.search(args.pattern, name):
                continue
            test, device = args.corpus / "offload-suite" / "test" / name, f"icd:{drivers[driver]}"
            if args.peer:
                cells = race(test, compiler, device, args.peer, args.limit)
            else:
                cpu, output = cpu_seconds(), (args.output or Path(temporary)) / test.stem
                reductions.append(found := reduce(test, compilers=[compiler], devices=[device], output=output))
                cells = (
                    f"{found.signature} | {found.before.lines} | {found.after.lines} | {found.tried} | "
                    f"{found.seconds:.1f} s | {cpu_seconds() - cpu:.1f} s | {'confirmed' * found.confirmed}"
                )
            print(f"| {test.stem} | {compiler}, {driver} | {cells} | load {os.getloadavg()[0]:.1f} |", flush=True)
    if reductions:
        lines, seconds = (
            statistics.median(values) for values in zip(*((r.after.lines, r.seconds) for r in reductions), strict=True)
        )
        print(f"Median: {lines} lines in {seconds:.1f} s")
    return int(not all(each.confirmed for each in reductions))


if __name__ == "__main__":
    sys.exit(main())
