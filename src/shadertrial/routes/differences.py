"""The documented reasons for which two routes may compute different values with neither compiler at fault."""

import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.pipeline.load import load_pipeline
from shadertrial.records import ModuleFormat
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import CompiledShader, Route
from shadertrial.shaders.reflection import reflect

_BY_COMPILER = re.compile(r"__clang|__hlsl_dx_compiler|__DXC_|__HLSL_VERSION")
_BY_FORMAT = re.compile(r"__spirv__|__SPIRV|vk::(?!(?:counter_)?binding)|DescriptorHeap")
_MEANINGFUL_ARGUMENT = re.compile(r"(?<!\S)[-/](?:(?:D|E|HV|denorm)\s*\S+|Zp[rc]|enable-16bit-types)|[\w.-]+\.hlsl\b")
_DEFINITION = re.compile(r"^\s*(?:[\w<>,]+\s+)+(\w+)\s*\([^;{}]*\)\s*\{", re.MULTILINE)
_UNBOUND_RESOURCE = re.compile(
    r"^\s*(?:\w*Buffer|\w*Texture\w+|Sampler\w*State|cbuffer)\b(?:(?!register)[^;{(])*[;{]", re.M
)


class Between(Enum):
    FORMATS = auto()
    COMPILERS = auto()
    EITHER = auto()


class Pair(Struct, frozen=True):
    builds: TestBuilds
    one: CompiledShader
    other: CompiledShader

    @property
    def code(self) -> str:
        """The test's HLSL, without its line comments."""
        subject = self.builds.subject
        sources = [part.text for part in subject.parts if not part.name.endswith(".yaml")] or [subject.text]
        return re.sub(r"//.*", "", "\n".join(sources))

    def route(self, shader: CompiledShader) -> Route | None:
        """The shader's route. For a module that was kept from a run, that of a compiler of the same family."""
        alike = (Route(each, shader.format) for each in self.builds.builder.compilers if each.family == shader.family)
        return shader.route or next(alike, None)

    def changes_values(self, shader: CompiledShader, arguments: tuple[str, ...]) -> bool | None:
        """Whether more arguments change what the shader's route computes. None if that cannot be tried."""
        if not (route := self.route(shader)):
            return None
        routes = route, route.with_arguments(*arguments)
        before, after = (self.builds.shader(each, shader.offload.line) for each in routes)
        if not before or not after:
            return None
        if before.offload.modules == after.offload.modules:
            return False
        results = self.builds.execute(before), self.builds.execute(after)
        return None if any(each.obstacle for each in results) else results[0].digest != results[1].digest


class Difference(Struct, frozen=True):
    name: str
    between: Between
    matters: Callable[[Pair], bool]
    """Whether it can account for the pair's different values."""
    flag: tuple[str, ...] = ()
    """The compiler's arguments that remove it, if any do."""


def _layout_matters(pair: Pair) -> bool:
    spirv = [each for each in (pair.one, pair.other) if each.format is ModuleFormat.SPIRV and each.family == "DXC"]
    asked = LAYOUT.flag[0] in pair.builds.subject.text
    return any(pair.changes_values(each, LAYOUT.flag) is not False for each in spirv if not asked)


def _version_matters(pair: Pair) -> bool:
    """Clang types a bare literal as HLSL 202x does. Before that version DXC keeps 64 bits of it."""
    return any(pair.changes_values(each, VERSION.flag) for each in (pair.one, pair.other) if each.family == "DXC")


def _bindings_differ(pair: Pair) -> bool:
    """A pipeline binds its buffers once for each API, and a compiler numbers the resources that the source does not."""
    if pair.one.format is pair.other.format and not _UNBOUND_RESOURCE.search(pair.code):
        return False
    with suppress(Error):
        one, other = (_bound_buffers(pair.builds, each) for each in (pair.one, pair.other))
        shared = one.keys() & other.keys()
        unnamed = [{buffer for name, buffer in each.items() if name not in shared} for each in (one, other)]
        return any(one[name] != other[name] for name in shared) or (all(unnamed) and unnamed[0] != unnamed[1])
    return True


