"""What an outcome means against a test's directives."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property

from shadertrial.records.outcome import Kind, Outcome


class Status(StrEnum):
    """A test's status, under the names that lit uses."""

    PASS = "PASS"
    FAIL = "FAIL"
    XFAIL = "XFAIL"
    XPASS = "XPASS"
    UNSUPPORTED = "UNSUPPORTED"
    TIMEOUT = "TIMEOUT"
    UNRESOLVED = "UNRESOLVED"
    PASS_OR_XFAIL = "PASS_OR_XFAIL"
    """Either of the two, where the source is lit's xunit output, which does not tell them apart."""

    @cached_property
    def unexpected(self) -> bool:
        return self in (Status.FAIL, Status.XPASS, Status.TIMEOUT, Status.UNRESOLVED)

    @cached_property
    def failed(self) -> bool | None:
        """Whether the test's commands failed, expected or not; None when the status does not say."""
        if self in (Status.FAIL, Status.XFAIL, Status.TIMEOUT):
            return True
        return False if self in (Status.PASS, Status.XPASS) else None


# As in lit, XFAIL absorbs neither a timeout nor a fault of the harness.
_WHATEVER_WAS_EXPECTED = {
    Kind.TIMEOUT: Status.TIMEOUT,
    Kind.HARNESS: Status.UNRESOLVED,
    Kind.LIMIT: Status.UNSUPPORTED,
}


def status_of(outcome: Outcome, *, expected_to_fail: bool) -> Status:
    if outcome.kind in _WHATEVER_WAS_EXPECTED:
        return _WHATEVER_WAS_EXPECTED[outcome.kind]
    if outcome.kind is Kind.BAD_TEST and outcome.step is None:
        return Status.UNRESOLVED  # No command ran: the directives themselves are malformed.
    if outcome.passed:
        return Status.XPASS if expected_to_fail else Status.PASS
    return Status.XFAIL if expected_to_fail else Status.FAIL


def nothing_ran(statuses: Iterable[Status]) -> bool:
    """Whether every test was skipped, so that "as expected" would read as a pass."""
    return all(status is Status.UNSUPPORTED for status in statuses)
