"""`shadertrial imgdiff`: compare two images."""

from collections.abc import Sequence
from pathlib import Path

from shadertrial.records import Completed, Invocation


def imgdiff(arguments: Sequence[str], *, directory: Path = Path(), stdin: bytes = b"") -> Completed:
    """Do what offload-test-suite's `imgdiff` does with these arguments, and return its streams and exit code."""
    from shadertrial.pipeline.imgdiff import main

    return main(Invocation(tuple(arguments), directory, stdin))
