"""Runs one test on one build after another, looking for one failure."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.builds.bisection import Boundary, Judgement, Tally, search
from shadertrial.errors import Error
from shadertrial.records import Kind, Outcome, Step
from shadertrial.runner.choices import choose_compilers, choose_devices, needs_device
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.workers import Workers
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import Settings

_OF_COMPILERS = (Kind.COMPILE_ERROR, Kind.INVALID_MODULE, f"crash in {Step.COMPILE}", f"timeout in {Step.COMPILE}")
_OF_DEVICES = (Kind.CRASH, Kind.TIMEOUT, Kind.DEVICE_ERROR)
_MOST_OBSTACLES = 3
"""A build is skipped after this many runs that neither pass nor show the failure."""


class Build(Struct, frozen=True):
    name: str
    open: Callable[[Session], Target]
    """Raises `Error` for a build that is missing or broken."""


def series_of(test: TestFile, compilers: Sequence[str], devices: Sequence[str], settings: Settings) -> list[Build]:
    """The builds to search. Each is opened only when the search reaches it, and a missing one is only skipped."""

    def open_build(compiler: Sequence[str], device: Sequence[str], session: Session) -> Target:
        chosen = choose_compilers(compiler, settings)[0]
        if not device and not needs_device(test):
            return session.compile_target(chosen)
        return session.targets([chosen], choose_devices(device, settings)[:1])[0]

    if len(devices) <= 1:
        choices = [[spec] for spec in compilers] or [[]]
        return [Build(next(iter([*each, *devices, "dxc"])), partial(open_build, each, devices)) for each in choices]
    if len(compilers) > 1:
        raise Error("repeat either --compiler or --device: the builds have to form one series")
    return [Build(spec, partial(open_build, compilers, [spec])) for spec in devices]


class Sampler:
    def __init__(self, test: TestFile, options: Options, signature: str) -> None:
        self._test = test
        self._options = replace(options, cache=False)
        self.signature = signature
        """The failure to follow, or a part of it. If empty, the first that is seen."""

    def find_first_bad(
        self, builds: Sequence[Build], repeat: int, observer: Callable[[Tally], None] | None
    ) -> Boundary:
        """Search the builds, oldest first. The last one has `repeat` runs to show the failure."""

        def visit(tally: Tally, index: int, runs: int) -> Tally:
            tally = self.sample(builds[index], tally, runs)
            if observer:
                observer(tally)
            return tally

        *earlier, last = (Tally(build=build.name) for build in builds)
        last = self.sample(builds[-1], last, repeat)
        if not last.failures:
            seen = f"it passed {last.passes} runs; --repeat allows more" if last.passes else last.obstacle
            raise Error(f"the last build, {last.build}, has to show the failure, but {seen}")
        return search([*earlier, last], visit)

    def sample(self, build: Build, tally: Tally, runs: int) -> Tally:
        """Add runs of a build to its tally. It gets new workers, so that no two builds' libraries share a process."""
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
    """Whether another failure comes at a later stage than the bisected one, and so cannot be hiding it."""
    if signature.startswith(_OF_COMPILERS):
        return other.step not in (Step.SPLIT, Step.COMPILE)
    return signature.startswith(_OF_DEVICES) and other.kind is Kind.WRONG_VALUE
