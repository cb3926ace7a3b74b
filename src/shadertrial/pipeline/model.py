"""The pipeline that a test describes, in terms of no particular API. docs/pipeline.md is the reference."""

from enum import Enum, StrEnum

from msgspec import Struct


class Format(StrEnum):
    """How a buffer's bytes are written in YAML."""

    HEX8 = "Hex8"
    HEX16 = "Hex16"
    HEX32 = "Hex32"
    HEX64 = "Hex64"
    UINT16 = "UInt16"
    UINT32 = "UInt32"
    UINT64 = "UInt64"
    INT16 = "Int16"
    INT32 = "Int32"
    INT64 = "Int64"
    FLOAT16 = "Float16"
    FLOAT32 = "Float32"
    FLOAT64 = "Float64"
    DEPTH32 = "Depth32"
    BOOL = "Bool"

    @property
    def size(self) -> int:
        """Bytes in one element."""
        return _FORMAT_SIZES[self]


_FORMAT_SIZES = {
    format: 4 if format is Format.BOOL else int("".join(filter(str.isdigit, format))) // 8 for format in Format
}


class Stage(StrEnum):
    COMPUTE = "Compute"
    VERTEX = "Vertex"
    HULL = "Hull"
    DOMAIN = "Domain"
    GEOMETRY = "Geometry"
    PIXEL = "Pixel"
    AMPLIFICATION = "Amplification"
    MESH = "Mesh"
    RAY_GENERATION = "RayGeneration"
    MISS = "Miss"
    CLOSEST_HIT = "ClosestHit"
    ANY_HIT = "AnyHit"
    INTERSECTION = "Intersection"
    CALLABLE = "Callable"


class PipelineKind(Enum):
    COMPUTE = "compute"
    RASTER = "raster"
    MESH = "mesh"
    RAY_TRACING = "ray-tracing"


class ResourceKind(StrEnum):
    BUFFER = "Buffer"
    RW_BUFFER = "RWBuffer"
    STRUCTURED_BUFFER = "StructuredBuffer"
    RW_STRUCTURED_BUFFER = "RWStructuredBuffer"
    BYTE_ADDRESS_BUFFER = "ByteAddressBuffer"
    RW_BYTE_ADDRESS_BUFFER = "RWByteAddressBuffer"
    CONSTANT_BUFFER = "ConstantBuffer"
    TEXTURE_2D = "Texture2D"
    RW_TEXTURE_2D = "RWTexture2D"
    TEXTURE_2D_ARRAY = "Texture2DArray"
    RW_TEXTURE_2D_ARRAY = "RWTexture2DArray"
    SAMPLED_TEXTURE_2D = "SampledTexture2D"
    SAMPLER = "Sampler"
    ACCELERATION_STRUCTURE = "AccelerationStructure"

    @property
    def writable(self) -> bool:
        return self.startswith("RW")

    @property
    def register_class(self) -> str:
        """The letter of its registers in HLSL."""
        letters = {ResourceKind.CONSTANT_BUFFER: "b", ResourceKind.SAMPLER: "s"}
        return letters.get(self, "u" if self.writable else "t")

    @property
    def is_texture(self) -> bool:
        return "Texture" in self

    @property
    def is_texture_array(self) -> bool:
        return self.endswith("Array")

    @property
    def is_buffer(self) -> bool:
        return self.endswith("Buffer")

    @property
    def is_typed_buffer(self) -> bool:
        return self in (ResourceKind.BUFFER, ResourceKind.RW_BUFFER)

    @property
    def has_sampler(self) -> bool:
        return self in (ResourceKind.SAMPLER, ResourceKind.SAMPLED_TEXTURE_2D)


class Rule(StrEnum):
    EXACT = "BufferExact"
    ULP = "BufferFloatULP"
    EPSILON = "BufferFloatEpsilon"


class SpecializationConstant(Struct, frozen=True, kw_only=True):
    constant_id: int
    type: Format
    value: str
    """The value as the YAML spells it."""
    data: bytes
    """The value as bytes."""


