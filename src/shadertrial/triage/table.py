"""How a verdict is reached: the rows of docs/verdicts.md's table, in the order in which they are tried."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.lint.errors import errors_in
from shadertrial.records import Kind
from shadertrial.routes.builds import Builder, NoAnswerError, TestBuilds
from shadertrial.suite.testfile import digest_of
from shadertrial.triage import compile_rows, log_rows, module_rows, replay_rows
from shadertrial.triage.case import Case
from shadertrial.triage.files import find_test
from shadertrial.triage.ruling import Ruling
from shadertrial.triage.sighting import Sighting
from shadertrial.triage.verdicts import rule_from_log

_WITH_THAT_BUILD = "triage it again with the compiler that failed, given by --compiler"

ROWS: tuple[Callable[[Case], Ruling | None], ...] = (
    # The test did not compile.
    log_rows.compiler_crashes,
    log_rows.compiler_hangs,
    compile_rows.validator_rejects_module,
    log_rows.compiler_lacks_feature,
    log_rows.compiler_misses_file,
    compile_rows.compiler_refuses_what_compiles,
    compile_rows.every_compiler_refuses,
    # Something was wrong before the device began.
    module_rows.module_is_invalid,
    module_rows.module_declares_unused_capability,
    module_rows.pipeline_disagrees_with_shader,
    module_rows.device_lacks_what_pipeline_uses,
    module_rows.module_needs_what_device_lacks,
    module_rows.compiler_leaves_no_module,
    log_rows.unreadable_test,
    log_rows.validation_layer_objects,
    log_rows.device_lacks_support,
    log_rows.harness_crashes,
    # The reference device runs the module.
    replay_rows.undefined_behaviour_reaches_a_checked_value,
    replay_rows.vulkan_permits_the_values,
    replay_rows.module_is_miscompiled,
    replay_rows.no_module_passes,
    replay_rows.descriptors_are_indexed_non_uniformly,
    replay_rows.device_fails_a_sound_module,
)
"""The first that applies decides. If none does, the log and the matrix have the last word."""


class Judge:
    """Rules on the failures of one test, with its file if that can be found."""

    def __init__(self, builder: Builder, suite: Path | None) -> None:
        """`suite` is the folder that test names start from. Without it, a local run's own files are used."""
        self._suite = suite
        self._builds = cache(partial(TestBuilds, builder))

    def __call__(self, seen: Sighting) -> Ruling:
        result = seen.result
        if not (test := find_test(result, self._suite)):
            why = f"{self._suite} has no such test" if self._suite else "the test file is gone" * bool(result.path)
            return _without_file(seen, why, "give the test's folder with --suite")
        try:
            case = Case(seen, self._builds(test))
            if result.test_digest not in ("", digest_of(case.text)):
                return _without_file(seen, "the test file has changed since the run", "run the test again")
            if case.expects_other_values:
                return _without_file(seen, "the test file expects other values than the log", "give that day's --suite")
            return _rule(case)
        except (Error, NoAnswerError) as error:
            return _without_file(seen, f"the test could not be examined: {error}", "see to that, and triage it again")


def _rule(case: Case) -> Ruling:
    if case.module and case.module.offload.negated:
        return _last_word(case)  # Whatever is wrong with its pipeline or modules may be so on purpose.
    ruling = next(filter(None, (row(case) for row in ROWS)), None) or _last_word(case)
    if not case.on_device:
        return ruling
    evidence = tuple(filter(None, (*ruling.evidence[:1], case.shape, *ruling.evidence[1:])))
    beside = (sentence for fact, sentence in _defects(case) if not any(fact in line for line in evidence))
    return replace(ruling, evidence=evidence, beside=tuple(beside))


def _last_word(case: Case) -> Ruling:
    """What the log and the matrix suggest, and why nothing better can be had."""
    ruling = next(filter(None, (row(case) for row in log_rows.LOG_ROWS)))
    if not case.on_device:
        return replace(ruling, next_step=_WITH_THAT_BUILD) if case.in_compiler else ruling
    why, next_step = _impasse(case)
    return replace(ruling, evidence=(*ruling.evidence, *module_rows.injected(case)), doubts=(why,), next_step=next_step)


def _impasse(case: Case) -> tuple[str, str]:
    """The reason, and the run that would get further."""
    if not case.api:
        return "the log does not name the API", "ingest it again with --feature Vulkan, DirectX or Metal"
    if not case.module:
        outcomes = (case.builds.attempt(case.route(compiler)).outcome for compiler in case.compilers)
        if limit := next((each for each in outcomes if each.kind is Kind.LIMIT), None):
            return limit.message, "if you trust the test, run it with --device reference"
        return "no compiler at hand gives the test's modules", _WITH_THAT_BUILD
    if not case.spirv:
        why = f"lint finds nothing that {case.api} depends on, and the reference device speaks only for Vulkan"
        return why, "run it on WARP, on another vendor's device and with the other compiler"
    if obstacle := case.study(case.spirv).obstacle:
        return obstacle, "run it on another driver, and with --validation-layer"
    if case.is_very_module:
        return "the module fails on the reference device too, in another way", "run it with another compiler"
    return case.module_doubts[0], _WITH_THAT_BUILD


def _without_file(seen: Sighting, why: str, next_step: str) -> Ruling:
    ruling = rule_from_log(seen)
    return replace(ruling, doubts=(why, *ruling.doubts), next_step=next_step) if why and ruling.doubts else ruling


def _defects(case: Case) -> Iterator[tuple[str, str]]:
    """All that is wrong, whether or not it explains the failure: the bare fact, and a sentence about it."""
    for each in errors_in(case.builds):
        aside = f"; {case.api} does not depend on it" * (bool(case.api) and case.api not in each.apis)
        yield each.message, f"line {each.line}: {each.rule}: {each.message}{aside}"
    if case.spirv:
        soundness, module = case.soundness(case.spirv), f"the module of {case.spirv.maker}"
        if soundness.error:
            yield soundness.error, f"{module} is invalid: {soundness.error}"
        for name in soundness.unused:
            yield name, f"{module} declares {name}, which it does not use and the device lacks"
