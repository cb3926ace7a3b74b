"""The generated declarations, and the ctypes types made of them."""

import ctypes
import gc
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.structures import chain


def test_generated_file_is_current():
    pytest.importorskip("vulkan_object", reason="the generator needs vulkan-object, of the dev extra")
    from scripts import generate_vulkan

    # The first line has the registry's version, which any newer one may change.
    assert generate_vulkan.generate().splitlines()[1:] == Path(vk.__file__).read_text("utf-8").splitlines()[1:]


def test_generator_refuses_a_name_that_vulkan_lacks():
    pytest.importorskip("vulkan_object", reason="the generator needs vulkan-object, of the dev extra")
    from scripts import generate_vulkan

    with pytest.raises(SystemExit, match="BufferCreateInf is neither"):
        generate_vulkan.Generator("vk.BufferCreateInf()")


def test_layouts_and_constants_are_those_of_the_c_headers(tmp_path):
    header, compiler = Path("/usr/include/vulkan/vulkan_core.h"), shutil.which("cc")
    if not header.exists() or not compiler:
        pytest.skip("needs a C compiler and Vulkan's headers (libvulkan-dev)")
    declared = set(re.findall(r"\w+", header.read_text("utf-8")))
    facts = [f"VK_{name} == {value}ull" for name, value in vars(vk).items() if f"VK_{name}" in declared]
    for name in (name for name in vk.STRUCTURES if f"Vk{name}" in declared):
        type = getattr(vk, name)
        facts.append(f"sizeof(Vk{name}) == {ctypes.sizeof(type)}")
        for member, member_type in type._fields_:
            facts.append(f"offsetof(Vk{name}, {member}) == {getattr(type, member).offset}")
            facts.append(f"sizeof(((Vk{name} *)0)->{member}) == {ctypes.sizeof(member_type)}")
    assert len(facts) > 1500
    program = f'#include "{header}"\n' + "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    (tmp_path / "check.c").write_text(program, encoding="utf-8")
    compiled = subprocess.run([compiler, "-fsyntax-only", tmp_path / "check.c"], capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr


def test_structure_sets_its_type_and_counts_and_keeps_its_targets():
    info = vk.DeviceCreateInfo(
        pNext=chain(vk.PhysicalDeviceFeatures2(), vk.PhysicalDeviceVulkan11Features()),
        pQueueCreateInfos=[vk.DeviceQueueCreateInfo(pQueuePriorities=[0.5, 0.25])],
        ppEnabledExtensionNames=[f"VK_{number}".encode() for number in range(3)],
    )
    gc.collect()
    _reused_memory = [bytes([0xEE]) * size for size in range(256) for _ in range(8)]
    assert (info.sType, info.queueCreateInfoCount, info.enabledExtensionCount) == (3, 1, 3)
    assert info.pQueueCreateInfos[0].pQueuePriorities[: info.pQueueCreateInfos[0].queueCount] == [0.5, 0.25]
    assert info.ppEnabledExtensionNames[2] == b"VK_2"
    first_type, second = struct.unpack("iP", ctypes.string_at(info.pNext, 16))
    assert (first_type, ctypes.c_int.from_address(second).value) == (1000059000, 49)


def test_misspelt_names_are_errors():
    with pytest.raises(AttributeError):
        vk.BufferCreateInfo(sizes=4)
    with pytest.raises(AttributeError, match="generate_vulkan"):
        _ = vk.NoSuchStructure
