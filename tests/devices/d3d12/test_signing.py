import pytest

from shadertrial.devices.d3d12 import signing
from shadertrial.devices.protocol import DeviceError
from shadertrial.shaders.dxil_container import with_hash


@pytest.fixture
def unsigned(compile_hlsl):
    module = compile_hlsl("[numthreads(1,1,1)] void main() {}", spirv=False)
    return module[:4] + bytes(16) + module[20:]


@pytest.fixture
def install_validator(program, monkeypatch):
    def install(body):
        path = program("dxv", f"import sys; from pathlib import Path\n_, source, flag, output = sys.argv\n{body}")
        monkeypatch.setattr(signing, "_validator", lambda: path)

    return install


def test_without_a_validator_the_hash_is_filled_in(unsigned, monkeypatch):
    monkeypatch.setattr(signing, "_validator", lambda: None)
    assert signing.signed(unsigned) == with_hash(unsigned)


def test_the_validator_signs_where_there_is_one(unsigned, install_validator):
    install_validator("Path(output).write_bytes(b'DXBC' + b'v' * 16 + Path(source).read_bytes()[20:])")
    assert signing.signed(unsigned)[4:20] == b"v" * 16


def test_what_the_validator_refuses_is_not_run_unless_already_signed(unsigned, install_validator):
    install_validator("sys.exit('Instructions must be of an allowed type')")
    with pytest.raises(DeviceError, match="of an allowed type"):
        signing.signed(unsigned)
    assert signing.signed(with_hash(unsigned)) == with_hash(unsigned)
