"""Small random tests for what the generator leaves out: drawing, and code whose values a device may choose.

A sketch has no expected values yet. It gets those of one run, as when an author copies them from the GPU at hand.
"""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from benchmarks.verdicts import freedoms
from shadertrial.pipeline import model
from shadertrial.pipeline.dump import write_pipeline
from shadertrial.pipeline.model import Buffer, Format, Pipeline, ResourceKind, Rule, Stage

_FORMATS = {"float": Format.FLOAT32, "int": Format.INT32, "uint": Format.UINT32}
_DTYPES = {"float": np.float32, "int": np.int32, "uint": np.uint32}

_TEST = """\
#--- source.hlsl
{source}
#--- pipeline.yaml
{pipeline}
#--- end

# RUN: split-file %s %t
{compiles}
# RUN: %offloader %t/pipeline.yaml {modules}
"""
_KERNEL = """\
StructuredBuffer<{type}> In : register(t0);
RWStructuredBuffer<{type}> Out : register(u1);
{declarations}
[numthreads({width}, {height}, 1)]
void main(uint lane : SV_GroupIndex, uint3 group : SV_GroupID) {{
  uint id = group.x * {lanes} + lane;
  {type} a = In[4 * id], b = In[4 * id + 1], c = In[4 * id + 2], d = In[4 * id + 3];
  {body}
}}"""
_DRAWING = """\
struct Vertex {{ float4 position : SV_Position; float2 uv : UV; nointerpolation uint tag : TAG; }};

Vertex vertex(float4 given : POSITION, uint id : SV_VertexID) {{
  Vertex result;
  result.position = float4(given.xy, 0.5, 1);
  result.uv = given.zw * {scale} + 1;
  result.tag = id / 3 + {tag};
  return result;
}}

float4 pixel(Vertex given) : SV_Target {{
  uint x = given.position.x, y = given.position.y, tag = given.tag;
  float u = given.uv.x, v = given.uv.y;
  {body}
}}"""


class Sketch(Struct, frozen=True):
    source: str
    pipeline: Pipeline
    """Its one result compares `Out` with `Expected`."""

    def text(self, buffers: Sequence[Buffer] = ()) -> str:
        """The test file, which expects what these buffers hold."""
        out = next(each for each in buffers or self.pipeline.buffers if each.name == "Out")
        pipeline = replace(self.pipeline, buffers=(*self.pipeline.buffers, replace(out, name="Expected")))
        shaders = [(each.stage[0].lower(), each.entry) for each in pipeline.shaders]
        return _TEST.format(
            source=self.source,
            pipeline=write_pipeline(pipeline).rstrip(),
            compiles="\n".join(
                f"# RUN: %dxc_target -T {stage}s_6_0 -E {entry} -Fo %t.{entry}.o %t/source.hlsl"
                for stage, entry in shaders
            ),
            modules=" ".join(f"%t.{entry}.o" for _, entry in shaders),
        )


def _result(type: str, epsilon: float = 0) -> model.Expectation:
    rule = Rule.EPSILON if epsilon else Rule.ULP if type == "float" else Rule.EXACT
    return model.Expectation(name="Values", rule=rule, actual="Out", expected="Expected", epsilon=epsilon)


def _kernel(
    type: str,
    body: str,
    draw: Callable[[], float],
    *,
    size: tuple[int, int] = (8, 1),
    groups: int = 1,
    declarations: str = "",
) -> Sketch:
    """Each invocation has four inputs, `a` to `d`, each from a call of `draw`."""
    lanes = size[0] * size[1]
    data = np.array([draw() for _ in range(4 * lanes * groups)], _DTYPES[type]).tobytes()
    kinds = {"In": ResourceKind.STRUCTURED_BUFFER, "Out": ResourceKind.RW_STRUCTURED_BUFFER}
    resources = (
        model.Resource(
            name=name,
            kind=kind,
            directx_binding=model.DirectXBinding(register=number, space=0),
            vulkan_binding=model.VulkanBinding(binding=number),
        )
        for number, (name, kind) in enumerate(kinds.items())
    )
    pipeline = Pipeline(
        kind=model.PipelineKind.COMPUTE,
        shaders=(model.Shader(stage=Stage.COMPUTE, entry="main"),),
        buffers=(
            Buffer(name="In", format=_FORMATS[type], data=(data,), stride=4),
            Buffer(name="Out", format=_FORMATS[type], data=(bytes(4 * lanes * groups),), stride=4),
        ),
        results=(_result(type),),
        descriptor_sets=(model.DescriptorSet(resources=tuple(resources)),),
        dispatch=model.DispatchParameters(group_count=(groups, 1, 1)),
    )
    fields = {"type": type, "declarations": declarations, "width": size[0], "height": size[1], "lanes": lanes}
    return Sketch(_KERNEL.format(**fields, body=body.replace("; ", ";\n  ")), pipeline)


