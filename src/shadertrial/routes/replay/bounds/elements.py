"""What a module guarantees for the elements that a device got wrong."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np
from msgspec.structs import replace

from shadertrial.devices.reference.program import Replay
from shadertrial.devices.reference.rules import Rule
from shadertrial.devices.reference.taint import Origin
from shadertrial.devices.reference.values import Lanes, unsigned
from shadertrial.pipeline.model import Buffer
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.bounds.drawing import open_elements
from shadertrial.routes.replay.bounds.fits import Fits, Limits
from shadertrial.routes.replay.bounds.monitor import Monitor, depends_on_waves
from shadertrial.routes.replay.bounds.precision import is_relaxed
from shadertrial.routes.replay.experiment import Buffers, Experiment, Observed
from shadertrial.routes.replay.places import locate
from shadertrial.routes.replay.records import ElementBounds, Fit, Freedom

_JUNK = (0x5A, 0xFF, 0x00)


class Bounds:
    """One run with ranges. Raises `Error` if the reference device cannot make it."""

    def __init__(self, experiment: Experiment, *, any_waves: bool = False, widest: int = 64) -> None:
        self._experiment = experiment
        self.monitor = Monitor(
            experiment.program,
            any_waves=any_waves or experiment.draws,
            lenient=experiment.request.lenient,
            widest=widest,
        )
        self.replay: Replay = self.monitor.run(experiment.focused, experiment.step_limit)
        self._labels = self.monitor.observer.labels
        self.limits = cache(self._limits)
        self.origins = cache(lambda label: tuple(self._labels.origins_of(np.array([label]))))
        self._freedoms = cache(self._find_freedoms)

    @cached_property
    def _with_any_waves(self) -> "Bounds | None":
        observer = self.monitor.observer
        has_waves = any(depends_on_waves(observer, each) for each in self._experiment.module.instructions)
        return Bounds(self._experiment, any_waves=True) if has_waves else None

    def elements(self) -> Iterator[ElementBounds]:
        """One for each wrong element or, if those are not known, one for all that the test checks."""
        for seen in self._experiment.observed:
            yield from self._wrong_elements(seen)
        if not self._experiment.observed:
            yield self._whole_test()

    def _limits(self, name: str) -> Limits:
        buffer, labels = self.replay.buffer(name), self._labels
        size, data = buffer.format.size, b"".join(buffer.data)
        bits = np.frombuffer(data, f"<u{size}", len(data) // size)
        bits = np.concatenate([bits, np.array(buffer.counters, np.uint32).astype(bits.dtype)])
        rows = self.replay.taints.get(name, np.zeros((len(bits), 1), np.int32))
        taint = np.where((rows == rows[:, :1]).all(axis=1), rows[:, 0], np.asarray(labels.fold(labels.plain(rows).T)))
        low, high, opened = bits, bits, labels.plain(taint)
        if size > 1:
            floats = bits.view(f"<f{size}")
            bounded, still_open = labels.read(Lanes(floats, taint))
            opened = np.zeros_like(taint) if still_open is None else still_open
            low, high = (
                np.where(bounded.cause != 0, unsigned(end.astype(floats.dtype)), bits)
                for end in (bounded.low, bounded.high)
            )
        whole = np.array([self._whole_buffer(buffer)], np.int32)
        besides = np.asarray(labels.join(whole, open_elements(self._experiment, self.monitor.observer, buffer)))
        cause = np.asarray(labels.join(labels.plain(taint), besides))
        return Limits(bits, low, high, cause, (opened != 0) | (besides != 0))

    def _whole_buffer(self, buffer: Buffer) -> int:
        """What may change any element: an open branch or address, or undefined behaviour that no value confines."""
        observer, labels = self.monitor.observer, self._labels
        found = [label for label in observer.steering if label]
        for origin, only in observer.events.values():
            if origin.rule and only in (None, buffer.name):
                found += np.asarray(observer.mark(origin.rule, origin.instruction)).tolist()
        if self.replay.races_unchecked:
            found += np.asarray(observer.mark(freedoms.TOO_LARGE, 0)).tolist()
        union = 0
        for label in found if buffer.name in self._experiment.outputs else ():
            union = labels.union(union, label)
        return union

    def _wrong_elements(self, seen: Observed) -> Iterator[ElementBounds]:
        places = seen.start + seen.wrong
        limits, with_any = self.limits(seen.buffer)[places], self._with_any_waves
        is_rough = np.array([self.has(label, freedoms.ROUGH) for label in limits.cause.tolist()])
        fits = Fits(self._experiment, seen, limits, is_rough)
        any_waves = with_any.limits(seen.buffer).cause[places].tolist() if with_any else []
        for n, index in enumerate(seen.wrong.tolist()):
            yield ElementBounds(
                name=self._experiment.name_of(seen, index),
                bits=int(limits.bits[n]),
                span=fits.span(n),
                is_open=bool(limits.is_open[n]),
                is_right=bool(fits.is_right[n]),
                expected=Fit(fits.expected[n]),
                device=Fit(fits.device[n]),
                freedoms=self._freedoms(int(limits.cause[n])),
                on_waves=bool(with_any and with_any.has(any_waves[n], freedoms.WAVE_LAYOUT)),
            )

    def _whole_test(self) -> ElementBounds:
        experiment = self._experiment
        results = [experiment.passes(each) for each in self.extremes()]
        limits = [self.limits(name) for name in experiment.outputs]
        is_open = any(each.is_open.any() for each in limits)
        is_exact = not is_open and all((each.low == each.high).all() for each in limits)
        passes = experiment.passes(self.replay.buffers)
        is_certain = passes and all(results)
        unsure = Fit.IMPOSSIBLE if is_exact else Fit.UNSURE
        labels = {label for each in limits for label in np.unique(each.cause).tolist()}
        with_any = self._with_any_waves
        return ElementBounds(
            name="what the test checks",
            bits=digest(self.replay.buffers),
            span=None,
            is_open=not is_certain and not is_exact,
            is_right=passes,
            expected=Fit.CERTAIN if is_certain else Fit.POSSIBLE if passes else unsure,
            device=Fit.IMPOSSIBLE if is_certain else Fit.UNSURE,
            freedoms=()
            if is_certain
            else tuple(dict.fromkeys(each for n in sorted(labels) for each in self._freedoms(n))),
            on_waves=bool(with_any and not all(map(experiment.passes, with_any.extremes()))),
        )

    def extremes(self) -> Iterator[Buffers]:
        """The buffers with every element at one end of its range, and junk in those that are open."""
        for byte, upper in zip(_JUNK, (False, True, True), strict=True):
            yield [
                self._at_end(buffer, byte, upper) if buffer.name in self._experiment.outputs else buffer
                for buffer in self.replay.buffers
            ]

    def _at_end(self, buffer: Buffer, byte: int, upper: bool) -> Buffer:
        limits = self.limits(buffer.name)
        if not np.count_nonzero(limits.cause):
            return buffer
        junk = np.frombuffer(bytes([byte]) * limits.bits.itemsize, limits.bits.dtype)
        bits = np.where(limits.is_open, junk, limits.high if upper else limits.low)
        count = len(bits) - len(buffer.counters)
        data = bits[:count].tobytes() + b"".join(buffer.data)[count * bits.itemsize :]
        blocks = tuple(data[start : start + buffer.size] for start in range(0, len(data), buffer.size))
        return replace(buffer, data=blocks, counters=tuple(bits[count:].tolist()))

    def has(self, label: int, rule: Rule) -> bool:
        return any(each.rule is rule for each in self.origins(label))

    def _find_freedoms(self, label: int) -> tuple[Freedom, ...]:
        """The first origin of each kind: undefined behaviour, then other findings, then rounding."""
        firsts: dict[tuple[str, int], Freedom] = {}
        for origin in self.origins(label):
            if origin.rule and origin.rule is not freedoms.ROUGH:
                key = origin.rule.name, self._width(origin)
                if key not in firsts:
                    instruction = self._experiment.module.instructions[origin.instruction]
                    place = locate(self._experiment, [instruction])
                    firsts[key] = Freedom(
                        key[0], origin.rule.undefined, self._experiment.module.mnemonic(instruction), key[1], place
                    )
        return tuple(sorted(firsts.values(), key=lambda each: (not each.undefined, each.rule in freedoms.ROUNDING)))

    def _width(self, origin: Origin) -> int:
        module = self._experiment.module
        instruction = module.instructions[origin.instruction]
        type = module.types[instruction.type].scalar if instruction.type else None
        return 16 if is_relaxed(module, instruction) else type.width if type and type.kind == "Float" else 0


def digest(buffers: Sequence[Buffer]) -> int:
    """A number that is equal for equal contents."""
    hashed = hashlib.sha256(repr([each.counters for each in buffers]).encode())
    for block in (block for each in buffers for block in each.data):
        hashed.update(block)
    return int.from_bytes(hashed.digest()[:8], "little")
