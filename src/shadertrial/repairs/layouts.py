"""Repairs of data that is packed for one layout and read with another, and of matrices in the wrong order."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from shadertrial.records import ModuleFormat
from shadertrial.repairs.draft import Draft, NotEditableError
from shadertrial.repairs.model import Edit, Mistake, Repair
from shadertrial.repairs.spirv_layout import Packing, has_documented_layout, packings
from shadertrial.repairs.trials import Passing, try_route
from shadertrial.routes.route import Route

DX_LAYOUT = "-fvk-use-dx-layout"
_ANY_LAYOUT = r"fvk-use-\w+-layout"
_MATRIX = re.compile(
    r"\b(?:(row_major|column_major)\s+)?(?:[a-z]\w*[1-4]x[1-4]|matrix(?:\s*<[^<>;]*>)?)\s+(\w+)\s*[;\[:,]"
)
_OTHER_ORDER = {"row_major": "column_major", "column_major": "row_major"}
_MOST_MATRICES = 4


class _Layout(Struct, frozen=True):
    flags: tuple[str, ...]
    name: str


_WRITTEN_FOR = (
    _Layout((), "Vulkan's default layout"),
    _Layout(("-fvk-use-scalar-layout",), "a layout without padding, as in C"),
    _Layout(("-fvk-use-gl-layout",), "OpenGL's layout"),
)


def layout_flag(draft: Draft) -> Iterator[Repair]:
    """The data is packed for Direct3D, and DXC packs SPIR-V's buffers otherwise unless it is told not to."""
    if draft.route.format is not ModuleFormat.SPIRV or draft.flags(_ANY_LAYOUT):
        return
    module = draft.module(ModuleFormat.SPIRV)
    own, direct3d = packings(module), packings(draft.module(ModuleFormat.SPIRV, DX_LAYOUT))
    if moved := _differing(own, direct3d):
        yield Repair(
            mistake=Mistake.LAYOUT,
            problem=f"the data of `{moved[0]}` is packed for Direct3D, and SPIR-V has another layout by default",
            action=f"compile with `{DX_LAYOUT}`",
            edits=tuple(draft.add_flag(DX_LAYOUT)),
            documented=has_documented_layout(module) and _only_packing_differs(draft, direct3d, own),
        )


def _only_packing_differs(draft: Draft, given: dict[str, Packing], wanted: dict[str, Packing]) -> bool:
    """Whether the failing module passes on data that is packed for it, if that can be tried.

    The flag changes more of the compiler's work than the layout, so it might only steer around a bug.
    """
    try:
        edits = [
            edit for name in _differing(given, wanted) for edit in _repacked(draft, name, given[name], wanted[name])
        ]
    except NotEditableError:
        return True
    repacked = draft.edited(edits)
    return bool(draft.checks) or try_route(repacked.builds, draft.route, thorough=False).passing is Passing.PASSES


def repacked_data(draft: Draft) -> Iterator[Repair]:
    """The data is packed for another layout than Direct3D's, which is the only one that all APIs can be given."""
    dxc = next((Route(each, None) for each in draft.builds.builder.compilers if each.family == "DXC"), None)
    has_flag = bool(draft.flags(DX_LAYOUT[1:]))
    if not dxc or (draft.flags(_ANY_LAYOUT) and not has_flag):
        return
    plain = draft.edited(draft.remove_flag(_ANY_LAYOUT))
    wanted = packings(plain.module(ModuleFormat.SPIRV, DX_LAYOUT, route=dxc))
    if all(each.contents.is_plain for each in wanted.values()):
        return
    default = plain.module(ModuleFormat.SPIRV, route=dxc)
    flag = draft.add_flag(DX_LAYOUT) if not has_flag and _differing(packings(default), wanted) else []
    for layout in _WRITTEN_FOR:
        given = packings(plain.module(ModuleFormat.SPIRV, *layout.flags, route=dxc))
        moved = _differing(given, wanted)
        for names in filter(None, [moved, *([each] for each in moved if len(moved) > 1)]):
            if edits := [edit for name in names for edit in _repacked(draft, name, given[name], wanted[name])]:
                yield Repair(
                    mistake=Mistake.LAYOUT,
                    problem=f"the data of `{names[0]}` is packed for {layout.name}, and the shader has Direct3D's",
                    action="pack it for Direct3D" + (f", and compile with `{DX_LAYOUT}`" if flag else ""),
                    edits=(*edits, *flag),
                    documented=not has_flag and not layout.flags and has_documented_layout(default),
                    certain=False,
                )


