"""One round takes a sound test and breaks it in each way and each format. Its seed decides everything."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import islice
from pathlib import Path
from random import Random
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from benchmarks.verdicts import device, sketches
from benchmarks.verdicts.compiler import FaultyCompiler, listing
from benchmarks.verdicts.device import Plan
from benchmarks.verdicts.faults import Conduct, faults
from benchmarks.verdicts.mistakes import MISTAKES
from benchmarks.verdicts.rewrites import INVALID, REWRITES
from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceSpec
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.errors import Error
from shadertrial.generator import make_kernel, random_program
from shadertrial.pipeline import values
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Buffer
from shadertrial.records import Blame, Kind, ModuleFormat, Status, Step, Verdict
from shadertrial.routes.builds import Builder
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Offload, Trial
from shadertrial.suite.testfile import TestFile
from shadertrial.triage.judge import judge_trial

T = TypeVar("T")

_APIS = {ModuleFormat.SPIRV: "vulkan", ModuleFormat.DXIL: "d3d12"}
_TRIES = 8
_MOST_STEPS = 10_000
_MOST_BYTES = 1 << 21
_GROSS = 0.05
"""A float is wrong beyond doubt when it is off by this much, both as a number and as a share of its size."""


class Source(StrEnum):
    CORPUS = "corpus"
    GENERATED = "generated"
    COOPERATING = "cooperating"
    DRAWING = "drawing"
    FRAGILE = "fragile"


_SCHEDULE = (
    *(Source.CORPUS, Source.GENERATED, Source.FRAGILE, Source.COOPERATING, Source.DRAWING),
    *(Source.CORPUS, Source.GENERATED, Source.FRAGILE, Source.CORPUS, Source.GENERATED),
    *(Source.CORPUS, Source.GENERATED),
)
"""Where the rounds take their tests from, over and over."""


class Origin(StrEnum):
    """What makes the test fail."""

    COMPILER = "mutated compiler"
    DEVICE = "faulty device"
    TEST = "mutated test"
    FREEDOM = "conforming device"


class Case(Struct, frozen=True, kw_only=True):
    seed: str
    """That of its round."""
    source: Source
    format: ModuleFormat
    draws: bool
    uses_waves: bool
    origin: Origin
    fault: str
    detail: str
    text: str
    verdict: Verdict

    @property
    def culprit(self) -> Blame:
        return {Origin.COMPILER: Blame.COMPILER, Origin.DEVICE: Blame.DRIVER}.get(self.origin, Blame.TEST)


class _Sound(Struct, frozen=True):
    """A test that passes in one format, with no findings."""

    test: TestFile
    format: ModuleFormat
    offload: Offload
    program: Program


class _Failure(Struct, frozen=True):
    origin: Origin
    fault: str
    test: TestFile
    target: Target
    trial: Trial
    compiler: Compiler
    """The compiler that triage has."""
    detail: str = ""


class Bench:
    def __init__(self, session: Session, dxc: Compiler, corpus: Sequence[TestFile], folder: Path) -> None:
        self._session, self._dxc, self._corpus, self._folder = session, dxc, corpus, folder
        self._plan = folder / "plan.json"
        self._targets = {format: self._target(dxc, format) for format in ModuleFormat}

    def round(self, seed: str) -> Iterator[Case]:
        """A seed is a number, a colon, and the number of the round."""
        source = _SCHEDULE[int(seed.rpartition(":")[2]) % len(_SCHEDULE)]
        source = Source.GENERATED if source is Source.CORPUS and not self._corpus else source
        if source is Source.FRAGILE:
            makers = [(self._conforming_device, format, format) for format in (*ModuleFormat,) * 3]
        else:
            ways = self._mutated_compiler, self._faulty_device, self._mutated_test
            makers = [(way, each, each.format) for each in self._sound_test(source, Random(seed)) for way in ways]
        for number, (make, argument, format) in enumerate(makers):
            if failure := make(argument, Random(f"{seed}/{number}")):
                text = failure.test.read_text()
                yield Case(
                    seed=seed,
                    source=source,
                    format=format,
                    draws=bool(re.search(r"Stage:\s*Vertex", text)),
                    uses_waves=bool(re.search(r"\b(Wave|Quad)\w+\(", text)),
                    origin=failure.origin,
                    fault=failure.fault,
                    detail=failure.detail,
                    text=text,
                    verdict=judge_trial(
                        Builder(self._session, [failure.compiler]), failure.target.configuration, failure.trial
                    ),
                )

    # Sound tests

    def _sound_test(self, source: Source, chance: Random) -> list[_Sound]:
        """A test in each format that it is meant for. One that fails in any, or has findings, is passed over."""
        for _ in range(10 * _TRIES):
            with suppress(Error):
                test = self._write(self._candidate(source, chance))
                if found := [*filter(None, (self._sound_in(test, format) for format in ModuleFormat))]:
                    return found
        raise Error(f"no {source} test is sound")

    def _candidate(self, source: Source, chance: Random) -> str:
        if source is Source.CORPUS:
            return chance.choice(self._corpus).read_text()
        if source is Source.GENERATED:
            return make_kernel(random_program(chance.getrandbits(48), length=chance.randint(2, 6))).test_file()
        sketch = sketches.sound_drawing(chance) if source is Source.DRAWING else sketches.sound_kernel(chance)
        return self._completed(sketch, ModuleFormat.SPIRV)

    def _sound_in(self, test: TestFile, format: ModuleFormat) -> _Sound | None:
        """None if the test's directives leave this format out. Raises `Error` if it is not sound."""
        trial = self._run(test, self._targets[format])
        if trial.result.status is Status.UNSUPPORTED and not trial.attempt:
            return None
        if trial.result.status is not Status.PASS or [each.negated for each in trial.attempt.offloads] != [False]:
            raise Error("the test does not pass with one run of the offloader")
        [offload] = trial.attempt.offloads
        program = _program(offload, offload.modules)
        if sum(each.size for each in program.pipeline.buffers) > _MOST_BYTES:
            raise Error("the test is too large")
        if examine(program, step_limit=_MOST_STEPS).findings:
            raise Error("the test has findings")
        return _Sound(test, format, offload, program)

    def _completed(self, sketch: sketches.Sketch, format: ModuleFormat) -> str:
        attempt = self._session.build(self._write(sketch.text()), self._targets[format])
        if not attempt.outcome.passed:
            raise ValueError(f"a sketch does not compile: {attempt.outcome.message}\n{sketch.source}")
        [offload] = attempt.offloads
        return sketch.text(_program(offload, offload.modules).run().buffers)

    # Ways to fail

    def _mutated_compiler(self, sound: _Sound, chance: Random) -> _Failure | None:
        """For half of the failures triage has the faulty compiler itself, and for the others only a sound build."""
        listings = "\n".join(listing(self._dxc, each) for each in sound.offload.modules)
        fitting = [each for each in REWRITES if each.format is sound.format and re.search(each.pattern, listings)]
        for rewrite in _tries(((each, each.weight) for each in fitting), chance):
            faulty = FaultyCompiler.of(self._dxc, rewrite, chance.choice([None, chance.getrandbits(16)]))
            with suppress(Error):
                if rewrite.name != INVALID:
                    program = _program(sound.offload, [*map(faulty.spoil, sound.offload.modules)])
                    if not _goes_grossly_wrong(sound, program, Plan().conduct(program)):
                        continue
                target = self._target(faulty, sound.format)
                trial = self._run(sound.test, target)
                if trial.result.status.failed:
                    at_hand = chance.choice([faulty, self._dxc])
                    detail = f"{rewrite.pattern} -> {rewrite.replacement}, site {faulty.site}, {at_hand is faulty=}"
                    return _Failure(Origin.COMPILER, rewrite.name, sound.test, target, trial, at_hand, detail)
        return None

    def _faulty_device(self, sound: _Sound, chance: Random) -> _Failure | None:
        seed, target = chance.getrandbits(32), self._targets[sound.format]
        for conduct in _tries(faults(sound.program, sound.program.run().executed, Random(seed)), chance):
            with suppress(Error):
                if conduct.refuses or _goes_grossly_wrong(sound, sound.program, conduct):
                    trial = self._run(sound.test, target, Plan(fault=conduct.name, seed=seed))
                    if trial.result.status.failed:
                        module = sound.program.module
                        detail = "; ".join(module.render(module.instructions[at]) for at in islice(conduct.swaps, 3))
                        return _Failure(Origin.DEVICE, conduct.name, sound.test, target, trial, self._dxc, detail)
        return None

    def _mutated_test(self, sound: _Sound, chance: Random) -> _Failure | None:
        text, target = sound.test.read_text(), self._targets[sound.format]
        edits = [(each, each.edit(text, chance)) for each in MISTAKES]
        for mistake, edited in _tries(((each, each[0].weight) for each in edits if each[1] != text), chance):
            test = self._write(edited, "mutated.test")
            trial = self._run(test, target)
            if trial.result.status.failed and _kind(trial) not in (Kind.BAD_TEST, Kind.HARNESS):
                # A compiler that crashes on the edited test, or makes an invalid module of it, has a fault of its own.
                is_refused = trial.result.outcome.step is Step.COMPILE
                if not is_refused or (mistake.may_be_refused and _kind(trial) is Kind.COMPILE_ERROR):
                    changed = [
                        new for old, new in zip(text.split("\n"), edited.split("\n"), strict=False) if old != new
                    ]
                    return _Failure(Origin.TEST, mistake.name, test, target, trial, self._dxc, changed[0].strip()[:200])
        return None

    def _conforming_device(self, format: ModuleFormat, chance: Random) -> _Failure | None:
        for freedom, make_sketch in chance.sample(list(sketches.FRAGILE.items()), _TRIES):
            test = self._write(self._completed(make_sketch(chance), format))
            target, plan = self._targets[format], Plan(freedom=freedom.__name__, seed=chance.getrandbits(32))
            trial = self._run(test, target, plan)
            if trial.result.status.failed and _kind(trial) is Kind.WRONG_VALUE:
                [offload] = trial.attempt.offloads
                conduct = plan.conduct(_program(offload, offload.modules))
                # A device says what its wave size is.
                configuration = replace(target.configuration, wave_size=conduct.choices.wave_size)
                target = replace(target, configuration=configuration)
                return _Failure(Origin.FREEDOM, conduct.name, test, target, trial, self._dxc)
        return None

    # Running

    def _target(self, compiler: Compiler, format: ModuleFormat) -> Target:
        spec = DeviceSpec(backend=device.__name__, argument=f"{_APIS[format]},{self._plan}")
        return self._session.targets([compiler], [("example", spec)])[0]

    def _write(self, text: str, name: str = "sound.test") -> TestFile:
        (self._folder / name).write_bytes(text.encode())
        return TestFile.alone(self._folder / name)

    def _run(self, test: TestFile, target: Target, plan: Plan = Plan()) -> Trial:  # noqa: B008
        """These devices keep nothing from one run to the next, so a failure needs no second attempt."""
        self._plan.write_bytes(msgspec.json.encode(plan))
        return self._session.run(test, target, trusted=False, confirmed=None)


