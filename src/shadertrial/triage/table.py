"""How a verdict is reached: the rows of docs/verdicts.md's table, in the order in which they are tried."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.lint.model import Defect
from shadertrial.suite.testfile import TestFile, digest_of
from shadertrial.triage import compile_rows, log_rows, module_rows, replay_rows
from shadertrial.triage.case import Case
from shadertrial.triage.dossier import Dossier, Laboratory, NoAnswerError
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
    module_rows.module_needs_what_device_lacks,
    module_rows.device_lacks_what_pipeline_uses,
    log_rows.unreadable_test,
    log_rows.validation_layer_objects,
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

    def __init__(self, laboratory: Laboratory, suite: Path | None) -> None:
        """`suite` is the folder that test names start from. Without it, a local run's own files are used."""
        self._laboratory, self._suite = laboratory, suite
        self._dossiers: dict[Path, Dossier] = {}

    def __call__(self, seen: Sighting) -> Ruling:
        if not (test := self._find(seen)):
            missing = (
                f"{self._suite} has no such test" if self._suite else "the test file is gone" * bool(seen.result.path)
            )
            return _without_file(seen, missing)
        try:
            if test.path not in self._dossiers:
                self._dossiers[test.path] = Dossier(self._laboratory, test)
            case = Case(seen, self._dossiers[test.path])
            if seen.result.test_digest not in ("", digest_of(case.text)):
                return _without_file(seen, "the test file has changed since the run", "run the test again")
            if case.expects_other_values:
                return _without_file(
                    seen, "the test file expects other values than the log", "give the --suite of that date"
                )
            return _rule(case)
        except (InputError, NoAnswerError) as error:
            return _without_file(seen, f"the test could not be examined: {error}")

    def _find(self, seen: Sighting) -> TestFile | None:
        """A name from a log never leads out of the suite."""
        name = seen.result.test
        parts = name.split("/")
        if any(part in ("", ".", "..") or not {*"\\:\0"}.isdisjoint(part) for part in parts):
            return None
        ran = Path(seen.result.path)
        root = self._suite or (ran.parents[len(parts) - 1] if ran.parts[1:][-len(parts) :] == tuple(parts) else None)
        return TestFile(name, root.joinpath(*parts), root) if root and os.path.isfile(root.joinpath(*parts)) else None  # noqa: PTH113 (never raises)


def _rule(case: Case) -> Ruling:
    ruling = next(filter(None, (row(case) for row in ROWS)), None) or _last_word(case)
    if not case.on_device:
        return ruling
    beside = [
        _beside(case, each) for each in case.dossier.errors if not any(each.message in line for line in ruling.evidence)
    ]
    evidence = (*ruling.evidence[:1], case.shape, *ruling.evidence[1:]) if case.shape else ruling.evidence
    return replace(ruling, evidence=evidence, beside=tuple(beside))


def _last_word(case: Case) -> Ruling:
    ruling = next(filter(None, (row(case) for row in log_rows.LOG_ROWS)))
    if not case.on_device:
        return replace(ruling, next_step=_WITH_THAT_BUILD) if case.in_compiler else ruling
    if not case.module:
        why, next_step = "no compiler at hand gives the test's modules", _WITH_THAT_BUILD
    elif not case.spirv:
        why = f"lint finds nothing that {case.api} depends on, and the reference device speaks only for Vulkan"
        next_step = "run it on WARP, on another vendor's device and with the other compiler"
    elif obstacle := case.study(case.spirv).obstacle:
        why, next_step = obstacle, "run it on another driver, and with --validation-layer"
    elif case.is_very_module:
        why, next_step = (
            "the module fails on the reference device too, in another way",
            "fix that first, or try another compiler",
        )
    else:
        why, next_step = case.module_doubts[0], _WITH_THAT_BUILD
    return replace(ruling, evidence=(*ruling.evidence, *module_rows.injected(case)), doubts=(why,), next_step=next_step)


def _without_file(seen: Sighting, why: str, next_step: str = "") -> Ruling:
    ruling = rule_from_log(seen)
    if not why or not ruling.doubts:
        return ruling
    return replace(ruling, doubts=(why, *ruling.doubts), next_step=next_step or "give the test's folder with --suite")


def _beside(case: Case, defect: Defect) -> str:
    aside = f"; {case.api} does not depend on it" * (bool(case.api) and case.api not in defect.apis)
    return f"line {defect.line}: {defect.rule}: {defect.message}{aside}"
