"""Recognizes a compiler's own statement that it lacks a feature."""

import re

from shadertrial.records import Kind, Outcome, Step

_UNIMPLEMENTED = re.compile(
    r"unimplemented|not (?:yet |currently )?implemented|not (?:yet|currently) supported|not supported yet"
    r"|is currently limited to|cannot compile this .* yet"
    r"|(?:not supported|unsupported|does not support|cannot be used)\b.*(?:spir-?v|vulkan)"
    r"|(?:spir-?v|vulkan)\b.*(?:not supported|unsupported|does not support)",
    re.IGNORECASE,
)
_UNKNOWN_TO_COMPILER = re.compile(
    r"invalid profile|unable to parse shader model|unknown (?:argument|HLSL version|SPIR-V extension)"
    r"|value \S+ in 'HV'",
    re.IGNORECASE,
)
_QUOTED_IDENTIFIER = re.compile(r"'\w+'")
_RAISED_BY_SHADER = re.compile(r"#\s*error|static.assert")


def says_unimplemented(outcome: Outcome) -> bool:
    """Whether a compile error says that the compiler lacks a feature. Words that the shader chose do not count."""
    if outcome.kind is not Kind.COMPILE_ERROR or _RAISED_BY_SHADER.search(f"{outcome.message}\n{outcome.excerpt}"):
        return False
    return bool(_UNIMPLEMENTED.search(_QUOTED_IDENTIFIER.sub("", outcome.message)))


def says_too_old(outcome: Outcome) -> bool:
    """Whether the compiler refused the profile, a flag, an extension or the version of HLSL, and so read no shader."""
    return outcome.step is Step.COMPILE and bool(_UNKNOWN_TO_COMPILER.search(outcome.message))
