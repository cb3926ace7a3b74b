"""One entry point, prepared to be executed: its constants, its variables and the functions that it can call."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference.batch import Batch
from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.flow import Block, Function, has_effect, read_function
from shadertrial.devices.reference.interpreter import STEP_LIMIT, Interpreter
from shadertrial.devices.reference.layout import Layout
from shadertrial.devices.reference.machine import Machine, Modes, Run, Step
from shadertrial.devices.reference.ops import operation
from shadertrial.devices.reference.ops.pixel import excludes_helpers, without_helpers
from shadertrial.devices.reference.ops.wave import with_uncertain_lanes
from shadertrial.devices.reference.stages import MODELS
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Lanes
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Shader, Stage
from shadertrial.records import ModuleFormat
from shadertrial.shaders.spirv import EntryPoint, Instruction, MalformedModuleError, Module

BATCH_LANES = 1 << 14
"""Enough to hide the interpreter's overhead, and few enough for an instruction's arrays to stay in the cache."""
_BATCH_BYTES = 1 << 26
_MAX_GROUP_BYTES = 1 << 28
_SHARED_OVERHEAD = 16
"""What a byte of group-shared memory takes, with what is kept to find races."""
_FLOAT_MODES = ("DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve", "RoundingModeRTE", "RoundingModeRTZ")
_HELPERS_IN_WAVES = ("MaximallyReconvergesKHR", "WaveOpsIncludeHelperLanes")


class Constants(dict[int, Any]):
    """The values of a module's constants, by id."""

    def integers(self, id: int) -> list[int]:
        value = self.get(id)
        if not isinstance(value, Lanes) or not np.issubdtype(value.data.dtype, np.integer):
            raise MalformedModuleError(f"%{id} is used as a size, and is not an integer constant")
        return [int(each) for each in value.data.flat]

    def integer(self, id: int) -> int:
        return self.integers(id)[0]


