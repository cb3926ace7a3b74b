"""A quicker way to start workers, on Linux: forking them from a process that has already imported what they need.

A new interpreter takes as long to start as twenty tests take to run, and every crash and every confirmation needs one.
The fork server is forked from this process while that is still safe, and never loads a driver or a compiler itself.

`multiprocessing`'s fork server is itself a new interpreter. With it a run's first worker took 120 ms of CPU against
52 ms here, and later ones 3.6 ms either way (medians of five).
"""

import gc
import os
import pickle
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NoReturn

from shadertrial.errors import Error
from shadertrial.runner.work_folder import remove_abandoned
from shadertrial.runner.worker import serve

assert sys.platform == "linux"

_MAX_MESSAGE_BYTES = 1 << 16
_SECONDS_TO_DIE = 0.1  # By then a killed run has let go of its folder, and its workers write no more.


def can_fork() -> bool:
    """Whether this process has one thread, and no C++ runtime that would take the place of a driver's own."""
    try:
        return len(os.listdir("/proc/self/task")) == 1 and b"libstdc++" not in Path("/proc/self/maps").read_bytes()  # noqa: PTH208
    except OSError:
        return False


class ForkServer:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._pid = os.fork()
            if not self._pid:
                _tend(theirs)

    def start(self, log: IO[bytes], environment: Mapping[str, str], prepare: Callable[[], object] | None) -> "Child":
        """Fork a worker, once the fork server has called `prepare`."""
        (worker_reads, requests), (replies, worker_writes) = os.pipe(), os.pipe()
        try:
            pid = self.ask((environment, prepare), (worker_reads, worker_writes, log.fileno()))
        finally:
            os.close(worker_reads)
            os.close(worker_writes)
        return Child(self, pid, os.fdopen(requests, "wb"), os.fdopen(replies, "rb"))

    def ask(self, request: object, descriptors: Sequence[int] = ()) -> int:
        with self._lock, suppress(OSError):
            socket.send_fds(self._socket, [pickle.dumps(request)], descriptors)
            if reply := self._socket.recv(_MAX_MESSAGE_BYTES):
                return int(reply)
        raise ForkServerLostError("the process that starts workers has ended")

    def close(self) -> None:
        if self._socket.fileno() >= 0:
            self._socket.close()
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)


class ForkServerLostError(Error):
    pass


class Child:
    """A forked worker, with the part of `subprocess.Popen` that the supervisor uses."""

    def __init__(self, fork_server: ForkServer, pid: int, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self._fork_server = fork_server
        self._exit_code: int | None = None
        self._lock = threading.Lock()
        self.pid, self.stdin, self.stdout = pid, stdin, stdout

    def poll(self) -> int | None:
        hang_up = select.poll()
        hang_up.register(self.stdout, select.POLLHUP)
        return self.wait() if hang_up.poll(0) else None

    def wait(self) -> int:
        with self._lock:
            if self._exit_code is None:
                self._exit_code = -signal.SIGKILL
                with suppress(ForkServerLostError):
                    self._exit_code = self._fork_server.ask(self.pid)
            return self._exit_code


def _tend(channel: socket.socket) -> NoReturn:
    """Run the fork server: fork a worker, or wait for one, on each request until the other end closes."""
    workers: set[int] = set()
    try:
        _detach(channel.fileno())
        while True:
            message, descriptors, _, _ = socket.recv_fds(channel, _MAX_MESSAGE_BYTES, 3)
            request = pickle.loads(message)
            if descriptors:
                answer = _fork_worker(channel, descriptors, *request)
                workers.add(answer)
            else:
                workers.discard(request)
                answer = os.waitstatus_to_exitcode(os.waitpid(request, 0)[1])
            channel.send(b"%d" % answer)
    finally:
        # The run was killed. A worker that is stuck while it holds the interpreter's lock cannot notice that.
        for worker in workers:
            with suppress(OSError):
                os.killpg(worker, signal.SIGKILL)
        try:
            time.sleep(_SECONDS_TO_DIE)
            remove_abandoned()
        finally:
            os._exit(0)


def _detach(channel: int) -> None:
    """Drop the parent's session, signal handlers and open files, which a new process would not have."""
    gc.freeze()  # Collecting the parent's files would close descriptors whose numbers have been reused.
    os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)
    os.closerange(3, channel)
    os.closerange(channel + 1, os.sysconf("SC_OPEN_MAX"))
    sys.stdout = sys.stderr = open(2, "w", buffering=1, encoding="utf-8", closefd=False)  # noqa: SIM115


def _fork_worker(
    channel: socket.socket, streams: Sequence[int], environment: Mapping[str, str], prepare: Callable[[], object] | None
) -> int:
    if prepare:
        prepare()
    gc.freeze()  # A collection in the worker would copy every page that it looks at.
    if not (pid := os.fork()):
        channel.close()
        for stream, descriptor in enumerate(streams):
            os.dup2(descriptor, stream)
            os.close(descriptor)
        try:
            os.environ.clear()
            os.environ.update(environment)
            serve()
        finally:
            os._exit(1)  # A worker must not run the fork server's cleanup.
    os.setpgid(pid, pid)
    for descriptor in streams:
        os.close(descriptor)
    return pid
