"""Child processes: each has a deadline, and none outlives the run."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Protocol

from shadertrial.records import Completed, Invocation, Kind

if TYPE_CHECKING:
    import psutil

MAX_OUTPUT_BYTES = 1 << 30
_WATCH_INTERVAL = 0.05
_LONGEST_TICK = 0.5
_SECONDS_BEFORE_WEIGHING = 1  # Most programs end sooner, and none grows far in that time.

Stream = int | IO[bytes]


class Process(Protocol):
    """A child that leads a process group of its own."""

    @property
    def pid(self) -> int: ...
    @property
    def stdin(self) -> IO[bytes] | None: ...
    @property
    def stdout(self) -> IO[bytes] | None: ...
    def poll(self) -> int | None: ...
    def wait(self) -> int: ...


class CancelledError(Exception):
    """The run is ending, so what a process did last means nothing."""


class TimeBudget:
    """The time that one test has left. Waiting for a free worker does not use it up."""

    def __init__(self, seconds: float) -> None:
        self.remaining = seconds or float("inf")


class _Clock:
    """A clock that stops while this process is suspended, as by Ctrl-Z. It works only if it is read often."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seconds, self._last = 0.0, time.monotonic()

    def __call__(self) -> float:
        with self._lock:
            previous, self._last = self._last, time.monotonic()
            self._seconds += min(self._last - previous, _LONGEST_TICK)
            return self._seconds


class Watch:
    """One process under observation."""

    def __init__(
        self, process: Process, began: float, seconds: float, outputs: Sequence[IO[bytes]], memory_limit: int
    ) -> None:
        self.began = began
        self._process, self._seconds, self._outputs, self._memory_limit = process, seconds, outputs, memory_limit
        self.verdict: Kind | None = None
        """Why the process was killed, if it was."""

    def check(self, now: float) -> Kind | None:
        age = now - self.began
        if age > self._seconds:
            self.verdict = Kind.TIMEOUT
        elif any(os.fstat(output.fileno()).st_size > MAX_OUTPUT_BYTES for output in self._outputs):
            self.verdict = Kind.HARNESS
        elif age > _SECONDS_BEFORE_WEIGHING and self._memory_limit and _memory(self._process) > self._memory_limit:
            self.verdict = Kind.CRASH
        return self.verdict


class Supervisor:
    """Starts processes, and kills them with their descendants when they overrun or the run ends.

    One thread keeps every deadline, so that callers can block on a pipe, which cannot time out on Windows.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._processes: dict[Process, Watch | None] = {}
        self._closed = threading.Event()
        self._clock = _Clock()
        threading.Thread(target=self._keep_watch, daemon=True).start()

    def start(
        self,
        command: Sequence[str],
        streams: tuple[Stream, Stream, Stream],
        directory: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Process:
        self.raise_if_closed()
        # In a group of its own, a child does not see the terminal's Ctrl-C and report it as a crash.
        process = subprocess.Popen(
            command,
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            cwd=directory,
            env=environment,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        return self.adopt(process)

    def adopt(self, process: Process) -> Process:
        with self._lock:
            self._processes[process] = None
        if self._closed.is_set():
            self.stop(process)
            raise CancelledError
        return process

    def kill(self, process: Process) -> None:
        """Kill the process without waiting for it. It still has to be stopped."""
        with self._lock:
            if process in self._processes:
                _kill_tree(process)

    def stop(self, process: Process) -> int:
        """Kill what is left of the process, and give its exit code."""
        with self._lock:
            if process in self._processes:
                del self._processes[process]
                _kill_tree(process)
        return process.wait()

    @contextmanager
    def watch(
        self, process: Process, budget: TimeBudget, outputs: Sequence[IO[bytes]] = (), memory_limit: int = 0
    ) -> Iterator[Watch]:
        watch = Watch(process, self._clock(), budget.remaining, outputs, memory_limit)
        with self._lock:
            self._processes[process] = watch
        try:
            yield watch
        finally:
            budget.remaining -= self._clock() - watch.began
            with self._lock:
                if process in self._processes:
                    self._processes[process] = None
        self.raise_if_closed()

    def run(
        self,
        command: Sequence[str],
        invocation: Invocation,
        budget: TimeBudget,
        *,
        merge: bool = False,
        memory_limit: int = 0,
    ) -> Completed:
        """Run a program to its end. With `merge`, its errors go to its output, interleaved as written."""
        # Files rather than pipes: they cannot fill up, and a stray descendant cannot keep them open.
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            stdin.write(invocation.stdin)
            stdin.seek(0)
            streams = stdin, stdout, stdout if merge else stderr
            process = self.start(command, streams, invocation.directory, invocation.environment)
            try:
                with self.watch(process, budget, (stdout, stderr), memory_limit) as watch:
                    exit_code = process.wait()
            finally:
                self.stop(process)
            if watch.verdict is Kind.HARNESS:
                complaint = f"the command wrote more than the limit of {MAX_OUTPUT_BYTES >> 20} MiB\n"
                return Completed(1, stderr=complaint.encode(), kind=Kind.HARNESS)
            if watch.verdict is Kind.CRASH:
                stderr.write(f"out of memory: it was killed at the limit of {memory_limit >> 20} MiB\n".encode())
            stdout.seek(0)
            stderr.seek(0)
            return Completed(exit_code, stdout.read(), stderr.read(), watch.verdict)

    def raise_if_closed(self) -> None:
        if self._closed.is_set():
            raise CancelledError

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            processes = list(self._processes)
            for process in processes:
                _kill_tree(process)
        for process in processes:
            self.stop(process)

    def _keep_watch(self) -> None:
        while not self._closed.wait(_WATCH_INTERVAL):
            now = self._clock()
            with self._lock:
                for process, watch in self._processes.items():
                    if watch and watch.check(now):
                        _kill_tree(process)


def _for_tree(process: Process, action: Callable[["psutil.Process"], object]) -> None:
    """Act on the descendants of a process, and then on itself. Any of them may have ended."""
    import psutil

    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        for member in (*parent.children(recursive=True), parent):
            with suppress(psutil.Error):
                action(member)


def _memory(process: Process) -> int:
    sizes: list[int] = []
    _for_tree(process, lambda member: sizes.append(member.memory_info().rss))
    return sum(sizes)


def _kill_tree(process: Process) -> None:
    if sys.platform == "win32":
        _for_tree(process, lambda member: member.kill())
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
