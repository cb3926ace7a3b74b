"""Makes a shader fit for both APIs: a profile that compiles, explicit bindings, one layout, and a vertex shader."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from shadertrial.authoring.drawing import vertex_shader
from shadertrial.authoring.model import Note, Remark, Shader
from shadertrial.errors import Error
from shadertrial.pipeline.model import Stage
from shadertrial.records import Kind, ModuleFormat, Outcome
from shadertrial.repairs.declarations import Declaration, Slot, declarations
from shadertrial.repairs.layouts import DX_LAYOUT
from shadertrial.repairs.model import Edit, edited
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import STRICT_FLOATS, Route
from shadertrial.shaders.reflection import ShaderResource, reflect
from shadertrial.shaders.reflection.contents import blocks
from shadertrial.shaders.spirv import read_module
from shadertrial.suite.comments import with_blank_comments

BuildsOf = Callable[[Shader], TestBuilds]

_LATEST_MINOR = 9
_NEEDS_LATER_MODEL = re.compile(r"(?i)shader ?model|[a-z]s_6_\d|SM ?6\.\d|6\.\d (?:or|and)")
_ROOT_SIGNATURE = re.compile(r'(?i)\[\s*RootSignature\s*\((?:"[^"]*"|[^")])*\)\s*\]\s*')
_GROUP_SIZE = re.compile(r"(?i)\[\s*numthreads\s*\(([^\]]*)\)\s*\]")
_TELLS_INVOCATIONS_APART = re.compile(
    r"(?i:SV_)|Wave|Quad|Interlocked|Counter|Append|Consume|dd[xy]|fwidth|Sample|vk::ext"
)
_USES_LAYOUT = re.compile(r"\b(?:(?:Load|Store)\s*<|sizeof\b)")
_ONLY_ON_VULKAN = re.compile(r"vk::push_constant|-fspv-use-legacy-buffer-matrix-order")


class RefusedError(Error):
    """No route compiles the shader."""


def formats_of(shader: Shader) -> list[ModuleFormat]:
    """The formats that a shader is meant for. DXIL has neither push constants nor SPIR-V's old order of matrices."""
    is_vulkan_only = _ONLY_ON_VULKAN.search(" ".join([with_blank_comments(shader.code), *shader.flags]))
    return [ModuleFormat.SPIRV] if is_vulkan_only else [ModuleFormat.DXIL, ModuleFormat.SPIRV]


def fitted(shader: Shader, builds_of: BuildsOf, routes: Sequence[Route], *, keep_profile: bool) -> Shader:
    """`routes` are those of one compiler, one for each format. Raises `RefusedError`."""
    shader = _with_one_invocation(_without_root_signature(shader))
    has_layout = DX_LAYOUT in shader.flags
    shader = replace(shader, flags=shader.flags if has_layout else (*shader.flags, DX_LAYOUT))
    shader = _compilable(shader, builds_of, routes, keep_profile)
    builds = builds_of(shader)
    # A module that its compiler's validator rejects still shows what the shader declares.
    built = (builds.shader(route) or builds.shader(route.unvalidated()) for route in routes)
    modules = {each.format: each.offload.modules[-1] for each in built if each}
    if not modules:
        raise RefusedError(f"it does not compile: {why_not(builds.build(routes[0]).attempt.outcome)}")
    if any(builds.build(route).relaxed for route in routes):
        only_for_dxil = f"%if !Vulkan %{{ {STRICT_FLOATS} %}}"
        shader = replace(shader, flags=tuple(only_for_dxil if each == STRICT_FLOATS else each for each in shader.flags))

    spirv = modules.get(ModuleFormat.SPIRV)
    is_plain = spirv and all(each.contents().is_plain for each in blocks(read_module(spirv)))
    if not has_layout and is_plain and shader.stage is Stage.COMPUTE and not _USES_LAYOUT.search(shader.code):
        shader = replace(shader, flags=tuple(each for each in shader.flags if each != DX_LAYOUT))
    elif not has_layout:
        shader = _noted(shader, Note(Remark.ONE_LAYOUT, DX_LAYOUT))
    shader = _bound(shader, [each for module in modules.values() for each in reflect(module).resources])
    if shader.stage is Stage.PIXEL:
        if ModuleFormat.DXIL not in modules:
            raise RefusedError("a pixel shader's inputs are read from its DXIL, and it does not compile to DXIL")
        code = vertex_shader(modules[ModuleFormat.DXIL], shader.code)
        shader = _noted(shader, Note(Remark.VERTEX_SHADER), vertex_code=code)
    return shader


def why_not(outcome: Outcome) -> str:
    """The first line of what a compiler said, without the temporary file's name."""
    first = (outcome.message or outcome.kind).strip().partition("\n")[0]
    return re.sub(r"^\S*?\.hlsli?:\d+:\d+: ", "", first)


def _noted(shader: Shader, note: Note, **changes: object) -> Shader:
    return replace(shader, notes=(*shader.notes, note), **changes)