class PreparedShader:
    def __init__(self, shader: Shader, span: range, run: Run, constants: Constants) -> None:
        """`span` is the shader's part of the module. Its constants are evaluated in `run`, and added to `constants`."""
        self.module, self.layouts, self.constants = run.module, run.layouts, constants
        self.entry = _entry_point(self.module, shader, span)
        self.modes: Modes = {
            name: frozenset(mode[1] for mode in self.entry.modes if mode[0] == name) for name in _FLOAT_MODES
        }
        run.modes = self.modes
        self._is_pixel, self._helpers_in_waves = shader.stage is Stage.PIXEL, self.has_mode(*_HELPERS_IN_WAVES)
        self._result_layouts: dict[int, Layout | None] = {0: None}
        declarations = self._evaluate_constants(shader, span, run)
        self.functions: dict[int, Function] = {}
        self._read_functions(self.entry.function)
        used = set[int]().union(*[each.ids for each in self.instructions])
        used.update(id for step in declarations for id in step.inputs)
        used.update(each.result for each in self.interface("Output"))
        self.prologue = [step for step in declarations if step.instruction.result in used]
        """The declarations that each batch runs: variables, and whatever is undefined."""

    def has_mode(self, *names: str) -> bool:
        return any(mode[0] in names for mode in self.entry.modes)

    def interface(self, storage: str) -> list[Instruction]:
        """The entry point's variables of the class `Input` or `Output`."""
        listed = self.entry.interface
        return [each for each in self.module.variables if each.result in listed and each.operands[0] == storage]

    @cached_property
    def instructions(self) -> list[Instruction]:
        """All that the entry point can reach."""
        found: list[Instruction] = []
        for block in self._blocks:
            found += (*block.phis, *[step.instruction for step in block.steps], block.terminator)
        return found

    def groups_at_once(self, lanes: int) -> int:
        """How many groups of this many lanes make a batch."""
        group_bytes, values = 1, list[Layout]()
        for step in chain(self.prologue, *[block.steps for block in self._blocks]):
            if step.layout and step.instruction.op == "OpVariable":
                type = step.layout.type
                if copies := {"Workgroup": _SHARED_OVERHEAD, "Function": lanes, "Private": lanes}.get(type.storage):
                    group_bytes += copies * self.layouts.pointee(type).checked().size
            elif step.layout:
                values.append(step.layout)
        group_bytes += lanes * sum(layout.checked().size * count for layout, count in Counter(values).items())
        if group_bytes > _MAX_GROUP_BYTES:
            raise UnsupportedError(f"a workgroup takes more than the reference device's {_MAX_GROUP_BYTES:,} bytes")
        return max(1, min(BATCH_LANES // lanes, _BATCH_BYTES // group_bytes))

    @property
    def _blocks(self) -> list[Block]:
        return [block for function in self.functions.values() for block in function.blocks]

    def _prepare(self, instruction: Instruction, outlives_block: bool = False) -> Step:
        inputs, name = instruction.ids, instruction.name
        if instruction.op == "OpSpecConstantOp":
            name, operands = instruction.operands[0], instruction.operands[1:]
            literals = tuple(position - 1 for position in instruction.literals[1:])
            instruction = replace(instruction, op=name, name=name, operands=operands, literals=literals)
        elif instruction.op in ("OpExtInst", "OpFunctionCall"):
            inputs = inputs[1:]
        if name == "OpExtInst":
            name = f"instruction {instruction.operands[1]} of {self.module.definitions[instruction.ids[0]].operands[0]}"
        found = operation(name)
        if (type := instruction.type) not in self._result_layouts:
            self._result_layouts[type] = self.layouts.of(self.module.types[type])
        layout = self._result_layouts[type]
        handler: Callable[..., Any] = found.handler
        if Trait.WAVE in found.traits and "UncertainReconvergence" in self.module.decorations(instruction.result):
            handler = partial(with_uncertain_lanes, handler)
        if self._is_pixel and excludes_helpers(self.module, instruction, found.traits, self._helpers_in_waves):
            handler = partial(without_helpers, handler)
        return Step(instruction, handler, inputs, found.traits, layout, outlives_block)

    def _read_functions(self, entry: int) -> None:
        """Prepare all that the entry point can call, so that what the device lacks is found whether it runs or not."""
        pending = [entry]
        while pending:
            id = pending.pop()
            if id not in self.functions:
                self.functions[id] = read_function(self.module, id, self._prepare)
                steps = (step for block in self.functions[id].blocks for step in block.steps)
                pending += [step.instruction.operands[0] for step in steps if step.instruction.op == "OpFunctionCall"]

    def _evaluate_constants(self, shader: Shader, span: range, run: Run) -> list[Step]:
        """Returns the rest of the declarations."""
        given = {each.constant_id: each.data for each in shader.specialization_constants}
        batch = Batch(range(1), (1, 1, 1), (1, 1, 1), Choices(), quads=False)
        interpreter = Interpreter(Machine(run, batch, self.constants), {}, {}, STEP_LIMIT)
        prologue, constants = list[Step](), list[Step]()
        known: set[int] = set()
        for each in self.module.instructions[span.start : span.stop]:
            if each.op == "OpFunction":
                break
            if each.op == "OpTypeArray":
                # Its length has to be known before the next value's type is laid out.
                interpreter.execute(constants)
                constants.clear()
            elif each.type and has_effect(self.module, each):
                step = self._prepare(self._specialized(each, given))
                if each.op in ("OpVariable", "OpUndef") or not known.issuperset(step.inputs):
                    prologue.append(step)
                else:
                    constants.append(step)
                    known.add(each.result)
        interpreter.execute(constants)
        interpreter.m.release()
        return prologue

    def _specialized(self, constant: Instruction, given: Mapping[int, bytes]) -> Instruction:
        """A specialization constant with the pipeline's value for it, as a plain constant."""
        (number,) = self.module.decorations(constant.result).get("SpecId", (None,))
        if number not in given or constant.op not in ("OpSpecConstant", "OpSpecConstantTrue", "OpSpecConstantFalse"):
            return constant
        type, bits = self.module.types[constant.type], int.from_bytes(given[number], "little")
        if len(given[number]) != (type.width // 8 or 4):
            raise DeviceError(f"Specialization constant {number} has {len(given[number])} bytes, and is a {type}")
        if constant.op != "OpSpecConstant":
            return replace(constant, name="OpConstantTrue" if bits else "OpConstantFalse")
        return replace(constant, operands=(bits,))


def _entry_point(module: Module, shader: Shader, span: range) -> EntryPoint:
    """Direct3D takes no name, since a DXIL shader has only one entry point."""
    entries = [each for each in module.entry_points if module.definitions[each.function].index in span]
    for entry in entries:
        if entry.model == MODELS[shader.stage] and (entry.name == shader.entry or module.format is ModuleFormat.DXIL):
            return entry
    others = ", ".join(f"'{entry.name}' ({entry.model})" for entry in entries) or "none"
    raise DeviceError(f"The module has no {shader.stage.lower()} entry point '{shader.entry}'; it has {others}.")
