"""The rule that finds the fault in the test, by an edit of its file that was tried and makes the failure go away."""

import math
from enum import unique

from shadertrial.devices.reference import rules
from shadertrial.lint.fixes import as_repairs
from shadertrial.pipeline import values
from shadertrial.pipeline.model import Buffer
from shadertrial.records import Blame, Kind, Mismatch
from shadertrial.repairs.model import Mistake, Repair
from shadertrial.repairs.search import TriedRepair, find_repair
from shadertrial.repairs.trials import Passing, RouteResult
from shadertrial.routes.replay.records import Fit
from shadertrial.routes.route import Route, compiler_name
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Fact, Proof, Statement
from shadertrial.triage.independence import doubt_about_both_families, doubt_about_front_end, doubts_about_one_family

_CAUSES = {
    Mistake.LAYOUT: "the data is packed for another layout than the shader's",
    Mistake.MATRIX_ORDER: "a matrix is row-major in one place and column-major in another",
    Mistake.BINDINGS: "a resource is not bound where the shader has it",
    Mistake.FORMAT: "a buffer's format is not that of the shader's elements",
    Mistake.OUTPUT_SIZE: "an output buffer has the wrong size",
    Mistake.GROUP_COUNT: "the wrong number of groups is dispatched",
    Mistake.FLAG: "the compiler's flags do not suit the test",
    Mistake.BARRIER: "a barrier is missing",
    Mistake.NOT_HLSL: "the source is not HLSL",
    Mistake.INTERFACE: "the pipeline disagrees with the shader",
    Mistake.EXPECTED_VALUE: "an expected value is wrong",
}
_OF_DESCRIPTORS = (Mistake.BINDINGS, Mistake.INTERFACE)
"""These mistakes break the API's rules, so they can show as a crash or an error too."""
_SAME_FLOAT = 1e-5
"""A log prints six digits of a float."""


@unique
class RepairStatement(Statement):
    CAUSE = "{0}"
    PROBLEM = "line {0}: {1.problem}"
    MENDS = "on the reference device the test fails as it is, and passes after the repair, with {0}"
    COMPILES = "the test is refused as it is, and passes on the reference device after the repair, with {0}"
    SAME_VALUES = "the device got the same values as the reference device"
    DOCUMENTED = "the compiler does here what its documentation says"
    ONE_ROUTE = "no independent route shows that the test needs the repair"
    APPLY = "{0.action}"
    APPLY_WITH_LINT = "{0.action}: `shadertrial lint {test} --fix` makes the edit"


def repair_makes_the_test_pass(failure: FailureEvidence) -> CellVerdict | None:
    if not (route := _failing_route(failure)):
        return None
    module = failure.module
    suggested = as_repairs(failure.text, failure.errors(module)) if module else []
    wave_size = failure.configuration.wave_size
    tried = find_repair(failure.builds, route, failure.compilers, wave_size=wave_size, suggested=suggested)
    if not tried or not _explains(failure, tried):
        return None
    repair, says = tried.repair, RepairStatement
    next_step = says.APPLY_WITH_LINT if repair.certain and tried.is_corroborated else says.APPLY
    verdict = CellVerdict(
        Blame.TEST, says.CAUSE.about(_cause(repair)), next_step.about(repair), diff=tried.diff
    ).proves(Proof.REPAIR)
    routes = [f"the {each.format} of {compiler_name(each.compiler)}" for each in tried.mended]
    return verdict.because(
        says.PROBLEM.about(repair.line(failure.text), repair),
        (says.COMPILES if failure.is_refusal else says.MENDS).about(routes),
        says.SAME_VALUES.when(_has_device_values(failure, tried.before)),
        says.DOCUMENTED.when(repair.documented and len(routes) == 1),
    ).but(
        *failure.file_doubts,
        says.ONE_ROUTE.unless(tried.is_corroborated),
        *_doubts_about_agreement(failure, tried),
    )


def _doubts_about_agreement(failure: FailureEvidence, tried: TriedRepair) -> tuple[Fact | None, ...]:
    """A repair that fits the test's data to what is computed would also fit it to a mistake of the front end."""
    mistake, families = tried.repair.mistake, {each.compiler.family for each in tried.mended}
    if tried.repair.documented or mistake not in (Mistake.EXPECTED_VALUE, Mistake.LAYOUT, Mistake.MATRIX_ORDER):
        return ()
    shared = doubt_about_both_families(failure)
    if len(families) > 1:
        return (shared,)
    if mistake is Mistake.EXPECTED_VALUE:
        return shared, *doubts_about_one_family(failure)
    return shared, doubt_about_front_end(failure)


