"""For each kind of finding, a shader that has it and one that only just does not."""

import numpy as np
import pytest

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from shadertrial.pipeline.model import Buffer, Format, OutputProps
from tests.devices.reference.kernels import assembly, buffer, contents, hlsl, pipeline

SHARED = "groupshared int S[8];"
SYNC = "GroupMemoryBarrierWithGroupSync();"
TINY = np.float32(1e-40)
THIRD = np.float32(1 / 3)


def halves(*values):
    return np.array(values, np.float16)


@pytest.fixture
def examined(compile_hlsl):
    def examined(body, inputs=(0,), *, flags=(), groups=1, expected=None, options=None, **shape):
        given = buffer("In", inputs)
        type = {"Int32": "int", "Float32": "float", "Float16": "half"}[given.format]
        module = compile_hlsl(hlsl(body, type=type, **shape), "-enable-16bit-types", *flags)
        out = buffer("Out", np.zeros(8 if expected is None else len(expected), given.format.lower()))
        return examine(Program(pipeline(given, out, groups=(groups, 1, 1), expected=expected), module), **options or {})

    return examined


def names(examination):
    return {finding.rule for finding in examination.findings}


def pair(rule, trigger, miss, inputs=(0,), **shape):
    """The near miss is another body, or other inputs."""
    other = (miss, inputs) if isinstance(miss, str) else (trigger, miss)
    return pytest.param(rule, (trigger, inputs), other, shape, id=rule)


