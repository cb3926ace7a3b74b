"""The pipeline language: every key, in the order in which the offloader prints them."""

from collections.abc import Sequence

from shadertrial.pipeline import model, values
from shadertrial.pipeline.buffers import ARRAY_SIZE, Buffers
from shadertrial.pipeline.codecs import (
    ELEMENTS,
    Adapted,
    Boolean,
    Choice,
    Fields,
    Flags,
    Float,
    Integer,
    Key,
    List,
    Record,
    Row,
    Section,
    Text,
    take,
)
from shadertrial.pipeline.consistency import classify
from shadertrial.pipeline.document import Invalid, Node
from shadertrial.pipeline.layout import Written
from shadertrial.pipeline.model import Format, ResourceKind, Rule, Stage

MAX_PUSH_CONSTANT_OFFSET = 1 << 16

TEXT, BOOLEAN = Text(), Boolean()
INT, UINT = Integer(Format.INT32, least=0), Integer(Format.UINT32)
FLOAT, DOUBLE = Float(Format.FLOAT32), Float(Format.FLOAT64)
FORMAT, STAGE, RESOURCE_KIND = Choice(Format), Choice(Stage), Choice(ResourceKind)


def _words(words: str) -> Choice:
    return Choice(words.split())


def _three_counts(counts: tuple[int, ...]) -> tuple[int, ...]:
    if len(counts) > 3:
        raise Invalid("value sequence extends beyond static size (3)")
    return (*counts, 1, 1, 1)[:3]


GROUP_COUNT = Adapted(Row(UINT), _three_counts)


# Shaders


def _encode_constant(fields: Fields) -> None:
    format, text = fields["type"], fields["value"]
    try:
        fields["data"] = data = values.encoder(format)(text)
        if format is Format.BOOL and int.from_bytes(data, "little") > 1:
            raise ValueError
    except ValueError:
        noun = {Format.FLOAT32: "float", Format.FLOAT64: "double"}.get(format, format.lower())
        raise Invalid(f"Invalid {noun} value for specialization constant '{text}'", "Value") from None


def _distinct_ids(constants: Sequence[model.SpecializationConstant]) -> Sequence[model.SpecializationConstant]:
    seen = set()
    for index, constant in enumerate(constants):
        if constant.constant_id in seen:
            raise Invalid(
                f"Test configuration contains multiple entries for specialization constant ID {constant.constant_id}.",
                index,
            )
        seen.add(constant.constant_id)
    return constants


SPECIALIZATION_CONSTANT = Record(
    model.SpecializationConstant,
    Key("ConstantID", "constant_id", UINT),
    Key("Type", "type", FORMAT),
    Key("Value", "value", TEXT),
    finish=_encode_constant,
)

SHADER = Record(
    model.Shader,
    Key("Stage", "stage", STAGE),
    Key("Entry", "entry", TEXT),
    Key("SpecializationConstants", "specialization_constants", Adapted(List(SPECIALIZATION_CONSTANT), _distinct_ids)),
)


class _OlderDispatchSize:
    """`DispatchSize` on a shader, which `DispatchParameters` has replaced. It is read as that, and never written."""

    def take(self, mapping: dict[str, Node], fields: Fields) -> None:
        shaders = mapping.get("Shaders")
        for index, shader in enumerate(shaders if type(shaders) is list else ()):
            if type(shader) is not dict or "DispatchSize" not in shader:
                continue
            try:
                counts: list[Node] = list(map(str, take(shader, "DispatchSize", GROUP_COUNT.read)))
                parameters = mapping.setdefault("DispatchParameters", {})
                if type(parameters) is not dict or parameters.setdefault("DispatchGroupCount", counts) != counts:
                    raise Invalid("DispatchSize disagrees with DispatchParameters; keep only that", "DispatchSize")
            except Invalid as fault:
                raise fault.inside("Shaders", index) from None

    def put(self, record: model.Pipeline, mapping: dict[str, Written], tidy: bool) -> None:
        pass


# Resources


def _check_comparison(fields: Fields) -> None:
    compares = fields["kind"] == "SamplerComparison"
    if compares == (fields["comparison_op"] == "Never"):
        need = "ComparisonOp other than Never" if compares else "ComparisonOp: Never"
        raise Invalid(f"Sampler kind '{fields['kind']}' requires {need}", "ComparisonOp")


