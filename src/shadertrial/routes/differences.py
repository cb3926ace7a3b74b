"""The documented reasons for which two routes may compute different values with neither compiler at fault."""

import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from pathlib import PurePath

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.pipeline.load import load_pipeline
from shadertrial.records import ModuleFormat
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.evaluation_order import order_may_matter
from shadertrial.routes.front_end import overloads
from shadertrial.routes.route import CompiledShader, Route
from shadertrial.routes.syntax_tree import syntax_trees
from shadertrial.shaders.reflection import reflect

BY_COMPILER = re.compile(r"__clang|__hlsl_dx_compiler|__DXC_|__HLSL_VERSION")
_BY_FORMAT = re.compile(r"__spirv__|__SPIRV|vk::(?!(?:counter_)?binding)|DescriptorHeap")
_MEANINGFUL_ARGUMENT = re.compile(r"(?<!\S)[-/](?:(?:D|E|HV|denorm)\s*\S+|Zp[rc]|enable-16bit-types)|[\w.-]+\.hlsl\b")
_INCLUDE = re.compile(r'#\s*include\s*["<]([^">]+)')
_IN_TEST_FOLDER = re.compile(r"%\{?/?[Sp]\b\S*\.(?:hlsli?|h)\b")
_UNBOUND_RESOURCE = re.compile(
    r"^\s*(?:\w*Buffer|\w*Texture\w+|Sampler\w*State|cbuffer)\b(?:(?!register)[^;{(])*[;{]", re.M
)


class Between(Enum):
    FORMATS = auto()
    COMPILERS = auto()
    EITHER = auto()
    BUILDS = auto()
    """Any two compilers, of one family too."""


class Pair(Struct, frozen=True):
    builds: TestBuilds
    one: CompiledShader
    other: CompiledShader

    @property
    def code(self) -> str:
        return self.builds.subject.code

    def has_flag(self, pattern: str) -> bool:
        """Whether one of the test's commands has it. A comment does not count."""
        return any(re.search(pattern, each.text) for each in self.builds.subject.directives.script)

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
        # Only the buffers are compared, so a check that cannot be made, as without its golden image, is no obstacle.
        unchecked = (replace(each, offload=replace(each.offload, printed=False)) for each in (before, after))
        results = [self.builds.execute(each) for each in unchecked]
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
    asked = pair.has_flag(LAYOUT.flag[0])
    return any(pair.changes_values(each, LAYOUT.flag) is not False for each in spirv if not asked)


def _version_matters(pair: Pair) -> bool:
    """Clang types a bare literal as HLSL 202x does. Before that version DXC keeps 64 bits of it."""
    return any(pair.changes_values(each, VERSION.flag) for each in (pair.one, pair.other) if each.family == "DXC")


def _default_version_matters(pair: Pair) -> bool:
    """DXC's default was HLSL 2018 until version 1.7.2308, and there `&&`, `||` and `?:` evaluate every operand."""
    if pair.has_flag(r"[-/]HV") or not re.search(r"&&|\|\||\?|\bfor\b", pair.code):
        return False
    dxc = (each for each in (pair.one, pair.other) if each.family == "DXC")
    return any(pair.changes_values(each, DEFAULT_VERSION.flag) for each in dxc)


def _order_matters(pair: Pair) -> bool:
    """Without a tree it cannot be ruled out, except between Clang's formats, which get their code in one order."""
    trees = syntax_trees(pair.builds)
    return any(map(order_may_matter, trees)) if trees else "DXC" in (pair.one.family, pair.other.family)


def _position_matters(pair: Pair) -> bool:
    """A pixel shader gets the w of `SV_Position` in Direct3D, and its reciprocal in Vulkan."""
    if pair.has_flag(POSITION.flag[0]) or not pair.has_flag(r"ps_\d"):
        return False
    dxc = (Route(each, ModuleFormat.SPIRV) for each in pair.builds.builder.compilers if each.family == "DXC")
    shader = next(filter(None, (pair.builds.shader(each, pair.one.offload.line) for each in dxc)), None)
    return not shader or pair.changes_values(shader, POSITION.flag) is not False


