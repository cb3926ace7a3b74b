"""LLVM's `obj2yaml` for DXIL containers, as far as the header, the list of parts and the root signature go."""

import argparse
import functools
import re
import shutil
import subprocess
from collections.abc import Mapping

from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.layout import Flow, Written, lay_out, quoted
from shadertrial.records import Completed, Invocation
from shadertrial.shaders import root_signature
from shadertrial.shaders.dxil_container import MAGIC, Container, ContainerError, Part, read_container
from shadertrial.shaders.root_signature import UNBOUNDED, Parameter, ParameterType, Range, StaticSampler

_COVERAGE = "the built-in obj2yaml shows the header, the part sizes and the root signature of one DXIL container"
_OLDEST_LLVM = 22  # Earlier ones print a root signature differently, or not at all.
_REMEDY = f"for the rest, put the obj2yaml of LLVM {_OLDEST_LLVM} or later on PATH"

_PARAMETER_TYPES = dict(enumerate(("DescriptorTable", "Constants32Bit", "CBV", "SRV", "UAV")))
_RANGE_TYPES = dict(enumerate(("SRV", "UAV", "CBuffer", "Sampler")))
_VISIBILITIES = dict(enumerate(("All", "Vertex", "Hull", "Domain", "Geometry", "Pixel", "Amplification", "Mesh")))
_ADDRESS_MODES = dict(enumerate(("Wrap", "Mirror", "Clamp", "Border", "MirrorOnce"), 1))
_COMPARISONS = dict(
    enumerate(("Never", "Less", "Equal", "LessEqual", "Greater", "NotEqual", "GreaterEqual", "Always"), 1)
)
_BORDER_COLORS = dict(
    enumerate(("TransparentBlack", "OpaqueBlack", "OpaqueWhite", "OpaqueBlackUint", "OpaqueWhiteUint"))
)
_FILTERS = {
    index << 7 | code: reduction + name
    for index, reduction in enumerate(("", "Comparison", "Minimum", "Maximum"))
    for code, name in {
        0x00: "MinMagMipPoint",
        0x01: "MinMagPointMipLinear",
        0x04: "MinPointMagLinearMipPoint",
        0x05: "MinPointMagMipLinear",
        0x10: "MinLinearMagMipPoint",
        0x11: "MinLinearMagPointMipLinear",
        0x14: "MinMagLinearMipPoint",
        0x15: "MinMagMipLinear",
        0x55: "Anisotropic",
    }.items()
}
_ROOT_FLAGS = {
    0x1: "AllowInputAssemblerInputLayout",
    0x2: "DenyVertexShaderRootAccess",
    0x4: "DenyHullShaderRootAccess",
    0x8: "DenyDomainShaderRootAccess",
    0x10: "DenyGeometryShaderRootAccess",
    0x20: "DenyPixelShaderRootAccess",
    0x40: "AllowStreamOutput",
    0x80: "LocalRootSignature",
    0x100: "DenyAmplificationShaderRootAccess",
    0x200: "DenyMeshShaderRootAccess",
    0x400: "CBVSRVUAVHeapDirectlyIndexed",
    0x800: "SamplerHeapDirectlyIndexed",
}
_DATA_FLAGS = {0x2: "DATA_VOLATILE", 0x4: "DATA_STATIC_WHILE_SET_AT_EXECUTE", 0x8: "DATA_STATIC"}
_RANGE_FLAGS = {0x1: "DESCRIPTORS_VOLATILE", **_DATA_FLAGS, 0x10000: "DESCRIPTORS_STATIC_KEEPING_BUFFER_BOUNDS_CHECKS"}
_SAMPLER_FLAGS = {0x1: "SAMPLER_FLAG_UINT_BORDER_COLOR", 0x2: "SAMPLER_FLAG_NON_NORMALIZED_COORDINATES"}


def main(invocation: Invocation) -> Completed:
    if not (program := _llvm_program()):
        return built_in(invocation)
    command = [program, *invocation.arguments]
    process = subprocess.run(command, input=invocation.stdin, capture_output=True, cwd=invocation.directory)
    return Completed(process.returncode, process.stdout, process.stderr)


@functools.cache
def _llvm_program() -> str | None:
    if not (program := shutil.which("obj2yaml")):
        return None
    version = re.search(rb"LLVM version (\d+)", subprocess.run([program, "--version"], capture_output=True).stdout)
    return program if version and int(version[1]) >= _OLDEST_LLVM else None


