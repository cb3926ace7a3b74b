"""Starts worker processes: by forking where that is safe, and otherwise as new interpreters."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.runner.processes import Process, Supervisor

START_METHOD_VARIABLE = "SHADERTRIAL_START_METHOD"
"""`spawn` makes Linux start workers as every other system does."""

# A worker imports from where its parent does, whatever the working directory holds.
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; from shadertrial.runner.worker import serve; serve()"

# NumPy's BLAS would start a thread for each core in every worker.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}


class Recipe(Struct, frozen=True, kw_only=True):
    """What one kind of worker starts with."""

    launcher: Sequence[str] = ()
    environment: Mapping[str, str] = {}
    prepare: Callable[[], object] | None = None
    """Work that the fork server can do once for all such workers. It must load no driver, compiler or NumPy."""


class Starter:
    """Starts workers. It can fork them only if it is made before the process starts any thread."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._fork_server = None
        if sys.platform == "linux" and os.environ.get(START_METHOD_VARIABLE) != "spawn":
            from shadertrial.runner import forkserver

            self._fork_server = forkserver.ForkServer() if forkserver.can_fork() else None

    def start(self, recipe: Recipe, supervisor: Supervisor, log: IO[bytes]) -> Process:
        """Start a worker, which reads requests from standard input, replies on standard output and prints to `log`."""
        environment = {**self._environment, **_ENVIRONMENT, **recipe.environment}
        # The dynamic linker reads its variables only when a program starts.
        if self._fork_server and not recipe.launcher and not any(name.startswith("LD_") for name in recipe.environment):
            with suppress(Error):  # Something killed the fork server.
                return supervisor.adopt(self._fork_server.start(log, environment, recipe.prepare))
        command = [*recipe.launcher, sys.executable, "-P", "-c", _BOOTSTRAP, *sys.path]
        streams = subprocess.PIPE, subprocess.PIPE, log
        return supervisor.start(command, streams, environment=environment)

    def close(self) -> None:
        if self._fork_server:
            self._fork_server.close()