def _kind(trial: Trial) -> Kind:
    return trial.result.outcome.kind


def _program(offload: Offload, modules: Sequence[bytes]) -> Program:
    return Program(load_pipeline(offload.pipeline, offload.pipeline_path), *modules)


def _tries(weighted: Iterable[tuple[T, float]], chance: Random) -> list[T]:
    """A few of the options in a random order, in which those of more weight tend to come first."""
    ranked = sorted(weighted, key=lambda option: chance.expovariate(option[1]))
    return [option for option, _ in ranked[:_TRIES]]


def _goes_grossly_wrong(sound: _Sound, program: Program, conduct: Conduct) -> bool:
    """Whether a checked value changes by more than rounding could. A mutation that does less may be no fault."""
    pipeline = sound.program.pipeline
    checked = {each.actual for each in pipeline.results}
    pairs = zip(sound.program.run().buffers, device.execute(pipeline, program, conduct), strict=True)
    return any(_differ_grossly(right, wrong) for right, wrong in pairs if right.name in checked or not checked)


def _differ_grossly(right: Buffer, wrong: Buffer) -> bool:
    if right.format not in values.FRACTION_BITS or right.counters != wrong.counters:
        return right != wrong
    with np.errstate(all="ignore"):
        one, other = (
            np.frombuffer(b"".join(each.data), f"f{right.format.size}").astype(float) for each in (right, wrong)
        )
        return not np.allclose(one, other, rtol=_GROSS, atol=_GROSS, equal_nan=True)
