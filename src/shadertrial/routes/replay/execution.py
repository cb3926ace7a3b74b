"""All that the reference device has to say about one module, short of injecting faults."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.findings import Observation, examine
from shadertrial.errors import Error
from shadertrial.records import ModuleFormat
from shadertrial.routes.behaviour import excuse
from shadertrial.routes.replay import assumptions
from shadertrial.routes.replay.bounds.elements import Bounds, digest
from shadertrial.routes.replay.experiment import Experiment
from shadertrial.routes.replay.permitted import PermittedResults
from shadertrial.routes.replay.places import locate
from shadertrial.routes.replay.records import (
    Caveat,
    CaveatKind,
    ElementBounds,
    PermittedBehaviour,
    ReferenceResult,
    Request,
    Undefined,
)

_CHOICES = {each.name for each in vars(rules).values() if isinstance(each, rules.Rule) and not each.undefined}
"""The run with ranges finds these, so no replays are spent on them."""


def execute_shader(request: Request) -> ReferenceResult:
    try:
        with np.errstate(all="ignore"):
            return _result(Experiment(request))
    except Error as error:
        return ReferenceResult(obstacle=str(error))


def permitted_behaviour(request: Request) -> PermittedBehaviour | None:
    with suppress(Error), np.errstate(all="ignore"):
        experiment = Experiment(request)
        bounds = Bounds(experiment)
        return PermittedResults(experiment, bounds, tuple(bounds.elements())).permitted()
    return None


def _result(experiment: Experiment) -> ReferenceResult:
    accepts = experiment.judge
    printed = None if accepts else ()
    examination = examine(experiment.program, experiment.choices, printed=printed, accepts=accepts, skip=_CHOICES)
    undefined = [each for each in examination.observations if each.finding.undefined]
    bounds = Bounds(experiment)
    elements, buffers = tuple(bounds.elements()), experiment.clean.buffers
    overflows = assumptions.signed_overflows(experiment)
    caveats = (
        *assumptions.image_formats(experiment),
        *assumptions.sparse_resources(experiment),
        *assumptions.stray_undefined_behaviour(bounds.monitor.observer),
    )
    overlaps = [experiment.wrong_in(seen, buffers)[seen.wrong].any() for seen in experiment.observed]
    return ReferenceResult(
        passes=experiment.passes(buffers),
        agrees=bool(any(overlaps)) if overlaps else None,
        reproduces=experiment.reproduces(buffers),
        modes=frozenset(mode[0] for entry in experiment.module.entry_points for mode in entry.modes),
        digest=digest(buffers),
        narrowest=min(bounds.monitor.widths, default=0),
        elements=elements,
        undefined=tuple(_undefined(experiment, undefined)),
        permitted=PermittedResults(experiment, bounds, elements).permitted() if experiment.request.is_devices else None,
        overflow=Caveat(CaveatKind.SIGNED_OVERFLOW, locate(experiment, overflows[:1])) if overflows else None,
        indexing=tuple(assumptions.non_uniform_indexing(experiment)),
        caveats=(*caveats, *_imprecise_doubles(experiment, elements)),
        limits=(*assumptions.limits(experiment), *caveats),
    )


def _imprecise_doubles(experiment: Experiment, elements: Sequence[ElementBounds]) -> Iterator[Caveat]:
    """Vulkan asks of doubles only the precision of singles ("Precision and Operation of SPIR-V Instructions")."""
    module = experiment.module
    has_doubles = module.format is ModuleFormat.SPIRV and "Float64" in module.capabilities
    is_asked = has_doubles and experiment.request.is_devices and any(each.is_devices_fault for each in elements)
    if is_asked and not any(each.is_devices_fault for each in Bounds(experiment, widest=32).elements()):
        yield Caveat(CaveatKind.SINGLE_PRECISION)


def _undefined(experiment: Experiment, observations: Sequence[Observation]) -> Iterator[Undefined]:
    """The undefined behaviour that was observed, starting with any that reaches a wrong element."""
    wrong = {(seen.buffer, seen.start + index) for seen in experiment.observed for index in seen.wrong.tolist()}
    reached = [_reach(experiment, each) for each in observations]
    hit = wrong & set().union(*reached)
    # A race has more orders than the one that is replayed.
    explains, is_racy = None, any(each.finding.rule == rules.RACING_READ.name for each in observations)
    if wrong and (hit == wrong or (not hit and all(reached) and not is_racy)):
        explains = bool(hit)
    for observation, _ in sorted(zip(observations, reached, strict=True), key=lambda pair: wrong.isdisjoint(pair[1])):
        sentence = observation.finding.message + locate(experiment, [observation.instruction])
        reason = excuse(experiment.program, observation)
        yield Undefined(rule=observation.finding.rule, sentence=sentence, excuse=reason, explains=explains)


def _reach(experiment: Experiment, observation: Observation) -> set[tuple[str, int]]:
    """The elements that an observation reaches. It names those of one invocation, and a replay shows the rest."""
    reached = {(name, index) for name, indices in observation.elements.items() for index in indices}
    if observation.alternative and (other := experiment.replay(observation.alternative)):
        for seen in experiment.observed:
            changed = np.flatnonzero(seen.within(other) != seen.within(experiment.clean.buffers))
            reached.update((seen.buffer, seen.start + index) for index in changed.tolist())
    return reached
