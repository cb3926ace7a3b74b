import random
import re
import struct

import pytest

from shadertrial.pipeline.dump import dump_pipeline
from shadertrial.pipeline.model import Buffer, Expectation, Format, Pipeline, PipelineKind, Rule
from shadertrial.pipeline.rules import compare
from shadertrial.records import Completed, Invocation, Kind, Step, StepLog
from shadertrial.suite import filecheck
from shadertrial.symptoms import diagnose, is_distinctive
from tests.results.readers.samples import CRASH, MISMATCH


def ran(command, code=1, stderr="", line=1, **known):
    return StepLog(command=command, line=line, completed=Completed(code, stderr=stderr.encode(), **known))


def outcome(*steps):
    return diagnose(steps, exit_code=steps[-1].completed.exit_code or 1)


def live(format, code, expected, actual):
    wanted, got = (
        Buffer(name="Out", format=format, data=(struct.pack(f"<{len(side)}{code}", *side),))
        for side in (expected, actual)
    )
    mismatch = compare(Expectation(name="T", rule=Rule.EXACT, actual="", expected=""), wanted, got)
    return outcome(ran("offloader", kind=Kind.WRONG_VALUE, mismatches=(mismatch,)))


def printed(format, expected, actual, rule="BufferExact", tail=""):
    sides = (
        f"{label}:\n---\nName: Out\nFormat: {format}\nData: {data}\n...\n"
        for label, data in (("Expected", expected), ("Got", actual))
    )
    return f"Test failed: T\nComparison Rule: {rule}\n{''.join(sides)}{tail}"


def hex_tail(expected, actual, era=""):
    sides = (("Expected", expected), ("Actual", actual))
    return "".join(f"Full Hex {era}representation of {side} Buffer Values:\n{data}\n" for side, data in sides)


def test_the_cause_is_the_first_failure_of_the_last_line():
    found = outcome(
        ran("false", line=1),
        ran("dxc a", 5, "a:1:1: error: no", 2),
        ran("spirv-dis", 0, line=2),
        ran("FileCheck", 2, line=2),
    )
    assert (found.step, found.exit_code, found.consequences) == (Step.COMPILE, 5, (Step.CHECK,))
    assert outcome(ran("dxc a", -13), ran("FileCheck", 2)).step is Step.CHECK


def test_not():
    assert outcome(ran("not /bin/dxc a")).kind is Kind.WRONG_OUTPUT
    assert outcome(ran("not /bin/clang-dxc-22 a", stderr="Stack dump:")).kind is Kind.CRASH


def test_a_timeout_is_of_the_step_that_was_running():
    assert (
        diagnose([ran("dxc", 0), ran("offloader", -9, line=2)], exit_code=-9, timed_out=True).signature
        == "timeout in offloader"
    )


HANDLER = " #0 0x0000560000001000 (/b/offloader+0x1000)\n #1 0x00007f0000002000 (/lib/libc.so.6+0x2000)\n"


