"""Which of the pipeline's resources each API hands to each of the shader's."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from shadertrial.pipeline.model import Pipeline, Resource, ResourceKind
from shadertrial.records import ModuleFormat
from shadertrial.shaders.reflection import Reflection, ShaderResource


class Binding(Struct, frozen=True):
    wanted: ShaderResource
    given: Resource | None
    fits: bool
    """Whether the API can serve the shader's resource with one of this kind."""


def bind(pipeline: Pipeline, reflections: Sequence[Reflection]) -> Iterator[Binding]:
    """Pair each resource that the shaders use with the pipeline's. Those of a root signature are left out."""
    resources = pipeline.resources
    wanted = list(dict.fromkeys(each for reflection in reflections for each in reflection.resources))
    # A root signature in the shader can have root constants and static samplers, and goes by the order of resources.
    own_signature = any(reflection.has_root_signature for reflection in reflections)
    for each in wanted:
        if each.kinds and reflections[0].format is ModuleFormat.DXIL:
            binding = _by_register(pipeline, resources, each, wanted)
            if binding.fits or not own_signature or (binding.given and _same_class(binding.given, each)):
                yield binding
        elif each.kinds:
            yield from _by_descriptor(pipeline, each)


def _same_class(given: Resource, wanted: ShaderResource) -> bool:
    return given.kind.register_class == wanted.kinds[0].register_class


def _covers(pipeline: Pipeline, given: Resource, wanted: ShaderResource) -> bool:
    start = given.directx_binding
    return bool(
        start and start.space == wanted.space and 0 <= wanted.slot - start.register < pipeline.array_size(given)
    )


def _by_register(
    pipeline: Pipeline, resources: list[Resource], wanted: ShaderResource, all_wanted: list[ShaderResource]
) -> Binding:
    there = [each for each in resources if _covers(pipeline, each, wanted)]
    if given := next((each for each in there if _same_class(each, wanted)), None):
        return Binding(wanted, given, given.kind in wanted.kinds)
    # The register's letter follows from the kind. So a resource with this number that serves nothing has a wrong kind.
    idle = (
        each
        for each in there
        if not any(other.kinds and _same_class(each, other) and _covers(pipeline, each, other) for other in all_wanted)
        and (each.kind.is_buffer or each.kind.is_texture) == (wanted.kinds[0].is_buffer or wanted.kinds[0].is_texture)
    )
    return Binding(wanted, next(idle, None), fits=False)


def _by_descriptor(pipeline: Pipeline, wanted: ShaderResource) -> Iterator[Binding]:
    resources = pipeline.descriptor_sets[wanted.space].resources if wanted.space < len(pipeline.descriptor_sets) else ()
    slots = [(each, each.vulkan_binding) for each in resources if each.vulkan_binding]
    if given := next((each for each, slot in slots if slot.binding == wanted.slot), None):
        yield Binding(wanted, given, any(_serves_in_vulkan(given.kind, kind) for kind in wanted.kinds))
    elif all(slot.counter_binding != wanted.slot for _, slot in slots):
        yield Binding(wanted, None, fits=False)


_STORAGE_BUFFERS = frozenset(kind for kind in ResourceKind if "Structured" in kind or "ByteAddress" in kind)


def _serves_in_vulkan(given: ResourceKind, wanted: ResourceKind) -> bool:
    if given in _STORAGE_BUFFERS and wanted in _STORAGE_BUFFERS:
        # All four have one type of descriptor, but only a writable one is read back.
        return given.writable or not wanted.writable
    if given is ResourceKind.SAMPLED_TEXTURE_2D and wanted in (ResourceKind.TEXTURE_2D, ResourceKind.SAMPLER):
        return True
    return given is wanted
