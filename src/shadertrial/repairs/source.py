"""Repairs of the HLSL and of the flags that it is compiled with."""

import re
from collections.abc import Iterator
from itertools import islice

from shadertrial.devices.reference import rules
from shadertrial.records import ModuleFormat
from shadertrial.repairs.draft import Draft
from shadertrial.repairs.model import Edit, Mistake, Repair

_NATIVE_16_BIT = "-enable-16bit-types"
_NEEDS_SHADER_MODEL = re.compile(r"(?i)shader ?model|\b[a-z]s_6_\d")
_LATEST_MINOR = 9
_BARRIER = "GroupMemoryBarrierWithGroupSync();"
_MOST_BARRIERS = 12
_CPP_CAST = re.compile(r"\bstatic_cast\s*<([^<>;]+)>")


def native_16_bit_types(draft: Draft) -> Iterator[Repair]:
    """`half` has 32 bits, and the other 16-bit types do not exist, unless a flag says otherwise."""
    if not (found := re.search(r"\b(half|float16_t|u?int16_t|min16[a-z]+)", draft.code)):
        return
    if removal := draft.remove_flag(_NATIVE_16_BIT[1:]):
        problem, action = (
            f"`{found[1]}` has 16 bits, and the test takes it for 32",
            f"expect what 16 bits give, or compile without `{_NATIVE_16_BIT}`",
        )
        yield Repair(mistake=Mistake.FLAG, problem=problem, action=action, edits=tuple(removal), certain=False)
    else:
        yield Repair(
            mistake=Mistake.FLAG,
            problem=f"the test takes `{found[1]}` for a 16-bit type, which it is only with a flag",
            action=f"compile with `{_NATIVE_16_BIT}`",
            edits=(*draft.add_flag(_NATIVE_16_BIT), *draft.raise_shader_model(2)),
        )


def shader_model(draft: Draft) -> Iterator[Repair]:
    """DXC holds DXIL to the profile's shader model, and lets SPIR-V use most of what came later."""
    if _NEEDS_SHADER_MODEL.search(draft.result.message):
        for minor in range(1, _LATEST_MINOR + 1):
            if edits := draft.raise_shader_model(minor):
                yield Repair(
                    mistake=Mistake.FLAG,
                    problem="the shader needs a later shader model than its profile has",
                    action=f"compile for shader model 6.{minor}",
                    edits=tuple(edits),
                    documented=draft.route.compiler.family == "DXC" and draft.route.format is ModuleFormat.DXIL,
                )


def cpp_casts(draft: Draft) -> Iterator[Repair]:
    """Clang takes C++'s `static_cast`, which HLSL 2021 reserves and does not have."""
    casts = [
        Edit(each.start(), draft.text[slice(*each.span())], f"({each[1]})") for each in _CPP_CAST.finditer(draft.code)
    ]
    if casts and re.search("C\\+\\+-style cast|static_cast", draft.result.message):
        yield Repair(
            mistake=Mistake.NOT_HLSL,
            problem="`static_cast` is C++, and not HLSL",
            action="write a cast as in C",
            edits=tuple(casts),
            documented=True,
        )


def barriers(draft: Draft) -> Iterator[Repair]:
    """Where there is a race, put a barrier before each line in turn that names group-shared memory."""
    shared = re.findall(r"\bgroupshared\s[^;=\[]*?(\w+)\s*[;\[]", draft.code)
    if not shared or all(each.finding.rule != rules.RACING_READ.name for each in draft.result.hazards):
        return
    # A statement starts after another one, or after a brace.
    statement = re.compile(rf"(?<=[;{{}}])\s*?([ \t]*)(?=\S)(?!groupshared|else)(?=[^;{{}}]*\b({'|'.join(shared)})\b)")
    for found in islice(statement.finditer(draft.code), _MOST_BARRIERS):
        gap = draft.line_end + found[1] if "\n" in found[0] else " "
        yield Repair(
            mistake=Mistake.BARRIER,
            problem=f"invocations race on `{found[2]}`",
            action=f"add `{_BARRIER[:-1]}`",
            edits=(Edit(found.end(), "", _BARRIER + gap),),
            certain=False,
        )
