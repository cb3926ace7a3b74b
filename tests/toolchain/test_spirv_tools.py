import pytest

from shadertrial.errors import Error
from shadertrial.toolchain import spirv_tools

# A float4 at offset 4 needs the scalar layout.
PACKED = """
struct Pair { float a; float4 b; };
RWStructuredBuffer<Pair> Out;
[numthreads(1, 1, 1)] void main() { Out[0].b = Out[0].a; }
"""


@pytest.fixture
def tools(toolchain):
    return spirv_tools.load()


def test_text_round_trip(tools, compile_hlsl):
    module = compile_hlsl(PACKED)
    assert "%Out = OpVariable" in tools.disassemble(module)
    header = 20
    assert tools.assemble(tools.disassemble(module, raw_ids=True))[header:] == module[header:]


def test_validation_takes_options(tools, compile_hlsl):
    module = compile_hlsl(PACKED, "-fvk-use-scalar-layout")
    assert "layout rules" in tools.validate(module)
    assert tools.validate(module, options=["scalar-block-layout"]) is None
    assert tools.validate(module, options=spirv_tools.VALIDATOR_OPTIONS) is None


@pytest.mark.parametrize("module", [b"", b"abc", bytes(64)])
def test_what_is_no_module(tools, module):
    assert tools.validate(module)
    with pytest.raises(spirv_tools.SpirvError):
        tools.disassemble(module)


def test_bad_text_and_environment(tools):
    with pytest.raises(spirv_tools.SpirvError, match="OpNonsense"):
        tools.assemble("OpNonsense")
    with pytest.raises(Error, match="no target environment"):
        tools.validate(b"", "metal")
