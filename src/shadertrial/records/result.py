"""Results, and the runs that they belong to."""

import time

from msgspec import Struct

from shadertrial.records.configuration import Configuration
from shadertrial.records.outcome import Outcome
from shadertrial.records.status import Status
from shadertrial.records.verdict import Finding


def timestamp(moment: time.struct_time | None = None) -> str:
    """A time in UTC, by default the present, as `Run.started` spells it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", moment or time.gmtime())


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One configuration's pass over some tests: a column of a local run, or a CI job."""

    id: str
    """Shared by the columns of one local run; a CI run's own number where it is known."""
    configuration: Configuration
    started: str = ""
    """UTC, as `2026-01-31T09:30:00Z`; empty when the source did not say."""
    origin: str = "local"
    """`local`, or the kind of source that it was ingested from."""
    suite: str = ""
    """lit's name for the suite."""
    attempt: int = 1
    shard: tuple[int, int] | None = None
    """Which shard, counted from 1, and of how many."""
    branch: str = ""
    event: str = ""
    pull_request: int | None = None
    url: str = ""
    compiler_commit: str = ""
    suite_commit: str = ""
    suite_branch: str = ""
    """The suite's own branch. `branch` is the same, unless only the compiler was built from a branch."""
    suite_root: str = ""
    """The folder that the tests' names start from, on the machine that ran them."""
    suite_location: str = ""
    """The repository of `suite_root` and its path there, as in `llvm/offload-test-suite/test`."""
    uncommitted: bool = False
    """Whether the suite had edits that were not committed."""
    work_tree: str = ""
    """The checkout that `branch` is of, for a run that was started by hand."""
    machine: str = ""
    """A digest of the name of the machine that ran it."""

    @property
    def by_hand(self) -> bool:
        """Whether someone started `shadertrial run` themselves, rather than a CI job."""
        return self.origin == "local" and not self.event


class Result(Struct, frozen=True, kw_only=True):
    """One cell of the matrix."""

    test: str
    """The path within the suite, with `/`."""
    configuration: str
    status: Status
    outcome: Outcome | None = None
    """The outcome that decided the status. None when nothing ran, or when the source gave only a status."""
    attempts: tuple[Outcome, ...] = ()
    """Every attempt in order, when there was more than one."""
    instability: str = ""
    """`flaky` or `order-dependent` when the attempts disagree."""
    reason: str = ""
    """Why the test is unsupported, or why its pass does not contradict its XFAIL."""
    seconds: float = 0
    path: str = ""
    """The test file, on the machine that ran it."""
    test_digest: str = ""
    """For a failure, the SHA-256 of the test's text, by which a later edit shows."""
    source_digest: str = ""
    """For a test that ran, a digest of the test and the files that it names, without its XFAILs and comments."""
    untracked: bool = False
    """Whether the suite was on main, and Git did not track the test."""
    modules: tuple[str, ...] = ()
    """The SHA-256 of each compiled module that went to the device."""
    fingerprint: str = ""
    """A digest of the modules, the pipeline and the driver."""
    findings: tuple[Finding, ...] = ()
    offloads: bytes = b""
    """For a failure on a device, the pipelines and modules that it was given, as `triage.kept` packs them."""

    @property
    def passes_only_here(self) -> bool:
        """Whether it passed under an XFAIL that stands for a gap in upstream's offloader."""
        return self.status is Status.PASS and bool(self.reason)
