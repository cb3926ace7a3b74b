"""One module on the reference device, held against the test's checks and against what a device made of it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference.checks import element_name
from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.program import Program, Replay
from shadertrial.devices.reference.swaps import Swap
from shadertrial.devices.reference.values import Array
from shadertrial.errors import Error, UnsupportedError
from shadertrial.pipeline import values
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Buffer, Format, Pipeline, PipelineKind
from shadertrial.pipeline.rules import check_results, differences
from shadertrial.records import Mismatch
from shadertrial.routes.behaviour import load_program
from shadertrial.routes.checks import OutputJudge
from shadertrial.routes.mismatches import wrong_elements
from shadertrial.routes.replay.pixels import same_channels, visibly_different, wrong_pixels
from shadertrial.routes.replay.records import Request
from shadertrial.routes.replay.tolerance import as_floats
from shadertrial.routes.wave_size import wave_size_for
from shadertrial.shaders.spirv import Instruction

Buffers = Sequence[Buffer]

_CHANNELS = ("red", "green", "blue", "alpha")
_SIX_DIGITS = 5e-6
"""The relative error of a float that the offloader printed."""


class Observed(Struct, frozen=True, kw_only=True, eq=False):
    """A stretch of one buffer, or its counters, as the device left it. The arrays hold bit patterns."""

    mismatch: Mismatch
    buffer: str
    format: Format
    start: int
    """Where it begins, in the reference device's numbering of a buffer's elements and counters."""
    expected: Array
    actual: Array
    wrong: Array
    """The indices at which `actual` fails the test."""
    rounded: bool
    """Whether the values may have been cut to six digits."""
    in_image: bool = False
    """Whether the values come from an image. They are then clamped, and `wrong` has only some of the wrong ones."""

    @property
    def is_float(self) -> bool:
        return self.format in values.FRACTION_BITS

    @property
    def relative_error(self) -> float:
        """How far the device's numbers may be from those in `actual`."""
        return _SIX_DIGITS if self.rounded else 0

    def within(self, buffers: Buffers) -> Array:
        """The same stretch of another run's buffers."""
        buffer = next(each for each in buffers if each.name == self.buffer)
        if self.mismatch.key == "Counters":
            return np.array(buffer.counters, np.uint32)
        return _bits(b"".join(buffer.data), self.format)[self.start : self.start + len(self.actual)]

    def equal(self, bits: Array, others: Array) -> Array:
        """Compare bit patterns element by element. All NaNs count as equal."""
        same = np.asarray(bits == others)
        if self.is_float:
            ours, theirs = as_floats(bits), as_floats(others)
            same |= np.isnan(ours) & np.isnan(theirs)
            if self.in_image:
                same |= same_channels(ours, theirs)
            if self.rounded:
                same |= np.isclose(ours, theirs, rtol=_SIX_DIGITS, atol=0)
        return same


