"""Write devices/vulkan/vk.py: the part of Vulkan's registry that the back end's source names.

Run it after using a new `vk.Name` or `vkCommand`. structures.py explains the notation, and turns it into ctypes types.
"""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

from vulkan_object import get_vulkan_object
from vulkan_object.vulkan_object import Member, Param

PACKAGE = Path(__file__).resolve().parent.parent / "src" / "shadertrial" / "devices" / "vulkan"
OUTPUT = PACKAGE / "vk.py"

_OWN_NAMES = {"COMMANDS", "REGISTRY", "STRUCTURES"}
_SCALARS = {
    "char": "char",
    "uint8_t": "u8",
    "int32_t": "i32",
    "uint32_t": "u32",
    "uint64_t": "u64",
    "float": "f32",
    "size_t": "size",
    "VkBool32": "u32",
    "VkSampleMask": "u32",
    "VkDeviceSize": "u64",
    "VkDeviceAddress": "u64",
}
_HEADER = '''\
"""What the back end uses of Vulkan {version}. Written by scripts/generate_vulkan.py: do not edit."""

from typing import Any

from shadertrial.devices.vulkan.structures import Registry

REGISTRY = Registry(globals())


def __getattr__(name: str) -> Any:
    return REGISTRY.structure(name)

'''


class Generator:
    def __init__(self, source: str) -> None:
        self._api = get_vulkan_object()
        self._values = self._all_values()
        names = set(re.findall(r"\bvk\.([A-Z]\w*)", source)) - _OWN_NAMES
        self._constants = sorted(name for name in names if f"VK_{name}" in self._values)
        commands = set(re.findall(r"\bvk[A-Z]\w+", source)) & self._api.commands.keys()
        commands |= {name.replace("Create", "Destroy") for name in commands} & self._api.commands.keys()
        self._commands = sorted(commands)
        self._structures: set[str] = set()
        for name in names.difference(self._constants):
            if f"Vk{name}" not in self._api.structs:
                raise SystemExit(f"vk.{name} is neither a constant nor a structure of Vulkan")
            self._include(f"Vk{name}")

    def render(self) -> str:
        constants = "".join(f"{name} = {self._values[f'VK_{name}']}\n" for name in self._constants)
        structures = _table("STRUCTURES", ((name[2:], self._structure(name)) for name in sorted(self._structures)))
        commands = _table("COMMANDS", ((name, self._command(name)) for name in self._commands))
        return "\n".join((_HEADER.format(version=self._api.headerVersionComplete), constants, structures, commands))

    def _all_values(self) -> dict[str, int]:
        enumerants = [field for enum in self._api.enums.values() for field in enum.fields]
        enumerants += [flag for bitmask in self._api.bitmasks.values() for flag in bitmask.flags]
        values = {name: each.value for each in enumerants for name in (each.name, *each.aliases)}
        return values | {name: constant.value for name, constant in self._api.constants.items()}

    def _include(self, name: str) -> None:
        """A structure brings those that it holds. One that it only points to has to be named for itself."""
        self._structures.add(name)
        for member in self._api.structs[name].members:
            if member.type in self._api.structs and not member.pointer:
                self._include(member.type)

    def _structure(self, name: str) -> list[str]:
        structure = self._api.structs[name]
        kind = "union" if structure.union else str(self._values[structure.sType]) if structure.sType else "struct"
        members = {member.name for member in structure.members}
        words = [kind]
        for member in structure.members:
            if member.bitFieldWidth:
                raise SystemExit(f"{name} has bit fields, which the notation lacks")
            type = self._type(member)
            counted = type.startswith("*") and member.length in members
            words.append(f"{member.name}:{type}[{member.length}]" if counted else f"{member.name}:{type}")
        return words

    def _command(self, name: str) -> list[str]:
        command = self._api.commands[name]
        returned = {"void": "void", "VkResult": "result"}.get(command.returnType) or self._plain(command.returnType)
        return [returned, *map(self._type, command.params)]

    def _type(self, item: Member | Param) -> str:
        depth = item.fullType.count("*")
        if item.name == "pNext":
            return "*Structure"
        if depth == 0:
            lengths = (self._values.get(length, length) for length in item.fixedSizeArray)
            return self._plain(item.type) + "".join(f"[{length}]" for length in lengths)
        if item.type == "char" or (item.const and (item.type == "void" or item.name == "pCode")):
            return "*" * (depth - 1) + "bytes"
        if depth > 1 or item.type == "void" or item.type in self._api.structs.keys() - self._structures:
            return "*" * (depth - 1) + "address"
        return "*" + self._plain(item.type)

    def _plain(self, type: str) -> str:
        api = self._api
        if type in api.structs:
            return type[2:]
        if type in api.handles:
            return "address" if api.handles[type].dispatchable else "u64"
        if type in api.enums:
            return "i32"
        if bits := api.flags.get(type) or api.bitmasks.get(type):
            return f"u{bits.bitWidth}"
        return "address" if type.startswith("PFN_") else _SCALARS[type]


def _table(name: str, entries: Iterable[tuple[str, list[str]]]) -> str:
    lines = [f"{name} = {{"]
    for key, words in entries:
        line = f'    "{key}": "{" ".join(words)}",'
        if len(line) > 120:
            wrapped = textwrap.fill(" ".join(words), 116, initial_indent=" " * 8, subsequent_indent=" " * 8)
            line = f'    "{key}": """\n{wrapped}""",'
        lines.append(line)
    return "\n".join((*lines, "}\n"))


def generate() -> str:
    sources = (path.read_text(encoding="utf-8") for path in PACKAGE.glob("*.py") if path != OUTPUT)
    return Generator("\n".join(sources)).render()


if __name__ == "__main__":
    OUTPUT.write_text(generate(), encoding="utf-8", newline="\n")
