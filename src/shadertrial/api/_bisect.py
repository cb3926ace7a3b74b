"""`shadertrial bisect`."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from msgspec import Struct

from shadertrial.builds.bisection import Boundary, Tally
from shadertrial.builds.sampling import Sampler, series_of
from shadertrial.results.names import locate_tests
from shadertrial.runner.choices import choose_one_test, choose_options
from shadertrial.toolchain.parts import expand_range
from shadertrial.toolchain.settings import load_settings

DEFAULT_REPEAT = 20


class Bisection(Struct, frozen=True):
    signature: str
    boundary: Boundary


class BuildJudgement(Struct, frozen=True):
    signature: str
    """The failure that was looked for. Empty if none was given and the test passed."""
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
    runs to show it. `dxc@FIRST..LAST` stands for a range of releases. `observer` is called after each visit to a build.
    """
    settings, file = load_settings(), choose_one_test(*locate_tests([test]))
    options = choose_options(
        settings, timeout=timeout, golden_images=golden_images, features=features, validation=validation
    )
    sampler = Sampler(file, options, signature)
    compilers = [each for spec in compilers for each in expand_range(spec)]
    boundary = sampler.find_first_bad(series_of(file, compilers, devices, settings), repeat, observer)
    return Bisection(sampler.signature, boundary)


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
    settings, file = load_settings(), choose_one_test(*locate_tests([test]))
    options = choose_options(
        settings, timeout=timeout, golden_images=golden_images, features=features, validation=validation
    )
    (build,) = series_of(file, [compiler] if compiler else [], [device] if device else [], settings)
    sampler = Sampler(file, options, signature)
    tally = sampler.sample(build, Tally(build=build.name), repeat)
    return BuildJudgement(sampler.signature, tally)