class Experiment:
    """A shader that is ready to be replayed, with a clean run to compare with.

    Raises `Error` if the reference device cannot run it, or cannot tell whether the test passes.
    """

    def __init__(self, request: Request, program: Program | None = None) -> None:
        """A `program` stands in for the request's pipeline and modules."""
        self.request, offload = request, request.offload
        self.pipeline = program.pipeline if program else load_pipeline(offload.pipeline, request.subject.test.path)
        self.program = program or load_program(self.pipeline, offload.modules)
        if request.lenient:
            self.program.api = replace(self.program.api, robust_buffers=False, saturating_widths=frozenset())
        self.module = self.program.module
        self.outputs = self.pipeline.outputs
        self.draws = self.pipeline.kind is PipelineKind.RASTER
        self.places: dict[int, str] = {}
        """What `places.locate` has found, by instruction."""
        self.judge = _judge(request, self.pipeline)
        self.choices = Choices(wave_size=wave_size_for(request.subject, request.device.wave_size))
        self.clean = self.program.run(self.choices)
        self.step_limit = 10 * self.clean.steps + 1000
        self.observed = tuple(found for each in request.device.mismatches for found in self.place(each))

    def replay(
        self,
        choices: Choices | None = None,
        swaps: Mapping[int, Swap] | None = None,
        strides: Mapping[int, int] | None = None,
    ) -> Buffers | None:
        """The buffers after a run with other choices or faults, or None if that run does not end or cannot be made."""
        try:
            choices = choices or self.choices
            return self.program.run(choices, swaps=swaps, strides=strides, step_limit=self.step_limit).buffers
        except Error:
            return None

    def accepts(self, buffers: Buffers) -> bool:
        """Whether the test's FileCheck or `imgdiff`, if it has one, passes on these buffers."""
        return not self.judge or self.judge(buffers)

    def broken(self, buffers: Buffers) -> tuple[Mismatch, ...]:
        return check_results(replace(self.pipeline, buffers=tuple(buffers)))

    def passes(self, buffers: Buffers | None) -> bool:
        return buffers is not None and not self.broken(buffers) and self.accepts(buffers)

    def reproduces(self, buffers: Buffers | None) -> bool:
        """Whether the wrong elements are the device's bit for bit, and the others as right as the device's."""
        if buffers is None or not self.observed:
            return False
        equal = [seen.equal(seen.within(buffers), seen.actual) for seen in self.observed]
        if not all(same[seen.wrong].all() for seen, same in zip(self.observed, equal, strict=True)):
            return False
        broken = {mismatch.result: mismatch.differing for mismatch in self.broken(buffers)}
        for seen, same in zip(self.observed, equal, strict=True):
            if not same.all() and broken.get(seen.mismatch.result) != len(seen.wrong):
                return False
        if self.request.device.complete and not broken.keys() <= {
            each.result for each in self.request.device.mismatches
        }:
            return False
        return bool(broken) or not self.accepts(buffers)

    def fails(self, seen: Observed, bits: Array) -> Array:
        """Whether the test would fail with each of these values in place of one of the device's wrong ones."""
        expected = seen.expected[seen.wrong]
        result = next((each for each in self.pipeline.results if each.name == seen.mismatch.result), None)
        if not seen.mismatch.rule or not result:
            return np.asarray(~seen.equal(bits, expected))
        _, broken = differences(result, seen.format, expected.tobytes(), bits.tobytes(), len(bits))
        return np.isin(np.arange(len(bits)), [each.index for each in broken])

    def wrong_in(self, seen: Observed, buffers: Buffers) -> Array:
        """For each element of the stretch, whether these buffers fail the test there."""
        if not seen.mismatch.rule:
            return np.asarray(~seen.equal(seen.within(buffers), seen.expected))
        flags = np.zeros(len(seen.actual), np.bool_)
        for mismatch in self.broken(buffers):
            if mismatch.result == seen.mismatch.result:
                flags[[index for index in wrong_elements(mismatch) if index < len(flags)]] = True
        return flags

    def name_of(self, seen: Observed, index: int) -> str:
        if not seen.in_image and seen.buffer != self.pipeline.bindings.render_target:
            return f"{seen.buffer}[{index}]"
        buffer = self.clean.buffer(seen.buffer)
        return f"the {_CHANNELS[index % buffer.channels]} of {element_name(buffer, index, is_target=True)}"

    @cached_property
    def focused(self) -> Choices:
        """Choices for a run that has to be right only in the wrong elements. A draw then shades few pixels."""
        target = self.pipeline.bindings.render_target
        if self.outputs != {target} or [each.in_image for each in self.observed] != [True]:
            return self.choices
        pixels = self.observed[0].wrong // self.pipeline.buffer(target).channels
        return replace(self.choices, only_pixels=frozenset(pixels.tolist()))

    @cached_property
    def traced(self) -> Replay:
        return self.program.run(self.focused, trace=True)

    @cached_property
    def makers(self) -> tuple[Instruction, ...]:
        """The instructions behind the wrong elements; all that ran if none is known to be."""
        found = {
            each.index: each
            for seen in self.observed
            for each in self.traced.makers(seen.buffer, seen.start + seen.wrong)
        }
        return tuple(found[index] for index in sorted(found)) or self.clean.executed

    def place(self, mismatch: Mismatch) -> Iterator[Observed]:
        """Find a mismatch's stretch among the buffers. Gives nothing unless it is certain which elements are meant."""
        if mismatch.format == "PNG":
            yield from self._place_image(mismatch)
            return
        named = [buffer for buffer in self.clean.buffers if buffer.name == mismatch.buffer]
        if not named or not mismatch.actual or len(mismatch.actual) != len(mismatch.expected):
            return
        buffer, counters = named[0], mismatch.key == "Counters"
        format, data = Format.UINT32 if counters else buffer.format, b"".join(buffer.data)
        fits = len(mismatch.actual) == (4 * len(buffer.counters) if counters else len(data))
        if fits and mismatch.format == format and (wrong := wrong_elements(mismatch)):
            yield Observed(
                mismatch=mismatch,
                buffer=buffer.name,
                format=format,
                start=len(data) // buffer.format.size if counters else 0,
                expected=_bits(mismatch.expected, format),
                actual=_bits(mismatch.actual, format),
                wrong=np.array(wrong),
                rounded=not (self.request.device.complete and mismatch.rule)
                and _has_six_digits(format, mismatch.actual),
            )

    def _place_image(self, mismatch: Mismatch) -> Iterator[Observed]:
        """Wherever the test accepts the reference device's pixel, that pixel's values are the expected ones."""
        if not (image := self.request.image) or not mismatch.actual:
            return
        buffer = self.clean.buffer(image.buffer)
        if found := wrong_pixels(buffer, mismatch.expected, mismatch.actual):
            own = _bits(buffer.data[0], buffer.format)[: len(found.actual)]
            refused = visibly_different(mismatch.expected, image.file([buffer])) & (not self.accepts([buffer]))
            yield Observed(
                mismatch=Mismatch(buffer=buffer.name),
                buffer=buffer.name,
                format=buffer.format,
                start=0,
                expected=np.where(refused.repeat(buffer.channels), found.expected.view(own.dtype), own),
                actual=found.actual.view(own.dtype),
                wrong=found.elements,
                rounded=False,
                in_image=True,
            )


def _bits(data: bytes, format: Format) -> Array:
    return np.frombuffer(data, f"<u{format.size}", len(data) // format.size)


def _has_six_digits(format: Format, data: bytes) -> bool:
    if format not in values.FRACTION_BITS or format is Format.FLOAT16:
        return False
    return b"".join(map(values.encoder(format), values.printed(format, data))) == data


def _judge(request: Request, pipeline: Pipeline) -> OutputJudge | None:
    if request.offload.negated:
        raise UnsupportedError("the test expects the offloader to fail")
    if not request.offload.printed:
        return None
    if request.image:
        if not request.golden:
            raise UnsupportedError(f"the golden image is not at hand: {request.image.golden}")
        return request.image.judge(request.golden)
    if request.check is None:
        raise UnsupportedError("the offloader's output is read by more than a plain `| FileCheck %s` or `imgdiff`")
    return request.check.judge(request.subject.text, pipeline)
