"""Runs every test on every target."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import cache
from itertools import groupby

from msgspec import Struct

from shadertrial.devices.protocol import DeviceSpec
from shadertrial.errors import InputError
from shadertrial.runner.formats import require_formats, says_format_is_missing
from shadertrial.runner.inputs import Inputs
from shadertrial.runner.pool import Pool
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Trial
from shadertrial.suite.expressions import feature_names
from shadertrial.suite.testfile import TestFile

Cell = tuple[TestFile, Target]


class UnknownFeature(Struct, frozen=True):
    """A name in a directive that no configuration can have, so that lit reads it as false everywhere."""

    name: str
    places: tuple[str, ...]

    def __str__(self) -> str:
        more = f" and {len(self.places) - 1} more" if len(self.places) > 1 else ""
        return f"no feature rule can produce `{self.name}`, so it is false everywhere ({self.places[0]}{more})"


class _Demands(Struct, frozen=True, order=True):
    """The properties that make a test slow, listed from the most costly to the least."""

    rays: bool = False
    validation: bool = False
    """Whether the device has to be opened again, with the validation layer."""
    length: int = 0


def _demands(test: TestFile) -> _Demands:
    try:
        text = test.read_text()
    except InputError:
        return _Demands()
    return _Demands("AccelerationStructure" in text, "-validation-layer" in text, len(text))


def run_all(
    session: Session,
    cells: Sequence[Cell],
    confirmed: Set[tuple[str, str]],
    follow: Callable[[TestFile, Target], Inputs] | None = None,
) -> Iterator[Trial]:
    """Give each cell's trial as it ends. Devices take turns, and a device's workers end with its last test.

    A watch gives `follow`, which says where to note the files that a cell reads. The workers then stay.
    """

    def run(cells: Sequence[Cell], stand_ins: Mapping[Pool, Pool]) -> Iterator[tuple[Target, Trial]]:
        for test, target in cells:
            inputs = follow(test, target) if follow else None
            yield target, session.run(test, target, confirmed=confirmed, stand_ins=stand_ins, inputs=inputs)

    def run_together(device: DeviceSpec, cells: Sequence[Cell]) -> Iterator[tuple[Target, Trial]]:
        shared = session.workers.device(device, session.options.layers)
        with shared.private() as private:
            yield from run(cells, {shared: private})

    demands = cache(_demands)
    tasks = []
    for device, group in groupby(cells, lambda cell: cell[1].device):
        on_device = list(group)
        if session.workers.count > 1:  # A run should not end waiting for a slow test.
            on_device.sort(key=lambda cell: demands(cell[0]), reverse=True)
        # lavapipe spends seconds on the first acceleration structure in each process, so one worker builds them all.
        together = [cell for cell in on_device if cell[1].info and cell[1].info.software and demands(cell[0]).rays]
        if device and len(together) > 1:
            tasks.append(run_together(device, together))
            on_device = [cell for cell in on_device if not demands(cell[0]).rays]
        tasks += [run([cell], {}) for cell in on_device]

    remaining = Counter(target.device for _, target in cells)
    for target, trial in session.interleave(tasks):
        if trial.result.outcome and says_format_is_missing(trial.result.outcome):
            require_formats([target], session.workers)
        remaining[target.device] -= 1
        if target.device and not remaining[target.device] and not follow:
            session.workers.release(target.device)
        yield trial


def unknown_features(session: Session, tests: Sequence[TestFile], targets: Sequence[Target]) -> list[UnknownFeature]:
    """The features that no rule can produce, among the directives of the tests that have been run."""
    places: dict[str, list[tuple[TestFile, int]]] = {}
    for test in tests:
        if directives := session.directives(test):
            for condition in directives.conditions:
                for name in feature_names(condition.expression):
                    places.setdefault(name, []).append((test, condition.line))

    def is_set_for(test: TestFile, name: str) -> bool:
        return any(name in target.folders.config(test.root, test.path.parent).features for target in targets)

    return [
        UnknownFeature(name, tuple(f"{test.name}:{line}" for test, line in uses))
        for name, uses in sorted(places.items())
        if not is_set_for(uses[0][0], name) and not session.rules.can_produce(name)
    ]
