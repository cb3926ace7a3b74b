"""What `compare` and `bisect` print."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import asdict

from shadertrial.builds.bisection import CONFIDENCE, Boundary, Judgement, Tally, least_noticed_rate
from shadertrial.builds.compare import Category, CompareReport, Comparison
from shadertrial.builds.outputs import BuildOutputs
from shadertrial.report.colour import BOLD, DIM, GREEN, RED, YELLOW
from shadertrial.report.tables import Layout, one_line
from shadertrial.report.text import counted, joined

_CATEGORIES = {
    Category.IDENTICAL: "identical",
    Category.DEBUG_ONLY: "identical but for debug information",
    Category.DIFFERENT: "different",
    Category.ONE_SIDED: "accepted by only one",
    Category.REJECTED: "rejected by both",
    Category.NOT_COMPARED: "not compared",
}
_JUDGEMENT_STYLES = {Judgement.GOOD: GREEN, Judgement.BAD: RED, Judgement.SKIP: YELLOW}
_DIFF_LINES = 24
_MOST_DIFFS = 10


def comparison_lines(report: CompareReport, layout: Layout, *, verbose: bool) -> Iterator[str]:
    for sign, build in zip(("---", "+++"), report.builds, strict=True):
        yield layout(f"{sign} {joined(build.label, build.description)}", BOLD)
    diffs = 0
    for each in report.comparisons:
        if verbose or each.notable or each.category is Category.NOT_COMPARED:
            diffs += bool(each.diff)
            most = _DIFF_LINES if diffs <= _MOST_DIFFS else 0
            yield from _shader_lines(each, layout, None if verbose else most)
    counts = Counter(each.category for each in report.comparisons)
    tally = ", ".join(f"{counts[category]} {words}" for category, words in _CATEGORIES.items() if counts[category])
    yield f"\n{counted(len(report.comparisons), 'shader')}: {tally}"
    broken = Counter(one.build for each in report.comparisons for one in each.refusals if one.broken_validator)
    for label, count in broken.items():
        yield layout(f"The validator of {label} is broken: it rejects {counted(count, 'valid module')}.", RED)


def _shader_lines(shader: Comparison, layout: Layout, most: int | None) -> Iterator[str]:
    place = f"{shader.test}:{shader.line}" if shader.line else shader.test
    yield f"{layout(place, BOLD)}: {layout(joined(_CATEGORIES[shader.category], shader.reason))}"
    for refusal in shader.refusals:
        yield layout(f"  {refusal.build}: {'its validator is broken' if refusal.broken_validator else refusal.error}")
        yield from (layout(f"    {point}") for point in refusal.evidence)
    shown = shader.diff[:most]
    yield from (f"  {layout.diff_line(line)}" for line in shown)
    if hidden := len(shader.diff) - len(shown):
        yield layout(f"  ({counted(hidden, 'more line' if shown else 'line')} of diff with -v)", DIM)


def saved_line(build: BuildOutputs, folder: Path) -> str:
    outputs = [output for test in build.tests.values() for output in test.outputs]
    refused = sum(bool(output.error) for output in outputs)
    return one_line(f"Saved {counted(len(outputs), 'shader')} in {folder}; {build.label} did not accept {refused}.")


def tally_line(tally: Tally, layout: Layout) -> str:
    runs = counted(tally.failures + tally.passes, "run")
    seen = {
        Judgement.GOOD: f"not seen in {runs}",
        Judgement.BAD: f"seen in {tally.failures} of {runs}",
        Judgement.SKIP: tally.obstacle,
    }[tally.judgement]
    return f"{layout(f'{tally.judgement:4}', _JUDGEMENT_STYLES[tally.judgement])}  {layout(f'{tally.build}: {seen}')}"


def boundary_lines(signature: str, boundary: Boundary, layout: Layout) -> Iterator[str]:
    names, good = [tally.build for tally in boundary.tallies], boundary.last_good
    yield f"\nFailure:    {layout(signature)}"
    yield f"First bad:  {layout(names[boundary.first_bad], BOLD)}"
    yield f"Last good:  {'none; the failure may be older than these builds' if good is None else layout(names[good])}"
    if between := names[0 if good is None else good + 1 : boundary.first_bad]:
        yield f"Not judged: {layout(', '.join(between))}; the failure may have begun there"
    if good is not None:
        bad = boundary.tallies[boundary.first_bad :]
        failures, runs = sum(each.failures for each in bad), sum(each.failures + each.passes for each in bad)
        habit = (
            f"the failure is {'flaky' if boundary.flaky else 'steady'}: bad builds had it in {failures} of {runs} runs"
        )
        yield f"Confidence: {math.floor(boundary.confidence * 1000) / 10}% ({habit})"


def step_lines(signature: str, tally: Tally, layout: Layout, *, chosen: bool) -> Iterator[str]:
    yield tally_line(tally, layout)
    if tally.judgement is Judgement.GOOD:
        rate = math.ceil(100 * least_noticed_rate(tally.passes))
        yield f"With {CONFIDENCE:.0%} confidence, it has no such failure that shows in {rate}% of runs or more."
    elif tally.judgement is Judgement.BAD and not chosen:
        yield layout(f"Any failure counts as bad. To follow only this one, add --signature {shlex.quote(signature)}")


def tally_records(signature: str, tallies: Sequence[Tally], boundary: Boundary | None = None) -> Iterator[object]:
    """For `--json`: the builds that were tried, in their order."""
    for index, tally in enumerate(tallies):
        if tally.tried:
            record = {**asdict(tally), "judgement": tally.judgement, "signature": signature}
            first = boundary and index == boundary.first_bad
            yield record | {"first_bad": True, "confidence": boundary.confidence} if boundary and first else record
