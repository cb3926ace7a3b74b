"""Changing a test file in place, with every other byte left as it is."""

import re
from pathlib import Path

import webencodings

from shadertrial.errors import InputError

_BOM = "\ufeff"


class SavedText:
    """The lines of a file, and the way back to bytes in the encoding that it was saved in."""

    def __init__(self, data: bytes, path: Path) -> None:
        self._encoding = webencodings.decode(data[:4], webencodings.UTF8)[1].name
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        try:
            text = data.decode(self._encoding, self._errors)
        except UnicodeError as error:
            raise InputError(str(error), path) from None
        self._bom = _BOM * text.startswith(_BOM)
        self.lines: list[str] = re.findall(r".*\n|.+", text.removeprefix(_BOM))
        """The file's lines, each with its own line end."""

    def encode(self, text: str) -> bytes:
        return (self._bom + text).encode(self._encoding, self._errors)
