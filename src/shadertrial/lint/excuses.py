"""Undefined behaviour in a module that the test's author would not have to fix, so that it is only a warning."""

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.findings import Observation
from shadertrial.shaders.spirv import Instruction, Module

_CONTROL_FLOW = (rules.DIVERGENT_BARRIER.name, rules.UNREACHABLE.name)
_STEPS = frozenset(
    {"OpLoad", "OpStore", "OpImageRead", "OpImageWrite", "OpImageTexelPointer", "OpAccessChain", "OpCopyObject"}
)


def excuse(module: Module, observation: Observation) -> str:
    """The reason, or nothing if there is none."""
    finding, instruction = observation.finding, observation.instruction
    if not finding.undefined:
        return ""
    if not observation.elements and finding.rule not in _CONTROL_FLOW:
        return "no checked value is known to depend on it"
    if finding.rule == rules.DATA_RACE.name:
        return _excuse_for_race(module, instruction)
    if finding.rule == rules.CONVERSION_RANGE.name and module.definitions[instruction.ids[0]].name == "FSign":
        return "the conversion is the compiler's, for `sign`"
    return ""


def _excuse_for_race(module: Module, access: Instruction) -> str:
    variable = _variable(module, access)
    atomics = (each for each in module.instructions if each.op.startswith("OpAtomic"))
    if access.op in ("OpLoad", "OpImageRead") and any(_variable(module, each) is variable for each in atomics):
        return "reading what atomics write is usually meant"
    block = module.type_of(variable.result).element if variable.op == "OpVariable" else None
    is_raw = block and "ByteAddressBuffer" in module.names.get(block.id, "")
    if is_raw and any(each.width == 16 for each in module.types.values()):
        return "the compiler stores 16 bits by rewriting 32"
    return ""


def _variable(module: Module, access: Instruction) -> Instruction:
    """The one that an access goes to, by way of the first operand of each step."""
    while access.op in _STEPS or access.op.startswith("OpAtomic"):
        access = module.definitions[access.ids[0]]
    return access
