"""Judging failures with their test files: the rules in the order in which they are tried, and what if none applies."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error
from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.survey import Standing, lone_standing
from shadertrial.lint.errors import errors_in
from shadertrial.records import Confidence, Configuration, Kind, Run, Verdict, timestamp
from shadertrial.results.timeline import Cell
from shadertrial.results.workflows import Workflows
from shadertrial.routes.builds import Builder, NoAnswerError, TestBuilds
from shadertrial.routes.route import Route
from shadertrial.routes.targets import on_reference
from shadertrial.runner.choices import choose_options
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Trial
from shadertrial.suite.testfile import TestFile, digest_of
from shadertrial.toolchain.settings import Settings
from shadertrial.triage.advice import with_fitting_step
from shadertrial.triage.evidence import FailureEvidence
from shadertrial.triage.facts import CellVerdict, Claim, Fact, facts
from shadertrial.triage.failure import LoggedFailure
from shadertrial.triage.files import find_test
from shadertrial.triage.kept import with_modules
from shadertrial.triage.rules import compiling, driver, log, miscompiles, modules, repair, source
from shadertrial.triage.statements import Aside, Doubt, Evidence, NextStep
from shadertrial.triage.verdicts import judge_faults, judge_from_log
from shadertrial.triage.without_module import limited_to_what_is_known

DEFAULT_TIMEOUT = 60.0
"""Seconds for one compile or replay."""

RULES: tuple[Callable[[FailureEvidence], CellVerdict | None], ...] = (
    *log.DECISIVE_RULES,
    repair.repair_makes_the_test_pass,
    # The test did not compile.
    compiling.validator_rejects_module,
    compiling.compiler_refuses_what_compiles,
    compiling.every_compiler_refuses,
    # Something was wrong before the device began.
    modules.module_is_invalid,
    modules.module_declares_unused_capability,
    modules.pipeline_disagrees_with_shader,
    modules.device_lacks_what_pipeline_uses,
    modules.module_needs_what_device_lacks,
    modules.compiler_leaves_no_module,
    log.unreadable_test,
    log.validation_layer_objects,
    log.device_lacks_support,
    log.harness_crashes,
    # The reference device runs the module.
    miscompiles.module_is_miscompiled,
    source.source_has_undefined_behaviour,
    source.api_permits_the_values,
    source.routes_agree_on_other_values,
    source.module_fails_on_the_reference,
    driver.descriptors_are_indexed_non_uniformly,
    driver.device_fails_a_sound_module,
)
"""The first that applies decides. If none does, `log.LOG_RULES` are tried."""


class TriageContext(Struct, frozen=True):
    """What the tests of one triage share. It may be used from any thread."""

    builder: Builder
    conditions: Conditions
    suite: Path | None = None
    """The folder that the tests' names start from. Without it, a local run's own files are used."""

    def judge(self, standing: Standing) -> list[Verdict]:
        """The verdicts on one test's faults."""
        judge_cell = partial(_judge_cell, cache(partial(TestBuilds, self.builder)), self.suite)
        return judge_faults(standing.faults, standing.cells, self.conditions, judge_cell)

    def judge_all(self, standings: Sequence[Standing], observer: Callable[[int, int], None] | None) -> list[Verdict]:
        """Judge tests in parallel, telling `observer` how many of how many are done. The verdicts are by test."""
        found = self.builder.session.map(self.judge, standings, observer)
        return sorted((verdict for each in found for verdict in each), key=lambda verdict: verdict.test)


def judge_alone(
    cell: Cell, compilers: Sequence[Compiler], settings: Settings, workers: int | None
) -> tuple[Standing, list[Verdict]]:
    """Judge a failure that is in no store, such as a reduced test's. Without compilers, its log alone is used."""
    conditions = Conditions([cell.run.configuration], Workflows(settings))
    standing = lone_standing([cell], conditions)
    if not compilers:
        return standing, judge_faults(standing.faults, standing.cells, conditions)
    with Session(choose_options(settings, workers=workers, timeout=DEFAULT_TIMEOUT)) as session:
        return standing, TriageContext(Builder(session, compilers), conditions).judge(standing)


def judge_test(builder: Builder, test: TestFile, target: Target | Route) -> Verdict | None:
    """Run a test and say whose fault its failure is, without a store. None if it passes or does not run.

    A `Route` is run on the reference device, with its compiler and format. The builder's compilers are the witnesses,
    and should include the one that is run. Any thread may call this.
    """
    if isinstance(target, Route):
        target = on_reference(builder.session, target)
    trial = builder.session.run(test, target, trusted=False)
    return judge_trial(builder, target.configuration, trial) if trial.result.status.failed else None


def judge_trial(builder: Builder, configuration: Configuration, trial: Trial) -> Verdict | None:
    """The verdict on a test that has just failed on this configuration, without a store."""
    cell = Cell(Run(id="alone", configuration=configuration, started=timestamp()), with_modules(trial))
    conditions = Conditions([configuration], Workflows(builder.session.options.settings))
    return next(iter(TriageContext(builder, conditions).judge(lone_standing([cell], conditions))), None)


