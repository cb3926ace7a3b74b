"""Textures, samplers, dynamic resources and reserved resources."""

import pytest

from shadertrial.devices.protocol import DeviceError
from tests.devices.vulkan.pipelines import COMPUTE, OUT, bound, buffers, sets, shape, values

FLOATS_OUT = "[[vk::binding(0)]] RWStructuredBuffer<float> Out;"


def computing(declarations, *expressions):
    body = "".join(f"Out[{index}] = {expression};" for index, expression in enumerate(expressions))
    return f"{FLOATS_OUT} {declarations} [numthreads(1,1,1)] void main() {{ {body} }}"


def out(length):
    return f"Out, Format: Float32, FillSize: {4 * length}"


def test_data_runs_slice_by_slice_and_then_mip_by_mip(execute):
    # Each slice has mips of 3 x 2 and 1 x 1.
    texture = f"T, Format: Float32, Data: {list(range(14))}, {shape(3, 2, 'MipLevels: 2, ArraySlices: 2')}"
    places = ("2, 1, 0, 0", "0, 0, 0, 1", "1, 0, 1, 0", "0, 0, 1, 1")
    source = computing("[[vk::binding(1)]] Texture2DArray<float> T;", *(f"T.Load(int4({each}))" for each in places))
    result = execute(COMPUTE + buffers(out(4), texture) + sets([OUT, bound("T", "Texture2DArray", 1)]), source)
    assert values(result["Out"], "f") == [5, 6, 8, 13]


def test_array_of_writable_array_textures_keeps_its_smaller_mips(execute):
    source = (
        "RWTexture2DArray<int> T[2]; [numthreads(1,1,1)] void main() { T[1][int3(1, 0, 1)] += T[0][int3(0, 0, 0)]; }"
    )
    data = "ArraySize: 2, Data: [[100, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6]]"
    text = buffers(f"T, Format: Int32, {data}, {shape(2, 1, 'MipLevels: 2, ArraySlices: 2')}")
    result = execute(COMPUTE + text + sets([bound("T", "RWTexture2DArray", 0)]), source)
    assert values(result["T"]) == [100, 2, 3, 4, 5, 6, 1, 2, 3, 4, 105, 6]


def test_textures_of_odd_sizes_are_each_aligned_for_their_copy(execute):
    source = """
        Texture2D<uint> Small; RWTexture2D<float4> Wide;
        [numthreads(1,1,1)] void main() { Wide[int2(0, 0)] += Small[int2(0, 2)]; }"""
    text = buffers(
        f"Small, Format: UInt16, Data: [1, 2, 3], {shape(1, 3)}",
        f"Wide, Format: Float32, Channels: 4, Data: [1, 2, 3, 4], {shape(1, 1)}",
    )
    result = execute(COMPUTE + text + sets([bound("Small", "Texture2D", 0), bound("Wide", "RWTexture2D", 1)]), source)
    assert values(result["Wide"], "f") == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("settings", "u", "expected"),
    [
        ("MagFilter: Linear", 0.5, 3),
        ("MagFilter: Nearest", 0.4, 2),
        ("Address: Clamp", 1.25, 4),
        ("Address: Repeat", 1.25, 2),
        ("Address: Mirror", 1.75, 2),
        ("Address: Border", 1.25, 0),
        ("Address: MirrorOnce", -0.75, 4),
        ("MinLOD: 1", 0.25, 9),
    ],
)
def test_sampler(execute, settings, u, expected):
    declarations = "[[vk::binding(1)]] Texture2D<float> T; [[vk::binding(2)]] SamplerState S;"
    text = buffers(out(1), f"T, Format: Float32, Data: [2, 4, 9], {shape(2, 1, 'MipLevels: 2')}")
    text += f"Samplers: [{{Name: S, {settings}}}]\n" + sets([OUT, bound("T", "Texture2D", 1), bound("S", "Sampler", 2)])
    result = execute(COMPUTE + text, computing(declarations, f"T.SampleLevel(S, float2({u}, 0.5), 0)"))
    assert values(result["Out"], "f") == [expected]


def test_combined_depth_texture_and_comparison_sampler(execute):
    combined = "[[vk::combinedImageSampler, vk::binding(1)]]"
    source = computing(
        f"{combined} Texture2D<float> T; {combined} SamplerComparisonState S;",
        *(f"T.SampleCmpLevelZero(S, float2({u}, 0.5), 0.5)" for u in (0.25, 0.75)),
    )
    text = buffers(out(2), f"T, Format: Depth32, Data: [0.25, 0.75], {shape(2, 1)}")
    text += (
        "Samplers: [{Name: T, Kind: SamplerComparison, ComparisonOp: Less, MinFilter: Nearest, MagFilter: Nearest}]\n"
    )
    result = execute(COMPUTE + text + sets([OUT, bound("T", "SampledTexture2D", 1)]), source)
    assert values(result["Out"], "f") == [0, 1]


