"""Maps a line of a file that `split-file` made, which is what tools name, to the line of the test file."""

from pathlib import PureWindowsPath

from msgspec import Struct

from shadertrial.suite.directives import Directives
from shadertrial.suite.split_file import Part, split
from shadertrial.suite.testfile import TestFile


class LineMap(Struct, frozen=True):
    whole: Part
    """The test file itself, which a RUN line may also give to a tool."""
    parts: tuple[Part, ...]
    padded: bool
    """Whether `split-file --leading-lines` fills each part with empty lines, so that it has the test's numbers."""

    @classmethod
    def of(cls, test: TestFile, text: str, directives: Directives) -> "LineMap":
        """Raises `InputError` if the test is split and a part has a bad name."""
        splits = [each.text for each in directives.script if "split-file" in each.text]
        padded = any(word in ("-leading-lines", "--leading-lines") for each in splits for word in each.split())
        return cls(Part(test.path.name, 1, text), split(text, test.path) if splits else (), padded)

    def line(self, file: str, line: int) -> int | None:
        """The test's line for a line of the file at this path, or None if that file is no part of the test."""
        path = f"/{PureWindowsPath(file).as_posix()}"
        part = next((each for each in (*self.parts, self.whole) if path.endswith(f"/{each.name}")), None)
        return self.line_in(part, line) if part else None

    def line_in(self, part: Part, line: int) -> int:
        """The test's line for a line of the file that a part was written to."""
        return line if self.padded else part.line - 1 + line

    def line_of_contents(self, contents: bytes, line: int) -> int | None:
        """The test's line for a line of a file with these contents, or None if no part has them."""
        text = contents.decode(errors="replace").lstrip("\ufeff\r\n")
        part = next((each for each in (*self.parts, self.whole) if each.text.lstrip("\r\n") == text), None)
        return self.line_in(part, line) if part else None

    def contents(self, part: Part) -> bytes:
        """What `split-file` writes for a part."""
        padding = "\n" * (part.line - 1) if self.padded else ""
        return (padding + part.text).encode()