def built_in(invocation: Invocation) -> Completed:
    parser = argparse.ArgumentParser("obj2yaml", add_help=False, exit_on_error=False)
    parser.add_argument("input", nargs="?", default="-")
    parser.add_argument("-o", default="-")
    try:
        arguments, unknown = parser.parse_known_args(invocation.arguments)
        if unknown:
            raise UnsupportedError(f"obj2yaml {unknown[0]}: {_COVERAGE}; {_REMEDY}")
        data = invocation.stdin if arguments.input == "-" else (invocation.directory / arguments.input).read_bytes()
        if not data.startswith(MAGIC):
            raise UnsupportedError(f"{arguments.input} is not DXIL: {_COVERAGE}; {_REMEDY}")
        text = container_yaml(read_container(data)).encode()
        if arguments.o != "-":
            (invocation.directory / arguments.o).write_bytes(text)
    except (argparse.ArgumentError, ContainerError, OSError) as error:
        return Completed(1, stderr=f"obj2yaml: error: {error}\n".encode(errors="replace"))
    return Completed(0, text if arguments.o == "-" else b"", f"note: {_COVERAGE}; {_REMEDY}\n".encode())


def container_yaml(container: Container) -> str:
    header: Written = {
        "Hash": Flow([f"0x{byte:X}" for byte in container.hash]),
        "Version": {"Major": str(container.version[0]), "Minor": str(container.version[1])},
        "FileSize": str(container.size),
        "PartCount": str(len(container.parts)),
        "PartOffsets": Flow([str(part.offset) for part in container.parts]),
    }
    document = lay_out({"Header": header, "Parts": list(map(_part, container.parts))}, aligned=True)
    return document.replace("---", "--- !dxcontainer", 1)


def _part(part: Part) -> Written:
    entry: dict[str, Written] = {"Name": quoted(part.name), "Size": str(len(part.data))}
    if part.name == root_signature.PART:
        signature = root_signature.read_root_signature(part.data)
        samplers: list[Written] = list(map(_sampler, signature.samplers))
        entry["RootSignature"] = {
            "Version": str(signature.version),
            "NumRootParameters": str(len(signature.parameters)),
            "RootParametersOffset": str(signature.parameters_offset),
            "NumStaticSamplers": str(len(signature.samplers)),
            "StaticSamplersOffset": str(signature.samplers_offset),
            "Parameters": list(map(_parameter, signature.parameters)),
            **({"Samplers": samplers} if samplers else {}),
            **_flags(_ROOT_FLAGS, signature.flags),
        }
    return entry


def _parameter(parameter: Parameter) -> Written:
    entry: dict[str, Written] = {
        "ParameterType": _PARAMETER_TYPES[parameter.type],
        "ShaderVisibility": _name(_VISIBILITIES, parameter.visibility, "shader visibility"),
    }
    binding: dict[str, Written] = {"RegisterSpace": str(parameter.space), "ShaderRegister": str(parameter.register)}
    if parameter.type is ParameterType.TABLE:
        entry["Table"] = {
            "NumRanges": str(len(parameter.ranges)),
            "RangesOffset": str(parameter.ranges_offset),
            "Ranges": list(map(_range, parameter.ranges)),
        }
    elif parameter.type is ParameterType.CONSTANTS:
        entry["Constants"] = {"Num32BitValues": str(parameter.values), **binding}
    else:
        entry["Descriptor"] = binding | _flags(_DATA_FLAGS, parameter.flags)
    return entry


def _range(descriptors: Range) -> Written:
    return {
        "RangeType": _RANGE_TYPES[descriptors.type],
        "NumDescriptors": str(-1 if descriptors.count == UNBOUNDED else descriptors.count),
        "BaseShaderRegister": str(descriptors.register),
        "RegisterSpace": str(descriptors.space),
        "OffsetInDescriptorsFromTableStart": str(descriptors.offset),
        **_flags(_RANGE_FLAGS, descriptors.flags),
    }


def _sampler(sampler: StaticSampler) -> Written:
    return {
        "Filter": _name(_FILTERS, sampler.filter, "filter"),
        "AddressU": _name(_ADDRESS_MODES, sampler.address_u, "address mode"),
        "AddressV": _name(_ADDRESS_MODES, sampler.address_v, "address mode"),
        "AddressW": _name(_ADDRESS_MODES, sampler.address_w, "address mode"),
        "MipLODBias": f"{sampler.mip_lod_bias:g}",
        "MaxAnisotropy": str(sampler.max_anisotropy),
        "ComparisonFunc": _name(_COMPARISONS, sampler.comparison, "comparison function"),
        "BorderColor": _name(_BORDER_COLORS, sampler.border_color, "border color"),
        "MinLOD": f"{sampler.min_lod:g}",
        "MaxLOD": f"{sampler.max_lod:g}",
        "ShaderRegister": str(sampler.register),
        "RegisterSpace": str(sampler.space),
        "ShaderVisibility": _name(_VISIBILITIES, sampler.visibility, "shader visibility"),
        **_flags(_SAMPLER_FLAGS, sampler.flags),
    }


def _name(names: Mapping[int, str], value: int, noun: str) -> str:
    if value not in names:
        raise ContainerError(f"the root signature is malformed: {value} is not a {noun}")
    return names[value]


def _flags(names: Mapping[int, str], value: int) -> dict[str, Written]:
    return {name: "true" for bit, name in names.items() if value & bit}
