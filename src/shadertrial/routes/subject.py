"""A test as the rules see it: its text, its directives, and the configurations that run it."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.routes.folders import Folder
from shadertrial.routes.logic import APIS, possible
from shadertrial.suite.directives import Directives, ScriptLine, parse_directives
from shadertrial.suite.split_file import Part, split
from shadertrial.suite.testfile import TestFile
from shadertrial.writing import is_inside

# A comment that is a directive but for its colon or its last letter.
_NEAR_DIRECTIVE = re.compile(
    r"^[ \t]*(?:#+|//+|;+)?[ \t]*(?P<written>(?P<word>REQUIRES?|UNSUPPORTED|XFAILS?)(?:[ \t]*:|(?=[ \t])))"
    r"[ \t]*(?P<expression>[\w!(][-+=.\w!&|(), \t]*)\r?$",
    re.MULTILINE,
)
_KEYWORDS = {"R": "REQUIRES:", "U": "UNSUPPORTED:", "X": "XFAIL:"}
_FILECHECK = re.compile(r"\|\s*FileCheck\s([^|;&<>\\]*)$")
_ADJACENT_NAMES = re.compile(r"[\w)][ \t]+[\w(!]")


class NearDirective(Struct, frozen=True):
    line: int
    written: str
    keyword: str
    expression: str


class Subject(Struct, frozen=True, dict=True):
    test: TestFile
    text: str
    directives: Directives
    parts: tuple[Part, ...]
    """Those that split-file makes of it."""
    folder: Folder

    @classmethod
    def read(cls, test: TestFile, folder: Folder) -> "Subject":
        """Raises `InputError`."""
        if not is_inside(test.path, test.root):
            raise InputError("the test is a link that leads out of the suite, so it is not read", test.path)
        text = test.read_text()
        directives = parse_directives(text, test.path)
        splits = any("split-file" in each.text for each in directives.script)
        return cls(test, text, directives, split(text, test.path) if splits else (), folder)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.replace("\r\n", "\n").split("\n")

    @cached_property
    def near_directives(self) -> tuple[NearDirective, ...]:
        """Lines that lit takes for comments, and that were surely meant as directives."""
        return tuple(self._near_directives())

    def _near_directives(self) -> Iterator[NearDirective]:
        for found in _NEAR_DIRECTIVE.finditer(self.text):
            keyword = _KEYWORDS[found["word"][0]]
            if found["written"] != keyword and not _ADJACENT_NAMES.search(found["expression"]):
                line = self.text.count("\n", 0, found.start()) + 1
                yield NearDirective(line, found["written"], keyword, found["expression"].strip())

    def runs_with(self, *holding: str, failing: tuple[str, ...] = ()) -> bool | None:
        """Whether a configuration of this description runs the test; None if that cannot be told."""
        requires = (each.expression for each in self.directives.requires)
        unsupported = (each.expression for each in self.directives.unsupported)
        return possible(*holding, *requires, failing=(*failing, *unsupported, *self.folder.unsupported))

    @cached_property
    def apis(self) -> frozenset[str]:
        """Those that may run the test."""
        return frozenset(api for api in APIS if self.runs_with(api) is not False)

    def filecheck_commands(self) -> Iterator[tuple[ScriptLine, list[str]]]:
        """The arguments of each FileCheck that reads this file and takes nothing else from a substitution."""
        for each in self.directives.script:
            found = _FILECHECK.search(each.text) if each.keyword == "RUN:" else None
            if found and found[1].count("%") == found[1].count("%s") == 1:
                with suppress(ValueError):
                    yield each, shlex.split(found[1])
