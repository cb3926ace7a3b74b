"""`shadertrial bisect`."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

from msgspec import Struct

from shadertrial.api._setup import choose_compilers, choose_devices, choose_one_test, choose_options, needs_device
from shadertrial.builds.bisection import Boundary, Tally, search
from shadertrial.builds.sampling import Build, Sampler
from shadertrial.errors import Error
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import Settings, load_settings

DEFAULT_REPEAT = 20


class Bisection(Struct, frozen=True):
    signature: str
    boundary: Boundary


class BuildJudgement(Struct, frozen=True):
    signature: str
    """Empty if none was given and the test passed."""
    tally: Tally


def bisect(
    test: str | PathLike[str],
    *,
    compilers: Sequence[str] = (),
    devices: Sequence[str] = (),
    signature: str = "",
    repeat: int = DEFAULT_REPEAT,
    features: Sequence[str] = (),
    golden_images: Path | None = None,
    validation: bool = False,
    timeout: float | None = None,
    observer: Callable[[Tally], None] | None = None,
) -> Bisection:
    """Find the first build on which the test has a failure. Either `compilers` or `devices` lists them, oldest first.

    The failure is the one whose signature holds `signature`, by default that of the last build, which has `repeat`
    runs to show it. `observer` is called after each visit to a build.
    """
    settings, file = load_settings(), choose_one_test(Path(test))
    options = choose_options(
        settings, timeout=timeout, golden_images=golden_images, features=features, validation=validation
    )
    builds, sampler = _builds(file, compilers, devices, settings), Sampler(file, options, signature)

    def sample(tally: Tally, index: int, runs: int) -> Tally:
        tally = sampler.sample(builds[index], tally, runs)
        if observer:
            observer(tally)
        return tally

    *earlier, last = (Tally(build=build.name) for build in builds)
    last = sampler.sample(builds[-1], last, repeat)
    if not last.failures:
        seen = f"it passed {last.passes} runs; --repeat allows more" if last.passes else last.obstacle
        raise Error(f"the last build, {last.build}, has to show the failure, but {seen}")
    return Bisection(sampler.signature, search([*earlier, last], sample))


def judge_build(
    test: str | PathLike[str],
    *,
    compiler: str | None = None,
    device: str | None = None,
    signature: str = "",
    repeat: int = DEFAULT_REPEAT,
    features: Sequence[str] = (),
    golden_images: Path | None = None,
    validation: bool = False,
    timeout: float | None = None,
) -> BuildJudgement:
    """One step of `git bisect run`: whether this build has the failure, in up to `repeat` runs.

    Without `signature`, any failure counts.
    """
    settings, file = load_settings(), choose_one_test(Path(test))
    options = choose_options(
        settings, timeout=timeout, golden_images=golden_images, features=features, validation=validation
    )
    (build,) = _builds(file, [compiler] if compiler else [], [device] if device else [], settings)
    sampler = Sampler(file, options, signature)
    tally = sampler.sample(build, Tally(build=build.name), repeat)
    return BuildJudgement(sampler.signature, tally)


def _builds(test: TestFile, compilers: Sequence[str], devices: Sequence[str], settings: Settings) -> list[Build]:
    """None is looked for until it is visited: most never are, and one that is missing is only skipped."""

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
