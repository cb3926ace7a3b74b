"""Signatures: names for failures that are equal across runs, machines and tests. See docs/signatures.md."""

import functools
import re

MAX_LENGTH = 200

# In order: each later pattern would damage what an earlier one looks for.
_INCIDENTAL = (
    (r" \(aka '[^']*'\)|; did you mean .*| \(in function: .*| \[-W[^\]]*\]", ""),
    (r"(?<![\w<])(?:[A-Za-z]:|\.\.?)?(?:[\\/]+[\w.+@~-]+){2,}", "PATH"),
    (r"\b0x[0-9A-Fa-f]+\b|\b[0-9A-F]{16}\b", "N"),
    (r"%[\w.]+", "%N"),
    (r"\b(bool|half|float|double|u?int|(?:u?int|float)\d\d_t)[1-4](?:x[1-4])?\b", r"\1N"),
    (r"(?<![\w.-])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?\b(?!-bit)", "N"),
    (r"\bN(?:, ?N\b)+", "N"),
    (r"\s+", " "),
)

# Failures that unrelated faults share.
_GENERIC = (
    r"wrong value(?: in |$)|wrong output: (?:not |exit)|timeout|failed(?: in [^:]*)?(?::? exit code \w+)?$"
    r"|crash in (?:compiler|offloader|other): (?:SIG|STATUS_|exit code)"
)


@functools.lru_cache(maxsize=1024)
def generalize(message: str) -> str:
    """The message without the paths, addresses, ids, counts and vector widths that vary under one fault."""
    for pattern, replacement in _INCIDENTAL:
        message = re.sub(pattern, replacement, message)
    return message.strip()[:MAX_LENGTH]


def is_distinctive(signature: str) -> bool:
    """Whether two tests with this signature are likely to share a fault.

    A timeout, a silent crash or a wrong value with no telling pattern identifies a failure only within one test.
    """
    return bool(signature) and not re.match(_GENERIC, signature)
