"""The other routes from a failing test's source to values, each with what the reference device makes of it."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from shadertrial.records import ModuleFormat
from shadertrial.routes.differences import Difference, find_difference
from shadertrial.routes.replay.records import ElementBounds, Fit
from shadertrial.routes.route import CompiledShader, Route
from shadertrial.triage.evidence import FailureEvidence


class Witness:
    """Another module of the test, held against the one that failed."""

    def __init__(self, failure: FailureEvidence, module: CompiledShader, shader: CompiledShader) -> None:
        self._failure, self._module, self.shader = failure, module, shader
        self.result = failure.on_reference(shader)
        self.has_other_format = shader.format is not module.format
        self.has_other_family = shader.family != module.family

    def __str__(self) -> str:
        unoptimised = self.shader.route and not self.shader.route.optimized
        return f"the {self.shader.format} of {self.shader.maker}{' with -Od' if unoptimised else ''}"

    @property
    def is_usable(self) -> bool:
        own = self._failure.on_reference(self._module)
        has_same_elements = [each.name for each in own.elements] == [each.name for each in self.result.elements]
        return not self.result.obstacle and has_same_elements and not self._failure.soundness(self.shader).error

    @property
    def pairs(self) -> list[tuple[ElementBounds, ElementBounds]]:
        """Each wrong element as the failing module has it, and as this one does."""
        return list(zip(self._failure.on_reference(self._module).elements, self.result.elements, strict=True))

    @property
    def is_right(self) -> bool:
        """Whether it gets right all that the device got wrong."""
        return self.result.passes or all(each.is_right for each in self.result.elements)

    @property
    def is_wrong_alike(self) -> bool:
        """Whether it rules out the expected values too, and nowhere differs from the failing module."""
        wrong = [(own, other) for own, other in self.pairs if own.expected is other.expected is Fit.IMPOSSIBLE]
        return bool(wrong) and not any(own.is_apart_from(other) for own, other in self.pairs)

    @property
    def may_be_independent(self) -> bool:
        """Whether another compiler or DXC's other back end makes it. Clang's back ends share most of their work."""
        return self.has_other_family or (self.has_other_format and self._module.family == "DXC")

    @property
    def is_bounded(self) -> bool:
        return not any(each.is_open for each in self.result.elements)

    @property
    def is_settled(self) -> bool:
        """Whether nothing that it leaves open or undefined has a say in those elements, edges apart."""
        elements = [each for each in self.result.elements if not each.is_at_edge] or self.result.elements
        return not any(each.is_open or each.expected is Fit.UNSURE for each in elements)

    @cached_property
    def difference(self) -> Difference | None:
        return find_difference(self._failure.builds, self._module, self.shader)

    @cached_property
    def unoptimised(self) -> "Witness | None":
        """The same route without the optimiser, which can fold undefined behaviour away."""
        plain = self._failure.builds.unoptimized(self.shader)
        return _usable(self._failure, self._module, plain)


def witnesses(failure: FailureEvidence, module: CompiledShader) -> Iterator[Witness]:
    """The other compilers in the module's format, then each compiler in the other format, then its own `-Od`."""
    found = (_usable(failure, module, each) for each in _shaders(failure, module))
    return filter(None, found)


def unoptimised_witnesses(
    failure: FailureEvidence, module: CompiledShader, formats: Iterable[ModuleFormat] = ModuleFormat
) -> list[Witness]:
    """DXC's modules without its optimiser. They are the nearest to what the source itself does."""
    routes = (Route(compiler, format, optimized=False) for compiler in failure.dxc[:1] for format in formats)
    shaders = (failure.builds.shader(each, module.offload.line) for each in routes)
    return [*filter(None, (_usable(failure, module, each) for each in shaders))]


def _shaders(failure: FailureEvidence, module: CompiledShader) -> Iterator[CompiledShader | None]:
    yield from failure.witnesses
    for format in (each for each in ModuleFormat if each is not module.format):
        for compiler in sorted(failure.compilers, key=lambda each: each.family != "DXC"):
            yield failure.builds.shader(Route(compiler, format), module.offload.line)
    yield failure.builds.unoptimized(module)


def _usable(failure: FailureEvidence, module: CompiledShader, shader: CompiledShader | None) -> Witness | None:
    if shader and shader not in failure.known_witnesses:
        witness = Witness(failure, module, shader)
        failure.known_witnesses[shader] = witness if witness.is_usable else None
    found: Witness | None = failure.known_witnesses.get(shader)
    return found
