"""One reduction from start to end: make sure of the failure, choose its oracle, search, and confirm the result."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error
from shadertrial.records import Kind, ModuleFormat, Step
from shadertrial.reduce import passes
from shadertrial.reduce.candidate import Candidate
from shadertrial.reduce.candidate_runner import CandidateRunner, as_configured_for, run_once
from shadertrial.reduce.compile_oracle import CompileOracle
from shadertrial.reduce.device_oracle import DeviceOracle
from shadertrial.reduce.image_oracle import image_oracle
from shadertrial.reduce.search import OutOfTimeError, Progress, Search
from shadertrial.reduce.spirv_level import reduce_module
from shadertrial.reduce.template import TestTemplate, take_apart
from shadertrial.reduce.value_oracle import Pin, ValueOracle, WrongValue
from shadertrial.repairs.layouts import DX_LAYOUT
from shadertrial.routes.builds import Builder
from shadertrial.routes.images import image_check
from shadertrial.routes.route import Route
from shadertrial.routes.subject import Subject
from shadertrial.routes.targets import on_reference, route_of, unoptimized, with_command
from shadertrial.routes.wave_size import wave_size_for
from shadertrial.runner.formats import lacks_format
from shadertrial.runner.script import COMPILER
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt, Trial
from shadertrial.suite.local_config import LocalConfigs
from shadertrial.suite.testfile import TestFile

_READABLE_TOKENS = 100
"""A test that is this short is not worth giving up its original wrong value for."""
_HOPELESS_TOKENS = 300
"""If this much code feeds the wrong element, little of it can go while the element keeps its value."""

_STEADY_RUNS = 5
_LEAST_TIMEOUT, _TIMEOUT_FACTOR = 5.0, 10
"""A candidate may loop for ever. It gets this many seconds, or this many times what the test took."""
_ON_DEVICES = (Kind.CRASH, Kind.DEVICE_ERROR, Kind.VALIDATION)
_IN_COMPILERS = (Kind.CRASH, Kind.COMPILE_ERROR, Kind.INVALID_MODULE, Kind.UNKNOWN)

Oracle = CompileOracle | DeviceOracle


class Ending(StrEnum):
    FINISHED = "finished"
    OUT_OF_TIME = "out of time"
    INTERRUPTED = "interrupted"


class Failure(Struct, frozen=True):
    test: TestFile
    target: Target
    attempt: Attempt
    seconds: float
    fresh: bool = False
    """Whether it is steady only on a device that has run nothing, as when a race reads what an earlier run left."""


class Shrunk(Struct, frozen=True, kw_only=True):
    template: TestTemplate
    start: Candidate
    best: Candidate
    module_level: Candidate | None = None
    signature: str
    tried: int
    ending: Ending
    notes: tuple[str, ...]
    """What guarded the steps, and anything else that a reader of the result should know."""


class Size(Struct, frozen=True):
    lines: int
    """The lines of HLSL, without comments and empty lines."""
    tokens: int
    resources: int
    data_bytes: int
    module_bytes: int

    @classmethod
    def of(cls, case: Candidate, modules: Sequence[bytes]) -> "Size":
        resources = len(case.pipeline.resources) if case.pipeline else 0
        return cls(case.lines, case.tokens, resources, case.data_bytes, sum(map(len, modules)))


class Reduction(Struct, frozen=True, kw_only=True):
    test: str
    configuration: str
    signature: str
    before: Size
    after: Size
    hlsl: str
    tried: int
    """How many candidates were compiled."""
    seconds: float
    ending: Ending
    confirmed: bool
    """Whether the bundle's tests failed with the signature in new processes."""
    notes: tuple[str, ...]
    files: tuple[str, ...]