PAIRS = [
    pair("out-of-bounds", "Out[0] = In[In[0]];", [1, 5], [2, 5]),
    pair("out-of-bounds", "Out[In[0]] = 1;", [7], [8]),
    pair("out-of-bounds", "Out[In[0]] = 1;", [0], [-1]),
    pair("out-of-bounds", "int a[2] = {In[1], 4}; Out[0] = a[In[0]];", [1, 5], [2, 5]),
    pair("out-of-bounds", "int x = In[i]; Out[i] = i < 3 ? x : 0;", [1, 2, 3], [1, 2], threads=4),
    pair("out-of-bounds", "int3 v = In[1] + int3(1, 2, 3); Out[0] = v[In[0]];", [2, 5], [3, 5]),
    pair("undefined-value", "int a[2]; a[In[0]] = 3; Out[0] = a[In[1]];", [1, 1], [1, 0]),
    pair("undefined-value", "int x; if (In[0]) x = In[1]; Out[0] = x;", [1, 9], [0, 9], flags=["-Od"]),
    pair("undefined-value", "if (S[0] > 3) Out[0] = 1;", "if (S[0] > 3 && In[0]) Out[0] = 1;", declarations=SHARED),
    pair("undefined-value", "Out[0] = (S[0] & ~15 | 3) & In[0];", [15], [31], declarations=SHARED),
    pair("undefined-value", "Out[0] = S[0] * In[0];", [0], [2], declarations=SHARED),
    pair("data-race", "Out[0] = i;", "Out[0] = 7; Out[0] = In[0];", threads=2),
    pair("data-race", "Out[0] += 1;", "InterlockedAdd(Out[0], 1);", threads=2),
    pair("data-race", "Out[0] += 1;", "Out[i] += 1;", groups=2),
    pair("data-race", "if (i) Out[0] = 1; if (!i) Out[0] = 2;", "if (i) Out[0] = 1; if (i) Out[0] = 2;", threads=2),
    pair(
        "data-race",
        "S[t] = t + 1; Out[t] = S[t ^ 1];",
        f"S[t] = t + 1; {SYNC} Out[t] = S[t ^ 1];",
        threads=8,
        declarations=SHARED,
    ),
    pair(
        "data-race",
        f"S[t] = t; {SYNC} int x = S[t ^ 1]; S[t] = 9; Out[t] = x;",
        f"S[t] = t; {SYNC} int x = S[t ^ 1]; {SYNC} S[t] = 9; Out[t] = x;",
        threads=8,
        declarations=SHARED,
    ),
    pair(
        "data-race",
        f"Out[i] = 1; {SYNC} Out[4 + i] = Out[i ^ 1];",
        "Out[i] = 1; DeviceMemoryBarrierWithGroupSync(); Out[4 + i] = Out[i ^ 1];",
        threads=2,
    ),
    pair(
        "data-race",
        "Out[i] = 1; AllMemoryBarrierWithGroupSync(); Out[4 + i] = Out[i ^ 2];",
        "Out[i] = 1; AllMemoryBarrierWithGroupSync(); Out[4 + i] = Out[i ^ 1];",
        threads=2,
        groups=2,
    ),
    pair(
        "data-race",
        "InterlockedAdd(In[0], 1); Out[i] = In[0];",
        "int old; InterlockedAdd(In[0], 1, old); Out[i] = In[0] > old;",
        threads=4,
    ),
    pair(
        "data-race",
        "Out[i] = 1; int n; InterlockedAdd(In[0], 1, n); if (n) Out[2] = Out[0] + Out[1];",
        "Out[i] = 1; DeviceMemoryBarrier(); int n; InterlockedAdd(In[0], 1, n); if (n) Out[2] = Out[0] + Out[1];",
        groups=2,
    ),
    pair("divergent-barrier", f"if (i < In[0]) {SYNC} Out[i] = 1;", [4], [3], threads=4, groups=2),
    pair("divergent-barrier", f"for (uint n = 0; n < In[i]; n++) {SYNC} Out[i] = 1;", [2, 2], [2, 3], threads=2),
    pair("inactive-lane", "if (i < 3) Out[i] = WaveReadLaneAt(i, In[0]);", [2], [3], threads=4),
    pair("inactive-lane", "Out[i] = WaveReadLaneAt(i, In[0]);", [3], [4], threads=4),
    pair("inactive-lane", "if (i < In[0]) Out[i] = QuadReadAcrossX(i);", [2], [3], threads=4),
    pair("divergent-operand", "Out[i] = QuadReadLaneAt(i, In[i / 2]);", [1, 1, 2, 2], [1, 2, 2, 2], threads=8),
    pair("division-by-zero", "Out[0] = 7 / In[0];", [1]),
    pair("division-by-zero", "Out[0] = 7u % uint(In[0]);", "if (In[0]) Out[0] = 7u % uint(In[0]);"),
    pair("division-overflow", "Out[0] = In[0] / In[1];", [1 - 2**31, -1], [-(2**31), -1]),
    pair("negative-remainder", "Out[0] = In[0] % 3;", [7], [-7]),
    pair("out-of-range-conversion", "Out[0] = int(In[0]);", [-(2.0**31)], [2.0**31]),
    pair("out-of-range-conversion", "Out[0] = uint(In[0]);", [-0.9], [-1.0]),
    pair("out-of-range-conversion", "Out[0] = int(In[0]);", [1.0], [np.nan]),
    pair("denormal", "Out[0] = In[0] * 4;", "Out[0] = In[0] + 1; Out[1] = In[0];", [TINY]),
    pair("denormal", "Out[0] = In[0] * In[0];", halves(2**-7), halves(2**-8)),
    pair("signed-zero", "Out[0] = In[0] * 3;", "Out[0] = In[0] + 3;", [-0.0]),
    pair("nan-or-infinity", "if (In[0] > 1) Out[0] = 1;", "Out[0] = In[0];", [np.nan]),
    pair("nan-or-infinity", "Out[0] = sqrt(In[0]);", [4.0], [-4.0]),
    pair("unspecified-result", "Out[0] = pow(In[0], In[1]);", [2.0, 2.0], [-2.0, 2.0]),
    pair("fused-intermediate", "Out[0] = In[0] * In[1] - 1;", [0.25, 3.0], [THIRD, 3.0]),
    pair("fused-intermediate", "Out[0] = In[0] * 3 - 1;", "precise float x = In[0] * 3 - 1; Out[0] = x;", [THIRD]),
    pair("fused-intermediate", "Out[0] = 1 - In[0] * 3;", [0.25], [THIRD], flags=["-Od"]),
    pair("fused-intermediate", "Out[0] = dot(float2(In[0], 1), float2(3, -1));", [0.25], [THIRD]),
    pair("wider-intermediate", "Out[0] = (In[0] + In[0]) / In[1];", halves(30000, 4), halves(60000, 4)),
    pair("wave-size", "Out[i % 8] = WaveActiveSum(1);", "Out[i % 8] = WaveActiveMax(In[0]);", threads=8),
    pair("wave-size", "Out[0] = WaveGetLaneCount();", "Out[0] = WaveGetLaneCount() >= 4;"),
    pair("atomic-order", "InterlockedAdd(In[0], 1, Out[i]);", "InterlockedAdd(Out[0], i);", threads=4),
]


