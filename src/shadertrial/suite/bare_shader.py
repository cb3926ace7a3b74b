"""Recognises a shader that is not yet a test, so that the commands that are given one can point to `new`."""

import re

ENTRY_POINT = re.compile(r"(?i)\[\s*numthreads\s*\(|:\s*SV_Target")


def advice_for(text: str) -> str:
    """The end of an error message about a file with this text, or nothing if it holds no compute or pixel shader."""
    return "; `shadertrial new` makes a test of a bare shader such as this" if ENTRY_POINT.search(text) else ""
