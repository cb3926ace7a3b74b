"""Whether a candidate still fails on the device in the same way, and through no fault of its own."""

import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.pipeline.model import Pipeline
from shadertrial.records import ModuleFormat, Outcome
from shadertrial.reduce import passes
from shadertrial.reduce.candidate import Candidate
from shadertrial.reduce.candidate_runner import CandidateRunner
from shadertrial.reduce.inspection import Interface, interface, invalidities
from shadertrial.repairs.layouts import DX_LAYOUT
from shadertrial.repairs.spirv_layout import packings
from shadertrial.routes.behaviour import Behaviour, observe
from shadertrial.routes.targets import route_of, unoptimized
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt
from shadertrial.runner.worker import WorkerBugError
from shadertrial.symptoms.signatures import generalize

# An optimizer may fold undefined behaviour away before the reference device can see it.
_TELLING_WARNING = re.compile(
    r"warning: (.*(?:uninitialized|return|by zero|shift count|out of (?:bounds|range)|past the end|undefined).*)"
)


class Built(Struct, frozen=True):
    modules: tuple[bytes, ...]
    interface: Interface
    warnings: frozenset[str]


class Model(Struct, frozen=True):
    """A compiler whose modules the reference device runs without undefined behaviour, and what it saw at the start."""

    target: Target
    built: Built
    behaviour: Behaviour
    watched: str


