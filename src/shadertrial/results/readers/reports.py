"""A text file as a whole: its logs, its tables, and what the prose around them says."""

import re
from collections.abc import Iterable, Iterator

from shadertrial.records import Status
from shadertrial.results.readers.blocks import Block, blocks_of
from shadertrial.results.readers.bodies import read_body
from shadertrial.results.readers.lit_log import LitLog, add_body
from shadertrial.results.readers.sections import Hints, JobCommits, Section, agrees, test_name
from shadertrial.results.readers.tables import Tables
from shadertrial.results.workflows import Workflows

# A longer file is no bug report. Up to this size logs are held back, since a later table may say where they ran.
REPORT_SIZE = 1 << 20

_LINK = re.compile(r"/actions/runs/(\d{1,18})(?!\d|/artifacts|/workflow)(?:/jobs?/\d+)?(?:\?pr=(\d{1,9}))?")
_FAILURE_START = re.compile(
    r"(?m)^.*(?:Exit Code: |RUN: at line |executed command:|\.---command|Using \w+ API|Test failed: |Expected:$"
    r"|Mismatch at element|PLEASE submit a bug|Stack dump:|gpu-exec: error|Validation Error: |: expected string not)"
)
_FILE_NAME = re.compile(r"(?<![\w.+\\/-])\w[\w.+-]{0,200}\.test\b(?!\.\w)")
# `%t` is under the suite's build folder, and so names both the suite and the test.
_TEMPORARY = re.compile(
    r"/test/((?:clang-)?(?:warp-)?(?:d3d12|vk|mtl)[\w-]*)/((?:[\w.-]+/){0,12}?)Output/([\w.+-]+?)\.tmp"
)


