"""What `run` prints when it is done: the counts, what has changed, and the causes, on one screen."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from shadertrial.records import Action, Kind, Result, Status
from shadertrial.records.status import nothing_ran
from shadertrial.report.colour import BOLD, DIM, GREEN, RED, YELLOW
from shadertrial.report.home_paths import without_home
from shadertrial.report.run_causes import Group, command_line, group_results, in_brief, in_full
from shadertrial.report.screen import Screen
from shadertrial.report.text import counted, plural
from shadertrial.results.local_run import RunReport
from shadertrial.results.timeline import Mark

_MOST_LINES = 48
"""With the command above and the prompt below, that fills a terminal of 50 lines."""
_MOST_NOTES = 1
_MOST_WARNINGS = 3
_IN_BRACKETS = re.compile(r" \([^()]*\)")
_COMMAND = re.compile(r"(\$ shadertrial run .*|`shadertrial [^`\n]*`)")
_NEWS_STYLES = {"new": RED, "changed": YELLOW, "fixed": GREEN}

Section = Sequence[str]


def summary(report: RunReport, screen: Screen, store: Path | None = None, spare: int = 0) -> str:
    """Every failure is given in full if that fits, or if only one test has any.

    `store` is the one that the user named, and `spare` the number of lines to leave free.
    """
    store_flags = ["--store", str(store)] if store else []
    screen.learn_names(result.test for result in report.results)
    groups = group_results(report)
    head = [list(_totals(report, screen)), list(_news(report, screen))]
    is_one_test = len({result.test for result in report.noteworthy}) <= 1
    if is_one_test or len(report.noteworthy) < _MOST_LINES:
        details = [list(_matrix(report, screen)), *(list(in_full(group, report, screen)) for group in groups)]
        notes = [*_notes(report, screen, brief=False), *_awaiting_triage(report, screen, store_flags)]
        if is_one_test or _height([*head, *details, notes], screen) <= _MOST_LINES - spare:
            return _text([*head, *details, notes])

    notes = list(_notes(report, screen, brief=True))
    briefs = [list(in_brief(group, report, screen)) for group in groups[:_MOST_LINES]]
    for shown in range(len(briefs), 0, -1):
        ending = [*notes, *_way_on(report, screen, store_flags)]
        sections = [*head, *briefs[:shown], list(_left_out(groups[shown:], screen)), ending]
        if _height(sections, screen) <= _MOST_LINES - spare:
            break
    return _text(sections)


def for_log(text: str) -> str:
    """A summary without home folders. Its commands are left alone, since `~` cannot stand for another user's."""
    return "".join(part if index % 2 else without_home(part) for index, part in enumerate(_COMMAND.split(text)))


