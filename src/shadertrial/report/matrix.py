"""The matrix, for the terminal and as JSON."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from shadertrial.expectations.baseline import Change, Comparison
from shadertrial.expectations.causes import Cause
from shadertrial.expectations.survey import Standing
from shadertrial.records import Status
from shadertrial.records.status import nothing_ran
from shadertrial.report.causes import cause_symptom, verdict_line, verdicts_on
from shadertrial.report.colour import BOLD, DIM, YELLOW
from shadertrial.report.history import history_record
from shadertrial.report.tables import Layout, one_line
from shadertrial.report.text import counted
from shadertrial.report.wording import (
    TABLE_HEADER,
    failures_first,
    fault_symptom,
    kind_change,
    side_by_side,
    some,
    symptom,
    trend_phrase,
)
from shadertrial.results.timeline import Cell

GLYPHS = {
    Status.PASS: ".",
    Status.FAIL: "F",
    Status.XFAIL: "x",
    Status.XPASS: "P",
    Status.UNSUPPORTED: "-",
    Status.TIMEOUT: "T",
    Status.UNRESOLVED: "U",
    Status.PASS_OR_XFAIL: "?",
}

_HEADINGS = {
    Change.BROKEN: "Broken: as expected on main, and not here",
    Change.DIFFERENT: "Failing on main too, but differently",
    Change.NO_BASELINE: "Unexpected, with no result on main to compare",
    Change.FIXED: "Fixed: failing on main, passing here",
    Change.FLAKY: "Flaky",
    Change.ALREADY: "The same on main",
}


def table_view(standings: Sequence[Standing], causes: Sequence[Cause], out: Layout) -> Iterator[str]:
    """The table of the bug reports, then each fault with its verdict and condition."""
    verdicts = [verdict for cause in causes for verdict in cause.verdicts]
    cells = failures_first(cell for standing in standings for cell in standing.cells)
    rows = [
        (str(index), cell.run.started, cell.run.id, cell.result.configuration, cell.result.status, cell.result.test)
        for index, cell in enumerate(cells)
    ]
    yield from out.box(("#", *TABLE_HEADER), rows)
    for result in (cell.result for cell in cells if cell.result.status is Status.UNRESOLVED and cell.result.outcome):
        yield out(f"{result.test} on {result.configuration}: {symptom(result.outcome)}")
    for standing in standings:
        for fault in standing.faults:
            yield ""
            yield out(f"{standing.test}: {fault_symptom(fault)}", BOLD if fault.unexpected else "")
            own = verdicts_on(fault, verdicts)
            for verdict in own:
                where = f" on {some(verdict.configurations)}" if len(own) > 1 else ""
                yield out(f"  verdict{where}: {verdict_line(verdict)}")
            yield out(f"  condition: {fault.condition.expression or 'unknown, as are the features'}")
            yield out(f"  on: {some(fault.configurations, 6)}")
            yield from (out(f"  note: {doubt}") for doubt in fault.condition.doubts)
    yield from _callouts(standings, out)


def grid_view(standings: Sequence[Standing], out: Layout) -> Iterator[str]:
    """Tests down the side, those with unexpected results first. Many configurations get numbers and letters."""
    described = {cell.result.configuration: cell.run.configuration for each in standings for cell in each.cells}
    names = [configuration.name for configuration in side_by_side(described.values())]
    rows = [
        (standing.test, {history.configuration: history.latest.result.status for history in standing.histories})
        for standing in sorted(standings, key=lambda standing: not standing.unexpected)
    ]
    width = max(len(one_line(test)) for test, _ in rows)
    spelled_out = width + sum(max(len(name), len(Status.UNSUPPORTED)) + 2 for name in names)
    if spelled_out <= shutil.get_terminal_size((160, 0)).columns:
        yield from out.columns(
            [("test", *names), *((test, *(row.get(name, "") for name in names)) for test, row in rows)]
        )
        return
    glyphs = {status: out.status(status, f"{glyph:>3}") for status, glyph in GLYPHS.items()}
    yield from (out(f"{number:>3}  {name}") for number, name in enumerate(names, 1))
    yield ""
    yield " " * width + "".join(f"{number:>3}" for number in range(1, len(names) + 1))
    for test, row in rows:
        cells = "".join(glyphs[row[name]] if name in row else "   " for name in names)
        yield f"{one_line(test):{width}}{cells}".rstrip()
    used = {status for _, row in rows for status in row.values()}
    yield ""
    yield out("   ".join(f"{glyph} {status}" for status, glyph in GLYPHS.items() if status in used), DIM)


def causes_view(causes: Sequence[Cause], out: Layout, *, every_test: bool) -> Iterator[str]:
    """One entry for each cause, however many tests show it."""
    for cause in causes:
        tests = cause.tests
        yield out(f"{counted(len(tests), 'test')}: {cause_symptom(cause)}", BOLD)
        yield out(f"  verdict: {verdict_line(cause.verdict)}")
        yield out(f"  condition: {some(cause.conditions) or 'unknown'}")
        yield out(f"  on: {some(cause.configurations)}")
        yield out(f"  tests: {some(tests, len(tests) if every_test else 3)}")
        yield ""


def overview(standings: Sequence[Standing], causes: Sequence[Cause], out: Layout, *, everything: bool) -> Iterator[str]:
    """The grid of what needs attention, the causes, and the totals."""
    if shown := [standing for standing in standings if everything or standing.unexpected]:
        yield from grid_view(shown, out)
        yield ""
        yield from causes_view(causes, out, every_test=False)
    if callouts := list(_callouts(standings, out)):
        yield from (*callouts[1:], "")
    yield totals(standings)


def totals(standings: Sequence[Standing]) -> str:
    histories = [history for standing in standings for history in standing.histories]
    statuses = Counter(history.latest.result.status for history in histories)
    size = f"{counted(len(standings), 'test')} on {counted(len({h.configuration for h in histories}), 'configuration')}"
    return f"{size}: {', '.join(f'{statuses[status]:,} {status}' for status in Status if statuses[status])}"


def _callouts(standings: Sequence[Standing], out: Layout) -> Iterator[str]:
    lines = [
        out(f"{standing.test} on {history.configuration}: {phrase(history)}", YELLOW)
        for standing in standings
        for histories, phrase in ((standing.changed_kind, kind_change), (standing.flaky, trend_phrase))
        for history in histories
    ]
    yield from ["", *lines] if lines else ()


def comparison_view(comparisons: Sequence[Comparison], problems: Sequence[str], out: Layout) -> Iterator[str]:
    for change, group in groupby(comparisons, lambda comparison: comparison.change):
        if change is not Change.SAME:
            members = list(group)
            yield out(f"{_HEADINGS[change]} ({len(members)})", BOLD)
            yield from out.columns([_comparison_row(member) for member in members], "  ")
            yield ""
    borrowed = {
        (each.cell.result.configuration, each.baseline.run.configuration.name) for each in comparisons if each.baseline
    }
    yield from (out(f"{ours} is compared with {main}.") for ours, main in sorted(borrowed) if ours != main)
    runs = some(sorted({each.cell.run.id for each in comparisons}))
    news = sum(each.is_news for each in comparisons)
    calm = "no test ran" if nothing_ran(each.cell.result.status for each in comparisons) else "nothing new is broken"
    verdict = f"{counted(news, 'unexpected result')} that main does not account for" if news else calm
    yield out(f"Run {runs}, {counted(len(comparisons), 'result')}: {verdict}.")
    yield from (out(f"But the run is incomplete: {problem}", YELLOW) for problem in problems)


def _comparison_row(comparison: Comparison) -> tuple[str, ...]:
    result, baseline = comparison.cell.result, comparison.baseline
    detail = symptom(result.outcome) if result.outcome and not result.outcome.passed else ""
    if baseline and comparison.change is Change.DIFFERENT:
        detail += f" (on main: {symptom(baseline.result.outcome)})"
    return (
        baseline.result.status if baseline else "none",
        "->",
        result.status,
        result.test,
        result.configuration,
        detail,
    )


def matrix_records(standings: Sequence[Standing]) -> Iterator[dict[str, object]]:
    for standing in standings:
        faults = {name: fault for fault in standing.faults for name in fault.configurations}
        for history in standing.histories:
            record = _cell_record(history.latest) | history_record(history)
            if fault := faults.get(history.configuration):
                record |= {"condition": fault.condition.expression, "doubts": fault.condition.doubts}
            yield record


def comparison_records(comparisons: Sequence[Comparison]) -> Iterator[dict[str, object]]:
    for each in comparisons:
        yield _cell_record(each.cell) | {
            "change": each.change,
            "baseline": each.baseline and _cell_record(each.baseline),
        }


def _cell_record(cell: Cell) -> dict[str, object]:
    result, run = cell.result, cell.run
    record: dict[str, object] = {"test": result.test, "configuration": result.configuration, "status": result.status}
    record |= {"run": run.id, "timestamp": run.started}
    if result.outcome and not result.outcome.passed:
        record["outcome"] = result.outcome
    return record
