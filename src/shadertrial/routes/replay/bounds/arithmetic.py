"""The range of each floating-point operation's result, from the ranges of its operands and the API's accuracy."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.apis.model import Accuracy
from shadertrial.devices.reference.intervals import Span
from shadertrial.devices.reference.machine import Machine
from shadertrial.devices.reference.ops.quad import sides
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import (
    CLEAN,
    Array,
    Lanes,
    Taint,
    any_component,
    fitted,
    over_lanes,
    signed,
    unsigned,
)
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.bounds.ranges import Bounded, RangeObserver
from shadertrial.routes.replay.bounds.terms import POLYNOMIALS, WIDE, Term, grain_of

_RELATIONS = ("LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual", "Equal", "NotEqual")
_COMPARISONS = {f"OpF{kind}{relation}" for kind in ("Ord", "Unord") for relation in _RELATIONS}
_STEPPED = {"Floor", "Ceil", "Trunc", "Round", "RoundEven", "FSign", "Step", "OpConvertFToS", "OpConvertFToU"}
_CLAMPING = {"FMin", "FMax", "NMin", "NMax", "FClamp", "NClamp", "FAbs", "Saturate"}
_CLASSIFYING = {"OpIsNan", "OpIsInf", "OpIsFinite", "OpOrdered", "OpUnordered"}
_MONOTONIC = _COMPARISONS | _STEPPED | _CLAMPING | _CLASSIFYING
"""These are exact, so their results at the ends of their operands' ranges enclose all others. `FAbs` and equality
take one more step."""
_WAVE_TOTALS = {"OpGroupNonUniformFAdd", "OpGroupNonUniformFMul"}
_DERIVATIVES = {f"OpDPd{axis}{kind}": axis for axis in "xy" for kind in ("", "Coarse", "Fine")}
_LISTED = (POLYNOMIALS, _MONOTONIC, _WAVE_TOTALS, _DERIVATIVES, {"Fract"})
_PERIODIC = {"Sin", "Cos", "Tan"}
_NARROW_ARC = 1 / 64
"""Over so short a range, a sine strays from its values at the ends by far less than its accuracy."""
_INTEGER_VIEWS = {"OpConvertSToF": signed, "OpConvertUToF": unsigned}
_ACROSS_COMPONENTS = {"Cross", "Reflect", "Refract", "Normalize", "OpMatrixTimesMatrix", "OpOuterProduct"}
_FEW_ROUNDINGS = 256
"""With more roundings than this, the worst case is far from what any order gives."""


def has_range(name: str, accuracy: Accuracy) -> bool:
    return any(name in each for each in (*_LISTED, accuracy.stated, accuracy.inherited))


class Operation:
    """One execution of an instruction for which `has_range` holds."""

    def __init__(
        self, m: Machine, observer: RangeObserver, values: Sequence[Lanes], *, relaxed: bool, widest: int
    ) -> None:
        self.m, self.observer, self.labels, self.name = m, observer, observer.labels, m.instruction.name
        self.relaxed, self.is_precise = relaxed, "NoContraction" in m.run.module.decorations(m.instruction.result)
        self.values: list[Lanes] = []
        """The operands, tainted only where they are open."""
        self.operands: list[Bounded] = []
        for value in values:
            operand, opened = self._read(value)
            self.operands.append(operand)
            self.values.append(Lanes(value.data, opened))
        self.width = 16 if relaxed else min(8 * m.dtype.itemsize, widest)

    def result(self, *, lenient: bool, cancelling: bool) -> Lanes:
        """With `lenient`, no NaN or infinity is relied on. With `cancelling`, what is zero in real arithmetic is 0."""
        nominal = self._run(*self.values)
        special = self._anywhere(nominal, lambda data: ~np.isfinite(data))
        opened = nominal.taint
        if lenient:
            opened = self._join(opened, self._mark(rules.NAN_OR_INFINITY, special))
        if self.name in _MONOTONIC:
            return self._monotonic(Lanes(nominal.data, opened), special)
        low, high, term, rule = self._bounds(nominal)
        data = nominal.data
        if cancelling and term and not self.is_precise:
            cancels, zero = term.cancels, Term.number(0)
            data, low, high = (np.where(cancels, each.dtype.type(0), each) for each in (data, low, high))
            term = Term(*(np.where(cancels, *pair) for pair in zip(zero.fields, term.fields, strict=True)))
        low, high = np.minimum(low, data), np.maximum(high, data)
        # IEEE 754 fixes what its basic operations make of NaNs and infinities, where the API honours those at all.
        fixed = special & ~self._mixed(nominal, [each.low != each.high for each in self.operands])
        fixed &= Trait.BASIC in self.m.step.traits and self.is_precise
        unbounded = ~(np.abs(low) <= np.finfo(f"f{self.width // 8}").max) | ~(np.abs(high) <= np.finfo(data.dtype).max)
        unbounded = (unbounded | special) & ~fixed
        if opened is not None:
            unbounded = unbounded & (opened == 0)
        lost = self._mark(freedoms.NO_BOUND if rule is freedoms.ACCURACY else rule, unbounded)
        cause = self._join(self._causes(nominal), self._mark(rule, (low != high) & ~fixed))
        if term:
            cause = self._join(cause, self._mark(freedoms.ROUGH, (term.roundings > _FEW_ROUNDINGS) & (low != high)))
        if rule is freedoms.DERIVATIVE:  # Only the ends of its range can occur.
            cause = self._join(cause, self._mark(freedoms.ROUGH, low != high))
        low, high = np.where(fixed, data, low), np.where(fixed, data, high)
        return self._with_range(Lanes(data, self._join(opened, lost)), low, high, cause, term)

    def _read(self, value: Lanes) -> tuple[Bounded, Taint]:
        if value.data.dtype.kind != "f":
            exact = _INTEGER_VIEWS.get(self.name, np.asarray)(value.data).astype(WIDE)
            opened = None if value.taint is None else self.labels.plain(value.taint)
            return Bounded(exact, exact, CLEAN, Term.leaf(exact, exact)), opened
        operand, opened = self.labels.read(value)
        low, high, cause = self._or_flushed(operand.low, operand.high, operand.cause, value.data)
        changed = (low != operand.low) | (high != operand.high) | self.is_precise
        if not np.count_nonzero(changed):
            return operand, opened
        pairs = zip(Term.leaf(low, high).fields, operand.term.fields, strict=True)
        return Bounded(low, high, cause, Term(*(np.where(changed, *pair) for pair in pairs))), opened

    def _or_flushed(self, low: Array, high: Array, cause: Array, data: Array) -> tuple[Array, Array, Array]:
        """Widen the ranges that touch the denormals to zero."""
        tiny = np.finfo(np.float16 if self.relaxed else data.dtype).tiny
        denormal = ((low > 0) & (low < tiny)) | ((high < 0) & (high > -tiny))
        if not np.count_nonzero(denormal):
            return low, high, cause
        marks = self._join(cause, self._mark(rules.DENORMAL, denormal), self._mark(freedoms.ROUGH, denormal))
        return np.where(denormal & (low > 0), 0, low), np.where(denormal & (high < 0), 0, high), np.asarray(marks)

    def _bounds(self, nominal: Lanes) -> tuple[Array, Array, Term | None, rules.Rule]:
        own = freedoms.MINIMUM_PRECISION if self.relaxed else None
        if self.name in _WAVE_TOTALS:
            radius = self._wave_radius(nominal)
            return nominal.data - radius, nominal.data + radius, None, own or freedoms.REDUCTION_ORDER
        if self.name in _DERIVATIVES:
            span = self._slopes()
            return span.low, span.high, None, freedoms.DERIVATIVE
        stated = self._stated(nominal)
        term = self._term()
        if term is None:
            assert stated
            return stated.low, stated.high, None, own or freedoms.ACCURACY
        radius = term.radius(self.width)
        low, high, is_single = term.centre - radius, term.centre + radius, term.roundings <= 1
        if stated and self.name not in self.m.api.accuracy.inherited:
            tight = is_single & (radius != 0)
            # Unless it is precise, the next instruction may get the result unrounded.
            exact = nominal.data if self.is_precise or self.name == "OpFDiv" else term.centre
            low = np.where(tight, np.minimum(stated.low, exact), low)
            high = np.where(tight, np.maximum(stated.high, exact), high)
        rule = freedoms.ACCURACY if np.all(is_single) or self.is_precise else freedoms.REARRANGEMENT
        return low, high, None if self.is_precise else term, own or rule

    def _term(self) -> Term | None:
        terms = [each.term for each in self.operands]
        if self.name in POLYNOMIALS:
            return POLYNOMIALS[self.name](*terms)
        if self.name != "OpFDiv" or not (divide := self.m.api.accuracy.stated.get(self.name)):
            return None
        divisor = self.operands[1]
        inverse = divide(Span.of(np.ones(1), self.width), Span(divisor.low, divisor.high, self.width))
        # A device may divide, or multiply by the inverse, so the quotient's own error is allowed for twice.
        slack = np.abs(inverse.high) * np.finfo(f"f{min(self.width, 32) // 8}").eps
        return terms[0] * Term.leaf(inverse.low - slack, inverse.high + slack)

    def _stated(self, nominal: Lanes) -> Span | None:
        """The bound that the API states for the operation, if it has one."""
        accuracy, spans = self.m.api.accuracy, [Span(each.low, each.high, self.width) for each in self.operands]
        if self.name == "Fract":
            whole = spans[0].map(np.floor)
            return (spans[0] - whole).unless(whole.low != whole.high)
        if self.name in accuracy.stated:
            span = accuracy.stated[self.name](*spans)
        elif self.name in accuracy.inherited and self.name not in POLYNOMIALS:
            span = accuracy.inherited[self.name](*spans)
            error = np.maximum(np.abs(span.high - nominal.data), np.abs(nominal.data - span.low))
            span = Span.of(nominal.data, self.width).within(lambda _: error)
        else:
            return None
        return span.unless(spans[0].high - spans[0].low > _NARROW_ARC) if self.name in _PERIODIC else span

    def _wave_radius(self, nominal: Lanes) -> Array:
        """The wave's own operation, applied to magnitudes, shows whether any order of the lanes has to round."""
        m, operand, limits = self.m, self.operands[1], np.finfo(f"f{self.width // 8}")
        lanes = min(m.batch.wave_size, m.batch.group_lanes)

        def over_wave(numbers: Array) -> Array:
            values = [self.values[0], Lanes(numbers.astype(nominal.data.dtype)), *self.values[2:]]
            return self._run(*values).data.astype(WIDE)

        def active(numbers: Array) -> Array:
            return np.asarray(over_lanes(numbers, m.batch.size)[..., m.active])

        size, grain = np.maximum(np.abs(operand.low), np.abs(operand.high)), grain_of(operand.low)
        spread = active(operand.high - operand.low)
        if self.name.endswith("Add"):
            magnitude, carried = over_wave(size), lanes * spread.max()
            fits = magnitude * limits.eps < 2 * active(grain).min()
        else:
            magnitude = np.abs(nominal.data).astype(WIDE)
            carried = 2 * lanes * magnitude * np.nan_to_num(spread / active(size)).max()
            fits = over_wave(np.where(size == 0, 1, size / grain)) * limits.eps < 2
            extent = over_wave(np.where(size == 0, 1, np.maximum(size, 1 / size)))
            carried = np.where(np.isfinite(extent), carried, np.nan)
        return np.where(fits & (carried == 0), 0, carried + lanes * limits.eps * magnitude)

    def _slopes(self) -> Span:
        """A derivative that is not fine may be that of either row or column of the quad."""
        m, operand, value = self.m, self.operands[0], self.values[0]
        if value.taint is not None or not m.full or m.batch.group_lanes % 4:
            return Span.of(np.array([np.nan]), self.width)
        lows, highs = (
            [over_lanes(each.data, m.batch.size) for each in sides(m, Lanes(end), _DERIVATIVES[self.name], fine=True)]
            for end in (operand.low, operand.high)
        )
        span = Span(lows[0], highs[0], self.width) - Span(lows[1], highs[1], self.width)
        if self.name.endswith("Fine"):
            return span
        low, high = (each.reshape(*each.shape[:-1], -1, 4) for each in (span.low, span.high))
        return Span(low.min(axis=-1).repeat(4, axis=-1), high.max(axis=-1).repeat(4, axis=-1), self.width)

    def _monotonic(self, nominal: Lanes, special: Array) -> Lanes:
        ends = [self._ends(value, operand) for value, operand in zip(self.values, self.operands, strict=True)]
        results = [nominal, *(self._run(*corner) for corner in product(*ends) if max(map(len, ends)) > 1)]
        opened, cause = self._join(*(each.taint for each in results)), self._causes(nominal)
        if nominal.data.dtype.kind != "f":
            unsure = reduce(np.logical_or, (each.data != nominal.data for each in results))
            if Trait.EQUALITY in self.m.step.traits:
                x, y = self.operands
                unsure = unsure | ((x.low <= y.high) & (y.low <= x.high) & ((x.low < x.high) | (y.low < y.high)))
            taint = self._join(opened, None if cause is None else cause * unsure)
            return Lanes(nominal.data, fitted(taint, nominal.data))
        numbers = [each.data.astype(WIDE) for each in results]
        low, high = reduce(np.minimum, numbers), reduce(np.maximum, numbers)
        if self.name == "FAbs":
            low = np.where(self.operands[0].low * self.operands[0].high < 0, 0, low)
        if self.name in _STEPPED:
            cause = self._join(cause, self._mark(freedoms.ROUGH, (low != high) & ~special))
        # The reference device flushes a denormal that another device may pass on.
        flushed = self._anywhere(nominal, lambda data: (data != 0) & (np.abs(data) < np.finfo(data.dtype).tiny))
        opened = self._join(opened, self._mark(rules.DENORMAL, flushed))
        return self._with_range(Lanes(nominal.data, opened), low, high, cause, None)

    def _ends(self, value: Lanes, operand: Bounded) -> list[Lanes]:
        if value.data.dtype.kind != "f" or not np.count_nonzero(operand.low < operand.high):
            return [value]
        span = Span(operand.low, operand.high, 8 * value.data.itemsize).rounded()
        return [Lanes(end.astype(value.data.dtype), value.taint) for end in (span.low, span.high)]

    def _with_range(self, result: Lanes, low: Array, high: Array, cause: Taint, term: Term | None) -> Lanes:
        data, opened = result.data, result.taint
        causes = CLEAN if cause is None else cause * ((low < high) | (data == 0))
        low, high, causes = self._or_flushed(low, high, causes, data)
        negative_zero = self._anywhere(result, lambda each: (each == 0) & np.signbit(each))
        if self.name == "Atan2":
            opened = self._join(opened, self._mark(rules.SIGNED_ZERO, negative_zero))
        either_sign = negative_zero & (low == 0) & (high == 0)
        causes = np.asarray(self._join(causes, self._mark(rules.SIGNED_ZERO, either_sign)))
        low, high = np.where(either_sign, -0.0, low), np.where(either_sign, 0.0, high)
        if term is None and not np.count_nonzero(causes):
            return Lanes(data, fitted(opened, data))
        labels = self.labels.write(data, Bounded(low, high, causes, term or Term.leaf(low, high)))
        if labels is None:
            return Lanes(data, fitted(self._join(opened, self._mark(freedoms.TOO_LARGE, True)), data))
        if opened is not None:
            labels = np.where(opened == 0, labels, np.asarray(self._join(opened, causes)))
        return Lanes(data, labels)

    def _run(self, *values: Lanes) -> Lanes:
        self.observer.has_range = True
        result: Lanes = self.m.step.handler(self.m, *values)
        self.observer.has_range = False
        return result

    def _mixes(self, result: Lanes) -> bool:
        shapes = {each.data.shape[:-1] for each in self.values}
        return self.name in _ACROSS_COMPONENTS or not shapes <= {(), result.data.shape[:-1]}

    def _mixed(self, result: Lanes, flags: Sequence[Array]) -> Array:
        """For each component of the result, whether the flag of an operand that goes into it is set."""
        if self._mixes(result):
            flags = [any_component(each) for each in flags]
        return np.asarray(reduce(np.logical_or, flags, np.zeros(1, np.bool_)))

    def _anywhere(self, result: Lanes, holds: Callable[[Array], Array]) -> Array:
        """For each component of the result, whether something holds of it or of a float that goes into it."""
        found = self._mixed(result, [holds(each.data) for each in self.values if each.data.dtype.kind == "f"])
        return found | holds(result.data) if result.data.dtype.kind == "f" else found

    def _causes(self, result: Lanes) -> Taint:
        causes = [each.cause for each in self.operands if np.count_nonzero(each.cause)]
        if self.name in _WAVE_TOTALS:
            return self._join(*(np.array([label]) for each in causes for label in np.unique(each)))
        return self._join(*(map(self.labels.fold, causes) if self._mixes(result) else causes))

    def _mark(self, rule: rules.Rule, where: Array | bool) -> Taint:
        return self.observer.mark(rule, self.m.instruction.index, where)

    def _join(self, *taints: Taint) -> Taint:
        return reduce(self.labels.join, taints, None)
