"""Runs every test on every target."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set

from msgspec import Struct

from shadertrial.runner.bench import Bench
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Trial
from shadertrial.suite.expressions import feature_names
from shadertrial.suite.testfile import TestFile


class UnknownFeature(Struct, frozen=True):
    """A name in a directive that no configuration can have, so that lit reads it as false everywhere."""

    name: str
    places: tuple[str, ...]


def run_all(bench: Bench, cells: Sequence[tuple[TestFile, Target]], confirmed: Set[tuple[str, str]]) -> Iterator[Trial]:
    """Start the cells in order, and give each as it ends. A device's workers end with its last test."""
    remaining = Counter(target.device for _, target in cells)
    for target, trial in bench.each(lambda cell: (cell[1], bench.run(*cell, confirmed=confirmed)), cells):
        remaining[target.device] -= 1
        if target.device and not remaining[target.device]:
            bench.workers.release(target.device)
        yield trial


def unknown_features(bench: Bench, tests: Sequence[TestFile], targets: Sequence[Target]) -> list[UnknownFeature]:
    """Among the directives of tests that have been run."""
    places: dict[str, list[tuple[TestFile, int]]] = {}
    for test in tests:
        if directives := bench.directives(test):
            for condition in directives.conditions:
                for name in feature_names(condition.expression):
                    places.setdefault(name, []).append((test, condition.line))

    def is_set_for(test: TestFile, name: str) -> bool:
        return any(name in target.folders.config(test.root, test.path.parent).features for target in targets)

    return [
        UnknownFeature(name, tuple(f"{test.name}:{line}" for test, line in uses))
        for name, uses in sorted(places.items())
        if not is_set_for(uses[0][0], name) and not bench.rules.can_produce(name)
    ]
