"""Undefined behaviour in a module is not always the doing of the test's author."""

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.findings import Observation
from shadertrial.shaders.spirv import Module

_CONTROL_FLOW = (rules.DIVERGENT_BARRIER.name, rules.UNREACHABLE.name)


def excuse(module: Module, observation: Observation) -> str:
    """Why undefined behaviour is nothing that the test's author has to fix, if there is a reason."""
    finding, operands = observation.finding, observation.instruction.ids
    if finding.undefined and not observation.elements and finding.rule not in _CONTROL_FLOW:
        return "no checked value is known to depend on it"
    if finding.rule == rules.CONVERSION_RANGE.name and module.definitions[operands[0]].name == "FSign":
        return "the conversion is the compiler's, for `sign`"
    if finding.rule == rules.NEGATIVE_REMAINDER.name:
        return "HLSL defines it, and the compiler leaves it to the driver"
    return ""