_FILTER = _words("Nearest Linear")
_COMPARISON = _words("Never Less Equal LessEqual Greater NotEqual GreaterEqual Always")
SAMPLER = Record(
    model.Sampler,
    Key("Name", "name", TEXT),
    Key("Kind", "kind", _words("Sampler SamplerComparison"), echoed=True),
    Key("MinFilter", "min_filter", _FILTER, echoed=True),
    Key("MagFilter", "mag_filter", _FILTER, echoed=True),
    Key("Address", "address", _words("Clamp Repeat Mirror Border MirrorOnce"), echoed=True),
    Key("MinLOD", "min_lod", FLOAT, echoed=True),
    Key("MaxLOD", "max_lod", FLOAT, echoed=True),
    Key("MipLODBias", "mip_lod_bias", FLOAT, echoed=True),
    Key("ComparisonOp", "comparison_op", _COMPARISON, echoed=True),
    finish=_check_comparison,
)


def _check_reachable_one_way(fields: Fields) -> None:
    if (fields["directx_binding"] is None) == (fields["heap_index"] is None):
        raise Invalid(f"Resource '{fields['name']}' must specify exactly one of 'DirectXBinding' or 'HeapIndex'.")


DIRECTX_BINDING = Record(model.DirectXBinding, Key("Register", "register", UINT), Key("Space", "space", UINT))
VULKAN_BINDING = Record(
    model.VulkanBinding, Key("Binding", "binding", UINT), Key("CounterBinding", "counter_binding", UINT)
)
RESOURCE = Record(
    model.Resource,
    Key("Name", "name", TEXT),
    Key("Kind", "kind", RESOURCE_KIND),
    Key("HasCounter", "has_counter", BOOLEAN),
    Key("TilesMapped", "tiles_mapped", UINT),
    Key("IsReserved", "is_reserved", BOOLEAN, echoed=True),
    Key("DirectXBinding", "directx_binding", DIRECTX_BINDING),
    Key("VulkanBinding", "vulkan_binding", VULKAN_BINDING),
    Key("HeapIndex", "heap_index", UINT),
    finish=_check_reachable_one_way,
)
DESCRIPTOR_SET = Record(model.DescriptorSet, Key("Resources", "resources", List(RESOURCE)))


def _check_raw(fields: Fields) -> None:
    if not fields["kind"].is_buffer or fields["kind"].is_typed_buffer:
        raise Invalid("Root descriptors must be raw resource types.", "Kind")


ROOT_RESOURCE = Record(model.Resource, Key("Name", "name", TEXT), Key("Kind", "kind", RESOURCE_KIND), finish=_check_raw)
ROOT_PARAMETER = Record(
    model.RootParameter,
    Key("Kind", "kind", _words("Constant DescriptorTable RootDescriptor")),
    Key("Name", "name", TEXT, required=True, only=("kind", ["Constant"])),
    Key("Resource", "resource", ROOT_RESOURCE, required=True, only=("kind", ["RootDescriptor"])),
)


class _PushConstantData:
    def take(self, mapping: dict[str, Node], fields: Fields) -> None:
        fields["data"] = take(mapping, "Data", ELEMENTS[fields["format"]].read)

    def put(self, record: model.PushConstantValue, mapping: dict[str, Written], tidy: bool) -> None:
        # Upstream prints the list empty.
        mapping["Data"] = ELEMENTS[record.format].write(record.data if tidy else b"", tidy)


PUSH_CONSTANT_VALUE = Record(
    model.PushConstantValue,
    Key("Format", "format", FORMAT),
    Key("Offset", "offset", Integer(Format.UINT32, most=MAX_PUSH_CONSTANT_OFFSET)),
    _PushConstantData(),
)
PUSH_CONSTANT_BLOCK = Record(
    model.PushConstantBlock, Key("Stage", "stage", STAGE), Key("Values", "values", List(PUSH_CONSTANT_VALUE))
)


# Results

