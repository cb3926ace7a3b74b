"""A module and its pipeline, prepared once and run any number of times, each time with other choices or faults."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference.apis.direct3d import DIRECT3D
from shadertrial.devices.reference.apis.vulkan import VULKAN
from shadertrial.devices.reference.batch import Batch, Triple
from shadertrial.devices.reference.choices import WAVE_SIZES, Choices
from shadertrial.devices.reference.descriptor_sets import bind_sets
from shadertrial.devices.reference.descriptor_tables import bind_tables
from shadertrial.devices.reference.flow import Block, Function, has_effect, read_function
from shadertrial.devices.reference.interpreter import Interpreter
from shadertrial.devices.reference.machine import Machine, Modes, Run, Step
from shadertrial.devices.reference.observer import Observer
from shadertrial.devices.reference.ops import operation
from shadertrial.devices.reference.ordering import Clock
from shadertrial.devices.reference.resources import Resources
from shadertrial.devices.reference.swaps import Swap
from shadertrial.devices.reference.type_layouts import Layouts
from shadertrial.devices.reference.values import Array, Lanes
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Buffer, Pipeline, PipelineKind
from shadertrial.records import ModuleFormat
from shadertrial.shaders.dxil.module import DxilModule
from shadertrial.shaders.modules import load_module
from shadertrial.shaders.spirv import EntryPoint, Instruction, MalformedModuleError, Module

STEP_LIMIT = 1_000_000
"""The most steps that one batch may take. An instruction is one step, and one more for every 2,048 lanes."""
MAX_INVOCATIONS = 1 << 32
MAX_GROUP_LANES = 1024
_BATCH_LANES = 1 << 14
"""Enough to hide the interpreter's overhead, and few enough for an instruction's arrays to stay in the cache."""
_BATCH_BYTES = 1 << 26
_MAX_GROUP_BYTES = 1 << 28
_SHARED_OVERHEAD = 16
"""What a byte of group-shared memory takes, with what is kept to find races."""

API_RULES = {ModuleFormat.SPIRV: VULKAN, ModuleFormat.DXIL: DIRECT3D}
"""The rules under which each format is executed."""

_DEFAULTS = Choices()
_FLOAT_MODES = ("DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve", "RoundingModeRTE", "RoundingModeRTZ")


class Replay:
    """What one run left behind."""

    def __init__(self, run: Run, visits: Counter[Block], steps: int) -> None:
        self._run, self._visits = run, visits
        self.buffers: tuple[Buffer, ...] = run.resources.buffers()
        """All of the pipeline's buffers, in its order."""
        self.races_unchecked = run.resources.races_unchecked
        self.steps = steps
        """The most steps that any batch took."""

    def buffer(self, name: str) -> Buffer:
        return next(buffer for buffer in self.buffers if buffer.name == name)

    @cached_property
    def executed(self) -> tuple[Instruction, ...]:
        """The instructions that ran and that can be swapped, in the module's order."""
        ran = (step.instruction for block in self._visits for step in block.steps)
        return tuple(sorted((each for each in ran if each.op != "OpFunctionCall"), key=lambda each: each.index))

    @cached_property
    def taints(self) -> Mapping[str, Array]:
        """By buffer, the labels of each element."""
        return dict(self._run.resources.taints())

    def makers(self, buffer: str, elements: Iterable[int] | None = None) -> tuple[Instruction, ...]:
        """The traced instructions that made these elements (by default, any) or decided that they be written.

        Elements are those of the buffer's format. The blocks of an array follow each other, and then its counters.
        """
        if buffer not in self.taints:
            return ()
        labels = self.taints[buffer] if elements is None else self.taints[buffer][list(elements)]
        indices = {origin.instruction for origin in self._run.observer.labels.origins_of(labels) if not origin.rule}
        return tuple(self._run.module.instructions[index] for index in sorted(indices))


