"""Turns what the reference device notices, as it runs a test's modules, into defects."""

import re
from collections.abc import Sequence

from shadertrial.devices.reference import rules
from shadertrial.lint.launch import Launch
from shadertrial.lint.model import Defect, Severity
from shadertrial.repairs.trials import satisfies
from shadertrial.routes.behaviour import Hazard, observe
from shadertrial.routes.wave_size import required_wave_size, wave_size_for
from shadertrial.shaders.spirv import Module

_RULED_OUT_BY_STRICTNESS = (rules.FUSED.name, rules.NAN_OR_INFINITY.name, rules.SIGNED_ZERO.name)
_NON_UNIFORM = re.compile(r"\bNonUniformResourceIndex\s*\(")


def behaviour(
    launch: Launch, modules: Sequence[bytes | Module], relaxed: bool, other: Sequence[Defect] | None
) -> tuple[list[Defect], bool]:
    """The defects, and whether the values pass. Each kind of finding is a rule, and is reported once for a line.

    `other` is what the other format showed, if it was executed. Waves and atomics are scheduled alike in both, and
    the other open choices are nearly the same, so those are examined again only if it showed some.
    """
    description, subject = launch.description, launch.description.subject
    skip = [rules.WAVE_SIZE.name] if required_wave_size(subject) else []
    if other is not None:
        scheduling = {rules.WAVE_SIZE.name, rules.ATOMIC_ORDER.name}
        has_choices = any(each.rule in rules.OPEN_CHOICES - scheduling for each in other)
        skip += scheduling if has_choices else rules.OPEN_CHOICES
    # Without a FileCheck that can be read, every printed bit counts as checked.
    judge = description.judge
    observed = observe(
        description.pipeline,
        modules,
        wave_size_for(subject),
        printed=[buffer.name for buffer in description.pipeline.buffers] if description.printed else [],
        accepts=judge,
        skip=[*skip, *_RULED_OUT_BY_STRICTNESS] if relaxed else skip,
        lines=subject.line_map,
        image=description.image,
    )
    defects: dict[tuple[int, str], Defect] = {}
    for defect in (_defect(launch, hazard) for hazard in observed.hazards):
        if (defect.line, defect.rule) not in defects or defect.severity is Severity.ERROR:
            defects[defect.line, defect.rule] = defect
    return list(defects.values()), satisfies(description.pipeline, observed.buffers, judge)


def _defect(launch: Launch, hazard: Hazard) -> Defect:
    finding, excuse = hazard.finding, hazard.excuse
    if "NonUniform" in finding.message and _NON_UNIFORM.search(launch.description.subject.text):
        excuse = excuse or "the source has NonUniformResourceIndex, which the compiler may have lost"
    return Defect(
        line=hazard.line or launch.description.command_line,
        rule=finding.rule,
        message=f"{finding.message}; {excuse}" if excuse else finding.message,
        severity=Severity.ERROR if finding.undefined and not excuse else Severity.WARNING,
        apis=launch.apis,
        elements=frozenset((buffer, index) for buffer, indices in hazard.elements.items() for index in indices),
    )