_ULP, _EPSILON = ("rule", [Rule.ULP]), ("rule", [Rule.EPSILON])
EXPECTATION = Record(
    model.Expectation,
    Key("Result", "name", TEXT),
    Key("Rule", "rule", Choice(Rule)),
    Key("Actual", "actual", TEXT),
    Key("Expected", "expected", TEXT),
    Key("ULPT", "ulps", UINT, required=True, only=_ULP),
    Key("Epsilon", "epsilon", DOUBLE, required=True, only=_EPSILON),
    Key("DenormMode", "denorm_mode", _words("Any FTZ Preserve"), echoed=True, only=("rule", [Rule.ULP, Rule.EPSILON])),
    Key("ZeroTolerance", "zero_tolerance", DOUBLE, only=_ULP),
)


# Drawing and dispatching

VERTEX_ATTRIBUTE = Record(
    model.VertexAttribute,
    Key("Format", "format", FORMAT),
    Key("Channels", "channels", Integer(Format.INT32, least=1)),
    Key("Offset", "offset", INT),
    Key("Name", "name", TEXT),
)
BINDINGS = Record(
    model.Bindings,
    Key("VertexBuffer", "vertex_buffer", TEXT, echoed=True),
    Key("VertexAttributes", "vertex_attributes", List(VERTEX_ATTRIBUTE)),
    Key("RenderTarget", "render_target", TEXT, echoed=True),
    Key("Topology", "topology", _words("TriangleList PointList PatchList LineList")),
    Key("PatchControlPoints", "patch_control_points", UINT),
)
DISPATCH_PARAMETERS = Record(
    model.DispatchParameters,
    Key("DispatchGroupCount", "group_count", GROUP_COUNT, echoed=True),
    Key("VertexCount", "vertex_count", UINT),
)


# Ray tracing


def _whole_transform(owner: str, numbers: tuple[float, ...]) -> tuple[float, ...]:
    if len(numbers) not in (0, 12):
        raise Invalid(f"{owner}.Transform must have exactly 12 floats (3x4 row-major), got {len(numbers)}")
    return numbers


def _instance_transform(numbers: tuple[float, ...]) -> tuple[float, ...]:
    """Upstream reads the numbers over the identity, so that a short list keeps the rest of that."""
    return _whole_transform("InstanceDesc", numbers + model.IDENTITY_TRANSFORM[len(numbers) :])


class _UnprintedKey(Key):
    """A key that the offloader reads and leaves out of what it prints."""

    def put(self, record: object, mapping: dict[str, Written], tidy: bool) -> None:
        if tidy:
            super().put(record, mapping, tidy)


_VERTEX_FORMAT = _words(
    "R16Sint R16Uint RG16Sint RG16Uint RGBA16Sint RGBA16Uint R32Sint R32Uint R32Float RG32Sint RG32Uint RG32Float "
    "RGB32Float RGBA32Sint RGBA32Uint RGBA32Float D32Float D32FloatS8Uint"
)
TRIANGLES = Record(
    model.Triangles,
    Key("VertexBuffer", "vertex_buffer", TEXT),
    Key("VertexFormat", "vertex_format", _VERTEX_FORMAT),
    Key("VertexStride", "vertex_stride", UINT),
    Key("VertexCount", "vertex_count", UINT),
    Key("IndexBuffer", "index_buffer", TEXT),
    Key("IndexFormat", "index_format", _words("Uint16 Uint32")),
    Key("IndexCount", "index_count", UINT),
    Key("Opaque", "opaque", BOOLEAN),
    _UnprintedKey("Transform", "transform", Adapted(Row(FLOAT), lambda row: _whole_transform("TriangleGeometry", row))),
)
BOXES = Record(
    model.Boxes,
    Key("AABBBuffer", "buffer", TEXT),
    Key("AABBCount", "count", UINT),
    Key("AABBStride", "stride", UINT),
    Key("Opaque", "opaque", BOOLEAN),
)
BOTTOM_LEVEL = Record(
    model.BottomLevel,
    Key("Name", "name", TEXT),
    Key("Triangles", "triangles", List(TRIANGLES)),
    Key("AABBs", "boxes", List(BOXES)),
)

