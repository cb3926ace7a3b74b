"""Whether the device's wrong values are ones that its API lets it compute."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import WAVE_SIZES, Choices, Intermediates
from shadertrial.devices.reference.findings import Observation
from shadertrial.devices.reference.observer import Observer
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.taint import Origin
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array
from shadertrial.routes.replay import accuracy
from shadertrial.routes.replay.experiment import Buffers, Experiment, Observed
from shadertrial.routes.replay.injection import search
from shadertrial.routes.replay.places import locate
from shadertrial.routes.replay.records import PermittedBehaviour
from shadertrial.shaders.spirv import Instruction

ACCURACY = "accuracy"
_ROUNDING = "rounding-mode"
_STEPWISE = "stepwise-rounding"


class _Way(Struct, frozen=True):
    """One way to decide what the API leaves open."""

    rule: str
    phrase: str
    choose: Callable[[Choices], Choices]


class _Reason(Struct, frozen=True):
    """Why one element may have the device's value."""

    rule: str
    sentence: str
    instructions: Sequence[Instruction]


def _way(rule: str, phrase: str, **changes: object) -> _Way:
    return _Way(rule, phrase, lambda choices: replace(choices, **changes))


_ARITHMETIC_WAYS = (
    _way(rules.DENORMAL.name, "denormals kept", flush_denormals=frozenset()),
    _way(rules.DENORMAL.name, "denormals flushed to zero", flush_denormals=frozenset({16, 32, 64})),
    _way(rules.SIGNED_ZERO.name, "the sign of zero ignored", positive_zeros=True),
    _way(rules.FUSED.name, "products fused with sums", intermediates=Intermediates.FUSED),
    _way(_STEPWISE, "an instruction's steps rounded and not fused", intermediates=Intermediates.STEPWISE),
    _way(rules.WIDER_INTERMEDIATE.name, "16-bit intermediates kept at 32 bits", intermediates=Intermediates.WIDE),
    _way(_ROUNDING, "rounding toward zero", round_toward_zero=True),
)
"""A device may make these choices anew at each instruction, so each element may be explained by a different one."""

_REMEDIES = {
    rules.DENORMAL.name: "take the denormal cases out of the test, or accept both results",
    rules.NAN_OR_INFINITY.name: "take the NaN and infinity cases out of the test, or mark them unsupported on {api}",
    rules.UNSPECIFIED_RESULT.name: "keep the operands where the function is defined",
    rules.WAVE_SIZE.name: "make the test hold at any wave size, or require the size that it needs",
    rules.ATOMIC_ORDER.name: "check only values that do not depend on the order of invocations",
}
_ANY_RESULT = (rules.NAN_OR_INFINITY, rules.UNSPECIFIED_RESULT)
"""Under these rules any result will do (Vulkan, "Floating-Point Behaviour"), so there is no alternative to replay."""
_UNSURE = (*_ANY_RESULT, rules.DENORMAL)