@pytest.mark.parametrize(
    ("command", "code", "text", "signature"),
    [
        ("offloader.exe", -1073741819, CRASH, "crash in vendorgpu64.dll: STATUS_ACCESS_VIOLATION"),
        (
            "offloader.exe",
            0xC0000094,
            CRASH.replace(" #0", "owner/repository#0"),
            "crash in vendorgpu64.dll: STATUS_INTEGER_DIVIDE_BY_ZERO",
        ),
        (
            "offloader",
            -11,
            f"{HANDLER} #2 0x00007f0000003000 f(int) (/lib/libgpu.so.3.1+0x30)",
            "crash in libgpu.so: SIGSEGV",
        ),
        (
            "offloader",
            -11,
            f"{HANDLER} #2 0x00007f0000003000\n #3 0x0000560000004000 (/b/offloader+0x4)",
            "crash in offloader: SIGSEGV",
        ),
        (
            "offloader",
            134,
            "Stack dump:\n0  libsystem_c.dylib 0x0000000180000000 abort + 8\n1  AGXMetal 0x0000000190000000 f + 4",
            "crash in agxmetal: SIGABRT",
        ),
        (
            "offloader",
            2170,
            "D3D12 ERROR: ID3D12Device::RemoveDevice: (DXGI_ERROR_DEVICE_HUNG: ...)",
            "crash: device lost (DXGI_ERROR_DEVICE_HUNG)",
        ),
        (
            "clang-dxc",
            1,
            "Assertion failed: N > 0, file C:\\s\\a.cpp, line 9\nStack dump:",
            "crash in compiler: assertion N > N",
        ),
        (
            "clang-dxc",
            1,
            "clang: /s/a.cpp:12: void f(): Assertion `N > 0' failed.\nStack dump:",
            "crash in compiler: assertion N > N",
        ),
        (
            "clang-dxc",
            1,
            "Stack dump:\n3. Running pass 'Outer' on module\n4. Running pass 'Inner' on",
            "crash in compiler: pass 'Inner'",
        ),
        (
            "dxc",
            1,
            "/a/b.hlsl:3:4: error: no member in 'float3' (aka 'vector<float, 3>')",
            "compile error: no member in 'floatN'",
        ),
        ("dxc", 1, "-Zq is not supported with -spirv", "compile error: -Zq is not supported with -spirv"),
        (
            "dxc",
            1,
            "error: validation errors\n\nerror: Flags must match usage.\nValidation failed.",
            "invalid module: Flags must match usage.",
        ),
        ("dxc", 127, "dxc: command not found", "failed in compiler: exit code 127"),
        (
            "offloader",
            1,
            "gpu-exec: error: No pipeline. (VkResult = -13)",
            "device error: No pipeline. (VK_ERROR_UNKNOWN)",
        ),
        (
            "offloader",
            1,
            "Validation Error: [ VUID-vkA-b-01 ] Object 0x12\ngpu-exec: error: No.",
            "validation error: VUID-vkA-b-01",
        ),
        (
            "offloader",
            -6,
            "gpu-exec: error: No memory.\nERROR: vkFree: Invalid device [VUID-vkFree-device-parameter]",
            "device error: No memory.",
        ),
    ],
)
def test_signatures(command, code, text, signature):
    assert outcome(ran(command, code, text)).signature == signature


def test_a_validation_error_comes_before_the_wrong_values_that_follow_it():
    text = "Validation Error: [ VUID-RuntimeSpirv-None-10824 ]\n" + printed("Int32", "[ 1 ]", "[ 0 ]")
    found = outcome(ran("offloader", stderr=text))
    assert (found.kind, found.signature) == (Kind.VALIDATION, "validation error: VUID-RuntimeSpirv-None-10824")
    assert found.mismatches


def test_a_live_run_and_its_log_agree():
    crash = outcome(ran("%offloader", 0xC0000005, module=r"C:\x\VendorGpu64.dll"))
    assert crash.signature == outcome(ran("offloader.exe", 0xC0000005, CRASH)).signature
    logged = outcome(ran("offloader", stderr=printed("Int32", "[ 1, -2 ]", "[ 1, 5 ]")))
    here = live(Format.INT32, "i", (1, -2), (1, 5))
    assert (logged.signature, logged.mismatches) == (here.signature, here.mismatches)


def test_a_wrong_value_keeps_its_signature_as_its_test_shrinks():
    nan = float("nan")
    large, small = live(Format.FLOAT32, "f", (1, 2, 3), (1, nan, 0)), live(Format.FLOAT32, "f", (7,), (nan,))
    assert large.signature == small.signature == "wrong value: NaN instead of number in Float32"
    assert is_distinctive(large.signature)
    assert not is_distinctive(live(Format.INT32, "i", (1,), (2,)).signature)
    assert not is_distinctive(outcome(ran("offloader", -11)).signature)


@pytest.mark.parametrize(
    ("text", "code", "actual"),
    [
        (printed("Float32", "[ 1 ]", "[ 1 ]", tail=hex_tail("[ 0x3f800000 ]", "[ 0x3f800001 ]")), "I", (0x3F800001,)),
        (
            printed("Float64", "[ 2, 3 ]", "[ 14.5, 10 ]", tail=hex_tail("[ 0x2, 0x3 ]", "[ 0x14.5, 0x10 ]", "64bit ")),
            "d",
            (14.5, 10),
        ),
        (
            printed(
                "Float32",
                "[ 2 ]",
                "[ 1 ]",
                "BufferFloatULP\nULP: 1",
                hex_tail("[ 0x1p+1 ]", "[ 0x1.000002p+0 ]", "64bit "),
            ),
            "I",
            (0x3F800001,),
        ),
        (printed("Hex16", "\n  - [ 0x1 ]\n  - [ 0x2 ]", "\n  - [ 0x1 ]\n  - [ 0x3 ]"), "H", (1, 3)),
        ("Test failed: T\nName: Out\nFormat: UInt16\n- Data: [ 1, 2 ]\n+ Data: [ 1, 4 ]\n", "H", (1, 4)),
    ],
    ids=["bits", "decimal after 0x", "hex float", "array", "diff"],
)
def test_buffers_of_every_era(text, code, actual):
    [mismatch] = outcome(ran("offloader", stderr=text)).mismatches
    assert mismatch.actual == struct.pack(f"<{len(actual)}{code}", *actual) and mismatch.elements


