"""Write devices/d3d12/bindings.py from the DirectX headers (Debian's directx-headers-dev).

It holds the structures, constants, interfaces and methods that the back end's source names, and no others. So to use
something new, write the code that uses it, then run this.
"""

import argparse
import re
import string
import subprocess
import tempfile
import uuid
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "src" / "shadertrial" / "devices" / "d3d12"
OUTPUT = PACKAGE / "bindings.py"
INCLUDES = "#include <wsl/winadapter.h>\n#include <directx/d3d12.h>\n#include <directx/d3d12sdklayers.h>\n"

# Widths as on Windows, where a long has 32 bits.
SCALARS = {
    "c_uint8": ["UINT8", "BYTE"],
    "c_uint16": ["UINT16"],
    "c_int32": ["INT", "BOOL", "LONG", "HRESULT"],
    "c_uint32": ["UINT", "ULONG"],
    "c_uint64": ["UINT64", "D3D12_GPU_VIRTUAL_ADDRESS"],
    "c_size_t": ["SIZE_T"],
    "c_float": ["FLOAT"],
    "c_void_p": ["HANDLE", "LPVOID", "REFIID", "REFCLSID"],
    "c_char_p": ["LPCSTR", "LPCWSTR"],
}
CTYPES = {name: ctype for ctype, names in SCALARS.items() for name in names}
# Structures of one integer, which every calling convention passes as it would that integer.
HANDLES = {"D3D12_CPU_DESCRIPTOR_HANDLE": "c_size_t", "D3D12_GPU_DESCRIPTOR_HANDLE": "c_uint64"}
RESULTS = {"void": "None", "void *": "c_void_p"}
# `Interface` has these itself.
IUNKNOWN = ("QueryInterface", "AddRef", "Release")

DECLARATION = re.compile(r"(?:const )?(?:struct )?(\w+) ?((?:\* ?|const )*)(\w+) ?(?:\[ ?(\d+) ?\])?")


class Headers:
    def __init__(self, include: Path) -> None:
        self.compiler = ["cc", "-x", "c", f"-I{include}", f"-I{include}/wsl/stubs", f"-I{include}/directx"]
        text = run([*self.compiler, "-E", "-P", "-"], INCLUDES)
        self.text = re.sub(r"\s+", " ", text)
        self.structs = dict(re.findall(r"typedef struct (\w+) \{(.*?)\} \1 ?;", self.text))
        self.structs["RECT"] = "LONG left; LONG top; LONG right; LONG bottom;"
        self.enums = set(re.findall(r"enum (\w+) \{", self.text))
        self.aliases = {new: old for old, new in re.findall(r"typedef (\w+) (\w+);", self.text) if old != new}
        raw = "".join(path.read_text("utf-8") for path in sorted((include / "directx").glob("d3d*.h")))
        self.guids = dict(re.findall(r"DEFINE_GUID\((\w+),([^)]+)\)", raw))

    def resolve(self, name: str) -> str:
        while name in self.aliases and name not in CTYPES:
            name = self.aliases[name]
        return name

    def methods(self, interface: str) -> list[tuple[str, str, str]]:
        """The result, name and parameters of each slot of an interface's table."""
        table = self.structs[f"{self.resolve(interface)}Vtbl"]
        methods = re.findall(r"(\w+(?: \*)?) ?\( ?\*(\w+) ?\) ?\(([^)]*)\);", table)
        if len(methods) != table.count(";"):
            raise SystemExit(f"cannot read every method of {interface}")
        return methods

    def guid(self, name: str) -> str:
        first, second, third, *rest = (int(field, 16) for field in self.guids[name].split(","))
        return str(uuid.UUID(f"{first:08x}{second:04x}{third:04x}{bytes(rest).hex()}"))

    def values(self, names: list[str]) -> list[int]:
        """What the compiler makes of each constant."""
        prints = "".join(f'printf("%lld\\n", (long long){name});' for name in names)
        with tempfile.TemporaryDirectory() as folder:
            program = str(Path(folder, "values"))
            run([*self.compiler, "-o", program, "-"], f"{INCLUDES}#include <stdio.h>\nint main(void) {{ {prints} }}")
            return [int(line) for line in run([program], "").split()]


