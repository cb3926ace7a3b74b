"""Asks a test's FileCheck about buffers that the reference device has computed."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from shadertrial.pipeline.dump import dump_pipeline
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.routes.checks import FileCheckCall
from shadertrial.suite import filecheck

OutputJudge = Callable[[Sequence[Buffer]], bool]
"""Says whether FileCheck passes on what the offloader prints for these buffers."""


def output_judge(call: FileCheckCall, test_text: str, pipeline: Pipeline) -> OutputJudge:
    """Raises `Error` if the call's options or the test's CHECK lines are malformed."""
    checker = filecheck.Checker(test_text, filecheck.parse_options(call.arguments))
    return lambda buffers: checker.accepts(dump_pipeline(replace(pipeline, buffers=tuple(buffers))))
