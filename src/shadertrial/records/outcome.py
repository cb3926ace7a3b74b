"""What happened when a test ran, whatever its directives expected."""

from enum import StrEnum

from msgspec import Struct


class Step(StrEnum):
    """The part of a test that a RUN command plays, named after upstream's tool for it."""

    SPLIT = "split-file"
    COMPILE = "compiler"
    EXECUTE = "offloader"
    CHECK = "FileCheck"
    IMAGE = "imgdiff"
    OTHER = "other"


class Kind(StrEnum):
    PASSED = "passed"
    WRONG_VALUE = "wrong value"
    """A result rule, an image rule, or FileCheck over the printed buffers found a wrong value."""
    WRONG_OUTPUT = "wrong output"
    """FileCheck failed on output other than buffers, or a command under `not` succeeded."""
    COMPILE_ERROR = "compile error"
    INVALID_MODULE = "invalid module"
    """The compiler's own validator refused what the compiler made."""
    DEVICE_ERROR = "device error"
    """The API refused something, such as the creation of the pipeline."""
    VALIDATION = "validation error"
    CRASH = "crash"
    """A signal, an unhandled exception or a lost device."""
    TIMEOUT = "timeout"
    BAD_TEST = "bad test"
    """Directives or a pipeline that cannot be read."""
    LIMIT = "not supported"
    """Something that shadertrial or one of its back ends cannot do."""
    HARNESS = "harness error"
    UNKNOWN = "failed"

    @property
    def is_obstacle(self) -> bool:
        """Whether the test was kept from saying anything about the compiler or the device."""
        return self in (Kind.BAD_TEST, Kind.LIMIT, Kind.HARNESS)


class Element(Struct, frozen=True, array_like=True):
    """One element that breaks a result rule. The values are bit patterns."""

    index: int
    expected: int
    actual: int


class Mismatch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A buffer that does not hold what the test expects."""

    result: str = ""
    """The name of the entry under `Results`; empty when FileCheck made the comparison."""
    buffer: str = ""
    key: str = "Data"
    """`Data` or `Counters`."""
    rule: str = ""
    tolerance: float = 0
    format: str = ""
    """A data format of the pipeline language, such as `Float16`."""
    expected: bytes = b""
    actual: bytes = b""
    """`expected` and `actual` are whole little-endian buffers, arrays end to end. Both are empty if too large."""
    elements: tuple[Element, ...] = ()
    """The first of the differing elements."""
    differing: int = 0
    length: int = 0
    """The number of elements compared, of which `differing` broke the rule."""


class Outcome(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: Kind
    step: Step | None = None
    """The step that caused the failure, not one that failed as its consequence."""
    line: int | None = None
    """The line of the test file with that step's RUN directive."""
    signature: str = ""
    """Names the failure without paths, addresses or counts, so that it is equal across runs and machines."""
    message: str = ""
    """The cause in one line."""
    exit_code: int | None = None
    """Negative for a POSIX signal."""
    exit_name: str = ""
    """`SIGSEGV`, `STATUS_ACCESS_VIOLATION` and the like."""
    module: str = ""
    """The file name of the library or program that faulted."""
    mismatches: tuple[Mismatch, ...] = ()
    vuids: tuple[str, ...] = ()
    diagnostics: tuple[str, ...] = ()
    """The compiler's error lines."""
    consequences: tuple[Step, ...] = ()
    """Later steps that failed only because this one did."""
    excerpt: str = ""
    """The failing step's command and output, trimmed to the cause."""

    @property
    def passed(self) -> bool:
        return self.kind is Kind.PASSED