def test_elements_within_the_tolerance_do_not_count():
    text = printed("Float32", "[ 1, 2 ]", "[ 1.05, 3 ]", "BufferFloatEpsilon\nEpsilon: 0.1")
    assert [element.index for element in outcome(ran("offloader", stderr=text)).mismatches[0].elements] == [1]


CHECK = """\
a.test:9:10: error: CHECK: expected string not found in input
# CHECK: Data: [ 1, 2, 3 ]
<stdin>:5:11: note: scanning from here
<<<<<<
           3:  Data: [ 7 ]
           5:  - Name: Out
check:9'0               X error: no match found
           6:  Format: Int16
           7:  Data: [ 1, 2,
check:9'0     ~~~~~~~~~~~~~~
           8:  -3 ]
>>>>>>
"""


def test_buffers_in_a_dump_of_filecheck():
    found = outcome(ran("offloader", 0), ran("FileCheck", stderr=CHECK))
    [mismatch] = found.mismatches
    assert (found.kind, mismatch.buffer, mismatch.actual) == (Kind.WRONG_VALUE, "Out", struct.pack("<3h", 1, 2, -3))
    assert outcome(ran("dxc", 0), ran("FileCheck", stderr=CHECK)).kind is Kind.WRONG_OUTPUT


@pytest.mark.parametrize("pasted", [False, True])
@pytest.mark.parametrize(
    ("lead", "first", "meant"),
    [
        ("CHECK: Name: A", (1, 2), "A"),
        ("CHECK: Name: B", (1, 2), "B"),
        ("CHECK: Data:", (1, 2), "B"),
        ("CHECK: Data: [ 1, 2 ]", (1, 2), "B"),
        ("CHECK: Buffers:", (1,), "B"),
        ("CHECK: Buffers:", (1, 2), None),
        ("", (1, 2), None),
    ],
)
def test_a_failed_check_is_held_against_the_buffer_that_it_means(tmp_path, lead, first, meant, pasted):
    buffers = tuple(
        Buffer(name=name, format=Format.INT32, data=(struct.pack(f"<{len(data)}i", *data),))
        for name, data in {"A": first, "B": (3, 4)}.items()
    )
    (tmp_path / "a.test").write_text(f"{lead}\nCHECK: Data: [ 3, 5 ]\n", encoding="utf-8")
    output = dump_pipeline(
        Pipeline(kind=PipelineKind.COMPUTE, shaders=(), buffers=buffers, descriptor_sets=())
    ).encode()
    complaint = filecheck.main(Invocation(("a.test",), tmp_path, output, {})).stderr.decode()
    found = outcome(ran("offloader", 0), ran("FileCheck", stderr=re.sub(" +", " ", complaint) if pasted else complaint))
    assert found.kind is Kind.WRONG_VALUE
    assert [each.buffer for each in found.mismatches] == ([meant] if meant else [])


def test_a_gap_in_the_dump_hides_which_buffer_is_meant():
    assert not outcome(ran("offloader", 0), ran("FileCheck", stderr=CHECK.replace("6:  Format: Int16", "."))).mismatches


def test_any_output_gives_a_bounded_outcome():
    generator = random.Random(1)
    words = " ".join(
        (CHECK, CRASH, MISMATCH, printed("Float16", "[ 0x1 ]", "[ 0x2 ]", "BufferFloatULP\nULP: 1"))
    ).split(" ")
    for _ in range(2000):
        text = " ".join(
            generator.choice(words) if generator.random() < 0.05 else word
            for word in words[generator.randrange(len(words)) :]
        )
        text = (
            text.replace(CRASH[:30], "").replace("Stack", "").replace("Exception", "")
            if generator.random() < 0.8
            else text
        )
        found = outcome(ran(generator.choice(["dxc", "offloader", "FileCheck", "imgdiff", ""]), stderr=text))
        assert not found.passed and 0 < len(found.signature) < 300 and "\n" not in found.signature