def _other_files_may_have_changed(pair: Pair) -> bool:
    """A run records only the test's own text, so a module that cannot be made again may be of other files."""
    if pair.one.route and pair.other.route:
        return False
    subject = pair.builds.subject
    own = {PurePath(each.name).name for each in subject.parts}
    includes_others = any(PurePath(each).name not in own for each in _INCLUDE.findall(pair.code))
    has_other_pipeline = pair.one.offload.pipeline != pair.other.offload.pipeline
    return includes_others or has_other_pipeline or bool(_IN_TEST_FOLDER.search(subject.text))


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


def overloads_may_matter(builds: TestBuilds) -> bool:
    """Clang's "Expected Differences vs DXC and FXC": it resolves overloads as C++ does, and has no `dot` of doubles."""
    trees = syntax_trees(builds)
    names = (each for tree in trees for each in tree.walk() if each.kind == "DeclRefExpr")
    return any(map(overloads, trees)) or any(each.name == "dot" and "double" in each.type for each in names)


BINDINGS = Difference("bindings", Between.EITHER, _bindings_differ)
LAYOUT = Difference("buffer layout", Between.EITHER, _layout_matters, ("-fvk-use-dx-layout",))
VERSION = Difference("the version of HLSL", Between.COMPILERS, _version_matters, ("-HV", "202x"))
DEFAULT_VERSION = Difference("the version of HLSL", Between.BUILDS, _default_version_matters, ("-HV", "2021"))
POSITION = Difference("the w of `SV_Position`", Between.FORMATS, _position_matters, ("-fvk-use-dx-position-w",))
DIFFERENCES = (
    Difference("files that may have changed since the run", Between.BUILDS, _other_files_may_have_changed),
    Difference("code for one compiler", Between.BUILDS, lambda pair: bool(BY_COMPILER.search(pair.code))),
    Difference("code for one format", Between.FORMATS, lambda pair: bool(_BY_FORMAT.search(pair.code))),
    Difference("inputs for one API or compiler", Between.EITHER, _inputs_differ),
    Difference("overload resolution", Between.COMPILERS, lambda pair: overloads_may_matter(pair.builds)),
    Difference("the order of evaluation", Between.EITHER, _order_matters),
    BINDINGS,
    LAYOUT,
    VERSION,
    DEFAULT_VERSION,
    POSITION,
)


def find_difference(builds: TestBuilds, one: CompiledShader, other: CompiledShader) -> Difference | None:
    """The first documented difference that can make two builds of one test compute different values."""
    pair = Pair(builds, one, other)
    return next((each for each in DIFFERENCES if _separates(each, pair)), None)


def numbers_resources_otherwise(builds: TestBuilds, one: CompiledShader, other: CompiledShader) -> bool:
    """Whether the source leaves a resource's binding to the compilers, and they choose differently."""
    return _separates(BINDINGS, Pair(builds, one, other))


def may_ignore_row_major(builds: TestBuilds, module: CompiledShader, witness: CompiledShader) -> bool:
    """Whether the witness's values may rest on DXC's issue 7953: its SPIR-V has one matrix order for raw buffers."""
    pair = Pair(builds, module, witness)
    if [(each.family, each.format) == ("DXC", ModuleFormat.SPIRV) for each in (module, witness)] != [False, True]:
        return False
    is_asked_for = "ByteAddressBuffer" in pair.code and ("row_major" in pair.code or pair.has_flag(r"[-/]Zpr"))
    return is_asked_for and pair.changes_values(witness, ("-fspv-use-legacy-buffer-matrix-order",)) is not False


def _separates(difference: Difference, pair: Pair) -> bool:
    by_format, by_compiler = pair.one.format is not pair.other.format, pair.one.family != pair.other.family
    applies = {Between.FORMATS: by_format, Between.COMPILERS: by_compiler, Between.EITHER: by_format or by_compiler}
    one, other = pair.one.route, pair.other.route
    applies[Between.BUILDS] = not (one and other and one.compiler == other.compiler)
    return applies[difference.between] and difference.matters(pair)
