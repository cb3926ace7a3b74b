"""Reading, writing and querying images and texel buffers (Vulkan, "Image Operations")."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.access import Access
from shadertrial.devices.reference.layout import Layout, vector_of
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.memory import NOWHERE
from shadertrial.devices.reference.ops.table import handles
from shadertrial.devices.reference.races import access_to
from shadertrial.devices.reference.resources import Texels
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import (
    Array,
    DType,
    Lanes,
    Pointer,
    Value,
    concatenate,
    move,
    signed,
    stack,
    unsigned,
)
from shadertrial.errors import UnsupportedError
from shadertrial.shaders.spirv import Type
from shadertrial.shaders.spirv.grammar import ENUMERANTS

_PARAMETER_COUNTS = {name: len(parameters.split()) for name, parameters, _ in ENUMERANTS["ImageOperands"].values()}
ZERO = np.zeros(1, np.int64)


class Image:
    """One descriptor, as the instruction's image type sees it."""

    def __init__(self, m: Machine, number: int) -> None:
        type = m.run.module.type_of(m.step.inputs[0])
        while type.kind != "Image":
            type = type.inner
        _, dimensions, _, arrayed, multisampled = type.operands[:5]
        if dimensions not in ("2D", "Buffer") or multisampled:
            what = "multisampled" if multisampled else dimensions
            raise UnsupportedError(f"the reference device does not implement {what} images")
        self.m, self.type, self.region = m, type, m.regions[number]
        self.is_buffer, self.arrayed = dimensions == "Buffer", bool(arrayed)
        self.texels = m.run.resources.texels.get(number) or Texels.none()

    def extent(self, level: Array) -> Array:
        """The width and the height of a mip that exists."""
        return self.texels.table[:2, 0, level]

    def offset(self, x: Array, y: Array, slice: Array, level: Array) -> Array:
        """The byte offset of a texel, or `NOWHERE` if it is outside the image."""
        texels = self.texels
        if self.is_buffer:
            return x * texels.size
        exists = (slice >= 0) & (slice < texels.slices) & (level >= 0) & (level < texels.levels)
        width, height, start = texels.table[:, slice * exists, level * exists]
        inside = exists & (x >= 0) & (x < width) & (y >= 0) & (y < height)
        return np.where(inside, start + (y * width + x) * texels.size, NOWHERE)

    def locate(self, coordinate: Lanes, options: Mapping[str, tuple[Lanes, ...]]) -> Array:
        at = integers(coordinate).reshape(-1, coordinate.data.shape[-1])
        if self.is_buffer:
            return self.offset(at[0], ZERO, ZERO, ZERO)
        x, y = at[:2] + texel_offset(options)
        level = integers(options["Lod"][0]) if "Lod" in options else ZERO
        return self.offset(x, y, at[2] if self.arrayed else ZERO, level)

    def access(self, offset: Array, channels: int) -> Access:
        return access_to(self.m, self.region, offset, vector_of(self.type, self.texels.dtype, channels))

    def read(self, offset: Array, dtype: DType, *, border: bool = False) -> Lanes:
        """Four components; those that the format lacks are 0, 0, 0, 1. With `border`, what is outside is that."""
        access = self.access(offset, self.texels.channels)
        stored = access.load()
        defaults = Lanes(np.array([[0], [0], [0], [1]], dtype)[self.texels.channels :])
        texel = move(lambda *parts: concatenate(parts), Lanes(_convert(stored.data, dtype), stored.taint), defaults)
        if access.outside is None or border or not (self.region.robust and self.m.api.open_alpha):
            return texel
        alpha = (np.arange(4) == 3)[:, None] & access.outside[0]
        return self.m.suspect(texel, rules.UNSPECIFIED_RESULT, alpha, "reads outside an image, where alpha is 0 or 1")


def _convert(data: Array, dtype: DType) -> Array:
    """Between a format and a type. An integer for a float or the reverse is reported with the descriptor."""
    mismatched = (data.dtype.kind == "f") != (dtype.kind == "f") and data.itemsize == dtype.itemsize
    return data.view(dtype) if mismatched else data.astype(dtype, copy=False)


def _stored(m: Machine, data: Array, dtype: DType) -> Array:
    """A texel as its format holds it. DXIL's integers have no sign of their own, and take the format's."""
    if m.api.clamps_stored_integers and "f" not in (data.dtype.kind, dtype.kind) and data.itemsize != dtype.itemsize:
        whole = (signed(data) if dtype.kind == "i" else unsigned(data)).astype(np.int64)
        data = np.clip(whole, np.iinfo(dtype).min, np.iinfo(dtype).max)
    return _convert(data, dtype)


def integers(value: Lanes) -> Array:
    whole = signed(value.data).astype(np.int64)
    return whole if value.data.itemsize < 8 else np.clip(whole, -(1 << 32), 1 << 32)