class Report:
    def __init__(self, name: str, workflows: Workflows, hints: Hints, commits: JobCommits, job: str) -> None:
        self._hints = hints
        self.tables = Tables(name, workflows, hints)
        self.prose = ""
        """The start of the text that is not a test's output."""
        self._ready: list[Section] = []
        self._links: list[tuple[int, Section]] = []
        """What each link says of a run, and how many sections came before it."""
        self._log = LitLog(self._ready.append, self._on_prose, commits, job, hints)

    def read(self, pieces: Iterable[str]) -> Iterator[list[Section]]:
        """The sections, with those of one run of lit in one list."""
        size, has_log = 0, False
        start: list[Block] = []
        for block in blocks_of(pieces):
            self._log.feed(block)
            if size < REPORT_SIZE:
                start.append(block)
            size += len(block.raw)
            self._log.may_be_report = size <= REPORT_SIZE
            if size > REPORT_SIZE and self._ready:
                has_log = True
                yield self._ready[:]
                self._ready.clear()
        self._log.finish()
        self.tables.finish()
        if size <= REPORT_SIZE and not self._log.is_job:
            self._place_trailing_links()
        self._label_listed_tests()
        if not has_log and not self._ready and size <= REPORT_SIZE and not self._log.is_job:
            self._ready += self._headless("".join(block.text() for block in start))
        yield self.tables.sections + self._ready

    def _on_prose(self, text: str) -> None:
        if len(self.prose) < REPORT_SIZE:
            self.prose += text
        self.tables.feed(text)
        if links := list(_LINK.finditer(text)):
            self._follow(links[-1])

    def _follow(self, link: re.Match[str]) -> None:
        """A link to a run introduces the log after it. A table's links are to its rows."""
        line = link.string[link.string.rfind("\n", 0, link.start()) + 1 : link.start()]
        if "|" in line or "│" in line:
            return
        context = self._log.context
        self._log.end_run()
        # Reports link to mirrors too, and a mirror is not a place to send readers.
        site = re.search(r"https://github\.com/[\w.-]+/[\w.-]+$", line[-300:])
        context.run_id, context.url = link[1], site[0] + link[0] if site else ""
        context.pull_request = int(link[2]) if link[2] else None
        if self._log.may_be_report:
            self._links.append((len(self._ready), self._pasted("")))

    def _place_trailing_links(self) -> None:
        """A report that starts with a log and ends with a link may put every link after its log.

        The last link may as well be to a good run, so only the table can show that it does.
        """
        ends = [end for end, _ in self._links]
        if not ends or not ends[0] or ends[-1] < len(self._ready):
            return
        pairs = [(log, next(run for end, run in self._links if index < end)) for index, log in enumerate(self._ready)]
        rows = self.tables.sections
        if all(any(row.run_id == run.run_id and agrees(row, log) for row in rows) for log, run in pairs):
            for log, run in pairs:
                log.run_id, log.url, log.pull_request = run.run_id, run.url, run.pull_request
        elif not rows:
            self.tables.notes.append(
                "a link after a log may be to another run, so it is not used; --run-id names the run"
            )
            for log in self._ready[ends[0] :]:
                log.run_id, log.url, log.pull_request = "", "", None

    def _label_listed_tests(self) -> None:
        """Give the status from --status to the tests that are listed without one, or say that the flag is needed."""
        if not self._log.unlabelled:
            return
        if self._hints.status is None:
            cause = f"lists {self._log.unlabelled[0][1]} without its status; say which with --status"
            if self._ready or self.tables.sections:
                known = {test for section in self._ready + self.tables.sections for test in section.statuses}
                if self._log.unlabelled[0][1] not in known:
                    self.tables.notes.append(cause)
                return
            self.tables.missing["--status"] = cause
        sections: dict[str, Section] = {}
        for suite, test in self._log.unlabelled:
            sections.setdefault(suite, self._pasted(suite)).add(test, self._hints.status or Status.UNRESOLVED)
        self._ready += sections.values()

    def _pasted(self, suite: str) -> Section:
        return self._log.context.for_suite(suite, "excerpt")

    def _headless(self, text: str) -> list[Section]:
        """Output that was pasted without the status line and the banner that name its test."""
        if "EndGroup: " in text:
            return self._bare_taef(text)
        start = _FAILURE_START.search(text)
        body = f"\n{text[start.start() :]}" if start else ""
        if not body or not read_body(body).outcome:
            return []
        temporary = _TEMPORARY.search(re.sub(r"\\+", "/", body))
        section = self._pasted(f"OffloadTest-{temporary[1]}" if temporary else "OffloadTest")
        test = temporary[2] + temporary[3] if temporary else self._subject(text)
        if not test:
            cause = "has a failure's output but not the name of its test; give that with --test"
            if self.tables.sections:
                self.tables.notes.append(cause)
                return []
            self.tables.missing["--test"] = cause
        if self._hints.status:
            section.statuses[test] = self._hints.status
        add_body(section, test, body)
        return [section]

    def _subject(self, text: str) -> str:
        """The test that --test names, or else the only test that the report mentions."""
        if self._hints.test:
            return test_name(self._hints.test)
        tests = {test for section in self.tables.sections for test in section.statuses}
        paths = re.findall(r"(?<![\w.+\\/:-])[\w-]+[\\/][\w.+\\/-]+\.test\b(?!\.\w)", text)
        tests = tests or {test_name(path) for path in paths}
        if not tests and len(tests := set(_FILE_NAME.findall(text))) == 1:
            self.tables.notes.append(f"names {min(tests)} without its folder; --test gives the whole path")
        return tests.pop() if len(tests) == 1 else ""

    def _bare_taef(self, text: str) -> list[Section]:
        section = self._pasted("clang-taef-exec")
        for group in text.split("StartGroup: ")[1:]:
            if end := re.search(r"EndGroup: (\S+) \[(\w+)\]", group):
                if end[2] == "Passed":
                    section.statuses[end[1]] = Status.PASS
                add_body(section, end[1], f"StartGroup: {group[: end.end()]}")
        return [section]
