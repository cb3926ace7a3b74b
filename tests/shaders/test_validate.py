import pytest

from shadertrial.shaders.capabilities import capabilities, without
from shadertrial.shaders.spirv import read_module
from shadertrial.shaders.validate import CORE_RELAXATIONS, Validity, validate
from shadertrial.toolchain import spirv_tools


@pytest.fixture
def assemble(toolchain):
    def make(declared, types="", body=""):
        declarations = "\n".join(f"OpCapability {name}" for name in ["Shader", *declared.split()])
        return spirv_tools.load().assemble(
            f"""{declarations}
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main"
            OpExecutionMode %main LocalSize 1 1 1
            %void = OpTypeVoid
            %signature = OpTypeFunction %void
            %uint = OpTypeInt 32 0
            %three = OpConstant %uint 3
            {types}
            %main = OpFunction %void None %signature
            %entry = OpLabel
            {body}
            OpReturn
            OpFunctionEnd"""
        )

    return make


def unused(module):
    return [each.name for each in capabilities(read_module(module)) if each.unused]


def test_a_module_may_be_valid_only_with_a_feature_that_is_not_enabled(assemble):
    types = "%short = OpTypeInt 16 0\n%one = OpConstant %short 1"
    module = assemble("Int16", types, "%reversed = OpBitReverse %short %one")
    validity = validate(module, {"shaderInt16", *CORE_RELAXATIONS})
    assert (validity.valid, validity.valid_with) == (False, ("maintenance9",))
    assert "32-bit" in validity.error
    assert validate(module, {"shaderInt16", "maintenance9"}) == Validity(relies_on=("maintenance9",))


def test_a_layout_may_rely_on_a_core_feature(compile_hlsl, toolchain):
    source = "RWStructuredBuffer<float3> Out; [numthreads(1, 1, 1)] void main() { Out[1] = 1; }"
    module = compile_hlsl(source, "-fvk-use-dx-layout")
    assert validate(module) == Validity(relies_on=("scalarBlockLayout",))
    assert validate(module, set()).valid_with == ("scalarBlockLayout",)
    assert validate(compile_hlsl(source), set()) == Validity()


def test_no_feature_excuses_a_broken_module(assemble):
    for module in (assemble("", body="%sum = OpFAdd %uint %three %three"), b"not SPIR-V"):
        validity = validate(module, set())
        assert (validity.valid, validity.valid_with) == (False, ())


def test_a_capability_that_the_device_lacks(assemble):
    module = assemble("Int64", "%long = OpTypeInt 64 0")
    (lacking,) = validate(module, {"shaderInt16"}).unmet
    assert (lacking.name, lacking.needs, lacking.unused) == ("Int64", ("shaderInt64",), False)
    assert not validate(module, {"shaderInt64"}).unmet


def test_of_two_capabilities_that_would_do_the_dearer_is_unused(assemble):
    body = "%sum = OpGroupNonUniformIAdd %uint %three Reduce %three"
    module = assemble("GroupNonUniformPartitionedEXT GroupNonUniformArithmetic", body=body)
    assert unused(module) == ["GroupNonUniformPartitionedEXT"]
    stripped = without(module, read_module(module), {"GroupNonUniformPartitionedEXT"})
    assert stripped == assemble("GroupNonUniformArithmetic", body=body)
    assert not unused(stripped)


def test_only_what_is_certain_is_called_unused(assemble):
    assert unused(assemble("Float64 StorageBufferArrayDynamicIndexing StorageImageReadWithoutFormat")) == ["Float64"]
