"""A compute pipeline as AmberScript (google/amber, docs/amber_script.md), which driver teams run without this tool."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence

from shadertrial.errors import UnsupportedError
from shadertrial.pipeline import values
from shadertrial.pipeline.model import Buffer, Format, Pipeline, PipelineKind, Resource, ResourceKind, Rule, Sampler
from shadertrial.records import Element, Mismatch
from shadertrial.shaders.capabilities import capabilities, extensions
from shadertrial.shaders.spirv import Module, read_module

_DESCRIPTORS = {
    ResourceKind.BUFFER: "uniform_texel_buffer",
    ResourceKind.RW_BUFFER: "storage_texel_buffer",
    ResourceKind.CONSTANT_BUFFER: "uniform",
    ResourceKind.TEXTURE_2D: "sampled_image",
    ResourceKind.RW_TEXTURE_2D: "storage_image",
    ResourceKind.SAMPLED_TEXTURE_2D: "combined_image_sampler",
    **{kind: "storage" for kind in ResourceKind if "Structured" in kind or "ByteAddress" in kind},
}
_ADDRESS_MODES = {
    "Clamp": "clamp_to_edge",
    "Repeat": "repeat",
    "Mirror": "mirrored_repeat",
    "Border": "clamp_to_border",
    "MirrorOnce": "mirrored_clamp_to_edge",
}

# Amber takes Vulkan 1.0's features by name, and some later ones with the structure and extension that brought them.
_CORE_FEATURE = re.compile(
    r"shader(?:Float64|Int64|Int16|ImageGatherExtended|StorageImage\w+Formats?|Resource\w+"
    r"|(?:UniformBuffer|StorageBuffer|SampledImage|StorageImage)ArrayDynamicIndexing)"
)
_LATER_FEATURES = (
    (r"shaderFloat16|shaderInt8", "Float16Int8Features", "VK_KHR_shader_float16_int8"),
    (r"\w+16BitAccess|storage\w+16", "Storage16BitFeatures", "VK_KHR_16bit_storage"),
    (r"\w+8BitAccess|storage\w+8", "Storage8BitFeatures", "VK_KHR_8bit_storage"),
    (r"variablePointers\w*", "VariablePointerFeatures", "VK_KHR_variable_pointers"),
    (r"vulkanMemoryModel(?:DeviceScope)?", "VulkanMemoryModelFeatures", "VK_KHR_vulkan_memory_model"),
    (r"shaderSubgroupExtendedTypes", "ShaderSubgroupExtendedTypesFeatures", "VK_KHR_shader_subgroup_extended_types"),
)


def amber_script(
    name: str, pipeline: Pipeline, module: bytes, listing: str, mismatches: Sequence[Mismatch], enabled: frozenset[str]
) -> str:
    """A script that checks the elements that were wrong. Raises `UnsupportedError` for what Amber lacks."""
    if pipeline.kind is not PipelineKind.COMPUTE or not listing:
        raise UnsupportedError("it is written only for Vulkan compute")
    read = read_module(module)
    typed = {each.name for each in pipeline.resources if each.kind.is_typed_buffer or each.kind.is_texture}
    # Amber's own validation knows nothing of scalar block layout, and it ends a shader at the first END anywhere.
    sections = [
        ["#!amber", f"# amber -d -v 1.3 --disable-spirv-val {name}"],
        list(dict.fromkeys(_requirements(read, enabled))),
        ["SHADER compute shader SPIRV-ASM TARGET_ENV spv{}.{}".format(*read.version), _no_end(listing.rstrip()), "END"],
        list(dict.fromkeys(line for each in pipeline.resources for line in _declarations(pipeline, each, typed))),
        list(_pipeline(pipeline)),
        ["RUN pipeline {} {} {}".format(*pipeline.dispatch.group_count)],
        [
            line
            for mismatch in mismatches
            for element in mismatch.elements
            for line in _expectations(pipeline.buffer(mismatch.buffer), mismatch, element, mismatch.buffer in typed)
        ],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section) + "\n"


def _no_end(text: str) -> str:
    return text.replace("END", "End")


def _requirements(module: Module, enabled: frozenset[str]) -> Iterator[str]:
    """The lines that enable the features and extensions which the module needs and the failing run had."""
    needs = [need for each in (*capabilities(module), *extensions(module)) for need in each.needs]
    narrow_or_wide = any(each.width not in (0, 32) for each in module.types.values())
    if narrow_or_wide and any("GroupNonUniform" in each for each in module.capabilities):
        needs.append("shaderSubgroupExtendedTypes")
    for need in (need for need in needs if need in enabled):
        later = next((each for each in _LATER_FEATURES if re.fullmatch(each[0], need)), None)
        if later:
            yield "INSTANCE_EXTENSION VK_KHR_get_physical_device_properties2"
            yield from (f"DEVICE_EXTENSION {later[2]}", f"DEVICE_FEATURE {later[1]}.{need}")
        elif need.startswith("VK_"):
            yield f"DEVICE_EXTENSION {need}"
        else:
            yield f"DEVICE_FEATURE {need}" if _CORE_FEATURE.fullmatch(need) else f"# Amber cannot enable {need}."


def _names(buffer: Buffer, role: str = "") -> list[str]:
    name = _identifier(buffer.name) + role
    return [f"{name}_{index}" for index in range(len(buffer.data))] if len(buffer.data) > 1 else [name]


def _identifier(name: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)


def _declarations(pipeline: Pipeline, resource: Resource, typed: set[str]) -> Iterator[str]:
    if resource.kind.has_sampler:
        yield _sampler(pipeline.sampler(resource.name))
    if resource.kind is ResourceKind.SAMPLER:
        return
    if resource.kind not in _DESCRIPTORS or resource.is_reserved:
        raise UnsupportedError(f"Amber has nothing like {resource.name}, a {resource.kind}")
    buffer = pipeline.buffer(resource.name)
    shape = buffer.output_props
    if shape.mip_levels > 1:
        raise UnsupportedError(f"Amber cannot fill the mip levels of {resource.name}")
    for name, block in zip(_names(buffer), buffer.data, strict=True):
        if resource.kind.is_texture:
            head = f"IMAGE {name} FORMAT {_texel_format(buffer)} DIM_2D WIDTH {shape.width} HEIGHT {shape.height}"
        else:
            head = (
                f"BUFFER {name} DATA_TYPE {_texel_format(buffer) if buffer.name in typed else _integer(buffer.format)}"
            )
        words = [_word(buffer.format, bits, buffer.name in typed) for bits in values.bit_patterns(buffer.format, block)]
        yield "\n".join([f"{head} DATA", *textwrap.wrap(" ".join(words), 100, break_on_hyphens=False), "END"])
    if resource.has_counter:
        yield from (f"BUFFER {name} DATA_TYPE uint32 DATA 0 END" for name in _names(buffer, "_counter"))


def _sampler(sampler: Sampler) -> str:
    if sampler.kind != "Sampler":
        raise UnsupportedError(f"{sampler.name} is a comparison sampler")
    modes = " ".join(f"ADDRESS_MODE_{axis} {_ADDRESS_MODES[sampler.address]}" for axis in "UVW")
    filters = f"MAG_FILTER {sampler.mag_filter.lower()} MIN_FILTER {sampler.min_filter.lower()}"
    return f"SAMPLER {_identifier(sampler.name)}_sampler {filters} {modes}"


def _is_signed(format: Format) -> bool:
    return format.startswith("Int")


def _integer(format: Format) -> str:
    """Amber's integer type for a format. Floats go as bits, since its literals lack NaN and would be rounded twice."""
    return f"{'' if _is_signed(format) else 'u'}int{8 * format.size}"