def find_failure(session: Session, test: TestFile, targets: Sequence[Target]) -> Failure:
    """The failure on the first target that has one. Raises `Error` unless it shows in every one of several runs."""

    def series(target: Target, fresh: bool) -> list[Trial]:
        # A new session has an empty compile cache, which would otherwise hide a flaky compiler.
        sessions = (Session(session.options, session.workers) for _ in range(_STEADY_RUNS))
        return [run_once(each, test, target, fresh=fresh) for each in sessions]

    reasons = []
    for target in targets:
        trials, fresh = series(target, False), False
        seen = _signatures(trials)
        # A warm device can hide a race, since its shared memory holds the right values from the run before.
        if len(seen) > 1 and target.device and len({trial.result.modules for trial in trials}) == 1:
            again = series(target, True)
            if len(steady := _signatures(again)) == 1 and "passed" not in steady:
                trials, fresh, seen = again, True, steady
        attempts = [trial.attempt for trial in trials if trial.attempt]
        if len(seen) > 1:
            tally = "; ".join(f"{count} x {signature}" for signature, count in seen.most_common())
            raise Error(f"{test.name} is flaky on {target.name}, so no step could be trusted: {tally}")
        if not attempts or attempts[0].outcome.passed:
            reasons.append(f"it passes on {target.name}" if attempts else f"{target.name}: {trials[0].result.reason}")
            continue
        outcome = attempts[0].outcome
        kinds = {Step.COMPILE: _IN_COMPILERS, Step.EXECUTE: _ON_DEVICES}.get(outcome.step or Step.OTHER, ())
        if outcome.kind not in (*kinds, Kind.WRONG_VALUE):
            raise Error(
                f"{test.name} fails on {target.name} in a way that cannot be reduced ({outcome.signature}); "
                "a crash, a compiler's rejection, an invalid module, a device's error and a wrong value can"
            )
        return Failure(test, target, attempts[0], max(trial.result.seconds for trial in trials), fresh)
    raise Error(f"{test.name} does not fail, so there is nothing to reduce: {'; '.join(reasons)}")


def _signatures(trials: Sequence[Trial]) -> Counter[str]:
    return Counter(trial.attempt.outcome.signature or "passed" for trial in trials if trial.attempt)


def shrink(
    session: Session,
    failure: Failure,
    helpers: Sequence[Compiler],
    *,
    deadline: float,
    spirv: bool,
    observer: Callable[[Progress], None],
) -> Shrunk:
    """Reduce a failure, with `helpers` to vouch for candidates. Time running out and Ctrl-C give the best so far."""
    template, start = take_apart(failure.test, failure.attempt, failure.target.configuration.features)
    runner = CandidateRunner(session, template, fresh=failure.fresh)
    oracle = choose_oracle(runner, start, failure, helpers)
    began = time.monotonic()
    if not (judged := oracle.judge(oracle.start)):
        raise Error(f"{failure.test.name} fails differently once it is cut down to the commands that lead to that")
    timeout = max(_LEAST_TIMEOUT, _TIMEOUT_FACTOR * max(failure.seconds, time.monotonic() - began))
    runner.session = Session(replace(session.options, timeout=timeout), session.workers)
    search = Search(judged, session.workers.count, deadline, observer)
    notes, ending = [oracle.guard], Ending.FINISHED
    try:
        if isinstance(oracle, ValueOracle) and oracle.is_beyond_doubt:
            _shrink_computation(search, oracle, notes)
        else:
            search.run(oracle.passes, oracle.judge)
        if spirv:
            _go_on_in_spirv(search, runner, oracle, notes)
    except OutOfTimeError:
        ending = Ending.OUT_OF_TIME
    except KeyboardInterrupt:
        ending = Ending.INTERRUPTED
    finally:
        search.close()
    shrunk = Shrunk(
        template=template,
        start=start,
        best=search.best,
        module_level=search.best_module,
        signature=oracle.signature,
        tried=search.tried,
        ending=ending,
        notes=tuple(notes),
    )
    return _checked_as_before(shrunk, runner, oracle.target, failure.attempt.outcome.signature)


def _checked_as_before(shrunk: Shrunk, searched: CandidateRunner, target: Target, signature: str) -> Shrunk:
    """The search follows a result rule. Where the test had CHECK lines instead, it gets new ones if those fail too."""
    if shrunk.signature == signature:
        return shrunk
    runner = CandidateRunner(searched.session, replace(shrunk.template, prints=True), fresh=searched.fresh)
    cases = filter(None, (shrunk.best, shrunk.module_level))
    if all(runner.run(case, target).outcome.signature == signature for case in cases):
        return replace(shrunk, template=runner.template, signature=signature)
    return replace(shrunk, notes=(*shrunk.notes, f"the test's own check ({signature}) became a result rule"))


