"""What a shader computes on the reference device, and what was undefined or left open on the way.

`observe` is called in a worker process. The main process may import this module, so NumPy is imported late.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import Choices
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.records import Finding, ModuleFormat
from shadertrial.routes.checks import OutputJudge
from shadertrial.routes.images import ImageCheck
from shadertrial.shaders.spirv import Module
from shadertrial.suite.line_map import LineMap

if TYPE_CHECKING:
    from shadertrial.devices.reference.findings import Observation
    from shadertrial.devices.reference.program import Program

EXECUTABLE_FORMATS = (ModuleFormat.SPIRV, ModuleFormat.DXIL)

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
    unsure: frozenset[int] = frozenset()
    """What `unsure_pixels` gives, if that has been asked."""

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

    return Program(pipeline, *modules)


def observe(
    pipeline: Pipeline,
    modules: Sequence[bytes | Module],
    wave_size: int,
    printed: Collection[str] | None = None,
    accepts: OutputJudge | None = None,
    skip: Collection[str] = (),
    lines: LineMap | None = None,
    image: ImageCheck | None = None,
) -> Behaviour:
    """Run a pipeline on the reference device. `printed`, `accepts` and `skip` say what counts, as for `examine`.

    With `image`, what counts is a change to the reference device's own image that the check would notice.
    """
    from shadertrial.devices.reference.findings import examine

    program = load_program(pipeline, modules)
    choices = Choices(wave_size=wave_size)
    if image:
        printed, accepts = [image.buffer], _like_own_image(program, choices, image)
    examination = examine(program, choices, printed=printed, accepts=accepts, skip=skip)
    return Behaviour(examination.buffers, tuple(_hazard(program, each, lines) for each in examination.observations))


def unsure_pixels(pipeline: Pipeline, modules: Sequence[bytes | Module], wave_size: int) -> frozenset[int]:
    """The pixels of a draw that another rasteriser may cover with other fragments, counted row by row."""
    from shadertrial.devices.reference.observer import Observer

    observer = Observer()
    observer.follows_rasteriser = True
    load_program(pipeline, modules).observe(Choices(wave_size=wave_size), observer)
    return frozenset(() if observer.unsure_pixels is None else observer.unsure_pixels.nonzero()[0].tolist())


def _like_own_image(program: "Program", choices: Choices, image: ImageCheck) -> OutputJudge:
    """Most tests never need the judge, so the image is made when it is first asked."""
    judge = cache(lambda: image.judge(image.file(program.run(choices).buffers)))
    return lambda buffers: judge()(buffers)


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
