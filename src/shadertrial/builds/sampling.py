"""Runs one test on one build after another, looking for one failure."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.builds.bisection import Judgement, Tally
from shadertrial.errors import Error
from shadertrial.records import Kind, Outcome, Step
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.workers import Workers
from shadertrial.suite.testfile import TestFile

_OF_COMPILERS = (Kind.COMPILE_ERROR, Kind.INVALID_MODULE, f"crash in {Step.COMPILE}", f"timeout in {Step.COMPILE}")
_OF_DEVICES = (Kind.CRASH, Kind.TIMEOUT, Kind.DEVICE_ERROR)
_MOST_OBSTACLES = 3
"""Runs that say nothing, before a build that has never said more is given up."""


class Build(Struct, frozen=True):
    name: str
    open: Callable[[Session], Target]
    """Raises `Error` for a build that is missing or broken."""


class Sampler:
    def __init__(self, test: TestFile, options: Options, signature: str) -> None:
        self._test = test
        self._options = replace(options, cache=False)
        self.signature = signature
        """The failure to follow, or a part of it. If empty, the first that is seen."""

    def sample(self, build: Build, tally: Tally, runs: int) -> Tally:
        """Each visit has workers of its own: none is left over, and no two builds' libraries share a process."""
        with Workers(1, self._options.settings.pass_environment) as workers:
            try:
                target = build.open(Session(self._options, workers))
            except Error as error:
                return replace(tally, obstacle=str(error))
            was_bad = bool(tally.failures)
            for run in range(1, max(runs, _MOST_OBSTACLES) + 1):
                # A new session has an empty compile cache, which would otherwise hide a flaky compiler.
                result = Session(self._options, workers).run(self._test, target, confirmed=None).result
                tally = self._count(tally, result.outcome or Outcome(kind=Kind.LIMIT, message=result.reason))
                wanted = _MOST_OBSTACLES if tally.judgement is Judgement.SKIP else runs
                if run >= wanted or (tally.failures and not was_bad):
                    break
        return tally

    def _count(self, tally: Tally, outcome: Outcome) -> Tally:
        if outcome.kind.is_obstacle:
            return replace(tally, obstacle=outcome.message)
        if not outcome.passed and self.signature in outcome.signature:
            self.signature = self.signature or outcome.signature
            return replace(tally, failures=tally.failures + 1)
        if outcome.passed or _got_past(self.signature, outcome):
            return replace(tally, passes=tally.passes + 1)
        return replace(tally, obstacle=f"it fails another way: {outcome.signature}")


def _got_past(signature: str, other: Outcome) -> bool:
    """Another failure may hide the one that is followed, unless it comes at a later stage."""
    if signature.startswith(_OF_COMPILERS):
        return other.step not in (Step.SPLIT, Step.COMPILE)
    return signature.startswith(_OF_DEVICES) and other.kind is Kind.WRONG_VALUE
