"""Status tables, with bars or delimited, and the pages of upstream's `ci_results.py current-status`."""

import csv
import re
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime
from itertools import product

from shadertrial.errors import InputError
from shadertrial.results.readers.cells import Delimited, between_bars, may_have_header, roles_of
from shadertrial.results.readers.sections import STATUSES, Hints, Section, repository_name, test_name
from shadertrial.results.workflows import Workflows

_TICKS = re.compile(r"[✅✓✔☑]\ufe0f?|:(?:white_check_mark|heavy_check_mark):|\[[xX]\]")
_HEADER_WITHOUT_BARS = re.compile(r"timestamp [^\n│|a-z]{0,30}run-id [^\n│|a-z]{0,30}workflow [^\n│|a-z]{0,50}status ")
_DAYS = ("%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_TEST_PATH = re.compile(r"[\w.+\\/-]+\.(?:test|yaml|hlsl)")


def utc_time(text: str) -> str:
    """An ISO 8601 time as runs record it. One without a zone is UTC, as CI's are. Raises `ValueError`."""
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except OverflowError as error:
        raise ValueError(error) from None
    return f"{moment.replace(tzinfo=None).isoformat(timespec='seconds')}Z"


class Tables:
    """Takes the lines of a report that are not a log, and gathers a section for each run that they mention."""

    def __init__(self, name: str, workflows: Workflows, hints: Hints) -> None:
        self._name, self._workflows, self._hints = name, workflows, hints
        self.sections: list[Section] = []
        self.notes: list[str] = []
        self.missing: dict[str, str] = {}
        """Why each flag that was not given is needed. Reading goes on, so that all can be asked for at once."""
        self._by_run: dict[tuple[str, str, str], Section] = {}
        self._header: list[str] | None = None
        self._roles: list[str] = []
        self._delimited: Delimited | None = None
        """Set while the latest table is one without bars."""
        self._page: Section | None = None

    def feed(self, text: str) -> None:
        """A table may go on from one call to the next."""
        may_start = may_have_header(text)
        is_open = self._page is not None or self._header is not None
        if not (may_start or is_open or "|" in text or "│" in text or "## " in text):
            return
        try:
            for line in text.split("\n"):
                self._line(line.strip(" >"), may_start)
        except csv.Error as error:
            raise InputError(f"a table cannot be read ({error}); is a quote never closed?", self._name) from None

    def finish(self) -> None:
        row = self._delimited.unfinished if self._delimited else ""
        if _has_results(re.findall(r"\w+", row)):
            raise InputError(f"a quote is never closed in the row `{row.splitlines()[0][:200]}`", self._name)

    def _line(self, line: str, may_start: bool) -> None:
        if self._delimited and self._delimited.unfinished:
            self._delimited_row(self._delimited.split(line))
        elif not line:
            return
        elif line.startswith("## "):
            self._start_page(line)
        elif may_start and (delimited := Delimited.headed_by(line)):
            self._set_header(delimited.split(line), delimited)
        elif may_start and _HEADER_WITHOUT_BARS.search(line):
            cause = "a table has lost the bars between its columns, as in a wrong code page; save it again as UTF-8"
            raise InputError(cause, self._name)
        elif self._delimited and (not _has_bars(line) or self._fits_delimited(line)):
            self._delimited_row(self._delimited.split(line))
        elif _has_bars(line):
            if self._delimited:
                self._set_header(None)
            self._barred_row(between_bars(line.strip("\t")))
        elif not line.startswith(("├", "+-")):
            self._set_header(None)
            if self._page is not None:
                self._page_line(self._page, line.strip("\t"))

    def _set_header(self, header: list[str] | None, delimited: Delimited | None = None) -> None:
        self._header, self._roles, self._delimited = header, roles_of(header or []), delimited

    def _fits_delimited(self, line: str) -> bool:
        """Whether a line's bars are only text in a cell."""
        assert self._delimited
        cells = copy(self._delimited).split(line)
        return not line.startswith(("|", "│")) and (cells is None or len(cells) == len(self._roles))

    def _delimited_row(self, cells: list[str] | None) -> None:
        """Nothing marks the end of such a table, so titles, totals and prose are passed over and it goes on."""
        if not cells or len(cells) < 2:
            return
        width = len(self._roles)
        if _has_results(cells) and not any(cells[width:]):
            # Spreadsheets add empty cells to a row's end, and editors trim them.
            cells = (cells + [""] * width)[:width]
        if _has_results(cells) or len(cells) == width:
            self._row(cells)

    def _barred_row(self, cells: list[str]) -> None:
        if len(cells) < 2 or not "".join(cells).strip(":- "):
            return
        is_listing = self._header is not None and self._header[0] == "#" and len(cells) == len(self._header)
        if is_listing and not cells[0]:
            raise InputError(
                f"a table's cells run over two lines ({' '.join(cells).strip()}); print it wider", self._name
            )
        if not _has_results(cells) and (self._header is None or {"workflow", "status"} <= set(roles_of(cells))):
            self._set_header(cells)
        else:
            self._row(cells)

    def _row(self, cells: list[str]) -> None:
        if self._header is None:
            self._listed_row({self._role_of(cell): cell for cell in reversed(cells)}, strict=False)
        elif "status" not in self._roles:
            self._grid_row(self._header, cells)
        elif "workflow" in self._roles:
            if len(cells) != len(self._header):
                self.notes.append(f"the row `{' | '.join(cells)[:200]}` does not fit its table and is left out")
            else:
                self._listed_row(dict(zip(self._roles, cells, strict=True)), strict=True)

    def _role_of(self, cell: str) -> str:
        """What a cell is, in a row that was pasted without its header."""
        if cell.upper() in STATUSES:
            return "status"
        if self._workflows.named(cell):
            return "workflow"
        shapes = {"test": _TEST_PATH.pattern, "run": r"\d{6,}", "time": r"\d{4}-\d\d-\d\d.*"}
        return next((role for role, shape in shapes.items() if re.fullmatch(shape, cell)), "")

    def _listed_row(self, row: dict[str, str], *, strict: bool) -> None:
        workflow, word = row.get("workflow", ""), row.get("status", "").upper()
        test = row.get("test", "").rpartition(" :: ")[2] or self._hints.test
        if word not in STATUSES:
            if strict and word.strip("-"):
                self.notes.append(f"the row of {workflow[:200]} has the unknown status {word[:40]} and is left out")
            return
        if not workflow or (not test and "test" in row):
            if strict or "test" in row:
                lacking = "test" if workflow else "known workflow"
                self.notes.append(f"the {word} of {(workflow or test)[:200]} names no {lacking} and is left out")
            return
        if not test:
            self.missing["--test"] = "a table has no `test` column; name the test with --test"
        if any(cell.endswith(("...", "…")) for cell in (test, workflow)):
            raise InputError(f"a table's cells are cut short ({workflow}, {test}); print it wider", self._name)
        section = self._section(workflow, self._run_id(row.get("run", "")), self._time(row.get("time", "")))
        test = test_name(test)
        if section.statuses.get(test, STATUSES[word]) is not STATUSES[word] and not self.missing:
            raise InputError(
                f"a table gives {test[:200]} both {section.statuses[test]} and {word} on {workflow[:200]};"
                " tell the runs apart in a `run-id` or `timestamp` column",
                self._name,
            )
        section.add(test, word)

    def _run_id(self, text: str) -> str:
        """Read a run's id, undoing the number formatting that a spreadsheet may have given it."""
        if re.fullmatch(r"\d[.,]\d+E\+\d+", text, re.IGNORECASE):
            raise InputError(f"the run id {text[:80]} has lost digits; format its column as text", self._name)
        text = re.sub(r"^#|(?<=\d)[.,]00?$", "", text).strip("-")
        return re.sub(r"\D", "", text) if re.fullmatch(r"\d{1,3}(?:[,. ']\d{3})+", text) else text

    def _grid_row(self, header: list[str], cells: list[str]) -> None:
        """Read a row of a grid that has tests down the side and configurations across the top."""
        if not re.fullmatch(r"[\w.+\\/-]+", cells[0]) or not re.search(r"[\\/]|\.(?:test|yaml)$", cells[0]):
            return
        for column, cell in zip(header if len(cells) > len(header) else header[1:], cells[1:], strict=False):
            word = cell.upper()
            if _TICKS.fullmatch(cell):
                if self._hints.status is None:
                    self.missing["--status"] = "a tick in a table could mean any status; say which with --status"
                word = self._hints.status or ""
            if word in STATUSES and column:
                self._section(column, "", "").add(test_name(cells[0]), word)

    def _time(self, text: str) -> str:
        try:
            return utc_time(_as_iso(text)) if text.strip("-") else ""
        except ValueError:
            raise InputError(
                f"cannot read the time {text[:80]!r}; write it as 2026-01-31T09:30:00Z", self._name
            ) from None

    def _section(self, workflow: str, run_id: str, started: str) -> Section:
        key = (workflow, run_id, started)
        if key not in self._by_run:
            self._by_run[key] = Section(origin="table", workflow=workflow, run_id=run_id, started=started)
            self.sections.append(self._by_run[key])
        return self._by_run[key]

    def _start_page(self, line: str) -> None:
        heading = re.fullmatch(r"## +(\S+\.ya?ml) +\(\w*\)", line)
        self._set_header(None)
        self._page = Section(origin="status page", workflow=heading[1]) if heading else None
        if self._page is not None:
            self.sections.append(self._page)

    def _page_line(self, page: Section, line: str) -> None:
        label, _, value = (part.strip() for part in line.lstrip("-* ").partition(": "))
        if label in STATUSES and value:
            page.add(test_name(value), label)
        elif label == "Name":
            page.workflow = value
        elif label == "Timestamp":
            page.started = self._time(value)
        elif re.fullmatch(r"[0-9a-f]{7,40}", value):
            page.commits[repository_name(label)] = value


def _as_iso(text: str) -> str:
    """Respells the dates of spreadsheets that can be read in only one way, and leaves any other text alone."""
    if text[4:5] != "-":
        for day, clock in product(_DAYS, _CLOCKS):
            with suppress(ValueError):
                return datetime.strptime(text, day + clock).isoformat()
    return text


def _has_bars(line: str) -> bool:
    return ("│" in line or "|" in line) and not line.startswith("# |")


def _has_results(cells: list[str]) -> bool:
    return any(cell.upper() in STATUSES or _TICKS.fullmatch(cell) for cell in cells)
