"""lit's console output, alone or inside a CI log or a report.

One pattern finds the lines that matter, so that the others, which are most of a CI log, cost no Python at all.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import msgspec

from shadertrial.records import Run, Status
from shadertrial.results.digests import Digests
from shadertrial.results.readers.blocks import STAMP, Block
from shadertrial.results.readers.bodies import MAX_BODY, read_body
from shadertrial.results.readers.sections import (
    COMPILER_REPOSITORIES,
    STATUSES,
    Hints,
    JobCommits,
    Section,
    repository_name,
    test_name,
)

# A run with more status lines and bodies than this is handed on in parts, which keeps memory flat.
MAX_HELD_TEXT = 16 << 20
MAX_UNLABELLED = 50_000

_WORD = "(?:PASS|FAIL|XFAIL|XPASS|UNSUPPORTED|TIMEOUT|UNRESOLVED|FLAKYPASS)"
_STATUS_LINE = re.compile(rf"({_WORD}): +([^\s:]+) +:: +(\S.*)")
_LISTED = re.compile(r"\n[ >]*+([\w-]++) :: (.*)")
_HEADINGS = {
    "Failed": "FAIL", "Failing": "FAIL", "Unexpectedly Passed": "XPASS", "Unexpected Passing": "XPASS",
    "Timed Out": "TIMEOUT", "Unresolved": "UNRESOLVED", "Unsupported": "UNSUPPORTED", "Expectedly Failed": "XFAIL",
    "Passed": "PASS", "Passed With Retry": "FLAKYPASS", "Excluded": "", "Skipped": "", "Slowest": "",
}  # fmt: skip

# Each alternative starts with a literal, which the engine rejects at a glance, and ends in a group that names it.
_ENDS_BODY = (
    *(rf"{word}: +[^\s:]+ +:: .*(?:\n{_WORD}: .*)*+(?P<statuses_{word}>)" for word in STATUSES),
    r"\*{10,}+ *(?:TEST '(?P<name>.*)' FAILED.*(?P<banner>)|(?![^\r\n])(?P<rule>))",
    r"-- (?:Testing: .*(?P<header>)|Run: (?P<json>\{.*)(?P<run>)|Digests: (?P<tests>\{.*)(?P<digests>))",
    r"Testing Time: +(?P<seconds>[\d.]+)(?P<duration>)",
)
_OUTSIDE_BODY = (
    r"Exit Code: (?P<body>)",
    r"Script:(?P<body_script>)",
    r"Test (?:Authoring and Execution(?P<body_taef>)|(?:requires the|does not support|is unsupported).*(?P<reason>))",
    r"Complete job name: (?P<job_name>.*)(?P<job>)",
    r"run-id: (?P<builder>\d{1,18})(?P<download>)",  # An input of actions/download-artifact, shown even if not given.
    r"Download artifact has finished(?P<download_end>)",
    r"repository: (?P<repository_name>\S+)(?P<repository>)",
    r"\[command\].*(?:log -1 --format=.*(?P<git_log>)|refs/remotes/pull/(?P<number>\d{1,9})/merge(?P<pull_request>))",
    r"[\w-]++ (?::: .*(?:\n[ >]*+[\w-]++ :: .*)*+(?P<listed>)|(?:[A-Z]\w++ ){0,2}Tests \(\d+\):(?P<heading>))",
)
# What may precede a line: indentation, a Markdown quote, or lit's progress dots. Most of a body is ruled out first.
_MARGIN = r"(?![#/])(?P<margin>[ >]*+)(?:Testing: [ .\d]*+|)"
# Most of a job's log is ninja's `[12/3456] Building...`, after a timestamp of 29 characters.
_NOT_BUILD_PROGRESS = r"(?!(?s:.{29})\[\d)"
_BODY_END = re.compile(rf"\n{_MARGIN}(?:{'|'.join(_ENDS_BODY)})")
_MARK = re.compile(rf"\n{_MARGIN}(?:{'|'.join(_ENDS_BODY + _OUTSIDE_BODY)})")
_STAMPED_MARK = re.compile(
    rf"\n{_NOT_BUILD_PROGRESS}(?>{STAMP}|){_MARGIN}(?:{'|'.join(_ENDS_BODY + _OUTSIDE_BODY)})", re.ASCII
)
_WORDS = re.compile(r"\n[ >]*\w")
_HASH = re.compile(r"\n'?([0-9a-f]{40})\b")


class LitLog:
    """Takes blocks, and hands on a section for each suite of each run, and the text between the tests."""

    def __init__(
        self,
        emit: Callable[[Section], None],
        prose: Callable[[str], None],
        commits: JobCommits,
        job: str,
        hints: Hints,
    ) -> None:
        self._emit, self._prose, self._commits, self._hints = emit, prose, commits, hints
        self.context = Section(origin="log", job=job)
        """What is known of the run that is being read."""
        self.unlabelled: list[tuple[str, str]] = []
        """The suite and name of tests that are listed with no status."""
        self.is_job = bool(job or hints.workflow)
        """Whether this is the whole log of a CI job, in which nothing was written by a reporter."""
        self.may_be_report = True
        """True while the file is short enough to be a report. Until then, lines with timestamps can be prose too."""
        self._sections: dict[str, Section] = {}
        self._gh_job = self._time = self._repository = ""
        self._heading: str | None = None
        self._awaits_hash = self._has_downloaded = False
        self._checked_out: set[str] = set()
        self._last: tuple[Section, str] | None = None
        self._body: list[str] | None = None
        self._margin = ""
        self._body_size = self._held = 0

    def feed(self, block: Block) -> None:
        if block.job != self._gh_job:
            self.finish()
            self._gh_job = block.job
            self._start_job(Section(origin="log", job=block.job))
        self._time = block.time
        self.context.started = self.context.started or block.time
        text, position = self._worth_reading(block), 0
        while mark := (_MARK if self._body is None else _BODY_END).search(text, position):
            name = (mark.lastgroup or "").partition("_")[0]
            if mark.start() > position:
                self._between(text[position : mark.start()])
            if self._body is not None:
                self._end_body(closed=name == "rule")
            position = mark.end()
            _HANDLERS[name](self, mark)
        self._between(text[position:])

    @property
    def _has_prose(self) -> bool:
        return not self._time or (self.may_be_report and not self.is_job)

    def _worth_reading(self, block: Block) -> str:
        """A job's log has no prose, so the build's output before the next mark need not even be cleaned."""
        if self._has_prose or self._body is not None or self._awaits_hash:
            return block.text()
        first = _STAMPED_MARK.search(block.raw)
        return block.text(first.start()) if first else ""

    def finish(self) -> None:
        self._end_body(closed=False)
        self.end_run()

    def end_run(self) -> None:
        sections, self._sections, self._last, self._held = self._sections, {}, None, 0
        for section in sections.values():
            if section.statuses:
                self._emit(section)

    def _between(self, text: str) -> None:
        if self._body is not None:
            if self._body_size < MAX_BODY:
                self._body.append(text)
                self._body_size += len(text)
        elif text:
            if self._awaits_hash and (found := _HASH.match(text)):
                self._record_checkout(found[1])
            self._awaits_hash = False
            if self._heading is not None and _WORDS.search(text):
                self._heading = None  # Its list has ended.
            if self._has_prose:
                self._prose(text)

    def _start_job(self, context: Section) -> None:
        self.context, self._has_downloaded, self._checked_out = context, False, set()

    def _record_checkout(self, commit: str) -> None:
        """A job that begins by downloading a build has not built its compiler. It checks LLVM out only for lit."""
        is_unbuilt = self._has_downloaded and self._repository in COMPILER_REPOSITORIES.values()
        if not is_unbuilt and self._repository not in self._checked_out:
            self._checked_out.add(self._repository)
            self._job_commits()[self._repository] = commit

    def _job_commits(self) -> dict[str, str]:
        """The jobs `NAME / build` and `NAME / test` are halves of one, and the first checks the compiler out."""
        return self._commits.setdefault(self.context.job.partition(" / ")[0], {})

    def _section(self, suite: str) -> Section:
        if suite not in self._sections:
            self._sections[suite] = self.context.for_suite(suite, "log")
            self._sections[suite].commits = dict(self._job_commits())
        return self._sections[suite]

    def _start_again(self) -> None:
        """Start a new run, because a test has come a second time. The earlier run's link does not apply to it."""
        self.end_run()
        self.context = Section(origin="log", job=self.context.job, started=self._time)

    def _make_room(self) -> None:
        if self._held > MAX_HELD_TEXT:
            earlier = self._sections
            self.end_run()
            for suite, section in earlier.items():
                self._section(suite).follows = section.follows or section

    def _on_statuses(self, mark: re.Match[str]) -> None:
        self._make_room()
        self._held += mark.end() - mark.start()
        self._heading = section = None
        lines = [line.rpartition(" (")[0] or line for line in mark[0].split("\n")[1:]]
        for status, flaky, suite, test in filter(None, map(_status_line, lines)):
            if section is None or section.suite != suite:
                section = self._section(suite)
            if test in section.statuses:
                self._start_again()
                section = self._section(suite)
            section.statuses[test] = status
            if flaky:
                section.flaky.add(test)
        if section is not None:
            self._last = section, test

    def _on_banner(self, mark: re.Match[str]) -> None:
        self._make_room()
        suite, _, written = mark["name"].partition(" :: ")
        test = test_name(written, suite)
        if not self._last or (self._last[0].suite, self._last[1]) != (suite, test):
            if test in self._section(suite).outcomes:
                self._start_again()
            self._last = self._section(suite), test
        elif self._last[0].statuses.get(test) is Status.PASS:  # An XPASS whose first character was not pasted.
            del self._last[0].statuses[test]
        self._body, self._body_size, self._margin = [], 0, mark["margin"]

    def _on_body(self, mark: re.Match[str]) -> None:
        """`--show-all` prints the body of an expected result, without a banner."""
        if self._last:
            self._body, self._body_size, self._margin = [mark[0]], 0, mark["margin"]
        else:
            self._between(mark[0])

    def _end_body(self, *, closed: bool) -> None:
        if self._body is None or self._last is None:
            return
        text = "".join(self._body)
        (section, test), self._body, self._last = self._last, None, None
        if self._margin:
            text = text.replace(f"\n{self._margin}", "\n").replace("\n>\n", "\n\n")
        self._held += len(text)
        add_body(section, test, text)
        if test not in section.statuses:
            self.unlabelled.append((section.suite, test))
        if not closed and self._has_prose:  # A paste does not say where the log ends and the report goes on.
            self._prose(text)

    def _on_rule(self, mark: re.Match[str]) -> None:
        self._heading = None

    def _on_header(self, mark: re.Match[str]) -> None:
        self.end_run()
        self.context.started = self._time

    def _on_run(self, mark: re.Match[str]) -> None:
        """`shadertrial run -v` ends its log with this line for each configuration."""
        with suppress(msgspec.DecodeError, RecursionError):  # A terminal may have wrapped it.
            run = msgspec.json.decode(mark["json"], type=Run)
            if section := self._sections.pop(run.configuration.name, None):
                section.stated, self._last = run, None
                self._emit(section)

    def _on_digests(self, mark: re.Match[str]) -> None:
        with suppress(msgspec.DecodeError, RecursionError):
            digests = msgspec.json.decode(mark["tests"], type=Digests)
            if section := self._sections.get(digests.configuration):
                section.inputs.update(digests.tests)

    def _on_duration(self, mark: re.Match[str]) -> None:
        for section in self._sections.values():
            section.duration = mark["seconds"]

    def _on_reason(self, mark: re.Match[str]) -> None:
        if self._last:
            self._last[0].reasons[self._last[1]] = " ".join(mark[0].split())

    def _on_job(self, mark: re.Match[str]) -> None:
        self.end_run()
        self.is_job = True
        self._start_job(Section(origin="log", job=self._gh_job or mark["job_name"].strip(), started=self._time))
        if not self.context.job.endswith(" / test"):
            self._job_commits().clear()

    def _on_download(self, mark: re.Match[str]) -> None:
        self._has_downloaded = True
        if self._hints.built_by and mark["builder"] not in (None, self._hints.run_id):
            commits = self._job_commits()
            commits |= self._hints.built_by(mark["builder"]) | commits

    def _on_repository(self, mark: re.Match[str]) -> None:
        self._repository = repository_name(mark["repository_name"])

    def _on_git(self, mark: re.Match[str]) -> None:
        self._awaits_hash = True

    def _on_pull(self, mark: re.Match[str]) -> None:
        self.context.pull_request = int(mark["number"])

    def _on_heading(self, mark: re.Match[str]) -> None:
        self._heading, self._last = _HEADINGS.get(mark[0].lstrip("\n >").partition(" Tests")[0], ""), None

    def _on_listed(self, mark: re.Match[str]) -> None:
        self._make_room()
        for suite, written in _LISTED.findall(mark[0]):
            section, test = self._section(suite), test_name(written, suite)
            if test in section.statuses:
                continue
            if self._heading is not None:
                section.add(test, self._heading)
            elif self._has_prose and len(self.unlabelled) < MAX_UNLABELLED:
                self.unlabelled.append((suite, test))
        self._held += len(mark[0])


_HANDLERS: dict[str, Callable[[LitLog, re.Match[str]], None]] = {
    name.removeprefix("_on_"): method for name, method in vars(LitLog).items() if name.startswith("_on_")
}


@lru_cache(maxsize=8192)
def _status_line(line: str) -> tuple[Status, bool, str, str] | None:
    """Status, flakiness, suite and test of a line without its `(1 of 9)`, which is the same from run to run."""
    found = _STATUS_LINE.search(line)
    return (STATUSES[found[1]], found[1] == "FLAKYPASS", found[2], test_name(found[3], found[2])) if found else None


def add_body(section: Section, test: str, text: str) -> None:
    """Give a test its outcome, and its status too if it has none yet."""
    body = read_body(text)
    stated = section.statuses.get(test)
    skipped = body.status is Status.UNSUPPORTED
    if body.status and (stated is None or (skipped and stated is Status.PASS)):
        section.statuses[test] = body.status
    if body.outcome and section.statuses.get(test) is not Status.PASS:
        section.outcomes[test] = body.outcome
    section.device, section.api = section.device or body.device, section.api or body.api
