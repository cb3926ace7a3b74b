"""From what a run noticed to the findings that can reach a checked value.

A taint that reaches a checked element, a branch or an address only makes a suspect. The dispatch is then replayed with
other junk in place of undefined values, or with the choice made the other way, and a finding needs a checked element
to change. What was noticed but cannot be replayed (a NaN that Vulkan may ignore) rests on its taint alone.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import WAVE_SIZES, Choices
from shadertrial.devices.reference.observer import Observer
from shadertrial.devices.reference.program import STEP_LIMIT, Program, Replay
from shadertrial.devices.reference.taint import Origin
from shadertrial.devices.reference.values import Array
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Buffer
from shadertrial.pipeline.rules import check_results, differences
from shadertrial.records import Finding
from shadertrial.shaders.spirv import Instruction, SourceLine, render

MAX_INVOCATIONS_FOR_CHOICES = 1 << 16
"""A larger dispatch is examined for undefined behaviour only, since every choice would cost another run."""
_JUNK = (0xFF, 0x5A)
"""As integers -1 and a large positive number, as floats a NaN and a large one, as booleans true and false."""
_FINDINGS_PER_RULE = 8
_MAX_ELEMENTS = 1 << 16
"""How many of the elements that break one rule are looked at."""

Elements = Mapping[str, Array]
"""By buffer, indices in the sense of `Replay.makers`."""


class Observation(Struct, frozen=True, kw_only=True):
    finding: Finding
    instruction: Instruction
    elements: Mapping[str, tuple[int, ...]] = {}
    """The checked elements that it reaches, by buffer. Empty if it is not confined to particular values."""
    alternative: Choices | None = None
    """The choices under which those elements changed."""


class Examination(Struct, frozen=True, kw_only=True):
    buffers: tuple[Buffer, ...]
    observations: tuple[Observation, ...]
    """Undefined behaviour first."""
    complete: bool
    """False if the dispatch is too large for choices to be examined, or a buffer too large for races."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(observation.finding for observation in self.observations)


def examine(
    program: Program,
    choices: Choices | None = None,
    *,
    printed: Collection[str] | None = None,
    step_limit: int = STEP_LIMIT,
) -> Examination:
    """Run the program, and report what it does that is undefined or left to the implementation.

    The buffers that result rules compare are checked, and so is every bit of those named in `printed`, which FileCheck
    reads. By default those are none if the pipeline has rules, and otherwise all.
    """
    return _Examiner(program, choices or Choices(), printed, step_limit).examination()


