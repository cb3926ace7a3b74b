"""Applies every rule to a test."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.devices.reference import rules as reference_rules
from shadertrial.errors import InputError
from shadertrial.lint import interface_rules, result_rules, text_rules
from shadertrial.lint.findings import once_for_both_formats, reported
from shadertrial.lint.formats import build_formats, build_with_lines
from shadertrial.lint.inspection import ApiBuild, inspect
from shadertrial.lint.model import MALFORMED, WRONG_RESULT, Defect, Fails, Gap, Review, Severity
from shadertrial.lint.repairing import with_repairs
from shadertrial.records import ModuleFormat
from shadertrial.repairs.model import Mistake
from shadertrial.routes.behaviour import EXECUTABLE_FORMATS
from shadertrial.routes.builds import Builder, TestBuilds
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.session import Session
from shadertrial.runner.worker import WorkerBugError
from shadertrial.suite.testfile import TestFile

_FROM_EXECUTION = frozenset(
    each.name for each in vars(reference_rules).values() if isinstance(each, reference_rules.Rule)
)
_STRICT_IN_VULKAN = (reference_rules.OUT_OF_BOUNDS.name, reference_rules.UNDEFINED_VALUE.name)
_FROM_REPAIRS = {each.value for each in Mistake if each is not Mistake.INTERFACE} | {WRONG_RESULT}
_FAMILIES = (text_rules, result_rules, interface_rules)
RULE_NAMES = _FROM_EXECUTION.union(_FROM_REPAIRS, *(family.RULES.functions for family in _FAMILIES))


class Linter:
    """`review` may be called from any thread. Of a test's commands, only split-file and the compiler are executed."""

    def __init__(self, session: Session, compilers: Sequence[Compiler], reserves: Sequence[Compiler] = ()) -> None:
        """For each test and format, the first compiler that accepts the test is used.

        `reserves` are asked only about a test that `compilers` refuse in every format.
        """
        self._builder, self._reserves = Builder(session, compilers), reserves

    def review(self, test: TestFile, *, reference: bool = True) -> Review:
        """A test's compiles and executions share one time limit.

        Without `reference`, no module is executed, so no fix is tried and no repair is looked for.
        """
        try:
            builds = TestBuilds(self._builder, test, TimeBudget(self._builder.session.options.timeout))
        except InputError as error:
            return Review(test=test, defects=(Defect(line=error.line or 1, rule=MALFORMED, message=error.cause),))
        again = partial(review_builds, reserves=self._reserves, reference=reference)
        found = again(builds)
        if not reference:
            return found
        found = with_repairs(builds, found, again)
        return replace(found, defects=reported(found.defects, builds.subject.lines))


def review_builds(builds: TestBuilds, reserves: Sequence[Compiler] = (), *, reference: bool) -> Review:
    """Apply every rule to a test, reusing the builds that it already has."""
    subject = builds.subject
    found: list[Defect | Gap | Fails] = [
        *text_rules.RULES.check(text_rules.Text(subject, builds.builder.session.rules))
    ]
    if any("%offloader" in each.text for each in subject.directives.script):
        built, gaps = build_formats(builds, reserves)
        found += [*gaps, *_located(builds, built, _inspect(builds, built, execute=reference and bool(built)))]
    failing = [each.route for each in found if isinstance(each, Fails)]
    failing += (route for each in found if isinstance(each, Gap) for route in each.refusing)
    return Review(
        test=builds.test,
        failing=tuple(dict.fromkeys(failing)),
        defects=reported((each for each in found if isinstance(each, Defect)), subject.lines),
        gaps=tuple(each for each in found if isinstance(each, Gap)),
    )


def _located(
    builds: TestBuilds, built_formats: Sequence[ApiBuild], found: list[Defect | Gap | Fails]
) -> list[Defect | Gap | Fails]:
    """The few tests with findings from execution are compiled and executed again, to learn their HLSL lines."""
    executed: list[Defect] = []
    for format in EXECUTABLE_FORMATS:
        own = [each for each in _from_execution(found) if any(api.module_format is format for api in each.apis)]
        if {(each.rule, each.severity) for each in own} <= {(each.rule, each.severity) for each in executed}:
            # The other format has already shown where these are.
            apis = {(each.rule, each.severity): each.apis for each in own}
            executed = [
                replace(each, apis=each.apis.union(apis.get((each.rule, each.severity), ()))) for each in executed
            ]
        elif built := build_with_lines(builds, format):
            executed += _from_execution(_inspect(builds, [built], execute=True)) or own
        else:
            executed += own
    if _spirv_is_clean(built_formats, found):
        executed = list(map(_perhaps_the_compilers, executed))
    return [*(each for each in found if not _from_execution([each])), *once_for_both_formats(executed)]


def _spirv_is_clean(built: Sequence[ApiBuild], found: Sequence[Defect | Gap | Fails]) -> bool:
    """Whether the test's SPIR-V was executed, and passed without undefined behaviour."""
    spirv = {each.route for each in built if each.route and each.route.format is ModuleFormat.SPIRV}
    failing = {each.route for each in found if isinstance(each, Fails)}
    return bool(spirv) and spirv.isdisjoint(failing) and not any(isinstance(each, Gap) for each in found)


def _perhaps_the_compilers(defect: Defect) -> Defect:
    """Where Vulkan is no laxer than Direct3D, what is undefined only in the DXIL may not be in the source."""
    if defect.severity is Severity.WARNING or defect.rule not in _STRICT_IN_VULKAN:
        return defect
    message = f"{defect.message}; the SPIR-V has no such thing, so it may be the compiler's"
    return replace(defect, severity=Severity.WARNING, message=message)


def _inspect(builds: TestBuilds, built: Sequence[ApiBuild], *, execute: bool) -> list[Defect | Gap | Fails]:
    """Apply the rules that need a pipeline. Those that execute nothing are quick, and apply even after time is up."""
    subject, session = builds.subject, builds.builder.session
    try:
        return session.call(inspect, subject, built, execute, budget=builds.budget if execute else None)
    except (WorkerLostError, WorkerBugError) as error:
        reason = f"{'its execution' if execute else 'its check'} did not finish: {str(error).splitlines()[-1]}"
    gap = Gap(line=subject.directives.script[-1].line, reason=reason, whole=not execute, unfinished=True)
    return [gap, *_inspect(builds, built, execute=False)] if execute else [gap]


def _from_execution(found: Sequence[object]) -> list[Defect]:
    return [each for each in found if isinstance(each, Defect) and each.rule in _FROM_EXECUTION]