def _cause(repair: Repair) -> str:
    """A flag that the author wrote may be as meant, and the expected values what is wrong."""
    is_either = repair.mistake is Mistake.FLAG and not repair.certain
    return "the expected values are not for the types that the flags give" if is_either else _CAUSES[repair.mistake]


def _failing_route(failure: FailureEvidence) -> Route | None:
    """The route that failed or the nearest to it, unless it is already known to pass on the reference device."""
    if failure.is_refusal:
        is_error = failure.kind in (Kind.COMPILE_ERROR, Kind.INVALID_MODULE) and failure.format and failure.compilers
        return failure.route(failure.compilers[0]) if is_error else None
    if not (module := failure.module) or not failure.has_log:
        return None
    if not failure.is_wrong_value and not failure.soundness(module).usable:
        return None  # The module itself is reason enough for a crash or a refusal.
    result = failure.on_reference(module)
    if result.passes and not result.undefined:
        return None
    return module.route or (failure.route(failure.compilers[0]) if failure.compilers else None)


def _explains(failure: FailureEvidence, tried: TriedRepair) -> bool:
    """Whether the mistake is what this failure comes from. A test can have one and still show another's fault."""
    before, repair, compiler = tried.before, tried.repair, tried.mended[0].compiler
    if failure.is_refusal or before.passing is Passing.REFUSED:
        is_same_error = failure.is_own(compiler) or (failure.symptom and failure.outcome.message in before.message)
        return failure.is_refusal and before.passing is Passing.REFUSED and bool(is_same_error)
    if not failure.pipeline:
        return failure.kind is Kind.BAD_TEST and failure.is_local
    if before.is_surely_wrong and failure.passing and not repair.documented:
        return False  # Some compiler that is not at hand gets the expected values.
    elements = failure.on_reference(failure.module).elements if failure.module else ()
    if repair.mistake is Mistake.EXPECTED_VALUE and any(each.expected is not Fit.IMPOSSIBLE for each in elements):
        return False  # A conforming device may get what is expected, so other values would be no better.
    if _has_device_values(failure, before):
        return not before.right_values
    is_very_module = failure.is_very_module and failure.module is not None and failure.module.route is not None
    if repair.mistake is Mistake.EXPECTED_VALUE or not is_very_module:
        return False
    if repair.mistake in _OF_DESCRIPTORS:
        return not before.right_values
    return failure.is_wrong_value and (not before.right_values or _undefined_reaches(failure, before))


def _undefined_reaches(failure: FailureEvidence, before: RouteResult) -> bool:
    """Whether undefined behaviour reaches the device's first wrong element. A race has more orders than were tried."""
    for mismatch in failure.outcome.mismatches[:1]:
        for hazard in (each for each in before.hazards if each.finding.undefined and mismatch.buffer in each.elements):
            reached = hazard.elements[mismatch.buffer]
            if hazard.finding.rule == rules.RACING_READ.name or any(
                each.index in reached for each in mismatch.elements
            ):
                return True
    return False


def _has_device_values(failure: FailureEvidence, before: RouteResult) -> bool:
    """Whether the reference device got what the device did, in every buffer that the device got wrong."""
    mismatches = failure.outcome.mismatches
    if not failure.is_wrong_value or not before.buffers:
        return False
    if not mismatches:
        # FileCheck's complaint shows what was printed, up to where it gave up.
        shown = "".join(failure.outcome.excerpt.split())
        written = failure.pipeline.outputs if failure.pipeline else set()
        lists = [
            values.printed(each.format, block) for each in before.buffers if each.name in written for block in each.data
        ]
        return bool(lists) and all(f"[{','.join(each)}]" in shown for each in lists)
    return all(
        _is_same(each, before.contents.get(each.buffer), before.exact and failure.is_local) for each in mismatches
    )


def _is_same(mismatch: Mismatch, buffer: Buffer | None, exact: bool) -> bool:
    if not buffer or not (mismatch.actual or mismatch.elements):
        return False
    if mismatch.key == "Counters":
        return mismatch.actual == b"".join(each.to_bytes(4, "little") for each in buffer.counters)
    format, data = buffer.format, b"".join(buffer.data)
    if not mismatch.actual:  # The buffer was too large to be kept.
        bits = values.bit_patterns(format, data)
        return all(each.index < len(bits) and bits[each.index] == each.actual for each in mismatch.elements)
    if data == mismatch.actual:
        return True
    if format not in values.FRACTION_BITS or len(data) != len(mismatch.actual) or (exact and mismatch.rule):
        return False
    pairs = zip(values.numbers(format, data), values.numbers(format, mismatch.actual), strict=True)
    return all(
        math.isclose(ours, theirs, rel_tol=_SAME_FLOAT) or (math.isnan(ours) and math.isnan(theirs))
        for ours, theirs in pairs
    )