def _without_root_signature(shader: Shader) -> Shader:
    if not _ROOT_SIGNATURE.search(with_blank_comments(shader.code)):
        return shader
    return _noted(shader, Note(Remark.NO_ROOT_SIGNATURE), code=_ROOT_SIGNATURE.sub("", shader.code))


def _with_one_invocation(shader: Shader) -> Shader:
    """Invocations that all do the same add nothing but a race."""
    code = with_blank_comments(shader.code)
    sizes = [each for each in _GROUP_SIZE.finditer(code) if "".join(each[1].split()) != "1,1,1"]
    if not sizes or shader.headers or _TELLS_INVOCATIONS_APART.search(code):
        return shader
    single = edited(shader.code, [Edit(each.start(1), each[1], "1, 1, 1") for each in sizes])
    return _noted(shader, Note(Remark.ONE_INVOCATION), code=single)


def _compilable(shader: Shader, builds_of: BuildsOf, routes: Sequence[Route], keep_profile: bool) -> Shader:
    """Raise the shader model while a compiler asks for that, and try the older language if the current one fails."""

    def refusals(candidate: Shader) -> list[Outcome]:
        outcomes = (builds_of(candidate).build(route).attempt.outcome for route in routes)
        return [each for each in outcomes if not each.passed]

    def asks_for_later_model(candidate: Shader) -> bool:
        said = (text for each in refusals(candidate) for text in (each.message, *each.diagnostics))
        return any(map(_NEEDS_LATER_MODEL.search, said))

    if not (refused := refusals(shader)):
        return shader
    if not keep_profile:
        # A type or an intrinsic of a later model may simply be unknown, so one late model is always tried.
        is_worth_trying = asks_for_later_model(shader) or len(refusals(replace(shader, minor=8))) < len(refused)
        for minor in range(shader.minor + 1, _LATEST_MINOR + 1) if is_worth_trying else ():
            later = replace(shader, minor=minor)
            if len(refusals(later)) < len(refused) and not asks_for_later_model(later):
                was_given = Note(Remark.PROFILE) not in shader.notes and Note(Remark.RAISED_PROFILE) not in shader.notes
                return _noted(later, Note(Remark.RAISED_PROFILE)) if was_given else later
    is_refused_by_all = len(refused) == len(routes) and all(each.kind is Kind.COMPILE_ERROR for each in refused)
    if is_refused_by_all and not any(each.startswith("-HV") for each in shader.flags):
        older = _noted(shader, Note(Remark.OLDER_HLSL, "-HV 2018"), flags=(*shader.flags, "-HV", "2018"))
        return older if len(refusals(older)) < len(refused) else shader
    return shader


def _bound(shader: Shader, used: Sequence[ShaderResource]) -> Shader:
    """Give a register to each resource that has none, and a Vulkan binding where its register cannot serve as one."""
    code, by_name = with_blank_comments(shader.code), {each.name: each for each in used}
    declared = [each for each in declarations(code) if each.name in by_name]
    registers = {each.name: each.register for each in declared if each.register}
    edits = []
    for each in (each for each in declared if not each.register and by_name[each.name].kinds):
        ends = (slot.number + max(by_name[name].count, 1) for name, slot in registers.items())
        registers[each.name] = Slot(max(ends, default=0), 0)
        letter, end = by_name[each.name].kinds[0].register_class, len(code[: each.end - 1].rstrip())
        edits.append(Edit(end, "", f" : register({letter}{registers[each.name].number})"))
    edits += _vulkan_bindings(declared, registers, {each.name for each in used if each.has_counter}, code)
    return _noted(shader, Note(Remark.BOUND), code=edited(shader.code, edits)) if edits else shader


def _vulkan_bindings(
    declared: Sequence[Declaration], registers: dict[str, Slot], counted: set[str], code: str
) -> Iterator[Edit]:
    """A register's number is the binding and its space the set, so that `t0` and `u0` would share one."""
    slots = {each.name: slot for each in declared if (slot := each.vk_binding or registers.get(each.name))}
    taken = {each.vk_binding for each in declared if each.vk_binding}
    numbers = {slot.number for slot in slots.values()} | set(map(int, re.findall(r"counter_binding\((\d{1,9})", code)))
    free = (number for number in count() if number not in numbers)
    for each in declared:
        attributes = ""
        if not each.vk_binding and (slot := slots.get(each.name)):
            attributes = f"[[vk::binding({next(free)})]] " if slot in taken or slot.space else ""
            taken.add(slot)
        if each.name in counted and "counter_binding" not in code[each.start : each.end]:
            attributes += f"[[vk::counter_binding({next(free)})]] "
        if attributes:
            # Attributes come before a qualifier such as `const`.
            qualifiers = re.search(
                r"(?:\b(?:const|uniform|extern|precise)\s+)*$", code[max(each.start - 40, 0) : each.start]
            )
            yield Edit(each.start - len(qualifiers[0] if qualifiers else ""), "", attributes)
