"""One test on one configuration over time: its transitions, and whether it is flaky or has regressed."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from itertools import groupby, pairwise, takewhile

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.records import Kind, Run, Status, Step
from shadertrial.results.store import Store
from shadertrial.results.timeline import Cell, Mark, Timeline

WINDOW = 30
"""Flakiness is judged on this many of the latest results."""
STEADY = 5
"""This many failures in a row, and twice as many as ever before in the window, are no longer a flake."""
_MANY_FLIPS = 4


class Trend(StrEnum):
    """How a test's commands have fared, whatever its directives expect: XFAIL is failing and XPASS is passing."""

    PASSING = "passing"
    FAILING = "failing"
    """It has never been seen to pass."""
    REGRESSED = "regressed"
    FIXED = "fixed"
    FLAKY = "flaky"
    UNKNOWN = "unknown"
    """No result says whether it passed."""


class Span(Struct, frozen=True):
    """Consecutive results that have the same status and signature."""

    mark: Mark
    count: int
    first: Run
    last: Run


class KindChange(Struct, frozen=True):
    """A test that kept failing, in another way. Under an XFAIL nothing else would show it."""

    before: Kind
    after: Kind
    run: Run


class Onset(Struct, frozen=True):
    """Where a test began to give its present result: the same status and, for a failure, the same signature."""

    run: Run
    before: Mark | None = None
    """The result until then, if there was one."""
    run_before: Run | None = None


class History(Struct, frozen=True, kw_only=True):
    latest: Cell
    trend: Trend
    runs: int
    spans: tuple[Span, ...]
    """The most recent spans of equal results, oldest first."""
    transitions: int = 0
    """How often the result has changed, including before the earliest of `spans`."""
    failed: bool | None = None
    """Whether the test failed, according to the latest result that shows a pass or a failure."""
    recent: tuple[bool, ...] = ()
    """Whether the test failed, for each of the last `WINDOW` results that show a pass or a failure."""
    last_good: Run | None = None
    first_bad: Run | None = None
    """Where the present failure began."""
    kind_change: KindChange | None = None
    onset: Onset | None = None
    """Only for an unexpected result. It is later than `first_bad` if the test has since come to fail in another way."""

    @property
    def test(self) -> str:
        return self.latest.result.test

    @property
    def configuration(self) -> str:
        return self.latest.result.configuration


class _Stretch(Struct):
    mark: Mark
    start: int
    stop: int


class Histories:
    """Reads histories. Most tests give one result in every run, and their histories differ only in the latest cell."""

    def __init__(self, store: Store, most_spans: int | None) -> None:
        self.store, self._most_spans = store, most_spans
        self._steady: dict[tuple[Mark, int, int, int], History] = {}

    def read(self, timeline: Timeline) -> History:
        runs, marks = timeline.runs, timeline.marks
        if marks.count(marks[0]) < len(marks):
            return _read(self.store, timeline, self._most_spans)
        key = marks[0], runs[0], runs[-1], len(runs)
        if alike := self._steady.get(key):
            return replace(alike, latest=self.store.cell(timeline))
        return self._steady.setdefault(key, _read(self.store, timeline, self._most_spans))


def _read(store: Store, timeline: Timeline, most_spans: int | None) -> History:
    def run(index: int) -> Run:
        return store.run(timeline.runs[index])

    stretches = _stretches(timeline.marks)
    decisive = [each for each in stretches if each.mark.status.failed is not None]
    failed = decisive[-1].mark.status.failed if decisive else None
    turn = len(decisive)
    while turn and decisive[turn - 1].mark.status.failed == failed:
        turn -= 1
    before, streak = decisive[:turn], decisive[turn:]

    recent = _latest_indices(decisive)
    if failed is None:
        trend = Trend.UNKNOWN
    elif _is_flaky(store, timeline, recent, steady=not before):
        trend = Trend.FLAKY
    elif failed:
        trend = Trend.REGRESSED if before else Trend.FAILING
    else:
        trend = Trend.FIXED if before else Trend.PASSING

    kinds = [(each.mark.kind, each.start) for each in streak if each.mark.kind and each.mark.kind is not Kind.UNKNOWN]
    changes = [(old, new, start) for (old, _), (new, start) in pairwise(kinds) if old is not new]
    shown = stretches if most_spans is None else stretches[max(len(stretches) - most_spans, 0) :]
    return History(
        latest=store.cell(timeline),
        trend=trend,
        runs=len(timeline.marks),
        spans=tuple(Span(each.mark, each.stop - each.start, run(each.start), run(each.stop - 1)) for each in shown),
        transitions=len(stretches) - 1,
        failed=failed,
        recent=tuple([bool(timeline.marks[index].status.failed) for index in recent]) if before else (),
        last_good=run(before[-1].stop - 1) if failed and before else None,
        first_bad=run(streak[0].start) if failed else None,
        kind_change=KindChange(*changes[-1][:2], run(changes[-1][2])) if changes else None,
        onset=_onset(stretches, run) if stretches[-1].mark.status.unexpected else None,
    )


