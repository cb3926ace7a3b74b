"""How alike the modules of two compiler builds are, and where they differ."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher, unified_diff
from enum import StrEnum

from msgspec import Struct

from shadertrial.compilers import dxc_library
from shadertrial.compilers.find import default_dxc
from shadertrial.compilers.model import Compiler
from shadertrial.errors import Error
from shadertrial.shaders.canonical import CanonicalForm, canonical_dxil, canonical_spirv
from shadertrial.shaders.dxil_container import read_container
from shadertrial.shaders.spirv import is_spirv, read_module

_NUMBERED = re.compile(r"[%!]\d+\b")
_DEFINED = re.compile(r"\s*([%!]\d+) =")
_CONTEXT_LINES = 2
_BYTES_IN_A_LINE = 16


class Similarity(StrEnum):
    IDENTICAL = "identical"
    DEBUG_ONLY = "debug-only"
    """Identical but for debug information and provenance."""
    DIFFERENT = "different"


class Difference(Struct, frozen=True):
    similarity: Similarity
    diff: tuple[str, ...] = ()
    """The hunks of a unified diff."""


def compare_modules(first: bytes, second: bytes, compilers: Sequence[Compiler] = ()) -> Difference:
    """DXIL is disassembled by native code, so a process that must survive bad input calls this in a worker."""
    if first == second:
        return Difference(Similarity.IDENTICAL)
    one, other = (_canonical(module, compilers) for module in (first, second))
    if one.key == other.key:
        return Difference(Similarity.DEBUG_ONLY)
    return Difference(Similarity.DIFFERENT, diff_lines(one.lines, _renumbered(other.lines, like=one.lines)))


def diff_lines(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(unified_diff(first, second, n=_CONTEXT_LINES, lineterm=""))[2:]


def dxil_listing(module: bytes, compilers: Sequence[Compiler]) -> str:
    """Disassemble DXIL with the first compiler that has a DXC library, or else the default DXC; empty without one."""
    try:
        dxc = next((each for each in compilers if each.library), None) or default_dxc()
        listing = dxc_library.load(dxc.library, dxc.validator).disassemble(module).output
    except Error:
        return ""
    return (listing or b"").rstrip(b"\0").decode(errors="replace")


def _canonical(module: bytes, compilers: Sequence[Compiler]) -> CanonicalForm:
    with suppress(Error):
        if is_spirv(module):
            return canonical_spirv(read_module(module))
        return canonical_dxil(read_container(module), dxil_listing(module, compilers))
    rows = [module[start : start + _BYTES_IN_A_LINE].hex(" ") for start in range(0, len(module), _BYTES_IN_A_LINE)]
    return CanonicalForm(rows, rows)


def _renumbered(lines: Sequence[str], like: Sequence[str]) -> list[str]:
    """Give matching lines their old ids, so that a diff shows a new instruction and not every id that it shifted."""
    old_shapes, shapes = ([_NUMBERED.sub("%", line) for line in side] for side in (like, lines))
    names = {}
    for tag, old_start, old_end, start, end in SequenceMatcher(None, old_shapes, shapes).get_opcodes():
        if tag == "equal" or old_end - old_start == end - start:
            for old, new in zip(like[old_start:old_end], lines[start:end], strict=True):
                if (old_name := _DEFINED.match(old)) and (name := _DEFINED.match(new)):
                    names[name[1]] = old_name[1]
    defined = {name[1] for line in lines if (name := _DEFINED.match(line))}

    def rename(found: re.Match[str]) -> str:
        name = found[0]
        return names.get(name) or (f"{name[0]}new{name[1:]}" if name in defined else name)

    return [_NUMBERED.sub(rename, line) for line in lines]
