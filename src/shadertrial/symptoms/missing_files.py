"""Recognizes a failure that is only a file which is not there."""

import re

from shadertrial.records import Kind, Outcome, Step

_NO_SUCH_FILE = re.compile(r"no such file|cannot find the (?:file|path)", re.IGNORECASE)
_NO_SUCH_INCLUDE = re.compile(r"file not found", re.IGNORECASE)
_FILECHECK_CANNOT_OPEN = re.compile(r"^Could not open (?:check |input )?file ", re.MULTILINE)


def lacks_named_file(outcome: Outcome) -> bool:
    """Whether a file that a RUN line names is missing. Drivers say the same words of their own files."""
    if outcome.kind is Kind.COMPILE_ERROR:
        return bool(_NO_SUCH_FILE.search(outcome.message))
    if outcome.step is Step.CHECK:
        return bool(_FILECHECK_CANNOT_OPEN.search(outcome.excerpt))
    is_plain_tool = outcome.kind is Kind.UNKNOWN and outcome.step in (Step.SPLIT, Step.IMAGE, Step.OTHER)
    return is_plain_tool and bool(_NO_SUCH_FILE.search(outcome.excerpt))


def lacks_include(outcome: Outcome) -> bool:
    return outcome.kind is Kind.COMPILE_ERROR and bool(_NO_SUCH_INCLUDE.search(outcome.message))
