"""A stage's inputs and outputs, scalar by scalar (Vulkan, "Location Assignment"; Direct3D 11.3, 4.4.3)."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from itertools import count

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.layout import Layout
from shadertrial.devices.reference.machine import Machine, Step
from shadertrial.devices.reference.type_layouts import Layouts
from shadertrial.devices.reference.values import DType, Lanes, Value, move, stack
from shadertrial.shaders.spirv import Instruction, MalformedModuleError, Module
from shadertrial.shaders.spirv.types import Decorations


class Interpolation(Enum):
    FLAT = auto()
    LINEAR = auto()
    """Linear in the target, without perspective."""
    PERSPECTIVE = auto()


class Slot(Struct, frozen=True):
    """What joins an output to an input: a built-in, a semantic and its index or, without a name, a location."""

    name: str
    index: int
    component: int

    def __str__(self) -> str:
        return f"{self.name}{self.index or ''}" if self.name else f"location {self.index}"


class Port(Struct, frozen=True, kw_only=True):
    """One scalar of an input or an output variable."""

    variable: Instruction
    offset: int
    dtype: DType
    slot: Slot
    built_in: str
    register: tuple[int, int]
    """The location and the component. Direct3D wants the stages to agree on these as well as on the semantic."""
    interpolation: Interpolation
    """With one sample in a pixel, `centroid` and `sample` change nothing."""
    vertex: int
    """The vertex of the primitive that a flat input comes from."""


def ports_of(module: Module, layouts: Layouts, variable: Instruction) -> list[Port]:
    """The scalars of a variable, in the order in which `assemble` takes them."""
    decorations, layout = module.decorations(variable.result), layouts.pointee(module.types[variable.type])
    copies = layout.parts() if "PerVertexKHR" in decorations else [(0, layout)]
    return [
        port
        for vertex, (offset, part) in enumerate(copies)
        for port in _Walk(variable, vertex, decorations).ports(offset, part, decorations)
    ]


class _Walk:
    """Hands out locations to the parts of one variable."""

    def __init__(self, variable: Instruction, vertex: int, decorations: Decorations) -> None:
        self._variable, self._vertex = variable, vertex
        self._first = self._location = decorations.get("Location", (0,))[0]
        self._numbers = count()

    def ports(self, offset: int, layout: Layout, decorations: Decorations) -> Iterator[Port]:
        if layout.members:
            for (distance, part), member in zip(layout.members, layout.type.members, strict=True):
                (self._location,), self._numbers = member.decorations.get("Location", (self._location,)), count()
                yield from self.ports(offset + distance, part, {**decorations, **member.decorations})
        elif layout.element and layout.type.kind != "Vector":
            for distance, part in layout.parts():
                yield from self.ports(offset + distance, part, decorations)
        elif layout.dtype is not None:
            yield from self._row(offset, layout.count or 1, layout.dtype, decorations)

    def _row(self, offset: int, length: int, dtype: DType, decorations: Decorations) -> Iterator[Port]:
        (built_in,), (first,) = decorations.get("BuiltIn", ("",)), decorations.get("Component", (0,))
        if not built_in and "Location" not in decorations:
            raise MalformedModuleError(f"%{self._variable.result} has neither a Location nor a BuiltIn decoration")
        is_flat = dtype.kind != "f" or "Flat" in decorations or "PerVertexKHR" in decorations
        smooth = Interpolation.LINEAR if "NoPerspective" in decorations else Interpolation.PERSPECTIVE
        for n in range(length):
            if "Semantic" in decorations:
                name, *indices = decorations["Semantic"]
                slot = Slot(name.upper(), indices[self._location - self._first], n)
            elif built_in:
                slot = Slot(built_in, 0, next(self._numbers))
            else:
                slot = Slot("", self._location, n + (first // 2 if dtype.itemsize == 8 else first))
            yield Port(
                variable=self._variable,
                offset=offset + n * dtype.itemsize,
                dtype=dtype,
                slot=slot,
                built_in=built_in,
                register=(self._location, first + n),
                interpolation=Interpolation.FLAT if is_flat else smooth,
                vertex=self._vertex,
            )
        self._location += 2 if length * dtype.itemsize > 16 else 1


def assemble(layout: Layout, ports: Sequence[Port], read: Callable[[Port], Lanes]) -> Value:
    """The value of an input variable, from that of each of its ports."""
    scalars = map(read, ports)

    def build(part: Layout) -> Value:
        if part.dtype is None:
            return tuple(build(each) for _, each in part.parts())
        taken = [next(scalars) for _ in range(part.offsets.size)]
        return move(lambda *arrays: stack(arrays).reshape(*part.shape, -1), *taken)

    return build(layout)


def attribute_to(m: Machine, instruction: Instruction) -> None:
    """Let what a fixed-function stage notices next be a finding at this instruction."""
    m.step = Step(instruction, attribute_to, ())


def read_output(m: Machine, port: Port) -> Lanes:
    """What the lanes have left in one scalar of an output."""
    region, lanes = m.regions[port.variable.result], m.batch.size
    data = region.bytes.view(port.dtype).reshape(lanes, -1)[:, port.offset // port.dtype.itemsize]
    places = m.batch.lanes * (region.places // lanes) + port.offset // region.unit
    value = Lanes(data, region.taint_at(places))
    if region.unwritten is None:
        return value
    attribute_to(m, port.variable)
    return m.suspect(value, rules.UNDEFINED_VALUE, region.unwritten[places], f"leaves {region.name} unwritten")


def mismatched(m: Machine, dtype: DType, detail: str) -> Lanes:
    """The value that crosses an interface whose two sides do not fit."""
    return m.suspect(Lanes(np.zeros(1, dtype)), rules.INTERFACE_MISMATCH, np.ones(1, np.bool_), detail)


def converted(m: Machine, value: Lanes, dtype: DType, source: str) -> Lanes:
    """A number as the other side of an interface declares it. Signedness and width alone are let pass."""
    data = value.data
    if (data.dtype.kind == "f") == (dtype.kind == "f"):
        return Lanes(data.astype(dtype, copy=False), value.taint)
    bits = Lanes(data.view(dtype) if data.itemsize == dtype.itemsize else np.zeros(1, dtype), value.taint)
    detail = f"passes {source} as {dtype.name}, and that is {data.dtype.name}"
    return m.suspect(bits, rules.INTERFACE_MISMATCH, np.ones(1, np.bool_), detail)
