"""Text on its way to a terminal."""

import re

# C0 and C1 controls but tab and newline, the bidirectional overrides, and what no encoding can write.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with every control character spelled out, so that none can drive the terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(count, noun)}"


def plural(count: int, noun: str) -> str:
    return noun if count == 1 else f"{noun}s"


def joined(*parts: str) -> str:
    """The parts that are not empty, with colons between them."""
    return ": ".join(filter(None, parts))
