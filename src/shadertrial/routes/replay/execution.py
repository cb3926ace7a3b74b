"""All that the reference device has to say about one module, short of injecting faults."""

from collections.abc import Iterator, Sequence

import numpy as np

from shadertrial.devices.reference import rules
from shadertrial.devices.reference.findings import Observation, examine
from shadertrial.errors import Error
from shadertrial.routes.behaviour import excuse
from shadertrial.routes.replay import assumptions
from shadertrial.routes.replay.accuracy import is_relaxed
from shadertrial.routes.replay.experiment import Experiment
from shadertrial.routes.replay.permitted import PermittedResults
from shadertrial.routes.replay.places import locate
from shadertrial.routes.replay.records import ReferenceResult, Request, Undefined


def execute_shader(request: Request) -> ReferenceResult:
    try:
        with np.errstate(all="ignore"):
            return _result(Experiment(request))
    except Error as error:
        return ReferenceResult(obstacle=str(error))


def _result(experiment: Experiment) -> ReferenceResult:
    accepts = experiment.judge
    examination = examine(experiment.program, experiment.choices, printed=None if accepts else (), accepts=accepts)
    undefined = [each for each in examination.observations if each.finding.undefined]
    results = PermittedResults(experiment, [each for each in examination.observations if not each.finding.undefined])
    buffers = experiment.clean.buffers
    caveats = [*results.caveats(), *assumptions.reconvergence(experiment)]
    overflows = assumptions.signed_overflows(experiment)
    promised = [each for each in overflows if "NoSignedWrap" in experiment.module.decorations(each.result)]
    caveats += (f"{each.name} overflows, and the module promises that it does not" for each in promised[:1])
    formats = tuple(assumptions.image_formats(experiment))
    if not examination.complete:
        caveats.append("the dispatch is too large for races and open choices to be examined")
    overlaps = [experiment.wrong_in(seen, buffers)[seen.wrong].any() for seen in experiment.observed]
    return ReferenceResult(
        passes=experiment.passes(buffers),
        agrees=bool(any(overlaps)) if overlaps else None,
        reproduces=experiment.reproduces(buffers),
        modes=frozenset(mode[0] for entry in experiment.module.entry_points for mode in entry.modes),
        relaxed=any(is_relaxed(experiment, each) for each in experiment.makers),
        undefined=tuple(_undefined(experiment, undefined)),
        permitted=results.permitted(),
        borderline=results.borderline,
        overflow=f"a signed integer overflows, which a compiler may rule out{locate(experiment, overflows[:1])}"
        if overflows
        else "",
        indexing=tuple(assumptions.non_uniform_indexing(experiment)),
        caveats=(*caveats, *formats),
        limits=(*assumptions.limits(experiment), *formats),
    )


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
