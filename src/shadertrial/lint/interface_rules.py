"""Rules that hold the pipeline against the compiled shaders. Each API is judged by the modules that it takes."""

import re
from collections.abc import Iterator

from shadertrial.lint.bindings import Binding
from shadertrial.lint.launch import Description, Launch
from shadertrial.lint.model import Defect, Fix, Severity
from shadertrial.lint.near_directives import near_directives
from shadertrial.lint.needs import needs
from shadertrial.lint.registry import Rules
from shadertrial.pipeline.model import Buffer, PipelineKind, Resource, Stage
from shadertrial.records import Api
from shadertrial.shaders.reflection import Reflection, ShaderResource

RULES = Rules[Launch]()

_DIRECTX = frozenset({Api.DIRECTX})


def _fitting(launch: Launch) -> Iterator[tuple[ShaderResource, Resource]]:
    return ((each.wanted, each.given) for each in launch.bindings if each.given and each.fits)


def _named(wanted: ShaderResource) -> str:
    return f"`{wanted.name}`" if wanted.name else f"the {wanted.kinds[0]}"


@RULES.rule
def stride(launch: Launch) -> Iterator[Defect]:
    """Only D3D12 takes a stride from the pipeline: Vulkan and Metal go by the module."""
    if not (launch.stands_in or Api.DIRECTX in launch.apis):
        return
    description = launch.description
    strides: dict[str, set[int]] = {}
    for wanted, given in _fitting(launch):
        # A root descriptor is only an address.
        in_table = all(given is not each.resource for each in description.pipeline.root_parameters)
        if wanted.stride and in_table and "Structured" in given.kind:
            strides.setdefault(given.name, set()).add(wanted.stride)
    for name, sizes in strides.items():
        buffer = description.pipeline.buffer(name)
        for size in sorted(sizes - {buffer.element_size}):
            line = description.buffer_line(name, "Stride")
            has = f"`Stride: {buffer.stride}`" if buffer.stride else f"no `Stride`, which means {buffer.element_size}"
            message = f"`{name}` has {has}, and the shader's elements have {size} bytes"
            if launch.is_dxil:
                fix = _stride_fix(description, buffer, line, size) if len(sizes) == 1 else None
                yield Defect(line=line, message=message, apis=_DIRECTX, fix=fix)
            else:
                message += " in SPIR-V; DXIL, which decides, could not be compiled"
                yield Defect(line=line, message=message, severity=Severity.WARNING, apis=_DIRECTX)


def _stride_fix(description: Description, buffer: Buffer, line: int, size: int) -> Fix | None:
    other_uses = any(
        each.name == buffer.name and "Structured" not in each.kind for each in description.pipeline.resources
    )
    if buffer.size % size or buffer.channels != 1 or other_uses:
        return None
    if buffer.stride or "Stride" in description.subject.lines[line - 1]:
        return description.new_value(line, "Stride", size)
    line = description.buffer_line(buffer.name, "Format")
    found = re.fullmatch(r"([ -]*)Format:[ \t]*\w+[ \t]*(#.*)?", description.subject.lines[line - 1])
    return Fix(line + 1, "", f"{' ' * len(found[1])}Stride: {size}") if found and not description.printed else None


@RULES.rule
def resource_kind(launch: Launch) -> Iterator[Defect]:
    description = launch.description
    for each in launch.bindings:
        if each.given and not each.fits:
            line, kind = description.resource_line(each.given, "Kind"), each.wanted.kinds[0]
            yield Defect(
                line=line,
                message=f"`{each.given.name}` has `Kind: {each.given.kind}`, and the shader declares a {kind}",
                apis=launch.apis,
                fix=description.new_value(line, "Kind", kind) if _only_kind_is_wrong(launch, each) else None,
            )


def _only_kind_is_wrong(launch: Launch, binding: Binding) -> bool:
    """Where two resources are out of place, it may be their bindings that are swapped."""
    assert binding.given
    given, (kind, *other_kinds) = binding.given.kind, binding.wanted.kinds
    misplaced = [each for each in launch.bindings if not each.fits and each is not binding]
    swapped = any(given in each.wanted.kinds for each in misplaced)
    return not other_kinds and not swapped and given.is_buffer and kind.is_buffer and not binding.given.has_counter


