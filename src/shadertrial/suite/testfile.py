"""A test file and its text."""

import hashlib
import stat
from pathlib import Path

import webencodings
from msgspec import Struct

from shadertrial.errors import InputError

MAX_TEST_BYTES = 64 << 20


class TestFile(Struct, frozen=True):
    __test__ = False  # Despite its name, not something for pytest to collect.

    name: str
    """The path within the suite, with `/`."""
    path: Path
    root: Path
    """The suite's folder."""
    edited: str | None = None
    """A text that stands in for the file's, so that an edit can be compiled without being saved."""

    @classmethod
    def alone(cls, path: Path) -> "TestFile":
        """A file that belongs to no suite."""
        path = path.absolute()
        return cls(path.name, path, path.parent)

    def read_text(self) -> str:
        """The text with its line ends as they are."""
        if self.edited is not None:
            return self.edited
        try:
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode):  # Reading a pipe might never end.
                raise InputError("the test is not an ordinary file", self.path)
            if status.st_size > MAX_TEST_BYTES:
                raise InputError(f"the test is larger than the limit of {MAX_TEST_BYTES >> 20} MiB", self.path)
            with self.path.open("rb", buffering=0) as file:
                text: str = webencodings.decode(file.read(), webencodings.UTF8)[0]
        except OSError as error:
            raise InputError(error.strerror or str(error), self.path) from None
        return text

    def mentions(self, *words: str) -> bool:
        """Whether the text has any of the words. A file that cannot be read has none."""
        try:
            text = self.read_text()
        except InputError:
            return False
        return any(word in text for word in words)


def digest_of(text: str) -> str:
    """Identifies a test's text, whichever line ends a checkout gave it."""
    return hashlib.sha256(text.replace("\r\n", "\n").encode(errors="replace")).hexdigest()


def storable(text: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, since neither JSON nor SQLite can hold them."""
    return text.encode(errors="backslashreplace").decode()