def _judge_cell(builds_of: Callable[[TestFile], TestBuilds], suite: Path | None, logged: LoggedFailure) -> CellVerdict:
    if not (test := find_test(logged.result, suite)):
        if suite:
            return _without_file(logged, Doubt.NOT_IN_SUITE.about(suite), NextStep.UPDATE_SUITE)
        had_file = bool(logged.result.path)
        return _without_file(logged, Doubt.FILE_GONE, NextStep.GIVE_SUITE) if had_file else judge_from_log(logged)
    try:
        builds = builds_of(test)
        if logged.result.test_digest not in ("", digest_of(builds.subject.text)):
            return _without_file(logged, Doubt.FILE_CHANGED, NextStep.RUN_AGAIN)
        failure = FailureEvidence(logged, builds)
        if failure.expects_other_values:
            return _without_file(logged, Doubt.FILE_EXPECTS_OTHERS, NextStep.GIVE_OLDER_SUITE)
        verdict = limited_to_what_is_known(_apply_rules(failure), failure)
    except (Error, NoAnswerError) as error:
        return _without_file(logged, Doubt.FILE_UNEXAMINED.about(error), NextStep.TRIAGE_AGAIN)
    asks_for_what_was_done = verdict.next_step in (NextStep.TRIAGE, NextStep.TRIAGE_WITH_SUITE)
    if asks_for_what_was_done:
        verdict = replace(verdict, next_step=NextStep.RUN_ELSEWHERE)
    return with_fitting_step(verdict, failure, failure.compilers)


def _apply_rules(failure: FailureEvidence) -> CellVerdict:
    if failure.module and failure.module.offload.negated:
        return _undecided(failure)  # Whatever is wrong with its pipeline or modules may be so on purpose.
    verdict = next(filter(None, (rule(failure) for rule in RULES)), None) or _undecided(failure)
    if not failure.on_device:
        return verdict
    evidence = facts([*verdict.evidence[:1], Evidence.OBSERVATION.if_any(failure.pattern), *verdict.evidence[1:]])
    return replace(verdict, evidence=evidence, beside=tuple(_other_defects(failure, verdict)))


def _undecided(failure: FailureEvidence) -> CellVerdict:
    """What the log and the matrix suggest when no rule applies, with the reason that nothing better can be had."""
    verdict = log.apply_log_rules(failure)
    if not failure.on_device:
        return replace(verdict, next_step=NextStep.TRIAGE_WITH_OWN_COMPILER) if failure.in_compiler else verdict
    doubt, next_step = _obstacle(failure)
    return replace(verdict, doubts=facts([doubt]), next_step=next_step).because(failure.reproducing_fault())


def _obstacle(failure: FailureEvidence) -> tuple[Claim, NextStep]:
    """Why no rule applies to a failure on a device, and the run that would get further."""
    if not failure.api:
        return Doubt.API_UNKNOWN, NextStep.INGEST_WITH_API
    if not failure.module:
        outcomes = map(failure.compile_outcome, failure.compilers)
        if limit := next((each for each in outcomes if each.kind is Kind.LIMIT), None):
            return Doubt.CAVEAT.about(limit.message), NextStep.RUN_ON_REFERENCE
        return Doubt.NO_MODULES, NextStep.TRIAGE_WITH_OWN_COMPILER
    if obstacle := failure.on_reference(failure.module).obstacle:
        return Doubt.CAVEAT.about(obstacle), NextStep.RUN_ON_OTHER_DRIVER if failure.spirv else NextStep.RUN_ON_WARP
    if failure.is_very_module:
        return Doubt.REFERENCE_FAILS_OTHERWISE, NextStep.RUN_WITH_OTHER_COMPILER
    return failure.module_doubts[0], NextStep.TRIAGE_WITH_OWN_COMPILER


def _without_file(logged: LoggedFailure, reason: Claim, next_step: NextStep) -> CellVerdict:
    verdict = judge_from_log(logged)
    if verdict.confidence is Confidence.CONFIRMED:
        return verdict  # The log is proof enough.
    return replace(verdict, doubts=facts([reason, *verdict.doubts]), next_step=next_step)


def _other_defects(failure: FailureEvidence, verdict: CellVerdict) -> Iterator[Fact]:
    """What is wrong with the test or its module, apart from what the verdict's evidence cites."""
    cited = {each.statement for each in verdict.evidence}
    explaining = modules.pipeline_defects(failure) if cited & {Evidence.DEFECT, Evidence.DEFECT_WITH_MODULE} else []
    for defect in errors_in(failure.builds):
        if all(defect.message != each.message for each in explaining):
            matters_here = not failure.api or failure.api in defect.apis
            yield (Aside.DEFECT if matters_here else Aside.DEFECT_ON_OTHER_API).about(defect)
    if module := failure.spirv:
        soundness = failure.soundness(module)
        if soundness.error and cited.isdisjoint({Evidence.INVALID, Evidence.INVALID_WITHOUT}):
            yield Aside.INVALID.about(module, soundness.error)
        if Evidence.DECLARES_UNUSED not in cited:
            yield from (Aside.DECLARES_UNUSED.about(module, name) for name in soundness.unused)
