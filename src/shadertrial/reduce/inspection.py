"""What is looked at, in a worker process, to tell that a candidate has gained no defect of its own."""

from collections.abc import Iterator, Sequence, Set

from msgspec import Struct

from shadertrial.lint.bindings import bind
from shadertrial.pipeline.model import Pipeline
from shadertrial.shaders.reflection import reflect
from shadertrial.shaders.spirv import Module, is_spirv, read_module
from shadertrial.shaders.validate import validate
from shadertrial.symptoms.signatures import generalize


class Interface(Struct, frozen=True):
    """How the modules meet the pipeline. A resource that loses its buffer crashes a driver as well as any bug does."""

    links: frozenset[tuple[object, ...]]
    """Which buffer serves each of the shaders' resources, and which output each of their inputs."""
    strides: frozenset[tuple[str, int]]
    """For each structured buffer, the size of the shader's elements."""


def interface(pipeline: Pipeline, modules: Sequence[bytes], named: bool) -> Interface:
    """How the modules meet the pipeline. `named` adds the shader's names, as a removal can shift other bindings."""
    reflections = list(map(reflect, modules))
    found = list(bind(pipeline, reflections))
    links = {
        (each.wanted.name if named else "", each.given and each.given.name, each.fits, each.wanted.count)
        for each in found
    }
    counters = {(each.given.name, each.wanted.counter_slot) for each in found if each.given and each.wanted.has_counter}
    strides = {(each.given.name, each.wanted.stride) for each in found if each.given and each.wanted.stride}
    return Interface(frozenset({*links, *counters, *_stage_inputs(modules)}), frozenset(strides))


def _stage_inputs(modules: Sequence[bytes]) -> Iterator[tuple[object, ...]]:
    """Each input of each stage, with its location, its type, and the type of what the stage before puts there."""
    outputs: dict[object, str] = {}
    for stage, module in enumerate(map(read_module, filter(is_spirv, modules)) if len(modules) > 1 else ()):
        yield from ((stage, place, type_, outputs.get(place)) for place, type_ in _located(module, "Input").items())
        outputs = _located(module, "Output")


def _located(module: Module, storage: str) -> dict[object, str]:
    variables = (each.result for each in module.variables if each.operands[0] == storage)
    places = {id: module.decorations(id).get("Location") for id in variables}
    return {place: str(module.type_of(id).element) for id, place in places.items() if place}


def invalidities(modules: Sequence[bytes], enabled: Set[str] | None) -> set[str]:
    """What `spirv-val` and the device's features have against the modules."""
    validities = [validate(module, enabled) for module in modules if is_spirv(module)]
    errors = {generalize(each.error.splitlines()[0]) for each in validities if each.error}
    return errors | {requirement.name for each in validities for requirement in each.unmet}
