"""`reduce`, with the real compiler and the real driver."""

import json
from pathlib import Path

import pytest

from shadertrial.api import reduce, run
from shadertrial.compilers.find import DEFAULT_DXC_VERSION
from shadertrial.errors import Error
from shadertrial.reduce.reduction import Ending
from tests.drawing_tests import write_drawing
from tests.programs import command, register_backend
from tests.wrapped import write_build, write_test

HELPER = "// A comment.\nuint twice(uint x) {\n  return 2 * x;\n}"
NOISE = "for (uint i = 0; i < 2; i++) {\n  Out[i] = twice(In[i]);\n}\n"
BIG = 0xFFFFFFF0


@pytest.fixture
def default_dxc(dxc):
    if dxc.version != DEFAULT_DXC_VERSION:
        pytest.skip("the test rests on a bug of the default DXC")
    return dxc.path


@pytest.fixture
def rejected(default_dxc):
    """The default DXC has no arrays of writable structured buffers in SPIR-V."""
    before = f"{HELPER}\nRWStructuredBuffer<uint> Many[2] : register(u2);"
    return write_test("arrays.test", f"{NOISE}Many[1][0] = In[0];", before=before)


def outcome_of(path, compiler, device="reference"):
    (result,) = run([path], compilers=[compiler], devices=[device], record=False).results
    return result.outcome


def test_an_invalid_module_is_bundled_although_the_compiler_withholds_it(default_dxc, toolchain, capsys):
    test = write_test(
        "bits.test", f"{NOISE}if (In[0] > 1)\n  Out[0] += countbits(uint64_t(In[1]) << 3);", before=HELPER
    )
    test.write_text(test.read_text() + "# XFAIL: *\n# REQUIRES: Vulkan\n", encoding="utf-16", newline="\r\n")
    original = test.read_bytes()
    flags = "--compiler", default_dxc, "--device", "reference", "--json", "out.json"
    status, output = command(capsys, "reduce", test, *flags)
    reduction, bundle = json.loads(Path("out.json").read_text()), Path("bits-reduced")
    assert (status, reduction["confirmed"], test.read_bytes()) == (0, True, original)
    assert reduction["after"]["lines"] <= 6 and "countbits" in output
    assert "OpBitCount" in (bundle / "reduced.spvasm").read_text()
    assert "countbits" in (bundle / "report.md").read_text() and "1.8.2405" in (bundle / "versions.txt").read_text()
    reduced = (bundle / "reduced.test").read_text()
    assert "REQUIRES: Vulkan" in reduced and "XFAIL" not in reduced and "offloader" not in reduced


def test_a_crash_of_the_compiler_leaves_valid_hlsl(default_dxc, compile_hlsl):
    Path("crash.hlsl").write_text(
        "// RUN: %dxc -T cs_6_0 -spirv %s | FileCheck %s\n"
        "StructuredBuffer<uint4> In;\nRWStructuredBuffer<double4> Out;\n"
        "[numthreads(1, 1, 1)]\nvoid main() {\n  Out[1] = In[3];\n"
        "  Out[0] = double4(asdouble(In[0].xyz, In[1].xyz), 0);\n}\n"
    )
    reduction = reduce("crash.hlsl", compilers=[default_dxc])
    assert reduction.signature.startswith("crash") and reduction.confirmed
    assert "asdouble" in reduction.hlsl and "In[3]" not in reduction.hlsl
    assert compile_hlsl(reduction.hlsl, spirv=False)


def test_a_miscompile_keeps_its_own_wrong_value_beside_another(dxc, lavapipe):
    """Both faults have one signature. The later one has the shorter reproducer, and must not be slipped to."""
    faulty = write_build("faulty", dxc, "text = text.replace('max(', 'min(').replace('~', '')")
    body = "uint4 top;\ntop = max(In[0], In[1]);\nOut[0] = top;\nOut[1] = ~In[0];"
    inputs, expected = [1, 2, 3, 4, 1, 2, 7, 4], [1, 2, 7, 4, *(0xFFFFFFFF - each for each in (1, 2, 3, 4))]
    device = f"icd:{lavapipe}"
    reduction = reduce(
        write_test("two.test", body, inputs, expected, type="uint4"), compilers=[faulty], devices=[device]
    )
    assert "max(" in reduction.hlsl and "~" not in reduction.hlsl and "uint4" not in reduction.hlsl
    (element,) = outcome_of("two-reduced/reduced.test", faulty, device).mismatches[0].elements
    assert (element.expected, element.actual) == (7, 3)
    assert outcome_of("two-reduced/reduced.test", dxc.path, device).passed
    assert "EXPECT Out IDX 0 EQ 7" in Path("two-reduced/reduced.amber").read_text()


@pytest.fixture
def faulty_driver(monkeypatch, tmp_path):
    """A device with a driver's faults: see faulty_driver.py."""
    register_backend(tmp_path, "faulty", "faulty_driver")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return "faulty:"


