"""Status tables, box-drawn or in Markdown, and the pages of upstream's `ci_results.py current-status`."""

import re
from datetime import UTC, datetime

from shadertrial.errors import InputError
from shadertrial.results.readers.sections import STATUSES, Hints, Section, repository_name, test_name
from shadertrial.results.workflows import Workflows

_HEADERS = {
    "timestamp": "time", "time": "time", "date": "time", "run-id": "run", "run": "run",
    "workflow": "workflow", "configuration": "workflow", "status": "status", "result": "status", "test": "test",
}  # fmt: skip
_TICKS = re.compile(r"[✅✓✔☑]\ufe0f?|:(?:white_check_mark|heavy_check_mark):|\[[xX]\]")
_HEADER_WITHOUT_BARS = re.compile(r"timestamp [^\n│|a-z]{0,30}run-id [^\n│|a-z]{0,30}workflow [^\n│|a-z]{0,50}status ")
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
        self._by_run: dict[tuple[str, str, str], Section] = {}
        self._header: list[str] | None = None
        self._page: Section | None = None

    def feed(self, text: str) -> None:
        if "\tstatus" in text or "\tStatus" in text:  # Copied from a rendered table, or from a spreadsheet.
            text = text.replace("\t", "|")
        if _HEADER_WITHOUT_BARS.search(text):
            cause = "a table has lost the bars between its columns, as in a wrong code page; save it again as UTF-8"
            raise InputError(cause, self._name)
        if self._page is None and "|" not in text and "│" not in text and "## " not in text:
            return
        for line in text.split("\n"):
            line = line.strip(" \t>")
            if line.startswith("## "):
                self._start_page(line)
            elif ("│" in line or "|" in line) and not line.startswith("# |"):
                self._row([_unmarked(cell) for cell in re.split(r"│|(?<!\\)\|", line.strip("│|"))])
            elif line and not line.startswith(("├", "+-")):
                self._header = None
                if self._page is not None:
                    self._page_line(self._page, line)

    def _row(self, cells: list[str]) -> None:
        if len(cells) < 2 or not "".join(cells).strip(":- "):
            return
        roles = _roles(cells)
        is_listing = self._header is not None and self._header[0] == "#" and len(cells) == len(self._header)
        if is_listing and not cells[0]:
            raise InputError(
                f"a table's cells run over two lines ({' '.join(cells).strip()}); print it wider", self._name
            )
        has_results = any(cell.upper() in STATUSES or _TICKS.fullmatch(cell) for cell in cells)
        if not has_results and (self._header is None or {"workflow", "status"} <= set(roles)):
            self._header = cells
        elif self._header is None:
            self._listed_row({self._role_of(cell): cell for cell in reversed(cells)}, strict=False)
        elif "status" not in _roles(self._header):
            self._grid_row(self._header, cells)
        elif "workflow" in _roles(self._header):
            if len(cells) != len(self._header):
                self.notes.append(f"the row `{' | '.join(cells)[:200]}` does not fit its table and is left out")
            else:
                self._listed_row(dict(zip(_roles(self._header), cells, strict=True)), strict=True)

    def _role_of(self, cell: str) -> str:
        """What a cell is, in a row that was pasted without its header."""
        if cell in STATUSES:
            return "status"
        if self._workflows.named(cell):
            return "workflow"
        shapes = {"test": _TEST_PATH.pattern, "run": r"\d{6,}", "time": r"\d{4}-\d\d-\d\d.*"}
        return next((role for role, shape in shapes.items() if re.fullmatch(shape, cell)), "")

    def _listed_row(self, row: dict[str, str], *, strict: bool) -> None:
        workflow, word = row.get("workflow", ""), row.get("status", "").upper()
        if not workflow or word not in STATUSES:
            if strict and word.strip("-"):
                self.notes.append(f"the row of {workflow[:200]} has the unknown status {word[:40]} and is left out")
            return
        test = row.get("test") or self._hints.test
        if not test:
            raise InputError("a table has no `test` column; name the test with --test", self._name)
        if any(cell.endswith(("...", "…")) for cell in (test, workflow)):
            raise InputError(f"a table's cells are cut short ({workflow}, {test}); print it wider", self._name)
        run_id = re.sub(r"^#|,", "", row.get("run", "")).strip("-")
        self._section(workflow, run_id, self._time(row.get("time", ""))).add(test_name(test), word)

    def _grid_row(self, header: list[str], cells: list[str]) -> None:
        """Tests down the side and configurations across the top."""
        if not re.fullmatch(r"[\w.+\\/-]+", cells[0]) or not re.search(r"[\\/]|\.(?:test|yaml)$", cells[0]):
            return
        for column, cell in zip(header if len(cells) > len(header) else header[1:], cells[1:], strict=False):
            word = cell.upper()
            if _TICKS.fullmatch(cell):
                if self._hints.status is None:
                    raise InputError("a tick in a table could mean any status; say which with --status", self._name)
                word = self._hints.status
            if word in STATUSES and column:
                self._section(column, "", "").add(test_name(cells[0]), word)

    def _time(self, text: str) -> str:
        try:
            return utc_time(text) if text.strip("-") else ""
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
        self._header, self._page = None, Section(origin="status page", workflow=heading[1]) if heading else None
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


def _roles(header: list[str]) -> list[str]:
    return [_HEADERS.get(re.sub(r"[ _]", "-", cell.lower()), "") for cell in header]


def _unmarked(cell: str) -> str:
    """A cell's text, without Markdown's links, emphasis and escapes."""
    text = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", cell[:2000])
    return " ".join(re.sub(r"\\(?=[|*\[\]]|_(?!$))", "", text).strip(" \t`*").split())
