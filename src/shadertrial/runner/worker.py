"""The inside of a worker process: it calls the functions that it is sent, one at a time, until its input ends."""

import os
import pickle
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.runner import crash_handler

Request = tuple[Callable[..., Any], tuple[Any, ...]]


class Reply(Struct, frozen=True):
    value: Any
    error: Exception | None
    memory: int
    """The most that the worker has held, in bytes."""


class WorkerBugError(Exception):
    """An exception that nothing expected. The message is its traceback."""


def serve() -> NoReturn:
    # Drivers and compilers print as they please, so the protocol moves off the standard streams.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    crash_handler.install()
    for request in _until_parent_ends(requests):
        send(replies, _answer(request))
    _end()


def send(pipe: IO[bytes], message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    pipe.write(len(data).to_bytes(8))
    pipe.write(data)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes | None:
    """The next message, still pickled; None when the other end is gone."""
    size = int.from_bytes(pipe.read(8))
    data = pipe.read(size)
    return data if size and len(data) == size else None


def _until_parent_ends(requests: IO[bytes]) -> Iterator[bytes]:
    """Yield the requests. A separate thread ends the worker when its parent dies, even while a driver hangs."""
    messages = iter(partial(receive, requests), None)
    queue: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        if sys.platform == "linux":  # It can wait for the end without reading, which spares each request a hand-over.
            hang_up = select.poll()
            hang_up.register(requests, select.POLLHUP)
            hang_up.poll()
        else:
            for message in messages:
                queue.put(message)
        _end()

    threading.Thread(target=listen, daemon=True).start()
    return messages if sys.platform == "linux" else iter(queue.get, None)


def _end() -> NoReturn:
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


def _answer(request: bytes) -> Reply:
    try:
        function, arguments = pickle.loads(request)
        return Reply(function(*arguments), None, _peak_memory())
    except Error as error:
        return Reply(None, error, _peak_memory())
    except Exception as error:
        import traceback

        crash_handler.exit_if_native(error)
        return Reply(None, WorkerBugError(traceback.format_exc()), _peak_memory())


def _peak_memory() -> int:
    """The worker's peak memory. It is measured at most ten times a second, since asking the system is slow."""
    return _measured_memory(int(time.monotonic() * 10))


@lru_cache(maxsize=1)
def _measured_memory(tick: int) -> int:
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
