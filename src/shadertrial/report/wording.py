"""Phrases and orderings that the terminal, the bug report and the dashboard share."""

from collections.abc import Iterable, Sequence

from shadertrial.expectations.failure_groups import Fault
from shadertrial.expectations.history import History, Trend
from shadertrial.records import Configuration, Outcome, Run, Status
from shadertrial.results.timeline import Cell

TABLE_HEADER = ("timestamp", "run-id", "workflow", "status", "test")

_SHORT_COMMIT = 12


def some(names: Sequence[str], most: int = 3) -> str:
    shown = names if len(names) <= most + 1 else [*names[:most], f"and {len(names) - most} more"]
    return ", ".join(shown)


def side_by_side(configurations: Iterable[Configuration]) -> list[Configuration]:
    """The columns of a grid: by compiler and then API, so that a fault of either is one block."""
    return sorted(configurations, key=lambda each: (each.compiler, each.api or "", each.name))


def failures_first(cells: Iterable[Cell]) -> list[Cell]:
    def place(cell: Cell) -> tuple[bool, bool, bool, str, str]:
        status = cell.result.status
        calm = not status.unexpected
        return calm, not status.failed, status is Status.UNSUPPORTED, cell.result.test, cell.result.configuration

    return sorted(cells, key=place)


def symptom(outcome: Outcome | None) -> str:
    """What went wrong, in a line."""
    if outcome is None:
        return "no log"
    message = outcome.message or outcome.signature
    return message if message.startswith(outcome.kind) else f"{outcome.kind}: {message}".removesuffix(": ")


def fault_symptom(fault: Fault) -> str:
    outcome = fault.outcome
    if outcome is None:
        return f"{fault.cells[0].result.status}, without a log"
    caused = "".join(f"; {step} failed as a consequence" for step in outcome.consequences)
    return symptom(outcome) + caused


def shared_symptom(fault: Fault) -> str:
    """A line that is true of every configuration with the fault, though their wrong values may differ."""
    messages = {outcome.message for outcome, _ in fault.samples}
    return fault.signature if fault.signature and len(messages) > 1 else fault_symptom(fault)


def run_name(run: Run) -> str:
    attempt = f", attempt {run.attempt}" if run.attempt > 1 else ""
    started = f" ({run.started})" if run.started else ""
    return f"run {run.id}{attempt}{started}"


def changes_between(good: Run, bad: Run) -> list[str]:
    """What differs between the last good run and the first bad one. Commits are ranges as git takes them."""
    before, after = good.configuration, bad.configuration
    changes = []
    # A run by hand may have had edits and files that no commit shows.
    same = "at" if any(run.by_hand or run.uncommitted for run in (good, bad)) else "unchanged at"
    for what, old, new in (
        ("compiler", good.compiler_commit, bad.compiler_commit),
        ("suite", good.suite_commit, bad.suite_commit),
    ):
        if old and new:
            changes.append(f"{what} {same} {new}" if old == new else f"{what} commits {old}..{new}")
        elif new:
            changes.append(f"{what} commits up to {new}")
    if good.uncommitted or bad.uncommitted:
        changes.append("the suite had uncommitted edits")
    for what, old, new in (
        ("compiler version", before.compiler_version, after.compiler_version),
        ("compiler build", before.compiler_identity[:_SHORT_COMMIT], after.compiler_identity[:_SHORT_COMMIT]),
        ("device", before.device, after.device),
        ("driver version", before.driver_version, after.driver_version),
    ):
        if old and new and old != new:
            changes.append(f"{what} {old} -> {new}")
    return changes


def trend_phrase(history: History) -> str:
    if history.trend is not Trend.FLAKY:
        return str(history.trend)
    if instability := history.latest.result.instability:
        return f"{instability} within its latest run"
    if history.recent:
        return f"flaky, failing {sum(history.recent)} of its last {len(history.recent)} runs"
    return "flaky within a recent run"


def kind_change(history: History) -> str:
    """A sentence on how the failure changed kind, or nothing if it did not."""
    if change := history.kind_change:
        status = history.latest.result.status
        return f"the {status} changed kind, from {change.before} to {change.after}, in {run_name(change.run)}"
    return ""