class Shader(Struct, frozen=True, kw_only=True):
    stage: Stage
    entry: str
    specialization_constants: tuple[SpecializationConstant, ...] = ()


class OutputProps(Struct, frozen=True, kw_only=True):
    """A buffer's shape as an image. Its data runs slice by slice, and within a slice from the largest mip."""

    height: int = 0
    width: int = 0
    depth: int = 0
    mip_levels: int = 1
    array_slices: int = 1


class Buffer(Struct, frozen=True, kw_only=True):
    name: str
    format: Format
    data: tuple[bytes, ...]
    """One block for each element of a resource array; all have one size."""
    channels: int = 1
    stride: int = 0
    output_props: OutputProps = OutputProps()
    counters: tuple[int, ...] = ()
    """One for each block, once a device has run a pipeline that binds the buffer with a counter."""

    @property
    def size(self) -> int:
        return len(self.data[0])

    @property
    def element_size(self) -> int:
        return self.stride or self.format.size * self.channels


class Sampler(Struct, frozen=True, kw_only=True):
    name: str
    kind: str = "Sampler"
    min_filter: str = "Linear"
    mag_filter: str = "Linear"
    address: str = "Clamp"
    min_lod: float = 0.0
    max_lod: float = 3.4028234663852886e38
    mip_lod_bias: float = 0.0
    comparison_op: str = "Never"


class Expectation(Struct, frozen=True, kw_only=True):
    """An entry under `Results`."""

    name: str
    rule: Rule
    actual: str
    expected: str
    ulps: int = 0
    epsilon: float = 0.0
    denorm_mode: str = "Any"
    zero_tolerance: float = 0.0


class DirectXBinding(Struct, frozen=True, kw_only=True):
    register: int
    space: int


class VulkanBinding(Struct, frozen=True, kw_only=True):
    binding: int
    counter_binding: int | None = None


class Resource(Struct, frozen=True, kw_only=True):
    name: str
    """The name of a buffer, a sampler (both, for a sampled texture) or a top-level acceleration structure."""
    kind: ResourceKind
    has_counter: bool = False
    tiles_mapped: int | None = None
    is_reserved: bool = False
    directx_binding: DirectXBinding | None = None
    vulkan_binding: VulkanBinding | None = None
    heap_index: int | None = None


class DescriptorSet(Struct, frozen=True, kw_only=True):
    resources: tuple[Resource, ...]


class RootParameter(Struct, frozen=True, kw_only=True):
    kind: str
    """`Constant` (with `name`), `RootDescriptor` (with `resource`) or `DescriptorTable`."""
    name: str = ""
    resource: Resource | None = None


class VertexAttribute(Struct, frozen=True, kw_only=True):
    format: Format
    channels: int
    offset: int
    name: str


class Bindings(Struct, frozen=True, kw_only=True):
    vertex_buffer: str = ""
    vertex_attributes: tuple[VertexAttribute, ...] = ()
    render_target: str = ""
    topology: str = "TriangleList"
    patch_control_points: int | None = None

    @property
    def vertex_stride(self) -> int:
        return sum(attribute.format.size * attribute.channels for attribute in self.vertex_attributes)


class PushConstantValue(Struct, frozen=True, kw_only=True):
    format: Format
    offset: int
    data: bytes


class PushConstantBlock(Struct, frozen=True, kw_only=True):
    stage: Stage
    values: tuple[PushConstantValue, ...]

    @property
    def content(self) -> bytes:
        """The values laid out at their offsets, with zeros between."""
        block = bytearray(max((value.offset + len(value.data) for value in self.values), default=0))
        for value in self.values:
            block[value.offset : value.offset + len(value.data)] = value.data
        return bytes(block)


class DispatchParameters(Struct, frozen=True, kw_only=True):
    group_count: tuple[int, int, int] = (1, 1, 1)
    vertex_count: int | None = None


class Triangles(Struct, frozen=True, kw_only=True):
    vertex_buffer: str
    vertex_format: str = "RGB32Float"
    vertex_stride: int = 12
    vertex_count: int
    index_buffer: str = ""
    index_format: str = "Uint32"
    index_count: int = 0
    opaque: bool = True
    transform: tuple[float, ...] = ()
    """Empty, or 3 x 4 in row-major order."""


