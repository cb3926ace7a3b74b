"""What a `-v` log or an xunit file says of the inputs of its results, beyond what lit's formats have room for."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import asdict, replace

from shadertrial.records import Result
from shadertrial.results.suites import named_from
from shadertrial.results.timeline import Column

RUN_PROPERTY, DIGESTS_PROPERTY = "shadertrial.run", "shadertrial.digests"
"""The properties of an xunit `testsuite` that hold what a log has in its `-- Run:` and `-- Digests:` lines."""

_TESTS_IN_PART = 100
"""A part is one line of a log, and CI systems cut lines that are too long."""


class Inputs(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The fields of a `Result` that say what ran."""

    test: str = ""
    """The name in the store, if a run of several suites makes it longer than the printed one."""
    source_digest: str = ""
    test_digest: str = ""
    untracked: bool = False
    fingerprint: str = ""
    modules: tuple[str, ...] = ()
    """Only for a failure. They show that it came after a device ran, which a failed FileCheck does not."""

    def added_to(self, result: Result) -> Result:
        return replace(result, **{name: value for name, value in asdict(self).items() if value})


class Digests(Struct, frozen=True):
    """The inputs of some of a configuration's results, by the printed name of the test."""

    configuration: str
    tests: dict[str, Inputs]


def digests_of(column: Column) -> Iterator[Digests]:
    stored = named_from(column.run.suite_root, column.results)
    tests = [(shown.test, _inputs(each, shown.test)) for shown, each in zip(column.results, stored, strict=True)]
    tests = [(name, inputs) for name, inputs in tests if inputs != Inputs()]
    for start in range(0, len(tests), _TESTS_IN_PART):
        yield Digests(column.run.configuration.name, dict(tests[start : start + _TESTS_IN_PART]))


def _inputs(result: Result, shown: str) -> Inputs:
    return Inputs(
        test="" if result.test == shown else result.test,
        source_digest=result.source_digest,
        test_digest=result.test_digest,
        untracked=result.untracked,
        fingerprint=result.fingerprint,
        modules=result.modules if result.status.failed else (),
    )