class PermittedResults:
    """Sorts the wrong elements into those that are permitted, those that are surely not, and the rest."""

    def __init__(self, experiment: Experiment, open_choices: Sequence[Observation]) -> None:
        self._experiment, self._api = experiment, experiment.program.api.name
        self._settled = rules.WAVE_SIZE.name if experiment.request.device.wave_size else ""
        """The choice that the device is known to have made."""
        self._choices = [each for each in open_choices if each.finding.rule != self._settled]

    def permitted(self) -> PermittedBehaviour | None:
        return self._by_schedule() or self._by_arithmetic()

    def caveats(self) -> Iterator[str]:
        """The reasons why no wrong element is surely beyond what the API permits. There are none if one is."""
        experiment = self._experiment
        if self.borderline:
            open_choice = f"a choice that {self._api} leaves open"
            yield f"every wrong element is near the permitted accuracy, or depends on {open_choice}"
        if experiment.observed:
            return
        yield from (f"a checked value depends on an open choice ({each.finding.rule})" for each in self._choices[:1])
        for way, buffers in self._open_schedules:
            if experiment.passes(buffers) != experiment.passes(experiment.clean.buffers):
                yield f"the test's result changes with {way.phrase}, which {self._api} permits"
        if accuracy.inexact(experiment, experiment.clean.executed):
            yield "the wrong values are not known, and may be within the permitted accuracy"

    @cached_property
    def borderline(self) -> bool:
        for seen, span in zip(self._experiment.observed, self._ranges, strict=True):
            unsure, clean = span.possible.copy(), seen.within(self._experiment.clean.buffers)
            for _, buffers in self._open_schedules:
                unsure |= ~seen.equal(seen.within(buffers), clean)
            for each in self._choices:
                unsure |= np.isin(seen.start + np.arange(len(unsure)), each.elements.get(seen.buffer, ()))
            if any(not unsure[index] and not self._origins(seen, index, _UNSURE) for index in seen.wrong):
                return False
        return bool(self._experiment.observed)

    @property
    def _open_schedules(self) -> list[tuple[_Way, Buffers]]:
        return [(way, each) for way, _, each in self._schedule_replays if each and way.rule != self._settled]

    def _schedules(self) -> Iterator[tuple[_Way, str]]:
        """The ways to schedule a whole dispatch, each with any reason to doubt that the device does so."""
        experiment = self._experiment
        own = experiment.request.device.wave_size
        if any(name.startswith("GroupNonUniform") for name in experiment.module.capabilities):
            for size in sorted(WAVE_SIZES, key=lambda size: size != experiment.choices.wave_size):
                doubt = f"the device reports a wave size of {own}" if own and own != size else ""
                yield _way(rules.WAVE_SIZE.name, f"waves of {size}", wave_size=size), doubt
            if experiment.program.group_lanes > experiment.program.group_size[0]:
                doubt = "HLSL expects rows to share a wave, and few drivers part them"
                for junk in (None, 0):  # A lane that is not there reads as one's own, or as zero.
                    yield _way("wave-layout", "a wave for each row of the workgroup", row_waves=True, junk=junk), doubt
        if any(Trait.ATOMIC in traits_of(each.name) for each in experiment.clean.executed):
            yield _way(rules.ATOMIC_ORDER.name, "atomics in the opposite order", reverse_atomics=True), ""

    def _by_schedule(self) -> PermittedBehaviour | None:
        experiment, replays = self._experiment, self._schedule_replays
        passing = [way for way, _, buffers in replays if experiment.passes(buffers)]
        clean_passes = experiment.passes(experiment.clean.buffers)
        if not passing and not clean_passes:
            return None
        contrast = "it gets the expected values " + ("by default" if clean_passes else f"with {passing[0].phrase}")
        for way, doubt, buffers in replays:
            own = way.choose(experiment.choices) == experiment.choices
            if experiment.reproduces(buffers):
                permitted = f"{way.phrase}, which {self._api} permits"
                evidence = f"with {permitted}, the reference device gets the device's values"
            elif own and not clean_passes and experiment.request.device.wave_size:
                evidence, doubt = f"with the device's {way.phrase}, the reference device fails", "its values differ"
            else:
                continue
            remedy = _REMEDIES.get(way.rule, "give the test a workgroup of one row")
            return PermittedBehaviour(
                rules=(way.rule,), evidence=(evidence, contrast), remedy=remedy, doubts=(doubt,) if doubt else ()
            )
        return None

    def _by_arithmetic(self) -> PermittedBehaviour | None:
        reasons: dict[str, _Reason] = {}
        tolerances = []
        for seen, span in zip(self._experiment.observed, self._ranges, strict=True):
            replayed, attainable = self._replayed(seen)
            for index in seen.wrong.tolist():
                reason = (
                    self._reason(seen, index, replayed, span) if attainable[index] or span.permitted[index] else None
                )
                if reason is None:
                    return None
                reasons.setdefault(reason.rule, reason)
                if reason.rule in (ACCURACY, _ROUNDING, _STEPWISE, rules.FUSED.name) and span.tolerance:
                    tolerances.append(f"give the result `{seen.mismatch.result}` {span.tolerance}")
        if not reasons:
            return None
        remedies = dict.fromkeys(
            [*(_REMEDIES[rule].format(api=self._api) for rule in reasons if rule in _REMEDIES), *tolerances]
        )
        doubts = []
        if len(self._experiment.observed) < len(self._experiment.request.device.mismatches):
            doubts.append("some of the wrong values are not known")
        if rival := self._rival(reasons):
            doubts.append(rival)
        return PermittedBehaviour(
            rules=tuple(sorted(reasons)),
            evidence=tuple(each.sentence + locate(self._experiment, each.instructions) for each in reasons.values()),
            remedy="; ".join(remedies) or "check only values that do not depend on it",
            doubts=tuple(doubts),
        )

    def _rival(self, reasons: Collection[str]) -> str:
        """Where any result will do, nothing has been replayed, so a fault that fits as well casts a doubt."""
        experiment = self._experiment
        if any(rule.name in reasons for rule in _ANY_RESULT):
            for fault in search(experiment, experiment.reproduces, lambda each: each.loses_work):
                return f"{fault.phrase} would give the same values"
        return ""

    def _replayed(self, seen: Observed) -> tuple[list[tuple[_Way, Array]], Array]:
        """Which elements each way turns between the device's value and a right one, and which can be right."""
        experiment, clean = self._experiment, self._experiment.clean.buffers
        same, attainable = seen.equal(seen.within(clean), seen.actual), ~experiment.wrong_in(seen, clean)
        replayed = []
        for way, buffers in self._arithmetic_replays:
            right = ~experiment.wrong_in(seen, buffers)
            replayed.append((way, np.where(same, right, seen.equal(seen.within(buffers), seen.actual))))
            attainable |= right
        return replayed, attainable

    def _reason(
        self, seen: Observed, index: int, replayed: Sequence[tuple[_Way, Array]], span: accuracy.Range
    ) -> _Reason | None:
        experiment, element = self._experiment, f"{seen.buffer}[{index}]"
        instructions, denormal = experiment.module.instructions, self._origins(seen, index, (rules.DENORMAL,))
        for way in (way for way, decides in replayed if decides[index]):
            same = seen.equal(seen.within(experiment.clean.buffers), seen.actual)[index]
            sentence = (
                f"the reference device gets the device's {element}, and the expected one with {way.phrase}"
                if same
                else f"the reference device gets the device's {element} with {way.phrase}"
            )
            makers = [instructions[each.instruction] for each in denormal] or self._inexact_makers(seen, index)
            return _Reason(way.rule, f"{sentence}, which {self._api} permits", makers[:1])
        if span.permitted[index] and not denormal:
            makers = self._inexact_makers(seen, index)
            names = ", ".join(dict.fromkeys(each.name for each in makers)) or "its operations"
            return _Reason(
                ACCURACY, f"{element} is within the accuracy that {self._api} permits for {names}", makers[:1]
            )
        for origin in denormal if span.permitted[index] else self._any_result(seen, index):
            assert origin.rule
            maker = instructions[origin.instruction]
            return _Reason(origin.rule.name, f"{element} comes from {maker.name}, which {origin.detail}", [maker])
        return None

    def _inexact_makers(self, seen: Observed, index: int) -> list[Instruction]:
        return accuracy.inexact(self._experiment, self._experiment.traced.makers(seen.buffer, [seen.start + index]))

    def _any_result(self, seen: Observed, index: int) -> list[Origin]:
        """A NaN somewhere behind an element excuses it only if the error itself is about one."""
        bits = np.array([seen.expected[index], seen.actual[index]])
        special = seen.is_float and not np.isfinite(seen.numbers(bits)).all()
        return self._origins(seen, index, _ANY_RESULT if special else (rules.UNSPECIFIED_RESULT,))

    def _origins(self, seen: Observed, index: int, wanted: Sequence[rules.Rule]) -> list[Origin]:
        observer, taints = self._tainted
        labels = taints[seen.buffer][seen.start + index] if seen.buffer in taints else np.zeros(1, np.int32)
        return [origin for origin in observer.labels.origins_of(labels) if origin.rule in wanted]

    @cached_property
    def _tainted(self) -> tuple[Observer, dict[str, Array]]:
        observer = Observer(undefined=True, choices=True)
        return observer, dict(self._experiment.program.observe(self._experiment.choices, observer).taints)

    @cached_property
    def _schedule_replays(self) -> list[tuple[_Way, str, Buffers | None]]:
        experiment = self._experiment
        return [(way, doubt, experiment.replay(way.choose(experiment.choices))) for way, doubt in self._schedules()]

    @cached_property
    def _arithmetic_replays(self) -> list[tuple[_Way, Buffers]]:
        experiment = self._experiment
        has_floats = any(type.kind == "Float" for type in experiment.module.types.values())
        replays = ((way, experiment.replay(way.choose(experiment.choices))) for way in _ARITHMETIC_WAYS if has_floats)
        return [(way, buffers) for way, buffers in replays if buffers]

    @cached_property
    def _ranges(self) -> list[accuracy.Range]:
        return accuracy.ranges(self._experiment) if self._experiment.observed else []
