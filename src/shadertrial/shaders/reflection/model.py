"""The reflection record. Its kinds and stages are those of the pipeline language."""

from enum import StrEnum

from msgspec import Struct

from shadertrial.pipeline.model import ResourceKind, Stage
from shadertrial.records import ModuleFormat


class Feature(StrEnum):
    """Something that only some devices can do."""

    FLOAT16 = "16-bit floats"
    INT16 = "16-bit integers"
    NATIVE_16_BIT = "16-bit types"
    """16-bit floats or integers, for which DXIL has a single flag."""
    FLOAT64 = "doubles"
    INT64 = "64-bit integers"
    ATOMIC64_BUFFER = "64-bit atomics on buffers"
    ATOMIC64_SHARED = "64-bit atomics on group-shared memory"
    ATOMIC64_TYPED = "64-bit atomics on typed resources"
    MESH = "mesh shaders"
    RAY_QUERY = "ray queries"
    RAY_PIPELINE = "ray-tracing shaders"


class ShaderResource(Struct, frozen=True, kw_only=True):
    name: str
    """The resource's name, or empty if the module was stripped of names."""
    kinds: tuple[ResourceKind, ...]
    """What it may have been declared as: several if the module cannot tell, none if no pipeline can supply it."""
    space: int
    slot: int
    """The register's space and number in DXIL, the descriptor set and binding in SPIR-V."""
    count: int = 1
    """The length of the resource's array, or 0 for an unbounded one."""
    stride: int = 0
    """The bytes in an element of a structured buffer."""
    size: int = 0
    """The bytes that a constant buffer declares."""
    reach: int | None = None
    """How far into a constant buffer the shader certainly reads, in bytes; None if that is not known."""
    has_counter: bool = False
    counter_slot: int | None = None
    """In SPIR-V a counter has a binding of its own."""


class Entry(Struct, frozen=True, kw_only=True):
    name: str
    stage: Stage | None
    wave_size: int = 0
    """The N of the entry point's `[WaveSize(N)]`, or 0 without one."""


class Reflection(Struct, frozen=True, kw_only=True):
    format: ModuleFormat
    entries: tuple[Entry, ...]
    resources: tuple[ShaderResource, ...]
    """The resources that the shader uses. Unused ones are left out."""
    features: frozenset[Feature]
    has_root_signature: bool = False