class _Examiner:
    def __init__(self, program: Program, choices: Choices, printed: Collection[str] | None, step_limit: int) -> None:
        self.program, self.choices, pipeline = program, choices, program.pipeline
        if printed is None:
            printed = () if pipeline.results else [buffer.name for buffer in pipeline.buffers]
        self.printed = set(printed)
        self.checked = self.printed.union(*((result.actual, result.expected) for result in pipeline.results))
        small = program.invocations <= MAX_INVOCATIONS_FOR_CHOICES
        self.observer = Observer(undefined=True, choices=small)
        self.first = program.observe(choices, self.observer, step_limit=step_limit)
        if self.observer.late_races:
            self.observer = Observer(undefined=True, choices=small, hindsight=self.observer.late_races)
            self.first = program.observe(choices, self.observer, step_limit=step_limit)
        self.step_limit = min(step_limit, 10 * self.first.steps + 10_000)
        self.taints = {name: labels for name, labels in self.first.taints.items() if name in self.checked}

    def examination(self) -> Examination:
        observer = self.observer
        self.steering = list(observer.labels.origins_of(np.array([*observer.steering], np.int32)))
        suspects = [*self._reaching(None), *self.steering]
        found = [
            *self._events(),
            *(self._undefined() if any(each.rule.undefined for each in suspects if each.rule) else ()),
        ]
        for rule in dict.fromkeys(each.rule for each in suspects if each.rule and not each.rule.undefined):
            found += self._tainted_choice(rule)
        for rule, origins in observer.open_choices.items():
            found += self._open_choice(rule, origins)
        return Examination(
            buffers=self.first.buffers,
            observations=tuple(_distinct(found)),
            complete=observer.choices and not self.first.races_unchecked,
        )

    def _reaching(self, elements: Elements | None) -> list[Origin]:
        """The origins of the taints on these checked elements, or on any."""
        labels = [
            (labels if elements is None else labels[elements[name]]).ravel()
            for name, labels in self.taints.items()
            if elements is None or name in elements
        ]
        return list(self.observer.labels.origins_of(np.concatenate(labels))) if labels else []

    def _reached_by(self, origin: Origin, among: Elements | None) -> Elements:
        reached = {}
        for name, labels in self.taints.items():
            if among is None or name in among:
                marked = np.flatnonzero(self.observer.labels.holding(origin, labels).any(axis=1))
                reached[name] = marked if among is None else np.intersect1d(marked, among[name])
        return {name: indices for name, indices in reached.items() if len(indices)}

    def _replay(self, choices: Choices) -> Replay | None:
        """None if it does not end, or cannot run with these choices."""
        try:
            observer = Observer(hindsight=self.observer.hindsight if choices.junk is not None else None)
            return self.program.observe(choices, observer, step_limit=self.step_limit)
        except UnsupportedError:
            return None

    def _changed(self, other: Replay, *, even_if_wrong: bool) -> Elements:
        """The checked elements that differ in a way that the test can tell. `even_if_wrong`: both may break a rule."""
        changed = {}
        for ours, theirs in zip(self.first.buffers, other.buffers, strict=True):
            if ours.name not in self.checked or ours == theirs:
                continue
            indices = _differing(ours, theirs)
            if ours.name not in self.printed:
                before, after = (self._broken(replay, ours.name) for replay in (self.first, other))
                indices = np.array(
                    sorted(set(indices.tolist()) & (before | after if even_if_wrong else before ^ after))
                )
            if len(indices):
                changed[ours.name] = indices
        return changed

    def _broken(self, replay: Replay, name: str) -> set[int]:
        """The elements of a buffer at which a result rule over it is broken."""
        broken = set()
        for result in self.program.pipeline.results:
            if name in (result.actual, result.expected):
                expected, actual = replay.buffer(result.expected), replay.buffer(result.actual)
                blocks = (b"".join(expected.data), b"".join(actual.data))
                broken |= {each.index for each in differences(result, actual.format, *blocks, _MAX_ELEMENTS)[1]}
        return broken

    def _events(self) -> Iterator[Observation]:
        for origin, buffer in self.observer.events.values():
            if self.checked and (buffer is None or buffer in self.checked):
                yield self._observation(origin, {})

    def _undefined(self) -> Iterator[Observation]:
        for junk in _JUNK:
            choices = replace(self.choices, junk=junk)
            other = self._replay(choices)
            changed = self._changed(other, even_if_wrong=True) if other else {}
            if changed or not other:
                origins = [each for each in self._reaching(changed) if each.rule and each.rule.undefined]
                origins = origins or [each for each in self.steering if each.rule and each.rule.undefined]
                for origin in _first_at_each_instruction(origins):
                    yield self._observation(origin, self._reached_by(origin, changed) or changed, choices)

    def _tainted_choice(self, rule: rules.Rule) -> Iterator[Observation]:
        if rule.alternative is None:
            for origin in [each for each in self._reaching(None) if each.rule is rule][:1]:
                yield self._observation(origin, self._reached_by(origin, None))
            return
        choices = rule.alternative(self.choices)
        other = self._replay(choices)
        if changed := self._changed(other, even_if_wrong=False) if other else {}:
            origins = (each for each in chain(self._reaching(changed), self.steering) if each.rule is rule)
            if origin := next(origins, None):
                yield self._observation(origin, changed, choices)

    def _open_choice(self, rule: rules.Rule, origins: Mapping[int, Origin]) -> Iterator[Observation]:
        for choices in [rule.alternative(self.choices)] if rule.alternative else self._other_waves(origins):
            other = self._replay(choices)
            if changed := self._changed(other, even_if_wrong=False) if other else {}:
                yield self._observation(self._maker(origins, changed), changed, choices)
                return

    def _other_waves(self, origins: Mapping[int, Origin]) -> list[Choices]:
        """The other sizes worth a replay: the two extremes, or all if the test fails at this one."""
        lanes, own = self.program.group_lanes, self.choices.wave_size
        fails = check_results(replace(self.program.pipeline, buffers=self.first.buffers))
        sizes = [WAVE_SIZES[0], WAVE_SIZES[-1], *(WAVE_SIZES[1:-1] if fails else ())]
        told = any(origin.detail.startswith("is Subgroup") for origin in origins.values())
        return [replace(self.choices, wave_size=n) for n in sizes if n != own and (told or lanes > min(n, own))]

    def _maker(self, origins: Mapping[int, Origin], changed: Elements) -> Origin:
        if len(origins) > 1:
            traced = self.program.run(self.choices, trace=origins.keys(), step_limit=self.step_limit)
            for name, indices in changed.items():
                for instruction in traced.makers(name, indices)[:1]:
                    return origins[instruction.index]
        return next(iter(origins.values()))

    def _observation(self, origin: Origin, elements: Elements, alternative: Choices | None = None) -> Observation:
        module, rule = self.program.module, origin.rule
        assert rule is not None
        instruction = module.instructions[origin.instruction]
        message = f"{instruction.name} {origin.detail}"
        for name, indices in list(elements.items())[:1]:
            wave = f" at wave size {alternative.wave_size}" if alternative and rule is rules.WAVE_SIZE else ""
            verb = f"changes{wave}" if wave else "depends on that"
            message += f"; {_element_name(self.first.buffer(name), int(indices[0]))} {verb}"
        source = self._source_line(instruction)
        finding = Finding(
            rule=rule.name,
            undefined=rule.undefined,
            message=message,
            instruction=render(module, instruction),
            invocation=origin.invocation,
            file=source.file if source else "",
            line=source.line if source else None,
        )
        reached = {name: tuple(indices.tolist()) for name, indices in elements.items()}
        return Observation(finding=finding, instruction=instruction, elements=reached, alternative=alternative)

    def _source_line(self, instruction: Instruction) -> SourceLine | None:
        """A declaration has none of its own, and gets that of its first use."""
        module = self.program.module
        users = (line for index, line in module.lines.items() if instruction.result in module.instructions[index].ids)
        return module.lines.get(instruction.index) or next(users, None)


