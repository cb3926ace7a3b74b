"""From a program that fails to a small one, and to triage's verdict on that."""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.expectations.survey import Standing
from shadertrial.generator import Kernel, make_kernel
from shadertrial.generator.features import features
from shadertrial.generator.reduction import reduce_in_stages
from shadertrial.hunt.causes import level_feature, symptom_of
from shadertrial.hunt.checker import Checker
from shadertrial.hunt.programs import Recipe
from shadertrial.records import Kind, Outcome, Run, Step, Verdict, timestamp
from shadertrial.results.timeline import Cell
from shadertrial.routes.builds import Builder
from shadertrial.runner.targets import Target
from shadertrial.suite.testfile import TestFile
from shadertrial.triage.judge import judge_alone, judge_test

_UNKNOWN_NAME = re.compile(r"(?:undeclared identifier|no template named|no member named) '(\w+)'")
"""A compiler that lacks an intrinsic or a type says which, so there is nothing to reduce."""


class Failure(Struct, frozen=True, kw_only=True):
    recipe: Recipe
    kernel: Kernel
    features: frozenset[str]
    pattern: frozenset[str] = frozenset()
    """After reduction, the features that together led to the failure."""
    target: Target
    """The reference device, unless that passes the module."""
    flags: tuple[str, ...]
    outcome: Outcome
    witness: Target | None = None
    """For the failure of another device, the reference device for the same format."""


class Judged(Struct, frozen=True, kw_only=True):
    failure: Failure
    text: str
    """The test file."""
    module: bytes
    standing: Standing
    verdict: Verdict


class OutOfTimeError(Exception):
    """The hunt ended during a reduction. The next one in the same folder meets the failure again."""


def reduced(checker: Checker, failure: Failure, deadline: float) -> Failure:
    """The same failure from the smallest program that can be found."""
    if failure.outcome.kind is Kind.TIMEOUT and failure.outcome.step is Step.EXECUTE:
        return failure  # Each try would hang the device again.
    if (unknown := _UNKNOWN_NAME.search(failure.outcome.message)) and unknown[1] in failure.features:
        return replace(failure, features=frozenset({unknown[1]}), pattern=frozenset({unknown[1]}))
    symptom = symptom_of(failure.outcome)
    is_hang = failure.outcome.kind is Kind.TIMEOUT

    def still_fails(kernel: Kernel, flags: tuple[str, ...] = failure.flags) -> bool:
        if time.monotonic() > deadline:
            raise OutOfTimeError
        module = checker.compile(kernel, failure.target, flags, hasty=is_hang)
        if isinstance(module, Outcome):
            return symptom_of(module) == symptom
        if symptom_of(checker.execute(kernel, failure.target, module)) != symptom:
            return False
        return not failure.witness or checker.execute(kernel, failure.witness, module).passed

    small, smallest = reduce_in_stages(failure.recipe.program(), still_fails)
    kernel = make_kernel(smallest)
    flags = () if failure.flags and still_fails(kernel, ()) else failure.flags
    # Later programs are steered by what this one had from the start, and not by what the reduction has put in.
    pattern = (features(small) & failure.features).union(map(level_feature, flags))
    return replace(failure, kernel=kernel, features=features(smallest), pattern=pattern, flags=flags)


def judged(builder: Builder, checker: Checker, failure: Failure, name: str) -> Judged | None:
    """Run the failure as a test file, and ask whose fault it is. None if the file does not fail."""
    with TemporaryDirectory(dir=builder.session.workers.directory) as folder:
        return _judged(builder, checker, failure, Path(folder, name))


def _judged(builder: Builder, checker: Checker, failure: Failure, path: Path) -> Judged | None:
    session, text = builder.session, failure.kernel.test_file(failure.flags)
    path.write_bytes(text.encode())
    test = TestFile.alone(path)
    is_hang = failure.outcome.kind is Kind.TIMEOUT  # It has been seen before, so once more is enough.
    result = session.run(test, failure.target, trusted=False, confirmed=None if is_hang else frozenset()).result
    if not result.status.failed:
        return None
    run = Run(id="hunt", configuration=failure.target.configuration, started=timestamp())
    standing, (verdict, *_) = judge_alone(Cell(run, replace(result, path="")), (), session.options.settings, None)
    if is_hang:
        return Judged(failure=failure, text=text, module=b"", standing=standing, verdict=verdict)
    module = checker.compile(failure.kernel, failure.target, failure.flags)
    return Judged(
        failure=failure,
        text=text,
        module=module if isinstance(module, bytes) else b"",
        standing=standing,
        verdict=judge_test(builder, test, failure.target) or verdict,
    )
