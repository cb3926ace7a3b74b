import random
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from shadertrial.errors import UnsupportedError
from shadertrial.records import Invocation
from shadertrial.shaders.dxil_container import read_container
from shadertrial.shaders.obj2yaml import built_in

SIGNATURE = (
    "RootFlags(DENY_PIXEL_SHADER_ROOT_ACCESS | ALLOW_STREAM_OUTPUT),"
    "RootConstants(b3, space = 2, num32BitConstants = 5),"
    "DescriptorTable(CBV(b0), SRV(t4, offset = 7 %s), UAV(u0, numDescriptors = unbounded)), SRV(t9 %s),"
    "DescriptorTable(Sampler(s1), visibility = SHADER_VISIBILITY_HULL),"
    "StaticSampler(s0, filter = FILTER_COMPARISON_MIN_LINEAR_MAG_MIP_POINT, mipLODBias = -1.5,"
    " addressW = TEXTURE_ADDRESS_MIRROR_ONCE, borderColor = STATIC_BORDER_COLOR_OPAQUE_BLACK)"
)


@pytest.fixture(scope="module")
def modules(compile_hlsl):
    def with_signature(signature, *flags):
        return compile_hlsl(f'[RootSignature("{signature}")] [numthreads(1,1,1)] void main() {{}}', *flags, spirv=False)

    return {
        "1.1": with_signature(SIGNATURE % (", flags = DESCRIPTORS_VOLATILE | DATA_VOLATILE", ", flags = DATA_STATIC")),
        "1.0": with_signature(SIGNATURE % ("", ""), "-force-rootsig-ver", "rootsig_1_0"),
        "empty": with_signature("RootFlags(0)"),
    }


def dump(module):
    return built_in(Invocation((), Path(), module))


def test_shows_the_root_signature(modules):
    parts = yaml.load(dump(modules["1.1"]).stdout, yaml.BaseLoader)["Parts"]
    signature = next(part["RootSignature"] for part in parts if part["Name"] == "RTS0")
    constants, table, descriptor, samplers = signature["Parameters"]
    assert constants["Constants"] == {"Num32BitValues": "5", "RegisterSpace": "2", "ShaderRegister": "3"}
    assert [each["NumDescriptors"] for each in table["Table"]["Ranges"]] == ["1", "1", "-1"]
    assert descriptor["Descriptor"]["DATA_STATIC"] == signature["AllowStreamOutput"] == "true"
    assert samplers["ShaderVisibility"] == "Hull"
    assert signature["Samplers"][0]["Filter"] == "ComparisonMinLinearMagMipPoint"


@pytest.mark.parametrize("name", ["1.1", "1.0", "empty"])
def test_agrees_with_llvm(modules, llvm_tool, name):
    theirs = subprocess.run([llvm_tool("obj2yaml")], input=modules[name], capture_output=True).stdout
    if b"ParameterType:   Constants32Bit" not in theirs and name != "empty":
        pytest.skip("this obj2yaml is older than LLVM 22")
    shown = rb"(?sm)\A.*?^Parts:|^  - Name: +RTS0.*?(?=^  - Name|^\.\.\.)|^  - Name: +\w+\n +Size: +\d+"
    assert re.findall(shown, dump(modules[name]).stdout) == re.findall(shown, theirs.replace(b"\r", b""))


def test_reads_and_writes_files_and_says_what_it_leaves_out(modules, tmp_path):
    (tmp_path / "in.o").write_bytes(modules["empty"])
    completed = built_in(Invocation(("in.o", "-o", "out.yaml"), tmp_path))
    assert (tmp_path / "out.yaml").read_bytes() == dump(modules["empty"]).stdout
    assert b"put the obj2yaml of LLVM 22 or later on PATH" in completed.stderr
    assert built_in(Invocation(("missing.o",), tmp_path)).exit_code == 1


def test_other_formats_and_flags_are_our_limit(modules):
    with pytest.raises(UnsupportedError, match="not DXIL"):
        dump(b"\x7fELF")
    with pytest.raises(UnsupportedError, match="--raw-segment"):
        built_in(Invocation(("--raw-segment=data",), Path(), modules["empty"]))


def test_a_damaged_root_signature_is_a_message(modules):
    part = next(part for part in read_container(modules["1.1"]).parts if part.name == "RTS0")
    generator, refused = random.Random(0), 0
    for _ in range(300):
        damaged = bytearray(modules["1.1"])
        damaged[part.offset + 8 + generator.randrange(len(part.data))] = generator.randrange(256)
        completed = dump(bytes(damaged))
        refused += completed.exit_code
        assert not completed.exit_code or b"malformed" in completed.stderr
    assert refused > 50