def test_a_drivers_crash_stays_defined_and_goes_on_in_spirv(dxc, faulty_driver, toolchain):
    body = f"{NOISE}uint place;\nplace = In[0] - 2;\nOut[place] = reversebits(In[place + 1]);"
    test = write_test("crash.test", body, expected=[0, 0], before=HELPER)
    reduction = reduce(test, compilers=[dxc.path], devices=[faulty_driver], spirv=True)
    assert reduction.signature.startswith("crash") and reduction.confirmed
    assert reduction.after.lines <= 6 and len(reduction.notes) == 2, reduction.notes
    assert reduction.notes[-1].startswith("file the report in")
    hlsl_level, spirv_level = (Path(f"crash-reduced/{name}.spv").read_bytes() for name in ("reduced", "reduced-spirv"))
    assert len(spirv_level) < len(hlsl_level)
    for name in ("reduced", "reduced-spirv"):
        (result,) = run([f"crash-reduced/{name}.test"], devices=["reference"], record=False).results
        assert result.outcome.passed and not result.findings


DRAW = """\
#--- shared.h
float4 tint(float4 colour) { return colour * 0.5; }
#--- vertex.hlsl
#include "shared.h"
float4 main(float4 place : POSITION) : SV_Position { return tint(place); }
#--- pixel.hlsl
StructuredBuffer<uint> Spare : register(t0);
StructuredBuffer<uint> Bits : register(t1);
float4 main() : SV_Target { return Spare[0] + reversebits(Bits[1]); }
#--- draw.yaml
Shaders: [{Stage: Vertex, Entry: main}, {Stage: Pixel, Entry: main}]
Buffers:
  - {Name: Places, Format: Float32, Stride: 16, FillSize: 48}
  - {Name: Image, Format: Float32, Channels: 4, FillSize: 16, OutputProps: {Width: 1, Height: 1, Depth: 1}}
  - {Name: First, Format: UInt32, Stride: 4, Data: [1]}
  - {Name: Second, Format: UInt32, Stride: 4, Data: [2, 3]}
Bindings:
  VertexBuffer: Places
  VertexAttributes: [{Format: Float32, Channels: 4, Offset: 0, Name: POSITION}]
  RenderTarget: Image
DescriptorSets:
  - Resources:
    - {Name: First, Kind: StructuredBuffer, DirectXBinding: {Register: 0, Space: 0}, VulkanBinding: {Binding: 0}}
    - {Name: Second, Kind: StructuredBuffer, DirectXBinding: {Register: 1, Space: 0}, VulkanBinding: {Binding: 1}}
#--- end
# RUN: split-file %s %t
# RUN: %dxc_target -T vs_6_0 -Fo %t-v.o %t/vertex.hlsl
# RUN: %dxc_target -T ps_6_0 -Fo %t-p.o %t/pixel.hlsl
# RUN: %offloader %t/draw.yaml %t-v.o %t-p.o
"""


def test_without_the_reference_device_a_used_resource_keeps_its_buffer_and_data(dxc, faulty_driver, toolchain):
    """The driver would crash just the same with no buffer at all. The reference device draws fewer vertices."""
    Path("draw.test").write_text(DRAW.replace("Bindings:", "DispatchParameters: {VertexCount: 3000000}\nBindings:"))
    reduction = reduce("draw.test", compilers=[dxc.path], devices=[faulty_driver])
    reduced = Path("draw-reduced/reduced.test").read_text()
    assert reduction.confirmed and "not checked for undefined behaviour" in reduction.notes[0]
    assert "Data: [ 2, 3 ]" in reduced and "First" not in reduced and "Spare" not in reduced and "tint" not in reduced
    assert {"reduced.pixel.hlsl", "reduced.1.spvasm"} <= {Path(file).name for file in reduction.files}


def test_a_checksum_is_cut_down_to_the_faulty_operation(dxc, faulty_driver):
    steps, total = [], 1
    for number in range(9):
        steps.append(f"sum = sum * 31 + {'countbits(In[1])' if number == 4 else f'In[0] + {number}'};")
        total = (total * 31 + (28 if number == 4 else 2 + number)) % 2**32
    test = write_test("sum.test", "\n".join(["uint sum = 1;", *steps, "Out[0] = sum;"]), [2, BIG], [total])
    reduction = reduce(test, compilers=[dxc.path], devices=[faulty_driver])
    assert reduction.after.lines <= 6 and "countbits" in reduction.hlsl
    assert any("other values" in note for note in reduction.notes)


def test_a_failure_that_a_warm_device_hides_is_not_flaky(dxc, faulty_driver):
    body = f"{NOISE}GroupMemoryBarrierWithGroupSync();"
    test = write_test("race.test", body, [2, 3], [4, 6], before=HELPER)
    reduction = reduce(test, compilers=[dxc.path], devices=[faulty_driver], workers=1)
    assert reduction.confirmed and "Barrier" in reduction.hlsl and "twice" not in reduction.hlsl