class Program:
    """Raises `MalformedModuleError`, `DeviceError` if the pipeline does not fit the module, or `UnsupportedError`."""

    def __init__(self, pipeline: Pipeline, module: bytes | Module) -> None:
        if pipeline.kind is not PipelineKind.COMPUTE:
            raise UnsupportedError(f"the reference device runs compute pipelines, not {pipeline.kind.value} pipelines")
        self.pipeline = pipeline
        self.module = module if isinstance(module, Module) else load_module(module)
        self.api = API_RULES[self.module.format]
        self._entry = _entry_point(self.module, pipeline.shaders[0].entry)
        self._modes: Modes = {
            name: frozenset(mode[1] for mode in self._entry.modes if mode[0] == name) for name in _FLOAT_MODES
        }
        self._constants: dict[int, Any] = {}
        self._layouts = Layouts(self._integer, {})
        self._prologue = self._evaluate_constants()
        self.group_size = self._group_size()
        self._functions: dict[int, Function] = {}
        self._read_functions(self._entry.function)
        used = {id for block in self._blocks for each in _instructions(block) for id in each.ids}
        used.update(id for step in self._prologue for id in step.inputs)
        self._prologue = [step for step in self._prologue if step.instruction.result in used]
        self.group_lanes = math.prod(self.group_size)
        self.invocations = self.group_lanes * math.prod(pipeline.dispatch.group_count)
        if self.invocations > MAX_INVOCATIONS:
            raise UnsupportedError(f"the reference device runs at most {MAX_INVOCATIONS:,} invocations")

    def run(
        self,
        choices: Choices = _DEFAULTS,
        *,
        swaps: Mapping[int, Swap] | None = None,
        strides: Mapping[int, int] | None = None,
        trace: bool | Collection[int] = False,
        step_limit: int = STEP_LIMIT,
    ) -> Replay:
        """Execute the dispatch, without looking for findings.

        `swaps` gives other semantics to instructions, by their index. `strides` replaces the `ArrayStride` of array
        types, by their id. `trace` makes `Replay.makers` work, for all instructions or for those with the given
        indices. Raises `StepLimitError`.
        """
        if isinstance(trace, bool):
            trace = self._traceable if trace else ()
        return self.observe(choices, Observer(traced=trace), swaps=swaps, strides=strides, step_limit=step_limit)

    def observe(
        self,
        choices: Choices,
        observer: Observer,
        *,
        swaps: Mapping[int, Swap] | None = None,
        strides: Mapping[int, int] | None = None,
        step_limit: int = STEP_LIMIT,
    ) -> Replay:
        """`run`, under an observer of the caller's."""
        if choices.wave_size not in WAVE_SIZES:
            raise ValueError(f"{choices.wave_size} is not a wave size")
        choices = replace(choices, wave_size=self.wave_size(choices.wave_size))
        racy = self.invocations > 1 and (observer.undefined or bool(choices.races))
        clocks = {kind: Clock() for kind in ("Buffer", "Image", "Workgroup")} if racy else {}
        run = self._start(choices, observer, clocks)
        if isinstance(self.module, DxilModule):
            bind_tables(run.resources, self.pipeline, self.module.root_signature, self.module.resources)
        else:
            bind_sets(run.resources, self.pipeline)
        if strides:
            run.layouts = Layouts(self._integer, strides)
        group_count, at_once = self.pipeline.dispatch.group_count, self._groups_at_once(choices)
        quads = any(mode[0].startswith("DerivativeGroupQuads") for mode in self._entry.modes)
        groups, visits, steps = range(math.prod(group_count)), Counter[Block](), 0
        for start in groups[::at_once]:
            batch = Batch(groups[start : start + at_once], group_count, self.group_size, choices, quads)
            for clock in clocks.values():
                clock.start(batch)
            machine = Machine(run, batch, dict(self._constants))
            interpreter = Interpreter(machine, self._functions, swaps or {}, step_limit)
            interpreter.execute(self._prologue, self._entry.function)
            del machine.call  # Or only the garbage collector, some time later, would free the batch.
            visits.update(interpreter.visits)
            steps = max(steps, interpreter.steps)
        return Replay(run, visits, steps)

    def wave_size(self, wanted: int) -> int:
        """The wave size of a run that asks for this one. A shader with `[WaveSize]` gets one that it allows."""
        for name, *sizes in self._entry.modes:
            if name == "WaveSize" and not sizes[0] <= wanted <= sizes[1]:
                if sizes[2] not in WAVE_SIZES:
                    raise MalformedModuleError(f"{sizes[2]} is not a wave size")
                return int(sizes[2])
        return wanted

    def _start(self, choices: Choices, observer: Observer, clocks: Mapping[str, Clock]) -> Run:
        unit = min((type.width // 8 for type in self.module.types.values() if type.width in (8, 16)), default=4)
        return Run(
            module=self.module,
            api=self.api,
            modes=self._modes,
            layouts=self._layouts,
            resources=Resources(self.pipeline, self.api, unit, clocks),
            choices=choices,
            observer=observer,
            clocks=clocks,
        )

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
        layout = self._layouts.of(self.module.types[instruction.type]) if instruction.type else None
        return Step(instruction, found.handler, inputs, found.traits, layout, outlives_block)

    def _read_functions(self, entry: int) -> None:
        """Prepare all that the entry point can call, so that what the device lacks is found whether it runs or not."""
        pending = [entry]
        while pending:
            id = pending.pop()
            if id not in self._functions:
                self._functions[id] = read_function(self.module, id, self._prepare)
                steps = (step for block in self._functions[id].blocks for step in block.steps)
                pending += [step.instruction.operands[0] for step in steps if step.instruction.op == "OpFunctionCall"]

    def _evaluate_constants(self) -> list[Step]:
        """Returns the rest of the declarations, which each batch runs: variables, and whatever is undefined."""
        given = {each.constant_id: each.data for each in self.pipeline.shaders[0].specialization_constants}
        run = self._start(_DEFAULTS, Observer(), {})
        batch = Batch(range(1), (1, 1, 1), (1, 1, 1), _DEFAULTS, quads=False)
        interpreter = Interpreter(Machine(run, batch, self._constants), {}, {}, STEP_LIMIT)
        prologue, constants = list[Step](), list[Step]()
        known: set[int] = set()
        for each in self.module.instructions:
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

    def _integers(self, id: int) -> list[int]:
        value = self._constants.get(id)
        if not isinstance(value, Lanes) or not np.issubdtype(value.data.dtype, np.integer):
            raise MalformedModuleError(f"%{id} is used as a size, and is not an integer constant")
        return [int(each) for each in value.data.flat]

    def _integer(self, id: int) -> int:
        return self._integers(id)[0]

    def _group_size(self) -> Triple:
        modes = {mode[0]: mode[1:] for mode in self._entry.modes}
        size = [*map(self._integer, modes["LocalSizeId"])] if "LocalSizeId" in modes else modes.get("LocalSize", ())
        for id in self._constants:
            if self.module.decorations(id).get("BuiltIn") == ("WorkgroupSize",):
                size = self._integers(id)
        if len(size) != 3 or min(size) < 1:
            raise MalformedModuleError(f"the entry point '{self._entry.name}' has no workgroup size")
        if math.prod(size) > MAX_GROUP_LANES:
            raise UnsupportedError(f"the reference device runs at most {MAX_GROUP_LANES} invocations in a workgroup")
        return size[0], size[1], size[2]

    def _groups_at_once(self, choices: Choices) -> int:
        """Wave operations pad partial waves, so that small workgroups take more room than their lanes."""
        padded = Batch(range(0), (1, 1, 1), self.group_size, choices, quads=False).group_waves * choices.wave_size
        return max(1, min(_BATCH_LANES * 8 // padded, self._most_groups))

    @cached_property
    def _most_groups(self) -> int:
        lanes = self.group_lanes
        group_bytes = 1
        for step in self._steps:
            if step.layout and step.instruction.op == "OpVariable":
                type = step.layout.type
                if copies := {"Workgroup": _SHARED_OVERHEAD, "Function": lanes, "Private": lanes}.get(type.storage):
                    group_bytes += copies * self._layouts.pointee(type).checked().size
            elif step.layout:
                group_bytes += lanes * step.layout.checked().size
        if group_bytes > _MAX_GROUP_BYTES:
            raise UnsupportedError(f"a workgroup takes more than the reference device's {_MAX_GROUP_BYTES:,} bytes")
        return min(_BATCH_LANES // lanes, _BATCH_BYTES // group_bytes)

    @cached_property
    def _blocks(self) -> list[Block]:
        return [block for function in self._functions.values() for block in function.blocks]

    @cached_property
    def _steps(self) -> list[Step]:
        return [*self._prologue, *(step for block in self._blocks for step in block.steps)]

    @cached_property
    def _traceable(self) -> list[int]:
        return [instruction.index for block in self._blocks for instruction in _instructions(block)]


def _instructions(block: Block) -> tuple[Instruction, ...]:
    return (*block.phis, *(step.instruction for step in block.steps), block.terminator)


def _entry_point(module: Module, name: str) -> EntryPoint:
    """Direct3D takes no name, since a DXIL shader has only one entry point."""
    for entry in module.entry_points:
        if entry.model == "GLCompute" and (entry.name == name or module.format is ModuleFormat.DXIL):
            return entry
    others = ", ".join(f"'{entry.name}' ({entry.model})" for entry in module.entry_points) or "none"
    raise DeviceError(f"The module has no compute entry point '{name}'; it has {others}.")
