"""`shadertrial lint`."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from shadertrial.compilers.find import NoCompilerError, find_compiler
from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error
from shadertrial.lint.findings import chosen_defects
from shadertrial.lint.fixes import apply_fixes
from shadertrial.lint.linter import RULE_NAMES, Linter
from shadertrial.lint.model import MOST_ROUNDS, Defect, Review
from shadertrial.results.names import locate_tests
from shadertrial.runner.choices import choose_compilers, choose_options
from shadertrial.runner.session import Session
from shadertrial.suite.discovery import discover
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain.settings import Settings, load_settings

DEFAULT_TIMEOUT = 20.0


def lint(
    paths: Sequence[str | PathLike[str]],
    *,
    compilers: Sequence[str] = (),
    fix: bool = False,
    errors_only: bool = False,
    ignore: Collection[str] = (),
    features: Sequence[str] = (),
    workers: int | None = None,
    timeout: float | None = None,
    cache: bool = True,
    observer: Callable[[int, int], None] | None = None,
    settings: Settings | None = None,
) -> list[Review]:
    """Find the defects of the tests in files, folders or checkouts. There is one review for each test, by name.

    Each test is compiled by the first of `compilers` that accepts it: by default those of the settings, or else DXC,
    with Clang for what DXC refuses altogether. `ignore` names rules to leave out. With `fix`, the fixes that were
    tried are written to the files, and a review has what is left. `observer` is told how many tests are done, out of
    how many.
    """
    settings = settings or load_settings()
    wanted = chosen_defects(RULE_NAMES, ignore, errors_only)
    if not (tests := discover(locate_tests(paths))):
        raise Error(f"no tests in {', '.join(map(str, paths))}: a test is a .test, .yaml or .hlsl file with RUN lines")
    timeout = DEFAULT_TIMEOUT if timeout is None else timeout
    options = choose_options(settings, workers=workers, timeout=timeout, features=features, cache=cache)

    with Session(options) as session:
        linter = Linter(session, *_compilers_at_hand(compilers, settings))

        def review(test: TestFile) -> Review:
            fixed: tuple[Defect, ...] = ()
            for round in range(MOST_ROUNDS + 1):
                found = linter.review(test)
                defects = tuple(filter(wanted, found.defects))
                if not fix or round == MOST_ROUNDS or not (applied := apply_fixes(test, defects)):
                    break
                fixed += applied
            return replace(found, defects=defects, fixed=fixed)

        return sorted(session.map(review, tests, observer), key=lambda each: each.test.name)


def _compilers_at_hand(specs: Sequence[str], settings: Settings) -> tuple[Sequence[Compiler], Sequence[Compiler]]:
    """Those to use, and those in reserve. A Clang that nobody asked for is too slow to be tried on every refusal."""
    found = []
    for spec in () if specs or settings.compilers else ("dxc", "clang"):
        with suppress(NoCompilerError):
            found.append(find_compiler(spec, Path()))
    return (found[:1], found[1:]) if found else (choose_compilers(specs, settings), ())