@pytest.mark.parametrize(("rule", "trigger", "miss", "shape"), PAIRS)
def test_trigger_and_near_miss(examined, rule, trigger, miss, shape):
    assert rule in names(examined(*trigger, **shape))
    spared = examined(*miss, **shape)
    assert rule not in names(spared)
    assert not any(finding.undefined for finding in spared.findings)


def run_assembly(assemble, body, values, **parts):
    given = buffer("Out", values)
    type = {"Int32": "i32", "Float32": "f32"}[given.format]
    module = assemble(assembly(f"%x = OpLoad %{type} %p0 {body}", [type], threads=len(values), **parts))
    return examine(Program(pipeline(given), module))


@pytest.mark.parametrize(
    ("rule", "body", "trigger", "miss"),
    [
        ("oversized-shift", "%r = OpShiftLeftLogical %i32 %c1 %x OpStore %p0 %r", 32, 31),
        ("oversized-shift", "%r = OpBitFieldUExtract %i32 %x %x %c8 OpStore %p0 %r", 25, 24),
        (
            "unreachable",
            "%no = OpIEqual %bool %x %c1 OpSelectionMerge %on None OpBranchConditional %no %end %on "
            "%end = OpLabel OpUnreachable %on = OpLabel",
            1,
            2,
        ),
    ],
)
def test_what_hlsl_cannot_say(assemble, rule, body, trigger, miss):
    assert names(run_assembly(assemble, body, [trigger])) == {rule}
    assert names(run_assembly(assemble, body, [miss])) == set()


@pytest.mark.parametrize(
    ("rule", "mode", "value", "result"),
    [
        ("denormal", "DenormPreserve", TINY, 2 * TINY),
        ("denormal", "DenormFlushToZero", TINY, 0),
        ("nan-or-infinity", "SignedZeroInfNanPreserve", np.inf, np.inf),
        ("signed-zero", "SignedZeroInfNanPreserve", -0.0, 0),
    ],
)
def test_an_execution_mode_settles_the_choice_at_its_width(assemble, rule, mode, value, result):
    def run(width):
        parts = {"header": f"OpCapability {mode}", "modes": f"OpExecutionMode %main {mode} {width}"}
        return run_assembly(assemble, "%r = OpFAdd %f32 %x %x OpStore %p0 %r", [value], **parts)

    assert names(run(16)) == {rule}
    assert names(run(32)) == set()
    assert contents(run(32))[0] == result


@pytest.mark.parametrize(
    ("declaration", "kind", "channels", "complaint"),
    [
        ("RWBuffer<int> Out;", "RWStructuredBuffer", 1, "needs a storage texel buffer, but Out is a storage buffer"),
        ("RWBuffer<int> Out;", "RWBuffer", 4, "has texels of R32i, but those of Out are 4 x int32"),
        ("[[vk::binding(3)]] RWBuffer<int> Out;", "RWBuffer", 1, "binding 3, where the pipeline binds nothing"),
        ("RWBuffer<int> Out; RWBuffer<int> Unused;", "RWBuffer", 1, None),
    ],
)
def test_descriptor_mismatch(compile_hlsl, declaration, kind, channels, complaint):
    module = compile_hlsl(declaration + "[numthreads(1,1,1)] void main() { Out[0] = 1; }")
    findings = examine(
        Program(pipeline(buffer("Out", [0] * 4, channels=channels), kinds={"Out": kind}), module)
    ).findings
    assert [complaint in each.message for each in findings if each.rule == "descriptor-mismatch"] == [True] * bool(
        complaint
    )


