"""lit gives each test new processes, and we share them. So a failure that sharing could cause is tried again."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from shadertrial.records import Kind, Outcome, Step
from shadertrial.runner.job import Job
from shadertrial.runner.trial import Attempt
from shadertrial.symptoms.machine import says_out_of_memory

FLAKY = "flaky"
ORDER_DEPENDENT = "order-dependent"

Retry = Callable[[Sequence[Job]], Attempt]
"""Runs the test in a new worker, after that worker has run the jobs given."""


class Series(Struct, frozen=True):
    """Every attempt at one test."""

    attempts: tuple[Attempt, ...]
    decisive: Attempt
    """The attempt that decides the test's status."""
    instability: str = ""


def needs_confirming(outcome: Outcome, *, in_worker: bool) -> bool:
    """Whether an earlier test in the same worker, or chance, could have caused the failure."""
    if not in_worker:
        return outcome.kind is Kind.CRASH and outcome.step is Step.COMPILE
    if outcome.kind is Kind.DEVICE_ERROR:
        return says_out_of_memory(outcome.message)  # A driver may have leaked what earlier tests used.
    return outcome.kind in (Kind.CRASH, Kind.TIMEOUT, Kind.WRONG_VALUE)


def is_bound_to_fail(first: Attempt, on_reference: Attempt) -> bool:
    """Whether the reference device gets the same wrong values from the same modules, with nothing left open.

    The modules then compute those values, so neither an earlier test nor chance had a part.
    """
    one, other = first.outcome, on_reference.outcome
    modules = [[each.modules for each in attempt.offloads] for attempt in (first, on_reference)]
    has_findings = any(step.completed.findings for step in on_reference.steps)
    same_values = one.kind is other.kind is Kind.WRONG_VALUE and one.mismatches == other.mismatches
    return same_values and modules[0] == modules[1] and not has_findings


def confirm(first: Attempt, earlier: Sequence[Job], retry: Retry) -> Series:
    """Settle a failure from a worker that had run `earlier`.

    The status is what lit would give: that of a worker with no past, and a failure if any such worker failed.
    """
    if first.outcome.kind is Kind.TIMEOUT and not earlier:
        return Series((first,), first)  # Nothing was shared, and waiting a second time costs minutes.
    second = retry(())
    if _alike(first, second):
        return Series((first, second), second)

    third = retry(())
    attempts, alone = [first, second, third], [second, third] if earlier else [first, second, third]
    if Kind.HARNESS in (second.outcome.kind, third.outcome.kind):  # That is no sign that the test is unstable.
        decisive = next(attempt for attempt in alone if not attempt.outcome.passed)
        return Series((decisive,), decisive)
    instability = FLAKY
    if earlier and _alike(second, third):
        attempts.append(retry(earlier))
        if _alike(first, attempts[-1]):
            instability = ORDER_DEPENDENT
    decisive = next((attempt for attempt in alone if not attempt.outcome.passed), third)
    return Series(tuple(attempts), decisive, instability)


def _alike(one: Attempt, other: Attempt) -> bool:
    return (one.outcome.kind, one.outcome.signature) == (other.outcome.kind, other.outcome.signature)
