"""`shadertrial offloader`: one pipeline, on a device that is opened in this process."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from shadertrial.records import Completed, Invocation
from shadertrial.runner.native import open_native_device
from shadertrial.runner.offloader import offload_to, parse_arguments


def offloader(arguments: Sequence[str], *, directory: Path = Path(), stdin: bytes = b"") -> Completed:
    """Do what offload-test-suite's `offloader` does with these arguments, and return its streams and exit code.

    A driver that crashes takes this process with it. An unknown flag raises `suite.llvm_options.UsageError`.
    """
    parsed = parse_arguments(arguments)
    with ExitStack() as devices:
        return offload_to(
            lambda api: devices.enter_context(closing(open_native_device(api, parsed))),
            parsed,
            Invocation(tuple(arguments), directory, stdin),
        )
