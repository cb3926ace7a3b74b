"""`shadertrial triage`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error, InputError
from shadertrial.expectations.queries import find_standings, open_survey
from shadertrial.expectations.survey import Standing
from shadertrial.records import Verdict
from shadertrial.results.store import Store
from shadertrial.routes.builds import Builder
from shadertrial.runner.choices import choose_compilers, choose_options, with_installed
from shadertrial.runner.session import Session
from shadertrial.suite.discovery import suite_root
from shadertrial.toolchain.settings import Settings, load_settings
from shadertrial.triage.saved import save_verdicts
from shadertrial.triage.table import Judge
from shadertrial.triage.verdicts import judge_faults

DEFAULT_TIMEOUT = 60.0


class Triage(Struct, frozen=True, kw_only=True):
    verdicts: tuple[Verdict, ...]
    """One for each fault, by test. A fault has more only if the evidence differs between its configurations."""
    unexpected: bool
    """Whether any of the failures is one that no XFAIL covers."""
    warnings: tuple[str, ...] = ()


def triage(
    tests: Sequence[str] = (),
    *,
    suite: Path | None = None,
    compilers: Sequence[str] = (),
    only_unexpected: bool = False,
    store: Path | None = None,
    branch: str | None = None,
    workers: int | None = None,
    timeout: float | None = None,
    observer: Callable[[int, int], None] | None = None,
) -> Triage:
    """Say whose fault the latest failures of these tests are, or of all tests, XFAILs included.

    The test files are those in `suite`, or else those that a local run used. They are compiled by `compilers` (or
    those of the settings) and by the DXC and Clang that are installed, and executed on the reference device; no other
    command of theirs runs. Without a file, a verdict rests on the log and the matrix. The verdicts are kept in the
    store for `report` and `dashboard`. `observer` is told how many tests are done, out of how many.
    """
    settings = load_settings()
    if suite and not suite.is_dir():
        raise InputError("no such folder of tests", suite)
    root = suite and suite_root(suite)
    with open_survey(store, branch, root) as survey:
        standings = [each for each in find_standings(survey, tests) if each.faults]
        conditions = survey.conditions
    if only_unexpected:
        standings = [each for each in standings if any(fault.unexpected for fault in each.faults)]

    options = choose_options(settings, workers=workers, timeout=DEFAULT_TIMEOUT if timeout is None else timeout)
    has_files = root or any(cell.result.path for each in standings for cell in each.cells)
    verdicts: dict[str, list[Verdict]] = {}
    with Session(options) as session:
        builder = Builder(session, _compilers_at_hand(compilers, settings) if has_files or compilers else ())

        def judge(standing: Standing) -> tuple[str, list[Verdict]]:
            return standing.test, judge_faults(standing.faults, standing.cells, conditions, Judge(builder, root))

        for test, found in session.each(judge, standings):
            verdicts[test] = found
            if observer:
                observer(len(verdicts), len(standings))

    warnings = []
    try:
        with Store(settings.store_path(store), create=False) as opened:
            save_verdicts(opened, standings, verdicts if has_files else {})
    except Error as error:
        warnings.append(f"the verdicts were not kept for `report`: {error}")
    surprises = {
        (each.test, cell.result.configuration)
        for each in standings
        for cell in each.cells
        if cell.result.status.unexpected
    }

    def is_unexpected(verdict: Verdict) -> bool:
        return any((verdict.test, name) in surprises for name in verdict.configurations)

    chosen = [
        each for test in sorted(verdicts) for each in verdicts[test] if not only_unexpected or is_unexpected(each)
    ]
    return Triage(verdicts=tuple(chosen), unexpected=any(map(is_unexpected, chosen)), warnings=tuple(warnings))


def _compilers_at_hand(specs: Sequence[str], settings: Settings) -> list[Compiler]:
    return with_installed(choose_compilers(specs, settings) if specs or settings.compilers else ())
