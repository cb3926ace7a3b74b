"""From a shader to a written test: build it on every route, have inputs chosen, and judge any disagreement."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from shadertrial.authoring.fitting import RefusedError, fitted, formats_of
from shadertrial.authoring.interface import read_interface
from shadertrial.authoring.judging import absence, all_routes, verdicts_on
from shadertrial.authoring.model import Absence, NewTest, Note, Remark, Shader, Wishes
from shadertrial.authoring.source import read_shader
from shadertrial.authoring.support import backend_of
from shadertrial.authoring.task import Choice, Task
from shadertrial.authoring.text import WRITTEN_TEST, test_text
from shadertrial.authoring.variants import Variant
from shadertrial.errors import Error, InputError
from shadertrial.lint.needs import needs
from shadertrial.pipeline.dump import write_pipeline
from shadertrial.records import Kind, ModuleFormat
from shadertrial.routes.builds import Builder, TestBuilds
from shadertrial.routes.differences import find_difference
from shadertrial.routes.replay.records import Request
from shadertrial.routes.route import UNOPTIMIZED, CompiledShader, Route, compiler_name
from shadertrial.routes.subject import UNDECIDED
from shadertrial.runner.pool import WorkerLostError
from shadertrial.shaders.reflection import reflect
from shadertrial.shaders.spirv import is_spirv, read_module
from shadertrial.suite.testfile import TestFile
from shadertrial.writing import check_output, write_output

_FIRST_RARE_MINOR = 6
"""Upstream's tests require a shader model from this one on."""
_NEEDED_BY_FLAGS = {"-fspv-enable-maximal-reconvergence": "!Vulkan || VK_KHR_shader_maximal_reconvergence"}
_NEEDED_BY_CAPABILITIES = {
    "ShaderNonUniform": "!Vulkan || VK_EXT_descriptor_indexing",
    "Int64ImageEXT": "!Vulkan || VK_EXT_shader_image_atomic_int64",
}
_WITHOUT = {ModuleFormat.DXIL: "REQUIRES: Vulkan", ModuleFormat.SPIRV: "UNSUPPORTED: Vulkan"}


def write_tests(
    builder: Builder, text: str, source: Path, variants: Sequence[Variant], wishes: Wishes
) -> list[NewTest]:
    """Write a test for each variant of the shader in a text. Raises `InputError` with the reason if one cannot be."""
    for variant in variants:
        check_output(variant.path, WRITTEN_TEST)
    written = []
    for variant in variants:
        try:
            shader = read_shader(text, source, wishes, variant)
            written.append(_Author(builder, variant.path, wishes).write(shader))
        except InputError:
            raise
        except Error as error:
            with_type = f" with {variant.macro}={variant.type}" if variant.macro else ""
            so_far = f" (written so far: {', '.join(str(each.path) for each in written)})" if written else ""
            raise InputError(f"no test was written{with_type}, because {error}{so_far}", source) from None
    return written


class _Author:
    """Writes one test. Of what the shader's text holds, nothing but the compiler is executed."""

    def __init__(self, builder: Builder, path: Path, wishes: Wishes) -> None:
        self._builder, self._test, self._wishes = builder, TestFile.alone(path), wishes
        self._path = path
        self._builds_of_text = cache(lambda text: TestBuilds(builder, replace(self._test, edited=text)))

    def write(self, shader: Shader) -> NewTest:
        """Raises `Error` with the reason if the shader cannot be wrapped."""
        routes = all_routes(self._builder, formats_of(shader))
        shader = self._fitted(shader, routes)
        builds = self._builds_of(shader)
        self._builder.session.map(builds.build, routes)
        built = {route: each for route in routes if (each := builds.shader(route))}
        absent = [absence(builds, route) for route in routes if route not in built]
        if not built:
            raise RefusedError(f"it does not compile: {absent[0].reason}")
        interface, misfits = read_interface(shader, list(built.values()))
        absent += (Absence(route, "it binds resources elsewhere") for route, each in built.items() if each in misfits)
        if unknown := self._wishes.data.keys() - (names := [each.name for each in interface.ports if each.has_data]):
            raise Error(f"it uses no buffer named `{min(unknown)}`; it has {', '.join(names) or 'none'}")

        while True:
            taking_part = [route for route in built if all(each.route != route for each in absent)]
            task = Task(
                interface=interface,
                requests=tuple(
                    Request(subject=builds.subject, offload=built[each].offload, lenient=True) for each in taking_part
                ),
                backends=tuple(map(backend_of, taking_part)),
                data=self._wishes.data,
                groups=self._wishes.groups,
                seed=self._wishes.seed,
            )
            choice = self._choose(task)
            if not (excused := list(self._excused(shader, choice, taking_part))):
                break
            absent += excused
        absent += (Absence(taking_part[route], reason) for route, reason in choice.obstacles.items())
        found = NewTest(
            path=self._path,
            shader=shader,
            routes=tuple(route for number, route in enumerate(taking_part) if number not in choice.obstacles),
            absent=tuple(absent),
            notes=(*shader.notes, *interface.notes, *choice.notes),
            differences=choice.differences,
            dissenters=tuple(taking_part[each] for each in choice.dissenters),
            undecided=choice.undecided,
        )
        if found.dissenters and not any(each.optimized for each in found.dissenters):
            shader = replace(shader, flags=(*shader.flags, UNOPTIMIZED))  # Only then does the test show it.
        conditions = _conditions(shader, found, [built[each] for each in taking_part], builds)
        text = test_text(shader, write_pipeline(choice.pipeline), list(_comments(found, self._wishes.seed)), conditions)
        write_output(self._path, text.encode(), WRITTEN_TEST)
        return replace(found, verdicts=verdicts_on(self._builder, self._test, found))

    def _builds_of(self, shader: Shader) -> TestBuilds:
        return self._builds_of_text(test_text(shader))

    def _fitted(self, shader: Shader, routes: Sequence[Route]) -> Shader:
        """The first compiler that accepts the shader decides what it needs."""
        refusals = []
        for compiler in dict.fromkeys(each.compiler for each in routes):
            own = [each for each in routes if each.compiler == compiler and each.optimized]
            try:
                return fitted(shader, self._builds_of, own, keep_profile=bool(self._wishes.profile))
            except RefusedError as error:
                refusals.append(error)
        raise refusals[0] if refusals else Error("no compiler at hand makes a format that it can be compiled to")

    def _choose(self, task: Task) -> Choice:
        try:
            return self._builder.session.call(_choose, task)
        except WorkerLostError as error:
            raise Error(f"the reference device did not finish: {str(error).strip().splitlines()[-1]}") from None

    def _excused(self, shader: Shader, choice: Choice, routes: Sequence[Route]) -> Iterator[Absence]:
        """The dissenting routes whose values a documented difference accounts for."""
        if not choice.dissenters:
            return
        builds = self._builds_of_text(test_text(shader, write_pipeline(choice.pipeline)))
        reference = builds.shader(routes[choice.reference])
        for route in (routes[each] for each in choice.dissenters):
            if reference and (own := builds.shader(route)) and (difference := find_difference(builds, reference, own)):
                yield Absence(route, f"it may differ by {difference.name}", is_documented=True)


