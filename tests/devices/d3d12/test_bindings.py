"""Every size, offset, slot, signature and constant of the bindings, put to a C compiler as assertions."""

import ctypes
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from shadertrial.devices.d3d12 import bindings, dxgi
from shadertrial.devices.d3d12.com import Interface, Method, guid

INCLUDE = Path("/usr/include")
MINGW = Path("/usr/share/mingw-w64/include")
C_PRELUDE = "#include <stddef.h>\n#define SAME(a, b) _Static_assert((a) == (b), #a);\n"
CPP_PRELUDE = """
#include <stddef.h>
#define SAME(a, b) static_assert((a) == (b), #a);
template <class T> struct Code { static const int value = sizeof(T); };
template <> struct Code<void> { static const int value = 0; };
template <> struct Code<float> { static const int value = 15; };
template <class T> struct Code<T &> { static const int value = 8; };
constexpr unsigned long long digits() { return 1; }
template <class... T> constexpr unsigned long long digits(int first, T... rest) { return first + 16 * digits(rest...); }
template <class R, class... P> constexpr unsigned long long signature(R (*)(P...)) {
    return digits(Code<R>::value, Code<P>::value...);
}
"""


def defined_in(module, base):
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, base)]
    return [each for each in classes if each.__module__ == module.__name__ and not each.__name__.startswith("_")]


def methods_of(interface):
    return {name: value for name, value in vars(interface).items() if isinstance(value, Method)}


def layout_assertions(module):
    for struct in defined_in(module, ctypes.Structure):
        name = struct.__name__
        yield f"SAME(sizeof({name}), {ctypes.sizeof(struct)})"
        for field, type in struct._fields_:
            for member, _ in type._fields_ if field == "_union" else [(field, type)]:
                yield f"SAME(offsetof({name}, {member}), {getattr(struct, member).offset})"
                yield f"SAME(sizeof((({name} *)0)->{member}), {getattr(struct, member).size})"
    for interface in defined_in(module, Interface):
        for name, method in methods_of(interface).items():
            yield f"SAME(offsetof({interface.__name__}Vtbl, {name}), {method.slot} * sizeof(void *))"
    for name, value in vars(module).items():
        if isinstance(value, int) and not name.startswith("_"):
            yield f"SAME({name}, {value}ull)"


def signature_assertions(module):
    """A signature as one hexadecimal digit for its result and for each parameter: the size, or f for a float."""
    for interface in defined_in(module, Interface):
        for name, method in methods_of(interface).items():
            codes = [0 if t is None else 15 if t is ctypes.c_float else ctypes.sizeof(t) for t in method.types]
            digits = "".join(f"{code:x}" for code in reversed(codes))
            yield f"SAME(signature(decltype({interface.__name__}Vtbl::{name})()), 0x1{digits}ull)"


def compile_source(command, source):
    process = subprocess.run([*command, "-fsyntax-only", "-w", "-"], input=source, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


@pytest.fixture
def directx_headers():
    if not (INCLUDE / "directx" / "d3d12.h").is_file():
        pytest.skip("directx-headers-dev is not installed: see scripts/setup-dev")


@pytest.mark.usefixtures("directx_headers")
def test_layouts_agree_with_the_hosts_c_compiler():
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    assertions = list(layout_assertions(bindings))
    assert len(assertions) > 500
    includes = "#include <wsl/winadapter.h>\n#include <directx/d3d12.h>\n"
    command = ["cc", "-x", "c", f"-I{INCLUDE}/wsl/stubs", f"-I{INCLUDE}/directx"]
    compile_source(command, C_PRELUDE + includes + "\n".join(assertions))


@pytest.mark.usefixtures("directx_headers")
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_layouts_and_signatures_agree_with_a_compiler_for_windows(machine, llvm_tool):
    if not MINGW.is_dir():
        pytest.skip("mingw-w64-common is not installed: see scripts/setup-dev")
    includes = "#include <windows.h>\n#include <dxgi.h>\n#include <d3d12.h>\n"
    assertions = [
        line for module in (bindings, dxgi) for line in (*layout_assertions(module), *signature_assertions(module))
    ]
    command = [llvm_tool("clang"), f"--target={machine}-w64-windows-gnu", "-x", "c++", "-nostdinc++", "-DCINTERFACE"]
    command += ["-DWIN32_LEAN_AND_MEAN", f"-I{INCLUDE}/directx", "-isystem", MINGW]
    compile_source(command, CPP_PRELUDE + includes + "\n".join(assertions))


def test_dxgi_identifiers_are_those_of_its_header():
    if not MINGW.is_dir():
        pytest.skip("mingw-w64-common is not installed: see scripts/setup-dev")
    header = (MINGW / "dxgi.h").read_text("utf-8")
    identifiers = {each.__name__: each.iid for each in defined_in(dxgi, Interface)}
    for name, iid in {**identifiers, "IDXGIDevice": dxgi.IID_IDXGIDevice}.items():
        assert f'MIDL_INTERFACE("{uuid.UUID(bytes_le=iid)}")\n{name} :' in header


def test_a_guid_is_laid_out_as_windows_stores_it():
    text = "189819f1-1db6-4b57-be54-1821339b85f7"
    assert guid(text) == uuid.UUID(text).bytes_le
