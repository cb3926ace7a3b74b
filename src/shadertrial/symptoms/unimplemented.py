"""Recognizes a compiler's own statement that it lacks a feature."""

import re

from shadertrial.records import Kind, Outcome

_UNIMPLEMENTED = re.compile(
    r"unimplemented|not (?:yet |currently )?implemented|not (?:yet|currently) supported|not supported yet"
    r"|(?:not supported|unsupported|does not support|cannot be used)\b.*(?:spir-?v|vulkan)"
    r"|(?:spir-?v|vulkan)\b.*(?:not supported|unsupported|does not support)",
    re.IGNORECASE,
)
_QUOTED_IDENTIFIER = re.compile(r"'\w+'")
_RAISED_BY_SHADER = re.compile(r"#\s*error|static.assert")


def says_unimplemented(outcome: Outcome) -> bool:
    """Whether a compile error says that the compiler lacks a feature. Words that the shader chose do not count."""
    if outcome.kind is not Kind.COMPILE_ERROR or _RAISED_BY_SHADER.search(f"{outcome.message}\n{outcome.excerpt}"):
        return False
    return bool(_UNIMPLEMENTED.search(_QUOTED_IDENTIFIER.sub("", outcome.message)))
