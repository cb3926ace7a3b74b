"""Repairs of resources that reach the wrong declaration of the shader, or none."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.pipeline.model import Resource
from shadertrial.records import ModuleFormat
from shadertrial.repairs.declarations import Slot, documented_bindings
from shadertrial.repairs.draft import Draft, NotEditableError
from shadertrial.repairs.model import Edit, Mistake, Repair
from shadertrial.shaders.reflection import reflect

_MOST_SWAPS = 10


class _Misplaced(Struct, frozen=True):
    """A resource that the pipeline binds at one place and the module looks for at another."""

    name: str
    resource: Resource
    given: Slot
    wanted: Slot


def misplaced_resources(draft: Draft) -> Iterator[Repair]:
    """Bind each resource where the declaration that it is meant for is. One repair covers both formats if it can."""
    found = {}
    for format, repair in ((ModuleFormat.SPIRV, _for_vulkan), (ModuleFormat.DXIL, _for_direct3d)):
        with suppress(Error):
            found[format] = repair(draft)
    if draft.route.format and (own := found.get(draft.route.format)):
        if len(found) > 1:
            edits = dict.fromkeys(edit for each in (own, *found.values()) for edit in each.edits)
            yield Repair(
                mistake=Mistake.BINDINGS,
                problem=own.problem,
                action=", and ".join(each.action for each in found.values()),
                edits=tuple(edits),
                documented=all(each.documented for each in found.values()),
            )
        yield own


def swapped_resources(draft: Draft) -> Iterator[Repair]:
    """Two resources of one kind have each other's places in every API, so that only the results can tell."""
    pairs = (pair for pair in combinations(draft.pipeline.resources, 2) if pair[0].kind is pair[1].kind)
    for first, second in islice(pairs, _MOST_SWAPS):
        edits = draft.set(_trail(draft, first, "Name"), second.name) + draft.set(
            _trail(draft, second, "Name"), first.name
        )
        if edits:
            yield Repair(
                mistake=Mistake.BINDINGS,
                problem=f"`{first.name}` and `{second.name}` have each other's bindings",
                action="swap them",
                edits=tuple(edits),
                certain=False,
            )


def _for_vulkan(draft: Draft) -> Repair:
    slots = _slots(draft, ModuleFormat.SPIRV)
    given = {
        resource: Slot(resource.vulkan_binding.binding, number)
        for number, each in enumerate(draft.pipeline.descriptor_sets)
        for resource in each.resources
        if resource.vulkan_binding
    }
    misplaced = _misplaced(draft, slots, given)
    first, declared = misplaced[0], {each.name: each for each in draft.declarations}
    documented = documented_bindings(draft.declarations)
    is_explicit = all(each.name in declared and declared[each.name].vk_binding for each in misplaced)
    has_registers = all(each.name in declared and declared[each.name].register for each in misplaced)
    fits = len(set(slots.values())) == len(slots) and all(each.given.space == each.wanted.space for each in misplaced)
    edits: list[Edit] = []
    if fits and (is_explicit or has_registers):
        action = f"give `{first.resource.name}` `Binding: {first.wanted.number}`"
        for each in misplaced:
            edits += draft.set(_trail(draft, each.resource, "VulkanBinding", "Binding"), each.wanted.number)
    else:
        action = f"declare `{first.name}` with `{_attribute(first.given)}`"
        # Implicit bindings move up as others become explicit, so each declaration gets its own.
        moved = {each.name for each in misplaced}
        for name in sorted(slots, key=lambda name: name != first.name):
            declaration, resource = declared.get(name), draft.resource_for(name)
            if not declaration or not resource or resource not in given or declaration.vk_binding:
                continue
            if name in moved or not declaration.register:
                edits.append(Edit(declaration.start, "", f"{_attribute(given[resource])} "))
    if not edits:
        raise NotEditableError("the declarations are not found")
    return Repair(
        mistake=Mistake.BINDINGS,
        problem=f"SPIR-V has `{first.name}` at binding {_place(first.wanted, 'set')}, "
        f"and the pipeline has it at {_place(first.given, 'set')}",
        action=_and_others(action, len(edits) > 1),
        edits=tuple(edits),
        documented=all(documented.get(name) == slot for name, slot in slots.items()),
    )


def _for_direct3d(draft: Draft) -> Repair:
    slots = _slots(draft, ModuleFormat.DXIL)
    bound = ((each, each.directx_binding) for each in draft.pipeline.resources)
    misplaced = _misplaced(draft, slots, {each: Slot(at.register, at.space) for each, at in bound if at})
    first, declared = misplaced[0], {each.name: each.register for each in draft.declarations}
    edits: list[Edit] = []
    for each in misplaced:
        edits += draft.set(_trail(draft, each.resource, "DirectXBinding", "Register"), each.wanted.number)
        edits += draft.set(_trail(draft, each.resource, "DirectXBinding", "Space"), each.wanted.space)
    # Which register a declaration without one gets is defined by what DXC does.
    is_dxc = draft.route.compiler.family == "DXC"
    return Repair(
        mistake=Mistake.BINDINGS,
        problem=f"DXIL has `{first.name}` at register {_place(first.wanted, 'space')}, "
        f"and the pipeline has it at {_place(first.given, 'space')}",
        action=_and_others(f"bind `{first.resource.name}` to that register", len(misplaced) > 1),
        edits=tuple(edits),
        documented=all(
            name in declared and (declared[name] == slot if declared[name] else is_dxc) for name, slot in slots.items()
        ),
    )


def _slots(draft: Draft, format: ModuleFormat) -> dict[str, Slot]:
    return {each.name: Slot(each.slot, each.space) for each in reflect(draft.module(format)).resources}


def _misplaced(draft: Draft, slots: dict[str, Slot], given: dict[Resource, Slot]) -> list[_Misplaced]:
    meant = ((name, draft.resource_for(name)) for name in slots)
    found = [_Misplaced(name, each, given[each], slots[name]) for name, each in meant if each and each in given]
    if not (misplaced := [each for each in found if each.given != each.wanted]):
        raise NotEditableError("every resource is in its place")
    return misplaced


def _trail(draft: Draft, resource: Resource, *keys: str) -> tuple[str | int, ...]:
    for number, each in enumerate(draft.pipeline.descriptor_sets):
        if resource in each.resources:
            return "DescriptorSets", number, "Resources", each.resources.index(resource), *keys
    raise NotEditableError("a root descriptor has no binding")


def _attribute(slot: Slot) -> str:
    return f"[[vk::binding({slot.number}, {slot.space})]]" if slot.space else f"[[vk::binding({slot.number})]]"


def _place(slot: Slot, space: str) -> str:
    return f"{slot.number} of {space} {slot.space}" if slot.space else str(slot.number)


def _and_others(action: str, several: bool) -> str:
    return f"{action}, and the others likewise" if several else action
