"""Which of the API's freedoms explain a device's wrong values. Only a replay or a tight range counts as showing it."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, permutations

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import WAVE_SIZES, Intermediates
from shadertrial.devices.reference.swaps import Swap
from shadertrial.devices.reference.values import Array
from shadertrial.errors import Error
from shadertrial.pipeline.model import Rule
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.atomic_orders import OrderSearch
from shadertrial.routes.replay.bounds.elements import Bounds
from shadertrial.routes.replay.bounds.monitor import Monitor
from shadertrial.routes.replay.bounds.precision import at_16_bits, is_relaxed
from shadertrial.routes.replay.experiment import Buffers, Experiment, Observed
from shadertrial.routes.replay.injection import search
from shadertrial.routes.replay.records import (
    Caveat,
    CaveatKind,
    ElementBounds,
    Fit,
    Freedom,
    PermittedBehaviour,
    Reason,
    Tolerance,
    Way,
)
from shadertrial.routes.replay.tolerance import as_floats, least_tolerance

_ARITHMETIC_WAYS: Mapping[Way, tuple[rules.Rule, dict[str, object]]] = {
    Way.DENORMALS_KEPT: (rules.DENORMAL, {"flush_denormals": frozenset()}),
    Way.DENORMALS_FLUSHED: (rules.DENORMAL, {"flush_denormals": frozenset({16, 32, 64})}),
    Way.UNSIGNED_ZERO: (rules.SIGNED_ZERO, {"positive_zeros": True}),
    Way.FUSED: (rules.FUSED, {"intermediates": Intermediates.FUSED}),
    Way.STEPWISE: (rules.UNFUSED, {"intermediates": Intermediates.STEPWISE}),
    Way.WIDE: (rules.WIDER_INTERMEDIATE, {"intermediates": Intermediates.WIDE}),
    Way.TOWARD_ZERO: (freedoms.ACCURACY, {"round_toward_zero": True}),
}
"""A device may make these choices anew at each instruction, so each element may be explained by a different one."""
_ANY_RESULT = (rules.NAN_OR_INFINITY.name, rules.UNSPECIFIED_RESULT.name)
"""Under these rules any result will do (Vulkan, "Floating-Point Behaviour"), so there is no alternative to replay."""
_DERIVATIVES = ("OpDPdx", "OpDPdy", "OpFwidth")
_QUADS_ARE_SQUARES = re.compile(r"s_6_(?:[6-9]|\d\d)")
"""HLSL says which invocations of a workgroup form a quad only from shader model 6.6 on."""
_WITHOUT_ACCURACY = re.compile(r"[AH]?(?i:sin|cos|tan)h?|Determinant")
"""The functions for which an API states no accuracy, for some operands or for all, by their names in either format."""
_SMALL_ERROR = 2.0**-11
"""Any result of such a function is permitted, but one that is further off than this may as well be a fault."""
_FEW_LANES = 4
"""Every order of so many invocations is tried."""


class _Schedule(Struct, frozen=True):
    """One way to schedule a whole dispatch, or to rasterise a whole draw."""

    reason: Reason
    changes: dict[str, object]
    caveat: Caveat | None = None


class PermittedResults:
    def __init__(self, experiment: Experiment, bounds: Bounds, elements: Sequence[ElementBounds]) -> None:
        self._experiment, self._bounds, self._elements = experiment, bounds, elements
        self._rules = {freedom.rule for each in elements for freedom in each.freedoms}

    def permitted(self) -> PermittedBehaviour | None:
        return self._by_schedule() or self._by_atomics() or self._by_arithmetic()

    def _rival_fault(self) -> tuple[Caveat, ...]:
        """A doubt, if a device that drops some of the work would get the same values."""
        rivals = search(self._experiment, self._experiment.reproduces, lambda each: each.loses_work)
        return tuple(Caveat(CaveatKind.FAULT_FITS, each.phrase) for each in islice(rivals, 1))

    # Schedules

    def _by_schedule(self) -> PermittedBehaviour | None:
        experiment = self._experiment
        passing, fitting = experiment.passes(experiment.clean.buffers), None
        usual = None
        for schedule in self._schedules():
            buffers = experiment.replay(replace(experiment.choices, **schedule.changes))
            if not passing and experiment.passes(buffers):
                passing, usual = True, schedule.reason
            if not fitting and experiment.reproduces(buffers):
                fitting = schedule
            if passing and fitting:
                caveats: tuple[Caveat, ...] = (fitting.caveat,) if fitting.caveat else ()
                if usual and usual.rule != fitting.reason.rule:
                    caveats = (Caveat(CaveatKind.UNUSUAL_ORDER),)
                if not caveats and fitting.reason.way is Way.ROW_WAVES:
                    # A read of a lane that is not there gives zero or one's own value, and so do many faults.
                    caveats = self._rival_fault()
                return PermittedBehaviour(reasons=(fitting.reason,), expected_with=usual, caveats=caveats)
        if usual and usual.way is Way.WAVE_SIZE and experiment.request.device.wave_size:
            own = Reason(rule=usual.rule, way=Way.WAVE_SIZE, size=experiment.choices.wave_size)
            return PermittedBehaviour(reasons=(own,), expected_with=usual, caveats=(Caveat(CaveatKind.OTHER_VALUES),))
        return None

    def _schedules(self) -> Iterator[_Schedule]:
        experiment = self._experiment
        if experiment.draws:
            yield from self._rasterisers()
            return
        if rules.ATOMIC_ORDER.name in self._rules:
            yield _Schedule(Reason(rule=rules.ATOMIC_ORDER.name, way=Way.ATOMICS_REVERSED), {"reverse_atomics": True})
            for order in _other_orders(experiment.program.group_lanes):
                yield _Schedule(Reason(rule=rules.ATOMIC_ORDER.name, way=Way.OTHER_ORDER), {"invocation_order": order})
        if not any(each.on_waves for each in self._elements):
            return
        reported = experiment.request.device.wave_size
        for size in sorted(WAVE_SIZES, key=lambda size: size != experiment.choices.wave_size):
            caveat = Caveat(CaveatKind.REPORTED_WAVE_SIZE, str(reported)) if reported not in (0, size) else None
            yield _Schedule(
                Reason(rule=rules.WAVE_SIZE.name, way=Way.WAVE_SIZE, size=size), {"wave_size": size}, caveat
            )
        layout, group_size = freedoms.WAVE_LAYOUT.name, experiment.program.group_size
        has_quads = any("Quad" in each.name or each.name.startswith(_DERIVATIVES) for each in experiment.clean.executed)
        are_squares = has_quads and _QUADS_ARE_SQUARES.search(experiment.request.subject.text)
        quads = Caveat(CaveatKind.QUADS_PARTED) if are_squares else None
        if experiment.program.group_lanes > group_size[0]:
            for junk in (None, 0):  # A lane that is not there reads as one's own, or as zero.
                yield _Schedule(Reason(rule=layout, way=Way.ROW_WAVES), {"row_waves": True, "junk": junk}, quads)
            for order in _tilings(*group_size):
                yield _Schedule(Reason(rule=layout, way=Way.TILED_WAVES), {"invocation_order": order}, quads)
        for order in _other_orders(experiment.program.group_lanes):
            reason = Reason(rule=layout, way=Way.OTHER_ORDER)
            yield _Schedule(reason, {"invocation_order": order}, Caveat(CaveatKind.UNUSUAL_ORDER))

    def _rasterisers(self) -> Iterator[_Schedule]:
        if {freedoms.COVERAGE.name, freedoms.RASTER_PRECISION.name} & self._rules:
            yield _Schedule(Reason(rule=rules.FILL_RULE.name, way=Way.OTHER_FILL_RULE), {"other_fill_rule": True})
            yield _Schedule(Reason(rule=rules.SUBPIXEL_PRECISION.name, way=Way.COARSE_GRID), {"coarse_grid": True})

    def _by_atomics(self) -> PermittedBehaviour | None:
        """The orders that no schedule covers. An order that fails with other values leaves a doubt."""
        experiment, order = self._experiment, rules.ATOMIC_ORDER.name
        found = [next((each for each in element.freedoms if each.rule == order), None) for element in self._elements]
        if not experiment.observed or not all(found) or experiment.draws:
            return None
        reversed_order = experiment.replay(replace(experiment.choices, reverse_atomics=True))
        if not reversed_order:
            return None
        reason = Reason(rule=order, freedom=found[0])
        if all(self._has_same_values(seen, reversed_order) for seen in experiment.observed):
            return PermittedBehaviour(reasons=(replace(reason, way=Way.SAME_VALUES),))
        if not experiment.passes(experiment.clean.buffers):
            return None
        if OrderSearch(experiment).finds_order():
            return PermittedBehaviour(reasons=(replace(reason, way=Way.OTHER_ORDER),))
        if experiment.passes(reversed_order):
            return None
        caveat = Caveat(CaveatKind.OTHER_VALUES)
        return PermittedBehaviour(reasons=(replace(reason, way=Way.FAILS_REVERSED),), caveats=(caveat,))

    def _has_same_values(self, seen: Observed, reversed_order: Buffers) -> bool:
        """Atomics that hand out slots can put the same values in any order."""
        own = seen.within(self._experiment.clean.buffers)
        depends_on_order = not np.array_equal(own, seen.within(reversed_order))
        return depends_on_order and sorted(own) == sorted(seen.actual) == sorted(seen.expected)

    # Arithmetic

    def _by_arithmetic(self) -> PermittedBehaviour | None:
        experiment, elements = self._experiment, iter(self._elements)
        if not experiment.observed or any(each.device in (Fit.CERTAIN, Fit.IMPOSSIBLE) for each in self._elements):
            return None
        reasons: dict[str, Reason] = {}
        tolerances: list[Tolerance] = []
        for seen in experiment.observed:
            decided = self._decided(seen)
            for position, element in zip(range(len(seen.wrong)), elements, strict=False):
                ways = [reason for reason, decides in decided if decides[position]]
                if not (reason := self._reason(seen, position, element, ways)):
                    return None
                reasons.setdefault(reason.rule, reason)
            tolerances += filter(None, [self._tolerance(seen)])
        caveats: list[Caveat] = []
        if sum(not each.in_image for each in experiment.observed) < len(experiment.request.device.mismatches):
            caveats.append(Caveat(CaveatKind.VALUES_UNKNOWN))
        if not reasons.keys().isdisjoint(_ANY_RESULT):
            # Where any result will do, nothing has been replayed, so a fault that fits as well casts a doubt.
            caveats += self._rival_fault()
        return PermittedBehaviour(reasons=tuple(reasons.values()), tolerances=tuple(tolerances), caveats=tuple(caveats))

    def _decided(self, seen: Observed) -> list[tuple[Reason, Array]]:
        """For each way, the wrong elements that it turns from the device's value to a right one, or the reverse."""
        experiment = self._experiment
        clean, actual = seen.within(experiment.clean.buffers)[seen.wrong], seen.actual[seen.wrong]
        same, is_right = seen.equal(clean, actual), ~experiment.fails(seen, clean)
        found = []
        for reason, buffers in self._arithmetic_replays:
            bits = seen.within(buffers)[seen.wrong]
            found.append((reason, np.where(same, ~experiment.fails(seen, bits), is_right & seen.equal(bits, actual))))
        return found

    def _reason(self, seen: Observed, position: int, element: ElementBounds, ways: Sequence[Reason]) -> Reason | None:
        def first(*names: str) -> Freedom | None:
            return next((each for name in names for each in element.freedoms if each.rule == name), None)

        rounding = first(
            freedoms.MINIMUM_PRECISION.name,
            freedoms.REDUCTION_ORDER.name,
            freedoms.REARRANGEMENT.name,
            freedoms.ACCURACY.name,
        )
        if ways:
            return replace(ways[0], element=element.name, freedom=first(ways[0].rule) or rounding)
        if element.device is element.expected is Fit.POSSIBLE and not element.is_open and rounding:
            return Reason(rule=rounding.rule, element=element.name, freedom=rounding)
        # A NaN somewhere behind an element excuses it only if the error itself is about one.
        pair = np.array([seen.expected[seen.wrong[position]], seen.actual[seen.wrong[position]]])
        is_special = seen.is_float and not np.isfinite(as_floats(pair)).all()
        if element.is_right and (anything := first(*_ANY_RESULT) if is_special else first(_ANY_RESULT[1])):
            return Reason(rule=anything.rule, way=Way.ANY_RESULT, element=element.name, freedom=anything)
        unbounded = first(freedoms.NO_BOUND.name)
        is_near = seen.is_float and math.isclose(*as_floats(pair), rel_tol=_SMALL_ERROR, abs_tol=_SMALL_ERROR)
        if unbounded and _WITHOUT_ACCURACY.fullmatch(unbounded.instruction) and element.is_right and is_near:
            return Reason(rule=unbounded.rule, element=element.name, freedom=unbounded)
        return None

    @cached_property
    def _arithmetic_replays(self) -> list[tuple[Reason, Buffers]]:
        experiment, found = self._experiment, list[tuple[Reason, Buffers | None]]()
        executed = experiment.clean.executed
        if relaxed := [each.index for each in executed if is_relaxed(experiment.module, each)]:
            buffers = experiment.replay(swaps=dict.fromkeys(relaxed, at_16_bits))
            found.append((Reason(rule=freedoms.MINIMUM_PRECISION.name, way=Way.SIXTEEN_BITS), buffers))
        if freedoms.DERIVATIVE.name in self._rules:
            fine: dict[int, Swap] = {
                each.index: lambda call: call.run(*call.operands, name=f"{call.instruction.name}Fine")
                for each in executed
                if each.name in _DERIVATIVES
            }
            found.append((Reason(rule=freedoms.DERIVATIVE.name, way=Way.FINE), experiment.replay(swaps=fine)))
        if any(type.kind == "Float" for type in experiment.module.types.values()):
            for way, (rule, changes) in _ARITHMETIC_WAYS.items():
                found.append(
                    (Reason(rule=rule.name, way=way), experiment.replay(replace(experiment.choices, **changes)))
                )
        if freedoms.REARRANGEMENT.name in self._rules:
            with suppress(Error):
                replay = Monitor(experiment.program, cancelling=True).run(experiment.choices, experiment.step_limit)
                found.append((Reason(rule=freedoms.REARRANGEMENT.name, way=Way.CANCELLED), replay.buffers))
        return [(reason, buffers) for reason, buffers in found if buffers]

    def _tolerance(self, seen: Observed) -> Tolerance | None:
        """The least tolerance under which the range of every element passes, if all have one."""
        limits = self._bounds.limits(seen.buffer)[seen.start + np.arange(len(seen.actual))]
        if not seen.is_float or not seen.mismatch.rule or limits.is_open[seen.wrong].any():
            return None
        ends, expected = np.stack([limits.low, limits.high]), np.stack([seen.expected] * 2)
        bounded = ~limits.is_open
        found = least_tolerance(seen.format, expected[:, bounded], ends[:, bounded], Rule(seen.mismatch.rule))
        return Tolerance(seen.mismatch.result, *found) if found else None


def _tilings(width: int, height: int, depth: int) -> Iterator[tuple[int, ...]]:
    """The invocations of a workgroup tile by tile, for each size of tile that divides it."""
    indices = np.arange(width * height * depth).reshape(depth, height, width)
    for across in (each for each in (1, 2, 4, 8, 16) if width % each == 0 and each < width):
        for down in (each for each in {2, 4, 8, 16, height} if height % each == 0 and each > 1):
            tiles = indices.reshape(depth, height // down, down, width // across, across).swapaxes(2, 3)
            yield tuple(tiles.ravel().tolist())


def _other_orders(lanes: int) -> Iterator[tuple[int, ...]]:
    """Every order of a few invocations. For more: reversed, rotated, and dealt out in turn."""
    if lanes <= _FEW_LANES:
        yield from list(permutations(range(lanes)))[1:]
        return
    yield tuple(reversed(range(lanes)))
    for step in (1, 2, 3, 4, lanes // 2, lanes - 1):
        yield tuple((lane + step) % lanes for lane in range(lanes))
        yield tuple(sorted(range(lanes), key=lambda lane: (lane % step, lane)))
