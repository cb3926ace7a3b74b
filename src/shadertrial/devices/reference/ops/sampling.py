"""Sampling and gathering (Vulkan, "Sampling"). Direct3D's rules for both are the same."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference import floats, rules
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.memory import NOWHERE
from shadertrial.devices.reference.ops.image import (
    ZERO,
    Image,
    each_image,
    image_operands,
    integers,
    texel_dtype,
    texel_offset,
)
from shadertrial.devices.reference.ops.quad import sides
from shadertrial.devices.reference.ops.table import register
from shadertrial.devices.reference.resources import SamplerState
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, Lanes, Value, choose, move, stack

_DOUBLE = np.dtype(np.float64)


def _mirror(index: Array) -> Array:
    return np.where(index >= 0, index, -1 - index)


_ADDRESS_MODES: dict[str, Callable[[Array, Array], Array]] = {
    "Clamp": lambda index, size: np.clip(index, 0, size - 1),
    "Repeat": np.mod,
    "Mirror": lambda index, size: size - 1 - _mirror(index % (2 * size) - size),
    "MirrorOnce": lambda index, size: np.minimum(_mirror(index), size - 1),
    "Border": lambda index, size: index,
}
_COMPARISONS: dict[str, Callable[[Array, Array], Array]] = {
    "Never": lambda reference, depth: np.zeros(depth.shape, np.bool_),
    "Less": np.less,
    "Equal": np.equal,
    "LessEqual": np.less_equal,
    "Greater": np.greater,
    "NotEqual": np.not_equal,
    "GreaterEqual": np.greater_equal,
    "Always": lambda reference, depth: np.ones(depth.shape, np.bool_),
}


class _Form(Struct, frozen=True):
    compares: bool = False
    gathers: bool = False


class _Lookup:
    """One instruction's use of one image with one sampler."""

    def __init__(
        self, image: Image, sampler: SamplerState, coordinate: Lanes, rest: tuple[Lanes, ...], form: _Form
    ) -> None:
        self.m, self.image, self.sampler, self.coordinate = image.m, image, sampler, coordinate
        self.compares = form.compares
        self.extra = rest[0] if form.compares or form.gathers else None
        """The depth to compare with, or the component to gather."""
        self.options = image_operands(self.m, rest[1:] if self.extra else rest)
        at = coordinate.data.astype(_DOUBLE)
        self.position = at[:2]
        self.slice = (
            _whole(np.clip(np.rint(at[2]), 0, image.texels.slices - 1)) if len(at) > 2 and image.arrayed else ZERO
        )

    def level_of_detail(self) -> Lanes:
        """Biased, and not yet clamped."""
        options, m = self.options, self.m
        bias = self.sampler.mip_lod_bias + (options["Bias"][0].data if "Bias" in options else 0)
        if "Lod" in options:
            return Lanes(options["Lod"][0].data.astype(_DOUBLE) + bias)
        gradients = options.get("Grad") or [
            m.derive(far.data.astype(_DOUBLE) - near.data, far, near)
            for far, near in (sides(m, self.coordinate, axis, fine=False) for axis in "xy")
        ]
        x, y = (np.hypot(*(each.data[:2] * self.image.extent(ZERO))) for each in gradients)
        return Lanes(np.log2(np.maximum(x, y)) + bias, m.labels.of(tuple(gradients)))

    def clamp(self, lod: Array) -> Array:
        least = np.fmax(self.sampler.min_lod, self.options["MinLod"][0].data if "MinLod" in self.options else 0)
        return np.asarray(np.fmin(np.fmax(lod, least), self.sampler.max_lod))

    def level(self, lod: Array) -> Array:
        return _whole(np.ceil(np.clip(self.clamp(lod), 0, self.image.texels.levels - 1) + 0.5) - 1)

    def texel(self, at: Array, level: Array) -> Lanes:
        """The texel at wrapped coordinates or, if the instruction compares depths, the comparison's result."""
        image, texels = self.image, self.image.texels
        modes = (self.sampler.address, self.sampler.vertical_address or self.sampler.address)
        x, y = (_ADDRESS_MODES[mode](at[n], np.maximum(image.extent(level)[n], 1)) for n, mode in enumerate(modes))
        offset = image.offset(x, y, self.slice, level)
        dtype = _DOUBLE if texels.dtype.kind == "f" else texel_dtype(self.m)
        texel = image.read(offset, dtype, border="Border" in modes)
        if any(self.sampler.border):
            colour = Lanes(np.array(self.sampler.border, dtype)[:, None])
            texel = choose((offset == NOWHERE) & (np.arange(4) < texels.channels)[:, None], colour, texel)
        if self.compares and self.extra:
            passed = _COMPARISONS[self.sampler.comparison_op](self.extra.data, texel.data)
            return Lanes(passed.astype(_DOUBLE), texel.taint)
        return texel

    def sample(self) -> Any:
        m, lod, last = self.m, self.level_of_detail(), self.image.texels.levels - 1
        clamped = self.clamp(lod.data)
        if self.sampler.blends_mips:
            lower = _whole(np.clip(clamped, 0, last))
            weight = np.clip(clamped, 0, last) - lower
            near, far = (self._filtered(clamped, level) for level in (lower, np.minimum(lower + 1, last)))
            texel = self._weighted([(1 - weight, near), (weight, far)])
            uncertain, detail = weight != 0, "blends two mips, with a weight that is approximate"
        else:
            texel = self._filtered(clamped, self.level(lod.data))
            uncertain, detail = (
                (clamped % 1 == 0.5) & (clamped < last),
                "samples midway between two mips, and may take either",
            )
        if self.sampler.anisotropic and "Lod" not in self.options:
            uncertain, detail = np.ones(1, np.bool_), "filters anisotropically, in a way that each device chooses"
        return m.labels.add(self.finish(m.suspect(texel, rules.UNSPECIFIED_RESULT, uncertain, detail)), lod.taint)

    def _filtered(self, lod: Array, level: Array) -> Any:
        """The nearest texel of one mip, or a blend of the four nearest."""
        scaled = self.position * self.image.extent(level) + texel_offset(self.options)
        linear = np.where(lod <= 0, self.sampler.mag_filter == "Linear", self.sampler.min_filter == "Linear")
        texel = self.texel(_whole(scaled), level)
        return choose(linear, self._blend(scaled - 0.5, level), texel) if linear.any() else texel

    def _blend(self, scaled: Array, level: Array) -> Lanes:
        m, corner = self.m, _whole(scaled)
        fraction = scaled - corner
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])[..., None]
        weights = [np.where(step, fraction, 1 - fraction).prod(axis=0) for step in corners]
        texel = self._weighted(zip(weights, [self.texel(corner + step, level) for step in corners], strict=True))
        steps = m.api.subtexels
        coarse = (fraction * steps % 1 != 0).any(axis=0)
        detail = f"filters at a position between multiples of 1/{steps} of a texel, which {m.api.name} may round"
        return m.suspect(texel, rules.UNSPECIFIED_RESULT, coarse, detail)

    def _weighted(self, texels: Iterable[tuple[Array, Lanes]]) -> Lanes:
        """Filter texels with their weights. One whose weight is zero has no part in the result."""
        combine, nothing = (self.sampler.extreme, np.nan) if self.sampler.extreme else (np.add, 0.0)
        total, taint = np.array([nothing]), None
        for weight, texel in texels:
            term = texel.data if self.sampler.extreme else weight * texel.data
            total = combine(total, np.where(weight == 0, nothing, term))
            taint = self.m.labels.join(taint, None if texel.taint is None else texel.taint * (weight != 0))
        return Lanes(total, taint)

    def gather(self) -> Lanes:
        corner = _whole(self.position * self.image.extent(ZERO) - 0.5) + texel_offset(self.options)
        offsets = self.options.get("ConstOffsets") or self.options.get("Offsets")
        steps = integers(offsets[0]) if offsets else np.array([[0, 1], [1, 1], [1, 0], [0, 0]])[..., None]
        if self.extra and not self.compares:
            component = int(self.extra.data[0])
        else:  # SPIR-V compares the first channel, and DXIL any.
            (component,) = self.m.run.module.decorations(self.m.instruction.result).get("ComparedChannel", (0,))
        texels = [self.texel(corner + step, ZERO) for step in steps]
        return self.finish(move(lambda *arrays: stack([array[component] for array in arrays]), *texels))

    def finish(self, texel: Lanes) -> Lanes:
        dtype = texel_dtype(self.m)
        data = floats.rounded(self.m, texel.data, dtype) if dtype.kind == "f" else texel.data.astype(dtype)
        return Lanes(data, texel.taint)

    def query(self) -> Lanes:
        lod = self.level_of_detail()
        return self.m.derive(stack([self.level(lod.data), lod.data]).astype(self.m.dtype), lod)

    def calculate(self) -> Lanes:
        """Direct3D's query gives the level of detail clamped but not rounded to a mip, and then as it is."""
        lod = self.level_of_detail()
        clamped = np.clip(self.clamp(lod.data), 0, self.image.texels.levels - 1)
        return self.m.derive(stack([clamped, lod.data]).astype(self.m.dtype), lod)


