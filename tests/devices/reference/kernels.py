"""Short ways to put a pipeline around a shader, and to read what it left."""

import numpy as np

from shadertrial.pipeline.model import (
    Buffer,
    DescriptorSet,
    DirectXBinding,
    DispatchParameters,
    Expectation,
    Format,
    Pipeline,
    PipelineKind,
    Resource,
    ResourceKind,
    Rule,
    Shader,
    Stage,
    VulkanBinding,
)

_FORMATS = {"int8": Format.HEX8, "uint8": Format.HEX8} | {format.lower(): format for format in Format}


def buffer(name, values, dtype=None, **more):
    """A list of integers is of 32-bit ones, and a list of floats of singles."""
    array = np.asarray(values, dtype)
    if dtype is None and not isinstance(values, np.ndarray):
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
    return Buffer(name=name, format=_FORMATS[array.dtype.name], data=(array.tobytes(),), **more)


def pipeline(*buffers, groups=(1, 1, 1), kinds=(), expected=None, samplers=(), constants=(), **more):
    """The buffers, and then the samplers, have bindings and registers 0, 1... `expected` is compared with `Out`."""
    kinds = dict(kinds) | {sampler.name: ResourceKind.SAMPLER for sampler in samplers}
    resources = tuple(
        Resource(
            name=each.name,
            kind=ResourceKind(kinds.get(each.name, "RWStructuredBuffer")),
            directx_binding=DirectXBinding(register=binding, space=0),
            vulkan_binding=VulkanBinding(binding=binding),
        )
        for binding, each in enumerate((*buffers, *samplers))
    )
    if expected is not None:
        buffers += (buffer("Expected", expected),)
        rule = Rule.ULP if buffers[-1].format.startswith("Float") else Rule.EXACT
        more["results"] = (Expectation(name="Result", rule=rule, actual="Out", expected="Expected"),)
    return Pipeline(
        kind=PipelineKind.COMPUTE,
        shaders=(Shader(stage=Stage.COMPUTE, entry="main", specialization_constants=constants),),
        buffers=buffers,
        samplers=samplers,
        descriptor_sets=(DescriptorSet(resources=resources),),
        dispatch=DispatchParameters(group_count=groups),
        **more,
    )


def contents(outcome, name="Out", dtype=None):
    (found,) = (each for each in outcome.buffers if each.name == name)
    return np.frombuffer(b"".join(found.data), dtype or found.format.lower().replace("hex", "uint"))


def hlsl(body, *, threads=1, type="int", declarations=""):
    """`In` and `Out` have the bindings 0 and 1; `i` is the invocation's index in the dispatch."""
    return f"""[[vk::binding(0)]] RWStructuredBuffer<{type}> In : register(u0);
[[vk::binding(1)]] RWStructuredBuffer<{type}> Out : register(u1);
{declarations}
[numthreads({threads}, 1, 1)] void main(uint i : SV_DispatchThreadID, uint t : SV_GroupIndex) {{
{body}
}}"""


_SCALARS = {"bool": "OpTypeBool"} | {
    f"{kind}{width}": f"OpTypeFloat {width}" if kind == "f" else f"OpTypeInt {width} {int(kind == 'i')}"
    for kind in "iuf"
    for width in (8, 16, 32, 64)
    if (kind, width) != ("f", 8)
}


def dtype_of(type):
    scalar = type.partition("x")[0]
    return np.dtype(f"{scalar[0]}{int(scalar[1:]) // 8}")


def count_of(type):
    return int(type.partition("x")[2] or 1)


def assembly(body, types, *, threads=1, header="", modes="", decorations="", declarations=""):
    """A module with a buffer for each type, such as `f32` or `i16x3`, whose element for this invocation is `%pN`."""
    names = range(len(types))
    lines = [
        *(f"OpCapability {each}" for each in ("Shader", "Int8", "Int16", "Int64", "Float16", "Float64")),
        *(f"OpCapability StorageBuffer{width}BitAccess" for width in (8, 16)),
        header,
        '%glsl = OpExtInstImport "GLSL.std.450"',
        "OpMemoryModel Logical GLSL450",
        f'OpEntryPoint GLCompute %main "main" %id {" ".join(f"%b{n}" for n in names)}',
        f"OpExecutionMode %main LocalSize {threads} 1 1",
        modes,
        "OpDecorate %id BuiltIn GlobalInvocationId",
        decorations,
    ]
    for n, type in enumerate(types):
        lines += [
            f"OpDecorate %b{n} DescriptorSet 0 OpDecorate %b{n} Binding {n} OpDecorate %block{n} Block",
            f"OpMemberDecorate %block{n} 0 Offset 0",
            f"OpDecorate %array{n} ArrayStride {dtype_of(type).itemsize * count_of(type)}",
        ]
    for name, declaration in _SCALARS.items():
        lines += [f"%{name} = {declaration}", *(f"%{name}x{n} = OpTypeVector %{name} {n}" for n in (2, 3, 4))]
    lines += [f"%{n} = OpConstant %u32 {n}".replace("%", "%c", 1) for n in range(9)]
    lines += ["%void = OpTypeVoid %signature = OpTypeFunction %void", "%input = OpTypePointer Input %u32x3"]
    lines += ["%id = OpVariable %input Input", declarations]
    for n, type in enumerate(types):
        lines += [
            f"%array{n} = OpTypeRuntimeArray %{type} %block{n} = OpTypeStruct %array{n}",
            f"%to_block{n} = OpTypePointer StorageBuffer %block{n} %to{n} = OpTypePointer StorageBuffer %{type}",
            f"%b{n} = OpVariable %to_block{n} StorageBuffer",
        ]
    lines += ["%main = OpFunction %void None %signature %entry = OpLabel"]
    lines += ["%ids = OpLoad %u32x3 %id %i = OpCompositeExtract %u32 %ids 0"]
    lines += [f"%p{n} = OpAccessChain %to{n} %b{n} %c0 %i" for n in names]
    return "\n".join([*lines, body, "OpReturn OpFunctionEnd"])