@RULES.rule
def binding(launch: Launch) -> Iterator[Defect]:
    description = launch.description
    key = "DirectXBinding" if launch.is_dxil else "VulkanBinding"
    in_sets = (each for descriptor_set in description.pipeline.descriptor_sets for each in descriptor_set.resources)
    if launch.is_dxil:
        unbound = [each for each in in_sets if not each.directx_binding and each.heap_index is None]
    else:
        unbound = [each for each in in_sets if not each.vulkan_binding]
    for each in unbound:
        yield Defect(line=description.resource_line(each), message=f"`{each.name}` has no `{key}`", apis=launch.apis)
    if not unbound:
        yield from (_unserved(launch, each.wanted, key) for each in launch.bindings if not each.given)
        yield from _clashes(launch, key)


def _unserved(launch: Launch, wanted: ShaderResource, key: str) -> Defect:
    """The defect points at the resource that was probably meant: an unused one with the right name or kind."""
    description = launch.description
    serving = [each.given for each in launch.bindings]
    idle = [each for each in description.pipeline.resources if each not in serving]
    meant = [each for each in idle if each.name == wanted.name] + [each for each in idle if each.kind in wanted.kinds]
    if meant:
        line = description.resource_line(meant[0], key, "Register" if launch.is_dxil else "Binding")
    else:
        line = description.line(description.places.line("DescriptorSets"))
    if launch.is_dxil:
        place = f"register {wanted.kinds[0].register_class}{wanted.slot} of space {wanted.space}"
    else:
        place = f"binding {wanted.slot} of set {wanted.space}"
    # An older DXC gives each element of an array in a struct a binding of its own, which is not the test's fault.
    flattened = not launch.is_dxil and wanted.name.endswith("]")
    return Defect(
        line=line,
        message=f"the shader expects {_named(wanted)} at {place}, and the pipeline has nothing there",
        severity=Severity.WARNING if flattened else Severity.ERROR,
        apis=launch.apis,
    )


def _clashes(launch: Launch, key: str) -> Iterator[Defect]:
    description, pipeline = launch.description, launch.description.pipeline
    owners: dict[tuple[str, int, int], Resource] = {}
    for number, descriptor_set in enumerate(pipeline.descriptor_sets):
        for resource in descriptor_set.resources:
            slots = []
            if launch.is_dxil and (start := resource.directx_binding):
                registers = range(start.register, start.register + pipeline.array_size(resource))
                slots = [(resource.kind.register_class, start.space, register) for register in registers]
            elif not launch.is_dxil and (own := resource.vulkan_binding):
                slots = [("", number, slot) for slot in (own.binding, own.counter_binding) if slot is not None]
            if other := next((owners[slot] for slot in slots if slot in owners), None):
                message = f"the `{key}` of `{resource.name}` overlaps that of `{other.name}`"
                yield Defect(line=description.resource_line(resource, key), message=message, apis=launch.apis)
            owners |= dict.fromkeys(slots, resource)


@RULES.rule
def array_size(launch: Launch) -> Iterator[Defect]:
    description = launch.description
    for wanted, given in _fitting(launch):
        start = wanted.slot - given.directx_binding.register if launch.is_dxil and given.directx_binding else 0
        size, needed = description.pipeline.array_size(given), start + wanted.count
        spare = 1 < wanted.count < size and sum(each.given is given for each in launch.bindings) == 1
        if needed > size or spare:
            has_data = given.kind.is_buffer or given.kind.is_texture
            yield Defect(
                line=description.buffer_line(given.name, "ArraySize") if has_data else description.resource_line(given),
                message=f"`{given.name}` is an array of {size}, and the shader declares {needed}",
                severity=Severity.ERROR if needed > size else Severity.WARNING,
                apis=launch.apis if needed > size else frozenset(),
            )


