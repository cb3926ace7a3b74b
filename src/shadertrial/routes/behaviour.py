"""What a shader computes on the reference device, and what was undefined or left open on the way.

`observe` is called in a worker process. The main process may import this module, so NumPy is imported late.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import Choices
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Buffer, Pipeline, PipelineKind
from shadertrial.records import Finding, ModuleFormat
from shadertrial.routes.checks import OutputJudge
from shadertrial.shaders.spirv import Module
from shadertrial.suite.line_map import LineMap

if TYPE_CHECKING:
    from shadertrial.devices.reference.findings import Observation
    from shadertrial.devices.reference.program import Program

EXECUTABLE_FORMATS = (ModuleFormat.SPIRV, ModuleFormat.DXIL)
EXECUTABLE_PIPELINES = (PipelineKind.COMPUTE,)

_CONTROL_FLOW = (rules.DIVERGENT_BARRIER.name, rules.UNREACHABLE.name)
_MENTIONED_LINE = re.compile(r"(?<=\bline )\d+")


class Hazard(Struct, frozen=True, kw_only=True):
    """Undefined behaviour, or a choice that the API leaves open, that can change a checked value."""

    finding: Finding
    line: int | None
    """The line of the test file, if the module has source lines."""
    elements: Mapping[str, tuple[int, ...]]
    """The checked elements that it reaches, by buffer. It is empty if no particular values are known to be reached."""
    excuse: str
    """Why the test's author may have nothing to fix, or nothing."""


class Behaviour(Struct, frozen=True):
    buffers: tuple[Buffer, ...]
    hazards: tuple[Hazard, ...]

    def buffer(self, name: str) -> Buffer | None:
        return next((buffer for buffer in self.buffers if buffer.name == name), None)

    @property
    def undefined(self) -> Finding | None:
        """The first finding of undefined behaviour."""
        return next((each.finding for each in self.hazards if each.finding.undefined), None)

    @property
    def rules(self) -> set[str]:
        return {each.finding.rule for each in self.hazards}


def load_program(pipeline: Pipeline, modules: Sequence[bytes | Module]) -> "Program":
    """Prepare a pipeline and all of its modules for the reference device. Raises `Error` if it cannot run them."""
    from shadertrial.devices.reference.program import Program

    if pipeline.kind not in EXECUTABLE_PIPELINES or len(modules) != 1:
        raise UnsupportedError("the reference device runs compute pipelines only")
    return Program(pipeline, modules[0])


def observe(
    pipeline: Pipeline,
    modules: Sequence[bytes | Module],
    wave_size: int,
    printed: Collection[str] | None = None,
    accepts: OutputJudge | None = None,
    skip: Collection[str] = (),
    lines: LineMap | None = None,
) -> Behaviour:
    """Run a pipeline on the reference device. `printed`, `accepts` and `skip` say what counts, as for `examine`."""
    from shadertrial.devices.reference.findings import examine

    program = load_program(pipeline, modules)
    examination = examine(program, Choices(wave_size=wave_size), printed=printed, accepts=accepts, skip=skip)
    return Behaviour(examination.buffers, tuple(_hazard(program, each, lines) for each in examination.observations))


def excuse(program: "Program", observation: "Observation") -> str:
    """Why undefined behaviour is nothing that the test's author has to fix, if there is a reason."""
    finding, operands = observation.finding, observation.instruction.ids
    if finding.undefined and not observation.elements and finding.rule not in _CONTROL_FLOW:
        return "no checked value is known to depend on it"
    if finding.rule == rules.CONVERSION_RANGE.name and program.module.definitions[operands[0]].name == "FSign":
        return "the conversion is the compiler's, for `sign`"
    if finding.rule == rules.NEGATIVE_REMAINDER.name:
        return "HLSL defines it, and the compiler leaves it to the driver"
    return ""


def _hazard(program: "Program", observation: "Observation", lines: LineMap | None) -> Hazard:
    finding = observation.finding

    def in_test(line: int | None) -> int | None:
        return lines.line(finding.file, line) if lines and line else None

    # The message of a race names the line of the other access.
    message = _MENTIONED_LINE.sub(lambda found: str(in_test(int(found[0])) or found[0]), finding.message)
    return Hazard(
        finding=replace(finding, message=message),
        line=in_test(finding.line),
        elements=observation.elements,
        excuse=excuse(program, observation),
    )
