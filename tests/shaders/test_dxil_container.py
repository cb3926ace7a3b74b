import hashlib
import random
import struct
from contextlib import suppress

import pytest

from shadertrial.shaders.dxil_container import ContainerError, _md5_blocks, container_hash, read_container, with_hash

SOURCE = "RWBuffer<int> Out; [numthreads(1,1,1)] void main() { Out[0] = 1; }"


@pytest.fixture(scope="module")
def module(compile_hlsl):
    return compile_hlsl(SOURCE, spirv=False)


def test_reads_the_parts(module):
    container = read_container(module)
    assert container.size == len(module)
    assert container.part("DXIL")[8:12] == b"DXIL"
    assert container.part("RTS0") is None


def test_hashing_signs_and_changes_nothing_else(module):
    unsigned = module[:4] + bytes(16) + module[20:]
    signed = with_hash(unsigned)
    assert (read_container(unsigned).signed, read_container(signed).signed) == (False, True)
    assert signed[20:] == module[20:]


def test_the_hash_is_the_one_that_microsofts_validator_gives(module):
    if not read_container(module).signed:
        pytest.skip("this DXC does not sign")
    assert container_hash(module) == module[4:20]


@pytest.mark.parametrize("length", [0, 1, 55, 56, 63, 64, 200])
def test_the_compression_function_is_md5s(length):
    message = random.Random(length).randbytes(length)
    padded = message + b"\x80" + bytes((55 - length) % 64) + struct.pack("<Q", 8 * length)
    assert _md5_blocks(padded) == hashlib.md5(message).digest()


def test_damage_is_an_error_of_ours(module):
    with pytest.raises(ContainerError, match="not a DXIL container"):
        read_container(b"\x03\x02\x23\x07")
    for length in range(4, len(module), 97):
        with pytest.raises(ContainerError, match="cut short"):
            read_container(module[:length])
    generator = random.Random(0)
    for _ in range(500):
        damaged = bytearray(module)
        damaged[generator.randrange(4, 100)] = generator.randrange(256)
        with suppress(ContainerError):
            assert all(len(part.data) < len(module) for part in read_container(bytes(damaged)).parts)
