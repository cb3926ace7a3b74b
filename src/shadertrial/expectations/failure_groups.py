"""A test's latest results, parted into its distinct failures, each with its condition."""

from collections.abc import Sequence

from msgspec import Struct

from shadertrial.expectations.conditions import Condition, Conditions
from shadertrial.expectations.vocabulary import Role, role
from shadertrial.records import Kind, Outcome, Status, Step
from shadertrial.results.timeline import Cell


class Fault(Struct, frozen=True, kw_only=True):
    """One way in which a test fails."""

    test: str
    signature: str
    """Empty when the sources gave statuses alone."""
    cells: tuple[Cell, ...]
    """Where it fails this way. The cell with the most to show comes first."""
    condition: Condition

    @property
    def outcome(self) -> Outcome | None:
        return self.cells[0].result.outcome

    @property
    def configurations(self) -> tuple[str, ...]:
        return tuple(sorted(cell.result.configuration for cell in self.cells))

    @property
    def samples(self) -> list[tuple[Outcome, list[str]]]:
        """Each distinct message and set of wrong values, with the configurations that gave it; `outcome` is first."""
        groups: dict[object, tuple[Outcome, list[str]]] = {}
        for cell in self.cells:
            if outcome := cell.result.outcome:
                _, names = groups.setdefault((outcome.message, outcome.mismatches), (outcome, []))
                names.append(cell.result.configuration)
        return list(groups.values())

    @property
    def on_device(self) -> bool:
        return _on_device(self.cells)

    @property
    def unexpected(self) -> bool:
        return any(cell.result.status.unexpected for cell in self.cells)


def find_faults(cells: Sequence[Cell], conditions: Conditions) -> list[Fault]:
    """The faults in one test's results, one result for each configuration. Unexpected faults come first.

    XFAIL counts as failing and XPASS as passing. A configuration that fails in another way may be covered or not.
    """
    passes = [cell for cell in cells if cell.result.status.failed is False]
    moot = [c.result.configuration for c in cells if c.result.status.failed or c.result.status is Status.UNSUPPORTED]

    def infer(group: Sequence[Cell]) -> Condition:
        failing = [cell.result.configuration for cell in group]
        passing = [cell.result.configuration for cell in passes if any(map(cell.is_of_same_text, group))]
        return conditions.infer(failing, passing, moot, on_device=_on_device(group))

    signed: dict[str, list[Cell]] = {}
    unsigned: dict[Status, list[Cell]] = {}
    for cell in cells:
        if cell.result.status.failed:
            if cell.result.outcome and cell.result.outcome.signature:
                signed.setdefault(cell.result.outcome.signature, []).append(cell)
            else:
                unsigned.setdefault(cell.result.status, []).append(cell)

    # A report quotes one log for a table of failures. A row without a log joins a logged failure of its status when
    # one conjunction covers both; a table can also hold two unrelated faults.
    for group in sorted(signed.values(), key=len, reverse=True):
        for status, rows in unsigned.items():
            logged = {cell.result.configuration for cell in group if cell.result.status is status}
            if logged and rows:
                together = [names for names in infer(group + rows).alternatives if logged.intersection(names)]
                joining = [row for row in rows if any(row.result.configuration in names for names in together)]
                joining = [row for row in joining if _may_fail_alike(row, group[0])]
                group += joining
                rows[:] = [row for row in rows if row not in joining]

    groups = [*signed.items(), *(("", rows) for rows in unsigned.values() if rows)]
    faults = [
        Fault(
            test=group[0].result.test,
            signature=signature,
            cells=tuple(sorted(group, key=_worth_showing, reverse=True)),
            condition=infer(group),
        )
        for signature, group in groups
    ]
    return sorted(faults, key=lambda fault: (not fault.unexpected, -len(fault.cells), fault.signature))


def _may_fail_alike(row: Cell, logged: Cell) -> bool:
    """One compiler's crash is not another's, and nor is a crash in one vendor's library."""
    outcome = logged.result.outcome
    if outcome and outcome.step is Step.COMPILE and outcome.kind is Kind.CRASH:
        return row.run.configuration.compiler == logged.run.configuration.compiler
    if not outcome or not outcome.module or outcome.step is not Step.EXECUTE or "offloader" in outcome.module.lower():
        return True
    return _vendors(row) == _vendors(logged)


def _vendors(cell: Cell) -> set[str]:
    return {feature for feature in cell.run.configuration.features if role(feature) is Role.VENDOR}


def _on_device(cells: Sequence[Cell]) -> bool:
    """Whether a device may have a part in the failure. That is assumed when there is no log."""
    logged = [cell for cell in cells if cell.result.outcome]
    return not logged or not all(map(_fails_before_device, logged))


def _fails_before_device(cell: Cell) -> bool:
    if not (outcome := cell.result.outcome):
        return False
    checks_text = outcome.step is Step.CHECK and outcome.kind is not Kind.WRONG_VALUE
    checks_compiler = checks_text and cell.run.origin == "local" and not cell.result.modules
    return outcome.step in (Step.SPLIT, Step.COMPILE) or checks_compiler


def _worth_showing(cell: Cell) -> tuple[bool, bool, bool]:
    outcome = cell.result.outcome
    return outcome is not None, bool(outcome and outcome.excerpt), cell.result.status.unexpected
