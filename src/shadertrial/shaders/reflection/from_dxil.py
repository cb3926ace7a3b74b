"""Reflection from DXIL's metadata, and from the flags of its container."""

from shadertrial.records import ModuleFormat
from shadertrial.shaders.dxil import ir, metadata
from shadertrial.shaders.dxil.reader import read_program
from shadertrial.shaders.dxil.values import MISFITS
from shadertrial.shaders.dxil_container import ContainerError, read_container
from shadertrial.shaders.reflection.model import Entry, Feature, Reflection, ShaderResource

_FEATURE_FLAGS = {
    0x1: Feature.FLOAT64,
    0x8000: Feature.INT64,
    0x40000: Feature.NATIVE_16_BIT,
    0x100000: Feature.RAY_QUERY,
    0x400000: Feature.ATOMIC64_TYPED,
    0x800000: Feature.ATOMIC64_SHARED,
}


def reflect_dxil(data: bytes, already_read: ir.Module | None = None) -> Reflection:
    """`already_read` is the container's DXIL part, if the caller has it."""
    container = read_container(data)
    # STAT is the same module without its code, and with the names that DXC strips from DXIL.
    program = container.part("STAT") or container.part("DXIL")
    if not program:
        raise ContainerError("the container has no DXIL")
    flags = container.feature_flags
    module = already_read if already_read and not container.part("STAT") else read_program(program, bodies=False)
    try:
        return Reflection(
            format=ModuleFormat.DXIL,
            entries=tuple(map(_entry, metadata.entries(module))),
            resources=tuple(map(_resource, metadata.declarations(module))),
            features=frozenset(feature for flag, feature in _FEATURE_FLAGS.items() if flags & flag),
            has_root_signature=container.part("RTS0") is not None,
        )
    except MISFITS:
        raise ContainerError("the DXIL's metadata is malformed") from None


def _entry(entry: metadata.Entry) -> Entry:
    sizes = set(entry.wave_sizes)
    return Entry(name=entry.name, stage=entry.stage, wave_size=sizes.pop() if len(sizes) == 1 else 0)


def _resource(declared: metadata.Declaration) -> ShaderResource:
    kind = declared.properties.kind
    return ShaderResource(
        name=declared.name,
        kinds=(kind,) if kind else (),
        space=declared.space,
        slot=declared.register,
        count=declared.count,
        stride=declared.properties.stride,
        size=declared.properties.size,
        has_counter=declared.has_counter,
    )
