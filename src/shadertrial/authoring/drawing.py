"""What a pixel shader needs around it: a vertex shader that covers a small target, and feeds each of its inputs."""

import re

from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Bindings, Buffer, Format, OutputProps, VertexAttribute
from shadertrial.pipeline.values import encoder
from shadertrial.shaders.dxil.module import DxilModule
from shadertrial.shaders.dxil.signatures import Element, SystemValue, read_signatures
from shadertrial.suite.comments import with_blank_comments

TARGET = "Target"
_SIDE = 2
"""One quad, so that derivatives have their neighbours."""
_CORNERS = ("-1", "-1", "0", "1", "-1", "3", "0", "1", "3", "-1", "0", "1")
_TYPES = {
    1: "bool", 2: "int16_t", 3: "uint16_t", 4: "int", 5: "uint", 8: "float16_t", 9: "float",
}  # fmt: skip
"""By DXIL's `ComponentType`."""
_MINIMUM_PRECISION = {2: "min16int", 3: "min16uint", 8: "min16float"}
_INTERPOLATIONS = {
    1: "nointerpolation ", 3: "centroid ", 4: "noperspective ", 5: "noperspective centroid ", 6: "sample ",
    7: "noperspective sample ",
}  # fmt: skip
_MATRIX = r"((?:(?:row|column)_major\s+)?[a-z]\w*[1-4]x[1-4])"
_FROM_THE_RASTERIZER = (SystemValue.IsFrontFace, SystemValue.SampleIndex, SystemValue.Coverage, SystemValue.PrimitiveID)

VERTICES = Buffer(
    name="Vertices", format=Format.FLOAT32, stride=16, data=(b"".join(map(encoder(Format.FLOAT32), _CORNERS)),)
)
BINDINGS = Bindings(
    vertex_buffer=VERTICES.name,
    vertex_attributes=(VertexAttribute(format=Format.FLOAT32, channels=4, offset=0, name="POSITION"),),
    render_target=TARGET,
)


def vertex_shader(pixel_dxil: bytes, pixel_code: str) -> str:
    """Each input of the pixel shader gets one value for the whole triangle, from a buffer named `Varyings`."""
    module = DxilModule(pixel_dxil)
    inputs = [
        each for each in read_signatures(module.entry.signatures)[0] if each.system_value not in _FROM_THE_RASTERIZER
    ]
    if other := next((each for each in inputs if each.system_value not in (0, SystemValue.Position)), None):
        raise UnsupportedError(f"no vertex shader is written for the input {other.name}")
    outputs, stored, copies = [], [], []
    for each in inputs:
        if each.system_value is SystemValue.Position:
            outputs.append("float4 Position : SV_Position")
            continue
        type, name = _type_of(each, module.entry.native_16_bit), f"{each.name}{each.indices[0]}"
        rows = f"[{len(each.indices)}]" if len(each.indices) > 1 else ""
        semantic = rf"{re.escape(each.name)}{each.indices[0] or '0?'}"
        if matrix := re.search(rf"(?i){_MATRIX}\s+\w+\s*:\s*{semantic}\b", with_blank_comments(pixel_code)):
            type, rows = matrix[1], ""  # SPIR-V gives a matrix other locations than the rows that DXIL shows.
        outputs.append(f"{_INTERPOLATIONS.get(each.interpolation, '')}{type} In{name}{rows} : {name}")
        stored.append(f"{type} In{name}{rows}")
        copies.append(f"Result.In{name} = Varyings[0].In{name}")
    if all(each.system_value is not SystemValue.Position for each in inputs):
        outputs.append("float4 Position : SV_Position")
    # No number that the pixel shader mentions can be one of its registers or bindings.
    free = 1 + max(map(int, re.findall(r"(?:register\s*\(\s*[btus]|binding\s*\(\s*)(\d{1,9})", pixel_code)), default=0)
    free += sum(each.count for each in module.resources if each.count > 1)
    source = f"struct Values {{\n{_lines(stored)}}};\nStructuredBuffer<Values> Varyings : register(t{free + 1});\n\n"
    return (
        f"{source if stored else ''}struct Vertex {{\n{_lines(outputs)}}};\n\n"
        f"Vertex main(float4 Position : POSITION) {{\n"
        f"{_lines(['Vertex Result', 'Result.Position = Position', *copies, 'return Result'])}}}\n"
    )


def render_target(pixel_dxil: bytes) -> Buffer:
    """A target with the type and the channels that the pixel shader writes."""
    outputs = read_signatures(DxilModule(pixel_dxil).entry.signatures)[1]
    if not (
        first := next((each for each in outputs if each.system_value is SystemValue.Target and 0 in each.indices), None)
    ):
        raise UnsupportedError("the pixel shader does not write SV_Target0, which is the only target that a test has")
    format = {2: Format.INT32, 4: Format.INT32, 8: Format.FLOAT32, 9: Format.FLOAT32}.get(
        first.component, Format.UINT32
    )
    channels = 2 if first.columns == 3 else first.columns  # No target has three.
    return Buffer(
        name=TARGET,
        format=format,
        channels=channels,
        data=(bytes(_SIDE * _SIDE * channels * format.size),),
        output_props=OutputProps(width=_SIDE, height=_SIDE, depth=1),
    )


def _type_of(element: Element, native_16_bit: bool) -> str:
    names = _TYPES if native_16_bit else _TYPES | _MINIMUM_PRECISION
    if element.component not in names:
        raise UnsupportedError(f"no vertex shader is written for the type of the input {element.name}")
    return names[element.component] + (str(element.columns) if element.columns > 1 else "")


def _lines(statements: list[str]) -> str:
    return "".join(f"  {each};\n" for each in statements)
