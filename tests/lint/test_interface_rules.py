import pytest

SPLIT = "# RUN: split-file %s %t"
FLOAT3 = ("<int2>", "<int3>", "[ 1, 2, 3, 4 ]", "[ 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 ]")
COUNTER = ("Out[0] =", "Out[Out.IncrementCounter()] =")
HAS_COUNTER = ("Kind: RWStructuredBuffer", "Kind: RWStructuredBuffer\n      HasCounter: true")


def test_a_good_test_is_clean(found, variant):
    assert found(variant(), reference=True) == []


def test_stride_matters_only_to_directx(found, variant):
    assert found(variant("Stride: 8", "Stride: 4")) == [("stride", "error", "Stride: 4", "D")]
    assert found(variant("    Stride: 8\n", "")) == [("stride", "error", "- Name: In", "D")]
    assert found(variant("Stride: 8", "Channels: 2")) == []
    assert found(variant("Stride: 8", "Stride: 4", directives="# UNSUPPORTED: DirectX")) == []


def test_stride_is_that_of_dxil_where_the_layouts_differ(found, variant):
    assert found(variant(*FLOAT3, "Stride: 8", "Stride: 12")) == []
    assert found(variant(*FLOAT3, "Stride: 8", "Stride: 16")) == [("stride", "error", "Stride: 16", "D")]


def test_without_dxil_a_stride_is_only_doubted(review, variant):
    result = review(
        variant("Stride: 8", "Stride: 4", "void main() {", "void main() {\nvk::ReadClock(vk::DeviceScope);")
    )
    assert [(each.rule, each.severity, each.fix) for each in result.defects] == [("stride", "warning", None)]
    assert [gap.reason[:7] for gap in result.gaps if not gap.whole] == ["no DXIL"]


@pytest.mark.parametrize(
    ("old", "new", "apis"),
    [
        ("RWStructuredBuffer", "RWBuffer", "DMV"),
        ("RWStructuredBuffer", "RWByteAddressBuffer", "DM"),
        ("RWStructuredBuffer", "StructuredBuffer", "DMV"),
        ("StructuredBuffer", "RWStructuredBuffer", "DM"),
    ],
)
def test_resource_kind_says_which_apis_depend_on_it(old, new, apis, found, variant):
    errors = [each for each in found(variant(f"Kind: {old}", f"Kind: {new}")) if each[1] == "error"]
    assert errors == [("resource-kind", "error", f"Kind: {new}", apis)]


@pytest.mark.parametrize(
    ("old", "new", "line", "apis"),
    [
        ("Register: 1", "Register: 2", "DirectXBinding: { Register: 2, Space: 0 }", "DM"),
        ("1, Space: 0", "1, Space: 1", "DirectXBinding: { Register: 1, Space: 1 }", "DM"),
        ("{ Binding: 1 }", "{ Binding: 2 }", "VulkanBinding: { Binding: 2 }", "V"),
        ("      VulkanBinding: { Binding: 1 }\n", "", "- Name: Out", "V"),
    ],
)
def test_binding(old, new, line, apis, found, variant):
    assert found(variant(old, new)) == [("binding", "error", line, apis)]


def test_two_resources_at_one_binding(review, variant):
    messages = [each.message for each in review(variant("{ Binding: 1 }", "{ Binding: 0 }")).defects]
    assert "the `VulkanBinding` of `Out` overlaps that of `In`" in messages


def test_array_size(found, variant):
    array = ("In : register(t0)", "In[3] : register(t0)", "In[0].x + In[1].y", "In[0][0].x + In[2][0].y")
    data = "ArraySize: {}\n    FillSize: 8"
    assert found(variant(*array, "Data: [ 1, 2, 3, 4 ]", data.format(3))) == []
    assert found(variant(*array, "Data: [ 1, 2, 3, 4 ]", data.format(4))) == [
        ("array-size", "warning", "ArraySize: 4", "")
    ]
    assert found(variant(*array, "Data: [ 1, 2, 3, 4 ]", data.format(2))) == [
        ("array-size", "error", "ArraySize: 2", "DMV")
    ]


def test_counter(found, variant):
    slot = "{{ Binding: 1, CounterBinding: {} }}".format
    assert found(variant(*COUNTER, *HAS_COUNTER, "{ Binding: 1 }", slot(2))) == []
    assert found(variant(*COUNTER)) == [("counter", "error", "- Name: Out", "DMV")]
    assert found(variant(*COUNTER, *HAS_COUNTER, "{ Binding: 1 }", slot(3))) == [
        ("counter", "error", f"VulkanBinding: {slot(3)}", "V")
    ]


def test_constant_buffer_size(found, variant):
    def constants(members, read):
        return variant(
            "StructuredBuffer<int2> In : register(t0);", f"cbuffer In : register(b0) {{ {members} }};",
            "In[0].x + In[1].y", read,
            "Kind: StructuredBuffer", "Kind: ConstantBuffer",
        )  # fmt: skip

    assert found(constants("int4 a;", "a.w")) == []
    assert found(constants("int4 a; int b;", "b")) == [("constant-buffer-size", "error", "- Name: In", "DMV")]
    assert found(constants("int4 a; int b;", "a.w")) == [("constant-buffer-size", "warning", "- Name: In", "DMV")]


def test_entry_point(found, variant):
    assert found(variant("Entry: main", "Entry: other")) == [("entry-point", "error", "Entry: other", "MV")]
    assert found(variant("Entry: main", "Entry: other", directives="# REQUIRES: DirectX")) == []


@pytest.mark.parametrize(
    ("directives", "apis"),
    [
        ("", "DMV"),
        ("# REQUIRES: Int64", "DMV"),
        ("# REQUIRES: Double || Vulkan", "V"),
        ("# REQUIRES: Int64, Double", None),
        ("# UNSUPPORTED: !Double", None),
    ],
)
def test_missing_requires(directives, apis, found, variant):
    text = variant("In[0].x + In[1].y", "double(In[0].x) * In[1].y", directives=directives)
    assert found(text) == ([("missing-requires", "error", SPLIT, apis)] if apis else [])


def test_a_malformed_pipeline_is_located(found, variant):
    assert found(variant("Stride: 8", "Strid: 8")) == [("malformed", "error", "Strid: 8", "")]
    assert found(variant("Stride: 8", "Strid: 8", "%s %t", "--leading-lines %s %t"))[0][2] == "Strid: 8"


def test_a_test_that_expects_the_offloader_to_fail_is_left_alone(found, variant):
    assert found(variant("Stride: 8", "Strid: 8", "%offloader", "not %offloader")) == []


def test_what_no_compiler_accepts_is_not_checked(review, variant):
    result = review(variant("In[0].x", "undeclared", "Actual: Out", "Actual: Expected"))
    (gap,) = result.gaps
    assert gap.whole and "undeclared" in gap.reason and "DXIL" in gap.reason and "SPIR-V" in gap.reason
    assert [each.rule for each in result.defects] == ["checks-nothing"]