def _differing(ours: Buffer, theirs: Buffer) -> Array:
    count, dtype = ours.size // ours.format.size, f"<u{ours.format.size}"
    blocks = zip(ours.data, theirs.data, strict=True)
    flags = [np.frombuffer(a, dtype, count) != np.frombuffer(b, dtype, count) for a, b in blocks]
    return np.flatnonzero(np.concatenate([*flags, np.not_equal(ours.counters, theirs.counters)]))


def _element_name(buffer: Buffer, index: int) -> str:
    count = buffer.size // buffer.format.size
    if index >= count * len(buffer.data):
        return f"the counter of {buffer.name}"
    block = f"[{index // count}]" if len(buffer.data) > 1 else ""
    return f"element {index % count} of {buffer.name}{block}"


def _first_at_each_instruction(origins: Iterable[Origin]) -> list[Origin]:
    firsts: dict[rules.Rule | None, dict[int, Origin]] = {}
    for origin in origins:
        firsts.setdefault(origin.rule, {}).setdefault(origin.instruction, origin)
    return [origin for each in firsts.values() for origin in list(each.values())[:_FINDINGS_PER_RULE]]


def _distinct(observations: Iterable[Observation]) -> Iterable[Observation]:
    firsts: dict[tuple[str, int], Observation] = {}
    for each in observations:
        firsts.setdefault((each.finding.rule, each.instruction.index if each.finding.undefined else 0), each)
    return firsts.values()
