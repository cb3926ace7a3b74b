"""A test's XFAIL lines against its results: those that are missing, are stale, or hide another failure."""

from collections.abc import Iterator, Mapping
from itertools import product

from msgspec.structs import replace

from shadertrial.expectations.conditions import Conditions
from shadertrial.expectations.survey import lone_standing
from shadertrial.expectations.vocabulary import describes_device
from shadertrial.expectations.xfail_lines import XfailLines
from shadertrial.expectations.xfails import Action, Edit, plan_edits
from shadertrial.lint.model import Defect, Gap, Severity
from shadertrial.records import Configuration, Kind, Outcome, Run, Status, Step
from shadertrial.results.timeline import Cell
from shadertrial.results.workflows import Workflows
from shadertrial.review.columns import Column, Observation
from shadertrial.review.model import UNEXPECTED_RESULT, XFAIL_NEEDED, XFAIL_OTHER_REASON, XFAIL_STALE, RouteResult
from shadertrial.review.precedents import Precedents, alike
from shadertrial.routes.logic import APIS, COMPILERS
from shadertrial.routes.route import compiler_name
from shadertrial.routes.subject import Subject
from shadertrial.suite.expressions import feature_names

_PASSES_HERE = "the test passes here under an XFAIL, which the real drivers of {} may still need"


class XfailCheck:
    def __init__(
        self, subject: Subject, seen: Mapping[Column, Observation], precedents: Precedents, workflows: Workflows
    ) -> None:
        self._subject, self._seen, self._precedents, self._workflows = subject, seen, precedents, workflows
        self._columns = {column.configuration.name: column for column in seen}

    def other_reason(self, column: Column) -> Defect | Gap | None:
        """The finding for an XFAIL that covers this column, and would hide that it fails for another reason."""
        test, seen = self._subject.test, self._seen[column]
        outcome, xfails = seen.cell.result.outcome, self._precedents.xfails(test, column)
        if not (seen.too_old and xfails) and seen.cell.result.status is not Status.XFAIL:
            return None
        line = (xfails or self._subject.directives.xfails)[0].line
        if seen.too_old:
            reason = f"because it is too old ({seen.too_old.message}), which says nothing of the XFAIL"
        elif outcome and (shown := self._precedents.against(test, column, outcome)):
            first = shown[0]
            if not first.stored and not all(alike(first.outcome, each.outcome) for each in shown):
                reason = f"the reason for an XFAIL, since the tests that link to {first.links[0]} fail in several ways"
                return Gap(line=line, reason=f"{column.configuration.name}: {reason}")
            other = f"in the store {first.source}" if first.stored else f"{first.source}, which has the same link,"
            reason = f"with {_quoted(outcome)}, but {other} fails with {_quoted(first.outcome)}"
        else:
            return None
        message = f"{_route(column)} fails {reason}"
        return Defect(line=line, rule=XFAIL_OTHER_REASON, message=message, severity=Severity.WARNING)

    def edits(self) -> Iterator[Defect | Gap]:
        """The edits that `shadertrial xfail` would propose for these results, and the results that get none."""
        cells = [each.cell for each in self._seen.values() if each.cell.result.status.failed is not None]
        unexpected = [each for each in cells if each.result.status.unexpected and not _needs_no_xfail(each)]
        if not unexpected:
            return
        usable = [
            Cell(Run(id="review", configuration=each.configuration), each.result)
            for each in cells
            if not _needs_no_xfail(each)
        ]
        driverless = [name for name, column in self._columns.items() if not column.device]
        conditions = Conditions(map(self._configuration, self._seen), self._workflows, driverless)
        plan = plan_edits(lone_standing(usable, conditions), XfailLines(self._subject.test), conditions)
        settled: set[str] = set()
        for edit in plan.edits:
            settled.update(edit.because)
            yield self._needed(edit) if edit.action is Action.ADD else self._stale(edit)
        for cell in (each for each in unexpected if each.configuration.name not in settled):
            column, outcome = self._columns[cell.configuration.name], cell.result.outcome
            if cell.result.status is Status.FAIL and outcome:
                message = f"{_route(column)} fails with {_quoted(outcome)}; {'; '.join(plan.withheld)}".rstrip("; ")
                yield Defect(line=outcome.line or 1, rule=UNEXPECTED_RESULT, message=message)
            else:
                yield Gap(line=self._subject.directives.xfails[0].line, reason=_PASSES_HERE.format(column.api))

    def about_devices(self) -> Iterator[Gap]:
        for xfail in self._subject.directives.xfails:
            if any(each == "Metal" or describes_device(each) for each in feature_names(xfail.expression)):
                yield Gap(line=xfail.line, reason="an XFAIL for particular devices, which only a run there can check")

    def _configuration(self, column: Column) -> Configuration:
        """A failure on the reference device stands for all devices of its API, but a pass stands only for itself."""
        configuration = column.configuration
        if column.device or self._seen[column].cell.result.status.failed is not False:
            return configuration
        return replace(configuration, features=configuration.features | {"Reference"})

    def _needed(self, edit: Edit) -> Defect:
        columns = [self._columns[name] for name in edit.because]
        outcome = self._seen[columns[0]].cell.result.outcome
        assert outcome
        passes = any(each.cell.result.status.failed is False for each in self._seen.values())
        passes |= outcome.step is Step.COMPILE and any(each.cell.compiled_only for each in self._seen.values())
        verb = "fails" if len(columns) == 1 else "fail"
        advice = "add" if passes else "it passes nowhere here, so check the test before adding"
        message = f"{' and '.join(map(_route, columns))} {verb} with {_quoted(outcome)}; {advice} `XFAIL: {edit.after}`"
        if precedent := self._precedents.with_same_cause(self._subject.test, columns[0], outcome):
            message += f"; {precedent.source} fails alike, and links to {' and '.join(precedent.links)}"
        return Defect(line=outcome.line or 1, rule=XFAIL_NEEDED, message=message)

    def _stale(self, edit: Edit) -> Defect:
        routes = " and ".join(_route(self._columns[name]) for name in edit.because)
        advice = f"narrow it to `{edit.after}`" if edit.after else "remove it"
        if not edit.after and (silent := self._without_result(edit.before)):
            advice += f", unless it is there for {' or '.join(silent)}"
        where = "" if any(self._columns[name].device for name in edit.because) else " on the reference device"
        message = f"`XFAIL: {edit.before}` covers {routes}, where the test passes{where}; {advice}"
        return Defect(line=edit.line or 1, rule=XFAIL_STALE, message=message, severity=Severity.WARNING)

    def _without_result(self, expression: str) -> list[str]:
        """The compilers and APIs where an XFAIL may hold, and where the test was not seen to pass or fail."""
        known = {
            (column.route.compiler.family, column.api.value)
            for column, each in self._seen.items()
            if each.cell.result.status.failed is not None
        }
        routes = (each for each in product(COMPILERS, APIS) if each not in known)
        return [" on ".join(each) for each in routes if self._subject.runs_with(*each, expression) is not False]


def _needs_no_xfail(cell: RouteResult) -> bool:
    """Whether its failure has been reported already, as something that an XFAIL would only hide."""
    return cell.excused or (cell.result.outcome is not None and cell.result.outcome.kind is Kind.BAD_TEST)


def _route(column: Column) -> str:
    place = column.configuration.name.partition("/")[2] if column.device else column.api
    return f"{compiler_name(column.route.compiler)} on {place}"


def _quoted(outcome: Outcome) -> str:
    text = (outcome.message or outcome.signature).replace("`", "'")
    return f"`{text}`"
