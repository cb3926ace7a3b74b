import pytest
from msgspec.structs import replace

from shadertrial.pipeline.dump import dump_buffer, dump_pipeline, write_pipeline
from shadertrial.pipeline.layout import quoted
from tests.pipeline.samples import ALL, COMPUTE, load, with_buffers

EMPTY_SHAPE = "OutputProps:\n  Height:          0\n  Width:           0\n  Depth:           0\n"


def test_the_least_pipeline():
    assert dump_pipeline(load(with_buffers())) == (
        "---\n"
        "Shaders:\n"
        "  - Stage:           Compute\n"
        "    Entry:           main\n"
        "RuntimeSettings:\n"
        "  DirectX:         {}\n"
        "Buffers:         []\n"
        "DescriptorSets:  []\n"
        "Bindings:\n"
        "  VertexBuffer:    ''\n"
        "  RenderTarget:    ''\n"
        "AccelerationStructures: {}\n"
        "DispatchParameters:\n"
        "  DispatchGroupCount: [ 1, 1, 1 ]\n"
        "...\n"
    )


def test_long_data_wraps_past_column_70():
    text = with_buffers(f"Name: A, Format: Float32, Data: [ {'1234567, ' * 5} -nan ]")
    assert dump_buffer(load(text).buffers[0]) == (
        "---\nName:            A\nFormat:          Float32\n"
        "Data:            [ 1.23457e+06, 1.23457e+06, 1.23457e+06, 1.23457e+06, \n"
        f"                   1.23457e+06, -nan ]\n{EMPTY_SHAPE}...\n"
    )


def test_an_array_with_counters():
    assert dump_buffer(replace(load(COMPUTE).buffer("Pair"), counters=(5, 0))) == (
        "---\nName:            Pair\nFormat:          Hex16\nArraySize:       2\nCounters:        [ 5, 0 ]\n"
        f"Data:\n  - [ 0x1, 0xAB ]\n  - [ 0x3, 0x4 ]\n{EMPTY_SHAPE}...\n"
    )


@pytest.mark.parametrize(
    ("text", "scalar"),
    [("a-b c", "a-b c"), ("1e3", "'1e3'"), ("true", "'true'"), ("it's", "'it''s'"), ("é\x1b\n", '"é\\e\\n"')],
)
def test_quoting(text, scalar):
    assert quoted(text) == scalar


@pytest.mark.parametrize("text", ALL, ids=range(len(ALL)))
def test_a_written_pipeline_loads_back(text):
    assert load(write_pipeline(load(text))) == load(text)


def test_a_written_pipeline_has_fills_and_no_defaults():
    written = write_pipeline(load(with_buffers("Name: A, Format: Int32, Channels: 1, Data: [ 7, 7, 7 ]")))
    assert written == (
        "---\nShaders:\n  - Stage: Compute\n    Entry: main\n"
        "Buffers:\n  - Name: A\n    Format: Int32\n    FillSize: 12\n    FillValue: 7\nDescriptorSets: []\n...\n"
    )