def _onset(stretches: Sequence[_Stretch], run: Callable[[int], Run]) -> Onset:
    """A night on which the test could not run does not make its failure new, and nor does a signature that recurs."""
    present = stretches[-1].mark
    silent = {Status.UNSUPPORTED, Status.UNRESOLVED} - {present.status}
    telling = [each for each in stretches if each.mark.status not in silent]
    alike = takewhile(lambda each: _same_kind(each.mark, present), reversed(telling))
    first = [each for each in alike if _same_signature(each.mark, present)][-1]
    earlier = telling[: telling.index(first)] or stretches[: stretches.index(first)]
    if not earlier:
        return Onset(run(first.start))
    return Onset(run(first.start), earlier[-1].mark, run(earlier[-1].stop - 1))


def _same_kind(one: Mark, other: Mark) -> bool:
    return one.status is other.status and len({one.kind, other.kind} - {None, Kind.UNKNOWN}) <= 1


def _same_signature(one: Mark, other: Mark) -> bool:
    """A result without a log may have had any signature."""
    return len({one.signature, other.signature} - {""}) <= 1


def _stretches(marks: Sequence[Mark]) -> list[_Stretch]:
    stretches: list[_Stretch] = []
    start = 0
    for mark, group in groupby(marks):
        stop = start + len(list(group))
        if stretches and (joined := _reconcile(stretches[-1].mark, mark)):
            stretches[-1].mark, stretches[-1].stop = joined, stop
        else:
            stretches.append(_Stretch(mark, start, stop))
        start = stop
    return stretches


def _reconcile(old: Mark, new: Mark) -> Mark | None:
    """The fuller of two marks that differ only in how much they say."""
    if old.status is not new.status or old.instability != new.instability:
        return None
    if old.signature and new.signature:
        return old if old.signature == new.signature and old.kind is new.kind else None
    if old.kind and new.kind and old.kind is not new.kind:
        return None
    return new if new.signature or not old.kind else old


def _latest_indices(stretches: Sequence[_Stretch]) -> list[int]:
    indices: list[int] = []
    for stretch in reversed(stretches):
        indices[:0] = range(max(stretch.start, stretch.stop - WINDOW + len(indices)), stretch.stop)
        if len(indices) == WINDOW:
            break
    return indices


def _is_flaky(store: Store, timeline: Timeline, recent: list[int], *, steady: bool) -> bool:
    marks = timeline.marks
    if any(marks[index].instability for index in recent[-STEADY:]):
        return True
    if steady:
        return False
    streaks = [list(group) for _, group in groupby(recent, lambda index: marks[index].status.failed)]
    if len(streaks) == 1:
        return False
    if _crashed_by_chance(store, timeline, streaks[-2][-1], streaks[-1]):
        return True
    # Someone who edits a compiler breaks and mends a test at will; count only the flips since the last such change.
    for place in range(len(streaks) - 1, 0, -1):
        if _inputs_changed(store, timeline, streaks[place - 1][-1], streaks[place][0]):
            streaks = streaks[place:]
            break
    *earlier, present = streaks
    if not earlier:
        return False
    longest_failure = max(map(len, earlier[-2::-2]), default=0)
    if marks[present[0]].status.failed and len(present) >= max(STEADY, 2 * longest_failure):
        return False
    one, other = store.run(timeline.runs[earlier[-1][-1]]), store.run(timeline.runs[present[0]])
    if len(present) <= 2 and _same_inputs(one, other):
        return True
    # The more flips, the longer a streak between two of them may be and still pass for chance.
    return len(earlier) >= _MANY_FLIPS or any(len(streak) < len(earlier) for streak in earlier[1:])


def _inputs_changed(store: Store, timeline: Timeline, one: int, other: int) -> bool:
    """Whether two runs made by hand gave the device different things. In CI the compiler changes with every run."""
    if not all(store.run(timeline.runs[index]).by_hand for index in (one, other)):
        return False
    before, after = store.cell(timeline, one), store.cell(timeline, other)
    if before.result.source_digest != after.result.source_digest:
        return True
    if before.result.modules or after.result.modules or (before.result.fingerprint and after.result.fingerprint):
        return before.result.fingerprint != after.result.fingerprint
    if not before.result.source_digest and _suite_may_differ(before.run, after.run):  # A log has no digests.
        return True
    # Neither reached a device.
    return before.run.configuration.compiler_identity != after.run.configuration.compiler_identity


def _suite_may_differ(one: Run, other: Run) -> bool:
    return one.suite_commit != other.suite_commit or one.uncommitted or other.uncommitted


def _crashed_by_chance(store: Store, timeline: Timeline, last_failure: int, passes: list[int]) -> bool:
    """Whether a compiler that crashed on the test has since accepted it, though neither of them has changed.

    A wrapper may hide a new build, so behind one a few passes in a row are a fix.
    """
    if timeline.marks[last_failure].kind is not Kind.CRASH:
        return False
    crash, latest = store.cell(timeline, last_failure), store.cell(timeline, passes[-1])
    if not crash.result.outcome or crash.result.outcome.step is not Step.COMPILE:
        return False
    then, now = crash.run.configuration, latest.run.configuration
    same_compiler = (then.compiler_identity, then.compiler_version) == (now.compiler_identity, now.compiler_version)
    same_test = bool(crash.result.source_digest) and crash.result.source_digest == latest.result.source_digest
    return same_compiler and same_test and bool(now.compiler_identity or (latest.run.by_hand and len(passes) < STEADY))


def _same_inputs(one: Run, other: Run) -> bool:
    """Whether one run repeats the other, or both tested the same commits."""
    commits = one.compiler_commit, one.suite_commit
    return one.id == other.id or (all(commits) and commits == (other.compiler_commit, other.suite_commit))
