"""Whether a test passes on a route, as it is or after an edit."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import Choices
from shadertrial.errors import Error, UnsupportedError
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Buffer, Pipeline, PipelineKind
from shadertrial.pipeline.rules import check_results
from shadertrial.records import Kind, Mismatch, ModuleFormat
from shadertrial.routes.behaviour import Hazard, load_program, observe
from shadertrial.routes.builds import NoAnswerError, TestBuilds
from shadertrial.routes.checks import OutputJudge
from shadertrial.routes.mismatches import wrong_elements
from shadertrial.routes.route import Route
from shadertrial.routes.subject import Subject
from shadertrial.routes.wave_size import wave_size_for
from shadertrial.runner.trial import Offload

if TYPE_CHECKING:
    from shadertrial.devices.reference.program import Program, Replay

_EXACT_ON_FLOATS = frozenset(
    """
    Load Phi Select CopyObject Bitcast CompositeConstruct CompositeExtract CompositeInsert VectorShuffle Transpose
    VectorExtractDynamic VectorInsertDynamic ImageRead ImageFetch FNegate FAbs FMin FMax NMin NMax Floor Ceil Trunc
    FAdd FSub FMul VectorTimesScalar ConvertSToF ConvertUToF
    """.split()  # noqa: SIM905
)
"""The operations whose floating-point result every API rounds correctly, or that only move one."""
_SPECIAL_FLOATS = (rules.NAN_OR_INFINITY.name, rules.SIGNED_ZERO.name, rules.DENORMAL.name)


class Passing(Enum):
    PASSES = auto()
    UNDEFINED = auto()
    """Undefined behaviour reaches a checked value."""
    WRONG_VALUES = auto()
    CANNOT_START = auto()
    """The pipeline cannot be read, or does not fit the module."""
    REFUSED = auto()
    """The compiler gives an error."""
    UNKNOWN = auto()
    """The compiler or the reference device cannot do the job, which says nothing about the test."""

    @property
    def fails(self) -> bool:
        return self not in (Passing.PASSES, Passing.UNKNOWN)


class RouteResult(Struct, frozen=True, kw_only=True):
    """What came of a test's first `%offloader` command to fail on a route, or else of its last."""

    passing: Passing
    line: int | None = None
    message: str = ""
    """The compiler's error, if it gave one."""
    buffers: tuple[Buffer, ...] = ()
    right_values: bool = False
    """Whether the buffers pass the checks, as they may by chance despite undefined behaviour."""
    mismatches: tuple[Mismatch, ...] = ()
    """The result rules that they break."""
    hazards: tuple[Hazard, ...] = ()
    exact: bool = False
    """Whether every floating-point operation that ran is one that all devices round alike."""

    @property
    def is_surely_wrong(self) -> bool:
        """Whether the values are wrong, and at most some others depend on how a device treats special floats."""
        wrong = {(each.buffer, index) for each in self.mismatches for index in wrong_elements(each)}
        reached = {(name, index) for each in self.hazards for name in each.elements for index in each.elements[name]}
        are_confined = all(each.finding.rule in _SPECIAL_FLOATS and each.elements for each in self.hazards)
        return self.passing is Passing.WRONG_VALUES and are_confined and wrong.isdisjoint(reached)

    @property
    def contents(self) -> Mapping[str, Buffer]:
        return {each.name: each for each in self.buffers}


def try_route(builds: TestBuilds, route: Route, wave_size: int = 0, *, thorough: bool = True) -> RouteResult:
    """Compile a test and run it on the reference device. Unless `thorough`, wrong values are not examined further."""
    attempt = builds.build(route).attempt
    if not (outcome := attempt.outcome).passed:
        # It is DXIL's validator that holds a shader to its shader model.
        is_rejected = outcome.kind is Kind.INVALID_MODULE and route.format is ModuleFormat.DXIL
        passing = Passing.REFUSED if outcome.kind is Kind.COMPILE_ERROR or is_rejected else Passing.UNKNOWN
        return RouteResult(passing=passing, message="\n".join(outcome.diagnostics) or outcome.message)
    offloads = tuple(each for each in attempt.offloads if not each.negated)
    if not offloads or builds.is_out_of_time:
        return RouteResult(passing=Passing.UNKNOWN)
    size = wave_size_for(builds.subject, wave_size)
    try:
        return builds.call(("try", route, size, thorough), _run_all, builds.subject, offloads, size, thorough)
    except NoAnswerError:
        return RouteResult(passing=Passing.UNKNOWN)


def with_text(builds: TestBuilds, text: str) -> TestBuilds:
    """The builds of the same test with another text, which is not saved. Raises `InputError` if that is malformed."""
    return builds.once(
        ("edited", text), lambda: TestBuilds(builds.builder, replace(builds.test, edited=text), builds.budget)
    )


def output_judge(subject: Subject, line: int, pipeline: Pipeline) -> OutputJudge | None:
    """The FileCheck that reads what the `%offloader` command at this line prints, if one can be read."""
    try:
        calls = (call for command, call in subject.filecheck_calls() if command.line == line and call.reads_one_command)
        return next((call.judge(subject.text, pipeline) for call in calls), None)
    except Error:
        return None


def satisfies(pipeline: Pipeline, buffers: Sequence[Buffer], judge: OutputJudge | None) -> bool:
    """Whether these buffers pass the pipeline's result rules and the test's FileCheck."""
    return not check_results(replace(pipeline, buffers=tuple(buffers))) and (not judge or judge(buffers))


def _run_all(subject: Subject, offloads: Sequence[Offload], wave_size: int, thorough: bool) -> RouteResult:
    """This is called in a worker process."""
    for offload in offloads:
        try:
            result = _run(subject, offload, wave_size, thorough)
        except UnsupportedError:
            result = RouteResult(passing=Passing.UNKNOWN)
        except Error:
            result = RouteResult(passing=Passing.CANNOT_START)
        if result.passing is not Passing.PASSES:
            break
    return replace(result, line=offload.line)


def _run(subject: Subject, offload: Offload, wave_size: int, thorough: bool) -> RouteResult:
    pipeline = load_pipeline(offload.pipeline, subject.test.path)
    judge = output_judge(subject, offload.line, pipeline)
    if offload.printed and not judge:
        return RouteResult(passing=Passing.UNKNOWN)
    program = load_program(pipeline, offload.modules)
    run = program.run(Choices(wave_size=wave_size))
    right = satisfies(pipeline, run.buffers, judge)
    if not right and not thorough:
        return RouteResult(passing=Passing.WRONG_VALUES)
    hazards = observe(pipeline, [program.module], wave_size, None if judge else (), judge).hazards
    if any(each.finding.undefined and not each.excuse for each in hazards):
        passing = Passing.UNDEFINED
    else:
        passing = Passing.PASSES if right else Passing.WRONG_VALUES
    return RouteResult(
        passing=passing,
        buffers=run.buffers,
        right_values=right,
        mismatches=() if right else check_results(replace(pipeline, buffers=run.buffers)),
        hazards=hazards,
        exact=_is_exact(program, run),
    )


def _is_exact(program: "Program", run: "Replay") -> bool:
    if program.pipeline.kind is not PipelineKind.COMPUTE:
        return False  # Neither coverage nor interpolation is.
    types = program.module.types
    on_floats = (each for each in run.executed if each.type and types[each.type].scalar.kind == "Float")
    return all(each.name.removeprefix("Op") in _EXACT_ON_FLOATS for each in on_floats)
