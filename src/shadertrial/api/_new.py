"""`shadertrial new`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from shadertrial.authoring.author import write_tests
from shadertrial.authoring.model import NewTest, Wishes
from shadertrial.authoring.variants import variants
from shadertrial.results.names import locate_tests
from shadertrial.routes.builds import Builder
from shadertrial.runner.choices import choose_one_test, choose_options, choose_or_installed
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import Settings, load_settings

DEFAULT_TIMEOUT = 60.0


def new(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    text: str | None = None,
    profile: str = "",
    entry: str = "",
    flags: Sequence[str] = (),
    data: Mapping[str, Sequence[object]] = {},
    groups: tuple[int, int, int] | None = None,
    types: str = "",
    seed: int = 0,
    compilers: Sequence[str] = (),
    workers: int | None = None,
    timeout: float | None = None,
    cache: bool = True,
    settings: Settings | None = None,
) -> list[NewTest]:
    """Write a test for the shader in `source`: HLSL, a lit test, or an issue's text. `text` stands in for its contents.

    There is one test, or one for each of `types`, such as `T=float`. `data` has the numbers of any buffer by its
    name. The default compilers are those of the settings, or else the installed DXC and Clang.
    """
    numbers = {name: tuple(map(str, values)) for name, values in data.items()}
    wishes = Wishes(profile=profile, entry=entry, flags=tuple(flags), data=numbers, groups=groups, seed=seed)
    text = TestFile.alone(Path(source)).read_text() if text is None else text
    with _builder(compilers, settings, workers, timeout, cache) as builder:
        return write_tests(builder, text, Path(source), list(variants(Path(output), types)), wishes)


def update(
    test: str | PathLike[str],
    *,
    compilers: Sequence[str] = (),
    workers: int | None = None,
    timeout: float | None = None,
    cache: bool = True,
    settings: Settings | None = None,
) -> NewTest:
    """Recompute a test's expected values, and change no other byte of it. This is `new --update`."""
    from shadertrial.authoring.update import update_test

    with _builder(compilers, settings, workers, timeout, cache) as builder:
        (path,) = locate_tests([test])
        return update_test(builder, choose_one_test(path), path)


@contextmanager
def _builder(
    compilers: Sequence[str], settings: Settings | None, workers: int | None, timeout: float | None, cache: bool
) -> Iterator[Builder]:
    settings = settings or load_settings()
    timeout = DEFAULT_TIMEOUT if timeout is None else timeout
    with Session(choose_options(settings, workers=workers, timeout=timeout, cache=cache)) as session:
        yield Builder(session, choose_or_installed(compilers, settings))
