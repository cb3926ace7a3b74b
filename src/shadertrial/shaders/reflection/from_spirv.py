"""Reflection from SPIR-V. Vulkan's "Shader Resource Interface" says which descriptor each variable is."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from shadertrial.pipeline.model import ResourceKind, Stage
from shadertrial.records import ModuleFormat
from shadertrial.shaders.capabilities import capabilities
from shadertrial.shaders.reflection.model import Entry, Feature, Reflection, ShaderResource
from shadertrial.shaders.spirv import Instruction, Module, Type
from shadertrial.shaders.spirv.types import Decorations

_STAGES = {
    "GLCompute": Stage.COMPUTE,
    "TessellationControl": Stage.HULL,
    "TessellationEvaluation": Stage.DOMAIN,
    "Fragment": Stage.PIXEL,
    "Task": Stage.AMPLIFICATION,
} | {stage.value: stage for stage in Stage}
_FEATURES = {
    "Float16": Feature.FLOAT16,
    "Int16": Feature.INT16,
    "Float64": Feature.FLOAT64,
    "Int64": Feature.INT64,
    "MeshShadingEXT": Feature.MESH,
    "RayQueryKHR": Feature.RAY_QUERY,
    "RayTracingKHR": Feature.RAY_PIPELINE,
}
_ATOMICS = {"Workgroup": Feature.ATOMIC64_SHARED, "Image": Feature.ATOMIC64_TYPED}
# By dimension and whether it is arrayed, the kind of a sampled image and of a storage image.
_IMAGES = {
    ("Buffer", 0): (ResourceKind.BUFFER, ResourceKind.RW_BUFFER),
    ("2D", 0): (ResourceKind.TEXTURE_2D, ResourceKind.RW_TEXTURE_2D),
    ("2D", 1): (ResourceKind.TEXTURE_2D_ARRAY, ResourceKind.RW_TEXTURE_2D_ARRAY),
}
_OPAQUE = {
    "Sampler": ResourceKind.SAMPLER,
    "SampledImage": ResourceKind.SAMPLED_TEXTURE_2D,
    "AccelerationStructureKHR": ResourceKind.ACCELERATION_STRUCTURE,
}
_ARRAYS = ("Array", "RuntimeArray")
_CHAINS = ("OpAccessChain", "OpInBoundsAccessChain")
# How DXC and Clang name the counter of a buffer.
_COUNTER_NAME = re.compile(r"counter\.var\.(.+)|(.+)\.counter")


def reflect_spirv(module: Module) -> Reflection:
    entries = (
        Entry(name=each.name, stage=_STAGES.get(re.sub("(EXT|KHR|NV)$", "", each.model)))
        for each in module.entry_points
    )
    return Reflection(
        format=ModuleFormat.SPIRV,
        entries=tuple(entries),
        resources=_resources(module),
        features=frozenset(_features(module)),
    )


def _features(module: Module) -> Iterator[Feature]:
    yield from (_FEATURES[each.name] for each in capabilities(module) if each.name in _FEATURES and not each.unused)
    if "Int64Atomics" in module.capabilities:
        for instruction in module.instructions:
            if instruction.op.startswith("OpAtomic"):
                pointer = module.type_of(instruction.operands[0])
                if pointer.element and pointer.element.width == 64:
                    yield _ATOMICS.get(pointer.storage, Feature.ATOMIC64_BUFFER)


def _resources(module: Module) -> tuple[ShaderResource, ...]:
    code = module.instructions[min((each.index for each in module.all("OpFunction")), default=0) :]
    used = {id for each in code if not each.name.startswith("Debug") for id in each.ids}
    found = {
        variable.result: _resource(module, variable, code)
        for variable in module.variables
        if "Binding" in module.decorations(variable.result)
    }
    by_name = {resource.name: id for id, resource in found.items()}
    for id, resource in list(found.items()):
        counter = _COUNTER_NAME.fullmatch(resource.name)
        owner = by_name.get(counter[1] or counter[2]) if counter else None
        if owner is not None and id in used:
            found[owner] = replace(found[owner], has_counter=True, counter_slot=resource.slot)
            used = used - {id} | {owner}
    return tuple(resource for id, resource in found.items() if id in used)


def _resource(module: Module, variable: Instruction, code: list[Instruction]) -> ShaderResource:
    decorations = module.decorations(variable.result)
    declared = block = module.type_of(variable.result).inner
    count = 1
    while block.kind in _ARRAYS:
        count, block = count * block.count, block.inner
    resource = ShaderResource(
        name=module.names.get(variable.result, ""),
        kinds=(),
        space=decorations.get("DescriptorSet", (0,))[0],
        slot=decorations["Binding"][0],
        count=count,
    )
    if block.kind == "Image":
        _, dimension, _, arrayed, multisampled, sampled, *_ = block.operands
        kinds = () if multisampled else _IMAGES.get((dimension, arrayed), ())
        return replace(resource, kinds=kinds[sampled - 1 : sampled])
    if block.kind != "Struct":
        return replace(resource, kinds=(_OPAQUE[block.kind],) if block.kind in _OPAQUE else ())
    if variable.operands[0] == "Uniform" and "BufferBlock" not in block.decorations:
        reach = _reach(module, variable.result, declared, code)
        return replace(resource, kinds=(ResourceKind.CONSTANT_BUFFER,), size=_size(block, {}), reach=reach)
    return _storage_buffer(resource, block, module.names.get(block.id, ""), decorations)


def _storage_buffer(resource: ShaderResource, block: Type, type_name: str, decorations: Decorations) -> ShaderResource:
    read_only = "NonWritable" in decorations or all("NonWritable" in each.decorations for each in block.members)
    structured = ResourceKind.STRUCTURED_BUFFER if read_only else ResourceKind.RW_STRUCTURED_BUFFER
    raw = ResourceKind.BYTE_ADDRESS_BUFFER if read_only else ResourceKind.RW_BYTE_ADDRESS_BUFFER
    if "ByteAddressBuffer" in type_name:
        return replace(resource, kinds=(raw,))
    if len(block.members) != 1 or (array := block.members[0].type).kind != "RuntimeArray":
        return replace(resource, kinds=(structured, raw))
    # Only DXC names the type. Without that, an array of integers may be either.
    certain = "StructuredBuffer" in type_name or array.inner.kind != "Int"
    stride = array.decorations.get("ArrayStride", (0,))[0]
    return replace(resource, kinds=(structured,) if certain else (structured, raw), stride=stride)


def _step(outer: Type, layout: Decorations, index: int) -> tuple[int, Type, Decorations]:
    """The offset and the type of a member or element, and the decorations that lay out any matrix in it."""
    if outer.kind == "Struct":
        member = outer.members[index]
        return member.decorations.get("Offset", (0,))[0], member.type, member.decorations
    return index * outer.decorations.get("ArrayStride", (0,))[0], outer.inner, layout


def _size(type: Type, layout: Decorations) -> int:
    """The size of a type in bytes, without any padding after its last number."""
    if type.kind == "Matrix":
        vectors, length = (type.inner.count, type.count) if "RowMajor" in layout else (type.count, type.inner.count)
        return int((vectors - 1) * layout.get("MatrixStride", (0,))[0] + length * type.width // 8)
    if type.kind == "Struct" and type.members:
        last = max(range(len(type.members)), key=lambda index: _step(type, layout, index)[0])
    elif type.kind == "Array" and type.count:
        last = type.count - 1
    else:
        return max(type.count, 1) * type.width // 8
    offset, inner, layout = _step(type, layout, last)
    return offset + _size(inner, layout)


def _reach(module: Module, variable: int, declared: Type, code: list[Instruction]) -> int:
    """A lower bound on how many bytes of a constant buffer are read. An index that is not a constant counts as 0."""
    # For each pointer into the buffer: its offset, what it points at, and that one's layout.
    pointers: dict[int, tuple[int, Type, Decorations]] = {variable: (0, declared, {})}
    reach = 0
    for each in code:
        if each.op not in ("OpLoad", "OpCopyObject", *_CHAINS) or each.operands[0] not in pointers:
            continue
        offset, type, layout = pointers[each.operands[0]]
        if each.op == "OpLoad":
            reach = max(reach, offset + _size(type, layout))
            continue
        for index in each.operands[1:]:
            if type.kind in ("Struct", *_ARRAYS):
                step, type, layout = _step(type, layout, module.constant(index) or 0)
                offset += step
            elif type.kind == "Vector":
                offset, type = offset + (module.constant(index) or 0) * type.width // 8, type.inner
            else:
                type = type.scalar  # Within a matrix, only its first number is certain.
        pointers[each.result] = offset, type, layout
    return reach
