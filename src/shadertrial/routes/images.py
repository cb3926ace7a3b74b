"""Finds the `imgdiff` that judges an `%offloader` command's image, and asks it about the reference device's buffers."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from shadertrial.errors import Error, UnsupportedError
from shadertrial.pipeline.imgdiff_options import IMGDIFF
from shadertrial.pipeline.model import Buffer
from shadertrial.routes.checks import OutputJudge
from shadertrial.routes.subject import Subject
from shadertrial.runner.offloader import parse_arguments
from shadertrial.writing import is_inside

if TYPE_CHECKING:
    from shadertrial.pipeline.png_reader import Pixels

_MOST_GOLDEN_BYTES = 64 << 20


class ImageCheck(Struct, frozen=True, kw_only=True):
    """An `imgdiff` of the image that the offloader writes, and of nothing else that the test makes."""

    buffer: str
    golden: str
    """The other image, as the RUN line names it."""
    exact: bool
    rules: bytes | None

    def read_golden(self, subject: Subject, folder: Path | None) -> bytes:
        """The golden image, if it lies in the `folder` of golden images or within the suite. Otherwise nothing."""
        start, _, rest = self.golden.partition("/")
        own = subject.test.path.parent, subject.test.root
        base, limit = {"%goldenimage_dir": (folder, folder), "%S": own, "%p": own}.get(start, (None, None))
        with suppress(OSError):
            if base and limit and is_inside(path := base / rest, limit) and path.is_file():
                return path.read_bytes() if path.stat().st_size <= _MOST_GOLDEN_BYTES else b""
        return b""

    def file(self, buffers: Sequence[Buffer]) -> bytes:
        """The PNG file that the offloader writes for these buffers."""
        from shadertrial.pipeline.png_writer import buffer_as_png

        if not (named := [each for each in buffers if each.name == self.buffer]):
            raise UnsupportedError(f"the pipeline has no buffer {self.buffer} to make an image of")
        return b"".join(buffer_as_png(named[0]))

    def judge(self, golden: bytes) -> OutputJudge:
        """Raises `Error` if the golden image or the rules cannot be read."""
        from shadertrial.pipeline import image_rules

        expected = displayed(golden)
        rules = image_rules.DEFAULT_RULES if self.rules is None else image_rules.load_rules(self.rules, "the rules")

        def accepts(buffers: Sequence[Buffer]) -> bool:
            actual = displayed(self.file(buffers))
            if self.exact or actual.shape != expected.shape:
                return actual.shape == expected.shape and bool((actual == expected).all())
            found = image_rules.measure(actual, expected)
            return not any(image_rules.violation(rule, found) for rule in rules)

        return accepts


def displayed(file: bytes) -> "Pixels":
    from shadertrial.pipeline.png_reader import decode_png

    return decode_png(file, "the image")


def image_check(subject: Subject, line: int) -> ImageCheck | None:
    """The check of the image of the `%offloader` command at this line, if one plain `imgdiff` is all that reads it."""
    runs = [each for each in subject.directives.script if each.keyword == "RUN:" and each.line >= line]
    with suppress(Error, ValueError):
        offload, *later = (shlex.split(each.text) for each in runs)
        if offload[:1] == ["%offloader"] and (arguments := parse_arguments(offload[1:])).image:
            readers = [words for words in later if arguments.output in words]
            if len(readers) == 1 and readers[0][0] == "imgdiff":
                return next(_read_imgdiff(subject, readers[0][1:], arguments.image, arguments.output), None)
    return None


def _read_imgdiff(subject: Subject, words: Sequence[str], buffer: str, output: str) -> Iterator[ImageCheck]:
    command = IMGDIFF.parse(words)
    others, rules = [each for each in command.files if each != output], command.values.get("rules")
    parts = {f"%t/{part.name}": part for part in subject.parts}
    if len(others) == 1 and not others[0].startswith("%t") and (rules is None or rules in parts):
        yield ImageCheck(
            buffer=buffer,
            golden=others[0],
            exact=command.values.get("mode") == "exact",
            rules=None if rules is None else subject.line_map.contents(parts[rules]),
        )
