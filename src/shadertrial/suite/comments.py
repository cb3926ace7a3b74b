"""HLSL's comments."""

import re

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def without_comments(hlsl: str) -> str:
    """The text with one space for each comment, as the preprocessor leaves it."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", hlsl)


def with_blank_comments(hlsl: str) -> str:
    """The text with a space for each character of a comment, so that offsets and line numbers still hold."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), hlsl)
