"""What a source says, before anyone has decided where it ran."""

import re
from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct

from shadertrial.records import Outcome, Run, Status
from shadertrial.results.digests import Inputs
from shadertrial.results.workflows import is_gpu_suite

STATUSES = {status.value: status for status in Status} | {"FLAKYPASS": Status.PASS}
"""lit's other words, EXCLUDED and SKIPPED, mean that a test has no result."""

_SUFFIXES = (".test", ".yaml", ".hlsl")
COMPILER_REPOSITORIES = {"Clang": "llvm-project", "DXC": "directxshadercompiler"}

JobCommits = dict[str, dict[str, str]]
"""For each job of a CI run, the commit of each repository that it checked out."""


class Hints(Struct, frozen=True, kw_only=True):
    """What is known of a source from outside it. Each is used only where the source itself is silent."""

    configuration: str = ""
    """A workflow's name, or any other."""
    features: tuple[str, ...] = ()
    """Lit features of that configuration, beside those that its name and its suite imply."""
    test: str = ""
    status: Status | None = None
    """What a tick in a grid, or a list of tests without a heading, means."""
    run_id: str = ""
    attempt: int = 1
    started: str = ""
    branch: str = ""
    event: str = ""
    pull_request: int | None = None
    url: str = ""
    workflow: str = ""
    """The workflow as GitHub names it. Unlike `configuration`, it overrides what the source says."""
    commits: dict[str, str] = {}
    built_by: Callable[[str], dict[str, str]] | None = None
    """Gives the commits of the compilers that another CI run built, from that run's id."""


class Section(Struct, kw_only=True):
    """The results of one suite in one run. A text field is empty when the source did not say."""

    origin: str
    suite: str = ""
    workflow: str = ""
    """The configuration, as a table spells it."""
    job: str = ""
    run_id: str = ""
    url: str = ""
    pull_request: int | None = None
    started: str = ""
    duration: str = ""
    """The testing time that lit printed. It tells two runs with equal results apart."""
    device: str = ""
    api: str = ""
    stated: Run | None = None
    """The run as the log of `shadertrial run -v` describes it."""
    inputs: dict[str, Inputs] = {}
    """What such a log says that each test ran on."""
    commits: dict[str, str] = {}
    """The commit of each repository, keyed by its name in lower case and without its owner."""
    follows: "Section | None" = None
    """The start of the same run, when that was too large to hold."""
    statuses: dict[str, Status] = {}
    outcomes: dict[str, Outcome] = {}
    reasons: dict[str, str] = {}
    seconds: dict[str, float] = {}
    flaky: set[str] = set()

    def for_suite(self, suite: str, origin: str) -> "Section":
        """An empty section of the same run."""
        return Section(
            origin=origin, suite=suite, job=self.job, run_id=self.run_id, url=self.url,
            pull_request=self.pull_request, started=self.started,
        )  # fmt: skip

    def add(self, test: str, word: str) -> None:
        """Record a test's status from lit's word for it. Words such as SKIPPED, which mean no result, are ignored."""
        if word in STATUSES:
            self.statuses[test] = STATUSES[word]
        if word == "FLAKYPASS":
            self.flaky.add(test)


def agrees(row: Section, log: Section) -> bool:
    """Whether the same tests failed in both, expectedly or not."""
    return all(test in row.statuses and row.statuses[test].failed == got.failed for test, got in log.statuses.items())


@lru_cache(maxsize=8192)
def test_name(written: str, suite: str = "OffloadTest") -> str:
    """A test's path within its suite, however it was typed."""
    name = re.sub(r"[\\/]+", "/", written.strip())
    if not is_gpu_suite(suite):
        return name
    name = re.sub(r"^(?:\./|.*\b(?:OffloadTest|offload-test-suite)/(?=test/))?(?:test/)?", "", name)
    return name if name.endswith(_SUFFIXES) else f"{name}.test"


def repository_name(full_name: str) -> str:
    return full_name.rpartition("/")[2].lower()