@pytest.mark.parametrize(("index", "wanted"), [("i", {"divergent-operand"}), ("NonUniformResourceIndex(i)", set())])
def test_descriptors_that_differ_across_a_wave(compile_hlsl, index, wanted):
    source = f"RWBuffer<int> Out[2]; [numthreads(2,1,1)] void main(uint i : SV_GroupIndex) {{ Out[{index}][0] = 5; }}"
    array = Buffer(name="Out", format=Format.INT32, data=(bytes(4),) * 2)
    examination = examine(Program(pipeline(array, kinds={"Out": "RWBuffer"}), compile_hlsl(source)))
    assert (contents(examination).tolist(), names(examination)) == ([5, 5], wanted)


def test_every_rule_is_tried():
    tried = {case.values[0] for case in PAIRS} | {"oversized-shift", "unreachable", "descriptor-mismatch"}
    tried |= {"misaligned-access", "reconvergence"}  # Only DXIL has these: see test_dxil.py.
    tried |= {"interface-mismatch", "fill-rule", "subpixel-precision"}  # Only draws have these: see test_drawing.py.
    assert tried == {rule.name for rule in vars(rules).values() if isinstance(rule, rules.Rule)}


def test_outside_an_image_is_defined(compile_hlsl):
    source = """RWTexture2D<int> Out;
        [numthreads(1,1,1)] void main() { Out[int2(0, 0)] = Out[int2(2, 0)]; Out[int2(0, 2)] = 1; }"""
    image = buffer("Out", [5, 6, 7, 8], output_props=OutputProps(width=2, height=2))
    examination = examine(Program(pipeline(image, kinds={"Out": "RWTexture2D"}), compile_hlsl(source)))
    assert (contents(examination).tolist(), examination.findings) == ([0, 6, 7, 8], ())


def test_a_finding_names_the_instruction_the_line_and_the_invocation_that_matters(examined):
    body = "int x = 12 / In[i];\nOut[i] = i == 2 ? x : 0;"
    (observation,) = examined(body, [0, 1, 0, 0], threads=4, flags=["-Zi"]).observations
    finding = observation.finding
    assert (finding.rule, finding.undefined, finding.invocation) == ("division-by-zero", True, (2, 0, 0))
    assert (finding.file.endswith("source.hlsl"), finding.line) == (True, 5)
    assert "= OpSDiv i32 12 %" in finding.instruction
    assert finding.message == "OpSDiv divides an integer by zero; element 2 of Out depends on that"
    assert observation.elements == {"Out": (2,)}


def test_only_a_checked_value_counts(examined):
    body = "In[1] = 1 / In[0]; Out[0] = 3;"
    assert names(examined(body, [0, 0])) == {"division-by-zero"}
    assert names(examined(body, [0, 0], expected=[3])) == set()
    assert names(examined(body, [0, 0], expected=[3], options={"printed": ["In"]})) == {"division-by-zero"}
    assert names(examined("In[9] = 1; Out[0] = 3;", expected=[3])) == set()
    assert names(examined("Out[0] = 1 / In[0]; Out[0] = 3;")) == set()


@pytest.mark.parametrize(("body", "inputs"), [("Out[1] = 1 / In[0];", [0]), ("Out[1] = sqrt(In[0]);", [-1.0])])
def test_a_caller_can_say_which_printed_values_are_checked(examined, body, inputs):
    def accepting(index):
        wanted = contents(examined(body, inputs), dtype="u4")[index]
        return {"accepts": lambda buffers: np.frombuffer(buffers[1].data[0], "u4")[index] == wanted}

    assert len(examined(body, inputs, options=accepting(1)).findings) == 1
    assert examined(body, inputs, options=accepting(0)).findings == ()


def test_a_choice_that_the_rule_tolerates_is_no_finding(examined):
    """The ULP rule takes -0 for 0."""
    assert names(examined("Out[0] = In[0] * 3;", [-0.0], expected=[0.0])) == set()


def test_undefined_behaviour_is_reported_when_the_test_fails_anyway(examined):
    assert names(examined("Out[0] = In[4];", expected=[123])) == {"out-of-bounds"}


def test_an_undefined_loop_count_that_never_ends(examined):
    body = "uint n = 0; while (n < uint(S[0])) n++; Out[0] = n;"
    assert names(examined(body, declarations=SHARED)) == {"undefined-value"}


def test_skipped_rules_are_not_reported(examined):
    assert names(examined("Out[0] = WaveGetLaneCount() / In[0];", options={"skip": ["division-by-zero"]})) == set()
