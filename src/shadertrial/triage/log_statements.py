"""What is said of a failure whose module is not at hand, or that `triage` has not seen. See `statements`."""

from enum import unique

from shadertrial.triage.facts import Statement


@unique
class LogCause(Statement):
    PENDING = "not triaged yet"