def choose_oracle(runner: CandidateRunner, start: Candidate, failure: Failure, helpers: Sequence[Compiler]) -> Oracle:
    session, test, outcome = runner.session, failure.test, failure.attempt.outcome
    target = as_configured_for(test, failure.target)
    # DXC is called as a library, which makes it the cheaper witness.
    compilers = sorted((target.compiler, *helpers), key=lambda compiler: not compiler.library)
    routes = [Route(compiler, format) for compiler in compilers for format in ModuleFormat]
    builder = Builder(session, compilers)
    others = [as_configured_for(test, builder.target(route)) for route in routes if route != route_of(target)]
    if outcome.step is Step.COMPILE:
        return CompileOracle(runner, start, target, outcome, others)
    subject = Subject.read(test, builder.folder(test.root, test.path.parent))
    wave_size = wave_size_for(subject, target.configuration.wave_size)
    if outcome.kind is not Kind.WRONG_VALUE:
        return DeviceOracle(runner, start, target, outcome, others, wave_size)

    def passes_on_reference(other: Target) -> bool:
        if not (api := other.configuration.api) or lacks_format(other.compiler, api, session.workers):
            return False
        reference = on_reference(session, route_of(other), wave_size)
        folders = LocalConfigs(reference.configuration.features, other.folders.base.substitutions)
        attempt = session.run(test, replace(reference, folders=folders), confirmed=None).attempt
        return bool(attempt and attempt.outcome.passed)

    # Any route will do that gets the test right, so the less usual ones are tried when the others fail.
    same_compiler = [each for each in others if each.compiler == target.compiler]
    as_direct3d = [
        with_command(each, f"{COMPILER} {DX_LAYOUT}") for each in others if route_of(each).format is ModuleFormat.SPIRV
    ]
    needs_layout = route_of(target).format is ModuleFormat.DXIL
    plain = filter(None, map(unoptimized, (target, *same_compiler)))
    witnesses = [*others, *(as_direct3d if needs_layout else ()), *plain]
    wrong = WrongValue(target, failure.attempt, witnesses, wave_size, passes_on_reference)
    if outcome.step is Step.IMAGE:
        if not (image := image_check(subject, failure.attempt.offloads[-1].line if failure.attempt.offloads else 0)):
            raise Error("an image is followed only if one plain `imgdiff` compares the offloader's with a golden image")
        return image_oracle(runner, start, wrong, image.buffer)
    return ValueOracle(runner, start, wrong)


def _shrink_computation(search: Search, oracle: ValueOracle, notes: list[str]) -> None:
    """Keep the wrong value if a readable test can have it, and otherwise hold on to less and less of it."""
    search.run(passes.REMOVALS, oracle.judge)
    if search.best.tokens <= _HOPELESS_TOKENS:
        search.run(oracle.passes, oracle.judge)
    before = search.best
    try:
        if search.best.tokens > _READABLE_TOKENS:
            oracle.loosen(Pin.PLACE)
            search.run(passes.SHORTCUTS, oracle.judge)
            if search.best.tokens > _READABLE_TOKENS:
                oracle.loosen(Pin.BUFFER)
            else:
                oracle.pin(search.best)
            search.run(oracle.passes, oracle.judge)
    finally:
        if search.best is not before:
            notes.append("the wrong element has other values than at first, from a part of the same computation")


def _go_on_in_spirv(search: Search, runner: CandidateRunner, oracle: Oracle, notes: list[str]) -> None:
    try:
        if obstacle := oracle.obstacle_to_spirv:
            raise Error(obstacle)
        module = runner.build(search.best, oracle.target).offloads[-1].modules[0]
        reduce_module(replace(search.best, module=module), search, oracle.judge, runner.session.workers)
    except Error as error:
        notes.append(f"the SPIR-V was not reduced: {error}")
