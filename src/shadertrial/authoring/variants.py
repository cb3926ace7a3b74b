"""One shader with a type macro, as a shader for each width."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from shadertrial.errors import Error

_FAMILIES = {
    "float": ("half", "float", "double"),
    "int": ("int16_t", "int", "int64_t"),
    "uint": ("uint16_t", "uint", "uint64_t"),
}
_SUFFIXES = {"half": "fp16", "float": "fp32", "double": "fp64", "int": "int32", "uint": "uint32"}


class Variant(Struct, frozen=True):
    path: Path
    macro: str = ""
    type: str = ""


def variants(output: Path, types: str) -> Iterator[Variant]:
    """`types` is empty, or `MACRO=float`, `int` or `uint` for the three widths, or `MACRO=` and a list of types."""
    if not types:
        yield Variant(output)
        return
    if not (found := re.fullmatch(r"([A-Za-z_]\w*)=(\w+(?:,\w+)*)", types, re.ASCII)):
        raise Error(f"expected a macro and its types, such as T=float or T=int,uint, not {types!r}")
    for type in dict.fromkeys(_FAMILIES.get(found[2]) or found[2].split(",")):
        suffix = _SUFFIXES.get(type, type.removesuffix("_t"))
        yield Variant(output.with_name(f"{output.stem}.{suffix}{output.suffix}"), found[1], type)


def with_type(code: str, variant: Variant) -> str:
    """The code with the macro defined at its top, in place of any definition of its own."""
    if not variant.macro:
        return code
    if not re.search(rf"\b{variant.macro}\b", code):
        raise Error(f"it does not use the macro {variant.macro}")
    rest = re.sub(rf"(?m)^[ \t]*#[ \t]*define[ \t]+{variant.macro}\b.*\n", "", code)
    return f"#define {variant.macro} {variant.type}\n{rest}"
