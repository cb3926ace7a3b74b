"""From the bytes of one file to columns for the store, whichever shape it has."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NoReturn

import webencodings
from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.results import exchange
from shadertrial.results.readers.attribution import Attribution
from shadertrial.results.readers.files import File, job_of
from shadertrial.results.readers.reports import Report
from shadertrial.results.readers.sections import Hints, JobCommits, Section
from shadertrial.results.store import Store
from shadertrial.results.timeline import Column
from shadertrial.results.workflows import Workflows
from shadertrial.suite.bare_shader import advice_for

LOOKED_FOR = (
    "lit's status lines (`FAIL: SUITE :: PATH`), failure banners and summary lists, a failing test's output,"
    " lit's JSON and xunit XML, tables with workflow, status and test columns, and the JSON Lines of `run --json`,"
    " in UTF-8 or in UTF-16 with a byte-order mark"
)

_SNIFFED = 4096
# A line's keys are sorted, so its modules and buffers may put `status` and `test` out of sight.
_RESULT_FILE = re.compile(r'(?:```\w*\s+|\[\s*)?\{(?:\s*"about":\s*\{\s*"format":|(?=.*"test":)(?=.*"status":))')


class Reader:
    """Reads the files of one source. They share commit hashes, as the jobs of one CI run do."""

    def __init__(
        self, workflows: Workflows, hints: Hints, store: Store, tell: Callable[[str], None], commits: JobCommits
    ) -> None:
        self._workflows, self._hints, self._store, self._tell = workflows, hints, store, tell
        self._commits = commits

    def read(self, file: File) -> Iterator[Column]:
        """The columns in a file. There are none if its format is not recognised."""
        head, pieces = _with_head(webencodings.iter_decode(file.chunks, "utf-8")[0])
        if _RESULT_FILE.match(head):
            yield from self._own_results(pieces, file.name)
            return
        head, pieces = _as_written(head), map(_as_written, pieces)
        attribution = Attribution(file.name, self._workflows, self._hints)
        if head.startswith(("<", "```xml")) and re.search(r"<testsuites?[\s>]", head[:_SNIFFED]):
            from shadertrial.results.readers.lit_files import read_xunit

            if head.startswith("```"):
                pieces = (re.sub(r"(?m)^```\w*\s*", "", piece) for piece in pieces)
            yield from attribution.columns(read_xunit(pieces, file.name, self._store.tests()))
        elif re.search(r'"__version__":\s*\[|^\{\s*"(?:elapsed|tests)":', head[:_SNIFFED]):
            from shadertrial.results.readers.lit_files import read_json

            yield from attribution.columns(read_json(pieces, file.name))
        else:
            job = job_of(file.name)
            if not job:  # Without a job's name, nothing says that two files are of one run.
                self._commits.pop("", None)
            report = Report(file.name, self._workflows, self._hints, self._commits, job)
            for sections in report.read(pieces):
                attribution.rows, attribution.prose = report.tables.sections, report.prose
                if report.tables.missing:
                    _ask_for_flags([*report.tables.missing.values()], attribution, sections, file.name)
                yield from attribution.columns(sections)
            attribution.notes |= dict.fromkeys(report.tables.notes)
        for note in attribution.notes:
            self._tell(f"{file.name}: {note}")

    def _own_results(self, pieces: Iterable[str], name: str) -> Iterator[Column]:
        found = exchange.read_results(pieces, name)
        for note in found.incomplete:
            self._tell(note)
        for column in found.columns:
            # These are another machine's files, and `triage` would open them.
            yield Column(column.run, [replace(result, path="") for result in column.results])


def nothing_found(name: str, start: str = "") -> InputError:
    """`start` is the beginning of the source's text, if that is at hand."""
    advice = advice_for(start)
    return InputError(f"no test results found{advice or f'; looked for {LOOKED_FOR}'}", name)


def _ask_for_flags(causes: list[str], attribution: Attribution, sections: list[Section], name: str) -> NoReturn:
    """Raise one error that names every flag that is needed, including --configuration."""
    try:
        attribution.columns(sections)
    except InputError as error:
        causes = [*causes, error.cause]
    raise InputError(". Also: ".join(causes), name)


def _as_written(text: str) -> str:
    """Joined files have byte-order marks inside them, and browsers copy some spaces as no-break spaces."""
    return text.replace("\ufeff", "").replace("\xa0", " ")


def _with_head(pieces: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The start of the text, which shows its format, and an iterator over the whole text."""
    head = ""
    for piece in pieces:
        head += piece
        if len(head) >= _SNIFFED:
            break
    return head.lstrip(), chain([head.lstrip() if head.lstrip().startswith("<?xml") else head], pieces)