def _drawing(chance: Random, body: str, corners: Sequence[Sequence[float]], epsilon: float) -> Sketch:
    side = chance.choice([4, 8, 16])
    vertices = np.array([[x, y, x / 2 + y / 4, y / 2] for x, y in corners], np.float32)
    attribute = model.VertexAttribute(format=Format.FLOAT32, channels=4, offset=0, name="POSITION")
    shape = model.OutputProps(width=side, height=side, depth=1)
    pipeline = Pipeline(
        kind=model.PipelineKind.RASTER,
        shaders=(model.Shader(stage=Stage.VERTEX, entry="vertex"), model.Shader(stage=Stage.PIXEL, entry="pixel")),
        buffers=(
            Buffer(name="Vertices", format=Format.FLOAT32, data=(vertices.tobytes(),), stride=16),
            Buffer(name="Out", format=Format.FLOAT32, channels=4, data=(bytes(16 * side**2),), output_props=shape),
        ),
        results=(_result("float", epsilon),),
        descriptor_sets=(),
        bindings=model.Bindings(vertex_buffer="Vertices", vertex_attributes=(attribute,), render_target="Out"),
    )
    fields = {"scale": chance.choice([0.5, 0.75, 1.5]), "tag": chance.randrange(1, 9)}
    return Sketch(_DRAWING.format(**fields, body=body.replace("; ", ";\n  ")), pipeline)


def _integers(chance: Random, names: str, depth: int = 2) -> str:
    """A random expression of unsigned integers, which is defined for all of their values."""
    if not depth:
        return chance.choice([*names.split(), f"{chance.randrange(2, 40)}u"])
    form = chance.choice(["({} + {})", "({} * {})", "({} ^ {})", "min({}, {})", "max({}, {})", "({} >> 1 | {})"])
    return form.format(_integers(chance, names, depth - 1), _integers(chance, names, depth - 1))


_WHOLE_TARGET = ((-1.5, -1.25), (4, -1.25), (-1.5, 4))


def sound_drawing(chance: Random) -> Sketch:
    """One triangle covers the target, and the tolerance is far above the error of interpolation."""
    exact = [f"{_integers(chance, 'x y tag')} % 64" for _ in range(3)]
    smooth = ["u", "v", "u * v", "u + 2 * v", "max(u, v)", "ddx_fine(u * v) * 4", "abs(u - v)"]
    colour = ", ".join(chance.sample(exact + chance.sample(smooth, chance.choice([0, 2])), 3))
    start = (
        chance.choice(["", "if ((x + y) % 3 == 0) discard; ", "if (x < y) tag += x; "]) if "ddx" not in colour else ""
    )
    return _drawing(chance, f"{start}return float4({colour}, 1);", _WHOLE_TARGET, 0.02)


def sound_kernel(chance: Random) -> Sketch:
    """Invocations that work together, or values on a tie. Every conforming device gets the same values."""
    value, lanes, barrier = (
        _integers(chance, "a b c d"),
        chance.choice([8, 16, 64]),
        "GroupMemoryBarrierWithGroupSync()",
    )
    bodies = [
        f"shelf[lane] = {value}; {barrier}; Out[id] = shelf[{lanes - 1} - lane] + a;",
        f"shelf[lane] = {value}; {barrier}; Out[id] = shelf[(lane + {chance.randrange(1, 8)}) % {lanes}] ^ b;",
        f"shelf[lane] = {value}; for (uint n = {lanes // 2}; n > 0; n >>= 1) {{ {barrier}; "
        "if (lane < n) shelf[lane] += shelf[lane + n]; } Out[id] = shelf[lane];",
        f"shelf[lane] = 0; {barrier}; InterlockedAdd(shelf[a % 4], {value}); {barrier}; Out[id] = shelf[lane];",
        f"Interlocked{chance.choice(['Add', 'Max', 'Or', 'Xor'])}(Out[a % 8], {value});",
        f"Out[id] = round(a % 64 * 0.5) + {value};",
    ]
    shape = {"size": (lanes, 1), "groups": chance.choice([1, 2]), "declarations": f"groupshared uint shelf[{lanes}];"}
    return _kernel("uint", chance.choice(bodies), lambda: chance.randrange(1000), **shape)


def _floats(chance: Random, *values: str, low: float = 0.5, high: float = 9, size: tuple[int, int] = (8, 1)) -> Sketch:
    body = chance.choice(values)
    body = body if ";" in body else f"Out[id] = {body};"
    return _kernel("float", body, lambda: round(chance.uniform(low, high), 3), size=size)


