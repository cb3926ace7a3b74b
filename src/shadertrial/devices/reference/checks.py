"""Which values a test checks, and whether it can tell two outcomes apart."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
from msgspec.structs import replace

from shadertrial.devices.reference.values import Array
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.pipeline.rules import check_results, differences

Buffers = tuple[Buffer, ...]
Judge = Callable[[Buffers], bool]
Elements = Mapping[str, Array]
"""By buffer, indices of elements of its format. The blocks of an array follow each other, and then its counters."""

_MAX_BROKEN = 1 << 16
"""How many of the elements that break one rule are looked at."""


class Checks:
    def __init__(self, pipeline: Pipeline, printed: Collection[str] | None, accepts: Judge | None) -> None:
        self._pipeline, self._accepts = pipeline, accepts
        if printed is None:
            printed = () if pipeline.results and not accepts else [buffer.name for buffer in pipeline.buffers]
        self._printed = set(printed)
        self._compared = {name for result in pipeline.results for name in (result.actual, result.expected)}
        self.buffers = self._printed | self._compared

    def pass_on(self, buffers: Buffers) -> bool:
        """Whether the test would pass on these buffers, as far as that can be told."""
        broken = check_results(replace(self._pipeline, buffers=buffers))
        return not broken and (self._accepts is None or self._accepts(buffers))

    def changed(self, before: Buffers, after: Buffers, *, even_if_wrong: bool) -> Elements:
        """The elements that differ so that one outcome passes a check which the other fails, or both fail it."""
        changed = {}
        for position, (ours, theirs) in enumerate(zip(before, after, strict=True)):
            if ours.name not in self.buffers or ours == theirs:
                continue
            indices = _differing(ours, theirs)
            if not self._print_tells(before, position, theirs, even_if_wrong):
                one, other = self._broken(before, ours.name), self._broken(after, ours.name)
                indices = indices[np.isin(indices, [*(one | other if even_if_wrong else one ^ other)])]
            if len(indices):
                changed[ours.name] = indices
        return changed

    def sensitive(self, buffers: Buffers, elements: Elements) -> Elements:
        """Keep only the elements whose buffer is checked closely enough for other values to be noticed."""
        return {
            buffer.name: elements[buffer.name]
            for position, buffer in enumerate(buffers)
            if buffer.name in elements
            and (
                buffer.name in self._compared
                or self._print_tells(buffers, position, _disturbed(buffer, elements[buffer.name]), True)
            )
        }

    def _print_tells(self, buffers: Buffers, position: int, other: Buffer, even_if_wrong: bool) -> bool:
        if other.name not in self._printed or self._accepts is None:
            return other.name in self._printed
        before, after = self._accepts(buffers), self._accepts((*buffers[:position], other, *buffers[position + 1 :]))
        return before != after or (even_if_wrong and not before)

    def _broken(self, buffers: Buffers, name: str) -> set[int]:
        """The elements of a buffer at which a result rule over it is broken."""
        outcome, broken = replace(self._pipeline, buffers=buffers), set()
        for result in outcome.results:
            if name in (result.actual, result.expected):
                expected, actual = outcome.buffer(result.expected), outcome.buffer(result.actual)
                _, elements = differences(result, actual.format, _joined(expected), _joined(actual), _MAX_BROKEN)
                broken |= {element.index for element in elements}
        return broken


def _length(buffer: Buffer) -> int:
    """The number of elements in one block of the buffer."""
    return buffer.size // buffer.format.size


def _joined(buffer: Buffer) -> bytes:
    return b"".join(block[: _length(buffer) * buffer.format.size] for block in buffer.data)


def _bits(buffer: Buffer) -> Array:
    return np.frombuffer(_joined(buffer), f"<u{buffer.format.size}")


def _differing(ours: Buffer, theirs: Buffer) -> Array:
    return np.flatnonzero(np.concatenate([_bits(ours) != _bits(theirs), np.not_equal(ours.counters, theirs.counters)]))


def _disturbed(buffer: Buffer, indices: Array) -> Buffer:
    bits, marked = _bits(buffer).copy(), set(indices.tolist())
    bits[indices[indices < len(bits)]] ^= np.iinfo(bits.dtype).max // 3
    counters = tuple(count + (index in marked) for index, count in enumerate(buffer.counters, len(bits)))
    return replace(buffer, data=tuple(block.tobytes() for block in np.split(bits, len(buffer.data))), counters=counters)


def element_name(buffer: Buffer, index: int, *, is_target: bool = False) -> str:
    if is_target:
        y, x = divmod(index // buffer.channels, buffer.output_props.width)
        return f"pixel ({x}, {y}) of {buffer.name}"
    if index >= _length(buffer) * len(buffer.data):
        return f"the counter of {buffer.name}"
    block, place = divmod(index, _length(buffer))
    return f"element {place} of {buffer.name}" + (f"[{block}]" if len(buffer.data) > 1 else "")
