"""The rules for a test that does not compile, which ask the compilers at hand."""

import re

from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.records import Blame, Kind, ModuleFormat, Step
from shadertrial.routes.differences import overloads_may_matter
from shadertrial.routes.route import Route, compiler_name
from shadertrial.routes.validator_check import check_validator
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Proof
from shadertrial.triage.rules import log
from shadertrial.triage.statements import Cause, Doubt, Evidence, NextStep

_SOURCE_FOR_SPIRV = re.compile(r"__spirv__|__SPIRV|vk::(?!(?:counter_)?binding)")
_COMPLAINT_ABOUT_SPIRV = re.compile(r"vk::|(?:option|argument).*-f(?:spv|vk)-")
_COMPLAINT_ABOUT_OVERLOADS = re.compile(r"is ambiguous|no matching (?:member )?function")
_COMPLAINT_ABOUT_FLAGS = re.compile(r"shader model|only available|not permitted to use|-Werror", re.IGNORECASE)


def validator_rejects_module(failure: FailureEvidence) -> CellVerdict | None:
    """An independent validator tells an invalid module from a build whose own validator is broken."""
    if not (from_log := log.compiler_rejects_own_module(failure)):
        return None
    compiler = next((each for each in failure.compilers if _fails_alike(failure, each)), None)
    builder, test = failure.builds.builder, failure.builds.test
    check = check_validator(builder.session, test, builder.target(failure.route(compiler))) if compiler else None
    if not compiler or not check or check.rejected.objection is None:
        refusal = compiler_refuses_what_compiles(failure)
        next_step = NextStep.FILE_COMPILER_BUG if failure.is_local else from_log.next_step
        return replace(refusal, cause=from_log.cause, next_step=next_step) if refusal else from_log
    cause = Cause.VALIDATOR_BROKEN if check.broken else Cause.OWN_MODULE_REJECTED
    verdict = CellVerdict(Blame.COMPILER, cause, NextStep.FILE_COMPILER_BUG).proves(Proof.INVALID_MODULE)
    return verdict.because(*Evidence.OBSERVATION.for_each(check.evidence)).but(
        *failure.file_doubts,
        Doubt.NOT_THE_FAILING_COMPILER.unless(failure.is_own(compiler), compiler_name(compiler)),
        Doubt.INLINE_SPIRV_INVALID.when(failure.has_inline_spirv),
    )


def compiler_refuses_what_compiles(failure: FailureEvidence) -> CellVerdict | None:
    """Another compiler accepts the source, or this one does for another format."""
    if not failure.is_refusal or not (witness := _best_accepting_route(failure)):
        return None
    accepted = Evidence.WITNESS_COMPILES_TO if witness.format else Evidence.WITNESS_COMPILES
    accepted_now = any(
        failure.builds.accepts(failure.route(each)) for each in filter(failure.is_own, failure.compilers)
    )
    outranked = failure.configuration.compiler == "DXC" and witness.compiler.family != "DXC"
    verdict = CellVerdict(
        Blame.UNKNOWN if outranked else Blame.COMPILER, Cause.REFUSED_BY_ONE, NextStep.UPGRADE_OR_FILE
    ).proves(Proof.COMPILER_FAILS)
    return verdict.because(Evidence.COMPILER_SAYS, accepted.about(compiler_name(witness.compiler), witness.format)).but(
        _doubt_about_witness(failure, witness),
        *failure.file_doubts,
        Doubt.LOGS_COMPILER_ABSENT.unless(failure.is_local),
        Doubt.ACCEPTED_NOW.when(accepted_now),
        Doubt.NO_REASON_GIVEN.when(failure.kind is Kind.UNKNOWN),
    )


def every_compiler_refuses(failure: FailureEvidence) -> CellVerdict | None:
    if not failure.is_refusal or failure.compiled:
        return None
    outcomes = {each: failure.compile_outcome(each) for each in failure.compilers}
    # A compiler that lacks the format, or that the machine cut short, has not refused anything.
    answers = {each: outcome for each, outcome in outcomes.items() if outcome.kind is not Kind.HARNESS}
    all_refuse = all(each.step is Step.COMPILE and each.kind is not Kind.LIMIT for each in answers.values())
    if not answers or not all_refuse:
        return None
    complaints = (Evidence.WITNESS_SAYS.about(compiler_name(each), outcome) for each, outcome in answers.items())
    verdict = CellVerdict(Blame.UNKNOWN, Cause.REFUSED_BY_ALL, NextStep.TRIAGE_WITH_NEWER_COMPILER)
    return verdict.because(*complaints).but(Doubt.NEWER_FEATURE)


def _fails_alike(failure: FailureEvidence, compiler: Compiler) -> bool:
    same_family = failure.configuration.compiler in ("", compiler.family)
    return same_family and failure.compile_outcome(compiler).signature == failure.outcome.signature


def _best_accepting_route(failure: FailureEvidence) -> Route | None:
    """The first other route that accepts the source and leaves no doubt, or else the first that accepts it at all."""
    routes = [failure.route(each) for each in failure.compilers if not failure.is_own(each)]
    other_formats = [each for each in ModuleFormat if failure.format and each is not failure.format]
    routes += (Route(compiler, format) for format in other_formats for compiler in failure.compilers)
    beyond_doubt = [route for route in routes if not _doubt_about_witness(failure, route)]
    return next(filter(failure.builds.accepts, beyond_doubt + routes), None)


def _doubt_about_witness(failure: FailureEvidence, witness: Route) -> Doubt | None:
    """Why a route that accepts the source may not have seen what the failing compiler objects to."""
    complaint = "\n".join(line for line in failure.outcome.excerpt.splitlines() if not line.startswith("$"))
    if failure.source_varies_for(witness.compiler.family):
        return Doubt.SOURCE_VARIES
    if witness.compiler.family != "DXC":
        return Doubt.ONLY_CLANG_ACCEPTS
    if _COMPLAINT_ABOUT_FLAGS.search(complaint):
        return Doubt.FLAGS_FORBID
    is_about_overloads = failure.configuration.compiler != "DXC" and _COMPLAINT_ABOUT_OVERLOADS.search(complaint)
    if is_about_overloads and overloads_may_matter(failure.builds):
        return Doubt.OVERLOADS_DIFFER
    about_spirv = _SOURCE_FOR_SPIRV.search(failure.text) or _COMPLAINT_ABOUT_SPIRV.search(complaint)
    dxil_vouches_for_spirv = failure.format is ModuleFormat.SPIRV and not about_spirv
    return None if witness.format is failure.format or dxil_vouches_for_spirv else Doubt.TARGET_SPECIFIC
