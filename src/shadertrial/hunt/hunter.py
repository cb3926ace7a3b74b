"""The hunt itself. It goes in rounds, and learns only between them, so that its programs depend on no timing."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from random import Random
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.hunt import causes
from shadertrial.hunt.checker import Checker, is_reference
from shadertrial.hunt.folder import HuntFolder
from shadertrial.hunt.investigation import Failure, Judged, OutOfTimeError, judged, reduced
from shadertrial.hunt.programs import DXC_LEVELS, Recipe, dxc_level, generate
from shadertrial.hunt.records import FindingKind, HuntFinding, Plan, Progress
from shadertrial.hunt.targets import reference_target
from shadertrial.records import Api, Blame, Kind, Outcome
from shadertrial.routes.builds import Builder
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.targets import Target
from shadertrial.symptoms.unimplemented import says_unimplemented

T = TypeVar("T")
U = TypeVar("U")

_ROUND = 48
_REDUCTIONS_AT_ONCE = 4
"""Each reduction explains some of the failures that wait, so more at once would repeat work."""
_LEVEL_FEATURES = frozenset(causes.level_feature(flag) for flags in DXC_LEVELS for flag in flags)
_TYPES_BY_LIT_FEATURE = {
    "Int16": ("int16_t", "uint16_t"),
    "Int64": ("int64_t", "uint64_t"),
    "Half": ("half",),
    "Double": ("double",),
}


class _Checked(Struct, frozen=True):
    features: frozenset[str]
    checks: int
    failures: list[Failure]


class Hunter:
    def __init__(
        self,
        builder: Builder,
        targets: Sequence[Target],
        folder: HuntFolder,
        plan: Plan,
        bundle: Callable[[Judged], Mapping[str, bytes]],
        observer: Callable[[Progress], None],
    ) -> None:
        """`bundle` gives the files that go beside a finding's test."""
        self.builder, self.folder, self.plan, self.bundle, self.observer = builder, folder, plan, bundle, observer
        self.session, self.state = builder.session, folder.state
        self.checker, self.progress = Checker(builder.session), Progress(seed=plan.seed)
        self.by_compiler: dict[str, list[Target]] = {}
        for target in targets:
            self.by_compiler.setdefault(target.compiler.label, []).append(target)
        self.references = {
            target: target
            if is_reference(target)
            else reference_target(self.session, target.compiler, target.configuration.api)
            for target in targets
        }
        self.sequence = f"{plan.seed} {plan.shard[0]}/{plan.shard[1]} {' '.join(sorted(each.name for each in targets))}"

    def run(self) -> None:
        start = self.state.next_numbers.get(self.sequence, 0)
        end = start + self.plan.programs if self.plan.programs else None
        with suppress(OutOfTimeError):
            while start != end:
                stop = min(start + _ROUND, end or start + _ROUND)
                self._round(range(start, stop))
                start = self.state.next_numbers[self.sequence] = stop
                self.folder.save()

    def _in_order(self, function: Callable[[T], U], items: Iterable[T], each: Callable[[U], None]) -> list[U]:
        """Apply a function in parallel. `each` sees the values as they come."""
        values: dict[int, U] = {}
        for index, value in self.session.each(lambda pair: (pair[0], function(pair[1])), list(enumerate(items))):
            values[index] = value
            each(value)
            self.observer(self.progress)
        return [values[index] for index in sorted(values)]

    def _round(self, positions: range) -> None:
        def count(checked: _Checked) -> None:
            self.progress.programs += 1
            self.progress.checks += checked.checks

        shard, shards = self.plan.shard
        patterns = {target: self._patterns(target) for target in self.references}
        steering = causes.Steering(self.state.feature_counts)
        jobs = [(n * shards + shard - 1, targets) for n in positions for targets in self.by_compiler.values()]
        results = self._in_order(lambda job: self._check(*job, patterns, steering), jobs, count)
        for feature in (feature for each in results for feature in each.features):
            self.state.feature_counts[feature] = self.state.feature_counts.get(feature, 0) + 1
        failures = [failure for each in results for failure in each.failures]
        failures.sort(key=lambda failure: len(failure.kernel.source))  # Small programs are the quickest to reduce.
        while failures:
            # Failures that look alike wait for the first of them, whose cause may be theirs.
            firsts: dict[tuple[str, str], Failure] = {}
            for failure in failures:
                if len(firsts) < _REDUCTIONS_AT_ONCE:
                    firsts.setdefault((failure.target.name, causes.symptom_of(failure.outcome)), failure)
            for failure in filter(None, self._in_order(self._reduce, firsts.values(), lambda _: None)):
                self._record(failure)
            self._check_time()
            failures = [
                each
                for each in failures
                if not any(each is first for first in firsts.values())
                and not _matches(each.features, self._patterns(each.target))
            ]

    def _check_time(self) -> None:
        if time.monotonic() > self.plan.deadline:
            raise OutOfTimeError

    def _patterns(self, target: Target) -> list[frozenset[str]]:
        features = target.configuration.features
        lacking = [name for needed, names in _TYPES_BY_LIT_FEATURE.items() if needed not in features for name in names]
        return [*(frozenset({f"type:{name}"}) for name in lacking), *causes.patterns_on(target, self.state.causes)]

    def _check(
        self,
        number: int,
        targets: Sequence[Target],
        patterns: Mapping[Target, list[frozenset[str]]],
        steering: causes.Steering,
    ) -> _Checked:
        """Generate a program for one compiler, and try it on each device where it would meet no known cause."""
        self._check_time()
        random = Random(f"{self.plan.seed}/{number}/steering")
        flags = dxc_level(self.plan.seed, number) if targets[0].compiler.family == "DXC" else ()
        # Some programs suit one target only, so that the bugs of one hide nothing in the others.
        suited = targets if random.random() < 0.6 else [random.choice(targets)]
        level = frozenset(map(causes.level_feature, flags))
        avoided = [
            each - level if level else each
            for target in suited
            for each in patterns[target]
            if each & _LEVEL_FEATURES <= level
        ]
        banned = self.plan.avoid | steering.features_to_ban(avoided, random)
        recipe = Recipe(self.plan.seed, number, banned)
        try:
            kernel, features = self.session.call(generate, recipe)
        except WorkerLostError:  # A stalled machine costs one program, and not the night's hunt.
            return _Checked(frozenset(), 0, [])
        features |= level
        modules: dict[Api | None, bytes | Outcome] = {}
        failures, usable = [], [target for target in targets if not _matches(features, patterns[target])]
        for target in usable:
            api, reference, witness = target.configuration.api, self.references[target], None
            if api not in modules:
                modules[api] = self.checker.compile(kernel, target, flags)
            if isinstance(module := modules[api], Outcome):
                target, outcome = reference, module
            elif (outcome := self.checker.execute(kernel, target, module)).passed:
                continue
            elif target is not reference:
                if (there := self.checker.execute(kernel, reference, module)).passed:
                    witness = reference
                else:
                    target, outcome = reference, there
            failures.append(
                Failure(
                    recipe=recipe,
                    kernel=kernel,
                    features=features,
                    target=target,
                    flags=flags,
                    outcome=outcome,
                    witness=witness,
                )
            )
        return _Checked(features, len(usable), failures)

    def _reduce(self, failure: Failure) -> Failure | None:
        with suppress(OutOfTimeError):
            return reduced(self.checker, failure, self.plan.deadline)
        return None

    def _record(self, failure: Failure) -> None:
        target, outcome = failure.target, failure.outcome
        component = causes.device_component(target) if failure.witness else causes.compiler_component(target)
        new = causes.cause_of(component, outcome, failure.features)
        cause = next((each for each in self.state.causes if each.explains(new)), new)
        files: Mapping[str, bytes] = {}
        if cause is new:
            is_reported = not failure.witness and any(
                each.finding and each.is_shared_by(new) for each in self.state.causes
            )
            if not is_reported and not _is_missing_feature(failure):
                cause.finding, files = self._finding(failure)
                if outcome.kind is Kind.TIMEOUT and not cause.finding:
                    return  # It was only slow.
                if any(map(cause.has_the_repair_of, self.state.causes)):
                    cause.finding, files = None, {}
            self.state.causes.append(cause)
        if failure.pattern:
            cause.learn(failure.pattern, self.state.feature_counts)
        self.folder.save(files)
        if files and cause.finding:
            self.progress.findings.append(cause.finding)
            self.observer(self.progress)

    def _finding(self, failure: Failure) -> tuple[HuntFinding | None, Mapping[str, bytes]]:
        kind, constructs = FindingKind.of(failure.outcome.kind), sorted(causes.essential_constructs(failure.features))
        name = self.folder.unused_name(failure.target.name.replace("reference", ""), kind, *constructs)
        result = judged(self.builder, self.checker, failure, f"{name}.test")
        if not result:
            return None, {}
        finding = HuntFinding(
            test=name,
            kind=kind,
            blame=result.verdict.blame,
            confidence=result.verdict.confidence,
            cause=result.verdict.cause,
            wrong_operation=result.verdict.wrong_operation,
            configuration=failure.target.name,
            constructs=tuple(constructs),
            lines=failure.kernel.source.count("\n"),
        )
        if kind is FindingKind.REFUSAL and not finding.is_proved and finding.blame is not Blame.COMPILER:
            return None, {}  # The device lacks something, or no compiler takes the source.
        is_doubted = kind is FindingKind.WRONG_CODE and not finding.is_proved
        if is_doubted and self.checker.depends_on_reconvergence(failure.kernel, result.module):
            return None, {}
        place = name if finding.is_proved else f"unproved/{name}"
        files = {f"{name}.test": result.text.encode(), **self.bundle(result)}
        return replace(finding, test=f"{place}/{name}.test"), {f"{place}/{file}": data for file, data in files.items()}


def _matches(features: Set[str], patterns: Iterable[frozenset[str]]) -> bool:
    return any(pattern <= features for pattern in patterns)


def _is_missing_feature(failure: Failure) -> bool:
    """Clang's HLSL is unfinished, so what it refuses is taken as missing whatever it says."""
    outcome = failure.outcome
    if outcome.kind is Kind.COMPILE_ERROR:
        return failure.target.compiler.family == "Clang" or says_unimplemented(outcome)
    return outcome.kind.is_obstacle
