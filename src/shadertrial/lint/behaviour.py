"""What the reference device notices as it runs a test's module."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath

from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import DEFAULT_WAVE_SIZE, WAVE_SIZES, Choices
from shadertrial.devices.reference.findings import Observation, examine
from shadertrial.devices.reference.program import Program
from shadertrial.errors import Error
from shadertrial.lint.excuses import excuse
from shadertrial.lint.launch import Description
from shadertrial.lint.model import Defect, Severity
from shadertrial.lint.subject import Subject
from shadertrial.pipeline.dump import dump_pipeline
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.records import Finding
from shadertrial.shaders.spirv import Module
from shadertrial.suite import filecheck

_LINE = re.compile(r"\bline (\d+)")
_SCRAMBLE = bytes(byte ^ 0x55 for byte in range(256))


def behaviour(description: Description, module: Module) -> list[Defect]:
    """Each kind of finding is a rule of its own, reported once for a line."""
    pipeline, required = description.pipeline, _required_wave_size(description.subject)
    printed = [buffer.name for buffer in pipeline.buffers] if description.printed else []
    program = Program(pipeline, module)
    examination = examine(program, Choices(wave_size=required or DEFAULT_WAVE_SIZE), printed=printed)
    executed = replace(pipeline, buffers=examination.buffers)
    defects: dict[tuple[int, str], Defect] = {}
    for observation in examination.observations:
        finding = observation.finding
        if not (required and finding.rule == rules.WAVE_SIZE.name) and _is_checked(description, executed, observation):
            defect = _defect(description, finding, excuse(program.module, observation))
            if (defect.line, defect.rule) not in defects or defect.severity is Severity.ERROR:
                defects[defect.line, defect.rule] = defect
    return list(defects.values())


def _defect(description: Description, finding: Finding, why_not_an_error: str) -> Defect:
    path = f"/{PureWindowsPath(finding.file).as_posix()}"
    above = next((part.line - 1 for part in description.subject.parts if path.endswith(f"/{part.name}")), None)
    message = _LINE.sub(lambda found: f"line {int(found[1]) + (above or 0)}", finding.message)
    return Defect(
        line=above + finding.line if above is not None and finding.line else description.command_line,
        rule=finding.rule,
        message=f"{message}; {why_not_an_error}" if why_not_an_error else message,
        severity=Severity.ERROR if finding.undefined and not why_not_an_error else Severity.WARNING,
        apis=frozenset({"Vulkan"}),
    )


def _required_wave_size(subject: Subject) -> int | None:
    return next((size for size in WAVE_SIZES if subject.runs_with(failing=(f"WaveSize_{size}",)) is False), None)


def _is_checked(description: Description, executed: Pipeline, observation: Observation) -> bool:
    """The device knows what the result rules check. Of what is only printed, FileCheck may read just a part."""
    compared = {name for result in executed.results for name in (result.actual, result.expected)}
    if not observation.elements or not compared.isdisjoint(observation.elements):
        return True
    subject = description.subject
    commands = [words for each, words in subject.filecheck_commands() if each.line == description.command_line]
    try:
        checkers = [filecheck.Checker(subject.text, filecheck.parse_options(words)) for words in commands]
    except Error:
        return True
    if not checkers or not checkers[0].accepts(dump_pipeline(executed)):
        return True
    scrambled = tuple(_scrambled(buffer, observation.elements) for buffer in executed.buffers)
    return not checkers[0].accepts(dump_pipeline(replace(executed, buffers=scrambled)))


def _scrambled(buffer: Buffer, elements: Mapping[str, Sequence[int]]) -> Buffer:
    """The buffer with other values in these elements. Its counters are numbered after its data."""
    data, counters, size = bytearray().join(buffer.data), list(buffer.counters), buffer.format.size
    count = len(data) // size
    for index in elements.get(buffer.name, ()):
        if index < count:
            data[index * size : (index + 1) * size] = data[index * size : (index + 1) * size].translate(_SCRAMBLE)
        else:
            counters[index - count] ^= 0x55
    blocks = (bytes(data[number * buffer.size :][: buffer.size]) for number in range(len(buffer.data)))
    return replace(buffer, data=tuple(blocks), counters=tuple(counters))
