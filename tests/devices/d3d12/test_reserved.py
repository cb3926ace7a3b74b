"""Reserved resources, of which only the first `TilesMapped` tiles have memory."""

from contextlib import contextmanager

import pytest

from shadertrial.errors import UnsupportedError
from tests.devices.d3d12.pipelines import COMPUTE, DOUBLING, ONE_BUFFER, bound, sets, values


@contextmanager
def skipping_without(feature):
    try:
        yield
    except UnsupportedError as error:
        assert f"does not support {feature}" in str(error)
        pytest.skip(f"the device lacks {feature}")


@pytest.fixture(autouse=True)
def _reserved_resources(execute):
    with skipping_without("reserved resources"):
        execute(ONE_BUFFER + sets([bound("Out", "RWStructuredBuffer", 0, "IsReserved: true")]), DOUBLING)


@pytest.mark.parametrize(("mapping", "mapped"), [("", 3), ("TilesMapped: 0", 0), ("TilesMapped: 2", 2)])
def test_a_buffer_has_only_its_mapped_tiles(execute, mapping, mapped):
    source = """
        RWStructuredBuffer<int> Out : register(u0);
        [numthreads(3,1,1)] void main(uint i : SV_GroupIndex) { Out[i * 16384] += 1; }"""
    text = f"Buffers: [{{Name: Out, Format: Int32, FillSize: {2 * 65536 + 16}, FillValue: 4}}]\n"
    text += sets([bound("Out", "RWStructuredBuffer", 0, f"IsReserved: true, {mapping}")])
    (result,) = values(execute(COMPUTE + text, source)["Out"])
    assert result[::16384] == [5] * mapped + [0] * (3 - mapped)
    assert result[1::16384] == [4] * mapped + [0] * (3 - mapped)


@pytest.mark.parametrize(
    ("kind", "shape", "places"),
    [
        ("Buffer", "", ("0", "16384", "32768")),
        # A tile of these texels is 128 x 128.
        ("Texture2D", "OutputProps: {Width: 256, Height: 256, Depth: 1}", ("0, 0, 0", "200, 0, 0", "0, 200, 0")),
    ],
)
@pytest.mark.parametrize(("mapping", "expected"), [("", [4, 4, 4]), ("TilesMapped: 2", [4, 4, -1])])
def test_a_shader_is_told_which_tiles_are_mapped(execute, kind, shape, places, mapping, expected):
    arguments = [f"int3({place}), 0" if shape else place for place in places]
    body = "".join(
        f"value = In.Load({each}, status); Out[{index}] = CheckAccessFullyMapped(status) ? value : -1;"
        for index, each in enumerate(arguments)
    )
    source = f"""
        {kind}<float> In : register(t0); RWStructuredBuffer<float> Out : register(u0);
        [numthreads(1,1,1)] void main() {{ uint status; float value; {body} }}"""
    text = f"""
Buffers:
  - {{Name: In, Format: Float32, FillSize: {4 * 65536}, FillValue: 4, {shape}}}
  - {{Name: Out, Format: Float32, FillSize: 12}}
""" + sets([bound("In", kind, 0, f"IsReserved: true, {mapping}"), bound("Out", "RWStructuredBuffer", 0)])
    with skipping_without("tier 2 of tiled resources"):
        assert values(execute(COMPUTE + text, source)["Out"], "f") == [expected]


def test_a_counter_beyond_the_mapped_tiles_is_refused(execute):
    resource = bound("Out", "RWStructuredBuffer", 0, "IsReserved: true, TilesMapped: 0, HasCounter: true")
    with pytest.raises(UnsupportedError, match="counter of 'Out'"):
        execute(ONE_BUFFER + sets([resource]), DOUBLING)
