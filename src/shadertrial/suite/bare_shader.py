"""Recognises a shader that is not yet a test, so that the commands that are given one can point to `new`."""

import re
from os import PathLike

ENTRY_POINT = re.compile(r"(?i)\[\s*numthreads\s*\(|:\s*SV_Target")


def advice_for(text: str, path: str | PathLike[str]) -> str:
    """The end of an error message for a file with this text, or nothing if it holds no compute or pixel shader."""
    if not ENTRY_POINT.search(text) or "%offloader" in text:
        return ""
    return f"; it holds a bare shader, which `shadertrial new {path} -o NAME.test` makes a test of"
