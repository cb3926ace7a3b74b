"""The resources that a test's HLSL declares, read from its text. They only suggest repairs, which are then tried."""

import re
from collections.abc import Iterator

from msgspec import Struct

_RESOURCE = re.compile(
    r"(?P<attributes>(?:\[\[[^\]]*\]\]\s*)*)(?:globallycoherent\s+)?\b(?P<kind>[ct]buffer|Sampler\w*State"
    r"|(?:RW|Append|Consume|RasterizerOrdered)?(?:Structured|ByteAddress|Constant)?Buffer|(?:RW)?Texture\d\w+)\b\s*"
    r"(?:<\s*(?P<element>[^;{}()]*?)\s*>\s*)?\b(?P<name>\w+)\s*(?:\[[^\]]*\]\s*)*"
    r"(?::\s*register\s*\(\s*(?P<letter>[btus])(?P<register>\d{1,9})\s*(?:,\s*space(?P<space>\d{1,10})\s*)?\)\s*)?[;{]"
)
_VK_BINDING = re.compile(r"vk::binding\s*\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\)")


class Slot(Struct, frozen=True):
    """A register and its space, or a binding and its descriptor set."""

    number: int
    space: int


class Declaration(Struct, frozen=True, kw_only=True):
    name: str
    start: int
    end: int
    """Its offsets in the test's text. It ends after its `;`, or after the `{` of a `cbuffer`."""
    element: str
    """The type between its angle brackets, or nothing."""
    letter: str
    """The class of its register: b, t, u or s. It is empty if there is no `register`."""
    register: Slot | None
    vk_binding: Slot | None


def declarations(code: str) -> Iterator[Declaration]:
    for found in _RESOURCE.finditer(code):
        binding = _VK_BINDING.search(found["attributes"])
        yield Declaration(
            name=found["name"],
            start=found.start(),
            end=found.end(),
            element=found["element"] or "",
            letter=found["letter"] or "",
            register=Slot(int(found["register"]), int(found["space"] or 0)) if found["register"] else None,
            vk_binding=Slot(int(binding[1]), int(binding[2] or 0)) if binding else None,
        )


def documented_bindings(declared: list[Declaration]) -> dict[str, Slot]:
    """Each resource's Vulkan binding, by "HLSL register and Vulkan binding" in DXC's docs/SPIR-V.rst.

    That is its `vk::binding`, or else the number and space of its `register`, or else the first free one of set 0.
    """
    slots = {each.name: slot for each in declared if (slot := each.vk_binding or each.register)}
    for each in declared:
        free = (Slot(number, 0) for number in range(len(declared)) if Slot(number, 0) not in slots.values())
        if each.name not in slots:
            slots[each.name] = next(free)
    return slots