def _whole(value: Array) -> Array:
    return np.asarray(np.floor(np.clip(np.nan_to_num(value), -(2.0**40), 2.0**40)), np.int64)


def look_up(
    m: Machine, combined: Lanes, coordinate: Lanes, *rest: Lanes, action: Callable[[_Lookup], Lanes], form: _Form
) -> Value:
    def read(image: Image) -> Any:
        def with_sampler(number: int) -> Lanes:
            sampler = m.run.resources.samplers.get(number) or SamplerState(name="")
            return action(_Lookup(image, sampler, coordinate, rest, form))

        return m.for_each(combined.data[1], with_sampler)

    return each_image(m, combined.data[0], (combined, coordinate, *rest), read)


_READS = (Trait.MOVES, Trait.LOADS)
for _prefix in ("OpImage", "OpImageSparse"):
    for _depth, _compares in (("", False), ("Dref", True)):
        for _lod in ("ImplicitLod", "ExplicitLod"):
            _name = f"{_prefix}Sample{_depth}{_lod}"
            register(_name, look_up, *_READS, Trait.UNBOUNDED, action=_Lookup.sample, form=_Form(_compares))
        register(f"{_prefix}{_depth}Gather", look_up, *_READS, action=_Lookup.gather, form=_Form(_compares, True))
register("CalculateLOD", look_up, *_READS, Trait.UNBOUNDED, action=_Lookup.calculate, form=_Form())
register("OpImageQueryLod", look_up, *_READS, Trait.UNBOUNDED, action=_Lookup.query, form=_Form())
