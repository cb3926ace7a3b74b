"""One failing cell together with its test file: all the evidence that a row of the table can ask for, found lazily."""

import re
from contextlib import suppress
from functools import cached_property

from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error
from shadertrial.lint.errors import errors_against
from shadertrial.lint.model import Defect
from shadertrial.pipeline import values
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Pipeline
from shadertrial.records import Api, Configuration, Kind, Mismatch, Step
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.replay.records import DeviceRun, Explanation, ReferenceResult
from shadertrial.routes.route import CompiledShader, Route, offload_at
from shadertrial.triage import patterns
from shadertrial.triage.kept import are_those_of, kept_offloads
from shadertrial.triage.ruling import doubts
from shadertrial.triage.sighting import Sighting
from shadertrial.triage.soundness import Soundness, check_modules

_BY_COMPILER = re.compile(r"__clang|__hlsl_dx_compiler|__DXC_")


class Case(Sighting):
    def __init__(self, seen: Sighting, builds: TestBuilds) -> None:
        super().__init__(seen.cell, seen.fault, seen.cells)
        self.builds, self.text = builds, builds.subject.text
        self.api = self.configuration.api
        self.is_wrong_value = self.outcome.kind is Kind.WRONG_VALUE

    # The test file

    @cached_property
    def expects_other_values(self) -> bool:
        """Whether the log is of another version of the test."""
        if self.is_local or not (pipeline := self.pipeline):
            return False
        return any(mismatch.rule and not _has_expected(pipeline, mismatch) for mismatch in self.outcome.mismatches)

    @cached_property
    def file_doubts(self) -> tuple[str, ...]:
        line, script = self.outcome.line, self.builds.subject.directives.script
        moved = not self.result.test_digest and line is not None and all(each.line != line for each in script)
        return doubts(
            moved and "the failing RUN line is elsewhere in this file, which may be another version of the test",
            self.is_local and not self.result.test_digest and "the run did not record the test's digest",
        )

    @cached_property
    def pipeline(self) -> Pipeline | None:
        with suppress(Error):
            return load_pipeline(self.module.offload.pipeline, self.builds.test.path) if self.module else None
        return None

    # The compilers

    @cached_property
    def compilers(self) -> list[Compiler]:
        """Those at hand, the likeliest to be the failing one first."""
        own = self.configuration
        return sorted(
            self.builds.builder.compilers, key=lambda each: (not is_build(each, own), each.family != own.compiler)
        )

    def route(self, compiler: Compiler) -> Route:
        """The route on which a compiler makes the format that the failing device took."""
        return Route.for_api(compiler, self.api)

    def source_doubt(self, family: str) -> str:
        """Why a compiler of that family may not have been given what the failing one was."""
        differs = family != self.configuration.compiler and _BY_COMPILER.search(self.text)
        return "the source differs from one compiler to another" if differs else ""

    @cached_property
    def _specimens(self) -> list[CompiledShader]:
        if not self.on_device or not self.api:
            return []
        return [*filter(None, (self.builds.shader(self.route(each), self.outcome.line) for each in self.compilers))]

    @cached_property
    def _very_module(self) -> CompiledShader | None:
        if not self.result.modules:
            return None
        for each in self._specimens:
            if each.route and are_those_of(self.builds.attempt(each.route).offloads, self.result):
                return each
        offload = offload_at(kept_offloads(self.result), self.outcome.line) if self.on_device else None
        if not offload:
            return None
        format = Api(self.api).module_format if self.api in tuple(Api) else None
        return CompiledShader(maker=self.compiler, family=self.configuration.compiler, offload=offload, format=format)

    @cached_property
    def module(self) -> CompiledShader | None:
        """The one that failed, or else the nearest thing to it."""
        return self._very_module or next(iter(self._specimens), None)

    @cached_property
    def spirv(self) -> CompiledShader | None:
        """`module`, if SPIR-V is what failed. It says nothing of the same compiler's DXIL."""
        return self.module if self.api == "Vulkan" else None

    @property
    def is_very_module(self) -> bool:
        return self._very_module is not None

    @cached_property
    def witnesses(self) -> list[CompiledShader]:
        """What the other compilers make of the test, where that is something else."""
        own = self.module.offload.modules if self.module else ()
        return [each for each in self._specimens if each.offload.modules != own]

    @cached_property
    def module_doubts(self) -> tuple[str, ...]:
        """Why the module may not be the one that failed, or the device not as it is taken to be."""
        if self.module and not self.is_very_module:
            verb = "may not be" if self.module.family == self.configuration.compiler and not self.is_local else "is not"
            failed = "that failed; give --compiler" if self.is_local else "that the log used"
            return (f"this is judged through the module of {self.module.maker}, which {verb} the compiler {failed}",)
        return (
            *self.file_doubts,
            *doubts(not self.configuration.device_features and "the device's features are not known"),
        )

    @cached_property
    def speaks_for_compiler(self) -> bool:
        """Whether a flaw of the module can be laid at the failing compiler's door."""
        if self.is_very_module or not self.module:
            return self.is_very_module
        same_family = self.module.family == self.configuration.compiler and not self.module.relaxed
        return same_family and not self.is_local and not self.alike_with_other_compilers

    # The modules

    def soundness(self, specimen: CompiledShader) -> Soundness:
        modules, enabled = specimen.offload.modules, self.configuration.device_features or None
        return self.builds.call(("validate", modules, enabled), check_modules, modules, enabled)

    def errors(self, specimen: CompiledShader) -> list[Defect]:
        return errors_against(self.builds, specimen, self.api)

    def study(self, specimen: CompiledShader, *, against_device: bool = False) -> ReferenceResult:
        """What the reference device makes of it. `module` is always held against the device's values."""
        if len(specimen.offload.modules) != 1:
            return ReferenceResult(obstacle="the reference device runs compute pipelines only")
        if self.outcome.step in (Step.CHECK, Step.IMAGE) and not specimen.offload.printed:
            return ReferenceResult(obstacle="the check that failed does not read the offloader's output")
        is_own = specimen is self.module
        return self.builds.execute(specimen, self._device_run(with_values=is_own or against_device), locate=is_own)

    def is_right(self, specimen: CompiledShader) -> bool:
        """Whether it is valid, and gets the expected answer on the reference device without undefined behaviour."""
        study = self.study(specimen)
        return study.passes and not study.undefined and not self.soundness(specimen).error

    def explanations(self, *, repair: bool = False) -> tuple[Explanation, ...]:
        """The faults that reproduce the device's values or, with `repair`, that make the module pass."""
        if not self.spirv or not self.is_wrong_value or self.study(self.spirv).obstacle:
            return ()
        if not repair and self.study(self.spirv).reproduces:
            return ()
        return self.builds.explain(self.spirv, self._device_run(with_values=True), repair=repair)

    @cached_property
    def shape(self) -> str:
        """The pattern of the wrong values."""
        fills = {each.name: b"".join(each.data) for each in self.pipeline.buffers} if self.pipeline else {}
        mismatches = self.outcome.mismatches
        found = (patterns.describe(each, fills.get(each.buffer, b"") * (each.key == "Data")) for each in mismatches)
        return next(filter(None, found), "")

    def _device_run(self, *, with_values: bool) -> DeviceRun:
        mismatches = self.outcome.mismatches if with_values else ()
        return DeviceRun(wave_size=self.configuration.wave_size, mismatches=mismatches, complete=self.is_local)


def is_build(compiler: Compiler, configuration: Configuration) -> bool:
    """Whether it is the configuration's compiler, as far as names tell. Only a wrapper has no identity."""
    if compiler.identity or configuration.compiler_identity:
        return compiler.identity == configuration.compiler_identity
    return configuration.name.startswith(f"{compiler.label}/")


def _has_expected(pipeline: Pipeline, mismatch: Mismatch) -> bool:
    """A log may show only six digits."""
    for result in pipeline.results:
        if result.actual == mismatch.buffer:
            buffer = pipeline.buffer(result.expected)
            if values.printed(buffer.format, b"".join(buffer.data)) == values.printed(buffer.format, mismatch.expected):
                return True
    return not mismatch.expected
