"""A test before it is compiled: its text, its directives, and the configurations that run it."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from shadertrial.records import Api
from shadertrial.routes.checks import FileCheckCall, filecheck_calls
from shadertrial.routes.folders import Folder
from shadertrial.routes.logic import possible
from shadertrial.suite.comments import without_comments
from shadertrial.suite.directives import Directives, ScriptLine, parse_directives
from shadertrial.suite.line_map import LineMap
from shadertrial.suite.split_file import Part
from shadertrial.suite.testfile import TestFile

UNDECIDED = "The evidence does not show which are right."
"""The comment with which `new` says that the routes disagree, and that it had to guess the expected values."""


class Subject(Struct, frozen=True, dict=True):
    test: TestFile
    text: str
    directives: Directives
    line_map: LineMap
    folder: Folder

    @classmethod
    def read(cls, test: TestFile, folder: Folder) -> "Subject":
        """Raises `InputError` if the test is malformed."""
        text = test.read_text()
        directives = parse_directives(text, test.path)
        return cls(test, text, directives, LineMap.of(test, text, directives), folder)

    @property
    def parts(self) -> tuple[Part, ...]:
        """The files that split-file makes of the test."""
        return self.line_map.parts

    @cached_property
    def lines(self) -> list[str]:
        return self.text.replace("\r\n", "\n").split("\n")

    @cached_property
    def code(self) -> str:
        """The test's HLSL, without its comments."""
        sources = [part.text for part in self.parts if not part.name.endswith(".yaml")] or [self.text]
        return without_comments("\n".join(sources))

    @property
    def expects_a_guess(self) -> bool:
        return UNDECIDED in self.text

    def runs_with(self, *holding: str, failing: tuple[str, ...] = ()) -> bool | None:
        """Whether a configuration of this description runs the test; None if that cannot be told."""
        requires = (each.expression for each in self.directives.requires)
        unsupported = (each.expression for each in self.directives.unsupported)
        return possible(*holding, *requires, failing=(*failing, *unsupported, *self.folder.unsupported))

    @cached_property
    def apis(self) -> frozenset[Api]:
        """The APIs that may run the test."""
        return frozenset(api for api in Api if self.runs_with(api) is not False)

    def filecheck_calls(self) -> Iterator[tuple[ScriptLine, FileCheckCall]]:
        """Each FileCheck that reads this file and needs no other substitution, with its RUN line."""
        runs = (each for each in self.directives.script if each.keyword == "RUN:")
        return ((run, call) for run in runs for call in filecheck_calls(run.text))
