"""The rules that need a pipeline, run over a test's builds. `inspect` is called in a worker process."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from shadertrial.devices.reference.stages import missing_stage
from shadertrial.errors import Error, InputError
from shadertrial.lint import interface_rules, result_rules
from shadertrial.lint.behaviour import behaviour
from shadertrial.lint.launch import Description, Launch
from shadertrial.lint.model import MALFORMED, STRIDE, Defect, Fails, Gap, Severity
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import PipelineKind
from shadertrial.records import Api
from shadertrial.routes.route import Route
from shadertrial.routes.subject import Subject
from shadertrial.runner.trial import Offload
from shadertrial.shaders.modules import load_module
from shadertrial.shaders.reflection import reflect
from shadertrial.shaders.spirv import Module, is_spirv, read_module

_BINDING_RULES = ("resource-kind", "binding", "array-size", "counter", "entry-point")


class ApiBuild(Struct, frozen=True, kw_only=True):
    """What one compiler made of a test, for the APIs that take one module format."""

    offloads: tuple[Offload, ...]
    apis: frozenset[Api]
    """The APIs that take this format and run the test."""
    stands_in: bool = False
    relaxed: bool = False
    """Whether the test asks for strict floats with `-Gis`, and the compiler could only do without."""
    route: Route | None = None


class _Command(Struct, frozen=True):
    """An `%offloader` command without its modules, which is the same for every build."""

    line: int
    pipeline: bytes
    printed: bool


def inspect(subject: Subject, builds: Sequence[ApiBuild], reference: bool) -> list[Defect | Gap | Fails]:
    found: list[Defect | Gap | Fails] = []
    descriptions: dict[_Command, Description] = {}
    commands = [_command(each) for build in builds for each in build.offloads] if builds else _as_written(subject)
    for command in dict.fromkeys(commands):
        try:
            descriptions[command] = _describe(subject, command)
        except InputError as error:
            line = subject.line_map.line_of_contents(command.pipeline, error.line or 1) or command.line
            found.append(Defect(line=line, rule=MALFORMED, message=error.cause))
        else:
            found += result_rules.RULES.check(descriptions[command])
    executed: dict[int, list[Defect]] = {}
    for build in sorted(builds, key=lambda each: Api.VULKAN not in each.apis):
        for offload in build.offloads:
            if description := descriptions.get(_command(offload)):
                found += _against_shaders(description, offload.modules, build, reference, executed)
            elif build.route:
                found.append(Fails(build.route))
    return found


def _command(offload: Offload) -> _Command:
    return _Command(offload.line, offload.pipeline, offload.printed)


def _as_written(subject: Subject) -> Iterator[_Command]:
    """Where nothing compiles, the RUN lines never get as far as the offloader, but the plain ones can be read."""
    for each in subject.directives.script:
        for part in subject.parts if each.text.startswith("%offloader") else ():
            if f"%t/{part.name}" in each.text.split()[1:2]:
                printed = bool(re.search(r"[|>]|\s--?o\b", each.text))
                yield _Command(each.line, subject.line_map.contents(part), printed)


def _describe(subject: Subject, command: _Command) -> Description:
    return Description(
        subject=subject,
        pipeline=load_pipeline(command.pipeline, subject.test.path),
        data=command.pipeline,
        command_line=command.line,
        printed=command.printed,
    )


def _against_shaders(
    description: Description, data: Sequence[bytes], build: ApiBuild, reference: bool, executed: dict[int, list[Defect]]
) -> Iterator[Defect | Gap | Fails]:
    """`executed` has the findings of each command that has run in one format, by its line, and is added to."""
    pipeline, line = description.pipeline, description.command_line
    executable = reference and not missing_stage(pipeline)
    try:
        modules = [_read(each, executable) for each in data]
        reflections = tuple(map(reflect, modules))
    except Error as error:
        yield Gap(line=line, reason=f"a module cannot be read: {error}")
        return
    if pipeline.kind is PipelineKind.RAY_TRACING and len(modules) == 1:
        reflections *= len(pipeline.shaders)
    if len(reflections) != len(pipeline.shaders):
        message = f"the pipeline has {len(pipeline.shaders)} shader(s), and the offloader is given {len(modules)}"
        yield Defect(line=line, rule=MALFORMED, message=message)
    elif reflections:
        launch = Launch(description, reflections, build.apis, build.stands_in)
        yield from (defects := list(interface_rules.RULES.check(launch)))
        # With resources out of place, executing the module would only show the same defects again.
        misbound = any(each.rule in _BINDING_RULES or (each.rule == STRIDE and launch.is_dxil) for each in defects)
        fails = any(each.severity is Severity.ERROR and not each.missing_feature for each in defects)
        if executable and not misbound:
            try:
                noticed, passes = behaviour(launch, modules, build.relaxed, executed.get(line))
            except Error as error:
                yield Gap(line=line, reason=f"not executed: {error}")
            else:
                executed[line] = noticed
                yield from noticed
                fails = not passes or any(each.severity is Severity.ERROR for each in noticed)
        if fails and build.route:
            yield Fails(build.route)


def _read(data: bytes, executable: bool) -> Module | bytes:
    """DXIL is lowered only to be executed. If it cannot be, its interface can still be checked."""
    if is_spirv(data):
        return read_module(data)
    with suppress(Error):
        return load_module(data) if executable else data
    return data
