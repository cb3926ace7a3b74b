"""The inside of a worker process: it calls the functions that it is sent, one at a time, until its input ends."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.runner import faults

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
    faults.install()
    queue: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, queue), daemon=True).start()
    while True:
        send(replies, _answer(queue.get()))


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


def _listen(requests: IO[bytes], queue: SimpleQueue[bytes]) -> None:
    """Reading in a thread of its own notices a killed parent even while a driver hangs."""
    while (request := receive(requests)) is not None:
        queue.put(request)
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

        faults.exit_if_native(error)
        return Reply(None, WorkerBugError(traceback.format_exc()), _peak_memory())


def _peak_memory() -> int:
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
