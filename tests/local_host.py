"""A host without workers, for tests."""

import subprocess
import threading
from collections.abc import Callable, Sequence

from shadertrial.records.command import Completed, Invocation

# A call into DXC borrows the working directory and the standard streams of the whole process.
_PROCESS = threading.Lock()


class LocalHost:
    """Calls libraries in this very process, which therefore ends if one of them crashes."""

    def call(self, function: Callable[..., Completed | None], /, *arguments: object) -> Completed | None:
        with _PROCESS:
            return function(*arguments)

    def spawn(self, argv: Sequence[str], invocation: Invocation, /) -> Completed:
        process = subprocess.run(
            argv, input=invocation.stdin, capture_output=True, cwd=invocation.directory, env=invocation.environment
        )
        return Completed(process.returncode, process.stdout, process.stderr)
