"""The files that lit writes on request: its JSON and its xunit XML."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeVar
from xml.etree.ElementTree import ParseError

import msgspec
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.records import Run, Status
from shadertrial.results.digests import DIGESTS_PROPERTY, RUN_PROPERTY, Digests
from shadertrial.results.readers.bodies import MAX_BODY
from shadertrial.results.readers.lit_log import add_body
from shadertrial.results.readers.sections import Section, test_name

MAX_JSON = 256 << 20

_NOT_RUN = ("Test not selected", "User interrupt")
_BY_TEST = ("statuses", "outcomes", "reasons", "seconds")

_Value = TypeVar("_Value")


class _Test(Struct):
    name: str
    code: str
    output: str = ""
    elapsed: float | None = None


class _Report(Struct):
    tests: list[_Test]
    elapsed: float = 0


def read_json(pieces: Iterable[str], name: str) -> list[Section]:
    content = bytearray()
    for piece in pieces:
        content += piece.encode()
        if len(content) > MAX_JSON:
            raise InputError(f"lit's JSON is read up to {MAX_JSON >> 20} MiB; ingest the log of the run instead", name)
    try:
        # A pasted file has a Markdown fence around it.
        report = msgspec.json.decode(content[max(content.find(b"{"), 0) : content.rfind(b"}") + 1], type=_Report)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not the JSON that `lit -o` writes: {error}", name) from None
    sections: dict[str, Section] = {}
    for entry in report.tests:
        suite, separator, written = entry.name.partition(" :: ")
        if not separator:
            raise InputError(f"the name {entry.name[:200]!r} is not of the form `SUITE :: PATH`", name)
        if suite not in sections:
            sections[suite] = Section(origin="lit-json", suite=suite, duration=f"{report.elapsed:.2f}")
        section, test = sections[suite], test_name(written, suite)
        section.add(test, entry.code)
        section.seconds[test] = entry.elapsed or 0
        if entry.code == "UNSUPPORTED":
            section.reasons[test] = " ".join(entry.output.split())
        elif test in section.statuses:
            add_body(section, test, entry.output.replace("\r", ""))
    return list(sections.values())


def read_xunit(pieces: Iterable[str], name: str, known_tests: Iterable[str]) -> list[Section]:
    parser = XMLParser(target=_Xunit(name, known_tests), forbid_dtd=True)
    try:
        for piece in pieces:
            parser.feed(piece)
        sections: list[Section] = parser.close()
    except ParseError as error:
        raise InputError(f"malformed XML: {str(error).partition(': line')[0]}", name, *error.position) from None
    except DefusedXmlException:
        raise InputError("has a DTD, which lit's xunit XML never does", name) from None
    return sections


class _Xunit:
    """The target of an XML parser."""

    def __init__(self, name: str, known_tests: Iterable[str]) -> None:
        self._name = name
        self._spellings = _spellings_of(known_tests)
        self._sections: list[Section] = []
        self._duration = self._test = ""
        self._failure: list[str] | None = None
        self._size = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "testsuites":
            self._duration = attributes.get("time", "")
        elif tag == "testsuite":
            self._sections.append(Section(origin="xunit", suite=attributes.get("name", ""), duration=self._duration))
            self._test = ""
        elif tag == "property" and self._sections:
            self._read_property(self._sections[-1], attributes.get("name", ""), attributes.get("value", ""))
        elif tag == "testcase" and self._sections:
            self._start_case(self._sections[-1], attributes)
        elif tag in ("failure", "error") and self._test:
            self._failure, self._size = [], 0
        elif tag == "skipped" and self._test:
            section, reason = self._sections[-1], attributes.get("message", "")
            section.statuses[self._test], section.reasons[self._test] = Status.UNSUPPORTED, reason
            if reason.startswith(_NOT_RUN):
                del section.statuses[self._test]

    def _read_property(self, section: Section, name: str, value: str) -> None:
        with suppress(msgspec.DecodeError, RecursionError):  # The results stand without it, as in a log.
            if name == RUN_PROPERTY:
                section.stated = msgspec.json.decode(value, type=Run)
            elif name == DIGESTS_PROPERTY:
                tests = msgspec.json.decode(value, type=Digests).tests
                section.inputs.update(tests)
                self._spellings |= _spellings_of(tests)

    def _start_case(self, section: Section, attributes: dict[str, str]) -> None:
        suite, _, folder = attributes.get("classname", "").partition(".")
        if suite != section.suite or not attributes.get("name"):
            raise InputError("not the xunit XML that lit writes: a classname does not start with its suite", self._name)
        # A test at the top of its suite has the suite's name again in place of a folder.
        path = attributes["name"] if folder in ("", suite) else f"{folder}/{attributes['name']}"
        self._test = test_name(path, suite)
        section.statuses[self._test] = Status.PASS_OR_XFAIL
        seconds = attributes.get("time", "")
        section.seconds[self._test] = float(seconds) if seconds.replace(".", "", 1).isdecimal() else 0

    def data(self, text: str) -> None:
        if self._failure is not None and self._size < MAX_BODY:
            self._failure.append(text)
            self._size += len(text)

    def end(self, tag: str) -> None:
        if self._failure is not None and tag in ("failure", "error"):
            section = self._sections[-1]
            # Only the body tells lit's four unexpected results apart. Of them, only UNRESOLVED has no exit code.
            section.statuses.pop(self._test, None)
            text, self._failure = "".join(self._failure), None
            add_body(section, self._test, text)
            self._learn_spelling(text)
            section.statuses.setdefault(self._test, Status.UNRESOLVED if text.strip() else Status.FAIL)

    def _learn_spelling(self, body: str) -> None:
        folder = self._test.rpartition("/")[0]
        if "_" in folder and (found := re.search(re.escape(folder).replace("_", "[._]"), body.replace("\\", "/"))):
            self._spellings[folder] = found[0]

    def close(self) -> list[Section]:
        for section in self._sections:
            if section.stated:  # A testsuite's name has `-` for each dot.
                section.suite = section.stated.configuration.name
        return [
            replace(section, **{field: self._respelled(getattr(section, field)) for field in _BY_TEST})
            for section in self._sections
        ]

    def _respelled(self, by_test: dict[str, _Value]) -> dict[str, _Value]:
        return {self._true_name(test): value for test, value in by_test.items()}

    def _true_name(self, test: str) -> str:
        """lit writes a dot in a folder's name as `_`. The store or a failure's paths tell which it was.

        Failing those, the file's name may: `A_B/A.B.test` was in `A.B`.
        """
        folder, _, file = test.rpartition("/")
        if "_" not in folder:
            return test
        stem = file.partition(".")[0]
        repeated = "_" in (last := folder.rpartition("/")[2]) and file.startswith(last.replace("_", "."))
        by_file = f"/{folder}".replace(f"/{stem}_", f"/{stem}.")[1:] if repeated else folder
        return f"{self._spellings.get(folder, by_file)}/{file}"


def _spellings_of(tests: Iterable[str]) -> dict[str, str]:
    """The folder of each test, by the name that xunit gives it."""
    return {folder.replace(".", "_"): folder for folder, _, _ in (test.rpartition("/") for test in tests)}