def _bound_buffers(builds: TestBuilds, shader: CompiledShader) -> dict[str, str]:
    """For each resource of the shader, the name of what the pipeline binds there, or nothing."""
    pipeline = load_pipeline(shader.offload.pipeline, builds.test.path)
    found: dict[str, str] = {}
    for used in (each for module in shader.offload.modules for each in reflect(module).resources):
        if shader.format is ModuleFormat.SPIRV:
            sets = pipeline.descriptor_sets[used.space : used.space + 1]
            resources = (resource for each in sets for resource in each.resources)
            bound = [each for each in resources if each.vulkan_binding and each.vulkan_binding.binding == used.slot]
        else:
            bound = [
                each
                for each in pipeline.resources
                if (at := each.directx_binding) and (at.space, at.register) == (used.space, used.slot)
                if each.kind in used.kinds
            ]
        found[used.name or f"{shader.format} {len(found)}"] = bound[0].name if bound else ""
    return found


def _inputs_differ(pair: Pair) -> bool:
    """Root constants reach only Direct3D, and a RUN line can depend on the API or the compiler."""
    if pair.one.offload.pipeline != pair.other.offload.pipeline:
        return True
    if pair.one.format is not pair.other.format and re.search(r"Kind:\s*Constant\b", pair.builds.subject.text):
        return True
    arguments = []
    for route in map(pair.route, (pair.one, pair.other)):
        compilations = pair.builds.build(Route(route.compiler, route.format)).attempt.compilations if route else ()
        arguments.append([_MEANINGFUL_ARGUMENT.findall(" ".join(each.arguments)) for each in compilations])
    return "%if" in pair.builds.subject.text and arguments[0] != arguments[1]


def _overloads_matter(pair: Pair) -> bool:
    """Clang's "Expected Differences vs DXC and FXC": it resolves overloads as C++ does, and has no `dot` of doubles."""
    names = _DEFINITION.findall(pair.code)
    return len(set(names)) < len(names) or bool(
        re.search(r"\bdouble", pair.code) and re.search(r"\bdot\s*\(", pair.code)
    )


BINDINGS = Difference("bindings", Between.EITHER, _bindings_differ)
LAYOUT = Difference("buffer layout", Between.EITHER, _layout_matters, ("-fvk-use-dx-layout",))
VERSION = Difference("the version of HLSL", Between.COMPILERS, _version_matters, ("-HV", "202x"))
DIFFERENCES = (
    Difference("code for one compiler", Between.COMPILERS, lambda pair: bool(_BY_COMPILER.search(pair.code))),
    Difference("code for one format", Between.FORMATS, lambda pair: bool(_BY_FORMAT.search(pair.code))),
    Difference("inputs for one API or compiler", Between.EITHER, _inputs_differ),
    Difference("overload resolution", Between.COMPILERS, _overloads_matter),
    BINDINGS,
    LAYOUT,
    VERSION,
)


def find_difference(builds: TestBuilds, one: CompiledShader, other: CompiledShader) -> Difference | None:
    """The first documented difference that can make two builds of one test compute different values."""
    pair = Pair(builds, one, other)
    return next((each for each in DIFFERENCES if _separates(each, pair)), None)


def numbers_resources_otherwise(builds: TestBuilds, one: CompiledShader, other: CompiledShader) -> bool:
    """Whether the source leaves a resource's binding to the compilers, and they choose differently."""
    return _separates(BINDINGS, Pair(builds, one, other))


def _separates(difference: Difference, pair: Pair) -> bool:
    by_format, by_compiler = pair.one.format is not pair.other.format, pair.one.family != pair.other.family
    applies = {Between.FORMATS: by_format, Between.COMPILERS: by_compiler, Between.EITHER: by_format or by_compiler}
    return applies[difference.between] and difference.matters(pair)