def _choose(task: Task) -> Choice:
    """This is called in a worker process, which alone imports NumPy."""
    from shadertrial.authoring.search import choose

    return choose(task)


def _conditions(shader: Shader, found: NewTest, built: Sequence[CompiledShader], builds: TestBuilds) -> list[str]:
    """The REQUIRES and UNSUPPORTED lines."""
    modules = [module for each in built if each.route and each.route.optimized for module in each.offload.modules]
    features = [each.feature for each in needs([*map(reflect, modules)], shader.code)]
    declared = {name for module in filter(is_spirv, modules) for name in read_module(module).capabilities}
    features += [feature for name, feature in _NEEDED_BY_CAPABILITIES.items() if name in declared]
    features += [f"SM_6_{shader.minor}"] if shader.minor >= _FIRST_RARE_MINOR else []
    features += [feature for flag, feature in _NEEDED_BY_FLAGS.items() if flag in shader.flags]
    features += [f"WaveSize_{each.subject}" for each in found.notes if each.remark is Remark.WAVE_SIZE]
    lines = [f"REQUIRES: {', '.join(dict.fromkeys(features))}"] if features else []
    for format, line in _WITHOUT.items():
        absences = [each for each in found.absent if each.route.format is format and each.route.optimized]
        is_ruled_out = [
            each.is_documented or builds.build(each.route).attempt.outcome.kind is Kind.COMPILE_ERROR
            for each in absences
        ]
        has_route = any(each.format is format for each in found.routes)
        if format not in formats_of(shader) or (absences and all(is_ruled_out) and not has_route):
            lines.append(line)
    if not set(lines) & set(_WITHOUT.values()) and Note(Remark.WAVE_LAYOUT) in found.notes:
        lines.append(_WITHOUT[ModuleFormat.SPIRV])
    return lines


def _comments(found: NewTest, seed: int) -> Iterator[str]:
    agreeing = [each for each in found.routes if each not in found.dissenters]
    yield f"The expected values were computed, not derived from a specification, so check them. The seed was {seed}."
    yield f"The reference device gets them from {_named(agreeing)}."
    if found.dissenters:
        yield f"Other values come from {_named(found.dissenters)}."
    if found.undecided:
        yield UNDECIDED
    for note in found.notes:
        if note.remark is Remark.UNCHECKED:
            yield f"{note.subject} is not checked, since it is undefined or left open ({note.reason})."
        elif note.remark is Remark.WAVE_LAYOUT:
            yield "It needs the rows of a group to share a wave, which Vulkan does not promise."
        elif note.remark is Remark.NO_STATED_ACCURACY:
            yield f"The tolerance for {note.subject} is a guess, since an API states no accuracy for it."


def _named(routes: Sequence[Route]) -> str:
    names = (
        f"{compiler_name(each.compiler)}'s {'' if each.optimized else 'unoptimised '}{each.format}"
        for each in routes
        if not each.is_twin_in(routes)
    )
    return ", ".join(names)
