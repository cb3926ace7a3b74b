"""`shadertrial triage`."""

from collections.abc import Callable, Sequence
from itertools import filterfalse
from pathlib import Path

from msgspec import Struct

from shadertrial.errors import Error, InputError
from shadertrial.expectations.queries import find_standings, open_survey
from shadertrial.expectations.survey import Standing
from shadertrial.records import Verdict
from shadertrial.results.store import Store
from shadertrial.routes.builds import Builder
from shadertrial.runner.choices import choose_compilers, choose_options, with_installed
from shadertrial.runner.session import Session
from shadertrial.suite.discovery import suite_root
from shadertrial.toolchain.settings import load_settings
from shadertrial.triage.judge import DEFAULT_TIMEOUT, TriageContext
from shadertrial.triage.saved import save_verdicts, saved_verdicts
from shadertrial.triage.verdicts import on_unexpected_failures


class Triage(Struct, frozen=True, kw_only=True):
    verdicts: tuple[Verdict, ...]
    """Each fault has one verdict, or several if the evidence differs between its configurations."""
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
    store for the other views. `observer` is told how many tests are done, out of how many.
    """
    settings = load_settings()
    if suite and not suite.is_dir():
        raise InputError("no such folder of tests", suite)
    root = suite and suite_root(suite)
    with open_survey(store, branch, root) as survey:
        standings = [each for each in find_standings(survey, tests) if each.faults]
        conditions = survey.conditions
        # Without a file there is nothing to learn, and an earlier triage may have had one.
        saved = {} if root else saved_verdicts(survey.store, filterfalse(_has_file, standings))
    if only_unexpected:
        standings = [each for each in standings if any(fault.unexpected for fault in each.faults)]

    options = choose_options(settings, workers=workers, timeout=DEFAULT_TIMEOUT if timeout is None else timeout)
    has_files = root or any(map(_has_file, standings))
    fresh = [each for each in standings if each.test not in saved]
    with Session(options) as session:
        chosen = choose_compilers(compilers, settings) if compilers or (has_files and settings.compilers) else ()
        builder = Builder(session, with_installed(chosen) if has_files else ())
        verdicts = TriageContext(builder, conditions, root).judge_all(fresh, observer)

    warnings = []
    try:
        with Store(settings.store_path(store), create=False) as opened:
            save_verdicts(opened, [each for each in fresh if root or _ran_here(each)], verdicts)
    except Error as error:
        warnings.append(f"the verdicts were not kept for `report`: {error}")
    verdicts += (verdict for each in standings for verdict in saved.get(each.test, ()))
    verdicts.sort(key=lambda verdict: verdict.test)
    unexpected = on_unexpected_failures(verdicts, (cell for each in standings for cell in each.cells))
    shown = unexpected if only_unexpected else verdicts
    return Triage(verdicts=tuple(shown), unexpected=bool(unexpected), warnings=tuple(warnings))


def _has_file(standing: Standing) -> bool:
    return any(cell.result.path for cell in standing.cells)


def _ran_here(standing: Standing) -> bool:
    """Whether shadertrial ran the test itself. What logs alone say needs no saving, since every view works it out."""
    return any(cell.run.origin == "local" for cell in standing.cells)
