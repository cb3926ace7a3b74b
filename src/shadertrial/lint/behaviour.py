"""What the reference device notices as it runs a test's module."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from shadertrial.devices.protocol import Layers
from shadertrial.devices.specs import parse_device
from shadertrial.lint.launch import Description
from shadertrial.lint.model import Defect, Severity
from shadertrial.records import Finding
from shadertrial.runner import device_host


def behaviour(description: Description, module: bytes) -> Iterator[Defect]:
    """Each finding is a rule of its own: an error if it is undefined behaviour, else a warning."""
    execution = device_host.execute(parse_device("reference", Path()), Layers(), description.pipeline, [module])
    for finding in execution.findings:
        yield Defect(
            line=_line(description, finding),
            rule=finding.rule,
            message=finding.message,
            severity=Severity.ERROR if finding.undefined else Severity.WARNING,
            apis=frozenset({"Vulkan"}),
        )


def _line(description: Description, finding: Finding) -> int:
    path = PureWindowsPath(finding.file)
    for part in description.subject.parts:
        if finding.line and path.match(part.name):
            return part.line - 1 + finding.line
    return description.command_line