def image_operands(m: Machine, values: tuple[Lanes, ...]) -> dict[str, tuple[Lanes, ...]]:
    """The optional operands, by name."""
    instruction, options, used = m.instruction, {}, 0
    for name in instruction.operands[instruction.literals[0]] if instruction.literals else ():
        options[name] = values[used : used + _PARAMETER_COUNTS[name]]
        used += _PARAMETER_COUNTS[name]
    return options


def texel_offset(options: Mapping[str, tuple[Lanes, ...]]) -> Array:
    given = options.get("ConstOffset") or options.get("Offset")
    return integers(given[0]) if given else ZERO


def result_type(m: Machine) -> Type:
    """The type of the texel. A sparse instruction returns a structure, with a residency code before the texel."""
    return m.type.members[1].type if m.type.members else m.type


def texel_dtype(m: Machine) -> DType:
    return np.dtype(m.run.layouts.of(result_type(m)).dtype)


def each_image(m: Machine, numbers: Array, operands: tuple[Lanes, ...], read: Callable[[Image], Lanes]) -> Value:
    """The result of an instruction that reads four components from each lane's image."""
    type = result_type(m)
    texel = m.for_each(numbers, lambda number: read(Image(m, number)))
    texel = move(lambda array: array[: type.count] if type.count else array[0], texel)
    texel = m.labels.add(texel, m.labels.of(operands))
    # Every resource is resident.
    return texel if type is m.type else (m.run.layouts.zero(m.type.members[0].type), texel)


@handles("OpImageSparseTexelsResident", traits=(Trait.MOVES, Trait.LOADS))
def resident(m: Machine, code: Lanes) -> Lanes:
    return Lanes(code.data == 0, code.taint)


@handles("OpSampledImage", traits=(Trait.MOVES,))
def combine(m: Machine, image: Lanes, sampler: Lanes) -> Lanes:
    return move(lambda *numbers: stack(numbers), image, sampler)


@handles("OpImage", traits=(Trait.MOVES,))
def image_of(m: Machine, combined: Lanes) -> Lanes:
    return move(lambda numbers: numbers[0], combined)


@handles(
    "OpImageRead",
    "OpImageFetch",
    "OpImageSparseRead",
    "OpImageSparseFetch",
    traits=(Trait.MOVES, Trait.ACCESSES, Trait.LOADS),
)
def read(m: Machine, image: Lanes, coordinate: Lanes, *rest: Lanes) -> Value:
    options, dtype = image_operands(m, rest), texel_dtype(m)
    operands = (image, coordinate, *rest)
    return each_image(m, image.data, operands, lambda each: each.read(each.locate(coordinate, options), dtype))


@handles("OpImageWrite", traits=(Trait.MOVES, Trait.ACCESSES, Trait.STORES))
def write(m: Machine, image: Lanes, coordinate: Lanes, texel: Lanes, *rest: Lanes) -> None:
    address = m.labels.of((image, coordinate, *rest))
    m.observer.steer(address, m.active)
    texel = move(lambda array: array.reshape(-1, array.shape[-1]), texel)
    texel = m.labels.add(texel, m.labels.join(address, m.influence()))

    def write_to(number: int) -> None:
        target = Image(m, number)
        channels = min(target.texels.channels, len(texel.data))
        part = move(lambda array: array[:channels], texel)
        access = target.access(target.locate(coordinate, image_operands(m, rest)), channels)
        access.store(Lanes(_stored(m, part.data, target.texels.dtype), part.taint))

    m.for_each(image.data, write_to)


@handles("OpImageTexelPointer", traits=(Trait.MOVES,))
def texel_pointer(m: Machine, image: Pointer, coordinate: Lanes, sample: Lanes) -> Any:
    layout: Layout = m.run.layouts.pointee(m.type)
    taint = m.labels.of((image, coordinate))
    return m.for_each(image.region, lambda n: Pointer(n, Image(m, n).locate(coordinate, {}), layout, taint))


@handles("OpImageQuerySize", "OpImageQuerySizeLod", traits=(Trait.MOVES, Trait.LOADS))
def query_size(m: Machine, image: Lanes, lod: Lanes | None = None) -> Any:
    level = integers(lod) if lod else ZERO

    def size(number: int) -> Lanes:
        each = Image(m, number)
        exists = (level >= 0) & (level < each.texels.levels)
        extent = each.extent(level * exists) * exists
        if each.arrayed:
            extent = concatenate([extent, np.array([[each.texels.slices]])])
        result = Lanes((extent[0] if each.is_buffer else extent).astype(m.dtype))
        return m.suspect(
            result, rules.OUT_OF_BOUNDS, ~exists, f"asks for the size of a mip that {each.region.name} lacks"
        )

    return m.labels.add(m.for_each(image.data, size), m.labels.of((image, lod) if lod else image))


@handles("OpImageQueryLevels", traits=(Trait.MOVES, Trait.LOADS))
def query_levels(m: Machine, image: Lanes) -> Any:
    return m.for_each(
        image.data, lambda number: Lanes(np.array([Image(m, number).texels.levels], m.dtype), image.taint)
    )