def _texel_format(buffer: Buffer) -> str:
    kind = "SFLOAT" if buffer.format in values.FRACTION_BITS else "SINT" if _is_signed(buffer.format) else "UINT"
    return "".join(f"{channel}{8 * buffer.format.size}" for channel in "RGBA"[: buffer.channels]) + f"_{kind}"


def _word(format: Format, bits: int, typed: bool) -> str:
    if format not in values.FRACTION_BITS:
        return str(values.number(format, bits)) if _is_signed(format) else hex(bits) if bits >> 31 else str(bits)
    if not typed:
        return hex(bits)
    if not math.isfinite(number := values.number(format, bits)):
        raise UnsupportedError("Amber has no literal for a texel that is infinite or NaN")
    return f"{number:.17e}"


def _pipeline(pipeline: Pipeline) -> Iterator[str]:
    (shader,) = pipeline.shaders
    for block in pipeline.push_constants:
        words = values.bit_patterns(Format.HEX32, block.content + bytes(-len(block.content) % 4))
        yield f"BUFFER push_constants DATA_TYPE uint32 DATA {' '.join(map(hex, words))} END"
    yield "PIPELINE compute pipeline"
    if any(len(each.data) != 4 for each in shader.specialization_constants):
        raise UnsupportedError("Amber's specialization constants have 32 bits")
    constants = "".join(
        f" SPECIALIZE {each.constant_id} AS uint32 {int.from_bytes(each.data, 'little')}"
        for each in shader.specialization_constants
    )
    yield f"  ATTACH shader ENTRY_POINT {_no_end(shader.entry)}{constants}"
    if pipeline.push_constants:
        yield "  BIND BUFFER push_constants AS push_constant"
    for number, each in enumerate(pipeline.descriptor_sets):
        yield from (f"  BIND {line}" for resource in each.resources for line in _bindings(pipeline, resource, number))
    yield "END"