class Writer:
    def __init__(self, headers: Headers) -> None:
        self.headers = headers
        self.classes: dict[str, str] = {}

    def ctype(self, name: str) -> str:
        name = self.headers.resolve(name)
        if name in self.headers.structs:
            return self.struct(name)
        return "c_uint32" if name in self.headers.enums else CTYPES[name]

    def struct(self, name: str) -> str:
        """Define the structure, after those that it contains or points to."""
        if name not in self.classes:
            fields, anonymous = [], ""
            for union, member in re.findall(r"union \{(.*?)\} ?;|([^ ;][^;]*);", self.headers.structs[name]):
                if union:
                    members = [self.field(member) for member in union.split(";") if member.strip()]
                    self.classes[f"_{name}_UNION"] = define(f"_{name}_UNION", "Union", fields_line(members))
                    anonymous = '_anonymous_ = ("_union",)'
                fields.append(f'("_union", _{name}_UNION)' if union else self.field(member))
            self.classes[name] = define(name, "Structure", anonymous, fields_line(fields))
        return name

    def field(self, declaration: str) -> str:
        type, stars, name, length = parse(declaration)
        if not stars:
            ctype = self.ctype(type)
        elif type in self.headers.structs:
            ctype = f"POINTER({self.struct(type)})"  # Unlike an address, it keeps what it points to alive.
        else:
            ctype = "c_char_p" if type in ("char", "void") else "c_void_p"
        return f'("{name}", {ctype} * {length})' if length else f'("{name}", {ctype})'

    def interface(self, name: str, used: set[str]) -> None:
        """Define the interface. One with a version number extends the latest earlier version that is defined."""
        stem = name.rstrip(string.digits)
        base = max((each for each in self.classes if each.rstrip(string.digits) == stem), default=None)
        inherited = len(self.headers.methods(base)) if base else 0
        lines = [f'iid = guid("{self.headers.guid(f"IID_{self.headers.resolve(name)}")}")']
        for slot, (result, method, parameters) in list(enumerate(self.headers.methods(name)))[inherited:]:
            if method in used and method not in IUNKNOWN:
                types = [self.parameter(parameter) for parameter in parameters.split(",")[1:]]
                if result in self.headers.structs:
                    # Microsoft's conventions return a structure from a method through a pointer that follows `this`.
                    self.struct(result)
                    types = ["c_void_p", "c_void_p", *types]
                else:
                    types = [RESULTS.get(result) or self.ctype(result), *types]
                lines.append(f"{method} = Method({slot}, {', '.join(types)})")
        self.classes[name] = define(name, base or "Interface", *lines)

    def parameter(self, declaration: str) -> str:
        type, stars, _, length = parse(declaration)
        if stars or length or type in ("LPCSTR", "LPCWSTR"):
            return "c_void_p"
        if type in self.headers.structs:
            return HANDLES[type]
        return self.ctype(type)


def parse(declaration: str) -> tuple[str, str, str, str | None]:
    match = DECLARATION.fullmatch(declaration.strip())
    if not match:
        raise SystemExit(f"cannot read the declaration {declaration!r}")
    return match[1], match[2], match[3], match[4]


def fields_line(fields: list[str]) -> str:
    return f"_fields_ = ({', '.join(fields)},)"


def define(name: str, base: str, *lines: str) -> str:
    return f"class {name}({base}):\n" + "".join(f"    {line}\n" for line in lines if line)


def run(command: list[str], stdin: str) -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def generate(headers: Headers) -> str:
    source = "".join(path.read_text("utf-8") for path in PACKAGE.glob("*.py") if path != OUTPUT)
    methods = set(re.findall(r"\.(\w+)", source))
    writer, constants, guids = Writer(headers), [], []
    for name in sorted(set(re.findall(r"\bd3d\.(\w+)", source))):
        if f"{headers.resolve(name)}Vtbl" in headers.structs:
            writer.interface(name, methods)
        elif name in headers.structs:
            writer.struct(name)
        else:
            (guids if name in headers.guids else constants).append(name)
    body = "".join(f"{name} = {value}\n" for name, value in zip(constants, headers.values(constants), strict=True))
    body += "".join(f'{name} = guid("{headers.guid(name)}")\n' for name in guids)
    body += "\n".join(writer.classes.values())
    imports = sorted(set(re.findall(r"\b(?:c_\w+|POINTER|Structure|Union)\b", body)))
    module = (
        '"""Direct3D 12, as far as the back end uses it. Written by scripts/generate_d3d12.py: do not edit."""\n\n'
        f"from ctypes import {', '.join(imports)}\n\n"
        f"from shadertrial.devices.d3d12.com import Interface, Method, guid\n\n{body}"
    )
    module = run(["ruff", "check", "--quiet", "--fix", "--select=I", "--stdin-filename", str(OUTPUT)], module)
    return run(["ruff", "format", "--stdin-filename", str(OUTPUT)], module)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--include", type=Path, default=Path("/usr/include"), help="the folder that holds directx/")
    OUTPUT.write_text(generate(Headers(parser.parse_args().include)), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
