"""What is said of a failure whose module is not at hand, or that `triage` has not seen. See `statements`."""

from enum import unique

from shadertrial.triage.facts import Statement


@unique
class LogCause(Statement):
    PENDING = "not triaged yet"
    COMPILER_OR_DRIVER = "the compiler that ran there or the driver, and not the test"
    LINT_FINDING = "the test rests on what {api} does not guarantee ({0.rule})"


@unique
class LogEvidence(Statement):
    LINT_FINDING = "lint finds {0.rule} at line {0.line}: {0.message}"
    LINT_FINDING_FOR_OTHER_API = "for {1}, lint finds {0.rule} at line {0.line}: {0.message}"
    NOTHING_ELSE_RAN = "no other configuration has run it"


@unique
class LogDoubt(Statement):
    COMPILER_IS_RIVAL = "the build of {family} that ran there may have made a faulty module"
    MODULE_ABSENT = "the log does not hold the module"
    FINDING_MAY_NOT_BE_CAUSE = "nothing shows that the device took that freedom"


@unique
class Advice(Statement):
    """Next steps that stand in for one which asks for what is already there."""

    READ_SOURCE = "see whether the source has that, since the other compilers at hand do not show it"
    CHECK_EXPECTED = "check the expected values"
    RUN_ON_OTHER_VENDOR = "run it on another vendor's device"
    RUN_ON_WARP = "run it on WARP"
    RUN_WITH_EXACT_OPERANDS = "run it with operands for which {api} promises an exact result"
