"""What the reference device notices as it runs a test's module."""

import re
from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath

from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import DEFAULT_WAVE_SIZE, WAVE_SIZES, Choices
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.errors import Error
from shadertrial.lint.launch import Description
from shadertrial.lint.model import Defect, Severity
from shadertrial.pipeline.dump import dump_pipeline
from shadertrial.pipeline.model import Buffer
from shadertrial.records import Finding
from shadertrial.routes.excuses import excuse
from shadertrial.routes.subject import Subject
from shadertrial.shaders.spirv import Module
from shadertrial.suite import filecheck

_LINE = re.compile(r"\bline (\d+)")
_RULED_OUT_BY_STRICTNESS = (rules.FUSED.name, rules.NAN_OR_INFINITY.name, rules.SIGNED_ZERO.name)


def behaviour(description: Description, module: Module, relaxed: bool) -> list[Defect]:
    """Each kind of finding is a rule of its own, reported once for a line."""
    pipeline, required = description.pipeline, _required_wave_size(description.subject)
    examination = examine(
        Program(pipeline, module),
        Choices(wave_size=required or DEFAULT_WAVE_SIZE),
        printed=[buffer.name for buffer in pipeline.buffers] if description.printed else [],
        accepts=_filecheck(description),
        skip=[*([rules.WAVE_SIZE.name] if required else []), *(_RULED_OUT_BY_STRICTNESS if relaxed else [])],
    )
    defects: dict[tuple[int, str], Defect] = {}
    for observation in examination.observations:
        defect = _defect(description, observation.finding, excuse(module, observation))
        if (defect.line, defect.rule) not in defects or defect.severity is Severity.ERROR:
            defects[defect.line, defect.rule] = defect
    return list(defects.values())


def _defect(description: Description, finding: Finding, why_not_an_error: str) -> Defect:
    path = f"/{PureWindowsPath(finding.file).as_posix()}"
    above = _lines_above(description.subject, path)
    message = _LINE.sub(lambda found: f"line {int(found[1]) + (above or 0)}", finding.message)
    return Defect(
        line=above + finding.line if above is not None and finding.line else description.command_line,
        rule=finding.rule,
        message=f"{message}; {why_not_an_error}" if why_not_an_error else message,
        severity=Severity.ERROR if finding.undefined and not why_not_an_error else Severity.WARNING,
        apis=frozenset({"Vulkan"}),
    )


def _lines_above(subject: Subject, path: str) -> int | None:
    """What to add to a line of a compiled file to get the test's. None for a file that is no part of the test."""
    padded = any(" --leading-lines" in each.text for each in subject.directives.script)
    for part in subject.parts:
        if path.endswith(f"/{part.name}"):
            return 0 if padded else part.line - 1
    return 0 if path.endswith(f"/{subject.test.path.name}") else None


def _required_wave_size(subject: Subject) -> int | None:
    return next((size for size in WAVE_SIZES if subject.runs_with(failing=(f"WaveSize_{size}",)) is False), None)


def _filecheck(description: Description) -> Callable[[Sequence[Buffer]], bool] | None:
    """Whether the test's FileCheck passes on given buffers. Without that, every printed bit counts as checked."""
    subject = description.subject
    for command, arguments in subject.filecheck_commands():
        if command.line == description.command_line and command.text.count("|") == 1:
            try:
                checker = filecheck.Checker(subject.text, filecheck.parse_options(arguments))
            except Error:
                return None
            return lambda buffers: checker.accepts(dump_pipeline(replace(description.pipeline, buffers=tuple(buffers))))
    return None
