"""A shader's resources as the modules of all routes show them, and the pipeline that supplies them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.authoring import drawing
from shadertrial.authoring.model import Note, Remark, Shader
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline import model
from shadertrial.pipeline.model import Buffer, Format, Pipeline, PipelineKind, Resource, ResourceKind, Stage
from shadertrial.records import ModuleFormat
from shadertrial.repairs.declarations import Slot, declarations
from shadertrial.routes.route import CompiledShader
from shadertrial.shaders.reflection import ShaderResource, reflect
from shadertrial.shaders.reflection.contents import Contents, blocks, texels
from shadertrial.shaders.spirv import read_module
from shadertrial.suite.comments import with_blank_comments

Data = Mapping[str, tuple[bytes, ...]]
"""The contents of each buffer, with a block for each element of an array of resources."""

_UNBOUNDED_LENGTH = 8
_ROW = 16
_MOST_SETS = 32
_FORMATS = {
    "bool": Format.BOOL, "int": Format.INT32, "uint": Format.UINT32, "dword": Format.UINT32, "float": Format.FLOAT32,
    "half": Format.FLOAT32, "double": Format.FLOAT64, "min16float": Format.FLOAT32, "min16int": Format.INT32,
    "min16uint": Format.UINT32,
} | {f"{each.lower()}_t": each for each in Format if each.startswith(("Int", "UInt", "Float"))}  # fmt: skip
_TYPE = re.compile(rf"\b({'|'.join(_FORMATS)})(?:([1-4])(?:x[1-4])?\b|\s*,\s*([1-4])|\b)")
_HEXADECIMAL = {1: Format.HEX8, 2: Format.HEX16, 4: Format.HEX32, 8: Format.HEX64}


class Port(Struct, frozen=True, kw_only=True):
    """One resource of the shader, or its push constants."""

    name: str
    resource: Resource | None
    """None for the push constants."""
    descriptor_set: int = 0
    count: int = 1
    contents: Contents = Contents(())
    size: int = 0
    """The bytes in an element, or in the whole of a block of constants."""
    has_mips: bool = False
    """Whether it is a texture that gets every mip level, since the shader may ask for any."""

    @property
    def has_data(self) -> bool:
        return not self.resource or self.resource.kind is not ResourceKind.SAMPLER

    @property
    def is_texture(self) -> bool:
        return bool(self.resource and self.resource.kind.is_texture)

    @property
    def is_writable(self) -> bool:
        return bool(self.resource and self.resource.kind.writable)

    @property
    def format(self) -> Format:
        """The type of all its numbers. A mixture is written as bits."""
        formats = {each.format for each in self.contents.numbers}
        if len(formats) == 1 and self.size % (format := next(iter(formats))).size == 0:
            return format
        if formats <= {Format.BOOL, Format.UINT32} and self.size % 4 == 0:
            return Format.UINT32
        return _HEXADECIMAL[math.gcd(self.size, 4)]


class Interface(Struct, frozen=True, kw_only=True):
    shader: Shader
    ports: tuple[Port, ...]
    target: Buffer | None = None
    """The render target of a pixel shader."""
    notes: tuple[Note, ...] = ()

    def pipeline(self, data: Data, groups: tuple[int, int, int]) -> Pipeline:
        """The pipeline with these contents, and as yet without results."""
        resources = [(each.descriptor_set, each.resource) for each in self.ports if each.resource]
        sets = range(1 + max((number for number, _ in resources), default=-1))
        pipeline = Pipeline(
            kind=PipelineKind.COMPUTE,
            shaders=(model.Shader(stage=self.shader.stage, entry=self.shader.entry),),
            buffers=tuple(_buffer(each, data[each.name]) for each in self.ports if each.resource and each.has_data),
            samplers=tuple(
                model.Sampler(name=each.name, min_filter="Nearest", mag_filter="Nearest")
                for _, each in resources
                if each.kind.has_sampler
            ),
            descriptor_sets=tuple(
                model.DescriptorSet(resources=tuple(each for own, each in resources if own == number))
                for number in sets
            ),
            push_constants=tuple(self._push_constants(data)),
            dispatch=model.DispatchParameters(group_count=groups),
        )
        if not self.target:
            return pipeline
        return replace(
            pipeline,
            kind=PipelineKind.RASTER,
            shaders=(model.Shader(stage=Stage.VERTEX, entry="main"), *pipeline.shaders),
            buffers=(drawing.VERTICES, *pipeline.buffers, self.target),
            bindings=drawing.BINDINGS,
        )

    def _push_constants(self, data: Data) -> Iterator[model.PushConstantBlock]:
        for port in (each for each in self.ports if not each.resource):
            values = (
                model.PushConstantValue(format=each.format, offset=each.offset, data=block[: each.format.size])
                for each in port.contents.numbers
                if (block := data[port.name][0][each.offset :])
            )
            yield model.PushConstantBlock(stage=self.shader.stage, values=tuple(values))


def _buffer(port: Port, blocks: tuple[bytes, ...]) -> Buffer:
    assert port.resource
    kind, buffer = port.resource.kind, Buffer(name=port.name, format=port.format, data=blocks)
    if kind.is_texture:
        side = math.isqrt(buffer.size // port.size)
        levels = side.bit_length() if port.has_mips else 1
        # Each level repeats some of the largest one's texels, starting one texel later than the level before.
        mips = [slice(level * port.size, (level + (side >> level) ** 2) * port.size) for level in range(levels)]
        shape = model.OutputProps(width=side, height=side, depth=1, mip_levels=levels)
        buffer = replace(buffer, data=tuple(b"".join(each[mip] for mip in mips) for each in blocks), output_props=shape)
    if kind.is_texture or kind.is_typed_buffer:
        return replace(buffer, channels=len(port.contents.numbers))
    return replace(buffer, stride=port.size) if "Structured" in kind else buffer


def read_interface(shader: Shader, built: Sequence[CompiledShader]) -> tuple[Interface, list[CompiledShader]]:
    """The interface, and the builds that do not fit it. Where builds differ, the earlier one is followed."""
    by_format: dict[ModuleFormat | None, dict[str, ShaderResource]] = {each: {} for each in ModuleFormat}
    misfits = []
    for each in built:
        known = by_format[each.format]
        own = {resource.name: resource for module in each.offload.modules for resource in reflect(module).resources}
        # The first build of a format may use fewer resources than the others, but has names for all that it uses.
        places = {_place(resource, each.format): name for name, resource in known.items()}
        fits = all(places.get(_place(resource, each.format), name) == name for name, resource in own.items())
        if fits and all(_place(known[name], each.format) in _places(own, each) for name in own.keys() & known.keys()):
            by_format[each.format] = own | known
        else:
            misfits.append(each)
    fitting = [each for each in built if each not in misfits]
    spirv = [
        read_module(data) for each in fitting if each.format is ModuleFormat.SPIRV for data in each.offload.modules
    ]
    contents = {block.name: block.contents() for module in spirv[::-1] for block in blocks(module)}
    contents |= {name: texel for module in spirv[::-1] for name, texel in texels(module).items()}
    code = with_blank_comments("\n".join([*shader.headers.values(), shader.code, shader.vertex_code]))
    ports = list(_ports(by_format[ModuleFormat.DXIL], by_format[ModuleFormat.SPIRV], contents, code, shader))
    for name in dict.fromkeys(
        each.name for module in spirv[:2] for each in blocks(module) if each.storage == "PushConstant"
    ):
        ports.append(Port(name=name, resource=None, contents=contents[name], size=_extent(contents[name])))
    dxil = (each.offload.modules[-1] for each in fitting if each.format is ModuleFormat.DXIL)
    target = drawing.render_target(next(dxil)) if shader.stage is Stage.PIXEL else None
    on_vulkan = by_format[ModuleFormat.SPIRV]
    notes = (
        Note(Remark.OTHER_STRIDE, name, f"{each.stride} bytes in DXIL and {on_vulkan[name].stride} in SPIR-V")
        for name, each in by_format[ModuleFormat.DXIL].items()
        if each.stride and name in on_vulkan and on_vulkan[name].stride not in (0, each.stride)
    )
    return Interface(shader=shader, ports=tuple(ports), target=target, notes=tuple(notes)), misfits


def _place(resource: ShaderResource, format: ModuleFormat | None) -> tuple[object, ...]:
    letter = resource.kinds[0].register_class if format is ModuleFormat.DXIL and resource.kinds else ""
    return letter, resource.space, resource.slot


def _places(resources: Mapping[str, ShaderResource], build: CompiledShader) -> set[tuple[object, ...]]:
    return {_place(each, build.format) for each in resources.values()}


def _ports(
    dxil: Mapping[str, ShaderResource],
    spirv: Mapping[str, ShaderResource],
    contents: Mapping[str, Contents],
    code: str,
    shader: Shader,
) -> Iterator[Port]:
    """In a format whose modules lack it, a resource gets the place that it declares, or else a free one."""
    declared = {each.name: each for each in declarations(code)}
    elements = {name: each.element for name, each in declared.items()}
    if dxil and spirv and (unmatched := sorted((dxil.keys() ^ spirv.keys()) - {*elements, "$Globals"})):
        raise UnsupportedError(f"`{unmatched[0]}` has no name that both formats share; declare it as a plain global")
    ends = (
        max(each.slot + max(each.count, 1), 1 + (each.counter_slot or 0)) for each in (*dxil.values(), *spirv.values())
    )
    spare = max(ends, default=0)
    if re.search(r"\b(Resource|Sampler)DescriptorHeap\b", code):
        raise UnsupportedError("no contents can be made up for a descriptor heap")
    if "SamplerComparisonState" in code and re.search(r"Cmp\w*\s*\(", code):
        raise UnsupportedError("no contents can be made up for a texture of depths")
    for name in sorted({*dxil, *spirv}, key=lambda name: ((spirv.get(name) or dxil[name]).slot, name)):
        on_direct3d, on_vulkan = dxil.get(name), spirv.get(name)
        used = on_direct3d or spirv[name]
        if not used.kinds or used.kinds[0] is ResourceKind.ACCELERATION_STRUCTURE:
            raise UnsupportedError(f"no contents can be made up for a resource such as `{name}`")
        count, has_counter = (
            used.count or _UNBOUNDED_LENGTH,
            used.has_counter or bool(on_vulkan and on_vulkan.has_counter),
        )
        register = binding = Slot(spare, 0)
        counter = spare + 1
        if (source := declared.get(name)) and source.register:
            register, binding = source.register, source.vk_binding or source.register
            written = re.search(r"counter_binding\((\d{1,9})", code[source.start : source.end])
            counter = int(written[1]) if written else counter
        register = Slot(on_direct3d.slot, on_direct3d.space) if on_direct3d else register
        if on_vulkan:
            binding = Slot(on_vulkan.slot, on_vulkan.space)
            counter = counter if on_vulkan.counter_slot is None else on_vulkan.counter_slot
        if binding.space >= _MOST_SETS:
            raise UnsupportedError(f"`{name}` is in descriptor set {binding.space}, which no device has")
        resource = Resource(
            name=name.lstrip("$"),
            kind=used.kinds[0],
            has_counter=has_counter,
            directx_binding=model.DirectXBinding(register=register.number, space=register.space),
            vulkan_binding=model.VulkanBinding(
                binding=binding.number, counter_binding=counter if has_counter else None
            ),
        )
        spare += count + 1
        own = _contents(name, used, contents.get(name), elements.get(name, ""), code, shader)
        yield Port(
            name=resource.name,
            resource=resource,
            descriptor_set=binding.space,
            count=count,
            contents=own,
            size=own.stride or -(-max(_extent(own), used.size) // _ROW) * _ROW,
            # Devices differ in the level that a sampler takes.
            has_mips=resource.kind.is_texture and not resource.kind.writable and "Sampler" not in code,
        )


def _contents(
    name: str, used: ShaderResource, known: Contents | None, element: str, code: str, shader: Shader
) -> Contents:
    """What SPIR-V shows of a resource's numbers, completed from the HLSL, which alone knows of booleans."""
    kind = used.kinds[0]
    if "ByteAddress" in kind:
        use = rf"\b{re.escape(name)}\b(?:\[[^\]]*\])*\s*\.\s*"
        typed = re.search(rf"{use}(?:Load|Store)\s*<([^(;]*)>|as(float|int)\s*\(\s*{use}", code)
        return Contents.vector(_declared(typed[1] or typed[2] if typed else "", shader, Format.UINT32)[0], 1)
    if not known and (kind.is_texture or kind.is_typed_buffer):
        format, length = _declared(element or "float4", shader, Format.FLOAT32)
        return Contents.vector(format, 4 if length == 3 else length)
    if not known:
        format, size = _declared(element, shader, Format.UINT32)[0], used.stride or used.size
        format = format if size % format.size == 0 else Format.UINT16
        return replace(Contents.vector(format, size // format.size), stride=used.stride)
    booleans = set(re.findall(r"\bbool(?:[1-4](?:x[1-4])?)?\s+(\w+)\s*[;\[,]", code))
    is_boolean = _declared(element, shader, Format.UINT32)[0] is Format.BOOL and not kind.is_texture
    numbers = (
        replace(each, format=Format.BOOL)
        if each.format is Format.UINT32 and (is_boolean or each.member in booleans)
        else each
        for each in known.numbers
    )
    # Where the formats differ on the size of an element, Direct3D's is the one that both were asked for.
    stride = used.stride or known.stride
    return Contents(tuple(each for each in numbers if not stride or each.offset + each.format.size <= stride), stride)


def _declared(type: str, shader: Shader, otherwise: Format) -> tuple[Format, int]:
    """The format and the length of a scalar or vector type as HLSL spells it."""
    for macro, meaning in re.findall(r"(?m)^#define (\w+) (\w+)$", shader.code):
        type = re.sub(rf"\b{macro}\b", meaning, type)
    if not (found := _TYPE.search(type)):
        return otherwise, 1
    is_half = found[1] == "half" and "-enable-16bit-types" in shader.flags
    return Format.FLOAT16 if is_half else _FORMATS[found[1]], int(found[2] or found[3] or 1)


def _extent(contents: Contents) -> int:
    return max((each.offset + each.format.size for each in contents.numbers), default=0)