@RULES.rule
def counter(launch: Launch) -> Iterator[Defect]:
    description = launch.description
    for wanted, given in _fitting(launch):
        slot = given.vulkan_binding.counter_binding if given.vulkan_binding else None
        if wanted.has_counter and not given.has_counter:
            line = description.resource_line(given, "HasCounter")
            message = f"the shader uses the counter of `{given.name}`, which lacks `HasCounter: true`"
            yield Defect(line=line, message=message, apis=launch.apis)
        elif given.has_counter and not launch.is_dxil and (slot is None or wanted.counter_slot not in (None, slot)):
            has = "no `CounterBinding`" if slot is None else f"`CounterBinding: {slot}`"
            where = "" if wanted.counter_slot is None else f", and the shader's is at binding {wanted.counter_slot}"
            line = description.resource_line(given, "VulkanBinding", "CounterBinding")
            yield Defect(line=line, message=f"`{given.name}` has a counter with {has}{where}", apis=launch.apis)


@RULES.rule
def constant_buffer_size(launch: Launch) -> Iterator[Defect]:
    description = launch.description
    for wanted, given in _fitting(launch):
        if wanted.size and (size := description.pipeline.buffer(given.name).size) < wanted.size:
            yield Defect(
                line=description.buffer_line(given.name),
                message=f"`{given.name}` has {size} bytes, and the shader declares {wanted.size}",
                severity=Severity.ERROR if (wanted.reach or 0) > size else Severity.WARNING,
                apis=launch.apis,
            )


@RULES.rule
def entry_point(launch: Launch) -> Iterator[Defect]:
    description, pipeline = launch.description, launch.description.pipeline
    # Outside a library, D3D12 runs a module's one entry point whatever its name.
    by_name = launch.apis if pipeline.kind is PipelineKind.RAY_TRACING else launch.apis - _DIRECTX
    for index, (shader, reflection) in enumerate(zip(pipeline.shaders, launch.reflections, strict=True)):
        names = _entries(reflection, shader.stage)
        if not names:
            stages = " or ".join(dict.fromkeys(str(each.stage) for each in reflection.entries if each.stage))
            message = f"the pipeline has `Stage: {shader.stage}`, and its module is for {stages or 'no stage'}"
            line = description.line(description.places.line("Shaders", index, "Stage"))
            yield Defect(line=line, message=message, apis=launch.apis)
        elif shader.entry not in names and by_name:
            message = f"the pipeline has `Entry: {shader.entry}`, and its module has `{'`, `'.join(names)}`"
            line = description.line(description.places.line("Shaders", index, "Entry"))
            alone = len(reflection.entries) == 1 and pipeline.kind is not PipelineKind.RAY_TRACING
            fix = description.new_value(line, "Entry", names[0]) if alone else None
            yield Defect(line=line, message=message, apis=by_name, fix=fix)


def _entries(reflection: Reflection, stage: Stage) -> list[str]:
    return sorted(each.name for each in reflection.entries if each.stage is stage)


@RULES.rule
def missing_requires(launch: Launch) -> Iterator[Defect]:
    subject = launch.description.subject
    first_run = subject.directives.script[0].line
    for need in needs(launch.reflections, subject.text):
        apis = frozenset(api for api in launch.apis & need.apis if subject.runs_with(api, failing=(need.met_by,)))
        # `misspelled-directive` reports a REQUIRES that is only written wrongly.
        meant = (each.expression for each in near_directives(subject.text) if each.keyword == "REQUIRES:")
        if apis and not any(need.feature in each for each in meant):
            marker = re.match(r"[ \t]*(?:#+|//+|;+)?[ \t]*(?=[A-Z]+:)", subject.lines[first_run - 1])
            certain = need.apis >= subject.apis
            yield Defect(
                line=first_run,
                message=f"the shader uses {need.what}, and the test runs without the feature `{need.feature}`",
                apis=apis,
                missing_feature=need.feature,
                fix=Fix(first_run, "", f"{marker[0]}REQUIRES: {need.feature}") if certain and marker else None,
            )
