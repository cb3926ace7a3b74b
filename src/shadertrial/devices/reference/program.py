"""A pipeline and its modules, prepared once and run any number of times, each time with other choices or faults."""

import copy
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference.apis.direct3d import DIRECT3D
from shadertrial.devices.reference.apis.vulkan import VULKAN
from shadertrial.devices.reference.choices import WAVE_SIZES, Choices
from shadertrial.devices.reference.descriptor_sets import bind_sets
from shadertrial.devices.reference.descriptor_tables import bind_tables
from shadertrial.devices.reference.dispatch import Dispatch
from shadertrial.devices.reference.flow import Block
from shadertrial.devices.reference.interpreter import STEP_LIMIT
from shadertrial.devices.reference.launcher import Launcher
from shadertrial.devices.reference.machine import Run
from shadertrial.devices.reference.memory import Footprint
from shadertrial.devices.reference.observer import Observer
from shadertrial.devices.reference.ordering import Clocks
from shadertrial.devices.reference.resources import Resources
from shadertrial.devices.reference.shader import Constants, PreparedShader
from shadertrial.devices.reference.stages import missing_stage
from shadertrial.devices.reference.swaps import Swap
from shadertrial.devices.reference.type_layouts import Layouts
from shadertrial.devices.reference.values import Array
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Buffer, Pipeline, PipelineKind, Stage
from shadertrial.records import ModuleFormat
from shadertrial.shaders.dxil.module import DxilModule
from shadertrial.shaders.linking import LinkedModule, spans_of
from shadertrial.shaders.modules import load_module
from shadertrial.shaders.spirv import Instruction, MalformedModuleError, Module

if TYPE_CHECKING:
    from shadertrial.devices.reference.raster.draw import Draw

API_RULES = {ModuleFormat.SPIRV: VULKAN, ModuleFormat.DXIL: DIRECT3D}
"""The rules under which each format is executed."""

