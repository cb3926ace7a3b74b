"""A bug report in Markdown, for one fault of one test."""

import re
import shlex
from collections.abc import Iterator, Sequence

from msgspec import Struct

from shadertrial.devices.specs import reference_device
from shadertrial.expectations.failure_groups import Fault
from shadertrial.expectations.history import Trend
from shadertrial.expectations.survey import Standing
from shadertrial.expectations.vocabulary import essentials
from shadertrial.records import Action, Api, Blame, Configuration, Kind, Outcome, Run, Step, Verdict
from shadertrial.report import markdown
from shadertrial.report.causes import verdicts_on
from shadertrial.report.elements import differing_elements
from shadertrial.report.markdown import bullets, code, link, text
from shadertrial.report.tables import one_line
from shadertrial.report.trackers import Tracker, choose_tracker
from shadertrial.report.wording import (
    TABLE_HEADER,
    changes_between,
    failures_first,
    fault_symptom,
    kind_change,
    run_name,
    shared_symptom,
    some,
    symptom,
    trend_phrase,
)
from shadertrial.suite.features import description_pattern

_DEEDS = {
    Kind.WRONG_VALUE: "gives wrong values",
    Kind.COMPILE_ERROR: "does not compile",
    Kind.INVALID_MODULE: "compiles to an invalid module",
    Kind.VALIDATION: "breaks a validation rule",
    Kind.CRASH: "crashes",
    Kind.TIMEOUT: "times out",
}
_MOST_MISMATCHES = 3


class BugReport(Struct, frozen=True):
    title: str
    """The title is plain text, and the body Markdown."""
    body: str
    tracker: Tracker
    next_steps: tuple[str, ...] = ()
    """What the author could do before filing. Like the tracker, they are no part of what is posted."""

    @property
    def markdown(self) -> str:
        return f"# {text(self.title)}\n\n{self.body}"


def bug_report(standing: Standing, fault: Fault, verdicts: Sequence[Verdict]) -> BugReport:
    """Write the report on one fault. Verdicts on other faults are ignored."""
    verdicts = verdicts_on(fault, verdicts)
    tracker = choose_tracker(fault, verdicts[0].blame if verdicts else Blame.UNKNOWN)
    condition = fault.condition.expression
    if "Reference" in condition and [each.configurations for each in verdicts] == [fault.configurations]:
        condition = verdicts[0].condition  # A proof can show that the device has no part in the failure.
    sections = {
        "": _summary(fault, condition),
        "Verdict": _verdicts([each for each in verdicts if each.action is not Action.TRIAGE]),
        "Results": _results(standing, fault),
        "Log": _log(fault),
        "History": _history(standing, fault),
        "Versions": _versions(fault),
        "To reproduce": _reproduction(fault),
    }
    paragraphs = []
    for heading, section in sections.items():
        if content := list(section):
            paragraphs += [f"## {heading}", *content] if heading else content
    steps = dict.fromkeys(each.next_step for each in verdicts if each.next_step and each.action is not Action.REPORT)
    return BugReport(_title(fault, condition), "\n\n".join(paragraphs) + "\n", tracker, tuple(steps))


def advice_to_author(report: BugReport) -> Iterator[str]:
    yield f"file in: {report.tracker.name} {report.tracker.url}".rstrip()
    yield from (f"next: {one_line(step)}" for step in report.next_steps)


def _title(fault: Fault, condition: str) -> str:
    shared = frozenset.intersection(*(cell.run.configuration.features for cell in fault.cells))
    if "Reference" not in condition:
        shared -= {"Reference"}
    tags = "".join(f"[{feature}]" for feature in essentials(shared))
    outcome = fault.outcome
    deed = _DEEDS.get(outcome.kind, "fails") if outcome else "fails"
    if outcome and outcome.kind is Kind.CRASH and (outcome.module or outcome.step is Step.COMPILE):
        deed += f" in {outcome.module or 'the compiler'}"
    if len(fault.cells) == 1 and not fault.on_device and "host-arm64" in shared:  # Most compilers run on x64.
        deed += " on ARM64"
    return one_line(f"{tags} {fault.test} {deed}").strip()


def _summary(fault: Fault, condition: str) -> Iterator[str]:
    yield f"{code(fault.test)} fails on {text(some(fault.configurations, 4))}."
    if fault.outcome:
        yield markdown.block(shared_symptom(fault))
    facts = [f"Condition: {code(condition)}"] if condition else []
    if condition == fault.condition.expression:
        facts += [f"Not settled: {text(doubt)}" for doubt in fault.condition.doubts]
    if facts:
        yield bullets(facts)


def _verdicts(verdicts: Sequence[Verdict]) -> Iterator[str]:
    for verdict in verdicts:
        where = f"On {text(some(verdict.configurations))}: " if len(verdicts) > 1 else ""
        yield f"{where}**{verdict.ruling}:** {text(verdict.cause)}"
        if points := [*verdict.evidence, *(f"Beside this failure: {defect}" for defect in verdict.beside)]:
            yield bullets([text(point) for point in points])
        if verdict.diff:
            yield markdown.block(verdict.diff, "diff")