@pytest.mark.parametrize(
    ("device", "is_faulty", "witness"),
    [("reference:api=d3d12", "'-spirv' not in sys.argv", "SPIR-V"), ("reference", "'-spirv' in sys.argv", "DXIL")],
)
def test_one_format_vouches_for_the_other(device, is_faulty, witness, dxc, monkeypatch):
    monkeypatch.setattr("shadertrial.api._reduce.with_installed", list)
    faulty = write_build("faulty", dxc, f"text = text.replace('max(', 'min(') if {is_faulty} else text")
    test = write_test("a.test", "Out[1] = 1;\nOut[0] = max(In[0], In[1]);", [2, 3], [3, 1])
    reduction = reduce(test, compilers=[faulty], devices=[device])
    assert reduction.confirmed and "Out[1]" not in reduction.hlsl and witness in reduction.notes[0]


def test_check_lines_are_written_anew(dxc, faulty_driver):
    test = write_test("printed.test", f"{NOISE}Out[1] = countbits(In[1]);", [2, BIG], [4, 28], before=HELPER)
    text = (
        test.read_text()
        .replace("Results:", "#")
        .replace("%t/pipeline.yaml %t.o", "%t/pipeline.yaml %t.o | FileCheck %s")
    )
    test.write_text(f"{text}# CHECK: Name: Out\n# CHECK: Data: [ 4, 28 ]\n# CHECK: Name: Expected\n")
    reduction = reduce(test, compilers=[dxc.path], devices=[faulty_driver])
    assert reduction.signature == outcome_of(test, dxc.path, faulty_driver).signature
    assert reduction.confirmed and "twice" not in reduction.hlsl
    assert outcome_of("printed-reduced/reduced.test", dxc.path).passed


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Out[0] = In[0] + In[1];", "does not fail"),
        ("Out[0] = In[0];", "fails on the reference device too"),
        ("Out[0] = In[7];", "has undefined behaviour"),
    ],
)
def test_what_cannot_be_reduced_is_refused(dxc, body, message):
    with pytest.raises(Error, match=message):
        reduce(write_test("a.test", body), compilers=[dxc.path], devices=["reference"])
    assert not Path("a-reduced").exists()


def test_a_flaky_test_is_refused(dxc):
    marker = Path("marker").absolute()
    flaky = write_build(
        "flaky", dxc, f"if not os.path.exists({str(marker)!r}): open({str(marker)!r}, 'x'); sys.exit('error: no')"
    )
    with pytest.raises(Error, match="is flaky"):
        reduce(write_test("a.test", "Out[0] = 5;"), compilers=[flaky], devices=["reference"])


def test_ctrl_c_and_the_budget_both_keep_the_best_so_far(rejected):
    sizes = []

    def interrupt(progress):
        sizes.append(progress.best.lines)
        if sizes[-1] < sizes[0]:
            raise KeyboardInterrupt

    reduction = reduce(rejected, devices=["reference"], observer=interrupt)
    assert (reduction.ending, reduction.confirmed, reduction.after.lines) == (Ending.INTERRUPTED, True, sizes[-1])
    reduction = reduce(rejected, devices=["reference"], budget=1e-6)
    assert (reduction.ending, reduction.confirmed, reduction.after.lines) == (Ending.OUT_OF_TIME, True, sizes[0])


def test_nothing_but_an_earlier_bundle_is_overwritten(rejected):
    Path("report.md").write_text("mine")
    with pytest.raises(Error, match=r"would overwrite report\.md"):
        reduce(rejected, devices=["reference"], output=Path())
    reduce(rejected, devices=["reference"], output=Path("out"))
    with pytest.raises(Error, match="would overwrite the test itself"):
        reduce("out/reduced.test", devices=["reference"], output=Path("out"))


def test_a_wrong_image_becomes_a_small_target_with_a_result_rule(dxc, faulty_driver, toolchain, compile_hlsl):
    statements = "float unused = sin(v.uv.x) * 3;\n  float shade = v.uv.y * 0.5 + 0.25;"
    colour = "float4(countbits(uint(v.position.x) | 0xFFFF0000) / 20.0, shade, Table[0], 1)"
    write_drawing(Path("bits.test"), compile_hlsl, colour=colour, statements=statements)
    reduction = reduce("bits.test", compilers=[dxc.path], devices=[faulty_driver])
    assert reduction.confirmed and "countbits" in reduction.hlsl
    assert "shade" not in reduction.hlsl and "Table" not in reduction.hlsl
    assert reduction.after.data_bytes < reduction.before.data_bytes / 50
    assert outcome_of("bits-reduced/reduced.test", dxc.path).passed
