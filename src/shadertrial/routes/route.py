"""A route is one way from a test's source to values: a compiler, a module format and an optimisation level."""

from collections.abc import Container, Sequence

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.records import Api, ModuleFormat
from shadertrial.runner.trial import Attempt, Offload

STRICT_FLOATS = "-Gis"
UNOPTIMIZED = "-Od"
NO_VALIDATION = "-Vd"
COMPILED_AS = {ModuleFormat.SPIRV: Api.VULKAN, ModuleFormat.DXIL: Api.DIRECTX}
"""The API whose compiler flags give each format."""
_LINE_FLAGS = {ModuleFormat.SPIRV: ("-fspv-debug=line",), ModuleFormat.DXIL: ("-Zi", "-Qembed_debug")}


class Route(Struct, frozen=True):
    compiler: Compiler
    format: ModuleFormat | None
    """None for a test that names no API, so that its RUN lines alone decide what is compiled."""
    optimized: bool = True
    extra_arguments: tuple[str, ...] = ()

    @property
    def arguments(self) -> tuple[str, ...]:
        """The arguments that are added to each of the test's compiles."""
        return self.extra_arguments if self.optimized else (*self.extra_arguments, UNOPTIMIZED)

    def with_arguments(self, *arguments: str) -> "Route":
        return replace(self, extra_arguments=(*self.extra_arguments, *arguments))

    def unvalidated(self) -> "Route":
        """The same route without the compiler's own validator."""
        return self.with_arguments(NO_VALIDATION)

    def unoptimized(self) -> "Route | None":
        """The same route without the optimiser, which can fold undefined behaviour away before it is seen.

        Only DXC has one. Clang 22 compiles little without its optimiser, and on some shaders takes all memory.
        """
        return replace(self, optimized=False) if self.compiler.family == "DXC" else None

    def is_twin_in(self, routes: "Container[Route]") -> bool:
        """Whether this is the unoptimised twin of one of these, beside which it is not worth a mention."""
        return not self.optimized and replace(self, optimized=True) in routes

    def with_lines(self) -> "Route | None":
        """The same route with source lines in its modules, or None if the compiler cannot write them."""
        if self.compiler.family != "DXC" or not self.format:
            return None
        return self.with_arguments(*_LINE_FLAGS[self.format])


class CompiledShader(Struct, frozen=True, kw_only=True):
    """The pipeline and the modules that one route gave to one `%offloader` command."""

    maker: str
    """The compiler's name, as it is written in a sentence."""
    family: str
    offload: Offload
    format: ModuleFormat | None
    route: Route | None = None
    """None for modules that were kept from a run, and that no compiler at hand makes."""
    relaxed: bool = False
    """Whether `-Gis` had to be left out."""


class Build(Struct, frozen=True):
    """What came of splitting and compiling a whole test on one route."""

    route: Route
    attempt: Attempt
    relaxed: bool = False
    """Whether `-Gis` had to be left out."""

    def shader(self, line: int | None) -> CompiledShader | None:
        """What the `%offloader` command at this line, or the test's only one, is given. None if it is not reached."""
        offload, outcome = offload_at(self.attempt.offloads, line), self.attempt.outcome
        if not offload or (not outcome.passed and (outcome.line or 0) <= offload.line):
            return None
        name = compiler_name(self.route.compiler)
        return CompiledShader(
            maker=f"{name} without {STRICT_FLOATS}" if self.relaxed else name,
            family=self.route.compiler.family,
            offload=offload,
            format=self.route.format,
            route=self.route,
            relaxed=self.relaxed,
        )


def offload_at(offloads: Sequence[Offload], line: int | None) -> Offload | None:
    """The offload at this line, or else the only one."""
    there = [each for each in offloads if each.line == line] or offloads
    return there[0] if len(there) == 1 else None


def compiler_name(compiler: Compiler) -> str:
    """The compiler's family and version, after its label if the user gave it one."""
    plain = f"{compiler.family} {compiler.version}".strip()
    return plain if compiler.label == compiler.family.lower() else f"{compiler.label} ({plain})"