_INSTANCE_FLAGS = Flags(("TriangleCullDisable", "TriangleFrontCounterclockwise", "ForceOpaque", "ForceNonOpaque"))
INSTANCE = Record(
    model.Instance,
    Key("BLAS", "bottom_level", TEXT),
    Key("Transform", "transform", Adapted(Row(FLOAT), _instance_transform), echoed=True),
    Key("InstanceID", "id", UINT),
    Key("InstanceMask", "mask", Adapted(UINT, lambda mask: mask & 0xFF)),
    Key("InstanceContributionToHitGroupIndex", "hit_group_offset", UINT),
    Key("InstanceFlags", "flags", _INSTANCE_FLAGS),
)


class _Instances:
    """`ArraySize` and `Instances`, which is a list of lists if the size is not 1."""

    _ONE = List(INSTANCE)
    _SEVERAL = List(_ONE)

    def take(self, mapping: dict[str, Node], fields: Fields) -> None:
        count = take(mapping, "ArraySize", ARRAY_SIZE.read, 1)
        found = take(mapping, "Instances", (self._ONE if count == 1 else self._SEVERAL).read)
        if count != 1 and len(found) != count:
            raise Invalid(f"Expected {count} instance lists, found {len(found)}", "Instances")
        fields["instances"] = (found,) if count == 1 else found

    def put(self, record: model.TopLevel, mapping: dict[str, Written], tidy: bool) -> None:
        if len(record.instances) == 1:
            mapping["Instances"] = self._ONE.write(record.instances[0], tidy)
        else:
            mapping["ArraySize"] = str(len(record.instances))
            mapping["Instances"] = self._SEVERAL.write(record.instances, tidy)


TOP_LEVEL = Record(model.TopLevel, Key("Name", "name", TEXT), _Instances())

RAY_TRACING_CONFIG = Record(
    model.RayTracingConfig,
    Key("MaxTraceRecursionDepth", "max_recursion_depth", UINT),
    Key("MaxPayloadSizeInBytes", "max_payload_size", UINT),
    Key("MaxAttributeSizeInBytes", "max_attribute_size", UINT),
    Key("PipelineFlags", "flags", UINT),
)
HIT_GROUP = Record(
    model.HitGroup,
    Key("Name", "name", TEXT),
    Key("Type", "type", _words("Triangles Procedural")),
    Key("ClosestHit", "closest_hit", TEXT),
    Key("AnyHit", "any_hit", TEXT),
    Key("Intersection", "intersection", TEXT),
)
SHADER_RECORD = Record(
    model.ShaderRecord,
    Key("ShaderName", "shader_name", TEXT),
    Key("LocalRootData", "local_root_data", ELEMENTS[Format.HEX8]),
)
SHADER_BINDING_TABLE = Record(
    model.ShaderBindingTable,
    Key("RayGen", "ray_gen", SHADER_RECORD),
    Key("Miss", "miss", List(SHADER_RECORD)),
    Key("HitGroup", "hit_group", List(SHADER_RECORD)),
    Key("Callable", "callable", List(SHADER_RECORD)),
)


PIPELINE = Record(
    model.Pipeline,
    _OlderDispatchSize(),
    Key("Shaders", "shaders", List(SHADER)),
    Section("RuntimeSettings", Section("DirectX", Key("RootParameters", "root_parameters", List(ROOT_PARAMETER)))),
    Key("Buffers", "buffers", Buffers()),
    Key("Samplers", "samplers", List(SAMPLER)),
    Key("Results", "results", List(EXPECTATION)),
    Key("DescriptorSets", "descriptor_sets", List(DESCRIPTOR_SET)),
    Key("Bindings", "bindings", BINDINGS, echoed=True),
    Key("PushConstants", "push_constants", List(PUSH_CONSTANT_BLOCK)),
    Section(
        "AccelerationStructures",
        Key("BLAS", "bottom_levels", List(BOTTOM_LEVEL)),
        Key("TLAS", "top_levels", List(TOP_LEVEL)),
    ),
    Key("RayTracingPipelineConfig", "ray_tracing_config", RAY_TRACING_CONFIG),
    Key("HitGroups", "hit_groups", List(HIT_GROUP)),
    Key("ShaderBindingTable", "shader_binding_table", SHADER_BINDING_TABLE),
    Key("DispatchParameters", "dispatch", DISPATCH_PARAMETERS, echoed=True),
    finish=lambda fields: fields.update(kind=classify(fields["shaders"])),
)
