"""Tools name lines in the parts that `split-file` made. Users edit the test file, so its lines are shown."""

import re
from contextlib import suppress

from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.records import Kind, Outcome, Step
from shadertrial.runner.job import Job
from shadertrial.suite.line_map import LineMap
from shadertrial.suite.split_file import Part

_PLACE = re.compile(r"([^\s:/\\]+):(\d+)(?=:)")
_LOCATED_ERROR = re.compile(r"([^\s:/\\]+:\d+)(?::\d+)?: error: ")
_KINDS = (Kind.BAD_TEST, Kind.COMPILE_ERROR)


def in_test_file(outcome: Outcome, job: Job) -> Outcome:
    """The outcome, with `source.hlsl:3` in its message and diagnostics turned into `a.test:10`."""
    if outcome.step is Step.SPLIT and (place := _LOCATED_ERROR.search(outcome.excerpt)):
        return replace(outcome, message=f"{place[1]}: {outcome.message}")
    if outcome.kind not in _KINDS:
        return outcome
    parts: dict[str, Part] = {}
    with suppress(Error):
        lines = LineMap.of(job.test, job.text, job.directives)
        parts = {part.name.rpartition("/")[2]: part for part in lines.parts}

    def moved(place: re.Match[str]) -> str:
        return f"{job.test.name}:{lines.line_in(parts[place[1]], int(place[2]))}" if place[1] in parts else place[0]

    message = outcome.message
    if outcome.kind is Kind.BAD_TEST and (place := _LOCATED_ERROR.search(outcome.excerpt)) and place[1] not in message:
        message = f"{place[1]}: {message}"
    diagnostics = tuple(_PLACE.sub(moved, line) for line in outcome.diagnostics)
    return replace(outcome, message=_PLACE.sub(moved, message), diagnostics=diagnostics)