def _long_sums(chance: Random) -> Sketch:
    compensated = "float big = a * 100000; float sum = big + b; Out[id] = (sum - big) - b + c;"
    return _floats(chance, "a + b + c + d", "a * b * c", "a * 4096 + b + c", "a * b * c * d + a", compensated)


def _products(chance: Random) -> Sketch:
    return _floats(chance, "a * b + c", "a * b - c * d", "(a * b + c) * d + a", "lerp(a, b, c)", "a * a - b")


def _reduction(chance: Random) -> Sketch:
    dot = "dot(float4(a, b, c, d), float4(d, a, b, c))"
    return _floats(chance, "WaveActiveSum(a)", "WaveActiveSum(a * b)", "WaveActiveProduct(a)", dot)


def _minimum_precision(chance: Random) -> Sketch:
    type, value = chance.choice(list(_FORMATS)), chance.choice(["p * q", "p * q + r", "p * p - q", "(p + q) * r"])
    body = f"min16{type} p = a, q = b, r = c; min16{type} s = {value}; Out[id] = s;"
    if type == "float":
        return _floats(chance, body)
    return _kernel(type, body, lambda: chance.randrange(200, 900))


def _wave(chance: Random) -> Sketch:
    values = (
        "WaveActiveSum(a)",
        "WavePrefixSum(a)",
        "WaveActiveMax(a) + b",
        "WaveReadLaneFirst(a)",
        "WaveActiveBitXor(a)",
    )
    value = chance.choice([*values, "WaveGetLaneIndex() + a", "WaveActiveCountBits(a > b)"])
    size = chance.choice([(8, 8), (16, 4), (32, 2), (64, 1)])
    return _kernel("uint", f"Out[id] = {value};", lambda: chance.randrange(1000), size=size)


def _atomic(chance: Random) -> Sketch:
    bodies = [
        "uint slot; InterlockedAdd(Out[0], 1, slot); if (slot < 7) Out[1 + slot] = a;",
        "uint old; InterlockedAdd(Out[0], a, old); if (id) Out[id] = old;",
        "uint old; InterlockedMax(Out[0], a, old); if (id) Out[id] = old;",
        "uint old; InterlockedExchange(Out[lane % 2], a, old);",
        "InterlockedCompareStore(Out[lane % 2], 0, a + 1);",
    ]
    return _kernel("uint", chance.choice(bodies), lambda: chance.randrange(1000), size=(4, 1), groups=4)


def _bounded(chance: Random) -> Sketch:
    return _floats(chance, "a / b", "exp2(a)", "log2(a + 2)", "rsqrt(a)", "sin(a / 4)", "a / b + c", "exp(a)")


def _unbounded(chance: Random) -> Sketch:
    values = "sin(a * 1000)", "cos(a * 1000)", "tan(a)", "atan(a)", "sinh(a)", "determinant(float2x2(a, b, c, d))"
    return _floats(chance, *values)


def _derivative(chance: Random) -> Sketch:
    value = chance.choice(["ddx(u * v)", "ddy(u * v)", "fwidth(u * v)", "ddx(float(x * y))", "ddy(float(x * x * y))"])
    return _drawing(chance, f"return float4({value} * 16, 0, 0, 1);", _WHOLE_TARGET, 0.02)


def _slanted_edges(chance: Random) -> Sketch:
    corners = [
        [x + chance.uniform(-0.2, 0.2), y + chance.uniform(-0.2, 0.2)] for x, y in ((-0.8, -0.8), (0.8, -0.6), (0, 0.8))
    ]
    return _drawing(
        chance, chance.choice(["return float4(1, tag, 0, 1);", "return float4(u, v, 0, 1);"]), corners, 1e-5
    )


def _edge_through_centres(chance: Random) -> Sketch:
    corners = chance.choice([((-1, -1), (1, -1), (-1, 1)), ((-1, -1), (1, -1), (1, 1)), ((-1, -1), (1, 1), (-1, 1))])
    return _drawing(chance, "return float4(1, tag, x, 1);", corners, 0.02)


FRAGILE: dict[freedoms.Freedom, Callable[[Random], Sketch]] = {
    freedoms.regrouped: _long_sums,
    freedoms.fused: _products,
    freedoms.reductions: _reduction,
    freedoms.least_precision: _minimum_precision,
    freedoms.other_waves: _wave,
    freedoms.shuffled_atomics: _atomic,
    freedoms.shuffled_groups: _atomic,
    freedoms.stated_accuracy: _bounded,
    freedoms.no_stated_accuracy: _unbounded,
    freedoms.derivatives: _derivative,
    freedoms.coarse_grid: _slanted_edges,
    freedoms.other_fill_rule: _edge_through_centres,
}
"""For each conforming device, a maker of tests that wrongly count on what it does otherwise."""
