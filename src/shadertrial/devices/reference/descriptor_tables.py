"""Binds a pipeline's resources as Direct3D 12 does: in two heaps, and at the registers that a root signature names."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from shadertrial.devices import root_layout
from shadertrial.devices.layout import mapped_size
from shadertrial.devices.protocol import DeviceError
from shadertrial.devices.reference.resources import Binding, Resources, SamplerState
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Pipeline, Resource, ResourceKind
from shadertrial.shaders.dxil.metadata import Declaration
from shadertrial.shaders.root_signature import UNBOUNDED, ParameterType, RangeType, RootSignature, StaticSampler

_KEEPS_BOUNDS = 0x1 | 0x10000
"""`DESCRIPTORS_VOLATILE` and `DESCRIPTORS_STATIC_KEEPING_BUFFER_BOUNDS_CHECKS`."""
_LETTERS = {RangeType.SRV: "t", RangeType.UAV: "u", RangeType.CBV: "b", RangeType.SAMPLER: "s"}
_ADDRESS_MODES = dict(enumerate(("Repeat", "Mirror", "Clamp", "Border", "MirrorOnce"), 1))
_COMPARISONS = dict(
    enumerate(("Never", "Less", "Equal", "LessEqual", "Greater", "NotEqual", "GreaterEqual", "Always"), 1)
)
_LINEAR_MIPS, _LINEAR_MAGNIFICATION, _LINEAR_MINIFICATION, _ANISOTROPIC = 0x1, 0x4, 0x10, 0x40
_REDUCTION_SHIFT, _EXTREMES = 7, {2: np.fmin, 3: np.fmax}
_BORDERS = {0: (0, 0, 0, 0), 1: (0, 0, 0, 1), 2: (1, 1, 1, 1), 3: (0, 0, 0, 1), 4: (1, 1, 1, 1)}

_Claim = tuple[RangeType, int, range]
"""Registers of one type in one space, for which the root signature has a place."""


def bind_tables(
    resources: Resources, pipeline: Pipeline, signature: RootSignature | None, declared: Sequence[Declaration]
) -> None:
    """Without a root signature in the shader, each resource is at the register that the pipeline gives."""
    claims: list[_Claim] = []
    for samplers in (False, True):
        for resource, slot in root_layout.heap_slots(pipeline, samplers=samplers):
            binding = _add(resources, pipeline, resource)
            resources.heaps.update(((samplers, slot + n), number) for n, number in enumerate(binding.numbers))
            if not signature and resource.heap_index is None:
                if not (where := resource.directx_binding):
                    raise DeviceError(f"Resource '{resource.name}' needs a DirectXBinding or a HeapIndex.")
                claims.append(
                    _bind(resources, root_layout.range_type(resource.kind), where.space, where.register, binding)
                )
    if signature:
        root_layout.check_arguments(pipeline, signature.parameters)
        claims += _bind_ranges(resources, pipeline, signature) + _bind_root(resources, pipeline, signature)
    if signature and len(pipeline.shaders) > 1 and any(_overlap(*pair) for pair in combinations(claims, 2)):
        raise UnsupportedError("the reference device does not bind one register differently for each stage")
    for each in declared:
        # A device refuses to create the pipeline, even if the shader never gets as far as the resource.
        ends = (each.register, each.register + max(each.count, 1) - 1)
        if not all(
            any(claim[:2] == (each.range_type, each.space) and end in claim[2] for claim in claims) for end in ends
        ):
            name = register_name(each.range_type, each.space, each.register)
            raise DeviceError(f"The shader uses {name}, and the root signature does not bind all of it.")


def _overlap(one: _Claim, other: _Claim) -> bool:
    return one[:2] == other[:2] and one[2].start < other[2].stop and other[2].start < one[2].stop


def register_name(range_type: RangeType, space: int, register: int) -> str:
    return f"{_LETTERS[range_type]}{register}" + (f" in space {space}" if space else "")


def _add(resources: Resources, pipeline: Pipeline, resource: Resource) -> Binding:
    if resource.kind is ResourceKind.SAMPLED_TEXTURE_2D:
        raise DeviceError(f"'{resource.name}' is a {resource.kind}, which Direct3D 12 does not have.")
    binding = resources.add(resource)
    for region in resources.regions_of(binding):
        if (mapped := mapped_size(resource, region.size)) < region.size:
            if resource.kind.is_texture or resource.kind.is_typed_buffer:
                raise UnsupportedError(f"the reference device does not implement a {resource.kind} with unmapped tiles")
            region.mapped = mapped
    return binding


def _bind(resources: Resources, range_type: RangeType, space: int, register: int, binding: Binding) -> _Claim:
    resources.registers.update(((range_type, space, register + n), number) for n, number in enumerate(binding.numbers))
    return range_type, space, range(register, register + binding.count)


def _bind_ranges(resources: Resources, pipeline: Pipeline, signature: RootSignature) -> list[_Claim]:
    """From version 1.1, a buffer has bounds only if its range asks ("Resource Binding", descriptor range flags)."""
    claims: list[_Claim] = []
    for table in root_layout.tables(pipeline, signature.parameters):
        following = 0
        for each in signature.parameters[table.index].ranges:
            start = following if each.offset == UNBOUNDED else each.offset
            following = start + each.count
            claims.append((each.type, each.space, range(each.register, each.register + each.count)))
            for (samplers, slot), number in resources.heaps.items():
                if samplers == table.samplers and start <= slot - table.start < following:
                    resources.registers[each.type, each.space, each.register + slot - table.start - start] = number
                    if signature.version > 1 and not each.flags & _KEEPS_BOUNDS:
                        resources.regions[number].robust = resources.owners[number].kind.is_texture
    return claims


def _bind_root(resources: Resources, pipeline: Pipeline, signature: RootSignature) -> list[_Claim]:
    """Root descriptors and root constants have no bounds."""
    claims = []
    for argument, parameter in zip(pipeline.root_parameters, signature.parameters, strict=False):
        if parameter.type is not ParameterType.TABLE:
            resource = argument.resource or Resource(name=argument.name, kind=ResourceKind.CONSTANT_BUFFER)
            binding = _add(resources, pipeline, resource)
            resources.regions[binding.first].robust = False
            resources.root_descriptors.add(binding.first)
            claims.append(
                _bind(resources, root_layout.range_type(resource.kind), parameter.space, parameter.register, binding)
            )
    for static in signature.samplers:
        binding = resources.add_sampler(_sampler(static))
        claims.append(_bind(resources, RangeType.SAMPLER, static.space, static.register, binding))
    return claims


def _sampler(static: StaticSampler) -> SamplerState:
    if not {static.address_u, static.address_v} <= _ADDRESS_MODES.keys():
        raise DeviceError(f"The static sampler s{static.register} has an address mode that does not exist.")
    return SamplerState(
        name=f"the static sampler s{static.register}",
        min_filter="Linear" if static.filter & _LINEAR_MINIFICATION else "Nearest",
        mag_filter="Linear" if static.filter & _LINEAR_MAGNIFICATION else "Nearest",
        address=_ADDRESS_MODES[static.address_u],
        vertical_address=_ADDRESS_MODES[static.address_v],
        border=_BORDERS.get(static.border_color, _BORDERS[0]),
        blends_mips=bool(static.filter & _LINEAR_MIPS),
        anisotropic=bool(static.filter & _ANISOTROPIC),
        extreme=_EXTREMES.get(static.filter >> _REDUCTION_SHIFT & 3),
        min_lod=static.min_lod,
        max_lod=static.max_lod,
        mip_lod_bias=static.mip_lod_bias,
        comparison_op=_COMPARISONS.get(static.comparison, "Never"),
    )