def _text(sections: Iterable[Section]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _height(sections: Iterable[Section], screen: Screen) -> int:
    return screen.height(_text(sections))


def _totals(report: RunReport, screen: Screen) -> Iterator[str]:
    margin = max(len(column.run.configuration.name) for column in report.columns)
    for column in report.columns:
        configuration = column.run.configuration
        counts = Counter(result.status for result in column.results)
        tally = ", ".join(screen.status(status, f"{counts[status]} {status}") for status in Status if counts[status])
        unexecuted = sum(result.status is Status.PASS and not result.modules for result in column.results)
        compiler = f"{configuration.compiler} {configuration.compiler_version}".strip()
        versions = ", ".join(filter(None, (compiler, configuration.device, configuration.driver_version)))
        if not screen.fits(f"{'':{margin}}  {versions}"):
            versions = _IN_BRACKETS.sub("", versions)
        yield f"{screen(f'{configuration.name:{margin}}', BOLD)}  {tally or 'no results'}"
        yield screen(screen.cut(f"{'':{margin}}  {versions}"), DIM)
        if unexecuted:
            yield screen(f"{'':{margin}}  {unexecuted} passed without executing a shader", DIM)
    results = list(report.results)
    unexpected = sum(result.status.unexpected for result in results)
    unstable = sum(bool(result.instability) for result in results)
    calm = "no test ran" if nothing_ran(result.status for result in results) else "all as expected"
    remarks = {
        f"{unexpected} unexpected" if unexpected else calm: True,
        f"{unstable} unstable (?)": unstable,
        f"{report.unchanged} left out as unchanged": report.unchanged is not None,
        f"{report.not_run} not run: interrupted": report.not_run,
    }
    shown = ", ".join(remark for remark, wanted in remarks.items() if wanted)
    seconds = f"{report.seconds:.2f}" if report.seconds < 1 else f"{report.seconds:.1f}"
    yield screen(f"{len(results)} {plural(len(results), 'result')} in {seconds} s: {shown}", BOLD)


def _news(report: RunReport, screen: Screen) -> Iterator[str]:
    """How the results differ from the last ones. A configuration's first run has nothing to differ from."""
    known = {name for _, name in report.previous}
    tests: dict[str, list[str]] = {word: [] for word in _NEWS_STYLES}
    for result in report.results:
        word = _change(report.previous.get((result.test, result.configuration)), result)
        if word and result.configuration in known and result.test not in tests[word]:
            tests[word].append(result.test)
    if any(tests.values()):
        yield screen("since the last run", BOLD)
        for word, names in tests.items():
            if names:
                yield screen.names(f"{len(names)} {word}", list(map(screen.test_name, names)), _NEWS_STYLES[word])
    elif known and any(result.status.unexpected for result in report.results):
        yield screen("nothing is new or fixed since the last run", DIM)


def _change(before: Mark | None, result: Result) -> str:
    if not before or not before.status.unexpected:
        return "new" if result.status.unexpected else ""
    if result.status.unexpected:
        return "" if (before.status, before.signature) == (result.status, Mark.of(result).signature) else "changed"
    if result.status is Status.PASS:
        return "fixed"
    return "changed"  # It is skipped or expected to fail now, which is not a fix.


def _matrix(report: RunReport, screen: Screen) -> Iterator[str]:
    tests = sorted({result.test for result in report.noteworthy})
    if not tests or len(report.columns) == 1:
        return
    names = [column.run.configuration.name for column in report.columns]
    cells = {(result.test, result.configuration): result for result in report.results}
    margin = max(map(len, tests))
    widths = [max(len(name), len(Status.UNSUPPORTED)) for name in names]
    yield screen(
        " " * margin + "".join(f"  {name:{width}}" for name, width in zip(names, widths, strict=True)).rstrip(), BOLD
    )
    for test in tests:
        row = screen(f"{test:{margin}}")
        for name, width in zip(names, widths, strict=True):
            result = cells.get((test, name))
            word = result.status if result else "-"
            if result and result.instability:
                word += "?"
            row += f"  {screen.status(result.status, word) if result else word}{' ' * (width - len(word))}"
        yield row.rstrip()


def _left_out(groups: Sequence[Group], screen: Screen) -> Iterator[str]:
    if groups:
        tests = list(dict.fromkeys(test for group in groups for test in group.tests))
        yield screen(f"{counted(len(groups), 'more cause')}, in {counted(len(tests), 'test')}", BOLD)
        yield screen.names("such as", list(map(screen.test_name, tests)))


def _awaiting_triage(report: RunReport, screen: Screen, store_flags: Sequence[str]) -> Iterator[str]:
    if tests := {each.test for each in report.verdicts if each.action is Action.TRIAGE}:
        subject = "this failure is" if len(tests) == 1 else "these failures are"
        yield screen(f"`{command_line(['triage', *store_flags])}` finds whose fault {subject}", YELLOW)


def _way_on(report: RunReport, screen: Screen, store_flags: Sequence[str]) -> Iterator[str]:
    yield from _awaiting_triage(report, screen, store_flags)
    matrix = command_line(["matrix", *store_flags])
    yield screen(f"`{matrix}` has every cause; `shadertrial run NAME` one test in full")


def _notes(report: RunReport, screen: Screen, *, brief: bool) -> Iterator[str]:
    """Statuses that could be misread, and warnings. In brief, there are only a few of each kind, without names."""
    limited = [result for result in report.results if result.outcome and result.outcome.kind is Kind.LIMIT]
    limits = Counter((result.configuration, result.reason) for result in limited)
    passing: dict[tuple[str, str], list[str]] = {}
    for result in report.results:
        if result.passes_only_here:
            passing.setdefault((result.configuration, result.reason), []).append(result.test)
    kinds = [
        [[f"not run on {name} ({count}): {reason}"] for (name, reason), count in limits.most_common()],
        [
            [f"passed on {name} under an XFAIL that is still needed ({len(tests)}): {reason}", *tests]
            for (name, reason), tests in passing.items()
        ],
        [[f"warning: {warning}"] for warning in report.warnings],
    ]
    for notes in kinds:
        if not brief:
            for sentence, *tests in notes:
                yield screen(sentence, YELLOW)
                yield from (screen(f"  {test}") for test in tests)
            continue
        # The last warnings are about the run itself, such as a store that could not be written.
        shown = notes[-_MOST_WARNINGS:] if notes is kinds[-1] else notes[:_MOST_NOTES]
        yield from (screen.wrapped(sentence, YELLOW) for sentence, *_ in shown)
        if more := len(notes) - len(shown):
            yield screen(f"  and {more} more like that", YELLOW)
