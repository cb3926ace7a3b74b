"""One failing cell together with its test file: all that a rule can ask for, found when first needed."""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error
from shadertrial.lint.errors import errors_against
from shadertrial.lint.model import Defect
from shadertrial.pipeline import values
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Pipeline
from shadertrial.records import Kind, Mismatch, ModuleFormat, Outcome, Step
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.differences import BY_COMPILER
from shadertrial.routes.replay.records import DeviceRun, Explanation, ReferenceResult
from shadertrial.routes.route import CompiledShader, Route, offload_at
from shadertrial.triage import patterns
from shadertrial.triage.facts import Fact, facts
from shadertrial.triage.failure import LoggedFailure
from shadertrial.triage.kept import are_those_of, kept_offloads
from shadertrial.triage.soundness import Soundness, check_modules
from shadertrial.triage.statements import Doubt, Evidence

_INLINE_SPIRV = re.compile(r"vk::(?:ext_|Spirv)")


class FailureEvidence(LoggedFailure):
    def __init__(self, logged: LoggedFailure, builds: TestBuilds) -> None:
        """Compiles the test with each compiler at hand, if it failed on a device."""
        super().__init__(logged.cell, logged.fault, logged.cells)
        self.builds, self.text = builds, builds.subject.text
        self.is_wrong_value = self.kind is Kind.WRONG_VALUE
        self.may_be_wrong_value = self.is_wrong_value or not self.has_log
        self.known_witnesses: dict[CompiledShader | None, Any] = {}
        """What `witnesses.py` has made of each shader."""
        self.has_inline_spirv = bool(_INLINE_SPIRV.search(self.text))
        self._shaders = self._compile()
        self._very_module = self._find_very_module()

    # The test file

    @cached_property
    def expects_other_values(self) -> bool:
        """Whether the log is of another version of the test."""
        if self.is_local or not (pipeline := self.pipeline):
            return False
        return any(mismatch.rule and not _has_expected(pipeline, mismatch) for mismatch in self.outcome.mismatches)

    @cached_property
    def file_doubts(self) -> tuple[Fact, ...]:
        """Why the test file may not be the one that failed."""
        if self.result.test_digest:
            return ()
        line, script = self.outcome.line, self.builds.subject.directives.script
        moved = line is not None and all(each.line != line for each in script)
        return facts([Doubt.RUN_LINE_MOVED.when(moved), Doubt.FILE_UNRECORDED.when(self.is_local)])

    @cached_property
    def pipeline(self) -> Pipeline | None:
        with suppress(Error):
            return load_pipeline(self.module.offload.pipeline, self.builds.test.path) if self.module else None
        return None

    # The compilers

    @cached_property
    def compilers(self) -> list[Compiler]:
        """The compilers at hand, with the likeliest to be the failing one first."""
        family = self.configuration.compiler
        return sorted(self.builds.builder.compilers, key=lambda each: (not self.is_own(each), each.family != family))

    @property
    def dxc(self) -> list[Compiler]:
        """Those of them that are DXC."""
        return [each for each in self.compilers if each.family == "DXC"]

    def is_own(self, compiler: Compiler) -> bool:
        """Whether a compiler is the build that failed. A wrapper has no identity, and is known by its label."""
        if compiler.identity or self.configuration.compiler_identity:
            return compiler.identity == self.configuration.compiler_identity
        return self.configuration.name.startswith(f"{compiler.label}/")

    def route(self, compiler: Compiler) -> Route:
        """The route on which a compiler makes the format that the failing device took."""
        return Route(compiler, self.format)

    def compile_outcome(self, compiler: Compiler) -> Outcome:
        return self.builds.attempt(self.route(compiler)).outcome

    def source_varies_for(self, family: str) -> bool:
        """Whether the preprocessor may give a compiler of that family another source than the failing one got."""
        return family != self.configuration.compiler and bool(BY_COMPILER.search(self.text))

    def _compile(self) -> list[CompiledShader]:
        if not self.on_device or not self.api:
            return []
        return [*filter(None, (self.builds.shader(self.route(each), self.outcome.line) for each in self.compilers))]

    def _find_very_module(self) -> CompiledShader | None:
        if not self.result.modules:
            return None
        for each in self._shaders:
            if each.route and are_those_of(self.builds.attempt(each.route).offloads, self.result):
                return each
        offload = offload_at(kept_offloads(self.result), self.outcome.line) if self.on_device else None
        if not offload:
            return None
        return CompiledShader(
            maker=self.compiler, family=self.configuration.compiler, offload=offload, format=self.format
        )

    @cached_property
    def module(self) -> CompiledShader | None:
        """The module that failed, or else the nearest stand-in for it."""
        return self._very_module or next(iter(self._shaders), None)

    @cached_property
    def spirv(self) -> CompiledShader | None:
        """The module, if the device took SPIR-V. SPIR-V says nothing of the same compiler's DXIL."""
        return self.module if self.format is ModuleFormat.SPIRV else None

    @property
    def is_very_module(self) -> bool:
        return self._very_module is not None

    @cached_property
    def witnesses(self) -> list[CompiledShader]:
        """The modules that the other compilers make of the test, where those differ from the one that failed."""
        own = self.module.offload.modules if self.module else ()
        return [each for each in self._shaders if each.offload.modules != own]

    @property
    def independent_witnesses(self) -> list[CompiledShader]:
        """Those from another family of compilers. Two builds of one compiler share most of their bugs."""
        return [each for each in self.witnesses if self.module and each.family != self.module.family]

    @cached_property
    def module_doubts(self) -> tuple[Fact, ...]:
        """Why the module may not be the one that failed, or the device not as it is taken to be."""
        if not self.module or self.is_very_module:
            lacks_features = self.format is ModuleFormat.SPIRV and not self.configuration.device_features
            return facts([*self.file_doubts, Doubt.FEATURES_UNKNOWN.when(lacks_features)])
        if self.is_local:
            return (Doubt.STAND_IN_FOR_LOCAL.about(self.module),)
        same_family = self.module.family == self.configuration.compiler
        return ((Doubt.PERHAPS_STAND_IN if same_family else Doubt.STAND_IN_FOR_LOGGED).about(self.module),)

    @cached_property
    def speaks_for_compiler(self) -> bool:
        """Whether a flaw of the module can be laid at the failing compiler's door."""
        if self.is_very_module or not self.module:
            return self.is_very_module
        same_family = self.module.family == self.configuration.compiler and not self.module.relaxed
        return same_family and not self.is_local and not self.alike_with_other_compilers

    # The modules

    def soundness(self, shader: CompiledShader) -> Soundness:
        if shader.format is ModuleFormat.DXIL:
            return Soundness()  # Its compiler's validator is the only one.
        enabled = self.configuration.device_features if self.format is ModuleFormat.SPIRV else None
        modules, enabled = shader.offload.modules, enabled or None
        return self.builds.call(("validate", modules, enabled), check_modules, modules, enabled)

    def errors(self, shader: CompiledShader) -> list[Defect]:
        return errors_against(self.builds, shader, self.api) if self.api else []

    def on_reference(self, shader: CompiledShader, *, lenient: bool = True) -> ReferenceResult:
        """Run a shader on the reference device, and compare it with the device's values.

        A shader in the other format is not credited with what only its own API defines, unless `lenient` is off.
        """
        if self.outcome.step in (Step.CHECK, Step.IMAGE) and not shader.offload.printed:
            return ReferenceResult(obstacle="the check that failed does not read the offloader's output")
        lenient = lenient and shader.format is not self.format
        return self.builds.execute(shader, self._device_run, locate=shader is self.module, lenient=lenient)

    def could_give_the_values(self, shader: CompiledShader) -> bool:
        """Whether a conforming device could get the failing device's values from another route's shader."""
        return self.on_reference(shader).reproduces or self.builds.could_give(shader, self._device_run)

    def explanations(self, *, repair: bool = False) -> tuple[Explanation, ...]:
        """The faults that reproduce the device's values or, with `repair`, that make the module pass."""
        if not self.module or not self.is_wrong_value or self.on_reference(self.module).obstacle:
            return ()
        if not repair and self.on_reference(self.module).reproduces:
            return ()
        return self.builds.explain(self.module, self._device_run, repair=repair)

    def repair(self) -> Explanation | None:
        """The likeliest single change that makes the module pass."""
        return next(iter(self.explanations(repair=True)), None)

    def reproducing_fault(self) -> Fact | None:
        """The evidence that a fault injected into the module gives the device's wrong values, if one does."""
        if not (found := self.explanations()):
            return None
        others = ", or ".join(each.phrase for each in found[1:])
        if self.outcome.step is Step.IMAGE:
            return (Evidence.FAULTS_DRAW_IMAGE if others else Evidence.FAULT_DRAWS_IMAGE).about(found[0], others)
        return (Evidence.FAULTS_REPRODUCE if others else Evidence.FAULT_REPRODUCES).about(found[0], others)

    @cached_property
    def pattern(self) -> str:
        """The pattern of the wrong values, in a sentence."""
        fills = {each.name: b"".join(each.data) for each in self.pipeline.buffers} if self.pipeline else {}
        found = (patterns.describe(each, fills.get(each.buffer, b"")) for each in self.outcome.mismatches)
        return next(filter(None, found), "")

    @property
    def _device_run(self) -> DeviceRun:
        mismatches = self.outcome.mismatches
        return DeviceRun(wave_size=self.configuration.wave_size, mismatches=mismatches, complete=self.is_local)


def _has_expected(pipeline: Pipeline, mismatch: Mismatch) -> bool:
    """Whether the pipeline expects what the log says was expected, to the digits that a log prints."""
    for result in pipeline.results:
        if result.actual == mismatch.buffer:
            buffer = pipeline.buffer(result.expected)
            if values.printed(buffer.format, b"".join(buffer.data)) == values.printed(buffer.format, mismatch.expected):
                return True
    return not mismatch.expected