def _bindings(pipeline: Pipeline, resource: Resource, set_number: int) -> Iterator[str]:
    if not (slots := resource.vulkan_binding):
        return
    place, sampler = f"DESCRIPTOR_SET {set_number} BINDING", f"SAMPLER {_identifier(resource.name)}_sampler"
    if resource.kind is ResourceKind.SAMPLER:
        yield f"{sampler} {place} {slots.binding}"
        return
    buffer = pipeline.buffer(resource.name)
    keyword = "BUFFER_ARRAY" if len(buffer.data) > 1 else "BUFFER"
    descriptor = _DESCRIPTORS[resource.kind]
    if resource.kind is ResourceKind.SAMPLED_TEXTURE_2D:
        descriptor += f" {sampler}"
    yield f"{keyword} {' '.join(_names(buffer))} AS {descriptor} {place} {slots.binding}"
    if resource.has_counter:
        yield f"{keyword} {' '.join(_names(buffer, '_counter'))} AS storage {place} {slots.counter_binding}"


def _expectations(buffer: Buffer, mismatch: Mismatch, element: Element, typed: bool) -> Iterator[str]:
    format = buffer.format
    block, offset = divmod(element.index * format.size, buffer.size)
    probe = f"EXPECT {_names(buffer)[block]} IDX"
    is_close = mismatch.rule != Rule.EXACT and format in values.FRACTION_BITS
    yield f"# Expected {values.show(format, element.expected)}; the device gave {values.show(format, element.actual)}."
    if typed:
        # A probe has to start at a texel.
        channel = element.index % buffer.channels
        wanted = [
            *values.bit_patterns(format, mismatch.expected)[element.index - channel : element.index],
            element.expected,
        ]
        if len(wanted) <= channel:
            raise UnsupportedError(f"{buffer.name} is too large")
        slack = max(_slack(format, mismatch, bits) for bits in wanted) if is_close else 0
        words = " ".join(_word(format, bits, typed) for bits in wanted)
        tolerance = f" TOLERANCE {slack:.3e}" if slack else ""
        yield f"{probe} {offset - channel * format.size}{tolerance} EQ {words}"
    elif not is_close:
        yield f"{probe} {offset} EQ {_word(format, element.expected, typed)}"
    elif bounds := _bounds(format, mismatch, element.expected):
        yield from (f"{probe} {offset} GE {bounds[0]:#x}", f"{probe} {offset} LE {bounds[1]:#x}")
    else:
        yield f"{probe} {offset} NE {element.actual:#x}"


def _ulp(format: Format, bits: int) -> float:
    return abs(values.number(format, bits) - values.number(format, bits ^ 1))


def _slack(format: Format, mismatch: Mismatch, expected: int) -> float:
    return mismatch.tolerance * (1 if mismatch.rule == Rule.EPSILON else _ulp(format, expected))


def _bounds(format: Format, mismatch: Mismatch, expected: int) -> tuple[int, int] | None:
    """The ends of the run of bit patterns that the rule accepts. Around zero and for NaN there is no single run."""
    sign, number = 1 << (8 * format.size - 1), values.number(format, expected)
    if not math.isfinite(number):
        return (expected, expected) if math.isinf(number) else None
    ulps = int(min(_slack(format, mismatch, expected) / _ulp(format, expected), sign))
    return (expected - ulps, expected + ulps) if ulps < expected % sign < sign - ulps else None