def _results(standing: Standing, fault: Fault) -> Iterator[str]:
    rows = []
    for cell in failures_first(standing.cells):
        run, result = cell.run, cell.result
        status = f"**{result.status}**" if result.configuration in fault.configurations else result.status
        rows.append((text(run.started), link(run.id, run.url), text(result.configuration), status, text(result.test)))
    yield markdown.table(TABLE_HEADER, rows)
    if others := [other for other in standing.faults if other is not fault]:
        yield "Other failures of this test, which this report is not about:"
        yield bullets([f"{text(some(other.configurations))}: {code(fault_symptom(other))}" for other in others])


def _log(fault: Fault) -> Iterator[str]:
    cell, outcome = fault.cells[0], fault.outcome
    if not outcome:
        return
    facts = [f"From {text(cell.result.configuration)}, {link(run_name(cell.run), cell.run.url)}.", *_step(outcome)]
    yield " ".join(facts)
    if lines := outcome.excerpt or "\n".join(outcome.diagnostics):
        yield markdown.block(lines)
    for mismatch in outcome.mismatches[:_MOST_MISMATCHES]:
        yield markdown.block("\n".join(differing_elements(mismatch)))
    if unlisted := outcome.mismatches[_MOST_MISMATCHES:]:
        yield f"Also wrong: {text(some([each.buffer or 'a buffer' for each in unlisted]))}."
    for other, names in fault.samples[1:]:
        yield f"The result is different on {text(some(names))}:"
        first = differing_elements(other.mismatches[0]) if other.mismatches else ()
        yield markdown.block("\n".join([symptom(other), *first]))


def _step(outcome: Outcome) -> Iterator[str]:
    if outcome.step:
        place = f" (RUN at line {outcome.line})" if outcome.line else ""
        name = f" ({text(outcome.exit_name)})" if outcome.exit_name else ""
        ending = "failed" if outcome.exit_code is None else f"ended with exit code {outcome.exit_code}{name}"
        yield f"The {outcome.step} step{place} {ending}."


def _history(standing: Standing, fault: Fault) -> Iterator[str]:
    points = []
    for history in standing.histories:
        if history.configuration not in fault.configurations:
            continue
        name, good, bad = text(history.configuration), history.last_good, history.first_bad
        if history.trend is Trend.FLAKY:
            points.append(f"{name}: {text(trend_phrase(history))}")
        elif good and bad:
            story = [f"first bad in {link(run_name(bad), bad.url)}", f"last good in {link(run_name(good), good.url)}"]
            points.append(f"{name}: {'; '.join([*story, *map(text, changes_between(good, bad))])}")
        if sentence := kind_change(history):
            points.append(f"{name}: {text(sentence)}")
    if points:
        yield bullets(points)


def _versions(fault: Fault) -> Iterator[str]:
    described = {cell.result.configuration: _described(cell.run) for cell in fault.cells}
    known = [heading for heading in _described(fault.cells[0].run) if any(row[heading] for row in described.values())]
    if known:
        rows = [(text(name), *(text(row[heading]) for heading in known)) for name, row in sorted(described.items())]
        yield markdown.table(("configuration", *known), rows)


def _described(run: Run) -> dict[str, str]:
    each = run.configuration
    return {
        "compiler": f"{each.compiler} {each.compiler_version}".strip(),
        "compiler commit": run.compiler_commit,
        "API": each.api or "",
        "device": each.device,
        "driver": f"{each.driver} {each.driver_version}".strip(),
        "host": each.host,
        "suite commit": run.suite_commit,
    }


def _reproduction(fault: Fault) -> Iterator[str]:
    run = fault.cells[0].run
    configuration, test = run.configuration, one_line(fault.test)
    if configuration.api != "Metal":
        path = f"./{test}" if test.startswith("-") else test
        flags = ["--compiler", configuration.compiler.lower()] if configuration.compiler else []
        flags += ["--device", device] if (device := _device_spec(configuration)) else []
        yield "In the suite's test folder, on a machine with that device:" if device else "In the suite's test folder:"
        yield markdown.block(shlex.join(["shadertrial", "run", path, *flags]), "sh")
    if suite := re.fullmatch(r"OffloadTest-([\w-]+)", run.suite):
        yield "With lit, in an LLVM build folder:"
        yield markdown.block(shlex.join(["bin/llvm-lit", "-v", f"tools/OffloadTest/test/{suite[1]}/{test}"]), "sh")


def _device_spec(configuration: Configuration) -> str:
    if "WARP" in configuration.features:
        return "warp"
    if "Reference" in configuration.features:
        return reference_device(configuration.api.module_format if configuration.api else None)
    if configuration.api not in (Api.VULKAN, Api.DIRECTX):
        return ""
    prefix = "vulkan:" if configuration.api is Api.VULKAN else "d3d12:"
    return prefix + (description_pattern(configuration.features) or re.escape(one_line(configuration.device)))
