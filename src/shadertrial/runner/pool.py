"""Long-lived worker processes, seen from outside."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from shadertrial.errors import Error
from shadertrial.records import Completed, Kind
from shadertrial.runner.crash_handler import faulting_module
from shadertrial.runner.processes import CancelledError, Process, Supervisor, TimeBudget
from shadertrial.runner.worker import Reply, WorkerBugError, receive, send
from shadertrial.symptoms.machine import ATTEMPTS_WHEN_STOPPED, stopped, was_stopped

T = TypeVar("T")

# A worker is replaced when its memory has grown, but not for a driver that is large from the start.
_MEMORY_LIMIT = 280 << 20
_MEMORY_GROWTH = 64 << 20

_WARM_UP_SECONDS = 10
_HISTORY_LENGTH = 200
_MAX_OUTPUT_BYTES = 64 << 10


class WorkerLostError(Error):
    """The worker crashed, timed out or was ended from outside. `completed` is what a program would have left."""

    def __init__(self, completed: Completed) -> None:
        super().__init__(completed)
        self.completed = completed

    def __str__(self) -> str:
        if self.completed.kind is Kind.TIMEOUT:
            return "a worker process timed out"
        output = self.completed.stderr.decode(errors="replace").strip()
        return f"a worker process ended with exit code {self.completed.exit_code}\n{output}".strip()


def again_if_stopped(work: Callable[[], T]) -> T:
    """Do work that borrows a worker, and start it afresh if a signal from outside ends that worker."""
    for _ in range(ATTEMPTS_WHEN_STOPPED - 1):
        try:
            return work()
        except WorkerLostError as lost:
            if lost.completed.kind is not Kind.HARNESS:
                raise
    return work()


class Worker:
    def __init__(self, supervisor: Supervisor, start: Callable[[IO[bytes]], Process], log: Path) -> None:
        self._supervisor = supervisor
        with log.open("a+b") as output:
            self._process = start(output)
        self._log = log.open("rb", buffering=0)
        self._first_memory = 0
        self.healthy = True
        self.history: deque[Any] = deque(maxlen=_HISTORY_LENGTH)
        """The latest work done in this worker that could have left state behind, as its callers record it."""

    def call(self, budget: TimeBudget, function: Callable[..., T], *arguments: object) -> T:
        """Call a module-level function there. An `Error` that it raises is raised here."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        self.healthy, message = False, None
        with self._supervisor.watch(self._process, budget) as watch, suppress(OSError):
            send(requests, (function, arguments))
            message = receive(replies)
        if message is None or watch.verdict:
            exit_code, output = self._supervisor.stop(self._process), self.take_output()
            if not watch.verdict and was_stopped(exit_code):
                raise WorkerLostError(stopped(Completed(exit_code, stderr=output)))
            kind = watch.verdict or Kind.CRASH
            raise WorkerLostError(Completed(exit_code or 1, b"", output, kind, faulting_module(output)))
        reply: Reply = pickle.loads(message)
        self._first_memory = self._first_memory or reply.memory
        self.healthy = reply.memory < max(_MEMORY_LIMIT, self._first_memory + _MEMORY_GROWTH)
        if reply.error:
            raise reply.error
        return reply.value  # type: ignore[no-any-return]

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def take_output(self) -> bytes:
        """What native code has printed since the last time."""
        first = self._log.read(1)  # There is usually nothing, and this asks the system only once.
        return (first + self._log.readall())[-_MAX_OUTPUT_BYTES:] if first else b""

    def kill(self) -> None:
        """Begin to end the worker. It still has to be closed."""
        self._supervisor.kill(self._process)

    def close(self) -> None:
        self._supervisor.stop(self._process)
        for stream in (self._process.stdin, self._process.stdout, self._log):
            if stream:
                with suppress(OSError):
                    stream.close()
        with suppress(OSError):  # A long hunt replaces thousands of workers.
            Path(self._log.name).unlink()


class Pool:
    """Workers of one kind, started when they are needed, and at most `size` at a time."""

    def __init__(self, start: Callable[[], Worker], size: int) -> None:
        self.start = start
        self.size = size
        self._idle: list[Worker] = []
        self._killed: list[Worker] = []
        self._busy = 0
        self._warmed: set[tuple[object, ...]] = set()
        self._warming = False
        self._changed = threading.Condition()

    @contextmanager
    def worker(self) -> Iterator[Worker]:
        """Borrow a worker, waiting for one if all are busy."""
        with self._changed:
            self._changed.wait_for(lambda: self._busy < self.size and (self._idle or not self._warming))
            worker = self._take()
        with self._lent(worker) as worker:
            yield worker

    def warm_up(self, function: Callable[..., object], *arguments: object) -> None:
        """Have a worker load what a later call will need, in the background. That call will meet any error."""

        def load(idle: Worker | None) -> None:
            try:
                with suppress(Error, WorkerBugError, CancelledError, OSError), self._lent(idle) as worker:
                    worker.call(TimeBudget(_WARM_UP_SECONDS), function, *arguments)
            finally:
                with self._changed:
                    self._warming = False
                    self._changed.notify_all()

        with self._changed:
            if not self._busy and (function, *arguments) not in self._warmed:
                self._warmed.add((function, *arguments))
                self._warming = True
                threading.Thread(target=load, args=(self._take(),), daemon=True).start()

    def _take(self) -> Worker | None:
        """Claim a place in the pool, with an idle worker if there is one."""
        self._busy += 1
        return self._idle.pop() if self._idle else None

    @contextmanager
    def _lent(self, worker: Worker | None) -> Iterator[Worker]:
        try:
            if worker and not worker.alive:  # A worker that died while idle must not fail the next test.
                worker.close()
                worker = None
            worker = worker or self.start()
            yield worker
        finally:
            if worker and not worker.healthy:
                worker.close()
            with self._changed:
                self._busy -= 1
                if worker and worker.healthy:
                    self._idle.append(worker)
                self._changed.notify()

    @contextmanager
    def private(self) -> Iterator["Pool"]:
        """A pool of one new worker of the same kind, which nothing else uses."""
        pool = Pool(self.start, 1)
        try:
            yield pool
        finally:
            pool.close_idle()

    def kill_idle(self) -> None:
        """End the idle workers without waiting for them, since a driver is slow to let go of a GPU."""
        with self._changed:
            for worker in self._idle:
                worker.kill()
            self._killed += self._idle
            self._idle = []

    def close_idle(self) -> None:
        self.kill_idle()
        with self._changed:
            killed, self._killed = self._killed, []
        for worker in killed:
            worker.close()