def _differing(ours: dict[str, Packing], theirs: dict[str, Packing]) -> list[str]:
    return [name for name in ours if name in theirs and ours[name] != theirs[name]]


def _repacked(draft: Draft, name: str, given: Packing, wanted: Packing) -> Iterator[Edit]:
    if len(given.numbers) != len(wanted.numbers) or not (own := draft.buffer_for(name)):
        raise NotEditableError("the layouts cannot be matched")
    for buffer in (own, *draft.compared_with(own.name)):
        if draft.written(*draft.trail(buffer, "FillSize")):
            size = len(_moved(buffer.data[0], given, wanted))
            yield from draft.set(draft.trail(buffer, "FillSize"), size)
        else:
            yield from draft.set_data(buffer, [_moved(block, given, wanted) for block in buffer.data])
        if buffer.stride and wanted.stride:
            yield from draft.set(draft.trail(buffer, "Stride"), wanted.stride)


def _moved(block: bytes, given: Packing, wanted: Packing) -> bytes:
    """The block with each number at the offset that `wanted` has for it, and zeros between."""
    count = -(-len(block) // given.stride) if given.stride else 1
    rows = -(-max((offset + size for offset, size in wanted.numbers), default=0) // 16)
    moved = bytearray(count * wanted.stride or rows * 16)
    for element in range(count):
        for (source, size), (target, _) in zip(given.numbers, wanted.numbers, strict=True):
            start, to = element * given.stride + source, element * wanted.stride + target
            moved[to : to + size] = block[start : start + size].ljust(size, b"\0")
    return bytes(moved)


def matrix_order(draft: Draft) -> Iterator[Repair]:
    """Matrices are stored column by column unless a keyword or `-Zpr` says otherwise, and people write rows."""
    if not re.search(r"\w[1-4]x[1-4]\b|\bmatrix\b", draft.code):
        return
    by_rows = draft.remove_flag("Zpr")
    default = "row_major" if by_rows else "column_major"
    for found in islice(_MATRIX.finditer(draft.code), _MOST_MATRICES):
        now = found[1] or default
        other = _OTHER_ORDER[now]
        edit = Edit(found.start(), found[1], other) if found[1] else Edit(found.start(), "", f"{other} ")
        yield Repair(
            mistake=Mistake.MATRIX_ORDER,
            problem=f"`{found[2]}` is {_hyphenated(now)}, and its data is {_hyphenated(other)}",
            action=f"declare `{found[2]}` as `{other}`",
            edits=(edit,),
        )
    yield Repair(
        mistake=Mistake.MATRIX_ORDER,
        problem=f"the matrices are {_hyphenated(default)}, and their data is {_hyphenated(_OTHER_ORDER[default])}",
        action="compile without `-Zpr`" if by_rows else "compile with `-Zpr`",
        edits=tuple(by_rows or [*draft.remove_flag("Zpc"), *draft.add_flag("-Zpr")]),
    )
    yield from _transposed_data(draft)


def _transposed_data(draft: Draft) -> Iterator[Repair]:
    """`-Zpr` does not reach every matrix, such as the elements of a structured buffer in DXIL."""
    for name, packing in packings(draft.module(ModuleFormat.SPIRV)).items():
        if edits := tuple(_repacked(draft, name, packing.transposed(), packing)):
            yield Repair(
                mistake=Mistake.MATRIX_ORDER,
                problem=f"the data of `{name}` has its matrices' rows where the shader has their columns",
                action="transpose the data",
                edits=edits,
                certain=False,
            )


def _hyphenated(keyword: str) -> str:
    return keyword.replace("_", "-")
