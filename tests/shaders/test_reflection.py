import random

import pytest

from shadertrial.errors import Error
from shadertrial.pipeline.model import ResourceKind, Stage
from shadertrial.shaders.reflection import Entry, Feature, reflect

SOURCE = """
struct Element { float a; float3 b; };
StructuredBuffer<Element> In : register(t0);
RWStructuredBuffer<int> Out : register(u1);
RWBuffer<int> Many[3] : register(u2, space1);
ByteAddressBuffer Raw : register(t3);
Texture2D<float> Picture : register(t4);
cbuffer Constants : register(b5) { int4 first; int2 second; int unread; };
RWBuffer<int> Unused : register(u9);
[numthreads(1, 1, 1)] void start() {
  Out[Out.IncrementCounter()] = In[0].b.x + Many[2][0] + Raw.Load(0) + Picture[uint2(0, 0)] + first.x + second.y;
}
"""


@pytest.mark.parametrize("spirv", [True, False])
def test_both_formats_fill_the_same_record(spirv, compile_hlsl):
    reflection = reflect(compile_hlsl(SOURCE, "-E", "start", spirv=spirv))
    found = {each.name: each for each in reflection.resources}
    assert reflection.entries == (Entry(name="start", stage=Stage.COMPUTE),)
    assert {name: (*each.kinds, each.space, each.slot, each.count) for name, each in found.items()} == {
        "In": (ResourceKind.STRUCTURED_BUFFER, 0, 0, 1),
        "Out": (ResourceKind.RW_STRUCTURED_BUFFER, 0, 1, 1),
        "Many": (ResourceKind.RW_BUFFER, 1, 2, 3),
        "Raw": (ResourceKind.BYTE_ADDRESS_BUFFER, 0, 3, 1),
        "Picture": (ResourceKind.TEXTURE_2D, 0, 4, 1),
        "Constants": (ResourceKind.CONSTANT_BUFFER, 0, 5, 1),
    }
    assert [name for name, each in found.items() if each.has_counter] == ["Out"]
    assert (found["Constants"].size, found["Constants"].reach) == (28, 24 if spirv else None)
    assert not reflection.features


def test_the_formats_lay_out_one_struct_differently(compile_hlsl):
    source = "RWStructuredBuffer<float3> Out; [numthreads(1, 1, 1)] void main() { Out[0] = 1; }"
    assert [reflect(compile_hlsl(source, spirv=spirv)).resources[0].stride for spirv in (True, False)] == [16, 12]


@pytest.mark.parametrize(
    ("type", "in_spirv", "in_dxil"),
    [
        ("half", Feature.FLOAT16, Feature.NATIVE_16_BIT),
        ("int16_t", Feature.INT16, Feature.NATIVE_16_BIT),
        ("double", Feature.FLOAT64, Feature.FLOAT64),
        ("int64_t", Feature.INT64, Feature.INT64),
    ],
)
def test_features(type, in_spirv, in_dxil, compile_hlsl):
    source = f"RWStructuredBuffer<{type}> Out; [numthreads(1, 1, 1)] void main() {{ Out[0] *= Out[1]; }}"
    modules = (compile_hlsl(source, "-enable-16bit-types", spirv=spirv) for spirv in (True, False))
    assert [reflect(module).features for module in modules] == [{in_spirv}, {in_dxil}]


@pytest.mark.parametrize("spirv", [True, False])
def test_a_library_has_an_entry_for_each_shader(spirv, compile_hlsl):
    source = """
    struct Payload { int value; };
    [shader("raygeneration")] void Generate() {}
    [shader("miss")] void Missed(inout Payload payload) { payload.value = 1; }
    """
    entries = reflect(compile_hlsl(source, profile="lib_6_5", spirv=spirv)).entries
    assert {(each.name, each.stage) for each in entries} == {("Generate", Stage.RAY_GENERATION), ("Missed", Stage.MISS)}


def test_wave_size_and_debug_information_in_dxil(compile_hlsl):
    source = "RWBuffer<int> Out[]; [WaveSize(32)] [numthreads(1, 1, 1)] void main() { Out[Out[0][0]][0] = 1; }"
    reflection = reflect(compile_hlsl(source, "-Zi", "-Qembed_debug", "-Qstrip_reflect", profile="cs_6_6", spirv=False))
    assert (reflection.entries[0].wave_size, reflection.resources[0].count) == (32, 0)


@pytest.mark.parametrize("spirv", [True, False])
def test_a_damaged_module_is_read_or_refused(spirv, compile_hlsl):
    module, rng, refused = compile_hlsl(SOURCE, "-E", "start", spirv=spirv), random.Random(1), 0
    for _ in range(400):
        damaged = bytearray(module)
        damaged[rng.randrange(len(module))] = rng.randrange(256)
        try:
            reflect(bytes(damaged))
        except Error:
            refused += 1
    assert 0 < refused < 400