def test_heaps_hold_several_kinds_with_gaps(execute, needs):
    needs("mutableDescriptorType")
    # What a current DXC makes of ResourceDescriptorHeap and SamplerDescriptorHeap: unbounded arrays that alias.
    declarations = """
        struct Block { float value; };
        [[vk::binding(1)]] Texture2D<float> Textures[]; [[vk::binding(1)]] ConstantBuffer<Block> Blocks[];
        [[vk::binding(1)]] StructuredBuffer<float> Structured[]; [[vk::binding(1)]] RWBuffer<float> Typed[];
        [[vk::binding(3, 1)]] SamplerState Samplers[];"""
    sample = "Textures[5].SampleLevel(Samplers[2], float2(0.5, 0.5), 0)"
    source = computing(declarations, sample, "Blocks[0].value", "Typed[9][0] += Structured[3][1]")
    text = buffers(
        out(3),
        f"T, Format: Float32, Data: [2, 4], {shape(2, 1)}",
        "C, Format: Float32, Data: [5, 0, 0, 0]",
        "R, Format: Float32, Data: [6, 7]",
        "W, Format: Float32, Data: [10]",
    )
    heap = {"T, Kind: Texture2D": 5, "C, Kind: ConstantBuffer": 0, "R, Kind: StructuredBuffer": 3}
    heap |= {"W, Kind: RWBuffer": 9, "S, Kind: Sampler": 2}
    text += "Samplers: [{Name: S}]\n" + sets([OUT, *(f"{{Name: {each}, HeapIndex: {n}}}" for each, n in heap.items())])
    result = execute(COMPUTE + text, source)
    assert (values(result["Out"], "f"), values(result["W"], "f")) == ([3, 5, 17], [17])


@pytest.mark.parametrize(
    ("mapping", "mapped"), [("", 3), ("TilesMapped: 1", 1), ("TilesMapped: 0", 0), ("TilesMapped: 9", 3)]
)
def test_reserved_buffer_has_only_its_mapped_tiles(execute, needs, mapping, mapped):
    needs("sparseResidencyBuffer")
    source = (
        "RWStructuredBuffer<int> Out; [numthreads(3,1,1)] void main(uint i : SV_GroupIndex) { Out[i * 16384] += 1; }"
    )
    text = buffers(f"Out, Format: Int32, FillSize: {2 * 65536 + 16}, FillValue: 4")
    text += sets([bound("Out", "RWStructuredBuffer", 0, f"IsReserved: true, {mapping}")])
    result = values(execute(COMPUTE + text, source)["Out"])
    assert result[::16384] == [5] * mapped + [0] * (3 - mapped)
    assert result[1::16384] == [4] * mapped + [0] * (3 - mapped)


@pytest.mark.parametrize(("mapping", "expected"), [("", [4, 4, 4, 4]), ("TilesMapped: 2", [4, 4, -1, -1])])
def test_reserved_texture_reports_its_residency(execute, needs, mapping, expected):
    needs("sparseResidencyImage2D")
    # A tile of these texels is 128 x 128, so the last mip is in the tail.
    load = """
        [[vk::binding(1)]] Texture2D<float> T;
        float load(int3 at) {
            uint status;
            float value = T.Load(at, 0, status);
            return CheckAccessFullyMapped(status) ? value : -1;
        }"""
    source = computing(load, *(f"load(int3({at}))" for at in ("0, 0, 0", "200, 0, 0", "0, 200, 0", "0, 0, 2")))
    size = 4 * (256**2 + 128**2 + 64**2)
    text = buffers(out(4), f"T, Format: Float32, FillSize: {size}, FillValue: 4, {shape(256, 256, 'MipLevels: 3')}")
    result = execute(COMPUTE + text + sets([OUT, bound("T", "Texture2D", 1, f"IsReserved: true, {mapping}")]), source)
    assert values(result["Out"], "f") == expected


@pytest.mark.parametrize(
    ("texture", "kind", "message"),
    [
        (f"Float32, FillSize: 4000000, {shape(1000000, 1)}", "Texture2D", "The Width of 'T' is 1000000, over"),
        (f"Float32, FillSize: 12, {shape(1, 1, 'MipLevels: 3')}", "Texture2D", "too small for 3 mip levels"),
        (f"Float64, Channels: 3, FillSize: 24, {shape(1, 1)}", "RWTexture2D", "no such image"),
    ],
)
def test_texture_that_the_device_cannot_have_is_refused(execute, texture, kind, message):
    with pytest.raises(DeviceError, match=message):
        execute(COMPUTE + buffers(out(1), f"T, Format: {texture}") + sets([OUT, bound("T", kind, 1)]), computing("", 1))