class Boxes(Struct, frozen=True, kw_only=True):
    """An entry under `AABBs`."""

    buffer: str
    count: int
    stride: int = 24
    opaque: bool = True


class BottomLevel(Struct, frozen=True, kw_only=True):
    name: str
    triangles: tuple[Triangles, ...] = ()
    boxes: tuple[Boxes, ...] = ()


IDENTITY_TRANSFORM = (1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0)


class Instance(Struct, frozen=True, kw_only=True):
    bottom_level: str
    transform: tuple[float, ...] = IDENTITY_TRANSFORM
    id: int = 0
    mask: int = 0xFF
    hit_group_offset: int = 0
    flags: tuple[str, ...] = ()


class TopLevel(Struct, frozen=True, kw_only=True):
    name: str
    instances: tuple[tuple[Instance, ...], ...]
    """One list for each element of a resource array."""


class RayTracingConfig(Struct, frozen=True, kw_only=True):
    max_recursion_depth: int = 1
    max_payload_size: int = 0
    max_attribute_size: int = 8
    flags: int | None = None


class HitGroup(Struct, frozen=True, kw_only=True):
    name: str
    type: str = "Triangles"
    closest_hit: str
    any_hit: str | None = None
    intersection: str | None = None


class ShaderRecord(Struct, frozen=True, kw_only=True):
    shader_name: str
    local_root_data: bytes = b""


class ShaderBindingTable(Struct, frozen=True, kw_only=True):
    ray_gen: ShaderRecord
    miss: tuple[ShaderRecord, ...] = ()
    hit_group: tuple[ShaderRecord, ...] = ()
    callable: tuple[ShaderRecord, ...] = ()


class Pipeline(Struct, frozen=True, kw_only=True):
    """A loaded pipeline. Loading has checked that every name in it refers to something."""

    kind: PipelineKind
    shaders: tuple[Shader, ...]
    root_parameters: tuple[RootParameter, ...] = ()
    buffers: tuple[Buffer, ...]
    samplers: tuple[Sampler, ...] = ()
    results: tuple[Expectation, ...] = ()
    descriptor_sets: tuple[DescriptorSet, ...]
    bindings: Bindings = Bindings()
    push_constants: tuple[PushConstantBlock, ...] = ()
    bottom_levels: tuple[BottomLevel, ...] = ()
    top_levels: tuple[TopLevel, ...] = ()
    ray_tracing_config: RayTracingConfig | None = None
    hit_groups: tuple[HitGroup, ...] = ()
    shader_binding_table: ShaderBindingTable | None = None
    dispatch: DispatchParameters = DispatchParameters()

    @property
    def outputs(self) -> set[str]:
        """The names of the buffers that a run may write."""
        return {each.name for each in self.resources if each.kind.writable} | ({self.bindings.render_target} - {""})

    def buffer(self, name: str) -> Buffer:
        return next(buffer for buffer in self.buffers if buffer.name == name)

    def sampler(self, name: str) -> Sampler:
        return next(sampler for sampler in self.samplers if sampler.name == name)

    def top_level(self, name: str) -> TopLevel:
        return next(structure for structure in self.top_levels if structure.name == name)

    @property
    def resources(self) -> list[Resource]:
        """The resources of every descriptor set, followed by those of the root descriptors."""
        in_sets = [resource for each in self.descriptor_sets for resource in each.resources]
        return in_sets + [parameter.resource for parameter in self.root_parameters if parameter.resource]

    def array_size(self, resource: Resource) -> int:
        """How many descriptors the resource takes."""
        if resource.kind is ResourceKind.SAMPLER:
            return 1
        if resource.kind is ResourceKind.ACCELERATION_STRUCTURE:
            return len(self.top_level(resource.name).instances)
        return len(self.buffer(resource.name).data)

    @property
    def vertex_count(self) -> int:
        if self.dispatch.vertex_count is not None:
            return self.dispatch.vertex_count
        return self.buffer(self.bindings.vertex_buffer).size // self.bindings.vertex_stride
