"""Tools name lines in the parts that `split-file` made. Users edit the test file, so its lines are shown."""

import re
from contextlib import suppress

from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.records import Kind, Outcome, Step
from shadertrial.runner.job import Job
from shadertrial.suite.split_file import split

_PLACE = re.compile(r"([^\s:/\\]+):(\d+)(?=:)")
_LOCATED_ERROR = re.compile(r"([^\s:/\\]+:\d+)(?::\d+)?: error: ")
_KINDS = (Kind.BAD_TEST, Kind.COMPILE_ERROR)


def in_test_file(outcome: Outcome, job: Job) -> Outcome:
    """The outcome, with `source.hlsl:3` in its message and diagnostics turned into `a.test:10`."""
    if outcome.step is Step.SPLIT and (place := _LOCATED_ERROR.search(outcome.excerpt)):
        return replace(outcome, message=f"{place[1]}: {outcome.message}")
    if outcome.kind not in _KINDS or any("-leading-lines" in line.text for line in job.directives.script):
        return outcome
    starts = {}
    with suppress(Error):
        starts = {part.name.rpartition("/")[2]: part.line for part in split(job.text, job.test.path)}

    def moved(place: re.Match[str]) -> str:
        return f"{job.test.name}:{starts[place[1]] + int(place[2]) - 1}" if place[1] in starts else place[0]

    message = outcome.message
    if outcome.kind is Kind.BAD_TEST and (place := _LOCATED_ERROR.search(outcome.excerpt)) and place[1] not in message:
        message = f"{place[1]}: {message}"
    diagnostics = tuple(_PLACE.sub(moved, line) for line in outcome.diagnostics)
    return replace(outcome, message=_PLACE.sub(moved, message), diagnostics=diagnostics)
