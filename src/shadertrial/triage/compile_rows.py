"""The rows of the table for a test that does not compile, given the compilers at hand."""

import re
from collections.abc import Iterator
from itertools import product

from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.records import Blame, Kind, Step
from shadertrial.routes.route import Route, compiler_name
from shadertrial.routes.validator_check import check_validator
from shadertrial.triage import log_rows
from shadertrial.triage.case import Case, is_build
from shadertrial.triage.ruling import Ruling, doubts

INLINE_SPIRV = re.compile(r"vk::(?:ext_|Spirv)")

_FORMATS = {"Vulkan": "SPIR-V", "DirectX": "DXIL", "Metal": "DXIL"}
_BY_TARGET = re.compile(r"__spirv__|__SPIRV|vk::(?!(?:counter_)?binding)")
_OF_SPIRV = re.compile(r"vk::|(?:option|argument).*-f(?:spv|vk)-")
_OF_FLAGS = re.compile(r"shader model|only available|not permitted to use|-Werror", re.IGNORECASE)


def validator_rejects_module(case: Case) -> Ruling | None:
    """An independent validator tells an invalid module from a build whose own validator is broken."""
    if not (ruling := log_rows.compiler_rejects_own_module(case)):
        return None
    builder = case.builds.builder
    rejecting = (each for each in case.compilers if _fails_alike(case, each))
    compiler = next((each for each in rejecting if case.configuration.compiler in ("", each.family)), None)
    check = compiler and check_validator(builder.session, case.builds.test, builder.target(case.route(compiler)))
    if not compiler or not check or check.rejected.objection is None:
        refusal = compiler_refuses_what_compiles(case)
        next_step = log_rows.FILE_COMPILER_BUG if case.is_local else ruling.next_step
        return replace(refusal, cause=ruling.cause, next_step=next_step) if refusal else ruling
    is_own = is_build(compiler, case.configuration)
    return Ruling(
        blame=Blame.COMPILER,
        cause=f"the validator of {case.compiler} rejects a valid module" if check.broken else ruling.cause,
        evidence=check.evidence,
        doubts=doubts(
            *case.file_doubts,
            not is_own and f"this is what {compiler_name(compiler)} does, which is not the compiler that failed",
            bool(INLINE_SPIRV.search(case.text)) and "the source has inline SPIR-V, which may be what is invalid",
        ),
        next_step=log_rows.FILE_COMPILER_BUG,
    )


def compiler_refuses_what_compiles(case: Case) -> Ruling | None:
    """Another compiler accepts the source, or this one does for another target."""
    if not case.in_compiler or case.outcome.kind is Kind.WRONG_OUTPUT:
        return None
    witnesses = []
    for compiler, api in _other_builds(case):
        if case.builds.accepts(Route.for_api(compiler, api)):
            witnesses.append((compiler, api, _weakness(case, compiler, api)))
            if not witnesses[-1][2]:
                break
    if not witnesses:
        return None
    compiler, api, weakness = min(witnesses, key=lambda witness: bool(witness[2]))
    own = [each for each in case.compilers if is_build(each, case.configuration)]
    target = f" to {_FORMATS[api]}" if api in _FORMATS else ""
    return Ruling(
        blame=Blame.COMPILER,
        cause=log_rows.refusal_cause(case),
        evidence=(
            f"{case.compiler} says: {case.outcome.message}",
            f"{compiler_name(compiler)} compiles the same source{target}",
        ),
        doubts=doubts(
            weakness,
            *case.file_doubts,
            not case.is_local and "the log's compiler is not at hand",
            any(case.builds.accepts(case.route(each)) for each in own) and "the same compiler accepts the test now",
            case.outcome.kind is Kind.UNKNOWN and "the compiler gave no reason, and may not have run at all",
        ),
        next_step="try a newer compiler, or " + log_rows.FILE_COMPILER_BUG,
    )


def every_compiler_refuses(case: Case) -> Ruling | None:
    if not case.in_compiler or case.compiled or case.outcome.kind is Kind.WRONG_OUTPUT:
        return None
    outcomes = {each: case.builds.attempt(case.route(each)).outcome for each in case.compilers}
    # A compiler that lacks the format, or that the machine cut short, has not refused anything.
    outcomes = {each: outcome for each, outcome in outcomes.items() if outcome.kind is not Kind.HARNESS}
    if not outcomes or any(each.step is not Step.COMPILE or each.kind is Kind.LIMIT for each in outcomes.values()):
        return None
    return Ruling(
        blame=Blame.UNKNOWN,
        cause=f"every compiler at hand refuses the source: {log_rows.detail(case)}",
        evidence=tuple(f"{compiler_name(each)} says: {outcome.message}" for each, outcome in outcomes.items()),
        doubts=("either the test is wrong, or it uses a feature that is newer than these compilers",),
        next_step="triage it again with a newer compiler, given by --compiler",
    )


def _fails_alike(case: Case, compiler: Compiler) -> bool:
    return case.builds.attempt(case.route(compiler)).outcome.signature == case.outcome.signature


def _other_builds(case: Case) -> Iterator[tuple[Compiler, str]]:
    """Those for the same target first."""
    others = [api for api in ("Vulkan", "DirectX") if case.api in _FORMATS and _FORMATS[api] != _FORMATS[case.api]]
    for api, compiler in product((case.api, *others), case.compilers):
        if api != case.api or not is_build(compiler, case.configuration):
            yield compiler, api


def _weakness(case: Case, compiler: Compiler, api: str) -> str:
    """Why the witness may not have seen what the failing compiler objects to."""
    if doubt := case.source_doubt(compiler.family):
        return doubt
    complaint = "\n".join(line for line in case.outcome.excerpt.splitlines() if not line.startswith("$"))
    if _OF_FLAGS.search(complaint):
        return "the test's flags may forbid what it does, and not every compiler checks that"
    if api != case.api and (case.api != "Vulkan" or _BY_TARGET.search(case.text) or _OF_SPIRV.search(complaint)):
        return "the complaint may be about something that only one target looks at"
    return ""
