"""What is left of a module without its debug information and the record of how it was made."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from shadertrial.shaders.dxil_container import Container
from shadertrial.shaders.spirv import Instruction, Module

# SPIR-V 3.56.2, "Debug Instructions". `OpString` is a declaration here, since `DebugPrintf` has a use for it.
_DEBUG_OPS = frozenset(
    {"OpSource", "OpSourceContinued", "OpSourceExtension", "OpName", "OpMemberName", "OpLine", "OpNoLine"}
    | {"OpModuleProcessed"}
)
_DEBUG_SETS = ("NonSemantic.Shader.DebugInfo", "OpenCL.DebugInfo", "DebugInfo")
_DEBUG_EXTENSIONS = ("SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction")

# `STAT` is a copy of the bitcode's declarations, with their names, for reflection.
_DEBUG_PARTS = frozenset({"ILDB", "ILDN", "HASH", "PDBI", "SRCI", "VERS", "STAT"})
_DEBUG_LINE = re.compile(
    r"\s*(?:;|$|call void @llvm\.dbg\.|declare void @llvm\.dbg\.|!llvm\.(?:ident|dbg\.|module\.flags)|!dx\.source\.)"
    r"|!dx\.typeAnnotations"  # Reflection, which is left in the bitcode only along with debug information.
)
_DEBUG_TAIL = re.compile(r', !dbg !\d+|\s+;[^"]*$')
_ATTRIBUTES = re.compile(r"^attributes (#\d+) = \{ (.*) \}\n", re.MULTILINE)
_RESOURCE_NAME = re.compile(r'(?<=\* undef, )!"[^"]*"')
_UNNAMED_LABEL = re.compile(r"^; <label>:(\d+).*", re.MULTILINE)
_FUNCTION_BODY = re.compile(r"(?<=\{\n).*?(?=^\})", re.MULTILINE | re.DOTALL)
_NAME = r'(?:[-\w$.]+|"[^"\n]*")'
_LABEL = re.compile(f"^({_NAME}):$", re.MULTILINE)
_VALUE = re.compile(f"%{_NAME}")
_DEFINITION = re.compile(f"^ *(%{_NAME}) =", re.MULTILINE)
_METADATA = re.compile(r"!\d+\b")


class CanonicalForm(Struct, frozen=True):
    key: Sequence[object]
    """A value that is equal for two modules only if they behave the same."""
    lines: Sequence[str]
    """A listing of the module for people to read."""


def canonical_spirv(module: Module) -> CanonicalForm:
    """Renumber ids, and reorder types and constants, by first use, since debug information shifts both."""
    used = {id for each in module.instructions for id in (each.type, *each.ids)}
    kept = [each for each in module.instructions if not _is_debug(module, each)]
    roots = [each for each in kept if not _is_declaration(each)]
    roots += [each for each in kept if _is_declaration(each) and each.result not in used and each.op != "OpString"]
    ordered = list(_with_declarations(module, roots))
    # Which operands of an opcode that is newer than the grammar are ids is unknown, so then no id can be changed.
    numbers = {id: id for id in module.definitions} if any("#" in each.op for each in kept) else {}

    def number(id: int) -> int:
        return id and numbers.setdefault(id, len(numbers) + 1)

    def canonical(each: Instruction) -> tuple[object, ...]:
        operands = [word if place in each.literals else number(word) for place, word in enumerate(each.operands)]
        return each.op, number(each.type), number(each.result), *operands

    header = "; SPIR-V {}.{}".format(*module.version)
    lines = [module.render(each) for each in sorted(ordered, key=lambda each: each.index)]
    return CanonicalForm([header, *map(canonical, ordered)], [header, *lines])


def _is_debug(module: Module, instruction: Instruction) -> bool:
    if instruction.op.startswith("OpExtInst"):
        imported = instruction if instruction.op == "OpExtInstImport" else module.definitions[instruction.operands[0]]
        return imported.op == "OpExtInstImport" and imported.operands[0].startswith(_DEBUG_SETS)
    if instruction.op == "OpExtension":
        return instruction.operands[0] in _DEBUG_EXTENSIONS
    return instruction.op in _DEBUG_OPS


def _is_declaration(instruction: Instruction) -> bool:
    return bool(instruction.result) and instruction.op.startswith(("OpType", "OpConstant", "OpString"))


def _with_declarations(module: Module, roots: Sequence[Instruction]) -> Iterator[Instruction]:
    """Each root, followed by the declarations that it is the first to need."""
    seen: set[int] = set()
    pending = list(reversed(roots))
    while pending:
        if (each := pending.pop()).index not in seen:
            seen.add(each.index)
            yield each
            pending += filter(_is_declaration, (module.definitions[id] for id in (each.type, *each.ids) if id))


def canonical_dxil(container: Container, listing: str) -> CanonicalForm:
    """`listing` is the disassembly. Where there is none, the bitcode counts as one more opaque part."""
    lines = [
        f"; part {part.name}: {len(part.data)} bytes, SHA-256 {hashlib.sha256(part.data).hexdigest()[:32]}"
        for part in container.parts
        if part.name not in _DEBUG_PARTS and not (listing and part.name == "DXIL")
    ]
    labelled = _UNNAMED_LABEL.sub(r"\1:", listing).splitlines()
    code = "\n".join(_DEBUG_TAIL.sub("", line) for line in labelled if not _DEBUG_LINE.match(line))
    attributes = dict(_ATTRIBUTES.findall(code))
    code = re.sub(r"#\d+", lambda found: attributes.get(found[0], found[0]), _ATTRIBUTES.sub("", code + "\n"))
    code = _RESOURCE_NAME.sub('!""', code)
    lines += _with_used_metadata(_FUNCTION_BODY.sub(_with_numbered_values, code).splitlines())
    return CanonicalForm(lines, lines)


def _with_numbered_values(function: re.Match[str]) -> str:
    """Replace the names of values and blocks with numbers, since only a build with debug information keeps them."""
    body, names = function[0], {}
    if entry := _LABEL.match(body):
        body, names = body[entry.end() + 1 :], {f"%{entry[1]}": "%in0"}
    body = _LABEL.sub(r"%\1 = block", body)
    names |= {name: f"%{number}" for number, name in enumerate(_DEFINITION.findall(body), 1)}
    # A number that the body does not define is a parameter or the entry block.
    return _VALUE.sub(lambda found: names.get(found[0]) or re.sub(r"^%(\d+)$", r"%in\1", found[0]), body)


def _with_used_metadata(lines: Sequence[str]) -> list[str]:
    """Drop the metadata nodes that nothing refers to, and number the rest by first use."""
    nodes = {found[0]: line for line in lines if (found := _METADATA.match(line))}
    kept = [line for line in lines if not _METADATA.match(line)]
    names: dict[str, str] = {}
    for line in kept:  # It grows as nodes are reached.
        for name in _METADATA.findall(line):
            if name in nodes and name not in names:
                names[name] = f"!{len(names)}"
                kept.append(nodes[name])
    return [_METADATA.sub(lambda found: names.get(found[0], found[0]), line) for line in kept]