class DeviceOracle:
    """Follows a crash or an error on a device. The reference device guards the candidates if it can run the test."""

    def __init__(
        self,
        runner: CandidateRunner,
        start: Candidate,
        target: Target,
        outcome: Outcome,
        others: Sequence[Target],
        wave_size: int,
    ) -> None:
        self._runner, self.target, self._wave_size = runner, target, wave_size
        self.start, self.signature = start, outcome.signature
        if not (built := self._build(start, target)):
            raise Error("the test's modules cannot be read, so there is no telling that a step keeps them fit to run")
        self._built = built
        self._invalidities = self._find_invalidities(built)
        self._model = self._choose_model([each for each in (target, *others) if route_of(each).format])
        self._unoptimized_too = bool(self._model and self._is_defined_unoptimized(start, self._model))
        self._one_layout = self._has_one_layout(start)
        self.passes: Sequence[passes.Pass] = passes.CODE_AND_DATA if self._model else passes.CODE

    @property
    def guard(self) -> str:
        if not self._model:
            return "the reference device cannot run the test cleanly, so steps were not checked for undefined behaviour"
        return f"the reference device finds no undefined behaviour in {module_name(self._model.target)} at any step"

    @property
    def obstacle_to_spirv(self) -> str:
        """Why the module cannot be reduced on its own, if it cannot."""
        if not self._model or self._model.target is not self.target:
            return "the reference device does not vouch for this compiler's module"
        if len(self._built.modules) > 1:
            return "the pipeline has more than one module"
        return "" if route_of(self.target).format is ModuleFormat.SPIRV else "the device takes DXIL"

    def judge(self, case: Candidate) -> Candidate | None:
        with suppress(Error, WorkerBugError):
            return self._judge(case)
        return None

    def _choose_model(self, targets: Sequence[Target]) -> Model | None:
        for target in targets:
            with suppress(Error):
                if (model := self._model_on(target, "")) and not model.behaviour.undefined:
                    return model
        return None

    def _with_check(self, case: Candidate, modelled: Behaviour) -> Candidate | None:
        """The candidate as it is to be run, given what the reference device made of it."""
        return case

    def _is_same_failure(self, case: Candidate, outcome: Outcome) -> bool:
        return outcome.signature == self.signature

    def _judge(self, candidate: Candidate) -> Candidate | None:
        """The candidate if it still has the failure. The cheapest reasons to refuse it are tried first."""
        model = self._model
        first, before = (model.target, model.built) if model else (self.target, self._built)
        if not (built := self._build_like(candidate, first, before)):
            return None
        case: Candidate | None = _with_strides(candidate, built.interface, self.start, before.interface)
        if model and case:
            modelled = self._behaviour(case, built.modules, model.watched)
            case = self._with_check(case, modelled) if modelled.rules <= model.behaviour.rules else None
        if not case or not (own := built if first is self.target else self._build_like(case, self.target, self._built)):
            return None
        if own.interface.strides - built.interface.strides > self._built.interface.strides - before.interface.strides:
            return None  # The two compilers now lay an element out differently.
        if not self._find_invalidities(own) <= self._invalidities:
            return None
        if not self._is_same_failure(case, outcome := self._runner.run(case, self.target).outcome):
            return None
        if model and self._unoptimized_too and not case.module and not self._is_defined_unoptimized(case, model):
            return None
        if self._one_layout and not case.module and not self._has_one_layout(case):
            return None
        return replace(case, mismatches=outcome.mismatches)

    def _build(self, case: Candidate, target: Target) -> Built | None:
        attempt = self._runner.build(case, target)
        if not (modules := _modules(attempt)):
            return None
        printed = b"".join(each.completed.stderr for each in attempt.compilations).decode(errors="replace")
        found = self._runner.session.call(interface, _pipeline(case), modules, not case.module)
        return Built(modules, found, frozenset(map(generalize, _TELLING_WARNING.findall(printed))))

    def _build_like(self, case: Candidate, target: Target, before: Built) -> Built | None:
        built, links = self._build(case, target), before.interface.links
        if case.module:
            links = self._runner.session.call(interface, _pipeline(self.start), before.modules, False).links
        return built if built and built.interface.links <= links and built.warnings <= before.warnings else None

    def _find_invalidities(self, built: Built) -> set[str]:
        return self._runner.session.call(invalidities, built.modules, self.target.configuration.device_features or None)

    def _model_on(self, target: Target, watched: str) -> Model | None:
        if not (built := self._build(self.start, target)):
            return None
        return Model(target, built, self._behaviour(self.start, built.modules, watched), watched)

    def _behaviour(self, case: Candidate, modules: Sequence[bytes], watched: str) -> Behaviour:
        """Only findings that reach the `watched` buffer count or, if none is named, those that reach any."""
        printed = [watched] if watched else None
        return self._runner.session.call(observe, _pipeline(case), modules, self._wave_size, printed)

    def _has_one_layout(self, case: Candidate) -> bool:
        """Whether one format vouches for the other, and both lay out the candidate's buffers alike."""
        by_format = {
            route_of(each).format: each for each in (self.target, *([self._model.target] if self._model else []))
        }
        if len(by_format) < 2 or not (spirv := by_format.get(ModuleFormat.SPIRV)):
            return False
        own, direct3d = (_modules(self._runner.build(case, spirv, *flags)) for flags in ((), (DX_LAYOUT,)))
        return bool(own) and list(map(packings, own)) == list(map(packings, direct3d))

    def _is_defined_unoptimized(self, case: Candidate, model: Model) -> bool:
        with suppress(Error):
            if (plain := unoptimized(model.target)) and (modules := _modules(self._runner.build(case, plain))):
                return not self._behaviour(case, modules, model.watched).undefined
        return False


def module_name(target: Target) -> str:
    return f"{target.compiler.label}'s {route_of(target).format or 'module'}"


def _modules(attempt: Attempt) -> tuple[bytes, ...]:
    return attempt.offloads[-1].modules if attempt.outcome.passed and attempt.offloads else ()


def _pipeline(case: Candidate) -> Pipeline:
    assert case.pipeline
    return case.pipeline


def _with_strides(case: Candidate, now: Interface, start: Candidate, then: Interface) -> Candidate:
    """The candidate, with each `Stride` that agreed with the shader at the start set to the shader's new one."""
    agreed = {name for name, stride in then.strides if _pipeline(start).buffer(name).stride == stride}
    strides = {name: stride for name, stride in now.strides if name in agreed}
    buffers = tuple(replace(each, stride=strides.get(each.name, each.stride)) for each in _pipeline(case).buffers)
    return replace(case, pipeline=replace(_pipeline(case), buffers=buffers))