_DEFAULTS = Choices()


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

    def footprints(self, name: str) -> list[Footprint]:
        """How the run has used the resource of this name, with one for each element of an array of resources."""
        resources = self._run.resources
        bindings = [each for each in dict.fromkeys(resources.owners.values()) if each.name == name]
        counters = [each.counters for each in bindings]
        regions = (region for each in bindings if each not in counters for region in resources.regions_of(each))
        return [each.footprint for each in regions if each.footprint]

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

    def __init__(self, pipeline: Pipeline, *modules: bytes | Module) -> None:
        """There is a module for each of the pipeline's shaders."""
        if stage := missing_stage(pipeline):
            raise UnsupportedError(f"the reference device does not run {stage} shaders")
        if len(modules) != len(pipeline.shaders):
            raise DeviceError(f"The pipeline has {len(pipeline.shaders)} shader(s), and is given {len(modules)}.")
        self.pipeline = pipeline
        self._parts = [each if isinstance(each, Module) else load_module(each) for each in modules]
        if len({each.format for each in self._parts}) > 1:
            raise DeviceError("The pipeline's modules are not all of one format.")
        self.module = LinkedModule(self._parts) if len(modules) > 1 else self._parts[0]
        """The instructions of all stages. Their indices and ids are what swaps, traces and findings refer to."""
        self.api = API_RULES[self.module.format]
        self._constants = Constants()
        self._layouts = Layouts(self._constants.integer, {})
        run = self._start(_DEFAULTS, Observer(), Clocks())
        self._shaders = {
            shader.stage: PreparedShader(shader, span, run, self._constants)
            for shader, span in zip(pipeline.shaders, spans_of(self._parts), strict=True)
        }
        self._work = self._prepare_work()
        self.invocations, self.group_size = self._work.invocations, self._work.group_size
        self.group_lanes = math.prod(self.group_size)

    def with_data(self, pipeline: Pipeline) -> "Program":
        """The same program for a pipeline that differs only in the data of its resources and push constants."""
        other = copy.copy(self)
        other.pipeline = pipeline
        return other

    def run(
        self,
        choices: Choices = _DEFAULTS,
        *,
        swaps: Mapping[int, Swap] | None = None,
        strides: Mapping[int, int] | None = None,
        trace: bool | Collection[int] = False,
        step_limit: int = STEP_LIMIT,
    ) -> Replay:
        """Execute the dispatch or the draw, without looking for findings.

        `swaps` gives other semantics to instructions, by their index. `strides` replaces the `ArrayStride` of array
        types, by their id. `trace` makes `Replay.makers` work, for all instructions or for those with the given
        indices. Raises `StepLimitError`.
        """
        if isinstance(trace, bool):
            trace = [each.index for shader in self._shaders.values() for each in shader.instructions if trace]
        return self.observe(choices, Observer(traced=trace), swaps=swaps, strides=strides, step_limit=step_limit)

    def observe(
        self,
        choices: Choices,
        observer: Observer,
        *,
        swaps: Mapping[int, Swap] | None = None,
        strides: Mapping[int, int] | None = None,
        step_limit: int = STEP_LIMIT,
        footprints: bool = False,
    ) -> Replay:
        """`run`, under an observer of the caller's. `footprints` makes `Replay.footprints` work."""
        if choices.wave_size not in WAVE_SIZES:
            raise ValueError(f"{choices.wave_size} is not a wave size")
        choices = replace(choices, wave_size=self.wave_size(choices.wave_size))
        racy = self.invocations > 1 and (observer.undefined or bool(choices.races))
        clocks = Clocks(wanted=racy, for_each_region=bool(self.module.all("ResourceFence")))
        run = self._start(choices, observer, clocks)
        self._bind(run.resources)
        for region in run.resources.regions.values() if footprints else ():
            region.footprint = Footprint()
        if strides:
            run.layouts = Layouts(self._constants.integer, strides)
        launcher = Launcher(run, swaps or {}, step_limit)
        self._work.execute(launcher)
        return Replay(run, launcher.visits, launcher.steps)

    def stage_of(self, instruction: Instruction) -> Stage:
        spans = zip(self.pipeline.shaders, spans_of(self._parts), strict=True)
        return next(shader.stage for shader, span in spans if instruction.index in span)

    def wave_size(self, wanted: int) -> int:
        """The wave size of a run that asks for this one. A shader with `[WaveSize]` gets one that it allows."""
        for name, *sizes in (mode for shader in self._shaders.values() for mode in shader.entry.modes):
            if name == "WaveSize" and not sizes[0] <= wanted <= sizes[1]:
                if sizes[2] not in WAVE_SIZES:
                    raise MalformedModuleError(f"{sizes[2]} is not a wave size")
                return int(sizes[2])
        return wanted

    def _start(self, choices: Choices, observer: Observer, clocks: Clocks) -> Run:
        unit = min((type.width // 8 for type in self.module.types.values() if type.width in (8, 16)), default=4)
        return Run(
            module=self.module,
            api=self.api,
            modes={},
            layouts=self._layouts,
            resources=Resources(self.pipeline, self.api, unit, clocks),
            choices=choices,
            observer=observer,
            clocks=clocks,
        )

    def _bind(self, resources: Resources) -> None:
        """The root signature of a draw is its vertex shader's."""
        if parts := [each for each in self._parts if isinstance(each, DxilModule)]:
            signature = next(each for each in parts if each.entry.stage is not Stage.PIXEL).root_signature
            bind_tables(resources, self.pipeline, signature, [found for each in parts for found in each.resources])
        else:
            bind_sets(resources, self.pipeline)

    def _prepare_work(self) -> "Dispatch | Draw":
        if self.pipeline.kind is PipelineKind.COMPUTE:
            return Dispatch(self.pipeline, self._shaders[Stage.COMPUTE])
        from shadertrial.devices.reference.raster.draw import Draw  # Only those who draw pay for the import.

        return Draw(self.pipeline, self.api.drawing, self._shaders[Stage.VERTEX], self._shaders.get(Stage.PIXEL))
