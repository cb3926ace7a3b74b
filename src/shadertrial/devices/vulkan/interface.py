"""A module that uses a binding which the pipeline lacks crashes most drivers, and the crash looks like theirs."""

import re
from collections.abc import Sequence, Set
from contextlib import suppress

from shadertrial.devices.protocol import DeviceError
from shadertrial.errors import Error

Place = tuple[int, int]
"""A descriptor set and a binding."""

# `OpDecorate ID DescriptorSet N` and `OpDecorate ID Binding N`
_DECORATION = re.compile(rb"\x47\0\x04\0(....)([\x21\x22])\0\0\0(....)", re.DOTALL)
_BINDING, _SET = b"\x21", b"\x22"


def check_bindings(module: bytes, provided: Set[Place]) -> None:
    """Refuse a module that uses a binding that is not provided. Parsing is slow, so a quick scan comes first."""
    if _declared(module) <= provided:
        return
    for name, (set_index, number) in _used(module):
        if (set_index, number) not in provided:
            raise DeviceError(
                f"The shader uses {name} at descriptor set {set_index}, VulkanBinding {number}, "
                "where the pipeline has no resource."
            )


def _declared(module: bytes) -> set[Place]:
    found = {(id, kind): int.from_bytes(value, "little") for id, kind, value in _DECORATION.findall(module)}
    return {(found.get((id, _SET), 0), number) for (id, kind), number in found.items() if kind == _BINDING}


def _used(module: bytes) -> Sequence[tuple[str, Place]]:
    """The bindings that a module uses. A malformed module has none, nor a library, which may be only partly used."""
    from shadertrial.shaders.reflection import reflect

    used = []
    with suppress(Error):
        reflection = reflect(module)
        for each in reflection.resources if len(reflection.entries) == 1 else ():
            name = f"'{each.name}'" if each.name else "a resource"
            used.append((name, (each.space, each.slot)))
            if each.counter_slot is not None:
                used.append((f"the counter of {name}", (each.space, each.counter_slot)))
    return used
