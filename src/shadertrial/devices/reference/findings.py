"""From what a run noticed to the findings that can reach a checked value.

A taint that reaches a checked element, a branch or an address only makes a suspect. The dispatch is then replayed with
other junk in place of undefined values, or with the choice made the other way, and a finding needs a checked element
to change. What was noticed but cannot be replayed (a NaN that the API may ignore) rests on its taint alone.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.checks import Checks, Elements, Judge, element_name
from shadertrial.devices.reference.choices import WAVE_SIZES, Choices
from shadertrial.devices.reference.interpreter import STEP_LIMIT
from shadertrial.devices.reference.observer import Observer
from shadertrial.devices.reference.program import Program, Replay
from shadertrial.devices.reference.taint import MAX_LABELS, Origin
from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Buffer
from shadertrial.records import Finding
from shadertrial.shaders.spirv import Instruction, SourceLine

MAX_INVOCATIONS_FOR_CHOICES = 1 << 16
"""A larger dispatch is examined for undefined behaviour only, since every choice would cost another run."""
_FEW_LABELS = 2000
"""The limit on labels for a larger dispatch, where exact unions would take most of the time."""
_FINDINGS_PER_RULE = 8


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
    accepts: Judge | None = None,
    skip: Collection[str] = (),
    step_limit: int = STEP_LIMIT,
) -> Examination:
    """Run the program, and report what it does that is undefined or left to the implementation.

    The buffers that result rules compare are checked, and so are those named in `printed`, which FileCheck reads: by
    default none if the pipeline has rules, and otherwise all. Every bit of those counts, unless `accepts` can say
    whether FileCheck passes on given buffers. No replay is spent on the rules named in `skip`, and none is reported.
    """
    checks = Checks(program.pipeline, printed, accepts)
    return _Examiner(program, choices or Choices(), checks, step_limit, skip).examination(skip)


class _Examiner:
    def __init__(
        self, program: Program, choices: Choices, checks: Checks, step_limit: int, skip: Collection[str]
    ) -> None:
        self.program, self.choices, self.checks = program, choices, checks
        small = program.invocations <= MAX_INVOCATIONS_FOR_CHOICES
        wanted = small and not rules.OPEN_CHOICES.issubset(skip)
        watching = partial(Observer, undefined=True, choices=wanted, labels=MAX_LABELS if small else _FEW_LABELS)
        self.observer = watching()
        self.first = program.observe(choices, self.observer, step_limit=step_limit)
        self.step_limit = min(step_limit, 10 * self.first.steps + 10_000)
        self._replays: dict[Choices, Replay | None] = {}
        self.late_races = self.observer.late_races
        # The reads that raced have to be run again to be tainted, which is worth it only if they can matter.
        if self.late_races and self._changed(replace(choices, races="reads")) != {}:
            self.observer = watching(known_races=self.late_races)
            self.first = program.observe(choices, self.observer, step_limit=step_limit)
        self.taints = {name: labels for name, labels in self.first.taints.items() if name in checks.buffers}
        self.steering = list(self.observer.labels.origins_of(np.array([*self.observer.steering], np.int32)))

    def examination(self, skip: Collection[str]) -> Examination:
        suspected = dict.fromkeys(each.rule for each in (*self._reaching(None), *self.steering) if each.rule)
        found = list(self._events())
        for rule in sorted(suspected, key=lambda rule: not rule.undefined):
            if rule.name not in skip:
                found += self._confirmed(rule) if rule.alternatives else self._unconfirmed(rule)
        for rule, origins in self.observer.open_choices.items():
            if rule.name not in skip:
                found += self._open_choice(rule, origins)
        return Examination(
            buffers=self.first.buffers,
            observations=tuple(each for each in _distinct(found) if each.finding.rule not in skip),
            complete=self.observer.choices and not self.first.races_unchecked,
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
                reached[name] = marked if among is None else np.intersect1d(marked, among[name], assume_unique=True)
        return {name: indices for name, indices in reached.items() if len(indices)}

    def _changed(self, choices: Choices) -> Elements | None:
        """The checked elements that other choices change. None if the run does not end, or cannot be made."""
        undefined = choices.junk is not None or bool(choices.races)
        if choices not in self._replays:
            observer = Observer(known_races=self.late_races if choices.races else None)
            try:
                self._replays[choices] = self.program.observe(choices, observer, step_limit=self.step_limit)
            except UnsupportedError:
                self._replays[choices] = None
        other = self._replays[choices]
        return self.checks.changed(self.first.buffers, other.buffers, even_if_wrong=undefined) if other else None

    def _events(self) -> Iterator[Observation]:
        for origin, buffer in self.observer.events.values():
            if self.checks.buffers and (buffer is None or buffer in self.checks.buffers):
                yield self._observation(origin, {})

    def _confirmed(self, rule: rules.Rule) -> Iterator[Observation]:
        """Replay with each of the rule's alternatives, and report what the first one that changes anything shows."""
        for alternative in rule.alternatives:
            choices = alternative(self.choices)
            changed = self._changed(choices)
            if not changed and not (changed is None and rule.undefined):
                continue
            changed = changed or {}
            causes = [each for each in self._reaching(changed) if each.rule and alternative in each.rule.alternatives]
            # What has changed and has no taint that explains it was written, or not, because of a branch.
            origins = _first_at_each_instruction(each for each in causes or self.steering if each.rule is rule)
            for origin in origins if rule.undefined else origins[:1]:
                yield self._observation(origin, self._reached_by(origin, changed) or changed, choices)
            if origins:
                return

    def _unconfirmed(self, rule: rules.Rule) -> Iterator[Observation]:
        for origin in _first_at_each_instruction(each for each in self._reaching(None) if each.rule is rule):
            if reached := self.checks.sensitive(self.first.buffers, self._reached_by(origin, None)):
                yield self._observation(origin, reached)
                return
        # Nothing says what the other way of a branch would have written, so it may be anything.
        branches = [each for each in self.steering if each.rule is rule]
        if branches and self.checks.buffers:
            yield self._observation(branches[0], {})

    def _open_choice(self, rule: rules.Rule, origins: Mapping[int, Origin]) -> Iterator[Observation]:
        for choices in [each(self.choices) for each in rule.alternatives] or self._other_waves(origins):
            if changed := self._changed(choices):
                yield self._observation(self._maker(origins, changed), changed, choices)
                return

    def _other_waves(self, origins: Mapping[int, Origin]) -> list[Choices]:
        """The other sizes worth a replay: the two extremes, or all if the shader can ask or the test fails."""
        lanes, own = self.program.group_lanes, self.choices.wave_size
        asks = any(self.program.module.instructions[index].op in ("OpVariable", "BuiltIn") for index in origins)
        between = WAVE_SIZES[1:-1] if asks or not self.checks.pass_on(self.first.buffers) else ()
        sizes = (size for size in (WAVE_SIZES[0], WAVE_SIZES[-1], *between) if size != own)
        return [replace(self.choices, wave_size=size) for size in sizes if asks or lanes > min(size, own)]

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
        message = f"{module.mnemonic(instruction)} {origin.detail}"
        for name, indices in list(elements.items())[:1]:
            wave = f" at wave size {alternative.wave_size}" if alternative and rule is rules.WAVE_SIZE else ""
            verb = f"changes{wave}" if wave else "depends on that"
            is_target = name == self.program.pipeline.bindings.render_target
            message += f"; {element_name(self.first.buffer(name), int(indices[0]), is_target=is_target)} {verb}"
        source = self._source_line(instruction)
        finding = Finding(
            rule=rule.name,
            undefined=rule.undefined,
            message=message,
            instruction=module.render(instruction),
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


def _first_at_each_instruction(origins: Iterable[Origin]) -> list[Origin]:
    firsts: dict[int, Origin] = {}
    for origin in origins:
        firsts.setdefault(origin.instruction, origin)
    return list(firsts.values())[:_FINDINGS_PER_RULE]


def _distinct(observations: Iterable[Observation]) -> Iterable[Observation]:
    firsts: dict[tuple[str, int], Observation] = {}
    for each in observations:
        firsts.setdefault((each.finding.rule, each.instruction.index if each.finding.undefined else 0), each)
    return firsts.values()
